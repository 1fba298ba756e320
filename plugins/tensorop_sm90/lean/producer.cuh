/* The two producer warps, of which one fetches X and C, and the other Y: a single thread cannot issue the loads of a
 * small tile as fast as they are used. Both arrive on every slot's `full` barrier. */
#pragma once

#include "plugins/tensorop_sm90/lean/loader.cuh"

namespace hopper::lean
{

/* Takes the slots through which a tile of D will leave, from its part `first` on, and brings C into them. */
template <bool IS_Y>
DEVICE void produce_rest(const Block &block, Ring &ring, int, const Block::Place &tile, int first)
{
    if (!block.has_share())
        return;
    const Params &params = block.params;
    const Block::Place share = block.share_of(tile);
    ring.advance(first);
#pragma unroll 1
    for (int part = first; part < params.output.parts; part++, ring.advance()) {
        mbarrier_wait(ring.empty(), ring.phase ^ 1);
        offer_part<IS_Y>(params, ring, share, part);
    }
}

/* Serves the paced kernel too, whose Block has an overload of `produce_rest` in paced/partial.cuh. */
template <class Math, bool IS_Y, class AnyBlock>
DEVICE void produce(const AnyBlock &block)
{
    const Params &params = block.params;
    const Input &input = IS_Y ? params.y : params.x;
    int unit = blockIdx.y, step = params.early_steps, part = params.schedule.early_parts;
    Block::Work work = block.first_work();
    Loader<Math, IS_Y> loader(block);
    loader.pin();
    Ring ring = block.ring();
    ring.barriers = pinned(ring.barriers);
    ring.advance(step);

    /* X goes to the blocks of the same x, and Y to those of the same y. Two such take the steps in turn. */
    const int own_turn = IS_Y ? block.rank_x() : block.rank_y();
    const uint16_t sharers = input.sharer_mask << (IS_Y ? blockIdx.x - own_turn : block.rank_x());

    /* Each case has a loop of its own: with tests inside it, a step would take longer than a small tile's products. */
    const auto load_steps = [&](auto boxes, auto multicasts) {
        int k = (work.first_step + step * params.schedule.ways) * Math::step;
        bool has_turn = step % 2 == own_turn;
#pragma unroll 1
        for (int left = work.steps - step; left > 0; left--, ring.advance()) {
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
            loader.template load<decltype(boxes)::value, decltype(multicasts)::value>(ring, work.tile, k, sharers,
                                                                                      has_turn);
            k += params.schedule.ways * Math::step;
            has_turn = !has_turn;
        }
    };

    block.await_barriers(IS_Y ? OTHERS : FIRST_WARP);
    if (!elect_one())
        return;
    pdl_wait();
    for (;; step = part = 0) {
        with_constant<Loader<Math, IS_Y>::MOST_BOXES, 1>(input.last_box + 1, [&](auto boxes) {
            input.sharer_mask == 1 ? load_steps(boxes, std::false_type()) : load_steps(boxes, std::true_type());
        });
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
