/* What a skinny kernel is told. D's long side is called x and its short side y. The large operand is the one that
 * spans x, be it A or B, and the small operand spans y. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"

#include <gemmux/problem.h>

namespace skinny
{

constexpr int WARP_ROWS = 16;   /* of x, that a warp multiplies in each stage */
constexpr int STEP_BYTES = 128; /* of k, likewise */
constexpr int MAX_WARPS = 16;
constexpr int STATIC_SHARED_BYTES = 128; /* that the kernel has beside its stages */
constexpr int CHUNK = 16;                /* bytes that a thread copies at once */
constexpr int PIECE_LINES = 4;           /* that a thread copies a chunk of, in each stage */
constexpr int RUN = 4;                   /* elements of a column of D that a thread finishes at once */

struct BatchIndex {
    int mode[GEMMUX_BATCH_MODES];
};

/* The matrices, or vectors, that one operand has in a batch. Strides are in bytes. */
struct Series {
    const char *first;
    int64_t stride[GEMMUX_BATCH_MODES];
    bool holds_pointers;

    DEVICE const char *entry(const BatchIndex &at) const
    {
        return first + at.mode[0] * stride[0] + at.mode[1] * stride[1] + at.mode[2] * stride[2];
    }

    DEVICE const char *follow(const char *entry) const
    {
        return holds_pointers ? *reinterpret_cast<const char *const *>(entry) : entry;
    }
};

/* An input, and its part of a stage. That is a row of boxes, each of which holds the same span of all lines. */
struct Panel {
    Series series;
    int64_t ld;        /* bytes from line to line in global memory */
    int64_t hop, leap; /* likewise within a piece, and from its last line to its first of the next stage */
    int extent;        /* along x or y */
    Divisor line_chunks;
    int quarter, quarter_k; /* of the lines, rounded up; the same if they follow one another along k, or else 0 */
    int offset;             /* in a stage; or, unless it has whole chunks, from the first stage */
    int box_bytes, log_span, swizzle_shift;
    gemmux_type type;
    bool k_major;      /* lines run along k */
    bool whole_chunks; /* lines start and end at multiples of a chunk */

    /* Other lines lie in a stage as they do in memory, in whole chunks. */
    int span;                /* of a line, which takes a chunk more */
    int raw_offset, raw_hop; /* of the first line; from one quarter to the next */
    int64_t matrix_bytes;    /* from the first element to the end of the last */
};

/* C, D, a bias or a scale, by D's rows and columns. Strides are in elements. */
struct Term {
    Series series; /* `first` is null if the term is absent */
    int64_t column_stride;
    int row_stride, size;
    gemmux_type type;
};

enum { D, C, BIAS, SCALE_A, SCALE_B, TERMS };

struct Output {
    Term terms[TERMS];
    double alpha, beta;
    const void *device_alpha, *device_beta;
    int64_t split_stride; /* nonzero if D is the workspace, and gets the bare accumulators of one split of k */
    gemmux_type scalar_type;
    gemmux_activation activation;
    bool runs_aligned; /* a run of D can be stored as a vector */
    bool plain;        /* the result is alpha times the sum */
    bool in_place;     /* C is D, and there is neither bias nor activation */
};

/* How a block's accumulators lie in shared memory: as D does, one copy for each warp along k. */
struct AccumulatorLayout {
    int x_stride, y_stride, column_stride, warp_stride; /* in accumulators */
    Divisor column_runs;
    int runs;
    Divisor share;    /* the runs that each block of a cluster finishes */
    int inbox_offset; /* where the others leave their accumulators for those runs */
};

struct Params {
    Panel large, small;
    Divisor cluster, strips, tiles, splits,
        batch[GEMMUX_BATCH_MODES - 1]; /* the digits of a block's index, lowest first */
    Divisor x_warps;
    int k_warps;
    int rows, strip;       /* of a tile, along x and y */
    int k, block_k, depth; /* in all, for each block, in each stage */
    int stages, stage_bytes, last_stage;
    bool whole_chunks; /* in both panels */
    bool x_is_m;
    bool indirect; /* the scalars, or the address of an operand, must first be read from memory */
    AccumulatorLayout acc;
    Output output;
};

using Kernel = void (*)(Params);

} // namespace skinny
