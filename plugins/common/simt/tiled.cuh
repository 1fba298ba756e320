/* The tuned product on CUDA cores. A block computes an M x N tile of D over one split of k. Drawn for 256 x 128:
 *
 *                       B: DEPTH x N
 *                      +-----------+      global --cp.async, transposing--> shared, a ring of STAGES slices
 *                      +-----------+      shared --16-byte loads--> fragments, one step ahead --FMA--> accumulators
 *               +--+   +-----------+      accumulators --shared, where teams add up--> the epilogue, or the partials
 *        A:     |  |   | x  x  x  x|
 *    M x DEPTH  |  |   |           |      A thread owns the squares marked x, of 4 x 4 each: 128 accumulators, for
 *               |  |   | x  x  x  x|      which a step takes 128 FMAs and 6 loads.
 *               +--+   +-----------+
 *
 * Small tiles keep the SM busy with several teams, which share out the steps of each slice. The barrier of a slice,
 * before its last step, shows that the next has landed and that this one may be overwritten.
 * Takes plain operands of any alignment and size. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/simt/epilogue.cuh"
#include "plugins/common/simt/loader.cuh"
#include "plugins/common/simt/tile.cuh"

/* A thread's values of A or B for one step. Its runs lie SPACING bytes apart. */
template <class S, int COUNT, int SPACING>
struct Fragment {
    typename S::Real at[S::PLANES][COUNT];

    DEVICE void load(uint32_t first, int step)
    {
#pragma unroll
        for (int plane = 0; plane < S::PLANES; plane++) {
#pragma unroll
            for (int run = 0; run < COUNT / S::RUN; run++)
                ld_shared_volatile(&at[plane][run * S::RUN],
                                   first + (step * S::PLANES + plane) * S::LINE_BYTES + run * SPACING);
        }
    }
};

template <class S>
struct Fragments {
    Fragment<S, S::ROWS, 16 * S::THREADS_M> a;
    Fragment<S, S::COLUMNS, 16 * S::THREADS_N> b;

    DEVICE void load(uint32_t first_a, uint32_t first_b, int step)
    {
        a.load(first_a, step);
        b.load(first_b, step);
    }

    /* Goes down one column and up the next, so that each FMA shares an operand with the one before. */
    DEVICE void multiply(typename S::Accumulators &acc) const
    {
        constexpr int HEIGHT = S::PLANES * S::ROWS;
#pragma unroll
        for (int j = 0; j < S::PLANES * S::COLUMNS; j++) {
            const int of_b = j / S::COLUMNS, column = j % S::COLUMNS;
#pragma unroll
            for (int i = 0; i < HEIGHT; i++) {
                const int place = column % 2 ? HEIGHT - 1 - i : i, of_a = place / S::ROWS, row = place % S::ROWS;
                const bool negated = of_a && of_b;
                auto &sum = acc[of_a ^ of_b][column][row];
                sum = fma(negated ? -a.at[of_a][row] : a.at[of_a][row], b.at[of_b][column], sum);
            }
        }
    }
};

/* The main loop knows no conjugates. A conj(B) is conj(conj(A) B), and conj(A) is -i times A with its parts swapped,
 * which costs the copies nothing. Both steps are undone exactly, on the finished accumulators. */
DEVICE bool swaps_parts_of_a(const Call &call)
{
    return call.a.conjugate != call.b.conjugate;
}

template <class T, int COUNT>
DEVICE Run<T, COUNT> restore_conjugation(const Call &call, Run<T, COUNT> acc)
{
    if constexpr (IS_COMPLEX<T>) {
#pragma unroll
        for (T &sum : acc.at)
            sum = swaps_parts_of_a(call) ? T{ sum.imag, -sum.real } : sum;
    }
    return conjugate_if(call.b.conjugate, acc);
}

template <class S>
DEVICE bool is_split(const Grid &grid, const Tile &tile)
{
    return grid.splits.value > 1 && tile.column >= grid.whole_tiles_n * S::N;
}

