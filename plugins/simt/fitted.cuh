/* The constants of the plugin's estimates. bench/scripts/fit/simt.py fits them to races, and rewrites every number
 * here. Unless a name says otherwise they are cycles: a latency is what one warp waits, and the others take up an SM.
 */
#pragma once

struct SubtileCosts {
    float turn, step;                 /* for a warp: beside its steps along k, and in each */
    float turn_latency, step_latency; /* likewise */
};

struct TinyCosts {
    float start_us = 1.35F;
    float least_block = 140.0F, warp = 30.1F;

    /* A warp's copy of its slots: beside their steps, and in each. */
    float slot = 2.33F, step = 5.06F, slot_latency = 129.0F, step_latency = 16.5F;
    /* In L1. A cut segment starts or ends inside a chunk. */
    float chunk = 0.504F, segment = 1.24F, cut_segment = 2.21F;
    /* In L1 too: a cycle of shared memory, and a sector of a direct store. Then the waits for each of those cycles. */
    float bank = 0.582F, mma_sector = 0.0888F, fma_sector = 0.14F;
    float load_latency = 0.0693F, store_latency = 12.0F;
    float staging_latency = 253.0F, direct_c_latency = 785.0F;
    float full_element = 1.32F, full_latency = 424.0F; /* of the full epilogue */

    /* Memory. The losses are shares of the time to write D. */
    float read_share = 0.833F, write_share = 0.896F; /* of its bandwidth */
    float late_sectors_loss = 0.367F, direct_c_loss = 0.444F;
    float kept_l2 = 0.143F;       /* the share of L2 that an A must fill to come from memory each time */
    float cut_line = 3.28F;       /* a column of D that ends at a tile's edge */
    float partial_sector = 3.18F; /* in L2 */
    float sharer = 9.29F,
          shared_chunks = 92.3F; /* a block's wait for each other one that reads so many of its chunks */

    /* A block that waits for room takes a trip to memory, and a multiple of its own latency. */
    float next_wave = 2010.0F, wave_share = 2.08F;
    float exposed_share = 0.118F; /* of one wave's work, which no copies overlap */

    /* For each type, in the order of the param `subtile`. */
    SubtileCosts f16[4] = { { 38.4F, 1.35F, 292.0F, 28.5F },
                            { 32.1F, 0.833F, 295.0F, 10.4F },
                            { 21.7F, 2.27F, 392.0F, 10.9F },
                            { 4.26F, 4.71F, 495.0F, 11.7F } };
    SubtileCosts f32[5] = { { 3.0F, 3.42F, 249.0F, 18.8F },
                            { 51.5F, 10.7F, 20.9F, 62.9F },
                            { 19.2F, 0.88F, 291.0F, 12.2F },
                            { 24.8F, 1.79F, 250.0F, 16.5F },
                            { 37.8F, 3.88F, 230.0F, 25.0F } };
    SubtileCosts f64[4] = { { 15.0F, 6.45F, 161.0F, 49.0F },
                            { 29.7F, 0.182F, 197.0F, 10.8F },
                            { 31.6F, 2.81F, 159.0F, 9.93F },
                            { 29.8F, 9.85F, 34.5F, 16.4F } };
    SubtileCosts c32[3] = { { 45.7F, 8.16F, 118.0F, 50.4F },
                            { 9.83F, 4.17F, 374.0F, 28.4F },
                            { 11.4F, 9.02F, 342.0F, 43.1F } };
    SubtileCosts c64[3] = { { 8.18F, 17.3F, 173.0F, 31.0F },
                            { 27.6F, 3.7F, 94.6F, 32.2F },
                            { 36.1F, 13.2F, 80.1F, 39.6F } };
};

struct AccessCosts {
    float warp, round, round_latency; /* a round is all the loads that a thread has in flight */
};

