/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.906F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.13F, crowded_us = 0.4F, cluster_us = 0.458F;
    float reduce_us = 1.11F, reduce_mb_per_us = 1.8F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.0F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.02F;   /* small tiles lose by it */
    float latency = 527.0F, multicast_latency = 104.0F;
    float issue = 213.0F, issue_box = 17.8F;
    float row = 1.37F, multicast_row = 0.0414F, row_past_edge = 7.55F;
    float l2_rows_per_cycle = 48.7F, l2_split_loss = 0.111F;
    float aligned_to_32 = 1.38F, aligned_to_16 = 2.03F, narrow_boxes = 1.63F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.03F;

    /* A tile's end, and what multiplies its store. */
    float tile = 455.0F, stored_bytes_per_cycle = 930.0F, store_between_tiles = 36.6F;
    float without_tma = 3.89F; /* an unaligned D; the same where groups share a store warp, and where only one works */
    float without_tma_shared = 6.3F, without_tma_alone = 5.96F;
    float half_sectors = 1.6F;              /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 5.96F;                /* a bias or a scale that each subtile must fetch */
    float with_c = 3.21F, c_share = 0.762F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 330.0F, exchanged_bytes_per_cycle = 13.7F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.876F, write_share = 0.875F, reread = 0.149F;
    float shared_store_warp = 1.18F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.775F, power_row = 0.0369F;
    float power_promotion = 1.41F; /* times the first, where FP8 sums are promoted */
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
