/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.26F, second_group = 235.0F, multicast_start = 1500.0F;
    float block = 5.44F, first_line = 0.458F, first_terms = 332.0F, first_c = 90.0F;
    float exchange = 749.0F, exchanged_byte = 0.0643F, sender = 10.1F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.021F, last_byte_of_all = 0.0000409F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.16F, promotion = 0.845F;
    float shared_read = 1.37F, shared_write = 0.0365F;
    float loop = 111.0F, loop_column = 1.19F;
    float promoted_piece = 131.0F, promoted_column = 3.57F;

    /* The producers' step. */
    float issue = 26.1F, issue_box = 184.0F;
    float line = 1.7F, multicast_line = 0.238F, unaligned_line = 0.62F, unicast_in_cluster = 1.29F;
    float missing_line = 0.3F, short_k_line = 0.19F, line_past_edge = 3.5F, column_past_edge = 12.8F;
    float latency = 1890.0F, multicast_latency = 37.8F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 35.7F, short_lines = 9.1F;
    float l2_split = 1.23F, aligned_to_32 = 0.95F, aligned_to_16 = 1.59F, straddling_boxes = 1.1F, missing_in_l2 = 0.3F;
    float coalescing = 0.325F, cluster_coalescing = 1.16F, split_coalescing = 0.273F, unaligned_coalescing = 0.0437F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 0.921F, f32_column = 3.78F, c_column = 4.55F;
    float row_terms = 0.437F, column_terms = 3.22F, gate_column = 26.2F;
    float second_epilogue = 0.863F, box_line = 1.22F, split_run_bytes = 126.0F;
    float tile = 215.0F, stored_byte = 0.0132F, drained_ring = 3910.0F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.888F, write_share = 0.811F, c_share = 0.678F;
    float reread = 0.0977F, narrow_reads = 0.459F, unwritten_mb = 4.13F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.2F, power_fp8 = 1.18F, power_i8 = 1.1F, power_tf32 = 1.14F, power_line = 0.335F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
