/* The constants of the lean kernel's estimates. bench/scripts/fit/hopper.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LeanCosts {
    /* Once in a call. */
    float start_us = 2.4F, second_group = 107.0F, multicast_start = 4.01F;
    float block = 5.26F, first_line = 1.35F, first_terms = 286.0F, first_c = 6.45F, short_c_runs = 0.00393F;
    float exchange = 533.0F, second_exchange = 15.1F, exchanged_byte = 0.06F, sender = 28.6F;
    float last_byte = 0.0266F; /* of a block's D */

    /* The consumers' step: two factors on the tensor cores' time, a line of shared memory, and one group's own path. */
    float one_group = 1.03F, promotion = 1.16F;
    float shared_read = 1.27F;
    float loop = 10.1F, loop_column = 0.555F;
    float promoted_piece = 193.0F, promoted_column = 2.99F;
    float promoted_miss = 0.0948F; /* for a line, if the inputs are as large as L2 and not multicast */

    /* The producers' step. */
    float issue = 173.0F, issue_box = 35.0F;
    float line = 1.44F, multicast_line = 0.412F, half_aligned_line = 0.382F, unaligned_line = 0.708F,
          unicast_in_cluster = 1.47F;
    float missing_line = 0.201F, short_k_line = 0.0366F, line_past_edge = 4.93F, column_past_edge = 11.7F;
    float split_port = 0.134F;  /* what a line takes longer where k is split */
    float quad_step = 0.00673F; /* what a step takes longer if four blocks wait for each other's loads */
    float latency = 1680.0F, multicast_latency = 149.0F;

    /* L2: its speed, factors on a line's cost, and the share of a line that each further block of a GPC gets free,
     * where the GPC has a run of tiles or is dealt scattered ones. */
    float l2_lines_per_cycle = 31.6F, short_lines = 6.51F, half_lines = 4.79F, hot_spot = 8.85F;
    float l2_split = 1.02F, aligned_to_32 = 0.978F, aligned_to_16 = 1.42F, straddling_boxes = 1.08F,
          missing_in_l2 = 0.327F;
    float coalescing = 0.708F, dealt_coalescing = 0.304F, unaligned_coalescing = 0.279F;
    float drift = 0.000195F;        /* what each step adds to the lines, as their readers drift apart */
    float drift_by_misses = 0.168F; /* what inputs as large as L2 add, without multicast */
    float most_readers = 3.3F;      /* further ones get nothing free */

    /* A tile's epilogue, for a column of one group, and what the next tile sees of it. */
    float column = 0.128F, f32_column = 0.9F, c_column = 0.99F;
    float row_terms = 0.198F, column_terms = 0.575F, gate_column = 2.38F;
    float second_epilogue = 5.06F, box_line = 0.874F, split_run_bytes = 69.5F, split_columns = 1.35F;
    float tile = 326.0F, stored_byte = 0.0119F, drained_ring = 4760.0F;
    float lone_c_column = 3.78F, lone_terms_column = 3.34F; /* what C or terms add in a tile of one group */

    /* A paced kernel: the change of tiles, with a factor on that epilogue; a box's round through an outbox; the end. */
    float paced_tile = 2720.0F, unaligned_column = 28.8F, paced_epilogue = 1.39F, unheld_column = 17.5F;
    float hidden_share = 0.532F; /* of the change of tiles, by a long k */
    float saved_column = 15.2F, derivative_column = 13.0F, adding_strips = 6620.0F; /* aux; the sums of D's rows */
    float outbox = 4.17F, outbox_c = 2170.0F, unaligned_outbox = 2600.0F;
    float paced_end = 3090.0F, last_outbox = 0.607F;

    /* A split tail: a fixed cost, a column that an owner adds, and a column that any helper writes. */
    float tail = 33.2F, added_column = 16.9F, written_column = 0.39F;

    /* Memory: shares of its nominal speed, losses, and how much of D may still be in L2 at the end. */
    float read_share = 0.944F, write_share = 0.924F, c_share = 0.727F;
    float few_steps = 0.161F;  /* what a paced kernel takes longer in memory if k is one step */
    float short_ring = 0.269F; /* what reading takes longer with only one load ahead */
    float narrow_reads = 0.0146F, unwritten_mb = 4.19F;

    /* The power limit: what a cycle of the tensor cores in each type, and a line from L2, take of an SM's time. */
    float power_16 = 1.21F, power_fp8 = 1.27F, power_i8 = 1.25F, power_tf32 = 1.21F, power_line = 0.0104F;
    float idle_power = 0.479F, power_memory = 0.0101F, resident_steps = 65.8F;
};

inline LeanCosts lean_costs; /* not const, since the script varies it in the loaded plugin */
