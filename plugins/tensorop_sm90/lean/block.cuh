/* What all roles of a block share: its memory, its start, and its tiles. */
#pragma once

#include "plugins/common/hopper/device/consumer.cuh"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/tensorop_sm90/lean/params.cuh"

namespace hopper::lean
{

/* Three sets of warps wait until the mbarriers are set up. Each has a named barrier of its own, with this number, so
 * that none waits for another set's prologue. StageReader has number 1. */
enum Party { FIRST_WARP = 2, OTHERS, CONSUMERS };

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

    /* A barrier takes a warp some 40 cycles, so the warps that every block has beside the first share them out. */
    static constexpr int SETTING_WARPS = 7;

    DEVICE void init_barriers(int setter) const
    {
        constexpr int WRITTEN = MAX_GROUPS * TILES_IN_FLIGHT, TABLES_AND_MAILBOXES = 2 * MAX_GROUPS;
        Ring own = ring();
#pragma unroll 1
        for (own.index = setter; own.index < max(params.slots, WRITTEN); own.index += SETTING_WARPS) {
            if (own.index >= params.entry_steps)
                mbarrier_init(own.full(), PRODUCERS);
            mbarrier_init(own.empty(), 4 * params.groups * params.sharers);
            if (own.index < WRITTEN)
                mbarrier_init(written(0, 0) + own.index * 8, GROUP_THREADS);
        }
        if (const int other = setter - (SETTING_WARPS - TABLES_AND_MAILBOXES); other >= 0)
            mbarrier_init(table_full(0) + other * 8, other < MAX_GROUPS ? 32 : 1);
    }

    DEVICE int threads() const
    {
        return (1 + params.groups) * GROUP_THREADS;
    }
    DEVICE bool is_in_cluster() const
    {
        return params.cluster > 1;
    }

    DEVICE void announce_barriers(Party own) const
    {
        fence_mbarrier_init();
        __syncwarp();
        barrier_arrive(own == CONSUMERS ? OTHERS : CONSUMERS, threads());
        barrier_arrive(own == FIRST_WARP ? OTHERS : FIRST_WARP, threads());
        if (is_in_cluster())
            cluster_arrive();
    }

    DEVICE void await_local_barriers(Party own) const
    {
        barrier_sync(own, threads());
    }

    /* Each role calls this once it has worked out what it can. Only multicast needs all roles to wait for the cluster,
     * but racecheck hangs unless they do. */
    DEVICE void await_barriers(Party own) const
    {
        if (own != FIRST_WARP) /* which did so for its early loads */
            await_local_barriers(own);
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

    /* What the producers load for a unit. */
    struct Work {
        Place tile;
        int first_step, steps;
    };

    DEVICE Work work_of(int unit) const
    {
        return { tile_of(unit), rank_k(), steps() };
    }

    /* That of the first unit, whose tile the host has picked if there are early loads: see placement.cuh. */
    DEVICE Work early_work() const
    {
        const FirstWork own = params.first_works[min(blockIdx.y * params.cluster + blockIdx.x, MAX_EARLY_BLOCKS - 1)];
        return { place_of(own.x, own.y, own.batch), own.step, steps() };
    }
    DEVICE Work first_work() const
    {
        return params.early_steps > 0 ? early_work() : work_of(blockIdx.y);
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
};

} // namespace hopper::lean
