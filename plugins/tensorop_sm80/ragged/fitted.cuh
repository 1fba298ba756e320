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
    float trip = 1220.0F, trip_contention = 0.0492F; /* to memory */
    float lockstep = 1.27F;                          /* weighs what a short last round costs beyond its share */
    float least_slowdown = 1.28F;                    /* of a whole product, against the tensor cores' rate */
    float memory_us = 1.27F, memory_slowdown = 1.14F, write_weight = 1.07F, memory_contention = 0.286F;
    float reduce_us = 0.302F, general_reduce_us = 10.3F, reduce_round = 936.0F, sum_byte = 0.196F, term_byte = 0.0309F;
    ragged::TypeCosts f16 = { 1.27F,   0.83F,  0.00697F, 0.00391F, 0.005F,  { 0.0512F, 0.0522F },
                              0.0294F, 577.0F, 1.1F,     1.25F,    0.0138F, 0.0191F,
                              5.97F,   4.1F,   0.953F,   0.454F,   0.487F,  1.07F };
    ragged::TypeCosts tf32 = { 0.854F,  0.174F, 0.0202F, 0.005F, 0.005F,  { 0.0136F, 0.0332F },
                               0.0176F, 518.0F, 0.998F,  0.707F, 0.0143F, 0.0191F,
                               2.58F,   0.742F, 1.16F,   0.266F, 0.566F,  0.922F };
    ragged::TypeCosts f64 = { 0.821F, 0.0839F, 0.00555F, 0.000654F, 0.0134F, { 0.015F, 0.015F },
                              0.015F, 164.0F,  1.04F,    2.29F,     0.0235F, 0.0432F,
                              1.53F,  1.28F,   1.05F,    0.289F,    0.324F,  0.871F };
    ragged::TypeCosts c64 = { 0.73F,  0.151F, 0.00497F, 0.00094F, 0.00721F, { 0.015F, 0.015F },
                              0.015F, 197.0F, 0.928F,   1.5F,     0.0062F,  0.0302F,
                              2.45F,  1.74F,  0.848F,   0.906F,   0.48F,    0.874F };
    ragged::TileCosts f16_128x64 = { 0.48F, 869.0F, 302.0F, 1490.0F, 1830.0F, 0.502F };
    ragged::TileCosts f16_80x64 = { 1.54F, 789.0F, 220.0F, 1180.0F, 1450.0F, 0.353F };
    ragged::TileCosts f16_64x64 = { 0.718F, 719.0F, 211.0F, 978.0F, 1370.0F, 0.644F };
    ragged::TileCosts f16_64x32 = { 1.12F, 1330.0F, 356.0F, 1410.0F, 798.0F, 1.05F };
    ragged::TileCosts tf32_128x64 = { 0.58F, 822.0F, 403.0F, 3350.0F, 603.0F, 0.355F };
    ragged::TileCosts tf32_96x64 = { 0.592F, 783.0F, 318.0F, 2990.0F, 622.0F, 0.507F };
    ragged::TileCosts tf32_64x64 = { 1.01F, 495.0F, 224.0F, 2330.0F, 566.0F, 0.534F };
    ragged::TileCosts tf32_64x48 = { 1.53F, 999.0F, 337.0F, 3450.0F, 524.0F, 0.906F };
    ragged::TileCosts tf32_64x32 = { 1.46F, 827.0F, 233.0F, 3140.0F, 413.0F, 0.941F };
    ragged::TileCosts f64_64x64 = { 0.315F, 786.0F, 472.0F, 1990.0F, 567.0F, 0.219F };
    ragged::TileCosts f64_64x32 = { 0.766F, 481.0F, 282.0F, 1740.0F, 395.0F, 0.359F };
    ragged::TileCosts f64_48x32 = { 0.977F, 1570.0F, 491.0F, 3550.0F, 120.0F, 0.542F };
    ragged::TileCosts f64_32x32 = { 1.24F, 626.0F, 375.0F, 2360.0F, 299.0F, 0.523F };
    ragged::TileCosts f64_16x16 = { 3.34F, 410.0F, 246.0F, 2350.0F, 234.0F, 0.99F };
    ragged::TileCosts c64_64x32 = { 0.237F, 345.0F, 522.0F, 3160.0F, 362.0F, 0.308F };
    ragged::TileCosts c64_32x32 = { 0.407F, 783.0F, 503.0F, 1980.0F, 444.0F, 0.509F };
    ragged::TileCosts c64_16x16 = { 1.08F, 612.0F, 158.0F, 3970.0F, 156.0F, 1.12F };
};

extern RaggedCosts ragged_costs;
