/* The constants of the layer kernel's estimates. bench/scripts/fit/layer_sm90.py fits them to races, and rewrites every
 * number here. They are cycles unless a name says otherwise. A line is 128 bytes of an input. */
#pragma once

struct LayerCosts {
    /* Once in a call; and what a block adds that follows another, where k is split. */
    float start_us = 3.45F, offsets_us = 1.33F, tickets_us = 0.916F, restart = 3820.0F;
    float exchange = 3820.0F, exchanged_column = 37.6F;

    /* A consumer's path through a step, and through each column of it. */
    struct Loop {
        float step, column;
    };
    Loop plain = { 412.0F, 0.959F }, fp8 = { 548.0F, 4.84F }, swapped_fp8 = { 370.0F, 2.86F };
    Loop int4 = { 842.0F, 4.78F }, fp4 = { 1090.0F, 5.06F }, int8 = { 755.0F, 3.35F }, e4m3 = { 988.0F, 4.65F };
    float paired_int4 = 0.879F,
          sharing = 1.88F; /* factors on that: for scaling sums, and for a second block beside it */

    /* A step of a column on the tensor cores, when the power limit holds them back; and the factor when it does not. */
    float column = 5.2F, narrow_column = 10.1F, fp8_column = 5.78F, cool = 0.728F;
    float line_power = 0.555F; /* what a line adds to that */
    float line = 1.87F, crowded_line = 3.34F, gathered_line = 0.514F;

    /* A tile's epilogue, and a column of it. */
    float tile = 1350.0F, straight_column = 1.36F, looped_column = 12.0F, training_column = 10.0F;

    float read_share = 0.868F; /* of the memory's nominal speed */
};

inline LayerCosts layer_costs; /* not const, since the script varies it in the loaded plugin */
