/* A block of the paced kernel, and its units of work.
 *
 * Where the last wave would leave clusters idle, they help with the k of that wave's tiles, the tail. Here five
 * clusters take thirteen tiles, and each tile of the tail has one partial sum:
 *
 *     cluster 0, a helper   |    0    |    5    | 10' | 12' |
 *     cluster 1, a helper   |    1    |    6    | 11' |
 *     cluster 2, an owner   |    2    |    7    |     10     + |
 *     cluster 3, an owner   |    3    |    8    |     11     + |
 *     cluster 4, an owner   |    4    |    9    |     12     + |
 *
 * Stream-K would share the steps out more evenly. But each cluster would then be at a k of its own, and none would find
 * in L2 what another had loaded.
 *
 * Only owners wait, and a GPU starts clusters in the order of their indices, so the helpers first. That is why the grid
 * need not be resident all at once. */
#pragma once

#include "plugins/tensorop_sm90/lean/block.cuh"

namespace hopper::lean::paced
{

/* Units count the whole tiles, and then an owner's tile or a helper's partials. */
struct Block : lean::Block {
    const Tail &tail;

    DEVICE bool is_helper() const
    {
        return blockIdx.y < tail.helpers;
    }
    DEVICE bool is_in_tail(int unit) const
    {
        return unit >= params.schedule.units;
    }
    DEVICE bool is_partial(int unit) const
    {
        return is_in_tail(unit) && is_helper();
    }

    /* Steps to the cluster's next unit, if there is one. */
    DEVICE bool advance(int &unit) const
    {
        const bool was_in_tail = is_in_tail(unit);
        if (lean::Block::advance(unit))
            return true;
        unit -= was_in_tail * tail.tiles.value; /* the owners take no turn among the partials */
        return is_helper() ? unit < params.schedule.units + tail.partials : !was_in_tail;
    }

    /* Of a unit of the tail, among the partials. An owner gets that of its first. */
    DEVICE int index_in_tail(int unit) const
    {
        return unit - params.schedule.units - (is_helper() ? 0 : tail.helpers);
    }

    DEVICE Work work_of(int unit) const
    {
        if (!is_in_tail(unit))
            return { lean::Block::tile_of(unit), 0, params.schedule.steps };
        int range = index_in_tail(unit);
        const Place tile = lean::Block::tile_of(params.schedule.units + tail.tiles.take(range));
        return { tile, is_helper() ? tail.owner_steps + range * tail.helper_steps : 0, steps_of(unit) };
    }
    DEVICE Work first_work() const
    {
        return params.early_steps > 0 ? early_work() : work_of(blockIdx.y);
    }
    DEVICE int steps_of(int unit) const
    {
        return !is_in_tail(unit) ? params.schedule.steps : is_helper() ? tail.helper_steps : tail.owner_steps;
    }
};

} // namespace hopper::lean::paced
