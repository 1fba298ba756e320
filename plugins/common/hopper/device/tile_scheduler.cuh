/* Which block does what. Clusters take units in turn, so no counter is needed and the result never varies. */
#pragma once

#include "plugins/common/hopper/params.cuh"
#include "plugins/common/ptx/cluster.cuh"

namespace hopper
{

/* A block's place in its cluster. */
struct ClusterCoord {
    int x, y, k;

    DEVICE explicit ClusterCoord(const Schedule &schedule)
    {
        k = cluster_rank();
        x = schedule.cluster_x.take(k);
        y = schedule.cluster_y.take(k);
    }
};

/* The blocks of a cluster that work on the same stretch of k, and so share loads. Their ranks are consecutive. */
DEVICE int sharing_blocks(const Schedule &schedule)
{
    return schedule.cluster_x.value * schedule.cluster_y.value;
}

/* One block's share of a unit. It may lie past the edge of D: loads then give zeros, and stores are dropped. */
struct WorkTile {
    int x, y; /* its first element */
    int batch[GEMMUX_BATCH_MODES];
    int split;
    int k, steps; /* where its first step starts, and how many it has */
};

/* A tile scheduler is a policy of the kernel, with these three functions. The producers, consumers and store warps each
 * ask it on their own, and must get the same answers. This one covers a batch of equal matrices, band by band. */
struct BandScheduler {
    const Schedule &schedule;

    DEVICE int units() const
    {
        return schedule.units;
    }

    /* If not, every unit has the schedule's steps, and consumers that read no memory skip `work_tile`. */
    DEVICE bool steps_vary() const
    {
        return schedule.splits.value > 1;
    }

    template <class Tile>
    DEVICE WorkTile work_tile(const ClusterCoord &coord, int unit) const
    {
        WorkTile work;
        const auto [x, y] = schedule.bands.tile_at(schedule.tiles.take(unit));
        work.split = schedule.splits.take(unit);
        work.batch[0] = schedule.batch[0].take(unit);
        work.batch[1] = schedule.batch[1].take(unit);
        work.batch[2] = unit;

        work.x = (x * schedule.cluster_x.value + coord.x) * Tile::rows;
        work.y = (y * schedule.cluster_y.value + coord.y) * Tile::columns;

        const int share = work.split * schedule.cluster_k.value + coord.k;
        work.k = share * schedule.step_elements;
        work.steps = schedule.steps + (share < schedule.longer_shares);
        return work;
    }
};

} // namespace hopper
