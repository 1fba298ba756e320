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
    GemvProductCosts k_major_mma = { 1.13F, 0.982F, 0.428F, 0.0406F, 0.00241F, 0.00445F, 0.185F, 0.00576F };
    GemvProductCosts k_major_fp8 = { 1.33F, 0.994F, 0.453F, 0.054F, 0.00416F, 0.00521F, 0.182F, 0.0122F };
    GemvProductCosts k_major_fma = { 1.31F, 0.952F, 0.567F, 0.0194F, 0.00299F, 0.00495F, 0.105F, 0.00385F };
    GemvProductCosts x_major_mma = { 0.972F, 0.978F, 0.522F, 0.014F, 0.0105F, 0.0152F, 0.241F, 0.00932F };
    GemvProductCosts x_major_fma = { 1.18F, 0.911F, 0.677F, 0.0129F, 0.00639F, 0.00889F, 0.0643F, 0.0213F };
    float half_line_weight = 1.64F;         /* of a byte whose load takes half a line of the cache */
    float block = 0.0713F, warp = 0.00238F; /* what each takes of a multiprocessor */
    float piece_bytes = 11.0F;              /* that memory loses on each piece of a row */
    float next_wave = 0.175F;
    float cluster = 0.374F, cluster_block = 0.024F;

    /* What nothing overlaps: starting a block's warps, the first reads of the small operand, and the last blocks. */
    float first_warp = 0.0264F, first_small_kb = 0.00196F, last_wave_share = 0.141F;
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
    float start = 1.17F, bandwidth_share = 1.02F;

    /* What a thread waits for, one thing after another. */
    float round = 0.332F, crowded_round = 0.0991F; /* a trip to memory; more for each megabyte, up to one */
    float next_wave_share = 0.762F;                /* of all that the first one waits */
    float line_latency = 0.00148F;                 /* for each line that its warp loads */
    float shuffle = 0.0225F, shared_sum = 0.0354F, shared_term = 0.0242F;

    /* What takes up a multiprocessor: for each block, warp, product, line of L1, or sector that comes from L2. */
    float block = 0.0162F, warp = 0.00976F, product = 0.000166F;
    float loaded_line = 0.000095F, stored_line = 0.00248F, sector = 0.00016F;
};

struct DirectMmaCosts {
    float start = 1.42F, bandwidth_share = 1.39F;
    float output_weight = 0.763F, c_weight = 1.89F; /* of a byte of D that is written, and read */
    float contention = 0.749F; /* what shows of the shorter of the times in memory and multiprocessor */

    /* What a warp waits for, one thing after another. */
    float trip = 0.0329F, crowded_trip = 0.167F; /* to memory; more for each megabyte, up to one */
    float chunk_latency = 0.0456F, transposing_latency = 0.0461F;
    float own_runs = 0.0126F, shared_sum = 0.0206F, shared_term = 0.0215F; /* the end, without and with a split of k */
    float next_wave_share = 1.19F;                                         /* of all that the first one waits */

    /* What takes up a multiprocessor. */
    float block = 0.00166F, warp = 0.00462F, chunk = 0.0139F, transposed_chunk = 0.00106F, share = 0.011F;
    float request = 0.000217F, crowded_request = 0.000609F; /* to L2; more if all multiprocessors ask */
    float short_line_weight = 0.809F; /* of a request, where neighbouring lines lie within 128 bytes */
    float sector = 0.0000165F, output_line = 0.00013F;
};

struct Costs {
    GemvCosts gemv;
    StreamCosts stream;
    DirectCosts direct;
    DirectMmaCosts direct_mma;
};

/* The fit changes it in a loaded plugin, so it is not const. */
inline Costs fitted;

} // namespace skinny
