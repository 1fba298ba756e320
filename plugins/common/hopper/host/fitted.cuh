/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.925F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.15F, crowded_us = 0.43F, cluster_us = 0.568F;
    float reduce_us = 0.732F, reduce_mb_per_us = 1.76F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.06F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.03F;    /* small tiles lose by it */
    float latency = 573.0F, multicast_latency = 105.0F;
    float issue = 218.0F, issue_box = 19.4F;
    float row = 1.35F, multicast_row = 0.0554F, row_past_edge = 7.63F;
    float l2_rows_per_cycle = 44.0F, l2_split_loss = 0.106F;
    float aligned_to_32 = 1.25F, aligned_to_16 = 1.81F, narrow_boxes = 1.61F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.04F;

    /* A tile's end, and what multiplies its store. */
    float tile = 423.0F, stored_bytes_per_cycle = 302.0F, store_between_tiles = 11.7F;
    float without_tma = 3.97F,
          without_tma_shared = 6.45F;       /* an unaligned D; the same where groups share a store warp */
    float half_sectors = 1.56F;             /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 6.36F;                /* a bias or a scale that each subtile must fetch */
    float with_c = 3.06F, c_share = 0.692F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 517.0F, exchanged_bytes_per_cycle = 13.6F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.872F, write_share = 0.871F, reread = 0.165F;
    float shared_store_warp = 1.16F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.884F, power_row = 0.0643F;
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
