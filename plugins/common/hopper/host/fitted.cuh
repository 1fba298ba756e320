/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.852F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 2.99F, crowded_us = 0.168F, cluster_us = 0.3F;
    float reduce_us = 1.84F, reduce_mb_per_us = 1.01F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.05F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.06F;    /* small tiles lose by it */
    float latency = 742.0F, multicast_latency = 107.0F;
    float issue = 216.0F, issue_box = 28.9F;
    float row = 0.941F, multicast_row = 0.288F, row_past_edge = 7.14F;
    float l2_rows_per_cycle = 47.0F, l2_split_loss = 0.23F;
    float aligned_to_32 = 1.4F, aligned_to_16 = 2.21F, narrow_boxes = 1.46F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.06F;

    /* A tile's end, and what multiplies its store. */
    float tile = 1260.0F, stored_bytes_per_cycle = 140.0F, store_between_tiles = 2.83F;
    float without_tma = 5.43F, without_tma_shared = 7.5F; /* an unaligned D; the same where groups share a store warp */
    float half_sectors = 1.58F;                           /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 10.6F;                              /* a bias or a scale that each subtile must fetch */
    float with_c = 4.05F, c_share = 0.589F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 1590.0F, exchanged_bytes_per_cycle = 31.4F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.859F, write_share = 0.837F, reread = 0.547F;
    float shared_store_warp = 1.33F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.482F, power_row = 0.476F;
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
