/* A store warp empties the buffers of smem_writer.cuh into D: by TMA, or else with plain stores. It follows the
 * schedule on its own, so it knows where each buffer belongs. If it can, it also brings C into them beforehand. */
#pragma once

#include "plugins/common/hopper/device/cluster_reduce.cuh"
#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/fences.cuh"
#include "plugins/common/ptx/tma.cuh"
#include "plugins/common/ptx/warp.cuh"

namespace hopper
{

DEVICE bool has_two_boxes(const Output &output)
{
    return output.x_contiguous && !is_16_bit(output.d.type);
}

DEVICE TmaCoord second_box(TmaCoord at)
{
    at.inner += GROUP_ROWS / 2;
    return at;
}

/* What tma_store does, for a buffer of BOXES boxes, side by side, of ROWS rows of SPAN bytes. One warp issues all of
 * it, so instructions count: a lane takes every eighth row, over which the swizzle repeats, at constant offsets. */
template <class Element, int SPAN, int ROWS, int BOXES = 1>
DEVICE void copy_boxes(uint32_t from, const Output &output, int plane, const TmaCoord &at)
{
    constexpr int LENGTH = SPAN / sizeof(Element), LANES = LENGTH < 32 ? LENGTH : 32, RUNS = BOXES * LENGTH / LANES;
    constexpr bool X_CONTIGUOUS = SPAN == 128;
    const int lane = thread_in_group() % 32, along = lane % LANES;
    const int64_t ld = X_CONTIGUOUS ? output.d.y_stride : output.d.x_stride;
    const int length = (X_CONTIGUOUS ? output.extent_x : output.extent_y) - at.inner - along;
    const int rows = (X_CONTIGUOUS ? output.extent_y : output.extent_x) - at.outer;
    Element *line = static_cast<Element *>(const_cast<void *>(output.d.planes[plane])) +
                    batch_offset(output.d, at.batch) + (at.outer + lane / LANES) * ld + at.inner + along;
#pragma unroll 1
    for (int row = lane / LANES; row < 8; row += 32 / LANES, line += 32 / LANES * ld) {
        const uint32_t own = from + gemmux_swizzled_offset(SPAN, row, along * sizeof(Element));
        Element elements[ROWS / 8][RUNS];
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            const uint32_t start = BOXES > 1 ? own + run * ROWS * SPAN : own ^ run * LANES * sizeof(Element);
#pragma unroll
            for (int i = 0; i < ROWS / 8; i++)
                elements[i][run] = shared_at<Element>(start + i * 8 * SPAN);
        }
        Element *to = line;
#pragma unroll
        for (int i = 0; i < ROWS / 8; i++, to += 8 * ld) {
            materialize_global(to);
#pragma unroll
            for (int run = 0; run < RUNS; run++)
                if (run * LANES < length && 8 * i < rows - row)
                    to[run * LANES] = elements[i][run];
        }
    }
}

DEVICE void copy_buffer(uint32_t from, const Output &output, int plane, const TmaCoord &at)
{
    if (is_16_bit(output.d.type)) {
        if (output.x_contiguous)
            copy_boxes<uint16_t, 128, 32>(from, output, plane, at);
        else
            copy_boxes<uint16_t, 64, 64>(from, output, plane, at);
    } else if (output.x_contiguous) {
        copy_boxes<uint32_t, 128, 16, 2>(from, output, plane, at);
    } else {
        copy_boxes<uint32_t, 64, 64>(from, output, plane, at);
    }
}

/* The buffers that one group fills for one tile, and where in D each belongs. */
template <class Tile>
struct StoreTiles {
    int halves; /* log2 of the buffers of a subtile's plane */
    int first_subtile, subtile_step, count;
    int x;

    DEVICE StoreTiles(const Params &params, const ClusterCoord &coord, const WorkTile &work, int group)
        : halves(!is_16_bit(params.output.d.type)),
          first_subtile(first_own_subtile<Tile>(params.schedule, coord, group)),
          subtile_step(params.schedule.cluster_k.value), count(Tile::subtiles - first_subtile + subtile_step - 1),
          x(work.x + group * GROUP_ROWS)
    {
        params.schedule.cluster_k.take(count);
        count = count * Tile::planes << halves;
    }

    DEVICE int plane(int index) const
    {
        return (index >> halves) % Tile::planes;
    }

    DEVICE TmaCoord at(const Output &output, const WorkTile &work, int index) const
    {
        const int subtile = first_subtile + (index >> halves) / Tile::planes * subtile_step;
        const int y = work.y + subtile * SUBTILE_COLUMNS + (index & halves) * SUBTILE_COLUMNS / 2;
        return { output.x_contiguous ? x : y,
                 output.x_contiguous ? y : x,
                 { work.batch[0], work.batch[1], work.batch[2] + work.split * output.split_batch } };
    }
};

/* The usual case, in one thread: all goes by TMA. A buffer is handed back while the next one is on its way. This loop
 * sets the pace of the epilogue, so it steps its coordinates along and has no branch. */
