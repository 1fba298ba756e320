/* A storer warp empties the buffers of writer.cuh into D: by TMA or, where that cannot, by hand. It follows the
 * schedule on its own, so it knows where each buffer belongs. */
#pragma once

#include "plugins/common/hopper/exchange.cuh"
#include "plugins/common/swizzle.h"

namespace hopper
{

/* What tma_store does, for a box of ROWS rows of SPAN bytes. */
template <class Element, int SPAN, int ROWS>
DEVICE void copy_box(uint32_t from, const Output &output, int plane, const Coordinates &at)
{
    constexpr int LENGTH = SPAN / sizeof(Element), LANES = LENGTH < 32 ? LENGTH : 32, AT_ONCE = 32 / LANES, DEPTH = 8;
    constexpr bool X_CONTIGUOUS = SPAN == 128;
    const int64_t ld = X_CONTIGUOUS ? output.d.y_stride : output.d.x_stride;
    const int length = (X_CONTIGUOUS ? output.extent_x : output.extent_y) - at.inner;
    const int rows = min(ROWS, (X_CONTIGUOUS ? output.extent_y : output.extent_x) - at.outer);
    const int lane = thread_in_group() % 32;
    Element *corner = static_cast<Element *>(const_cast<void *>(output.d.planes[plane])) +
                      batch_offset(output.d, at.batch) + at.outer * ld + at.inner;
#pragma unroll 1
    for (int along = lane % LANES; along < min(LENGTH, length); along += LANES) {
        Element *to = corner + lane / LANES * ld + along;
#pragma unroll 1
        for (int row = lane / LANES; row < rows; row += DEPTH * AT_ONCE) {
            Element elements[DEPTH];
#pragma unroll
            for (int i = 0; i < DEPTH; i++)
                elements[i] =
                    shared_at<Element>(from + gemmux_swizzled_offset(SPAN, row + i * AT_ONCE, along * sizeof(Element)));
#pragma unroll
            for (int i = 0; i < DEPTH; i++, to += AT_ONCE * ld)
                if (row + i * AT_ONCE < rows)
                    *to = elements[i];
        }
    }
}

DEVICE void copy_buffer(uint32_t from, const Output &output, int plane, Coordinates at)
{
    if (is_16_bit(output.d.type)) {
        if (output.x_contiguous)
            copy_box<uint16_t, 128, 32>(from, output, plane, at);
        else
            copy_box<uint16_t, 64, 64>(from, output, plane, at);
    } else if (output.x_contiguous) {
#pragma unroll 1
        for (int box = 0; box < 2; box++, at.inner += 32)
            copy_box<uint32_t, 128, 16>(from + box * BUFFER_BYTES / 2, output, plane, at);
    } else {
        copy_box<uint32_t, 64, 64>(from, output, plane, at);
    }
}

/* Sends buffers on their way, and hands each back while the next one goes. */
class Outbox
{
    const Params &params;
    const bool two_boxes = params.output.x_contiguous && !is_16_bit(params.output.d.type);
    uint32_t in_flight = 0; /* the `empty` barrier of a buffer that TMA may still be reading */

  public:
    DEVICE explicit Outbox(const Params &params) : params(params)
    {
    }

    DEVICE void send(const Ring &buffers, int plane, Coordinates at)
    {
        barrier_wait(buffers.full(), buffers.lap);
        if (at.inner >= params.output.by_hand_from) {
            drain();
            copy_buffer(buffers.slot(), params.output, plane, at);
            return barrier_arrive_as_warp(buffers.empty());
        }
        __syncwarp(); /* every lane has seen this lap before the buffer can start another */
        if (elect_one()) {
            publish_to_tma();
            tma_store(buffers.slot(), params.d_maps[plane], at);
            at.inner += 32;
            if (two_boxes)
                tma_store(buffers.slot() + BUFFER_BYTES / 2, params.d_maps[plane], at);
            tma_commit_stores();
            tma_wait_for_stores<1>();
            barrier_arrive_if(in_flight, in_flight);
        }
        in_flight = buffers.empty();
    }

    DEVICE void drain()
    {
        if (in_flight && elect_one()) {
            tma_wait_for_stores<0>();
            barrier_arrive_if(true, in_flight);
        }
        in_flight = 0;
    }
};

/* A storer's whole life. With three groups, the first storer serves the last group too. */
template <class Tile>
DEVICE void store(const Params &params, SharedMemory<Tile> shared, int storer)
{
    const Schedule &schedule = params.schedule;
    const Seat seat(schedule);
    const bool x_contiguous = params.output.x_contiguous;
    const int buffer_columns = is_16_bit(params.output.d.type) ? SLAB_COLUMNS : SLAB_COLUMNS / 2;
    Outbox outbox(params);
    /* All groups' rings start a unit at the same place: they differ only where k is split, and there is one unit. */
    Ring start = shared.buffers(0);
#pragma unroll 1
    for (int unit = cluster_index(); unit < schedule.units; unit += cluster_count()) {
        const Work work = work_of<Tile>(schedule, seat, unit);
        const int last_batch = work.batch[2] + work.part * params.output.part_batch;
        Ring buffers = start;
#pragma unroll 1
        for (int group = storer; group < Tile::groups; group += STORERS) {
            buffers = shared.buffers(group);
            buffers.index = start.index, buffers.lap = start.lap;
#pragma unroll 1
            for (int slab = first_own_slab<Tile>(schedule, seat, group); slab < Tile::slabs;
                 slab += schedule.cluster_k) {
#pragma unroll 1
                for (int plane = 0; plane < Tile::planes; plane++) {
#pragma unroll 1
                    for (int column = 0; column < SLAB_COLUMNS; column += buffer_columns, buffers.advance()) {
                        const int x = work.x + group * GROUP_ROWS, y = work.y + slab * SLAB_COLUMNS + column;
                        outbox.send(buffers, plane,
                                    { x_contiguous ? x : y,
                                      x_contiguous ? y : x,
                                      { work.batch[0], work.batch[1], last_batch } });
                    }
                }
            }
            outbox.drain();
        }
        start = buffers;
    }
}

} // namespace hopper
