/* The constants of the plugin's estimates. bench/scripts/fit/skinny.py fits them to races on an H100, and rewrites
 * every number here. All but shares, weights and bytes are microseconds of a spaced call. */
#pragma once

namespace skinny
{

/* Of one way to multiply, in the GEMV kernel. */
struct GemvProductCosts {
    float start;              /* the launch, the way to the first load, and from the last sum to the end */
    float bandwidth_share;    /* that it reaches where nothing else is near the limit */
    float turn, turn_per_kb;  /* a warp's trip to memory; more for each kilobyte of its chunk */
    float large_kb, small_kb; /* what a kilobyte of each operand takes of a multiprocessor */
    float pass, slab_kb;      /* for each element that a thread adds up or finishes; for a kilobyte of a block's sums */
};

struct GemvCosts {
    GemvProductCosts k_major_mma = { 1.24F, 0.984F, 0.432F, 0.0388F, 0.0029F, 0.00393F, 0.148F, 0.00321F };
    GemvProductCosts k_major_fp8 = { 1.54F, 1.0F, 0.447F, 0.0555F, 0.005F, 0.00566F, 0.119F, 0.00416F };
    GemvProductCosts k_major_fma = { 1.39F, 0.952F, 0.517F, 0.0269F, 0.00346F, 0.00433F, 0.0668F, 0.00242F };
    GemvProductCosts x_major_mma = { 1.05F, 0.982F, 0.5F, 0.0218F, 0.011F, 0.0108F, 0.217F, 0.00876F };
    GemvProductCosts x_major_fma = { 1.27F, 0.91F, 0.617F, 0.022F, 0.00622F, 0.00837F, 0.0631F, 0.014F };
    float half_line_weight = 1.53F;         /* of a byte whose load takes half a line of the cache */
    float block = 0.0629F, warp = 0.00274F; /* what each takes of a multiprocessor */
    float piece_bytes = 8.53F;              /* that memory loses on each piece of a row */
    float next_wave = 0.253F;
    float cluster = 0.378F, cluster_block = 0.0196F;

    /* What nothing overlaps: starting a block's warps, the first reads of the small operand, and the last blocks. */
    float first_warp = 0.0252F, first_small_kb = 0.00268F, last_wave_share = 0.151F;
};

struct StreamCosts {
    float start = 3.02F; /* as above */
    float cluster = 0.27F, cluster_block = 0.027F;
    float reduce = 2.5F, reduce_mb = 0.75F; /* the second kernel of a split; more for each megabyte of its sums */

    float bandwidth_share = 0.91F;
    float reread_weight = 0.1F;                         /* of a byte of the small operand that comes from L2 */
    float write_weight = 3.0F;                          /* a byte written among reads costs as much as so many read */
    float line_bytes = 6.6F, uneven_line_bytes = 18.0F; /* that memory loses on each visit to a line */

    float latency = 0.63F;
    float iteration = 0.16F, product_weight = 4.5F, step_weight = 0.59F; /* the weights are those in an iteration */
    float next_wave = 3.0F;
    float small_copy_weight = 0.59F; /* L1 serves some */
    float shared_read = 0.0011F;     /* for each block that reads the same few lines of the small operand */

    float warp = 0.029F, warp_run = 0.019F; /* what a warp takes from its multiprocessor, beside its steps */
    float finish_run = 0.08F, finish_k_warp = 0.024F;
    float unaligned_run_weight = 1.31F, terms_run_weight = 4.0F;
    float terms = 0.628F; /* for a bias, scales or C */

    /* What a multiprocessor spends on copying a warp's step, by the alignment of its lines. */
    float line_copy = 0.027F, sector_copy = 0.035F, chunk_copy = 0.049F, shifted_copy = 0.071F;

    /* For lines that are shifted together: those of the large panel, or only of the small one. */
    float shifted_iteration = 0.97F, small_shifted_iteration = 0.55F;
    float shifted_warp = 0.021F, small_shift_weight = 0.58F;
    float shifted_clusters_share = 0.12F; /* lost where clusters lie unevenly on shared multiprocessors */

    /* What a multiprocessor spends on multiplying a warp's step by one element of the short side. */
    float half_product = 0.00046F, fp8_product = 0.0011F, tf32_product = 0.00062F, f32_product = 0.0043F;
    float f64_product = 0.00094F;
};

struct DirectCosts {
    float start = 1.26F, bandwidth_share = 1.17F;

    /* What a thread waits for, one thing after another. */
    float round = 0.347F, crowded_round = 0.138F; /* a trip to memory; more for each megabyte, up to one */
    float next_wave_share = 0.761F;               /* of all that the first one waits */
    float line_latency = 0.000924F;               /* for each line that its warp loads */
    float shuffle = 0.0275F, shared_sum = 0.0344F, shared_term = 0.0245F;

    /* What takes up a multiprocessor: for each block, warp, product, line of L1, or sector that comes from L2. */
    float block = 0.0218F, warp = 0.0136F, product = 0.000275F;
    float loaded_line = 0.00022F, stored_line = 0.000819F, sector = 0.0000483F;
};

struct Costs {
    GemvCosts gemv;
    StreamCosts stream;
    DirectCosts direct;
};

/* The fit changes it in a loaded plugin, so it is not const. */
inline Costs fitted;

} // namespace skinny
