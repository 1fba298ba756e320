/* One block computes an M x N tile of D, over one split of k. Drawn for four warps:
 *
 *                     B: step x N
 *                  +--------+--------+     global --cp.async--> a ring of stages, each one step of k deep
 *                  +--------+--------+     stage --ldmatrix or ld.shared--> fragments, one slice of k ahead
 *           +---+  +--------+--------+     fragments --mma.sync--> accumulators in registers
 *     A:    |   |  | warp 0 | warp 2 |     accumulators --> shared, column-major --epilogue--> D
 *  M x step |   |  +--------+--------+
 *           |   |  | warp 1 | warp 3 |     A kernel holds a main loop for each of its types and transpositions.
 *           +---+  +--------+--------+     They share the rest, which keeps it small and quick to build.
 *
 * Any m, n and k. At an edge the last step of k needs predicates, so it goes first, outside the loop.
 * Under batch invariance it does so in every tile.
 * A and B are aligned to 16 bytes, strides too; f64 and c64 make do with 8. */
#pragma once

#include "plugins/common/ampere/epilogue.cuh"
#include "plugins/common/ampere/stage.cuh"
#include "plugins/common/launch.cuh"

namespace ampere
{

template <int M, int N, int WARPS_M, int WARPS_N, int STEP_BYTES, int STAGES, int RESIDENT>
struct Tile {
    static constexpr int m = M, n = N, warps_m = WARPS_M, warp_m = M / WARPS_M, warp_n = N / WARPS_N;
    static constexpr int threads = 32 * WARPS_M * WARPS_N, step_bytes = STEP_BYTES, stages = STAGES,
                         resident = RESIDENT;
    /* N rounded up to a power of two, which the swizzle of B's stage needs. */
    static constexpr int staged_n = N <= 32 ? 32 : N <= 64 ? 64 : N <= 128 ? 128 : 256;
    static_assert(STEP_BYTES == 128 || STEP_BYTES == 256, "each depth of step is a summation order of its own");
};

/* What a block multiplies, in terms that all its main loops share. */
template <class Tile, int PLANES>
struct Task {
    int steps, first_k, last_depth;
    Corner<PLANES> a, b;

    DEVICE Task(const Params &params, const WorkTile &place)
        : steps(place.steps), first_k(place.first_step * params.step_depth),
          last_depth(min(params.k - first_k - (steps - 1) * params.step_depth, params.step_depth)),
          a(params.a, place, place.row, first_k, min(params.m - place.row, Tile::m)),
          b(params.b, place, place.column, first_k, min(params.n - place.column, Tile::n))
    {
    }
};

template <class Type, class Tile, bool A_K_MAJOR, bool B_K_MAJOR>
class MainLoop
{
    using LayoutA = Layout<Type, Tile::m, Tile::step_bytes, A_K_MAJOR>;
    using LayoutB = Layout<Type, Tile::staged_n, Tile::step_bytes, B_K_MAJOR>;
    static constexpr int DEPTH = LayoutA::depth, SLICES = DEPTH / Type::slice;
    static constexpr int A_BYTES = Type::planes * LayoutA::plane_bytes;
    static constexpr int STAGE_BYTES = A_BYTES + Type::planes * LayoutB::plane_bytes;
    static constexpr int DOWN = Tile::warp_m / Type::rows, ACROSS = Tile::warp_n / 8;
    static constexpr bool WIDE = sizeof(typename Type::Word) == 8;
    static_assert(
        Tile::n == Tile::staged_n || (WIDE && (Tile::warp_n == Tile::n || Tile::warp_n % 16 == 0)),
        "N must be a power of two, except in f64 and c64 where each warp's columns start at a multiple of 16");
    static_assert(SLICES % 2 == 0, "B's two sets of fragments must end a step in the roles that they began it");

    using ReaderA = Reader<LayoutA, Tile::warp_m, true>;
    using ReaderB = Reader<LayoutB, Tile::warp_n, false>;

    const Params &params;
    const Task<Tile, Type::planes> &task;
    const uint32_t ring = uint32_t(__cvta_generic_to_shared(shared_memory()));
    AsyncLoad<LayoutA, Tile::threads> load_a;
    AsyncLoad<LayoutB, Tile::threads> load_b;
    const Conjugates conjugates = { params.a.conjugate, params.a.conjugate != params.b.conjugate };
    const ReaderA reader_a{ warp_row() };
    const ReaderB reader_b{ warp_column() };
    typename ReaderA::Fragments a;
    typename ReaderB::Fragments b[2];
    typename Type::Accumulators acc[DOWN][ACROSS] = {};

    static DEVICE int warp_row()
    {
        return threadIdx.x / 32 % Tile::warps_m * Tile::warp_m;
    }

    static DEVICE int warp_column()
    {
        return threadIdx.x / 32 / Tile::warps_m * Tile::warp_n;
    }

    DEVICE bool aligned() const
    {
        return !WIDE || params.aligned;
    }

    DEVICE void copy_words(uint32_t stage, int ahead, int depth)
    {
        load_a.copy_words(stage, ahead, depth);
        load_b.copy_words(stage + A_BYTES, ahead, depth);
    }

    DEVICE void copy_last_step()
    {
        const int ahead = task.steps - 1, depth = task.last_depth;
        if constexpr (WIDE) {
            copy_words(ring, ahead, depth);
        } else {
            load_a.copy_exactly(ring, ahead, depth);
            load_b.copy_exactly(ring + A_BYTES, ahead, depth);
        }
        cp_async_commit();
    }

