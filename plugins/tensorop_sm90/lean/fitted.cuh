/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.3F, second_group = 11.5F, multicast_start = 1710.0F;
    float block = 4.41F, first_line = 1.87F, first_terms = 468.0F, first_c = 86.1F, short_c_runs = 0.0104F;
    float exchange = 307.0F, second_exchange = 293.0F, exchanged_byte = 0.0587F, sender = 79.4F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.0108F, last_byte_of_all = 0.0000032F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.23F, promotion = 0.613F;
    float shared_read = 1.49F, shared_write = 0.0075F;
    float loop = 141.0F, loop_column = 0.841F;
    float promoted_piece = 75.9F, promoted_column = 3.88F;

    /* The producers' step. */
    float issue = 19.4F, issue_box = 155.0F;
    float line = 1.66F, multicast_line = 0.0307F, unaligned_line = 0.73F, unicast_in_cluster = 1.47F;
    float missing_line = 0.213F, short_k_line = 0.0729F, line_past_edge = 6.55F, column_past_edge = 17.8F;
    float latency = 1890.0F, multicast_latency = 452.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 32.1F, short_lines = 9.86F;
    float l2_split = 1.16F, l2_halves = 0.0957F, aligned_to_32 = 0.932F, aligned_to_16 = 1.53F,
          straddling_boxes = 0.975F, missing_in_l2 = 0.423F;
    float coalescing = 0.35F, cluster_coalescing = 1.0F, split_coalescing = 0.322F, unaligned_coalescing = 0.0903F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 1.2F, f32_column = 3.15F, c_column = 2.27F;
    float row_terms = 0.0209F, column_terms = 1.45F, gate_column = 4.95F;
    float second_epilogue = 2.52F, box_line = 0.259F, split_run_bytes = 90.9F, split_columns = 1.29F;
    float tile = 638.0F, stored_byte = 0.0249F, drained_ring = 1800.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 1920.0F, unaligned_column = 3.62F, paced_epilogue = 0.497F, unheld_column = 9.98F,
          paced_byte = 0.000675F;
    float outbox = 63.3F, outbox_c = 4280.0F, unaligned_outbox = 4370.0F;
    float paced_end = 2400.0F, last_outbox = 0.347F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.892F, write_share = 0.828F, c_share = 0.686F;
    float contention = 0.0838F; /* what memory and a paced main loop add to each other when they take equally long */
    float reread = 0.201F, narrow_reads = 0.237F, unwritten_mb = 2.76F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.16F, power_fp8 = 1.08F, power_i8 = 1.11F, power_tf32 = 1.11F, power_line = 0.216F;
    float power_memory = 0.0773F, resident_steps = 78.4F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
