/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.28F, second_group = 86.0F, multicast_start = 1740.0F;
    float block = 4.87F, first_line = 1.57F, first_terms = 180.0F, first_c = 17.9F, short_c_runs = 0.0176F;
    float exchange = 592.0F, second_exchange = 61.3F, exchanged_byte = 0.0577F, sender = 35.5F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.00522F, last_byte_of_all = 0.00000158F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.2F, promotion = 0.51F;
    float shared_read = 1.31F, shared_write = 0.00418F;
    float loop = 66.1F, loop_column = 0.612F;
    float promoted_piece = 91.4F, promoted_column = 3.82F;

    /* The producers' step. */
    float issue = 93.1F, issue_box = 148.0F;
    float line = 1.68F, multicast_line = 0.18F, half_aligned_line = 0.441F, unaligned_line = 0.658F,
          unicast_in_cluster = 1.57F;
    float missing_line = 0.121F, short_k_line = 0.0398F, line_past_edge = 6.46F, column_past_edge = 16.1F;
    float latency = 1900.0F, multicast_latency = 306.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free. */
    float l2_lines_per_cycle = 31.7F, short_lines = 7.27F, half_lines = 5.44F;
    float l2_split = 1.17F, l2_halves = 0.0748F, aligned_to_32 = 0.898F, aligned_to_16 = 1.49F,
          straddling_boxes = 0.861F, missing_in_l2 = 0.475F;
    float coalescing = 0.359F, cluster_coalescing = 1.1F, split_coalescing = 0.332F, unaligned_coalescing = 0.0737F;

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 2.71F, f32_column = 4.57F, c_column = 2.2F;
    float row_terms = 0.016F, column_terms = 2.02F, gate_column = 6.47F;
    float second_epilogue = 1.89F, box_line = 0.103F, split_run_bytes = 76.5F, split_columns = 1.35F;
    float tile = 780.0F, stored_byte = 0.0128F, drained_ring = 1620.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2270.0F, unaligned_column = 5.27F, paced_epilogue = 0.282F, unheld_column = 16.1F,
          paced_byte = 0.000432F;
    float outbox = 23.6F, outbox_c = 4010.0F, unaligned_outbox = 4200.0F;
    float paced_end = 2390.0F, last_outbox = 0.392F;

    /* A split tail: what its steps take longer; once; for a column of each of an owner's partials, and of all. */
    float tail_step = 0.00554F, tail = 664.0F, added_column = 6.83F, written_column = 0.549F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.89F, write_share = 0.827F, c_share = 0.685F;
    float contention = 0.0253F; /* what memory and a paced main loop add to each other when they take equally long */
    float single_step = 0.109F; /* in place of that where k is one step, as a share of the time in memory */
    float reread = 0.115F, narrow_reads = 0.0419F, unwritten_mb = 4.59F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.13F, power_fp8 = 1.22F, power_i8 = 1.11F, power_tf32 = 1.11F, power_line = 0.328F;
    float idle_power = 0.585F, power_memory = 0.0555F, resident_steps = 79.9F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
