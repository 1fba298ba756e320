/* A storer warp empties the buffers of writer.cuh into D: by TMA or, where that cannot, by hand. It follows the
 * schedule on its own, so it knows where each buffer belongs. If it can, it also brings C into them beforehand. */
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

/* The buffers that one group fills for one tile, and where in D each belongs. */
template <class Tile>
struct Parcels {
    int halves; /* log2 of the buffers of a slab's plane */
    int first_slab, slab_step, count;
    int x;

    DEVICE Parcels(const Params &params, const Seat &seat, const Work &work, int group)
        : halves(!is_16_bit(params.output.d.type)), first_slab(first_own_slab<Tile>(params.schedule, seat, group)),
          slab_step(params.schedule.cluster_k), count(Tile::slabs - first_slab + slab_step - 1),
          x(work.x + group * GROUP_ROWS)
    {
        params.schedule.owners.take(count);
        count = count * Tile::planes << halves;
    }

    DEVICE int plane(int parcel) const
    {
        return (parcel >> halves) % Tile::planes;
    }

    DEVICE Coordinates at(const Output &output, const Work &work, int parcel) const
    {
        const int slab = first_slab + (parcel >> halves) / Tile::planes * slab_step;
        const int y = work.y + slab * SLAB_COLUMNS + (parcel & halves) * SLAB_COLUMNS / 2;
        return { output.x_contiguous ? x : y,
                 output.x_contiguous ? y : x,
                 { work.batch[0], work.batch[1], work.batch[2] + work.part * output.part_batch } };
    }
};

/* Calls `use(address, coordinates)` for each of TMA's boxes in a buffer. */
template <class Use>
DEVICE void for_boxes(const Output &output, uint32_t buffer, Coordinates at, Use use)
{
    use(buffer, at);
    at.inner += 32;
    if (output.x_contiguous && !is_16_bit(output.d.type))
        use(buffer + BUFFER_BYTES / 2, at);
}

/* Starts a full buffer on its way to D, as one commit of the elected lane. */
DEVICE void send_buffer(const Params &params, const Ring &buffers, int plane, const Coordinates &at)
{
    barrier_wait(buffers.full(), buffers.lap);
    const bool by_hand = at.inner >= params.output.by_hand_from;
    if (by_hand)
        copy_buffer(buffers.slot(), params.output, plane, at);
    __syncwarp();
    if (elect_one()) {
        publish_to_tma();
        if (!by_hand)
            for_boxes(params.output, buffers.slot(), at,
                      [&](uint32_t box, const Coordinates &corner) { tma_store(box, params.d_maps[plane], corner); });
        tma_commit_stores();
    }
}

/* Hands a buffer to the consumers with the part of C in it that they will replace. */
DEVICE void stage_c(const Params &params, const Ring &buffers, const Coordinates &at)
{
    barrier_arrive_expecting(buffers.empty(), BUFFER_BYTES);
    for_boxes(params.output, buffers.slot(), at,
              [&](uint32_t box, const Coordinates &corner) { tma_load(box, params.c_map, corner, buffers.empty()); });
}

/* Empties a group's buffers for one tile. Each is handed back while the next one goes, unless it is to be refilled. */
template <class Tile>
DEVICE void send_parcels(const Params &params, const Work &work, const Parcels<Tile> &parcels, Ring &buffers)
{
    uint32_t in_flight = 0; /* the `empty` barrier of a buffer that TMA may still be reading */
#pragma unroll 1
    for (int parcel = 0; parcel < parcels.count; parcel++, buffers.advance()) {
        const Coordinates at = parcels.at(params.output, work, parcel);
        send_buffer(params, buffers, parcels.plane(parcel), at);
        const bool lags = !params.output.stages_c && parcel + 1 < parcels.count && params.output.by_hand_from > 0;
        if (elect_one()) {
            if (lags)
                tma_wait_for_stores<1>();
            else
                tma_wait_for_stores<0>();
            barrier_arrive_if(in_flight, in_flight);
            barrier_arrive_if(!lags && !params.output.stages_c, buffers.empty());
            if (params.output.stages_c && parcel + buffers.slots < parcels.count)
                stage_c(params, buffers, parcels.at(params.output, work, parcel + buffers.slots));
        }
        in_flight = lags ? buffers.empty() : 0;
    }
}

/* A storer's whole life. With three groups, the first storer serves the last group too. */
template <class Tile>
DEVICE void store(const Params &params, SharedMemory<Tile> shared, int storer)
{
    const Schedule &schedule = params.schedule;
    const Seat seat(schedule);
    /* All groups' rings start a unit at the same place: they differ only where k is split, and there is one unit. */
    Ring end = shared.buffers(0);
    wait_for_earlier_kernels();
#pragma unroll 1
    for (int unit = cluster_index(); unit < schedule.units; unit += cluster_count()) {
        const Work work = work_of<Tile>(schedule, seat, unit);
        const Ring start = end;
#pragma unroll 1
        for (int group = storer; group < Tile::groups && params.output.stages_c; group += STORERS) {
            const Parcels<Tile> parcels(params, seat, work, group);
            Ring buffers = shared.buffers(group).at(start);
#pragma unroll 1
            for (int parcel = 0; parcel < min(parcels.count, buffers.slots); parcel++, buffers.advance())
                if (elect_one())
                    stage_c(params, buffers, parcels.at(params.output, work, parcel));
        }
#pragma unroll 1
        for (int group = storer; group < Tile::groups; group += STORERS) {
            end = shared.buffers(group).at(start);
            send_parcels(params, work, Parcels<Tile>(params, seat, work, group), end);
        }
    }
}

} // namespace hopper
