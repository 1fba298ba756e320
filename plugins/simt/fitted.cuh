/* The constants of the plugin's estimates. bench/scripts/fit/simt.py fits them to races, and rewrites every number
 * here. Unless a name says otherwise they are cycles: a latency is what one warp waits, and the others take up an SM.
 */
#pragma once

struct SubtileCosts {
    float turn, step;                 /* for a warp: beside its steps along k, and in each */
    float turn_latency, step_latency; /* likewise */
};

struct TinyCosts {
    float start_us = 1.55F;
    float least_block = 163.0F, warp = 40.6F;

    /* A warp's copy of its slots: beside their steps, and in each. */
    float slot = 8.4F, step = 4.89F, slot_latency = 99.0F, step_latency = 18.0F;
    /* In L1. A cut segment starts or ends inside a chunk. */
    float chunk = 0.481F, segment = 1.52F, cut_segment = 2.33F;
    /* In L1 too: a cycle of shared memory, and a sector of a direct store. Then the waits for each of those cycles. */
    float bank = 0.762F, mma_sector = 0.25F, fma_sector = 0.142F;
    float load_latency = 0.192F, store_latency = 1.89F;
    float staging_latency = 320.0F, direct_c_latency = 781.0F;
    float full_element = 1.68F, full_latency = 406.0F; /* of the full epilogue */

    /* Memory. The losses are shares of the time to write D. */
    float read_share = 0.81F, write_share = 0.903F; /* of its bandwidth */
    float late_sectors_loss = 0.379F, direct_c_loss = 0.327F;
    float cut_line = 3.64F;       /* a column of D that ends at a tile's edge */
    float partial_sector = 3.04F; /* in L2 */
    float sharer = 10.5F,
          shared_chunks = 103.0F; /* a block's wait for each other one that reads so many of its chunks */

    /* A block that waits for room takes a trip to memory, and a multiple of its own latency. */
    float next_wave = 2030.0F, wave_share = 2.08F;
    float exposed_share = 0.0707F; /* of one wave's work, which no copies overlap */

    /* For each type, in the order of the param `subtile`. */
    SubtileCosts f16[4] = { { 40.8F, 1.93F, 307.0F, 24.0F },
                            { 33.7F, 0.778F, 364.0F, 7.65F },
                            { 40.0F, 2.14F, 455.0F, 8.33F },
                            { 19.3F, 5.23F, 730.0F, 4.93F } };
    SubtileCosts f32[5] = { { 4.19F, 2.81F, 276.0F, 19.4F },
                            { 101.0F, 10.9F, 142.0F, 62.7F },
                            { 21.6F, 0.55F, 309.0F, 14.0F },
                            { 20.4F, 1.62F, 341.0F, 17.0F },
                            { 39.3F, 3.55F, 349.0F, 27.4F } };
    SubtileCosts f64[4] = { { 12.1F, 6.52F, 227.0F, 51.3F },
                            { 28.1F, 0.344F, 231.0F, 12.3F },
                            { 29.2F, 3.42F, 204.0F, 11.2F },
                            { 33.7F, 9.81F, 191.0F, 15.9F } };
    SubtileCosts c32[3] = { { 43.8F, 7.72F, 224.0F, 53.9F },
                            { 19.8F, 3.79F, 386.0F, 29.6F },
                            { 19.4F, 8.6F, 394.0F, 46.7F } };
    SubtileCosts c64[3] = { { 17.0F, 17.0F, 409.0F, 22.8F },
                            { 25.9F, 3.45F, 238.0F, 30.1F },
                            { 40.9F, 12.9F, 229.0F, 39.0F } };
};

struct AccessCosts {
    float warp, round, round_latency; /* a round is all the loads that a thread has in flight */
};

