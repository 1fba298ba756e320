/* What the host tells the layer kernel, and the geometry that both know. */
#pragma once

#include "plugins/common/epilogue/curve.cuh"
#include "plugins/common/hopper/tile.cuh"
#include "plugins/common/layer/auxiliary.cuh"
#include "plugins/common/layer/codes.cuh"
#include "plugins/common/ptx/eviction.cuh"

#include <cuda.h>

namespace layer
{

using hopper::BARRIER_BYTES, hopper::GROUP_ROWS, hopper::GROUP_THREADS, hopper::MAX_STAGES, hopper::QUAD_BYTES,
    hopper::STEP_BYTES, hopper::SUBTILE_COLUMNS, hopper::SUBTILE_VALUES;

constexpr int GROUPS = 2, X_ROWS = GROUPS * GROUP_ROWS, THREADS = (1 + GROUPS) * GROUP_THREADS;
constexpr int PRODUCER_WARPS = GROUP_THREADS / 32;
constexpr int WIDTH_STEP = 16, LEAST_WIDTH = 8, MAX_WIDTH = 256;
constexpr int PAIRED_WIDTH = 32; /* up to which two blocks can share a multiprocessor, and fill each other's waits */
constexpr int MAX_NARROW_WIDTH = 192; /* with which three stages of narrow weights fit */
constexpr int MAX_SENT_WIDTH = 64;    /* up to which shared memory has room for the sums that other blocks send */
constexpr int SCALE_BLOCK = 128;      /* of FP8, along k and at most along the outputs */
constexpr int GROUPED_BOX_ROWS = 32;  /* a group's tokens come in as many such boxes as they need */

/* What is fixed when a kernel is compiled. X, the operand on wgmma's M side, is A unless the kernel is `swapped`. */
struct Form {
    int a_bits, b_bits;
    int step;      /* of k */
    int max_width; /* the rows of Y */
    bool swapped, a_mn_major, b_mn_major;
    int scale_bytes; /* of a stage */
    int gate_rows;   /* X has so many rows of the up weights and of the gate in turn; 0 if it takes no gate */

    /* clang-format off */
#define MEASURE __host__ __device__ constexpr int
    MEASURE resident() const { return max_width == PAIRED_WIDTH ? 2 : 1; } /* blocks on a multiprocessor */
    MEASURE a_span() const { return step * a_bits / 8; }
    MEASURE b_depth() const { return step * b_bits / 8 / STEP_BYTES; } /* boxes of 128 bytes along k */
    MEASURE x_bytes() const { return X_ROWS * a_span(); }
    MEASURE slot_bytes(int width) const { return x_bytes() + scale_bytes + width * b_depth() * STEP_BYTES; }
    MEASURE prefetched_bytes() const { return b_bits == 8 ? 768 : 256; } /* of each row; more delay the first stage */
    MEASURE y_offset() const { return x_bytes() + scale_bytes; }

