/* The constants of the plugin's estimates. bench/scripts/fit/simt.py fits them to races, and rewrites every number
 * here. Unless a name says otherwise they are cycles: a latency is what one warp waits, and the others take up an SM.
 */
#pragma once

struct SubtileCosts {
    float turn, step;                 /* for a warp: beside its steps along k, and in each */
    float turn_latency, step_latency; /* likewise */
};

struct TinyCosts {
    float start_us = 1.61F;
    float least_block = 144.0F, warp = 24.8F;

    /* A warp's copy of its slots: beside their steps, and in each. */
    float slot = 6.01F, step = 5.77F, slot_latency = 106.0F, step_latency = 16.9F;
    /* In L1. A cut segment starts or ends inside a chunk. */
    float chunk = 0.47F, segment = 1.36F, cut_segment = 2.48F;
    /* In L1 too: a cycle of shared memory, and a sector of a direct store. Then the waits for each of those cycles. */
    float bank = 0.729F, mma_sector = 0.134F, fma_sector = 0.12F;
    float load_latency = 0.0599F, store_latency = 6.28F;
    float staging_latency = 277.0F, direct_c_latency = 764.0F;
    float full_element = 1.57F, full_latency = 368.0F; /* of the full epilogue */

    /* Memory. The losses are shares of the time to write D. */
    float read_share = 0.821F, write_share = 0.924F; /* of its bandwidth */
    float late_sectors_loss = 0.339F, direct_c_loss = 0.365F;
    float cut_line = 3.75F;       /* a column of D that ends at a tile's edge */
    float partial_sector = 3.16F; /* in L2 */
    float sharer = 10.7F,
          shared_chunks = 107.0F; /* a block's wait for each other one that reads so many of its chunks */

    /* A block that waits for room takes a trip to memory, and a multiple of its own latency. */
    float next_wave = 2030.0F, wave_share = 2.19F;
    float exposed_share = 0.126F; /* of one wave's work, which no copies overlap */

    /* For each type, in the order of the param `subtile`. */
    SubtileCosts f16[4] = { { 41.6F, 2.27F, 276.0F, 24.5F },
                            { 39.4F, 0.806F, 343.0F, 7.47F },
                            { 41.3F, 1.98F, 433.0F, 8.54F },
                            { 9.03F, 4.83F, 697.0F, 6.84F } };
    SubtileCosts f32[5] = { { 2.19F, 3.28F, 250.0F, 17.7F },
                            { 93.6F, 10.8F, 33.9F, 59.9F },
                            { 22.9F, 0.744F, 270.0F, 12.4F },
                            { 25.6F, 1.69F, 269.0F, 15.9F },
                            { 44.4F, 3.67F, 242.0F, 25.0F } };
    SubtileCosts f64[4] = { { 14.2F, 6.32F, 192.0F, 48.4F },
                            { 33.1F, 0.18F, 196.0F, 11.8F },
                            { 32.9F, 3.39F, 158.0F, 10.2F },
                            { 38.1F, 9.61F, 71.6F, 14.8F } };
    SubtileCosts c32[3] = { { 45.5F, 8.33F, 174.0F, 47.1F },
                            { 17.5F, 3.94F, 393.0F, 26.3F },
                            { 19.4F, 8.6F, 367.0F, 42.0F } };
    SubtileCosts c64[3] = { { 11.9F, 17.3F, 293.0F, 23.4F },
                            { 18.2F, 4.68F, 211.0F, 27.6F },
                            { 39.9F, 13.0F, 153.0F, 35.9F } };
};

struct AccessCosts {
    float warp, round, round_latency; /* a round is all the loads that a thread has in flight */
};

