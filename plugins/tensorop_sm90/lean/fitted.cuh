/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.33F, second_group = 107.0F, multicast_start = 1590.0F;
    float block = 4.56F, first_line = 1.32F, first_terms = 184.0F, first_c = 15.5F, short_c_runs = 0.0172F;
    float exchange = 599.0F, second_exchange = 54.8F, exchanged_byte = 0.0563F, sender = 21.5F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.00548F, last_byte_of_all = 0.00000151F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.17F, promotion = 0.501F;
    float shared_read = 1.31F, shared_write = 0.00407F;
    float loop = 59.4F, loop_column = 0.604F;
    float promoted_piece = 92.8F, promoted_column = 3.82F;

    /* The producers' step. */
    float issue = 54.3F, issue_box = 160.0F;
    float line = 1.77F, multicast_line = 0.0711F, half_aligned_line = 0.403F, unaligned_line = 0.632F,
          unicast_in_cluster = 1.59F;
    float missing_line = 0.349F, short_k_line = 0.0371F, line_past_edge = 6.17F, column_past_edge = 15.8F;
    float quad_step = 0.017F; /* what a step takes longer if four blocks wait for each other's loads */
    float latency = 1800.0F, multicast_latency = 334.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 33.1F, short_lines = 7.26F, half_lines = 5.43F;
    float l2_split = 1.19F, l2_halves = 0.0619F, aligned_to_32 = 0.935F, aligned_to_16 = 1.49F,
          straddling_boxes = 0.947F, missing_in_l2 = 0.294F;
    float coalescing = 0.324F, cluster_coalescing = 0.777F, split_coalescing = 0.308F, unaligned_coalescing = 0.0698F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 2.7F, f32_column = 4.48F, c_column = 2.19F;
    float row_terms = 0.016F, column_terms = 2.05F, gate_column = 6.77F;
    float second_epilogue = 1.81F, box_line = 0.0969F, split_run_bytes = 73.9F, split_columns = 1.35F;
    float tile = 751.0F, stored_byte = 0.0118F, drained_ring = 1890.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2270.0F, unaligned_column = 5.08F, paced_epilogue = 0.286F, unheld_column = 15.8F,
          paced_byte = 0.000409F;
    float outbox = 22.1F, outbox_c = 4020.0F, unaligned_outbox = 4210.0F;
    float paced_end = 2320.0F, last_outbox = 0.399F;

    /* A split tail: what its steps take longer; once; for a column of each of an owner's partials, and of all. */
    float tail_step = 0.00544F, tail = 270.0F, added_column = 19.6F, written_column = 0.364F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.888F, write_share = 0.826F, c_share = 0.688F;
    float contention = 0.0239F; /* what memory and a paced main loop add to each other when they take equally long */
    float single_step = 0.109F; /* in place of that where k is one step, as a share of the time in memory */
    float reread = 0.149F, narrow_reads = 0.0476F, unwritten_mb = 4.29F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.14F, power_fp8 = 1.23F, power_i8 = 1.12F, power_tf32 = 1.11F, power_line = 0.331F;
    float idle_power = 0.522F, power_memory = 0.0501F, resident_steps = 79.2F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
