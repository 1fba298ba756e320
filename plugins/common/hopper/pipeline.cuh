/* The ring of stages between the producers and the consumers. A stage holds each plane of X, then each of Y.
 * Its `full` barrier counts the bytes that land; its `empty` barrier counts the consumer warps of every block that
 * this block's loads may reach. The ring runs on from one tile into the next. */
#pragma once

#include "plugins/common/hopper/schedule.cuh"
#include "plugins/common/hopper/wgmma.cuh"

namespace hopper
{

template <class Tile>
struct Ring {
    static constexpr int X_BYTES = Tile::rows * STEP_BYTES, Y_BYTES = Tile::columns * STEP_BYTES;
    static constexpr int STAGE_BYTES = Tile::shape().stage_bytes();

    uint32_t base, barriers;
    int stages;
    int stage = 0;
    uint32_t lap = 0; /* its parity */

    DEVICE uint32_t x() const
    {
        return base + stage * STAGE_BYTES;
    }
    DEVICE uint32_t y() const
    {
        return x() + Tile::planes * X_BYTES;
    }
    DEVICE uint32_t full() const
    {
        return barriers + stage * 16;
    }
    DEVICE uint32_t empty() const
    {
        return full() + 8;
    }

    DEVICE void advance()
    {
        if (++stage == stages) {
            stage = 0;
            lap ^= 1;
        }
    }

    /* By one whole warp. */
    DEVICE void init(const Schedule &schedule) const
    {
        Ring own = *this;
        own.stage = threadIdx.x % 32;
        if (own.stage < stages) {
            barrier_init(own.full(), PRODUCERS);
            barrier_init(own.empty(), Tile::groups * 4 * sharing_blocks(schedule));
        }
        publish_barrier_inits();
    }
};

/* A producer's whole life, in one thread. There is one for X and one for Y: a single thread cannot issue the loads
 * of a small tile as fast as they are used. */
template <class Tile>
DEVICE void produce(const Params &params, Ring<Tile> ring, bool is_y)
{
    const Schedule &schedule = params.schedule;
    const Feed &feed = params.feeds[is_y];
    const CUtensorMap *maps = params.input_maps[is_y];
    const Seat seat(schedule);

    /* X goes to the blocks of the same x, each of which fetches one part of it; likewise Y. */
    const int part = is_y ? seat.x : seat.y;
    const uint16_t sharers = feed.sharers << (cluster_rank() - part * (is_y ? 1 : schedule.cluster_x.value));
    const int plane_bytes = is_y ? ring.Y_BYTES : ring.X_BYTES;
    const uint32_t in_stage = (is_y ? Tile::planes * ring.X_BYTES : 0) + part * feed.part_bytes;
    const int inner_step = feed.mn_major ? 0 : schedule.step_elements, outer_step = schedule.step_elements - inner_step;

    int unit = cluster_index();
    Work work = work_of<Tile>(schedule, seat, unit);
    wait_for_earlier_kernels();
    for (;;) {
        const int row = is_y ? work.y : work.x, k = work.first_step * schedule.step_elements;
        Coordinates at{ feed.mn_major ? row : k,
                        (feed.mn_major ? k : row) + part * feed.part_extent,
                        { work.batch[0] * feed.batch_step[0], work.batch[1] * feed.batch_step[1],
                          work.batch[2] * feed.batch_step[2] } };
        __builtin_assume(work.steps > 0 && feed.boxes > 0);
#pragma unroll 1
        for (int step = 0; step < work.steps; step++, at.inner += inner_step, at.outer += outer_step, ring.advance()) {
            barrier_wait(ring.empty(), ring.lap ^ 1); /* passes at once on the first lap */
            barrier_arrive_expecting(ring.full(), Tile::planes * plane_bytes);
            Coordinates box_at = at;
            uint32_t to = ring.x() + in_stage;
#pragma unroll 1
            for (int box = 0; box < feed.boxes; box++, box_at.inner += feed.box_rows, to += feed.box_bytes) {
#pragma unroll
                for (int plane = 0; plane < Tile::planes; plane++) {
                    if (feed.sharers == 1)
                        tma_load(to + plane * plane_bytes, maps[plane], box_at, ring.full());
                    else
                        tma_multicast(to + plane * plane_bytes, maps[plane], box_at, ring.full(), sharers);
                }
            }
        }
        unit += cluster_count();
        if (unit >= schedule.units)
            break;
        work = work_of<Tile>(schedule, seat, unit);
    }

    /* This block must outlive the last arrivals from the others. */
    if (is_y && sharing_blocks(schedule) > 1) {
#pragma unroll 1
        for (int i = 0; i < ring.stages; i++, ring.advance())
            barrier_wait(ring.empty(), ring.lap ^ 1);
    }
}

/* A consumer warp's end of the ring. */
template <class Tile>
struct Reader : Ring<Tile> {
    uint32_t own_rows; /* the offset of its group's rows in X */
    uint32_t to_peer;  /* lane l releases stages in the l-th sharing block: this leads from a barrier to that one's */
    bool releases;

    DEVICE Reader(const Ring<Tile> &ring, const Schedule &schedule, const Seat &seat, int group) : Ring<Tile>(ring)
    {
        const int lane = threadIdx.x % 32, sharers = sharing_blocks(schedule);
        own_rows = group * Tile::blocks * BLOCK_ROWS * STEP_BYTES;
        releases = lane < sharers;
        to_peer = in_block(ring.barriers, seat.k * sharers + (releases ? lane : 0)) - ring.barriers;
    }

    /* Runs `multiply(x, y, adds)`, which issues wgmma instructions, on each of the next `steps` stages. */
    template <class Multiply>
    DEVICE void overlapped(int steps, Multiply multiply)
    {
        uint32_t previous = 0;
        __builtin_assume(steps > 0);
#pragma unroll 1
        for (int step = 0; step < steps; step++, this->advance()) {
            barrier_wait(this->full(), this->lap);
            wgmma_begin();
            multiply(this->x() + own_rows, this->y(), step > 0);
            wgmma_commit();
            wgmma_wait<1>();
            barrier_arrive_if(releases && step > 0, previous);
            previous = this->empty() + to_peer;
        }
        wgmma_wait<0>();
        barrier_arrive_if(releases, previous);
    }

    /* Likewise for a `multiply(x, y, release)` that waits for its own instructions, and then calls `release`. */
    template <class Multiply>
    DEVICE void one_by_one(int steps, Multiply multiply)
    {
#pragma unroll 1
        for (int step = 0; step < steps; step++, this->advance()) {
            barrier_wait(this->full(), this->lap);
            multiply(this->x() + own_rows, this->y(), [&] { barrier_arrive_if(releases, this->empty() + to_peer); });
        }
    }
};

} // namespace hopper
