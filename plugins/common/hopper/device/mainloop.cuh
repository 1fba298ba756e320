/* The stages, from the producers to the consumers. A stage's `full` barrier counts the bytes that land; its `empty`
 * barrier counts the consumer warps of every block that this block's loads may reach. The ring runs on from one tile
 * into the next. */
#pragma once

#include "plugins/common/hopper/device/consumer.cuh"
#include "plugins/common/hopper/device/tile_scheduler.cuh"
#include "plugins/common/ptx/tma.cuh"

namespace hopper
{

/* All the work of a producer, in one thread. There is one for X and one for Y: a single thread cannot issue the loads
 * of a small tile as fast as they are used. */
template <class Tile, class Scheduler>
DEVICE void produce(const Params &params, const Scheduler &scheduler, Ring ring, bool is_y)
{
    const Schedule &schedule = params.schedule;
    const TmaLoad &load = params.loads[is_y];
    const CUtensorMap *maps = params.input_maps[is_y];
    const ClusterCoord coord(schedule);

    /* X goes to the blocks of the same x, each of which fetches one share of it; likewise Y. */
    const int share = is_y ? coord.x : coord.y;
    const uint16_t sharers = load.sharers << (cluster_rank() - share * (is_y ? 1 : schedule.cluster_x.value));
    const int plane_bytes = (is_y ? Tile::columns : Tile::rows) * Tile::depth * STEP_BYTES;
    const uint32_t in_stage = (is_y ? Tile::x_bytes : 0) + share * load.share_bytes;
    const int inner_step = load.mn_major ? 0 : schedule.round_elements,
              outer_step = schedule.round_elements - inner_step;

    /* pdl_wait comes as late as it can, so that all before it overlaps the previous kernel. */
    bool started = false;
#pragma unroll 1
    for (int unit = cluster_index(); unit < scheduler.units(); unit += cluster_count()) {
        const WorkTile work = scheduler.template work_tile<Tile>(coord, unit);
        const int row = is_y ? work.y : work.x, k = work.k;
        TmaCoord at{ load.mn_major ? row : k,
                     (load.mn_major ? k : row) + share * load.share_extent,
                     { work.batch[0] * load.batch_step[0], work.batch[1] * load.batch_step[1],
                       work.batch[2] * load.batch_step[2] } };
        __builtin_assume(work.steps > 0 && load.boxes > 0);
#pragma unroll 1
        for (int step = 0; step < work.steps; step++, at.inner += inner_step, at.outer += outer_step, ring.advance()) {
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
            mbarrier_arrive_expect_tx(ring.full(), Tile::planes * plane_bytes);
            if (!started)
                pdl_wait();
            started = true;
            TmaCoord box_at = at;
            uint32_t to = ring.slot() + in_stage;
#pragma unroll 1
            for (int box = 0; box < load.boxes; box++, box_at.inner += load.box_length, to += load.box_bytes) {
#pragma unroll
                for (int plane = 0; plane < Tile::planes; plane++) {
                    if (load.sharers == 1)
                        tma_load(to + plane * plane_bytes, maps[plane], box_at, ring.full(), load.eviction);
                    else
                        tma_multicast(to + plane * plane_bytes, maps[plane], box_at, ring.full(), sharers,
                                      load.eviction);
                }
            }
        }
    }

    /* This block must outlive the last arrivals from the others. */
    if (is_y && sharing_blocks(schedule) > 1) {
#pragma unroll 1
        for (int i = 0; i < ring.slots; i++, ring.advance())
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
    }
}

template <class Tile>
struct Consumer : StageReader {
    DEVICE Consumer(const Ring &ring, const Schedule &schedule, const ClusterCoord &coord, int group)
        : StageReader{
              ring,          Sharers(ring.barriers, coord.k * sharing_blocks(schedule), sharing_blocks(schedule)),
              group,         Tile::groups,
              Tile::x_bytes, Tile::groups > 1 ? schedule.staggered_steps : 0
          }
    {
    }
};

} // namespace hopper
