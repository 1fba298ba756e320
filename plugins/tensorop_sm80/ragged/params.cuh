/* What the host tells the ragged kernel, and the sizes on which both must agree. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"

#include <gemmux/problem.h>

namespace ragged
{

constexpr int SECTOR_BYTES = 32, WORD_BYTES = 8;
constexpr int SLAB_BYTES = 64; /* of k, for which a warp loads its fragments at once */
constexpr int MOST_STAGES = 5;

/* The pitches of lines in shared memory. Each leaves room for a line's skew, and spreads a fragment over the banks. */
__host__ __device__ constexpr int k_major_pitch(int step_bytes, int size)
{
    return step_bytes + (size == 16 ? 2 * SECTOR_BYTES : SECTOR_BYTES);
}

__host__ __device__ constexpr int mn_major_pitch(int rows, int size)
{
    return (rows * size + 63) / 64 * 64 + SECTOR_BYTES;
}

__host__ __device__ constexpr int output_pitch(int rows, int size)
{
    return rows * size + 16;
}

/* A batch of matrices, as lines of contiguous elements. Strides are in bytes. */
struct Matrix {
    char *first;
    const char *safe_end; /* of the last whole chunk */
    uint64_t batch_stride;
    uint32_t ld;
    bool k_major, conjugate;
    int16_t type;
};

struct Params {
    Divisor inner_tiles, outer_tiles, splits;
    int m, n, k, split_depth;
    int ahead; /* steps in flight */
    int tile_m, tile_n;
    bool n_is_inner; /* consecutive blocks go along n */
    bool reads_c;
    bool by_words; /* in f64 and c64: A or B is not made of whole sectors */
    Matrix a, b;
    uint32_t b_offset, stage_bytes, ring_bytes, output_offset; /* in shared memory */
    Matrix d;
    uint64_t split_stride;
    const char *bias;
    uint64_t bias_stride;
    union {
        struct {
            float alpha, beta;
        } narrow;
        struct {
            gemmux_scalar alpha, beta;
        } wide;
    };
};

} // namespace ragged
