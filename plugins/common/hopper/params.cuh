/* What the host tells a Hopper kernel. A plan fills in all but addresses and scalars. */
#pragma once

#include "plugins/common/hopper/bands.cuh"
#include "plugins/common/hopper/tile.cuh"
#include "plugins/common/ptx/eviction.cuh"

#include <cuda.h>

namespace hopper
{

/* A unit of work is a cluster's tile of one matrix, over one split of k. Ranks count along x, then y, then k. */
struct Schedule {
    int units;
    Divisor cluster_x, cluster_y, cluster_k;
    Divisor tiles, splits, batch[GEMMUX_BATCH_MODES - 1];
    Bands bands;
    /* The blocks that share a tile's k take its steps in turn, and so read neighbouring memory at the same time.
     * Each has `steps` steps, and the first `longer_shares` have one more. */
    int steps, longer_shares;
    int step_elements, round_elements; /* of k, in one step and in one of each share */
    int staggered_steps;               /* see StageReader::overlapped */
};

/* How X or Y gets into a stage. Blocks that share it each multicast a share of every box. */
struct TmaLoad {
    int mn_major;
    int sharers;                        /* a bit for the rank of each, counted from the first */
    int boxes, box_length, box_bytes;   /* the length is along the contiguous side */
    int share_extent, share_bytes;      /* rows if K-major, else k */
    int batch_step[GEMMUX_BATCH_MODES]; /* 1, or 0 for a broadcast */
    Eviction eviction;
};

/* C, D, a bias or a scale, as threads address it. */
struct Strided {
    const void *planes[MAX_PLANES]; /* the first is NULL if there is no such operand */
    gemmux_type type;               /* of a plane */
    int64_t x_stride, y_stride, batch_stride[GEMMUX_BATCH_MODES];
};

struct Output {
    Strided d;
    Eviction eviction;
    int extent_x, extent_y;
    int x_contiguous;
    /* Along m, buffers from here on are not for TMA. It needs an aligned D, and writes whole units of 16 bytes, so
     * it would also overrun the end of a ragged column. */
    int without_tma_from;
    int stages_c;    /* buffers reach the consumers with C in them */
    int split_batch; /* what a split of k adds to the last batch coordinate */
};

/* Epilogues. All but the last are unrolled, and need accumulators of D's kind and no term that varies along y. */
enum Form {
    PLAIN_BF16, /* with ReLU or no activation */
    PLAIN_F16,
    PLAIN_WORDS, /* f32, or i32 as it is; no activation */
    GELU_BF16,
    GELU_F16,
    GENERAL,
};

struct Terms {
    Form form;
    int reads_memory; /* else a consumer need not know where its tile lies */
    int by_rows;      /* accumulators are floats, and no term but a staged C varies along y */
    int integer_acc;
    gemmux_activation activation;
    float alpha[MAX_PLANES], beta[MAX_PLANES];
    double exact_alpha, exact_beta; /* for an i32 result */
    float imag_sign;                /* of the accumulators */
    const void *device_alpha, *device_beta;
    Strided c;
    Strided x_scales[2], x_bias; /* the same all along y */
    Strided y_scale, y_bias;
};

/* Alpha and beta, if they lie in device memory, C is D, and there is neither bias nor activation. Else NULL. */
struct InPlaceScalars {
    const void *alpha, *beta;
    gemmux_type type; /* f32, c32 or i32 */
};

struct Params {
    CUtensorMap input_maps[PRODUCERS][MAX_PLANES], d_maps[MAX_PLANES], c_map;
    int stages;
    int loop; /* which of the family's main loops */
    Schedule schedule;
    TmaLoad loads[PRODUCERS];
    Output output;
    Terms terms;
    InPlaceScalars in_place;
};

} // namespace hopper