/* Brings the tile of C to L2, where the epilogue will find it. */
template <class S>
DEVICE void prefetch_c(const Call &call, const Tile &tile)
{
    using T = typename S::T;
    constexpr int SPACING = 64 / sizeof(T), PLACES = S::M / SPACING;
    const T *c = Epilogue<T>(call).target(tile.batch).c;
    const int row = min(tile.row + int(threadIdx.x % PLACES) * SPACING, call.a.across - 1);
    const int end = c ? min(tile.column + S::N, call.b.across) : 0;
#pragma unroll 1
    for (int column = tile.column + threadIdx.x / PLACES; column < end; column += S::THREADS / PLACES)
        prefetch_l2(c + column * call.c.ld + row);
}

template <class S, bool WIDE_A>
DEVICE void accumulate_tile(const Call &call, const Grid &grid, const Tile &tile, uint32_t ring,
                            typename S::Accumulators &acc)
{
    constexpr int REAL = sizeof(typename S::Real), LAST_STAGE = (S::STAGES - 1) * S::STAGE_BYTES;
    const int slices_to_end = grid.slices - tile.split * grid.slices_per_split;
    const int slices = is_split<S>(grid, tile) ? min(grid.slices_per_split, slices_to_end) : grid.slices,
              first_k = call.k - slices_to_end * S::DEPTH;
    const Member member = call.member(tile.batch);
    SliceCopier<S, S::M, WIDE_A ? S::RUN : 1> a(call.a, member, tile.row, first_k, ring, swaps_parts_of_a(call));
    SliceCopier<S, S::N, 1> b(call.b, member, tile.column, first_k, ring + S::M * REAL, false);

#pragma unroll 1
    for (int slice = 0; slice < S::STAGES - 1; slice++) {
        const int empty_steps = max(0, -(first_k + slice * S::DEPTH));
        a.copy(slice * S::STAGE_BYTES, slice < slices, empty_steps);
        b.copy(slice * S::STAGE_BYTES, slice < slices, empty_steps);
        cp_async_commit();
    }
    if (grid.prefetches_c)
        prefetch_c<S>(call, tile);

    const ThreadCoord<S> thread;
    const uint32_t own_lines = ring + thread.team * S::STEPS * S::PLANES * S::LINE_BYTES;
    const uint32_t own_a = materialize(own_lines + thread.row * REAL),
                   own_b = materialize(own_lines + (S::M + thread.column) * REAL);
    uint32_t reading = 0, writing = LAST_STAGE;
    Fragments<S> fragments[2];
    cp_async_wait<S::STAGES - 2>();
    __syncthreads();
    fragments[0].load(own_a, own_b, 0);

#pragma unroll 1
    for (int left = slices; left > 0; left--) {
#pragma unroll
        for (int step = 0; step < S::STEPS; step++) {
            if (step == S::STEPS - 1) {
                cp_async_commit();
                cp_async_wait<S::STAGES - 2>();
                __syncthreads();
                writing = reading;
                reading = reading == LAST_STAGE ? 0 : reading + S::STAGE_BYTES;
            }
            fragments[(step + 1) % 2].load(own_a + reading, own_b + reading, (step + 1) % S::STEPS);
            if (step == 0)
                a.copy(writing, left >= S::STAGES);
            if (step == 1)
                b.copy(writing, left >= S::STAGES);
            fragments[step % 2].multiply(acc);
        }
    }
}

/* Stores one run of the thread's columns. `one` is 1, which the compiler cannot know. Without a product in between,
 * wide stores would tie the accumulators to consecutive registers, and so to the banks of the operands beside them. */
template <class S>
DEVICE void stage_pass(const typename S::Accumulators &acc, int pass, typename S::Real one, typename S::T *staged)
{
    using Real = typename S::Real;
    const ThreadCoord<S> thread;
    Real *own =
        reinterpret_cast<Real *>(staged + (thread.team * S::PASS_COLUMNS + thread.column) * S::PASS_PITCH + thread.row);
#pragma unroll
    for (int column = 0; column < S::COLUMNS; column++) {
        if (column / S::RUN != pass)
            continue;
#pragma unroll
        for (int row = 0; row < S::ROWS; row += S::RUN / S::PLANES) {
            Run<Real> run;
#pragma unroll
            for (int i = 0; i < S::RUN; i++)
                run.at[i] = one * acc[i % S::PLANES][column][row + i / S::PLANES];
            const int place = column % S::RUN * S::PASS_PITCH + row / S::RUN * S::THREADS_M * S::RUN + row % S::RUN;
            store_run(own + place * S::PLANES, run);
        }
    }
}

