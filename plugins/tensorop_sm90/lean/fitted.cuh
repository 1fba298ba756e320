/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.29F, second_group = 13.4F, multicast_start = 1710.0F;
    float block = 4.59F, first_line = 2.16F, first_terms = 454.0F, first_c = 75.5F, short_c_runs = 0.00992F;
    float exchange = 288.0F, second_exchange = 268.0F, exchanged_byte = 0.0587F, sender = 79.4F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.00857F, last_byte_of_all = 0.00000369F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.23F, promotion = 0.622F;
    float shared_read = 1.49F, shared_write = 0.00836F;
    float loop = 141.0F, loop_column = 0.837F;
    float promoted_piece = 75.7F, promoted_column = 3.89F;

    /* The producers' step. */
    float issue = 20.0F, issue_box = 155.0F;
    float line = 1.66F, multicast_line = 0.0392F, unaligned_line = 0.726F, unicast_in_cluster = 1.48F;
    float missing_line = 0.255F, short_k_line = 0.0772F, line_past_edge = 6.25F, column_past_edge = 17.9F;
    float latency = 1890.0F, multicast_latency = 421.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 32.1F, short_lines = 9.87F;
    float l2_split = 1.15F, l2_halves = 0.0951F, aligned_to_32 = 0.929F, aligned_to_16 = 1.53F,
          straddling_boxes = 0.977F, missing_in_l2 = 0.424F;
    float coalescing = 0.352F, cluster_coalescing = 1.06F, split_coalescing = 0.321F, unaligned_coalescing = 0.0884F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 1.23F, f32_column = 3.34F, c_column = 2.53F;
    float row_terms = 0.0241F, column_terms = 1.41F, gate_column = 5.01F;
    float second_epilogue = 2.5F, box_line = 0.272F, split_run_bytes = 181.0F;
    float tile = 627.0F, stored_byte = 0.0264F, drained_ring = 1520.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 1940.0F, unaligned_column = 3.67F, paced_epilogue = 0.507F, unheld_column = 9.79F,
          paced_byte = 0.000722F;
    float outbox = 70.4F, outbox_c = 4290.0F, unaligned_outbox = 4420.0F;
    float paced_end = 2390.0F, last_outbox = 0.359F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.892F, write_share = 0.814F, c_share = 0.695F;
    float contention = 0.0679F; /* what memory and a paced main loop add to each other when they take equally long */
    float reread = 0.201F, narrow_reads = 0.226F, unwritten_mb = 3.14F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.16F, power_fp8 = 1.08F, power_i8 = 1.11F, power_tf32 = 1.11F, power_line = 0.208F;
    float power_memory = 0.0757F, resident_steps = 80.7F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
