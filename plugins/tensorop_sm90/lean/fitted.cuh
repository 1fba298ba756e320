/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.34F, second_group = 222.0F, multicast_start = 1510.0F;
    float block = 3.81F, first_line = 0.381F, first_terms = 256.0F, first_c = 13.0F, short_c_runs = 0.00672F;
    float exchange = 644.0F, second_exchange = 12.0F, exchanged_byte = 0.0641F, sender = 7.72F;
    /* For a byte of D, from a block and from all at once. */
    float last_byte = 0.00717F, last_byte_of_all = 0.0000011F;

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.03F, promotion = 0.435F;
    float shared_read = 1.13F, shared_write = 0.00374F;
    float loop = 16.1F, loop_column = 0.574F;
    float promoted_piece = 189.0F, promoted_column = 2.98F;

    /* The producers' step. */
    float issue = 62.2F, issue_box = 157.0F;
    float line = 1.54F, multicast_line = 0.415F, half_aligned_line = 0.195F, unaligned_line = 0.494F,
          unicast_in_cluster = 1.55F;
    float missing_line = 0.92F, short_k_line = 0.0247F, line_past_edge = 6.24F, column_past_edge = 9.6F;
    float split_port = 0.16F;  /* what a line takes longer where k is split */
    float quad_step = 0.0145F; /* what a step takes longer if four blocks wait for each other's loads */
    float latency = 1770.0F, multicast_latency = 195.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free,
     * where the GPC has a run of tiles or is dealt scattered ones. */
    float l2_lines_per_cycle = 34.4F, short_lines = 7.53F, half_lines = 5.19F;
    float l2_split = 1.14F, aligned_to_32 = 0.981F, aligned_to_16 = 1.49F, straddling_boxes = 1.05F,
          missing_in_l2 = 0.225F;
    float coalescing = 0.539F, dealt_coalescing = 0.349F, unaligned_coalescing = 0.16F;
    float drift = 0.000717F;    /* what each step adds to the lines, as their readers drift apart */
    float most_readers = 3.53F; /* further ones get nothing free */

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 2.61F, f32_column = 4.56F, c_column = 1.7F;
    float row_terms = 0.0324F, column_terms = 2.55F, gate_column = 8.63F;
    float second_epilogue = 1.37F, box_line = 0.0689F, split_run_bytes = 91.0F, split_columns = 1.4F;
    float tile = 463.0F, stored_byte = 0.0179F, drained_ring = 2500.0F;

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2230.0F, unaligned_column = 4.13F, paced_epilogue = 0.253F, unheld_column = 19.8F,
          paced_byte = 0.000208F;
    float outbox = 14.1F, outbox_c = 2850.0F, unaligned_outbox = 4070.0F;
    float paced_end = 2130.0F, last_outbox = 0.433F;

    /* A split tail: what its steps take longer; once; for a column of each of an owner's partials, and of all. */
    float tail_step = 0.00345F, tail = 32.4F, added_column = 13.6F, written_column = 0.541F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.936F, write_share = 0.952F, c_share = 0.675F;
    float few_steps = 0.236F;  /* what a paced kernel takes longer in memory if k is one step */
    float short_ring = 0.368F; /* what reading takes longer with only one load ahead */
    float narrow_reads = 0.0814F, unwritten_mb = 1.06F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.15F, power_fp8 = 1.28F, power_i8 = 1.15F, power_tf32 = 1.14F, power_line = 0.254F;
    float idle_power = 0.678F, power_memory = 0.0153F, resident_steps = 80.0F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
