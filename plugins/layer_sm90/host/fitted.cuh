/* The constants of the layer kernel's estimates. bench/scripts/fit/layer_sm90.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LayerCosts {
    /* Once in a call; and what a block adds that follows another, where k is split. */
    float start_us = 3.07F, offsets_us = 1.18F, tickets_us = 1.21F, restart = 3010.0F;
    float exchange = 4470.0F, exchanged_column = 38.2F;

    /* A consumer's path through a step, and through each column of it. */
    struct Loop {
        float step, column;
    };
    Loop plain = { 417.0F, 0.48F }, fp8 = { 567.0F, 4.41F }, swapped_fp8 = { 321.0F, 3.09F };
    Loop int4 = { 807.0F, 4.57F }, fp4 = { 1050.0F, 5.05F }, int8 = { 751.0F, 2.81F }, e4m3 = { 999.0F, 3.58F };
    float paired_int4 = 0.883F,
          sharing = 1.92F; /* factors on that: for scaling sums, and for a second block beside it */

    /* A step of a column on the tensor cores, when the power limit holds them back; and the factor when it does not. */
    float column = 3.03F, narrow_column = 7.4F, fp8_column = 3.98F, cool = 0.747F;
    float line_power = 1.7F; /* what a line adds to that */
    float line = 1.57F, crowded_line = 3.26F, gathered_line = 0.576F;

    /* A tile's epilogue, and a column of it. */
    float tile = 2320.0F, straight_column = 1.52F, looped_column = 12.0F, training_column = 10.0F;

    float read_share = 0.864F; /* of the memory's nominal speed */
};

inline LayerCosts layer_costs; /* not const, since the script varies it in the loaded plugin */