struct GemvCosts {
    float start_us = 1.06F, bandwidth_share = 0.827F;
    float piece_bytes = 7.67F; /* what memory loses on each piece of a column */
    float least_block = 188.0F, product = 3.21F, shuffle = 0.211F;
    float line = 0.379F, load_word = 0.571F, sector = 0.42F; /* in L1: a line, and a byte of each lane; from L2 */
    float trip = 414.0F, hidden_share = 0.25F;               /* to memory; of the later trips, which others overlap */
    float line_latency = 3.39F, shuffle_latency = 16.5F, word_latency = 1.88F;
    float barrier = 138.0F, partial_latency = 8.37F, finish_latency = 374.0F;
    float next_wave = 770.0F, wave_share = 1.31F, exposed_share = 0.00729F; /* as above */
    /* Few elements; many; chunks down columns; along rows; four rows with 1, 2 and 8 columns. */
    AccessCosts accesses[7] = { { 34.6F, 4.5F, 395.0F },  { 25.0F, 25.2F, 332.0F }, { 15.8F, 35.2F, 407.0F },
                                { 17.0F, 17.7F, 484.0F }, { 31.3F, 48.5F, 148.0F }, { 46.2F, 25.1F, 212.0F },
                                { 177.0F, 54.3F, 143.0F } };
};

struct ShallowCosts {
    float start_us = 1.49F, bandwidth_share = 0.683F;
    float step_latency = 45.9F, store_latency = 17.2F;
    float block = 211.0F, fetch = 0.207F, read = 0.614F, store = 2.8F, c_latency = 1020.0F;
    /* For each 8 columns of a warp. The longer a block runs, the less often neighbours complete a sector in L2. */
    float whole_sectors_loss = 0.0164F, split_sectors_loss = 0.0236F;
};

struct TileCosts {
    float step;      /* what a block's step along k takes beside its products and copies */
    float lone_step; /* and what more, if no other block hides its waits */
    float finish;    /* what a block takes beside its steps */
    float latency;   /* and the first one more */
};

struct TiledCosts {
    float start_us = 1.97F, bandwidth_share = 1.42F, exposed_memory_share = 0.443F;
    float short_wave_blocks = 0.338F;              /* the loss in a last wave that does not fill the SM */
    float narrow_copy = 0.0623F;                   /* for four bytes of an input that is not copied in runs */
    float narrow_store = 0.0222F;                  /* for an element of a D that is not wide */
    float c_element = 0.0363F, c_latency = 587.0F; /* if C is read */
    float reduce_us = 1.43F, reduce_bytes_per_cycle = 7.95F;
    TileCosts f32_256x128 = { 27.7F, 0.938F, 8470.0F, 410.0F };
    TileCosts f32_128x64 = { 11.0F, 13.4F, 1170.0F, 1230.0F };
    TileCosts f32_128x64_teams = { 10.7F, 0.797F, 3820.0F, 255.0F };
    TileCosts f32_64x64 = { 5.07F, 8.54F, 1290.0F, 768.0F };
    TileCosts f32_128x32 = { 7.48F, 10.7F, 1240.0F, 547.0F };
    TileCosts f32_32x128 = { 8.07F, 15.3F, 1830.0F, 861.0F };
    TileCosts f32_64x32 = { 7.05F, 1.03F, 1550.0F, 286.0F };
    TileCosts f32_32x32 = { 4.8F, 3.18F, 698.0F, 747.0F };
    TileCosts c32_128x128 = { 38.2F, 0.985F, 8000.0F, 455.0F };
    TileCosts c32_64x64 = { 10.5F, 27.1F, 987.0F, 1520.0F };
    TileCosts c32_64x32 = { 6.28F, 10.4F, 1140.0F, 652.0F };
    TileCosts c32_32x32 = { 4.51F, 12.0F, 736.0F, 426.0F };
    TileCosts f64_64x64 = { 16.0F, 14.0F, 1100.0F, 500.0F };
};

struct Fitted {
    TinyCosts tiny;
    GemvCosts gemv;
    ShallowCosts shallow;
    TiledCosts tiled;
};

inline Fitted fitted; /* not const, since the script varies it in the loaded plugin */
