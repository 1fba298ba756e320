/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.918F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.1F, crowded_us = 0.174F, cluster_us = 0.287F;
    float reduce_us = 1.73F, reduce_mb_per_us = 1.65F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.06F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.05F;    /* small tiles lose by it */
    float latency = 758.0F, multicast_latency = 107.0F;
    float issue = 214.0F, issue_box = 35.7F;
    float row = 0.871F, multicast_row = 0.368F, row_past_edge = 8.18F;
    float l2_rows_per_cycle = 43.3F, l2_split_loss = 0.195F;
    float aligned_to_32 = 1.36F, aligned_to_16 = 2.24F, narrow_boxes = 1.43F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.05F;

    /* A tile's end, and what multiplies its store. */
    float tile = 1190.0F, stored_bytes_per_cycle = 116.0F, store_between_tiles = 2.78F;
    float without_tma = 5.43F, without_tma_shared = 7.5F; /* an unaligned D; the same where groups share a store warp */
    float half_sectors = 1.51F;                           /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 9.72F;                              /* a bias or a scale that each subtile must fetch */
    float with_c = 4.0F, c_share = 0.647F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 1600.0F, exchanged_bytes_per_cycle = 24.8F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.859F, write_share = 0.815F, reread = 0.539F;
    float shared_store_warp = 1.3F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.695F, power_row = 0.576F;
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