    /* A step's copies go in SHARES, to spread them among the multiplications. */
    template <int SHARES>
    DEVICE void copy_if(bool copies, uint32_t stage, int share)
    {
        load_a.template copy_if<SHARES>(copies && aligned(), stage, share);
        load_b.template copy_if<SHARES>(copies && aligned(), stage + A_BYTES, share);
    }

    /* Commits even nothing, so that the count of pending steps holds to the end. */
    DEVICE void finish_copies(bool copies, uint32_t stage)
    {
        if (copies && !aligned())
            copy_words(stage, -1, DEPTH);
        cp_async_commit();
    }

    /* Shows that the next step has landed, and that every warp has loaded its last fragments of this one. */
    static DEVICE void wait_for_next_step()
    {
        cp_async_wait<Tile::stages - 2>();
        __syncthreads();
    }

    /* Multiplies one slice while it loads the next, which lies in `stage`. B has two sets of fragments, but each of A's
     * is replaced as soon as it has served. Going back and forth lets consecutive instructions share an operand. */
    template <class Copy>
    DEVICE void multiply(int slice, uint32_t stage, Copy copy)
    {
        constexpr int EACH = Type::rows / 8;
        const int next = (slice + 1) % SLICES;
        reader_b.load(stage + A_BYTES, next, b[next % 2]);
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            copy(slice * DOWN + i);
#pragma unroll
            for (int turn = 0; turn < ACROSS; turn++) {
                const int j = i % 2 ? ACROSS - 1 - turn : turn;
                Type::multiply(acc[i][j], &a[i * EACH], b[slice % 2][j], conjugates);
            }
            reader_a.template load<EACH>(stage, next, a, i * EACH);
        }
    }

    DEVICE void store_accumulators() const
    {
        const int lane = threadIdx.x % 32;
        const SharedAccumulators<typename Type::Accumulator, Tile> own(warp_row() + lane / 4,
                                                                       warp_column() + lane % 4 * 2);
#pragma unroll
        for (int i = 0; i < DOWN; i++)
#pragma unroll
            for (int j = 0; j < ACROSS; j++)
#pragma unroll
                for (int e = 0; e < Type::rows / 4; e++)
                    own(i * Type::rows + e / 2 * 8, j * 8 + e % 2) = Type::sum(acc[i][j], e, conjugates);
    }

  public:
    DEVICE MainLoop(const Params &params, const Task<Tile, Type::planes> &task)
        : params(params), task(task), load_a(params.a, task.a), load_b(params.b, task.b)
    {
    }

    /* Leaves the accumulators in shared memory. */
    DEVICE void run()
    {
        constexpr int LAST_STAGE = (Tile::stages - 1) * STAGE_BYTES;
        const bool ragged = task.last_depth < DEPTH || task.a.rows < Tile::m || task.b.rows < Tile::n;
        const bool last_first = ragged || params.last_step_first;
        if (last_first)
            copy_last_step();
#pragma unroll 1
        for (int step = last_first; step < Tile::stages - 1; step++) {
            copy_if<1>(step < task.steps, ring + step * STAGE_BYTES, 0);
            finish_copies(step < task.steps, ring + step * STAGE_BYTES);
        }
        wait_for_next_step();
        reader_a.load(ring, 0, a);
        reader_b.load(ring + A_BYTES, 0, b[0]);

        uint32_t reading = ring, filling = ring + LAST_STAGE;
#pragma unroll 1
        for (int left = task.steps; left > 0; left--) {
            const bool copies = left >= Tile::stages;
#pragma unroll
            for (int slice = 0; slice < SLICES - 1; slice++)
                multiply(slice, reading, [&](int share) { copy_if<(SLICES - 1) * DOWN>(copies, filling, share); });
            finish_copies(copies, filling);
            wait_for_next_step();
            filling = reading;
            reading = reading == ring + LAST_STAGE ? ring : reading + STAGE_BYTES;
            multiply(SLICES - 1, reading, [](int) {});
        }
        __syncthreads();
        store_accumulators();
    }
};

/* Returns false if the problem is of another type. */
template <class Type, class Tile>
DEVICE bool accumulate(const Params &params, const Task<Tile, Type::planes> &task)
{
    if (params.a.type != Type::a_type || params.b.type != Type::b_type)
        return false;
    if (!Type::transposes || (params.a.k_major && params.b.k_major)) {
        MainLoop<Type, Tile, true, true>(params, task).run();
    } else if constexpr (Type::transposes) {
        if (params.a.k_major)
            MainLoop<Type, Tile, true, false>(params, task).run();
        else if (params.b.k_major)
            MainLoop<Type, Tile, false, true>(params, task).run();
        else
            MainLoop<Type, Tile, false, false>(params, task).run();
    }
    return true;
}

/* The types have accumulators of one size, and equally many planes. */
template <class Tile, class Epilogue, class... Types>
static __global__ void __launch_bounds__(Tile::threads, Tile::resident) gemm(const __grid_constant__ Params params)
{
    const WorkTile place = params.place(Tile::m, Tile::n);
    if (threadIdx.x == 0)
        shared_header->place = place;
    pdl_wait();
    if (!gemmux_fill_meets(params.fill, place.row, place.column, Tile::m, Tile::n))
        return;
    const Scalars scalars = scalars_of<typename Epilogue::Accumulator>(params);
    if (scalars.reads_c && !place.to_workspace)
        prefetch_c<Tile>(params, place);
    if (scalars.has_product) {
        const Task<Tile, (Types::planes | ...)> task(params, place);
        (accumulate<Types>(params, task) || ...);
    }
    __syncthreads();
    finish_tile<Tile, Epilogue>(params, WorkTile(shared_header->place));
}

} // namespace ampere
