/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.9F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.27F, crowded_us = 0.23F, cluster_us = 0.319F;
    float reduce_us = 1.0F, reduce_mb_per_us = 1.64F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.06F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.0F;     /* small tiles lose by it */
    float latency = 717.0F, multicast_latency = 107.0F;
    float issue = 189.0F, issue_box = 33.0F;
    float row = 1.15F, multicast_row = 0.239F, row_past_edge = 8.8F;
    float l2_rows_per_cycle = 41.8F, l2_split_loss = 0.112F;
    float aligned_to_32 = 1.38F, aligned_to_16 = 2.09F, narrow_boxes = 1.54F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.1F;

    /* A tile's end, and what multiplies its store. */
    float tile = 742.0F, stored_bytes_per_cycle = 150.0F, store_between_tiles = 4.15F;
    float without_tma = 5.43F, without_tma_shared = 7.5F; /* an unaligned D; the same where groups share a store warp */
    float half_sectors = 1.62F;                           /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 9.02F;                              /* a bias or a scale that each subtile must fetch */
    float with_c = 3.64F, c_share = 0.632F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 1020.0F, exchanged_bytes_per_cycle = 21.3F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.873F, write_share = 0.858F, reread = 0.208F;
    float shared_store_warp = 1.16F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.696F, power_row = 0.452F;
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
