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
    float trip = 1180.0F, trip_contention = 0.0278F; /* to memory */
    float lockstep = 1.1F;                           /* weighs what a short last round costs beyond its share */
    float least_slowdown = 1.27F;                    /* of a whole product, against the tensor cores' rate */
    float memory_us = 1.16F, memory_slowdown = 1.13F, write_weight = 1.02F, memory_contention = 0.303F;
    float reduce_us = 0.277F, general_reduce_us = 9.18F, reduce_round = 841.0F, sum_byte = 0.201F, term_byte = 0.0294F;
    ragged::TypeCosts f16 = { 1.36F,   0.974F, 0.00518F, 0.0043F, 0.005F, { 0.0476F, 0.0481F },
                              0.0286F, 426.0F, 1.08F,    1.38F,   0.014F, 0.00877F,
                              4.1F,    6.81F,  0.565F,   0.404F,  0.484F, 1.1F };
    ragged::TypeCosts tf32 = { 0.783F,  0.126F, 0.0217F, 0.005F, 0.005F, { 0.0136F, 0.0328F },
                               0.0176F, 491.0F, 1.06F,   0.743F, 0.031F, 0.0191F,
                               2.43F,   1.11F,  0.889F,  0.281F, 0.541F, 0.912F };
    ragged::TypeCosts f64 = { 1.01F,  0.0423F, 0.00578F, 0.000538F, 0.0092F, { 0.015F, 0.015F },
                              0.015F, 141.0F,  1.03F,    4.34F,     0.0266F, 0.0508F,
                              0.666F, 0.665F,  0.925F,   0.378F,    0.312F,  0.893F };
    ragged::TypeCosts c64 = { 0.828F, 0.086F, 0.00474F, 0.000368F, 0.00622F, { 0.015F, 0.015F },
                              0.015F, 176.0F, 0.943F,   2.21F,     0.00339F, 0.0245F,
                              1.4F,   2.05F,  0.787F,   1.08F,     0.467F,   0.884F };
    ragged::TileCosts f16_128x64 = { 0.438F, 833.0F, 380.0F, 1290.0F, 1750.0F, 0.435F };
    ragged::TileCosts f16_80x64 = { 1.33F, 773.0F, 318.0F, 959.0F, 1480.0F, 0.277F };
    ragged::TileCosts f16_64x64 = { 0.977F, 756.0F, 234.0F, 678.0F, 1380.0F, 0.562F };
    ragged::TileCosts f16_64x32 = { 0.937F, 1540.0F, 332.0F, 858.0F, 939.0F, 1.16F };
    ragged::TileCosts tf32_128x64 = { 0.511F, 776.0F, 320.0F, 3230.0F, 691.0F, 0.341F };
    ragged::TileCosts tf32_96x64 = { 0.558F, 818.0F, 259.0F, 2710.0F, 702.0F, 0.545F };
    ragged::TileCosts tf32_64x64 = { 1.46F, 411.0F, 176.0F, 2290.0F, 637.0F, 0.503F };
    ragged::TileCosts tf32_64x48 = { 1.43F, 891.0F, 314.0F, 3470.0F, 602.0F, 0.844F };
    ragged::TileCosts tf32_64x32 = { 1.45F, 746.0F, 223.0F, 3240.0F, 458.0F, 0.852F };
    ragged::TileCosts f64_64x64 = { 0.24F, 732.0F, 487.0F, 2270.0F, 579.0F, 0.22F };
    ragged::TileCosts f64_64x32 = { 0.625F, 435.0F, 300.0F, 1910.0F, 380.0F, 0.292F };
    ragged::TileCosts f64_48x32 = { 1.15F, 1500.0F, 450.0F, 3700.0F, 77.2F, 0.466F };
    ragged::TileCosts f64_32x32 = { 1.34F, 567.0F, 362.0F, 2370.0F, 276.0F, 0.435F };
    ragged::TileCosts f64_16x16 = { 3.07F, 332.0F, 256.0F, 2170.0F, 215.0F, 1.17F };
    ragged::TileCosts c64_64x32 = { 0.19F, 312.0F, 542.0F, 3610.0F, 384.0F, 0.273F };
    ragged::TileCosts c64_48x32 = { 0.376F, 1300.0F, 605.0F, 3750.0F, 392.0F, 0.429F };
    ragged::TileCosts c64_32x32 = { 0.334F, 709.0F, 521.0F, 2340.0F, 544.0F, 0.353F };
    ragged::TileCosts c64_32x16 = { 0.748F, 1280.0F, 291.0F, 4220.0F, 178.0F, 0.434F };
    ragged::TileCosts c64_16x16 = { 1.05F, 622.0F, 149.0F, 3940.0F, 138.0F, 1.18F };
};

extern RaggedCosts ragged_costs;