struct GemvCosts {
    float start_us = 1.05F, bandwidth_share = 0.827F;
    float piece_bytes = 7.65F; /* what memory loses on each piece of a column */
    float least_block = 187.0F, product = 3.21F, shuffle = 0.183F;
    float line = 0.383F, load_word = 0.569F, sector = 0.418F; /* in L1: a line, and a byte of each lane; from L2 */
    float trip = 395.0F, hidden_share = 0.255F;               /* to memory; of the later trips, which others overlap */
    float line_latency = 3.35F, shuffle_latency = 16.9F, word_latency = 1.75F;
    float barrier = 137.0F, partial_latency = 8.14F, finish_latency = 385.0F;
    float next_wave = 794.0F, wave_share = 1.28F, exposed_share = 0.00498F; /* as above */
    /* Few elements; many; chunks down columns; along rows; four rows with 1, 2 and 8 columns. */
    AccessCosts accesses[7] = { { 35.3F, 4.03F, 423.0F }, { 25.0F, 25.3F, 359.0F }, { 15.7F, 35.8F, 430.0F },
                                { 15.3F, 20.1F, 514.0F }, { 32.1F, 48.1F, 180.0F }, { 48.2F, 25.9F, 220.0F },
                                { 177.0F, 57.5F, 117.0F } };
};

struct ShallowCosts {
    float start_us = 1.47F, bandwidth_share = 0.659F;
    float step_latency = 45.6F, store_latency = 24.5F;
    float block = 226.0F, fetch = 0.19F, read = 0.659F, store = 2.51F, c_latency = 1160.0F;
    /* For each 8 columns of a warp. The longer a block runs, the less often neighbours complete a sector in L2. */
    float whole_sectors_loss = 0.0148F, split_sectors_loss = 0.0129F;
};

struct TileCosts {
    float step;      /* what a block's step along k takes beside its products and copies */
    float lone_step; /* and what more, if no other block hides its waits */
    float finish;    /* what a block takes beside its steps */
    float latency;   /* and the first one more */
};

struct TiledCosts {
    float start_us = 1.7F, bandwidth_share = 1.31F, exposed_memory_share = 0.431F;
    float short_wave_blocks = 0.311F;               /* the loss in a last wave that does not fill the SM */
    float narrow_copy = 0.0655F;                    /* for four bytes of an input that is not copied in runs */
    float narrow_store = 0.0264F;                   /* for an element of a D that is not wide */
    float c_element = 0.0294F, c_latency = 1000.0F; /* if C is read */
    float reduce_us = 1.75F, reduce_bytes_per_cycle = 8.78F;
    TileCosts f32_256x128 = { 29.2F, 0.829F, 9020.0F, 316.0F };
    TileCosts f32_128x128 = { 13.2F, 9.49F, 5280.0F, 804.0F };
    TileCosts f32_128x64 = { 11.2F, 12.8F, 1120.0F, 1930.0F };
    TileCosts f32_128x64_teams = { 12.1F, 0.566F, 3830.0F, 148.0F };
    TileCosts f32_64x64 = { 5.03F, 7.84F, 1300.0F, 1350.0F };
    TileCosts f32_128x32 = { 6.11F, 12.0F, 1340.0F, 1130.0F };
    TileCosts f32_32x128 = { 7.34F, 14.4F, 1800.0F, 1900.0F };
    TileCosts f32_64x32 = { 7.99F, 1.95F, 1620.0F, 223.0F };
    TileCosts f32_32x32 = { 5.26F, 3.91F, 646.0F, 1230.0F };
    TileCosts c32_128x128 = { 34.4F, 0.972F, 8050.0F, 437.0F };
    TileCosts c32_64x64 = { 10.3F, 23.4F, 676.0F, 3180.0F };
    TileCosts c32_64x32 = { 5.46F, 11.5F, 1250.0F, 1150.0F };
    TileCosts c32_32x32 = { 4.32F, 12.5F, 816.0F, 842.0F };
    TileCosts f64_64x64 = { 15.6F, 20.3F, 1590.0F, 741.0F };
};

struct Fitted {
    TinyCosts tiny;
    GemvCosts gemv;
    ShallowCosts shallow;
    TiledCosts tiled;
};

inline Fitted fitted; /* not const, since the script varies it in the loaded plugin */
