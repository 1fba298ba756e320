/* The constants of the ragged kernels' estimates. bench/scripts/fit/tensorop_sm80.py fits them to races, and rewrites
 * every number here. Unless a name says otherwise they are cycles: a latency is what a block waits, and the others take
 * up a multiprocessor. */
#pragma once

namespace ragged
{

struct TileCosts {
    float product; /* for each cycle of the tensor cores */
    float block, step, block_latency, step_latency;
    float product_latency; /* likewise */
};

struct TypeCosts {
    float start_us, loop_us;             /* the second is for fetching the main loop's code */
    float byte;                          /* of A or B */
    float word_byte, crowded_byte;       /* more if it comes by words; more again if the ring leaves L1 no room */
    float skewed_byte[2];                /* more if it is skewed: MN-major, and K-major */
    float pair_byte;                     /* instead, if no pair of 16-bit elements is cut */
    float issue_latency;                 /* of each step that is fetched before the first is multiplied */
    float short_ring;                    /* slows the work down if there are only two stages */
    float unaligned_latency;             /* for each of those further cycles */
    float out_byte, c_byte, column_ends; /* the last if a column of D starts or ends within a sector */
    float store_latency;                 /* for each of those cycles */
    float cut_write_weight;              /* what a byte of such columns costs the memory, against one that is read */
    float contention, round_contention;  /* between multiplying and other work; between work and waits */
    float later_share;                   /* what a later round takes, against the first */
};

} // namespace ragged

struct RaggedCosts {
    float trip = 1220.0F, trip_contention = 0.0527F; /* to memory */
    float lockstep = 1.29F;                          /* weighs what a short last round costs beyond its share */
    float least_slowdown = 1.28F;                    /* of a whole product, against the tensor cores' rate */
    float memory_us = 1.24F, memory_slowdown = 1.14F, write_weight = 1.06F, memory_contention = 0.289F;
    float reduce_us = 0.305F, general_reduce_us = 10.1F, reduce_round = 933.0F, sum_byte = 0.198F, term_byte = 0.0295F;
    ragged::TypeCosts f16 = { 1.29F,   0.82F,  0.0077F, 0.00362F, 0.005F,  { 0.0521F, 0.054F },
                              0.0295F, 560.0F, 1.09F,   1.23F,    0.0173F, 0.0194F,
                              6.35F,   2.38F,  1.08F,   0.461F,   0.504F,  1.07F };
    ragged::TypeCosts tf32 = { 0.876F,  0.178F, 0.0202F, 0.005F, 0.005F,  { 0.0137F, 0.0333F },
                               0.0176F, 516.0F, 0.994F,  0.707F, 0.0147F, 0.0191F,
                               2.8F,    0.767F, 1.14F,   0.267F, 0.574F,  0.925F };
    ragged::TypeCosts f64 = { 0.846F, 0.095F, 0.00568F, 0.000718F, 0.0138F, { 0.015F, 0.015F },
                              0.015F, 161.0F, 1.05F,    2.03F,     0.0239F, 0.042F,
                              1.75F,  1.28F,  1.11F,    0.284F,    0.321F,  0.879F };
    ragged::TypeCosts c64 = { 0.763F, 0.169F, 0.00547F, 0.00109F, 0.00695F, { 0.015F, 0.015F },
                              0.015F, 185.0F, 0.932F,   1.33F,    0.0078F,  0.0306F,
                              2.67F,  1.6F,   0.851F,   0.685F,   0.465F,   0.875F };
    ragged::TileCosts f16_128x64 = { 0.497F, 959.0F, 273.0F, 1520.0F, 1810.0F, 0.549F };
    ragged::TileCosts f16_80x64 = { 1.54F, 855.0F, 189.0F, 1290.0F, 1440.0F, 0.408F };
    ragged::TileCosts f16_64x64 = { 0.736F, 718.0F, 189.0F, 1110.0F, 1370.0F, 0.686F };
    ragged::TileCosts f16_64x32 = { 1.17F, 1200.0F, 339.0F, 1590.0F, 771.0F, 1.09F };
    ragged::TileCosts tf32_128x64 = { 0.621F, 795.0F, 401.0F, 3350.0F, 575.0F, 0.386F };
    ragged::TileCosts tf32_96x64 = { 0.616F, 746.0F, 317.0F, 3000.0F, 601.0F, 0.527F };
    ragged::TileCosts tf32_64x64 = { 0.965F, 487.0F, 223.0F, 2300.0F, 549.0F, 0.577F };
    ragged::TileCosts tf32_64x48 = { 1.49F, 978.0F, 328.0F, 3410.0F, 522.0F, 0.903F };
    ragged::TileCosts tf32_64x32 = { 1.42F, 812.0F, 223.0F, 3120.0F, 402.0F, 0.933F };
    ragged::TileCosts f64_64x64 = { 0.342F, 788.0F, 466.0F, 1930.0F, 558.0F, 0.251F };
    ragged::TileCosts f64_64x32 = { 0.75F, 452.0F, 279.0F, 1710.0F, 391.0F, 0.385F };
    ragged::TileCosts f64_48x32 = { 1.0F, 1570.0F, 480.0F, 3500.0F, 129.0F, 0.535F };
    ragged::TileCosts f64_32x32 = { 1.23F, 622.0F, 369.0F, 2300.0F, 302.0F, 0.53F };
    ragged::TileCosts f64_16x16 = { 2.78F, 388.0F, 285.0F, 2290.0F, 230.0F, 1.03F };
    ragged::TileCosts c64_64x32 = { 0.277F, 334.0F, 516.0F, 3130.0F, 352.0F, 0.338F };
    ragged::TileCosts c64_32x32 = { 0.438F, 773.0F, 502.0F, 1900.0F, 428.0F, 0.558F };
    ragged::TileCosts c64_16x16 = { 1.22F, 700.0F, 177.0F, 3650.0F, 168.0F, 1.09F };
};

extern RaggedCosts ragged_costs;
