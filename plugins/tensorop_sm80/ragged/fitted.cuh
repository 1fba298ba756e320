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
    float trip = 1220.0F, trip_contention = 0.0656F; /* to memory */
    float lockstep = 1.27F;                          /* weighs what a short last round costs beyond its share */
    float least_slowdown = 1.3F;                     /* of a whole product, against the tensor cores' rate */
    float memory_us = 1.02F, memory_slowdown = 1.12F, write_weight = 1.1F, memory_contention = 0.306F;
    float reduce_us = 0.364F, general_reduce_us = 9.21F, reduce_round = 844.0F, sum_byte = 0.167F, term_byte = 0.0237F;
    ragged::TypeCosts f16 = { 1.05F,   0.7F,   0.0113F, 0.00362F, 0.005F,  { 0.0481F, 0.059F },
                              0.0354F, 570.0F, 1.06F,   1.37F,    0.0284F, 0.0133F,
                              4.08F,   0.858F, 1.34F,   0.547F,   0.529F,  0.997F };
    ragged::TypeCosts tf32 = { 0.977F,  0.195F, 0.0204F, 0.005F, 0.005F,  { 0.0137F, 0.0321F },
                               0.0176F, 447.0F, 0.955F,  0.743F, 0.0173F, 0.0191F,
                               3.67F,   0.898F, 1.13F,   0.28F,  0.617F,  0.898F };
    ragged::TypeCosts f64 = { 1.04F,  0.183F, 0.00507F, 0.00088F, 0.0158F, { 0.015F, 0.015F },
                              0.015F, 161.0F, 1.06F,    1.46F,    0.0239F, 0.0389F,
                              2.38F,  1.29F,  0.97F,    0.24F,    0.314F,  0.906F };
    ragged::TypeCosts c64 = { 0.983F, 0.238F, 0.00709F, 0.00168F, 0.00635F, { 0.015F, 0.015F },
                              0.015F, 142.0F, 0.98F,    1.01F,    0.0165F,  0.03F,
                              3.4F,   1.31F,  0.65F,    0.341F,   0.33F,    0.892F };
    ragged::TileCosts f16_128x64 = { 0.554F, 1010.0F, 226.0F, 1820.0F, 1800.0F, 0.662F };
    ragged::TileCosts f16_80x64 = { 1.65F, 918.0F, 154.0F, 1730.0F, 1300.0F, 0.594F };
    ragged::TileCosts f16_64x64 = { 0.73F, 736.0F, 163.0F, 1520.0F, 1330.0F, 0.76F };
    ragged::TileCosts f16_64x32 = { 1.47F, 1110.0F, 308.0F, 2360.0F, 695.0F, 1.27F };
    ragged::TileCosts tf32_128x64 = { 0.772F, 604.0F, 416.0F, 3310.0F, 543.0F, 0.501F };
    ragged::TileCosts tf32_96x64 = { 0.698F, 597.0F, 315.0F, 2990.0F, 578.0F, 0.602F };
    ragged::TileCosts tf32_64x64 = { 0.905F, 504.0F, 219.0F, 2180.0F, 482.0F, 0.705F };
    ragged::TileCosts tf32_64x48 = { 1.38F, 1000.0F, 297.0F, 3320.0F, 454.0F, 0.847F };
    ragged::TileCosts tf32_64x32 = { 1.28F, 758.0F, 182.0F, 3120.0F, 358.0F, 0.882F };
    ragged::TileCosts f64_64x64 = { 0.451F, 685.0F, 465.0F, 1480.0F, 493.0F, 0.404F };
    ragged::TileCosts f64_64x32 = { 0.745F, 271.0F, 302.0F, 1380.0F, 366.0F, 0.495F };
    ragged::TileCosts f64_48x32 = { 1.37F, 1570.0F, 440.0F, 3220.0F, 142.0F, 0.503F };
    ragged::TileCosts f64_32x32 = { 1.25F, 677.0F, 373.0F, 1990.0F, 272.0F, 0.544F };
    ragged::TileCosts f64_16x16 = { 1.25F, 401.0F, 308.0F, 1870.0F, 241.0F, 0.927F };
    ragged::TileCosts c64_64x32 = { 0.441F, 312.0F, 515.0F, 2550.0F, 320.0F, 0.486F };
    ragged::TileCosts c64_32x32 = { 0.498F, 620.0F, 502.0F, 1700.0F, 411.0F, 0.72F };
    ragged::TileCosts c64_16x16 = { 1.33F, 907.0F, 242.0F, 3280.0F, 226.0F, 0.972F };
};

extern RaggedCosts ragged_costs;
