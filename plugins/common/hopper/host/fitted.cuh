/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.904F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.3F, crowded_us = 0.256F, cluster_us = 0.339F;
    float reduce_us = 1.07F, reduce_mb_per_us = 1.66F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.06F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.02F;    /* small tiles lose by it */
    float latency = 694.0F, multicast_latency = 107.0F;
    float issue = 187.0F, issue_box = 38.1F;
    float row = 1.21F, multicast_row = 0.191F, row_past_edge = 8.67F;
    float l2_rows_per_cycle = 40.9F, l2_split_loss = 0.0912F;
    float aligned_to_32 = 1.24F, aligned_to_16 = 1.9F, narrow_boxes = 1.59F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.09F;

    /* A tile's end, and what multiplies its store. */
    float tile = 637.0F, stored_bytes_per_cycle = 174.0F, store_between_tiles = 5.28F;
    float without_tma = 5.43F, without_tma_shared = 7.5F; /* an unaligned D; the same where groups share a store warp */
    float half_sectors = 1.61F;                           /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 8.46F;                              /* a bias or a scale that each subtile must fetch */
    float with_c = 3.49F, c_share = 0.621F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 932.0F, exchanged_bytes_per_cycle = 19.4F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.871F, write_share = 0.856F, reread = 0.14F;
    float shared_store_warp = 1.15F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.694F, power_row = 0.335F;
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
