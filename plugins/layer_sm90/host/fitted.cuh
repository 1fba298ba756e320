/* The constants of the layer kernel's estimates. bench/scripts/fit/layer_sm90.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LayerCosts {
    /* Once in a call; and what a block adds that follows another, where k is split. */
    float start_us = 2.91F, offsets_us = 1.3F, tickets_us = 1.18F, restart = 3320.0F;
    float exchange = 4530.0F, exchanged_column = 39.2F;
    float sent = 2140.0F, sent_column = 32.8F; /* the same for a narrow tile */

    /* A consumer's path through a step, and through each column of it. */
    struct Loop {
        float step, column;
    };
    Loop plain = { 412.0F, 0.406F }, fp8 = { 586.0F, 4.36F }, swapped_fp8 = { 271.0F, 3.21F };
    Loop int4 = { 792.0F, 5.23F }, fp4 = { 1030.0F, 5.65F }, int8 = { 770.0F, 2.79F }, e4m3 = { 986.0F, 4.03F };
    float paired_int4 = 0.872F,
          sharing = 1.88F; /* factors on that: for scaling sums, and for a second block beside it */

    /* A step of a column on the tensor cores, when the power limit holds them back; and the factor when it does not. */
    float column = 2.45F, narrow_column = 6.26F, fp8_column = 3.77F, cool = 0.742F;
    float line_power = 1.98F; /* what a line adds to that */
    float line = 1.5F, crowded_line = 3.1F, gathered_line = 0.632F;

    /* A tile's epilogue, and a column of it. */
    float tile = 2230.0F, straight_column = 3.35F, looped_column = 12.0F, training_column = 16.0F;
    float saved_column = 3.02F, saved_biased_column = 6.38F, derivative_column = 38.9F;

    float read_share = 0.859F; /* of the memory's nominal speed */
};

inline LayerCosts layer_costs; /* not const, since the script varies it in the loaded plugin */
