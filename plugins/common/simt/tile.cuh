/* How a block of the tiled kernel shares out its tile, and what the host tells it about the others. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/simt/number.cuh"

#include <algorithm>

/* A block computes M x N of D, and each of its threads ROWS x COLUMNS. There are TEAMS threads for every element,
 * each of which takes STEPS of a slice's steps along k. */
template <class T_, int M_, int N_, int ROWS_, int COLUMNS_, int TEAMS_, int STEPS_, int STAGES_, int RESIDENT_>
struct TileConfig {
    using T = T_;
    using Real = RealOf<T>;
    static constexpr int M = M_, N = N_, ROWS = ROWS_, COLUMNS = COLUMNS_, TEAMS = TEAMS_, STEPS = STEPS_;
    static constexpr int STAGES = STAGES_, RESIDENT = RESIDENT_; /* slices in the ring; blocks that an SM can hold */

    static constexpr int PLANES = sizeof(T) / sizeof(Real), RUN = WIDE<Real>;
    static constexpr int THREADS_M = M / ROWS, THREADS_N = N / COLUMNS, THREADS = THREADS_M * THREADS_N * TEAMS;
    static constexpr int DEPTH = STEPS * TEAMS;

    /* A stage has a line for each step and plane: M reals of A, N of B, and a run that shifts the next line's banks. */
    static constexpr int LINES = DEPTH * PLANES, LINE_BYTES = (M + N + RUN) * sizeof(Real);
    static constexpr int STAGE_BYTES = LINES * LINE_BYTES;

    /* The accumulators leave in passes, each with one run of every thread's columns. */
    static constexpr int PASS_COLUMNS = THREADS_N * RUN, PASS_PITCH = M + WIDE<T>;
    static constexpr int PASS_BYTES = TEAMS * PASS_COLUMNS * PASS_PITCH * sizeof(T);
    static constexpr int SHARED_BYTES = std::max(STAGES * STAGE_BYTES, PASS_BYTES);

    using Accumulators = Real[PLANES][COLUMNS][ROWS];

    static_assert(THREADS_M % 8 == 0 && THREADS_N % 4 == 0 && ROWS % RUN == 0 && COLUMNS % RUN == 0);
    static_assert(STEPS % 2 == 0 && STEPS >= 4 && STAGES >= 3);
    static_assert(SHARED_BYTES <= 99 * 1024, "must fit every GPU from SM 80");
};

/* A thread's first row and column in the tile, and its team. A warp is 8 x 4 threads. Neighbouring lanes share their
 * rows and next-but-one lanes their columns, which lets a 16-byte load of either take two cycles and not four. */
template <class S>
struct ThreadCoord {
    int row, column, team;

    DEVICE ThreadCoord()
    {
        constexpr unsigned WARPS_M = S::THREADS_M / 8, WARPS_N = S::THREADS_N / 4;
        const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
        row = (warp % WARPS_M * 8 + lane / 2 % 8) * S::RUN;
        column = (warp / WARPS_M % WARPS_N * 4 + lane / 16 * 2 + lane % 2) * S::RUN;
        team = warp / (WARPS_M * WARPS_N) % S::TEAMS;
    }
};

/* Blocks count along m, then n, then the splits of k, then the batch. Where there is no batch, the first
 * `whole_tiles_n` tiles along n may take all of k. Their blocks come first, and `tiles_n` counts only the rest. */
struct Grid {
    Divisor tiles_m, tiles_n, splits;
    int slices, slices_per_split;
    int whole_tiles_n = 0;
    bool prefetches_c = false;
    void *partials = nullptr; /* as partials.h lays them out, if there are several splits */
    int64_t partials_ld = 0, partials_matrix = 0;
};

struct Tile {
    int row, column, split, batch;
};
