/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.32F, second_group = 133.0F, multicast_start = 1090.0F;
    float block = 5.27F, first_line = 0.7F, first_terms = 149.0F, first_c = 127.0F;
    float exchange = 973.0F, exchanged_byte = 0.0663F, sender = 11.1F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.0205F, last_byte_of_all = 0.0000406F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 0.742F, promotion = 1.03F;
    float shared_read = 1.41F, shared_write = 0.0555F;
    float loop = 58.1F, loop_column = 2.24F;
    float promoted_piece = 184.0F, promoted_column = 2.76F;

    /* The producers' step. */
    float issue = 42.5F, issue_box = 169.0F;
    float line = 1.56F, multicast_line = 0.659F, unaligned_line = 0.304F, unicast_in_cluster = 1.23F;
    float short_k_line = 0.412F, line_past_edge = 4.81F, column_past_edge = 9.76F;
    float latency = 1970.0F, multicast_latency = 39.8F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 46.4F, short_lines = 7.0F;
    float l2_split = 1.52F, aligned_to_32 = 1.0F, aligned_to_16 = 1.77F, narrow_boxes = 1.57F;
    float coalescing = 0.236F, cluster_coalescing = 0.16F, split_coalescing = 0.221F, unaligned_coalescing = 0.0427F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 1.03F, f32_column = 3.66F, c_column = 5.39F;
    float row_terms = 0.45F, column_terms = 3.66F, gate_column = 18.5F;
    float second_epilogue = 0.623F, box_line = 1.22F, split_sectors = 1.51F;
    float tile = 156.0F, stored_byte = 0.0151F, drained_ring = 3060.0F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.862F, write_share = 0.762F, c_share = 0.706F;
    float reread = 0.105F, narrow_reads = 0.407F, unwritten_mb = 3.66F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.14F, power_fp8 = 1.26F, power_i8 = 1.09F, power_tf32 = 1.15F, power_line = 0.405F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
