/* The constants of the Hopper kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. */
#pragma once

struct HopperCosts {
    float clock_share = 0.928F; /* of the nominal clock, under load */
    /* The start: always; with over half of the GPU taken; in clusters. */
    float launch_us = 3.19F, crowded_us = 0.383F, cluster_us = 0.662F;
    float reduce_us = 0.702F, reduce_mb_per_us = 1.74F;

    /* The bounds of a step. */
    float promoted_in_halves = 1.01F; /* times the tensor cores' cycles, for FP8 on the widest tile */
    float sharing_x_alone = 1.02F;    /* small tiles lose by it */
    float latency = 540.0F, multicast_latency = 104.0F;
    float issue = 215.0F, issue_box = 18.8F;
    float row = 1.4F, multicast_row = 0.0425F, row_past_edge = 7.45F;
    float l2_rows_per_cycle = 44.6F, l2_split_loss = 0.11F;
    float aligned_to_32 = 1.26F, aligned_to_16 = 1.81F, narrow_boxes = 1.64F; /* times a row's cost in L2 */
    /* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
    float short_lines = 1.04F;

    /* A tile's end, and what multiplies its store. */
    float tile = 404.0F, stored_bytes_per_cycle = 544.0F, store_between_tiles = 22.6F;
    float without_tma = 3.79F; /* an unaligned D; the same where groups share a store warp, and where only one works */
    float without_tma_shared = 6.29F, without_tma_alone = 5.84F;
    float half_sectors = 1.62F;            /* a D whose columns start on 16 bytes, but not on 32 */
    float gathering = 5.36F;               /* a bias or a scale that each subtile must fetch */
    float with_c = 2.87F, c_share = 0.68F; /* where beta is not zero; the share of the speed of memory that C gets */
    float exchange = 399.0F, exchanged_bytes_per_cycle = 13.1F;

    /* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
    float read_share = 0.874F, write_share = 0.889F, reread = 0.193F;
    float shared_store_warp = 1.18F; /* writes take so much longer where three groups have two store warps */

    /* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of its time. */
    float power_cycle = 0.873F, power_row = 0.0451F;
    float power_promotion = 1.23F; /* times the first, where FP8 sums are promoted */
};

inline HopperCosts hopper_costs; /* not const, since the script varies it in the loaded plugin */
