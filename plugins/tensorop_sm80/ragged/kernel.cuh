/* One block computes a tile of D, of any size up to M x N, over one split of k. It is made for products that are
 * short, thin or batched, and reads A and B where they lie, in any major order and at any alignment.
 *
 *                 +---+---+---+---+- -+- -+     global --cp.async--> a ring of stages, each one step of k deep
 *                 | 0 | 2 | 0 | 2 |   .   .     stage --ldmatrix or ld.shared--> fragments, 64 bytes of k at a time
 *                 +---+---+---+---+- -+- -+     fragments --mma.sync--> accumulators --epilogue--> D
 *                 | 1 | 3 | 1 | 3 |   .   .
 *                 +---+---+---+---+- -+- -+     Warps take the fragments in turn, here 2 x 2 of them, and skip the
 *                                               columns that the tile does not reach. Further warps may take other
 *                                               slabs of k, and are added in order at the end.
 *
 * No fragments are loaded across a barrier: registers stay few, and other blocks fill the gaps. The first copies and
 * the last step, which are all of a short product, have one copy of their code for all major orders. */
#pragma once

#include "plugins/common/ptx/warp.cuh"
#include "plugins/tensorop_sm80/ragged/epilogue.cuh"
#include "plugins/tensorop_sm80/ragged/operand.cuh"

namespace ragged
{

template <int M, int N, int WARPS_M, int WARPS_N, int WARPS_K, int STEP_BYTES, int RESIDENT>
struct Tile {
    static constexpr int m = M, n = N, warps_m = WARPS_M, warps_n = WARPS_N, warps_k = WARPS_K;
    static constexpr int threads = 32 * WARPS_M * WARPS_N * WARPS_K, step_bytes = STEP_BYTES, resident = RESIDENT;
    static_assert(STEP_BYTES % (WARPS_K * SLAB_BYTES) == 0);
};

/* Its fragments are rounded as they are loaded. */
struct Tf32 : ampere::Traits<GEMMUX_F32, GEMMUX_F32, 4, uint32_t, float> {
    static DEVICE void multiply(Accumulators &acc, const Operand *a, const Operand &b, ampere::Conjugates)
    {
        ampere::mma_fragments<GEMMUX_F32>(acc, a, b);
    }