template <class Tile, bool TWO_BOXES>
DEVICE void store_by_tma(const Params &params, const WorkTile &work, const StoreTiles<Tile> &tiles, Ring buffers)
{
    TmaCoord at = tiles.at(params.output, work, 0);
    const int along_outer = params.output.x_contiguous, along_inner = 1 - along_outer;
    const int half = tiles.halves * SUBTILE_COLUMNS / 2;
    uint32_t in_flight = 0; /* the `empty` barrier of a buffer that TMA may still be reading */
#pragma unroll 1
    for (int index = 0; index < tiles.count; index++, buffers.advance()) {
        const CUtensorMap &map = params.d_maps[tiles.plane(index)];
        mbarrier_wait(buffers.full(), buffers.phase);
        fence_proxy_async();
        tma_store(buffers.slot(), map, at, params.output.eviction);
        if constexpr (TWO_BOXES)
            tma_store(buffers.slot() + BUFFER_BYTES / 2, map, second_box(at), params.output.eviction);
        tma_commit_stores();
        tma_wait_for_stores<1>();
        mbarrier_arrive_if(in_flight, in_flight);
        in_flight = buffers.empty();

        const bool ends_subtile = tiles.plane(index) == Tile::planes - 1;
        const int step = ~index & tiles.halves ? half : ends_subtile * tiles.subtile_step * SUBTILE_COLUMNS - half;
        at.inner += step * along_inner, at.outer += step * along_outer;
    }
    tma_wait_for_stores<0>();
    mbarrier_arrive_if(in_flight, in_flight);
}

/* In one thread: hands a buffer to the consumers with the part of C in it that they will replace. */
DEVICE void stage_c(const Params &params, const Ring &buffers, const TmaCoord &at)
{
    mbarrier_arrive_expect_tx(buffers.empty(), BUFFER_BYTES);
    tma_load(buffers.slot(), params.c_map, at, buffers.empty());
    if (has_two_boxes(params.output))
        tma_load(buffers.slot() + BUFFER_BYTES / 2, params.c_map, second_box(at), buffers.empty());
}

/* Any case, in a whole warp. */
template <class Tile>
DEVICE void store_any(const Params &params, const WorkTile &work, const StoreTiles<Tile> &tiles, Ring buffers)
{
    const Output &output = params.output;
#pragma unroll 1
    for (int index = 0; index < tiles.count; index++, buffers.advance()) {
        const TmaCoord at = tiles.at(output, work, index);
        const bool without_tma = at.inner >= output.without_tma_from;
        mbarrier_wait(buffers.full(), buffers.phase);
        if (without_tma)
            copy_buffer(buffers.slot(), output, tiles.plane(index), at);
        __syncwarp();
        if (elect_one()) {
            if (!without_tma || output.stages_c)
                fence_proxy_async();
            if (!without_tma) {
                const CUtensorMap &map = params.d_maps[tiles.plane(index)];
                tma_store(buffers.slot(), map, at, params.output.eviction);
                if (has_two_boxes(output))
                    tma_store(buffers.slot() + BUFFER_BYTES / 2, map, second_box(at), params.output.eviction);
                tma_commit_stores();
                tma_wait_for_stores<0>();
            }
            if (!output.stages_c)
                mbarrier_arrive_if(true, buffers.empty());
            else if (index + buffers.slots < tiles.count)
                stage_c(params, buffers, tiles.at(output, work, index + buffers.slots));
        }
    }
}

/* Fills the buffers with the first parts of C, while the groups still multiply. */
template <class Tile>
DEVICE void stage_first_c(const Params &params, const WorkTile &work, const StoreTiles<Tile> &tiles, Ring buffers)
{
#pragma unroll 1
    for (int index = 0; index < min(tiles.count, buffers.slots); index++, buffers.advance())
        if (elect_one())
            stage_c(params, buffers, tiles.at(params.output, work, index));
}

/* Calls `prepare` for each of this store warp's groups, then `send` for each, tile after tile. With three groups, the
 * first store warp serves the last group too. */
template <class Tile, class Scheduler, class Prepare, class Send>
DEVICE void follow_groups(const Params &params, const Scheduler &scheduler, SharedMemory<Tile> shared, int store_warp,
                          Prepare prepare, Send send)
{
    const ClusterCoord coord(params.schedule);
    /* All groups' rings start a unit at the same place: they differ only where k is split, and there is one unit. */
    Ring start = shared.buffers(0);
#pragma unroll 1
    for (int unit = cluster_index(); unit < scheduler.units(); unit += cluster_count()) {
        const WorkTile work = scheduler.template work_tile<Tile>(coord, unit);
        const auto for_groups = [&](auto use) {
#pragma unroll 1
            for (int group = store_warp; group < Tile::groups; group += STORE_WARPS)
                use(work, StoreTiles<Tile>(params, coord, work, group), shared.buffers(group).at(start));
        };
        for_groups(prepare);
        for_groups(send);
        start.skip(Tile::shape().subtiles() << !is_16_bit(params.output.d.type));
    }
}

/* All the work of a store warp. */
template <class Tile, class Scheduler>
DEVICE void store(const Params &params, const Scheduler &scheduler, SharedMemory<Tile> shared, int store_warp)
{
    const Output &output = params.output;
    pdl_wait();
    if (output.stages_c || output.without_tma_from != INT32_MAX) {
        const auto prepare = [&](const auto &...tile) {
            if (output.stages_c)
                stage_first_c(params, tile...);
        };
        follow_groups(params, scheduler, shared, store_warp, prepare,
                      [&](const auto &...tile) { store_any(params, tile...); });
    } else if (elect_one()) {
        const auto send = [&](const auto &...tile) {
            if (has_two_boxes(output))
                store_by_tma<Tile, true>(params, tile...);
            else
                store_by_tma<Tile, false>(params, tile...);
        };
        follow_groups(
            params, scheduler, shared, store_warp, [](const auto &...) {}, send);
    }
}

} // namespace hopper