struct GemvCosts {
    float start_us = 0.899F, bandwidth_share = 0.84F;
    float piece_bytes = 9.2F; /* what memory loses on each piece of a column */
    float least_block = 167.0F, product = 2.64F, shuffle = 0.16F;
    float line = 0.359F, load_word = 0.548F, sector = 0.359F; /* in L1: a line, and a byte of each lane; from L2 */
    float trip = 510.0F, hidden_share = 0.28F;                /* to memory; of the later trips, which others overlap */
    float line_latency = 3.94F, shuffle_latency = 18.6F, word_latency = 1.78F;
    float barrier = 154.0F, partial_latency = 13.0F, finish_latency = 460.0F;
    float next_wave = 637.0F, wave_share = 1.33F, exposed_share = 0.00399F; /* as above */
    /* Few elements; many; chunks down columns; along rows; four rows with 1, 2 and 8 columns. */
    AccessCosts accesses[7] = { { 34.5F, 4.98F, 305.0F }, { 7.7F, 40.7F, 285.0F },  { 18.4F, 39.9F, 342.0F },
                                { 16.9F, 25.4F, 393.0F }, { 30.2F, 48.0F, 180.0F }, { 44.7F, 24.9F, 202.0F },
                                { 177.0F, 58.3F, 99.5F } };
};

struct ShallowCosts {
    float start_us = 1.39F, bandwidth_share = 0.671F;
    float step_latency = 44.9F, store_latency = 23.1F;
    float block = 164.0F, fetch = 0.23F, read = 0.673F, store = 1.2F, c_latency = 879.0F;
    /* For each 8 columns of a warp. The longer a block runs, the less often neighbours complete a sector in L2. */
    float whole_sectors_loss = 0.00864F, split_sectors_loss = 0.00792F;
};

struct TileCosts {
    float step;      /* what a block's step along k takes beside its products and copies */
    float lone_step; /* and what more, if no other block hides its waits */
    float finish;    /* what a block takes beside its steps */
    float latency;   /* and the first one more */
    float lockstep;  /* how surely the blocks of an SM end together, from 0 to 1 */
};

struct TiledCosts {
    float start_us = 1.64F, bandwidth_share = 1.18F, exposed_memory_share = 0.436F;
    float trailing_blocks = 0.377F;               /* what split blocks lose by following whole tiles */
    float narrow_copy = 0.068F;                   /* for four bytes of an input that is not copied in runs */
    float narrow_store = 0.0377F;                 /* for an element of a D that is not wide */
    float c_element = 0.023F, c_latency = 755.0F; /* if C is read */
    float reduce_us = 1.87F, reduce_bytes_per_cycle = 8.66F;
    TileCosts f32_256x128 = { 23.9F, 0.784F, 10400.0F, 278.0F, 1.0F };
    TileCosts f32_128x128 = { 12.3F, 9.67F, 4910.0F, 2540.0F, 0.893F };
    TileCosts f32_128x64 = { 9.28F, 14.9F, 1190.0F, 2210.0F, 0.221F };
    TileCosts f32_128x64_teams = { 12.2F, 0.461F, 4070.0F, 106.0F, 1.0F };
    TileCosts f32_64x64 = { 4.62F, 7.2F, 1210.0F, 1710.0F, 0.288F };
    TileCosts f32_128x32 = { 5.69F, 13.0F, 1330.0F, 1400.0F, 0.211F };
    TileCosts f32_32x128 = { 6.64F, 13.6F, 1850.0F, 2380.0F, 0.223F };
    TileCosts f32_64x32 = { 7.58F, 2.65F, 1720.0F, 363.0F, 0.143F };
    TileCosts f32_32x32 = { 4.9F, 3.62F, 656.0F, 1540.0F, 0.253F };
    TileCosts c32_128x128 = { 28.6F, 0.97F, 8150.0F, 457.0F, 1.0F };
    TileCosts c32_64x64 = { 9.18F, 26.5F, 591.0F, 3390.0F, 0.199F };
    TileCosts c32_64x32 = { 5.47F, 12.1F, 1070.0F, 1370.0F, 0.329F };
    TileCosts c32_32x32 = { 4.48F, 12.5F, 750.0F, 1030.0F, 0.25F };
    TileCosts f64_64x64 = { 15.9F, 37.2F, 843.0F, 1230.0F, 0.201F };
};

struct Fitted {
    TinyCosts tiny;
    GemvCosts gemv;
    ShallowCosts shallow;
    TiledCosts tiled;
};

inline Fitted fitted; /* not const, since the script varies it in the loaded plugin */
