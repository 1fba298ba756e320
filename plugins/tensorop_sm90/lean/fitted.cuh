/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.31F, second_group = 10.1F, multicast_start = 1720.0F;
    float block = 4.31F, first_line = 1.69F, first_terms = 488.0F, first_c = 96.3F, short_c_runs = 0.0106F;
    float exchange = 311.0F, second_exchange = 301.0F, exchanged_byte = 0.059F, sender = 78.3F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.0117F, last_byte_of_all = 0.00000284F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.23F, promotion = 0.605F;
    float shared_read = 1.49F, shared_write = 0.00685F;
    float loop = 141.0F, loop_column = 0.851F;
    float promoted_piece = 75.6F, promoted_column = 3.88F;

    /* The producers' step. */
    float issue = 18.9F, issue_box = 156.0F;
    float line = 1.66F, multicast_line = 0.0251F, unaligned_line = 0.731F, unicast_in_cluster = 1.47F;
    float missing_line = 0.185F, short_k_line = 0.0696F, line_past_edge = 6.64F, column_past_edge = 17.9F;
    float latency = 1890.0F, multicast_latency = 467.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 32.2F, short_lines = 9.86F;
    float l2_split = 1.16F, l2_halves = 0.0963F, aligned_to_32 = 0.935F, aligned_to_16 = 1.53F,
          straddling_boxes = 0.978F, missing_in_l2 = 0.422F;
    float coalescing = 0.348F, cluster_coalescing = 0.973F, split_coalescing = 0.321F, unaligned_coalescing = 0.0925F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 1.16F, f32_column = 3.1F, c_column = 2.15F;
    float row_terms = 0.0185F, column_terms = 1.42F, gate_column = 4.87F;
    float second_epilogue = 2.55F, box_line = 0.263F, split_run_bytes = 87.1F, split_columns = 1.32F;
    float tile = 629.0F, stored_byte = 0.0251F, drained_ring = 1940.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2000.0F, unaligned_column = 3.62F, paced_epilogue = 0.555F, unheld_column = 12.2F,
          paced_byte = 0.000641F;
    float outbox = 57.5F, outbox_c = 4080.0F, unaligned_outbox = 4420.0F;
    float paced_end = 2360.0F, last_outbox = 0.347F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.892F, write_share = 0.842F, c_share = 0.679F;
    float contention = 0.0497F; /* what memory and a paced main loop add to each other when they take equally long */
    float single_step = 0.114F; /* in place of that where k is one step, as a share of the time in memory */
    float reread = 0.217F, narrow_reads = 0.24F, unwritten_mb = 2.55F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.16F, power_fp8 = 1.08F, power_i8 = 1.1F, power_tf32 = 1.1F, power_line = 0.217F;
    float power_memory = 0.0798F, resident_steps = 79.3F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
