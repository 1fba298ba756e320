/* The constants of the direct kernel's estimates. bench/scripts/fit/layer_sm80.py fits them to races, and rewrites
 * every number here. They are cycles unless a name says otherwise. A line is 128 bytes of each of 16 rows. */
#pragma once

struct DirectLayerCosts {
    float start_us = 1.79F, offsets_us = 1.83F;

    /* A warp's wait for a line, and for each line of tokens; and the factor on its own work. */
    float latency = 834.0F, token_latency = 16.1F, own_share = 5.04F;

    /* A block's start and end, and what each warp and a search for its group add. */
    float block = 1490.0F, warp = 186.0F, grouped_block = 1560.0F;

    /* What a line takes of its multiprocessor: to decode, and for each 128 bytes of its block's tokens. */
    float plain_line = 64.6F, int4_line = 181.0F, fp4_line = 251.0F, int8_line = 72.6F, e4m3_line = 99.5F;
    float token_line = 2.12F;

    float read_share = 0.767F; /* of the memory's nominal speed */
};

inline DirectLayerCosts direct_layer_costs; /* not const, since the script varies it in the loaded plugin */