    /* A swapped FP8 tile has 192 sums in each thread. */
    MEASURE producer_registers() const { return resident() == 2 ? 48 : b_bits == 16 ? 72 : swapped ? 56 : 88; }
    MEASURE consumer_registers() const { return ((resident() == 2 ? 240 : 504) - producer_registers()) / GROUPS; }
#undef MEASURE
    /* clang-format on */
};

/* Shared memory has the barriers, each group's buffers for two subtiles of D, any tables of terms, and the ring. */
constexpr int STAGING_BYTES = 2 * hopper::BUFFER_BYTES, TABLE_BYTES = MAX_WIDTH * sizeof(Term);
constexpr int BOX_TOKENS = 16, BOX_OUTPUTS = 64; /* in which a swapped tile leaves */

/* The first four take an aligned D of the kernel's usual type, and no C. Only SPLIT and GENERAL split k. */
enum Finish {
    ROW_TERMS,  /* alpha, and the vectors that run along X */
    BOTH_TERMS, /* those along Y too */
    SWIGLU,     /* the first, and a gate with SiLU */
    SPLIT,      /* the first, for a narrow tile whose k is split */
    ADDING,     /* the first, and C, into a weight gradient of f32 */
    MIRRORED,   /* alpha and C, into an aligned D of that type and into its mirror image */
    GENERAL,
};

/* A or B. TMA brings it in boxes, except for what the producers' threads have to copy themselves. */
struct Input {
    const char *data;
    Eviction eviction;
    uint32_t pitch;
    int box_rows;
    int group_step; /* 1, or 0 if the groups share it */
    bool is_gathered;
};

/* The scales of one FP8 factor. Strides count bytes. */
struct BlockScales {
    const char *data[2];
    int64_t group_stride, line_stride;
    uint32_t step_stride;
    Divisor lines; /* the outputs or tokens that share a scale */
    gemmux_type type;
};

struct Training {
    Aux aux;
    Curve curve;
    Matrix d_sum;      /* as one column */
    float *strip_sums; /* if D is summed: m for each strip, which another kernel adds up */
    Divisor strip_width;
};

struct Params {
    Tiling tiling;
    int ring_offset, slots, slot_bytes, y_rows;
    int ways;                       /* the blocks of a cluster, which split the k of its only tile */
    int share_steps, longer_shares; /* each has so many steps, and the first few one more */
    int clusters;                   /* in the grid */
    int *tickets;                   /* if it is there, blocks draw their tiles after the first from this counter */
    int whole_tiles, piece_width;   /* the tiles after so many are cut into narrower pieces, which fill the last wave */
    Divisor pieces;
    int buffers; /* of each group */
    bool prefetches, stores_boxes;
    bool takes_turns; /* see produce_in_turn */
    Input a, b;
    Eviction d_eviction; /* of its boxes */
    Finish finish;
    bool has_column_terms;
    bool has_pairs; /* two neighbours of f32 in C or D are one aligned access */
    bool scales_in_eights;
    union {
        GroupScales groups;
        BlockScales blocks[2];
        Training training;
    };
    Epilogue epilogue;
    CUtensorMap a_maps[2], b_map, d_map;
};

using Kernel = void (*)(Params);

/* A thread's two rows of accumulators lie 8 apart, and so are up and gate. Where the consumers read X for themselves,
 * they can pair any rows, and larger boxes will do. */
__host__ __device__ constexpr Form plain_form(bool a_mn_major)
{
    return { 16, 16, 64, MAX_WIDTH, false, a_mn_major, false, 0, a_mn_major ? 0 : 8 };
}

__host__ __device__ constexpr Form narrow_form(int bits, bool paired = false)
{
    return { bits,      16,    128,   paired ? PAIRED_WIDTH : MAX_NARROW_WIDTH,
             false,     false, false, bits == 4 ? X_ROWS * 4 * int(sizeof(Factors)) : 0,
             GROUP_ROWS };
}

__host__ __device__ constexpr Form fp8_form(bool swapped)
{
    return { 8,
             8,
             SCALE_BLOCK,
             swapped ? MAX_WIDTH : 128,
             swapped,
             false,
             false,
             2 * X_ROWS * int(sizeof(float)),
             swapped ? 0 : 8 };
}

constexpr Form GRADIENT_FORM = { 16, 16, 64, MAX_WIDTH, true, true, true, 0, 0 };

/* The compiled kernels. They stand in several files, so that they compile side by side. */
Kernel plain_kernel(gemmux_type type, bool a_mn_major);
Kernel gradient_kernel(gemmux_type type);
Kernel training_kernel(gemmux_type type, bool a_mn_major);
Kernel summed_gradient_kernel(gemmux_type type);
Kernel fp8_kernel(bool swapped);
Kernel narrow_f16_kernel(gemmux_type codes, bool paired);
Kernel narrow_bf16_kernel(gemmux_type codes, bool paired);

} // namespace layer
