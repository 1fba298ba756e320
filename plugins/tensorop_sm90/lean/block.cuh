/* What all roles of a block share: its memory, its start, and its tiles. */
#pragma once

#include "plugins/common/hopper/device/consumer.cuh"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/tensorop_sm90/lean/params.cuh"

namespace hopper::lean
{

/* A group may be so many tiles ahead of its store warp, since each takes two slots or more. */
constexpr int TILES_IN_FLIGHT = MAX_SLOTS / 2;

struct Block {
    const Params &params;
    uint32_t base; /* of shared memory: the barriers, the ring, the tables and the mailboxes */

    DEVICE Ring ring() const
    {
        return { base + BARRIER_BYTES, base, params.slots, params.slot_bytes };
    }
    DEVICE uint32_t table(int group) const
    {
        return base + params.tables + group * TABLE_BYTES;
    }

    /* A group has put its `tile`-th tile of D into the ring. */
    DEVICE uint32_t written(int group, uint32_t tile) const
    {
        return base + MAX_SLOTS * 16 + (group * TILES_IN_FLIGHT + tile % TILES_IN_FLIGHT) * 8;
    }
    DEVICE uint32_t table_full(int group) const
    {
        return written(MAX_GROUPS, 0) + group * 8;
    }
    /* A group's inbox is full, or its outbox is ready. */
    DEVICE uint32_t mailbox_ready(int group) const
    {
        return table_full(MAX_GROUPS) + group * 8;
    }

    /* A barrier takes a warp some 40 cycles, so warps 1 to 7, which every block has, share out all but those that
     * warp 0 needs for the early loads. */
    DEVICE void init_barriers(int warp) const
    {
        Ring own = ring();
        own.index = warp;
        if (warp >= MAX_EARLY_STEPS)
            mbarrier_init(own.full(), PRODUCERS);
        else
            mbarrier_init(table_full(0) + warp * 8, warp < MAX_GROUPS ? 32 : 1); /* or a mailbox's */
        const auto init_others = [&] {
            mbarrier_init(written(0, 0) + own.index * 8, GROUP_THREADS);
            mbarrier_init(own.empty(), 4 * params.groups * params.sharers);
        };
        init_others();
        if (warp == 1) {
            own.index = 0;
            init_others();
            mbarrier_init(table_full(0), 32);
        }
    }

    DEVICE int threads() const
    {
        return (1 + params.groups) * GROUP_THREADS;
    }
    DEVICE bool is_in_cluster() const
    {
        return params.sharers * params.schedule.ways > 1;
    }

    DEVICE void announce_barriers(bool is_consumer) const
    {
        fence_mbarrier_init();
        __syncwarp();
        barrier_arrive(is_consumer ? OTHERS_START : CONSUMERS_START, threads());
        if (is_in_cluster())
            cluster_arrive();
    }

    /* Each role calls this once it has worked out what it can. The consumers and the others do not wait for
     * each other to get so far. Only multicast needs the others to wait for the cluster, but racecheck hangs unless all
     * do. */
    DEVICE void await_barriers(bool is_consumer) const
    {
        barrier_sync(is_consumer ? CONSUMERS_START : OTHERS_START, threads());
        if (is_in_cluster())
            cluster_wait();
    }

    DEVICE int rank_x() const
    {
        return blockIdx.x & params.schedule.x_mask;
    }
    DEVICE int rank_y() const
    {
        return blockIdx.x >> params.schedule.y_shift;
    }
    DEVICE int rank_k() const
    {
        return blockIdx.x & params.schedule.k_mask;
    }
    DEVICE int steps() const
    {
        return params.schedule.steps + (rank_k() < params.schedule.extra_steps);
    }
    DEVICE bool has_share() const
    {
        return rank_k() < params.output.owners;
    }
    DEVICE Sharers sharers() const
    {
        return Sharers(base, rank_k(), params.sharers);
    }

    DEVICE StageReader reader(int group) const
    {
        const int x_bytes = params.groups * GROUP_ROWS * STEP_BYTES;
        return { ring(), sharers(), group, params.groups, x_bytes, params.staggered_steps };
    }

    /* Steps to the cluster's next unit, if there is one. */
    DEVICE bool advance(int &unit) const
    {
        unit += params.schedule.clusters;
        return unit < params.schedule.units;
    }

    struct Place {
        int x, y, batch;
    };

    /* Where the tile of these indices starts. Past the edge of D, loads give zeros and stores are dropped. */
    DEVICE Place place_of(int x, int y, int batch) const
    {
        return { min(x * params.groups * GROUP_ROWS, params.last_x), min(y * params.width, params.last_y), batch };
    }

    /* The same for this block's tile of a unit. */
    DEVICE Place tile_of(int unit) const
    {
        const Schedule &schedule = params.schedule;
        int batch = unit;
        const int2 tile = schedule.bands.tile_at(schedule.tiles.take(batch));
        return place_of(tile.x * (schedule.x_mask + 1) + rank_x(), tile.y * schedule.cluster_y + rank_y(), batch);
    }

    /* The same for its first unit, which the host has picked if there are early loads: see placement.cuh. */
    DEVICE Place early_tile() const
    {
        const uint32_t packed = params.first_tiles[min(blockIdx.y, MAX_EARLY_CLUSTERS - 1)];
        return place_of(packed & 255, packed >> 8 & 255, packed >> 16);
    }
    DEVICE Place first_tile() const
    {
        return params.schedule.early_steps > 0 ? early_tile() : tile_of(blockIdx.y);
    }

    /* What the producers load for a unit. */
    struct Work {
        Place tile;
        int first_step, steps;
    };

    DEVICE Work work_of(int unit) const
    {
        return { tile_of(unit), rank_k(), steps() };
    }
    DEVICE Work first_work() const
    {
        return { first_tile(), rank_k(), steps() };
    }

    /* Where the share of a tile starts that this block finishes. */
    DEVICE Place share_of(const Place &tile) const
    {
        return { tile.x, tile.y + rank_k() * params.output.width, tile.batch };
    }

    /* The same for a group's rows of it. */
    DEVICE Place rows_of(const Place &tile, int group) const
    {
        return share_of({ tile.x + group * GROUP_ROWS, tile.y, tile.batch });
    }

  private:
    enum { CONSUMERS_START = 2, OTHERS_START = 3 }; /* named barriers; StageReader has 1 */
};

} // namespace hopper::lean
