/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.32F, second_group = 165.0F, multicast_start = 1090.0F;
    float block = 5.4F, first_line = 0.594F, first_terms = 128.0F, first_c = 104.0F;
    float exchange = 975.0F, exchanged_byte = 0.0656F, sender = 10.1F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.0223F, last_byte_of_all = 0.0000389F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 0.719F, promotion = 1.02F;
    float shared_read = 1.41F, shared_write = 0.0463F;
    float loop = 58.3F, loop_column = 2.23F;
    float promoted_piece = 184.0F, promoted_column = 2.76F;

    /* The producers' step. */
    float issue = 36.9F, issue_box = 171.0F;
    float line = 1.59F, multicast_line = 0.641F, unaligned_line = 0.301F, unicast_in_cluster = 1.22F;
    float short_k_line = 0.305F, line_past_edge = 4.45F, column_past_edge = 10.1F;
    float latency = 1980.0F, multicast_latency = 34.8F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 42.9F, short_lines = 7.08F;
    float l2_split = 1.45F, aligned_to_32 = 0.957F, aligned_to_16 = 1.64F, narrow_boxes = 1.48F;
    float coalescing = 0.36F, cluster_coalescing = 0.623F, split_coalescing = 0.246F, unaligned_coalescing = 0.0387F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 0.755F, f32_column = 3.17F, c_column = 5.8F;
    float row_terms = 0.425F, column_terms = 3.78F, gate_column = 19.5F;
    float second_epilogue = 0.47F, box_line = 1.5F, split_sectors = 1.48F;
    float tile = 137.0F, stored_byte = 0.0153F, drained_ring = 3100.0F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.861F, write_share = 0.76F, c_share = 0.701F;
    float reread = 0.11F, narrow_reads = 0.385F, unwritten_mb = 4.19F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.13F, power_fp8 = 1.25F, power_i8 = 1.06F, power_tf32 = 1.14F, power_line = 0.555F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