/* Adds up the teams' accumulators and hands them to the writer. */
template <class S, class Writer>
DEVICE void drain_pass(const Call &call, int first_row, int first_column, const typename S::T *staged,
                       const Writer &writer)
{
    constexpr int COUNT = Writer::COUNT, AT_ONCE = S::THREADS * COUNT / S::M;
    constexpr int TURNS = ceil_div(S::PASS_COLUMNS, AT_ONCE),
                  TOGETHER = TURNS < Writer::UNROLL ? TURNS : Writer::UNROLL;
    const int row = threadIdx.x * COUNT % S::M, column = threadIdx.x * COUNT / S::M;
    const int columns = min(call.b.across - first_column, S::PASS_COLUMNS) - column;
    if (first_row + row >= call.a.across)
        return;
    const typename S::T *own = staged + column * S::PASS_PITCH + row;
    const auto drain = [&](int offset) {
        auto acc = load_run<COUNT>(own + offset * S::PASS_PITCH);
#pragma unroll
        for (int team = 1; team < S::TEAMS; team++)
            acc += load_run<COUNT>(own + (team * S::PASS_COLUMNS + offset) * S::PASS_PITCH);
        return restore_conjugation(call, acc);
    };

    static_assert(TURNS % TOGETHER == 0 && (TOGETHER == 1 || S::PASS_COLUMNS % AT_ONCE == 0));
#pragma unroll 1
    for (int offset = 0; offset < columns; offset += TOGETHER * AT_ONCE)
        writer.template write<TOGETHER, AT_ONCE>(first_row + row, first_column + column + offset, columns - offset,
                                                 [&](int more) { return drain(offset + more); });
}

template <class S>
DEVICE void finish_tile(const Call &call, const Grid &grid, const Tile &tile, const typename S::Accumulators &acc,
                        typename S::T *staged)
{
    using T = typename S::T;
    const Epilogue<T> epilogue(call);
    const Target<T> target = epilogue.target(tile.batch);
    T *partials = static_cast<T *>(grid.partials) +
                  (int64_t(tile.split) * call.batches + tile.batch) * grid.partials_matrix -
                  grid.whole_tiles_n * S::N * grid.partials_ld;

#pragma unroll 1
    for (int pass = 0; pass < S::COLUMNS / S::RUN; pass++) {
        const int column = tile.column + pass * S::PASS_COLUMNS;
        __syncthreads();
        stage_pass<S>(acc, pass, min(call.batches, 1), staged);
        __syncthreads();
        const auto drain = [&](const auto &writer) { drain_pass<S>(call, tile.row, column, staged, writer); };
        if (is_split<S>(grid, tile))
            drain(LinearWriter<T, WIDE<T>>{ partials, grid.partials_ld, T{ 1 } });
        else
            epilogue.with_writer([&](auto writer_for) { drain(writer_for(target)); },
                                 !gemmux_fill_covers(call.fill, tile.row, column, S::M, S::PASS_COLUMNS));
    }
}

/* All the work of a block. WIDE_A is for a real A that is wide and not transposed, and copies it 16 bytes at a time. */
template <class S, bool WIDE_A>
DEVICE void compute_tile(const Call &call, const Grid &grid)
{
    extern __shared__ uint4 shared[];
    int index = blockIdx.x;
    Tile tile;
    tile.row = grid.tiles_m.take(index) * S::M;
    const int passed = min(index, grid.whole_tiles_n);
    index -= passed;
    tile.column = (passed + grid.tiles_n.take(index)) * S::N;
    tile.split = grid.splits.take(index);
    tile.batch = index;

    pdl_wait();
    const Epilogue<typename S::T> epilogue(call);
    if (epilogue.keeps_d() || !gemmux_fill_meets(call.fill, tile.row, tile.column, S::M, S::N))
        return;
    typename S::Accumulators acc = {};
    if (epilogue.has_product())
        accumulate_tile<S, WIDE_A>(call, grid, tile, shared_address(shared), acc);
    finish_tile<S>(call, grid, tile, acc, reinterpret_cast<typename S::T *>(shared));
}
