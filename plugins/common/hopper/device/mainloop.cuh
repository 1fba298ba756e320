/* The stages, from the producers to the consumers. A stage's `full` barrier counts the bytes that land; its `empty`
 * barrier counts the consumer warps of every block that this block's loads may reach. The ring runs on from one tile
 * into the next. */
#pragma once

#include "plugins/common/hopper/device/ring.cuh"
#include "plugins/common/hopper/device/tile_scheduler.cuh"
#include "plugins/common/ptx/tma.cuh"
#include "plugins/common/ptx/warp.cuh"
#include "plugins/common/ptx/wgmma.cuh"

namespace hopper
{

/* How wgmma finds an operand of ROWS rows in a stage. */
template <int ROWS, bool MN_MAJOR>
struct Descriptor {
    static constexpr int SPAN = MN_MAJOR ? mn_major_span(ROWS) : STEP_BYTES;
    static constexpr int SLICE_BYTES = MN_MAJOR ? 16 * SPAN : 32;

    uint32_t start; /* in units of 16 bytes, as are all its fields */

    /* In a cluster, the high bits of an address name the block. */
    DEVICE explicit Descriptor(uint32_t address) : start(address / 16 & 0x3fff)
    {
    }

    /* Slice `slice` of k, from row `row` on. */
    DEVICE uint64_t at(int slice, int row = 0) const
    {
        constexpr uint32_t next_box = MN_MAJOR ? SPAN * MN_MAJOR_DEPTH / 16 : 0, next_8_rows = 8 * SPAN / 16;
        constexpr uint32_t swizzle = SPAN == 128 ? 1 : 2;
        const uint32_t low = start + (row * STEP_BYTES + slice * SLICE_BYTES) / 16 + (next_box << 16);
        return uint64_t(swizzle << 30 | next_8_rows) << 32 | low;
    }
};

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
                        tma_load(to + plane * plane_bytes, maps[plane], box_at, ring.full());
                    else
                        tma_multicast(to + plane * plane_bytes, maps[plane], box_at, ring.full(), sharers);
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

/* A consumer warp's end of the ring. */
template <class Tile>
class Consumer
{
    Ring ring;
    const int group, staggered_steps;
    uint32_t
        to_peer; /* lane l releases stages in the l-th sharing block: the offset from a barrier here to the one there */
    bool releases;

    DEVICE uint32_t x() const
    {
        return ring.slot() + group * GROUP_ROWS * STEP_BYTES;
    }
    DEVICE uint32_t y() const
    {
        return ring.slot() + Tile::x_bytes;
    }

  public:
    DEVICE Consumer(const Ring &ring, const Schedule &schedule, const ClusterCoord &coord, int group)
        : ring(ring), group(group), staggered_steps(Tile::groups > 1 ? schedule.staggered_steps : 0)
    {
        const int lane = threadIdx.x % 32, sharers = sharing_blocks(schedule);
        releases = lane < sharers;
        to_peer = mapa(ring.barriers, coord.k * sharers + (releases ? lane : 0)) - ring.barriers;
    }

    /* Runs `multiply(x, y, adds)`, which issues wgmma instructions, on each of the next `steps` stages. One step's
     * instructions stay in flight behind the next one's.
     *
     * Ping-pong: the groups take a tile's last `staggered_steps` one after another, each at the tensor cores' whole
     * speed, so that one's epilogue runs beside another's products. */
    template <class Multiply>
    DEVICE void overlapped(int steps, Multiply multiply)
    {
        const int yields_at = group > 0 && staggered_steps > 0 ? steps - staggered_steps : -1;
        uint32_t previous = 0; /* the barrier on which this lane has yet to release a stage */
        __builtin_assume(steps > 0);
#pragma unroll 1
        for (int step = 0; step < steps;) {
            mbarrier_wait(ring.full(), ring.phase);
            wgmma_fence();
            multiply(x(), y(), step > 0);
            wgmma_commit();
            wgmma_wait<1>();
            mbarrier_arrive_if(previous, previous);
            previous = releases ? ring.empty() + to_peer : 0;
            ring.advance();
            if (++step == yields_at) {
                wgmma_wait<0>();
                mbarrier_arrive_if(previous, previous);
                previous = 0;
                bar_sync(group, 2 * GROUP_THREADS);
            }
        }
        bar_arrive_if(staggered_steps > 0 && group + 1 < Tile::groups, group + 1, 2 * GROUP_THREADS);
        wgmma_wait<0>();
        mbarrier_arrive_if(previous, previous);
    }

    /* Likewise for a `multiply(x, y, release)` that waits for its own instructions, and then calls `release`. */
    template <class Multiply>
    DEVICE void one_by_one(int steps, Multiply multiply)
    {
        __builtin_assume(steps > 0);
#pragma unroll 1
        for (int step = 0; step < steps; step++, ring.advance()) {
            mbarrier_wait(ring.full(), ring.phase);
            multiply(x(), y(), [&] { mbarrier_arrive_if(releases, ring.empty() + to_peer); });
        }
    }
};

} // namespace hopper
