/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.33F, second_group = 29.7F, multicast_start = 1020.0F;
    float block = 4.29F, first_line = 0.508F, first_terms = 196.0F, first_c = 320.0F;
    float exchange = 1000.0F, exchanged_byte = 0.0669F, sender = 21.5F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.00614F, last_byte_of_all = 0.000096F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 0.81F, promotion = 1.14F;
    float shared_read = 1.35F, shared_write = 0.129F;
    float loop = 85.7F, loop_column = 2.14F;
    float promoted_piece = 137.0F, promoted_column = 2.87F;

    /* The producers' step. */
    float issue = 95.0F, issue_box = 159.0F;
    float line = 1.56F, multicast_line = 0.649F, unaligned_line = 0.409F, unicast_in_cluster = 1.44F;
    float short_k_line = 0.88F, line_past_edge = 8.08F, column_past_edge = 8.98F;
    float latency = 1920.0F, multicast_latency = 62.7F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 69.6F, short_lines = 6.8F;
    float l2_split = 1.94F, aligned_to_32 = 1.52F, aligned_to_16 = 2.9F, narrow_boxes = 1.95F;
    float coalescing = 0.0516F, cluster_coalescing = 0.0333F, unaligned_coalescing = 0.12F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 2.35F, f32_column = 4.09F, c_column = 2.96F;
    float row_terms = 0.798F, column_terms = 3.38F, gate_column = 20.8F;
    float second_epilogue = 1.05F, box_line = 0.5F, split_sectors = 1.62F;
    float tile = 164.0F, stored_byte = 0.0262F, drained_ring = 1540.0F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.874F, write_share = 0.847F, c_share = 0.722F;
    float reread = 0.1F, narrow_reads = 0.352F, unwritten_mb = 0.914F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.19F, power_fp8 = 1.32F, power_tf32 = 1.22F, power_line = 0.143F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
