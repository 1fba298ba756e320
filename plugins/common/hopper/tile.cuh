/* The geometry of a Hopper kernel, for host and device.
 *
 * X is the operand on wgmma's M side and Y the one on its N side, and "x" and "y" are their axes in D. A kernel runs
 * with X = A and Y = B or swapped, so each shape serves as two tiles. */
#pragma once

#include "plugins/common/launch.cuh"

namespace hopper
{

constexpr int GROUP_THREADS = 128; /* a warpgroup */
constexpr int BLOCK_ROWS = 64;     /* of X in one wgmma */
constexpr int STEP_BYTES = 128;    /* of k in one stage, whatever the type */
constexpr int STEP_SLICES = 4;     /* a wgmma takes 32 of them */
constexpr int MN_MAJOR_DEPTH = 64; /* the same in elements, for the 16-bit types that may be MN-major */
constexpr int SLAB_COLUMNS = 32;   /* the epilogue works on slabs of 64 x 32 sums, */
constexpr int SLAB_SUMS = 16;      /* of which each thread has so many */
constexpr int BUFFER_BYTES = 4096; /* a slab in 16 bits, or half of one in 32 */
constexpr int MAX_STAGES = 16;
constexpr int BARRIER_BYTES = 2 * MAX_STAGES * 8;
constexpr int MAX_SHARED_BYTES = 227 * 1024;
constexpr int MAX_PLANES = 2;
constexpr int PRODUCERS = 2; /* warps: one for X, one for Y */

/* An MN-major operand comes in boxes of so many contiguous bytes, by MN_MAJOR_DEPTH of k. */
__host__ __device__ constexpr int mn_major_span(int rows)
{
    return rows % 64 == 0 ? 128 : 64;
}

struct Shape {
    int groups; /* consumer warpgroups, one below the other along x */
    int blocks; /* of 64 rows in each group */
    int columns;
    int planes; /* 2 if complex */

#define MEASURE __host__ __device__ constexpr int
    MEASURE rows() const
    {
        return groups * blocks * BLOCK_ROWS;
    }
    MEASURE sums() const
    {
        return planes * blocks * columns / 2;
    } /* in each thread */
    MEASURE stage_bytes() const
    {
        return planes * (rows() + columns) * STEP_BYTES;
    }
    MEASURE buffers() const
    {
        return groups == 3 || columns == SLAB_COLUMNS ? 2 : 4;
    } /* in each group */
    MEASURE staging_bytes() const
    {
        return groups * buffers() * BUFFER_BYTES;
    }
    MEASURE shared_bytes(int stages) const
    {
        return stages * stage_bytes() + staging_bytes() + BARRIER_BYTES;
    }

    /* Large tiles need the producers' registers, which only a whole warpgroup can give up. */
    MEASURE trades_registers() const
    {
        return groups > 1 && sums() > 64;
    }
    MEASURE producer_registers() const
    {
        return groups == 3 ? 32 : 40;
    }
    MEASURE consumer_registers() const
    {
        return groups == 3 ? 160 : 232;
    }
    MEASURE threads() const
    {
        return groups * GROUP_THREADS + (trades_registers() ? GROUP_THREADS : PRODUCERS * 32);
    }
#undef MEASURE
};

template <int GROUPS, int BLOCKS, int COLUMNS, int PLANES = 1>
struct Tile {
    static constexpr int groups = GROUPS, blocks = BLOCKS, columns = COLUMNS, planes = PLANES;
    static constexpr int rows = GROUPS * BLOCKS * BLOCK_ROWS, slabs = COLUMNS / SLAB_COLUMNS;

    __host__ __device__ static constexpr Shape shape()
    {
        return { GROUPS, BLOCKS, COLUMNS, PLANES };
    }

    using Sums = uint32_t[BLOCKS][PLANES][COLUMNS / 2];
};

} // namespace hopper
