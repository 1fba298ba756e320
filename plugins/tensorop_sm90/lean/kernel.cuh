/* The lean Hopper GEMM, for the products that programs run most. One compiled kernel serves one type and one pair of
 * major orders, with a tile whose shape is chosen at run time: 64 or 128 rows of X, by any multiple of 8 up to 256 rows
 * of Y. So tiles can be cut to fill the GPU, and the way from the entry to the first load, and from the last wgmma to
 * the store, stays short.
 *
 *     warp 0: X, C --TMA--+                              +--wgmma--> group 0 --+
 *                         +--> one ring of slots: -------+                     | epilogue, with the terms
 *     warp 1: Y    --TMA--+    k k k k D D k k k k D D   +--wgmma--> group 1 --+ in the group's table
 *                                      | ^                                     |
 *     warps 2, 3:  D <--TMA------------+ +-------------------------------------+
 *
 * The slots that follow a tile's steps of k carry its C in and its D out, so all of shared memory works as stages, and
 * C is fetched as early as the inputs are. Blocks are persistent where there is more than one wave. The kernel in
 * paced/ shares the loads and main loops, and stores such tiles differently.
 *
 * In a model, the kernel's code has often left every cache since the last call, and each far jump on the way out waits
 * for memory. So where warp 2 has no group to store for, it scouts: it takes those jumps while the consumers multiply,
 * and skips the work between them.
 *
 * All four matrices are aligned to 16 bytes, strides too, and so is the end of each column of D. */
#pragma once

#include "plugins/tensorop_sm90/lean/arithmetic.cuh"
#include "plugins/tensorop_sm90/lean/exchange.cuh"
#include "plugins/tensorop_sm90/lean/producer.cuh"
#include "plugins/tensorop_sm90/lean/start.cuh"
#include "plugins/tensorop_sm90/lean/store.cuh"

namespace hopper::lean
{

/* Returns as StageReader::issue does. */
template <class Math>
DEVICE uint32_t multiply(StageReader &reader, int width, int steps, Accumulators &acc)
{
    uint32_t unreleased = 0;
    leave_undefined(acc);
    with_width<Math, WIDTH_STEP>(width, [&](auto known) {
        constexpr int N = decltype(known)::value;
        if constexpr (Math::promotes) {
            reader.accumulate_promoted<typename Math::Type, N, (N > MAX_PROMOTED_AT_ONCE ? N / 2 : 0)>(steps, acc);
            /* ptxas keeps undefined accumulators all through the loop, and a wide one needs their registers. */
            constexpr bool NEEDS_THEM = N > 160;
#pragma unroll
            for (int i = N / 2; i < MAX_WIDTH / 2 && NEEDS_THEM; i++)
                acc[i] = materialize(0);
        } else {
            unreleased = Math::template issue<N>(reader, Stretch::whole(steps), 0, acc);
        }
    });
    return unreleased;
}

/* `warp` counts the consumers', and is negative for the scout. What lies between a tile's last wgmma and the wait for
 * it takes no time. */
template <class Math>
DEVICE void consume(const Block &block, int warp)
{
    const Params &params = block.params;
    const Output &output = params.output;
    const int group = warp >> 2, steps = block.steps();
    const int own_part = output.type == GEMMUX_F32 ? warp >> 1 : group;
    const uint32_t offset = materialize(offset_in_part(output, warp & 3));
    const Table table(block.table(group), warp & 3);
    StageReader reader = block.reader(group);
    Ring &ring = reader.ring;
    /* Every warp releases every slot, so that none can fall a lap behind. In the last tile nobody cares. */
    const auto pass = [&](int parts) {
#pragma unroll 1
        for (; parts > 0; parts--, ring.advance()) {
            mbarrier_wait(ring.full(), ring.phase);
            __syncwarp(); /* or a late lane could miss the phase */
            reader.sharers.arrive(ring.empty());
        }
    };
    const bool is_scout = !Math::promotes && group < 0;
    block.await_barriers(is_scout ? OTHERS : CONSUMERS);

    int unit = blockIdx.y;
    for (uint32_t tile = 0;; tile++) {
        const bool is_last = !block.advance(unit);
        const auto await_slot_and_table = [&] {
            is_last ? ring.advance(own_part) : pass(own_part);
            mbarrier_wait(ring.full(), ring.phase);
            if (params.terms.passes)
                mbarrier_wait(block.table_full(group), tile % 2);
        };
        const uint32_t last_signal =
            materialize(is_last && !is_scout && threadIdx.x % 32 == 0 ? block.written(group, tile) : 0);
        Accumulators acc = {}; /* if the scout's were undefined, ptxas would serialise wgmma */
        if (!is_scout) {
            const uint32_t unreleased = multiply<Math>(reader, params.width, steps, acc);
            if (!params.form.has_passes)
                await_slot_and_table();
            if constexpr (!Math::promotes)
                StageReader::drain(unreleased);
            fence_registers<MAX_WIDTH / 2>(acc);
        }

        if (params.form.has_passes) {
            const Exchange exchange(block, group);
            const auto works = [&] { return Math::promotes || int(materialize(group)) >= 0; };
            if (params.schedule.ways > 1 && works())
                exchange.send(acc);
            if (!block.has_share())
                return;
            if (works())
                await_slot_and_table();
            if (params.schedule.ways > 1 && works())
                exchange.receive<Math::is_integer>(acc);
            if (!Math::is_integer && (params.form.passes || params.terms.activation != GEMMUX_NO_ACTIVATION) &&
                works()) {
                apply_terms(params, table, acc);
                activate(params.terms, output.width, acc);
            }
        }

        /* Each finish has an end of its own, which saves the last tile a far jump. */
        with_constant<(Math::narrow == GEMMUX_F32 ? 1 : 2) * F32_FINISHES>(params.form.finish, [&](auto index) {
            constexpr int INDEX = decltype(index)::value;
            using Chosen = Part<(INDEX < F32_FINISHES ? GEMMUX_F32 : Math::narrow), INDEX % 2>;
            if (!is_scout)
                finish<Chosen, Finish(INDEX % F32_FINISHES / 2), Math::is_integer>(params, Chosen(ring.slot(), offset),
                                                                                   table, acc);
            fence_proxy_async();
            __syncwarp();
            mbarrier_arrive_if(last_signal, last_signal, 32);
            exit_if(is_last || is_scout);
        });
        mbarrier_arrive(block.written(group, tile)); /* racecheck wants each reader of the table to do so */
        ring.advance();
        pass(output.parts - 1 - own_part);
    }
}

template <class Math>
__global__ void __launch_bounds__((1 + MAX_GROUPS) * GROUP_THREADS) gemm(const __grid_constant__ Params params)
{
    extern __shared__ __align__(1024) uint8_t memory[];
    const Block block{ params, shared_address(memory) };
    const int warp = start<Math, Math::promotes>(block);

    /* Tests of bits, since comparisons become a jump table, whose first read takes as long as a load from memory. */
    if (warp & 12 || (!Math::promotes && warp == 2 && params.groups == 1)) {
        if constexpr (Math::promotes)
            setmaxnreg_inc<224>();
        return consume<Math>(block, warp - 4);
    }
    if constexpr (Math::promotes)
        give_registers<Math>(block, warp);
    if (warp & 2)
        store(block, 3 - warp);
    else if (warp & 1)
        produce<Math, true>(block);
    else
        produce<Math, false>(block);
}

} // namespace hopper::lean
