/* The two producer warps, of which one fetches X and C, and the other Y: a single thread cannot issue the loads of a
 * small tile as fast as they are used. Both arrive on every slot's `full` barrier. */
#pragma once

#include "plugins/tensorop_sm90/lean/part.cuh"

namespace hopper::lean
{

DEVICE void load_c(const Params &params, const Ring &ring, const Block::Place &share, int part)
{
    const Output &output = params.output;
    mbarrier_arrive_expect_tx(ring.full(), output.c_bytes);
    for_each_box(output, ring.slot(), share.x + part * output.box_length, share.y, share.batch,
                 [&](uint32_t to, const TmaCoord3 &at, int) { tma_load(to, params.c_map, at, ring.full()); });
}

/* Takes the slots through which a tile of D will leave, from its part `first` on, and brings C into them. */
template <bool IS_Y>
DEVICE void produce_rest(const Block &block, Ring &ring, int, const Block::Place &tile, int first)
{
    if (!block.has_share())
        return;
    const Params &params = block.params;
    const Block::Place share = block.share_of(tile);
    const bool loads_c = !IS_Y && params.output.c_bytes > 0;
    ring.advance(first);
#pragma unroll 1
    for (int part = first; part < params.output.parts; part++, ring.advance()) {
        mbarrier_wait(ring.empty(), ring.phase ^ 1);
        if (loads_c)
            load_c(params, ring, share, part);
        else
            mbarrier_arrive(ring.full());
    }
}

/* Calls `load(address, map, coordinates)` for each box of one step of X or Y, and counts their bytes on the slot's
 * barrier. */
template <class Math, bool IS_Y, class Load>
DEVICE void load_step(const Params &params, const Ring &ring, const Block::Place &tile, int k, Load load)
{
    const Input &input = IS_Y ? params.y : params.x;
    const int row = IS_Y ? tile.y : tile.x, batch = tile.batch * input.batch_step;
    const uint32_t to = ring.slot() + (IS_Y ? params.groups * GROUP_ROWS * STEP_BYTES : 0);
    mbarrier_arrive_expect_tx(ring.full(), input.bytes);
    if constexpr (IS_Y ? Math::y_mn_major : Math::x_mn_major) {
        __builtin_assume(input.bytes > 0);
#pragma unroll 1
        for (uint32_t offset = 0; offset < input.bytes; offset += BOX_BYTES)
            load(to + offset, IS_Y ? params.y_maps[offset > 0 && offset + BOX_BYTES > input.bytes] : params.x_map,
                 TmaCoord3{ row + int(offset / STEP_BYTES), k, batch });
    } else {
        load(to, IS_Y ? params.y_maps[0] : params.x_map, TmaCoord3{ k, row, batch });
    }
}

/* Warp 0 starts the first steps straight from the kernel's entry, while the others still set up. Where those are all
 * the steps, C follows, or it would come half a microsecond after them. */
template <class Math>
DEVICE void load_early(const Block &block)
{
    const Params &params = block.params;
    if (!elect_one())
        return;
    const Block::Place tile = block.early_tile();
    Ring ring = block.ring();
    const auto with = [&](const Eviction &eviction) {
        return [&](uint32_t to, const CUtensorMap &map, const TmaCoord3 &at) {
            tma_load(to, map, at, ring.full(), eviction);
        };
    };
#pragma unroll 1 /* code that runs once costs more to fetch than a loop does to run */
    for (ring.index = 0; ring.index < MAX_EARLY_STEPS; ring.index++) {
        mbarrier_init(ring.full(), PRODUCERS);
        fence_mbarrier_init();
        if (ring.index >= params.schedule.early_steps)
            continue;
        if (ring.index == 0)
            pdl_wait();
        const int k = (blockIdx.x + ring.index * params.schedule.ways) * Math::step;
        load_step<Math, false>(params, ring, tile, k, with(params.x_eviction));
        load_step<Math, true>(params, ring, tile, k, with(params.y_eviction));
    }
    ring.index = params.schedule.early_steps;
#pragma unroll 1
    for (int part = 0; part < params.schedule.early_parts; part++, ring.index++)
        load_c(params, ring, tile, part);
}

/* The way of all threads from the kernel's entry to their roles. Returns the warp's index. */
template <class Math>
DEVICE int start(const Block &block)
{
    if (__any_sync(~0U, threadIdx.x < 32))
        load_early<Math>(block);

    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); /* which ptxas then knows to be uniform */
    if (warp > 0 && warp < MAX_SLOTS && elect_one())
        block.init_barriers(warp);
    block.announce_barriers(warp >= 4);
    return warp;
}

/* Serves the paced kernel too, whose Block has an overload of `produce_rest` in paced/partial.cuh. */
template <class Math, bool IS_Y, class AnyBlock>
DEVICE void produce(const AnyBlock &block)
{
    const Params &params = block.params;
    const Eviction eviction = IS_Y ? params.y_eviction : params.x_eviction;
    int unit = blockIdx.y, step = params.schedule.early_steps, part = IS_Y ? 0 : params.schedule.early_parts;
    Block::Work work = block.first_work();
    Ring ring = block.ring();
    ring.index = step;

    /* X goes to the blocks of the same x, and Y to those of the same y. Two such take the steps in turn. */
    const int own_turn = IS_Y ? block.rank_x() : block.rank_y(), pattern = (IS_Y ? params.y : params.x).sharers;
    const uint16_t sharers = pattern << (IS_Y ? blockIdx.x - own_turn : block.rank_x());
    const auto load = [&](uint32_t to, const CUtensorMap &map, const TmaCoord3 &at) {
        if (pattern == 1)
            tma_load(to, map, at, ring.full(), eviction);
        else if (step % 2 == own_turn)
            tma_multicast(to, map, at, ring.full(), sharers, eviction);
    };

    block.await_barriers(false);
    if (!elect_one())
        return;
    pdl_wait();
    for (;; step = part = 0) {
#pragma unroll 1
        for (; step < work.steps; step++, ring.advance()) {
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
            load_step<Math, IS_Y>(params, ring, work.tile, (work.first_step + step * params.schedule.ways) * Math::step,
                                  load);
        }
        produce_rest<IS_Y>(block, ring, unit, work.tile, part);
        if (!block.advance(unit))
            break;
        work = block.work_of(unit);
    }

    /* This block must outlive the last arrivals from the others. The last tile's parts get none. */
    if (IS_Y && params.sharers > 1) {
#pragma unroll 1
        for (int slot = params.output.parts; slot < ring.slots; slot++, ring.advance())
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
    }
}

} // namespace hopper::lean
