/* The constants of the direct kernel's estimates. bench/scripts/fit/layer_sm80.py fits them to races, and rewrites
 * every number here. They are cycles unless a name says otherwise. A line is 128 bytes of each of 16 rows. */
#pragma once

struct DirectLayerCosts {
    float start_us = 1.78F, offsets_us = 1.19F;

    /* A warp's wait for a line, and for each line of tokens; and the factor on its own work. */
    float latency = 724.0F, token_latency = 18.3F, own_share = 5.31F;

    /* A block's start and end, and what each warp and a search for its group add. */
    float block = 1600.0F, warp = 182.0F, grouped_block = 1590.0F;

    /* What a line takes of its multiprocessor: to decode, and for each 128 bytes of its block's tokens. */
    float plain_line = 69.1F, int4_line = 181.0F, fp4_line = 259.0F, int8_line = 74.7F, e4m3_line = 103.0F;
    float token_line = 1.96F;

    float read_share = 0.76F; /* of the memory's nominal speed */
};

inline DirectLayerCosts direct_layer_costs; /* not const, since the script varies it in the loaded plugin */
