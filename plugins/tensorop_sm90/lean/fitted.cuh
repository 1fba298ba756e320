/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.27F, second_group = 10.7F, multicast_start = 1710.0F;
    float block = 5.04F, first_line = 1.82F, first_terms = 164.0F, first_c = 44.1F, short_c_runs = 0.0191F;
    float exchange = 575.0F, second_exchange = 85.9F, exchanged_byte = 0.055F, sender = 44.8F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.00855F, last_byte_of_all = 0.00000218F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.23F, promotion = 0.569F;
    float shared_read = 1.49F, shared_write = 0.00512F;
    float loop = 85.9F, loop_column = 0.916F;
    float promoted_piece = 34.4F, promoted_column = 4.21F;

    /* The producers' step. */
    float issue = 63.8F, issue_box = 159.0F;
    float line = 1.67F, multicast_line = 0.0248F, unaligned_line = 0.685F, unicast_in_cluster = 1.55F;
    float missing_line = 0.132F, short_k_line = 0.0558F, line_past_edge = 6.8F, column_past_edge = 17.0F;
    float latency = 1910.0F, multicast_latency = 469.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 32.4F, short_lines = 7.27F, half_lines = 5.46F;
    float l2_split = 1.18F, l2_halves = 0.0779F, aligned_to_32 = 0.921F, aligned_to_16 = 1.54F,
          straddling_boxes = 0.991F, missing_in_l2 = 0.439F;
    float coalescing = 0.357F, cluster_coalescing = 1.2F, split_coalescing = 0.319F, unaligned_coalescing = 0.0783F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 2.45F, f32_column = 4.27F, c_column = 1.91F;
    float row_terms = 0.0168F, column_terms = 1.85F, gate_column = 5.92F;
    float second_epilogue = 2.09F, box_line = 0.18F, split_run_bytes = 78.3F, split_columns = 1.35F;
    float tile = 801.0F, stored_byte = 0.017F, drained_ring = 1120.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2090.0F, unaligned_column = 4.17F, paced_epilogue = 0.381F, unheld_column = 14.2F,
          paced_byte = 0.000561F;
    float outbox = 38.7F, outbox_c = 4110.0F, unaligned_outbox = 4120.0F;
    float paced_end = 2340.0F, last_outbox = 0.385F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.889F, write_share = 0.832F, c_share = 0.675F;
    float contention = 0.0342F; /* what memory and a paced main loop add to each other when they take equally long */
    float single_step = 0.112F; /* in place of that where k is one step, as a share of the time in memory */
    float reread = 0.146F, narrow_reads = 0.127F, unwritten_mb = 5.41F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.13F, power_fp8 = 1.15F, power_i8 = 1.07F, power_tf32 = 1.09F, power_line = 0.294F;
    float power_memory = 0.0855F, resident_steps = 78.3F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