    template <int GROUPS, int SLICES, int HALVES>
    static DEVICE void round(Operand (&fragments)[GROUPS][SLICES][HALVES])
    {
#pragma unroll
        for (int i = 0; i < GROUPS * SLICES * HALVES; i++)
#pragma unroll
            for (uint32_t &word : fragments[i / HALVES / SLICES][i / HALVES % SLICES][i % HALVES].words[0])
                word = round_to_tf32(__uint_as_float(word));
    }
};

extern __shared__ __align__(128) char shared_memory[];

DEVICE Place place_of_block(const Params &params)
{
    int block = blockIdx.x;
    const int inner = params.inner_tiles.take(block), outer = params.outer_tiles.take(block);
    Place place;
    place.split = params.splits.take(block);
    place.batch = block;
    place.row = (params.n_is_inner ? outer : inner) * params.tile_m;
    place.column = (params.n_is_inner ? inner : outer) * params.tile_n;
    place.rows = min(params.m - int(place.row), params.tile_m);
    place.columns = min(params.n - int(place.column), params.tile_n);
    return place;
}

template <class Work>
DEVICE void with_constant(bool value, Work work)
{
    value ? work(std::true_type()) : work(std::false_type());
}

/* Waits for the oldest of this thread's last 1, 2 or 4 commits. */
DEVICE void wait_for_oldest(int commits)
{
    if (commits == 1)
        cp_async_wait<0>();
    else if (commits < 4)
        cp_async_wait<1>();
    else
        cp_async_wait<3>();
}

/* Leaves the total with the first warps along k. */
template <class Type, class Tile>
DEVICE void add_up_warps(Sums<Type, Tile> &sums, uint32_t shared, int warp_k)
{
    using Value = std::remove_extent_t<typename Type::Accumulators>;
    constexpr int TEAM = Tile::threads / Tile::warps_k, SHARE = sums.DOWN * sums.ACROSS * 4 * TEAM;
    Value *own = &shared_at<Value>(shared) + threadIdx.x % TEAM;
    const auto for_values = [&](int other, auto visit) {
        sums.for_fragments([&](int i, int j) {
#pragma unroll
            for (int e = 0; e < 4; e++)
                visit(sums.acc[i][j][e], own[(other - 1) * SHARE + ((i * sums.ACROSS + j) * 4 + e) * TEAM]);
        });
    };
    __syncthreads();
    if (warp_k > 0)
        for_values(warp_k, [](Value sum, Value &slot) { slot = sum; });
    __syncthreads();
#pragma unroll 1
    for (int other = 1; warp_k == 0 && other < Tile::warps_k; other++)
        for_values(other, [](Value &sum, Value slot) { sum += slot; });
}

/* A is of `Type` or of its `Twin`, which differs only in its instruction. */
template <class Tile, class Type, class Twin>
static __global__ void __launch_bounds__(Tile::threads, Tile::resident) gemm(const __grid_constant__ Params params)
{
    using A = Reader<Type, Tile, Tile::m, Tile::warps_m, Type::rows>;
    using B = Reader<Type, Tile, Tile::n, Tile::warps_n, 8>;
    constexpr int DEPTH = Tile::step_bytes / Type::size, SLAB = SLAB_BYTES / Type::size, TURN_K = Tile::warps_k * SLAB;

    const Place place = place_of_block(params);
    const int first_k = place.split * params.split_depth, depth = min(params.k - first_k, params.split_depth);
    Loader<Type::size, Tile, Tile::m> load_a(params, params.a, place.batch, place.row, first_k, place.rows, depth);
    Loader<Type::size, Tile, Tile::n> load_b(params, params.b, place.batch, place.column, first_k, place.columns,
                                             depth);
    const uint32_t ring = materialize(shared_address(shared_memory));
    const auto next_stage = [&](uint32_t stage) {
        return stage + params.stage_bytes == params.ring_bytes ? 0 : stage + params.stage_bytes;
    };

    uint32_t filling = 0, reading = 0;
    int unfetched = depth;
    const auto commit = [&] {
        cp_async_commit();
        filling = next_stage(filling), unfetched -= DEPTH;
    };
    pdl_wait();
#pragma unroll 1
    for (int step = 0; step < params.ahead; step++) {
        load_a.copy(ring + filling, unfetched);
        load_b.copy(ring + filling + params.b_offset, unfetched);
        commit();
    }

    const int warp = warp_index(), lane = threadIdx.x % 32;
    const int warp_m = unsigned(warp) % Tile::warps_m, warp_n = unsigned(warp) / Tile::warps_m % Tile::warps_n;
    const int warp_k = unsigned(warp) / (Tile::warps_m * Tile::warps_n) % Tile::warps_k;
    const Epilogue<Type, Tile> epilogue(params, place, ring);
    const A a(load_a, ring, warp_m);
    const B b(load_b, ring + params.b_offset, warp_n);
    Sums<Type, Tile> sums = { warp_m * Type::rows + lane / 4, warp_n * 8 + lane % 4 * 2,
                              int(ceil_div(unsigned(place.columns), 8 * Tile::warps_n)) };
    const ampere::Conjugates conjugates = { params.a.conjugate, params.a.conjugate != params.b.conjugate };

    typename A::Group x[A::GROUPS];
    typename B::Group y[B::GROUPS];
    const auto multiply_slab = [&] {
        if constexpr (std::is_same_v<Type, Tf32>)
            Tf32::round(x), Tf32::round(y);
        const auto multiply = [&](auto type) {
#pragma unroll
            for (int slice = 0; slice < A::SLICES; slice++)
                sums.for_fragments(
                    [&](int i, int j) { type.multiply(sums.acc[i][j], x[i][slice], y[j][slice][0], conjugates); });
        };
        if (std::is_same_v<Type, Twin> || params.a.type == Type::a_type)
            multiply(Type());
        else
            multiply(Twin());
    };

    /* All steps but the last, in a loop without branches on the major orders. It commits even nothing, so that the
     * count of pending steps holds to the end. */
    int left = depth;
    const auto whole_steps = [&](auto a_k_major, auto b_k_major, bool a_by_words, bool b_by_words) {
#pragma unroll 1
        do {
            wait_for_oldest(params.ahead);
            __syncthreads(); /* this step has landed, and the last one's stage is free */
#pragma unroll
            for (int k = 0; k < DEPTH; k += TURN_K) {
                b.template load<b_k_major>(reading, warp_k * SLAB + k, y);
                a.template load<a_k_major>(reading, warp_k * SLAB + k, x);
                if (k == 0) {
                    load_a.template copy<a_k_major>(ring + filling, unfetched, a_by_words);
                    load_b.template copy<b_k_major>(ring + filling + params.b_offset, unfetched, b_by_words);
                    commit();
                }
                multiply_slab();
            }
            reading = next_stage(reading), left -= DEPTH;
        } while (left > DEPTH);
    };
    if (left > DEPTH)
        with_constant(params.a.k_major, [&](auto a_k_major) {
            with_constant(params.b.k_major, [&](auto b_k_major) {
                if constexpr (Type::size <= 4)
                    whole_steps(a_k_major, b_k_major, load_a.by_words, load_b.by_words);
                else
                    with_constant(params.by_words, [&](auto by_words) {
                        whole_steps(a_k_major, b_k_major, by_words.value, by_words.value);
                    });
            });
        });

    cp_async_wait<0>();
    __syncthreads();
#pragma unroll 1
    for (int k = warp_k * SLAB; k < left; k += TURN_K) {
        b.load(reading, k, y);
        a.load(reading, k, x);
        if (left - k < SLAB)
            A::clip(left - k, x), B::clip(left - k, y);
        multiply_slab();
    }
    if constexpr (Tile::warps_k > 1)
        add_up_warps(sums, ring, warp_k);
    epilogue.finish(sums, warp_k == 0);
}

} // namespace ragged
