/* The Hopper kernel for the layers of language models: grouped, gated, in block-scaled FP8 or with narrow weights.
 *
 *                 offsets --> tile --> header -+                     +--> group 0: 64 rows of X --+
 *     producers:  A, B --TMA or cp.async-------+--> ring of stages --+                            +--> epilogue
 *                 scales --> registers --------+                     +--> group 1: 64 rows of X --+
 *
 * The weights are X, and the tokens are Y, whose width wgmma takes in steps of 16. Each tile picks its main loop by its
 * own width, so a group wastes 8 tokens on average. Weight gradients and large FP8 products are swapped.
 *
 * Blocks are persistent, or else a cluster splits the k of one tile. A and B are aligned to 16 bytes, strides too. */
#pragma once

#include "plugins/layer_sm90/device/epilogue.cuh"
#include "plugins/layer_sm90/device/plain.cuh"

namespace layer
{

template <class Math, class Finisher>
DEVICE void consume(const Block &block, int group)
{
    constexpr int ACCUMULATORS = Math::form.max_width / 2;
    const Params &params = block.params;
    Reader reader{ { block.ring(), hopper::Sharers(block.base, cluster_rank(), 1), group, GROUPS, Math::form.y_offset(),
                     0 },
                   params.b.is_gathered || (Math::form.b_mn_major && params.tiling.ragged) };
    uint32_t turn = 0;
    do {
        mbarrier_wait(reader.ring.full(), reader.ring.phase);
        const Header tile = block.read_header(reader.ring);
        if (tile.steps == 0)
            return;
        uint32_t acc[ACCUMULATORS];
        hopper::leave_undefined(acc);
        const auto terms = Finisher(block, tile, acc, group).start();
        Math::multiply(params, reader, tile, acc);
        fence_registers<ACCUMULATORS>(acc);
        Finisher(block, tile, acc, group).finish(terms, turn);
    } while (params.ways == 1);
}

/* With few tokens a call takes as long as reading its weights, which can begin before anything is set up. */
template <class Math>
DEVICE void prefetch_weights(const Params &params)
{
    const int rank = blockIdx.x, step = rank * params.share_steps + min(rank, params.longer_shares);
    const int own = int(threadIdx.x - GROUP_THREADS) >> 1, row = blockIdx.y * params.tiling.tile_m + own;
    const uint32_t first = step * Math::form.a_span() + threadIdx.x % 2 * 128;
    const bool has_row = own >= 0 && own < params.tiling.tile_m && row < params.tiling.m;
#pragma unroll
    for (int byte = 0; byte < Math::form.prefetched_bytes(); byte += 256)
        if (has_row && first + byte < params.tiling.k / 8U * Math::form.a_bits)
            prefetch_l2(params.a.data + uint64_t(row) * params.a.pitch + first + byte);
}

template <class Math, class Finisher = TileEpilogue<Math>>
__global__ void __launch_bounds__(THREADS, Math::form.resident()) gemm(const __grid_constant__ Params params)
{
    extern __shared__ __align__(1024) uint8_t memory[];
    const Block block{ params, shared_address(memory) };
    const int warp = warp_index();
    if (warp == 4) {
        block.ring().init((takes_turns<Math>(params) ? 1 : PRODUCER_WARPS) * (ARRIVALS_OF_A_WARP<Math> + 32),
                          GROUPS * 4 * ARRIVALS_OF_A_WARP<Math>);
        if (threadIdx.x % 32 < GROUPS)
            mbarrier_init(block.inbox_full(threadIdx.x % 32), 1);
        fence_mbarrier_init();
    } else if (warp > 4 && warp < 7 + params.stores_boxes && elect_one()) {
        tma_prefetch_map(warp == 5 ? params.a_maps[0] : warp == 6 ? params.b_map : params.d_map);
    }
    if (params.prefetches)
        prefetch_weights<Math>(params);
    __syncthreads();

    /* No block may send its sums before the others have set up their barriers. */
    const bool exchanges = !Math::form.swapped && params.finish == SPLIT;
    if (exchanges)
        cluster_arrive();
    if (warp < PRODUCER_WARPS) {
        setmaxnreg_dec<Math::form.producer_registers()>();
        produce<Math>(block, warp);
        if (exchanges)
            cluster_wait();
    } else {
        setmaxnreg_inc<Math::form.consumer_registers()>();
        if (exchanges)
            cluster_wait();
        consume<Math, Finisher>(block, warp / 4 - 1);
        tma_wait_for_stores<0>();
    }
}

} // namespace layer
