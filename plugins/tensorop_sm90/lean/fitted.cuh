/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.26F, second_group = 245.0F, multicast_start = 1400.0F;
    float block = 5.81F, first_line = 0.547F, first_terms = 277.0F, first_c = 93.8F;
    float exchange = 721.0F, exchanged_byte = 0.0637F, sender = 9.97F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.0183F, last_byte_of_all = 0.0000403F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.13F, promotion = 0.911F;
    float shared_read = 1.35F, shared_write = 0.0414F;
    float loop = 101.0F, loop_column = 1.48F;
    float promoted_piece = 143.0F, promoted_column = 3.53F;

    /* The producers' step. */
    float issue = 30.1F, issue_box = 168.0F;
    float line = 1.64F, multicast_line = 0.329F, unaligned_line = 0.502F, unicast_in_cluster = 1.39F;
    float short_k_line = 0.234F, line_past_edge = 3.87F, column_past_edge = 12.9F;
    float latency = 1900.0F, multicast_latency = 36.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 36.2F, short_lines = 9.07F;
    float l2_split = 1.26F, aligned_to_32 = 0.924F, aligned_to_16 = 1.63F, narrow_boxes = 1.51F;
    float coalescing = 0.314F, cluster_coalescing = 1.67F, split_coalescing = 0.278F, unaligned_coalescing = 0.0841F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 0.767F, f32_column = 4.62F, c_column = 5.59F;
    float row_terms = 0.526F, column_terms = 3.5F, gate_column = 26.7F;
    float second_epilogue = 0.846F, box_line = 1.23F, split_sectors = 1.46F;
    float tile = 190.0F, stored_byte = 0.00882F, drained_ring = 4080.0F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.887F, write_share = 0.785F, c_share = 0.689F;
    float reread = 0.0978F, narrow_reads = 0.439F, unwritten_mb = 4.37F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.18F, power_fp8 = 1.19F, power_i8 = 1.1F, power_tf32 = 1.15F, power_line = 0.358F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
