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
    float trip = 1230.0F, trip_contention = 0.0456F; /* to memory */
    float lockstep = 1.25F;                          /* weighs what a short last round costs beyond its share */
    float least_slowdown = 1.28F;                    /* of a whole product, against the tensor cores' rate */
    float memory_us = 1.31F, memory_slowdown = 1.13F, write_weight = 1.04F, memory_contention = 0.29F;
    float reduce_us = 0.295F, general_reduce_us = 10.4F, reduce_round = 942.0F, sum_byte = 0.195F, term_byte = 0.032F;
    ragged::TypeCosts f16 = { 1.26F,   0.832F, 0.0061F, 0.0041F, 0.005F,  { 0.05F, 0.0509F },
                              0.0285F, 589.0F, 1.1F,    1.26F,   0.0116F, 0.0171F,
                              5.06F,   5.44F,  0.866F,  0.423F,  0.496F,  1.07F };
    ragged::TypeCosts tf32 = { 0.832F,  0.17F,  0.02F, 0.005F, 0.005F,  { 0.0135F, 0.0332F },
                               0.0176F, 514.0F, 1.0F,  0.706F, 0.0147F, 0.0191F,
                               2.43F,   0.737F, 1.16F, 0.267F, 0.551F,  0.922F };
    ragged::TypeCosts f64 = { 0.803F, 0.0756F, 0.00586F, 0.000595F, 0.0131F, { 0.015F, 0.015F },
                              0.015F, 169.0F,  1.04F,    2.5F,      0.0256F, 0.0503F,
                              1.28F,  1.09F,   1.01F,    0.295F,    0.323F,  0.861F };
    ragged::TypeCosts c64 = { 0.712F, 0.136F, 0.00498F, 0.000833F, 0.00787F, { 0.015F, 0.015F },
                              0.015F, 205.0F, 0.935F,   1.72F,     0.00517F, 0.0275F,
                              2.33F,  1.97F,  0.845F,   1.18F,     0.496F,   0.862F };
    ragged::TileCosts f16_128x64 = { 0.463F, 865.0F, 323.0F, 1430.0F, 1830.0F, 0.463F };
    ragged::TileCosts f16_80x64 = { 1.5F, 756.0F, 257.0F, 1120.0F, 1450.0F, 0.31F };
    ragged::TileCosts f16_64x64 = { 0.702F, 737.0F, 222.0F, 859.0F, 1380.0F, 0.61F };
    ragged::TileCosts f16_64x32 = { 1.1F, 1380.0F, 360.0F, 1270.0F, 820.0F, 1.02F };
    ragged::TileCosts tf32_128x64 = { 0.548F, 848.0F, 406.0F, 3350.0F, 632.0F, 0.334F };
    ragged::TileCosts tf32_96x64 = { 0.572F, 842.0F, 320.0F, 2910.0F, 647.0F, 0.49F };
    ragged::TileCosts tf32_64x64 = { 1.06F, 519.0F, 223.0F, 2300.0F, 599.0F, 0.49F };
    ragged::TileCosts tf32_64x48 = { 1.57F, 1020.0F, 347.0F, 3460.0F, 537.0F, 0.905F };
    ragged::TileCosts tf32_64x32 = { 1.49F, 852.0F, 237.0F, 3120.0F, 439.0F, 0.96F };
    ragged::TileCosts f64_64x64 = { 0.294F, 790.0F, 474.0F, 1980.0F, 583.0F, 0.2F };
    ragged::TileCosts f64_64x32 = { 0.827F, 474.0F, 279.0F, 1750.0F, 398.0F, 0.337F };
    ragged::TileCosts f64_48x32 = { 0.987F, 1530.0F, 495.0F, 3580.0F, 112.0F, 0.539F };
    ragged::TileCosts f64_32x32 = { 1.3F, 556.0F, 371.0F, 2400.0F, 299.0F, 0.515F };
    ragged::TileCosts f64_16x16 = { 3.4F, 412.0F, 237.0F, 2350.0F, 241.0F, 0.956F };
    ragged::TileCosts c64_64x32 = { 0.203F, 361.0F, 526.0F, 3200.0F, 368.0F, 0.28F };
    ragged::TileCosts c64_32x32 = { 0.383F, 774.0F, 492.0F, 2100.0F, 458.0F, 0.455F };
    ragged::TileCosts c64_16x16 = { 0.968F, 610.0F, 130.0F, 4040.0F, 149.0F, 1.15F };
};

extern RaggedCosts ragged_costs;
