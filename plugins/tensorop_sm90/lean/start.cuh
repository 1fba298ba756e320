/* The way of all threads from the kernel's entry to their roles.
 *
 * Code that runs for the first time takes some eight cycles an instruction, so a producer needs 1500 cycles to get to
 * its loop. Warp 0 therefore fills the ring once, with the early steps, before it becomes a producer. The first few are
 * the entry steps, which go out while the other warps still set up barriers. No early step is multicast, since that
 * would have to wait for the other blocks.
 *
 *     warp 0   | entry steps | announces | other early steps | producer
 *     others   | barriers | announce | their roles, which wait for all announcements */
#pragma once

#include "plugins/tensorop_sm90/lean/loader.cuh"

namespace hopper::lean
{

template <class Math>
class EarlyLoads
{
    const Block &block;
    const Params &params = block.params;
    const Block::Work work = block.early_work();
    const Loader<Math, false> x{ block };
    const Loader<Math, true> y{ block };

    DEVICE void load_step(const Ring &ring) const
    {
        const int k = (work.first_step + ring.index * params.schedule.ways) * Math::step;
        x.load_early(ring, work.tile, k);
        y.load_early(ring, work.tile, k);
    }

  public:
    DEVICE explicit EarlyLoads(const Block &block) : block(block)
    {
    }

    /* Warp 0 sets up the barriers of these itself. */
    DEVICE void load_entry_steps() const
    {
        if (!elect_one())
            return;
#pragma unroll 1
        for (Ring ring = block.ring(); ring.index < params.entry_steps; ring.index++) {
            mbarrier_init(ring.full(), PRODUCERS);
            fence_mbarrier_init();
            if (ring.index == 0)
                pdl_wait();
            load_step(ring);
        }
    }

    /* Where the early steps are all the steps, the parts of D follow, or the consumers would wait for the producers. */
    DEVICE void load_rest() const
    {
        if (!elect_one())
            return;
        Ring ring = block.ring();
#pragma unroll 1
        for (ring.index = params.entry_steps; ring.index < params.early_steps; ring.index++)
            load_step(ring);
#pragma unroll 1
        for (int part = 0; part < params.schedule.early_parts; part++, ring.index++) {
            offer_part<true>(params, ring, work.tile, part);
            offer_part<false>(params, ring, work.tile, part);
        }
    }
};

/* Returns the warp's index. A kernel that GIVES_REGISTERS must call give_registers next. The two tests stand apart,
 * since with an `else` warp 0 would have to jump to its code. */
template <class Math, bool GIVES_REGISTERS>
DEVICE int start(const Block &block)
{
    if (__any_sync(~0U, threadIdx.x < 32)) {
        if (elect_one()) {
            tma_prefetch_map(block.params.x_map);
            tma_prefetch_map(block.params.y_maps[0]);
        }
        const EarlyLoads<Math> early(block);
        early.load_entry_steps();
        block.announce_barriers(FIRST_WARP);
        block.await_local_barriers(FIRST_WARP);
        if constexpr (!GIVES_REGISTERS)
            early.load_rest();
    }

    const int warp = warp_index();
    if (warp > 0) {
        if (warp <= Block::SETTING_WARPS && elect_one())
            block.init_barriers(warp - 1);
        block.announce_barriers(warp >= 4 ? CONSUMERS : OTHERS);
    }
    return warp;
}

/* By warps 0 to 3. The consumers wait for these registers, so this precedes the loads that may block on TMA's queue. */
template <class Math>
DEVICE void give_registers(const Block &block, int warp)
{
    setmaxnreg_dec<56>();
    if (warp == 0)
        EarlyLoads<Math>(block).load_rest();
}

} // namespace hopper::lean
