/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.932F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.13F, crowded_us = 0.4F, cluster_us = 0.615F;
    float reduce_us = 0.698F, reduce_mb_per_us = 1.77F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.07F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.02F;    /* small tiles lose by it */
    float latency = 570.0F, multicast_latency = 105.0F;
    float issue = 205.0F, issue_box = 18.6F;
    float row = 1.49F, multicast_row = 0.0448F, row_past_edge = 7.51F;
    float l2_rows_per_cycle = 43.3F, l2_split_loss = 0.105F;
    float aligned_to_32 = 1.23F, aligned_to_16 = 1.78F, narrow_boxes = 1.62F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.03F;

    /* A tile's end, and what multiplies its store. */
    float tile = 445.0F, stored_bytes_per_cycle = 422.0F, store_between_tiles = 17.2F;
    float without_tma = 3.8F; /* an unaligned D; the same where groups share a store warp, and where only one works */
    float without_tma_shared = 6.31F, without_tma_alone = 5.76F;
    float half_sectors = 1.61F;           /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 6.0F;               /* a bias or a scale that each subtile must fetch */
    float with_c = 3.02F, c_share = 0.7F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 416.0F, exchanged_bytes_per_cycle = 13.2F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.866F, write_share = 0.887F, reread = 0.173F;
    float shared_store_warp = 1.18F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.888F, power_row = 0.0502F;
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
