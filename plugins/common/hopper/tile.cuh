/* The geometry of a Hopper kernel, for host and device.
 *
 * X is the operand on wgmma's M side and Y the one on its N side, and "x" and "y" are their axes in D. A kernel runs
 * with X = A and Y = B or swapped, so each shape serves as two tiles. */
#pragma once

#include "plugins/common/launch.cuh"

namespace hopper
{

constexpr int GROUP_THREADS = 128;  /* a warpgroup */
constexpr int PRODUCERS = 2;        /* the last group's warps: one fetches X and one Y, */
constexpr int STORE_WARPS = 2;      /* and these write D */
constexpr int GROUP_ROWS = 64;      /* of X, in one wgmma */
constexpr int STEP_BYTES = 128;     /* of k in one stage, whatever the type */
constexpr int STEP_SLICES = 4;      /* a wgmma takes 32 of them */
constexpr int MN_MAJOR_DEPTH = 64;  /* the same in elements, for the 16-bit types, which wgmma can read MN-major */
constexpr int SUBTILE_COLUMNS = 32; /* the epilogue works on subtiles of 64 x 32 accumulators, */
constexpr int SUBTILE_VALUES = 16;  /* of which each thread has so many */
constexpr int SUBTILE_BYTES = GROUP_ROWS * SUBTILE_COLUMNS * 4;
constexpr int QUAD_BYTES = GROUP_THREADS * 16;  /* a quad is 8 columns of a group, of which a thread has four sums */
constexpr int BUFFER_BYTES = SUBTILE_BYTES / 2; /* a subtile in 16 bits, or half of one in 32 */
constexpr int BARRIER_BYTES = 1024;             /* which keeps all that follows aligned for the swizzle */
constexpr int MAX_STAGES = 16;
constexpr int MAX_SHARED_BYTES = 227 * 1024;
constexpr int HALF_SHARED_BYTES = 113 * 1024; /* with which two blocks fit */
constexpr int MAX_PLANES = 2;

/* An MN-major operand comes in boxes of so many contiguous bytes, by MN_MAJOR_DEPTH of k. */
__host__ __device__ constexpr int mn_major_span(int rows)
{
    return rows % 64 == 0 ? 128 : rows % 32 == 0 ? 64 : 32;
}

struct TileShape {
    int groups; /* consumer warpgroups, one below the other along x */
    int columns;
    int planes; /* 2 if complex */
    int depth;  /* a stage holds so many times STEP_BYTES of k, box after box; above 1 only for K-major inputs */

    /* clang-format off */
#define MEASURE __host__ __device__ constexpr int
    MEASURE rows() const { return groups * GROUP_ROWS; }
    MEASURE threads() const { return (groups + 1) * GROUP_THREADS; }
    MEASURE accumulators() const { return planes * columns / 2; } /* in each thread */
    MEASURE subtiles() const { return accumulators() / SUBTILE_VALUES; }           /* in each group, as are the buffers */
    MEASURE buffers() const { return groups == 3 || subtiles() < 2 ? 2 : subtiles() < 4 ? subtiles() : 4; }
    MEASURE stage_bytes() const { return planes * depth * (rows() + columns) * STEP_BYTES; }
    MEASURE shared_bytes(int stages) const { return BARRIER_BYTES + groups * buffers() * BUFFER_BYTES + stages * stage_bytes(); }
    /* Two blocks of a small tile can share a multiprocessor, and hide each other's epilogues. */
    MEASURE fits_twice() const { return groups == 1 && accumulators() * depth <= 32; }

    /* The consumers of a large tile take over most of the last group's registers. */
    MEASURE trades_registers() const { return groups > 1 && accumulators() * depth >= 64; }
    /* __launch_bounds__ counts four warpgroups here, which caps the registers and so leaves some for light_reduce. */
    MEASURE leaves_room() const { return groups == 2 && accumulators() * depth == 64; }
    MEASURE bounding_threads() const { return threads() + leaves_room() * GROUP_THREADS; }
    MEASURE consumer_registers() const { return groups == 3 ? 160 : leaves_room() ? 168 : 232; }
    MEASURE other_registers() const { return groups == 3 ? 32 : 40; }
#undef MEASURE
    /* clang-format on */
};

template <int GROUPS, int COLUMNS, int PLANES = 1, int DEPTH = 1>
struct Tile {
    static constexpr int groups = GROUPS, columns = COLUMNS, planes = PLANES, depth = DEPTH;
    static constexpr int rows = GROUPS * GROUP_ROWS, subtiles = COLUMNS / SUBTILE_COLUMNS;
    static constexpr int x_bytes = PLANES * DEPTH * rows * STEP_BYTES; /* of a stage */

    __host__ __device__ static constexpr TileShape shape()
    {
        return { GROUPS, COLUMNS, PLANES, DEPTH };
    }

    using Accumulators = uint32_t[PLANES][COLUMNS / 2];
};

} // namespace hopper
