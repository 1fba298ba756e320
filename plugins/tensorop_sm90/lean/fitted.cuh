/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.28F, second_group = 8.64F, multicast_start = 1960.0F;
    float block = 4.56F, first_line = 1.6F, first_terms = 319.0F, first_c = 113.0F, short_c_runs = 0.0108F;
    float exchange = 373.0F, second_exchange = 293.0F, exchanged_byte = 0.0556F, sender = 86.9F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.0141F, last_byte_of_all = 0.00000259F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.23F, promotion = 0.595F;
    float shared_read = 1.49F, shared_write = 0.00629F;
    float loop = 84.7F, loop_column = 1.19F;
    float promoted_piece = 40.4F, promoted_column = 4.18F;

    /* The producers' step. */
    float issue = 18.7F, issue_box = 156.0F;
    float line = 1.66F, multicast_line = 0.0224F, unaligned_line = 0.693F, unicast_in_cluster = 1.51F;
    float missing_line = 0.168F, short_k_line = 0.066F, line_past_edge = 6.86F, column_past_edge = 18.2F;
    float latency = 1900.0F, multicast_latency = 464.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 32.0F, short_lines = 9.91F;
    float l2_split = 1.16F, l2_halves = 0.0905F, aligned_to_32 = 0.921F, aligned_to_16 = 1.53F,
          straddling_boxes = 0.972F, missing_in_l2 = 0.417F;
    float coalescing = 0.346F, cluster_coalescing = 1.04F, split_coalescing = 0.322F, unaligned_coalescing = 0.0904F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 1.34F, f32_column = 3.25F, c_column = 2.28F;
    float row_terms = 0.018F, column_terms = 1.59F, gate_column = 5.25F;
    float second_epilogue = 2.4F, box_line = 0.277F, split_run_bytes = 85.8F, split_columns = 1.31F;
    float tile = 633.0F, stored_byte = 0.0232F, drained_ring = 1960.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2030.0F, unaligned_column = 4.06F, paced_epilogue = 0.515F, unheld_column = 13.7F,
          paced_byte = 0.000612F;
    float outbox = 51.5F, outbox_c = 4090.0F, unaligned_outbox = 4060.0F;
    float paced_end = 2310.0F, last_outbox = 0.37F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.891F, write_share = 0.838F, c_share = 0.679F;
    float contention = 0.04F;   /* what memory and a paced main loop add to each other when they take equally long */
    float single_step = 0.112F; /* in place of that where k is one step, as a share of the time in memory */
    float reread = 0.155F, narrow_reads = 0.24F, unwritten_mb = 2.97F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.15F, power_fp8 = 1.17F, power_i8 = 1.08F, power_tf32 = 1.09F, power_line = 0.273F;
    float power_memory = 0.0747F, resident_steps = 78.3F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
