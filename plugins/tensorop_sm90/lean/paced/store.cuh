/* A store warp of the paced kernel. It writes its group's table, serves its outbox, and publishes its partials. */
#pragma once

#include "plugins/common/ptx/predicated.cuh"
#include "plugins/tensorop_sm90/lean/paced/outbox.cuh"
#include "plugins/tensorop_sm90/lean/paced/partial.cuh"
#include "plugins/tensorop_sm90/lean/terms.cuh"

namespace hopper::lean::paced
{

/* Empties a group's outbox into D, and refills it with C. */
class StoreWarp
{
    const Params &params;
    const PacedParams &own;
    const Output &output = params.output;
    Outbox outbox;

    DEVICE TmaCoord3 corner(const Block::Place &rows, int box, int half = 0) const
    {
        const int x = rows.x + half * GROUP_ROWS / 2, y = rows.y + box * output.box_length;
        return { output.y_contiguous ? y : x, output.y_contiguous ? x : y, rows.batch };
    }

    /* A box's columns that lie within both the tile and D. */
    DEVICE int columns_of(const Block::Place &rows, int box) const
    {
        return min(min(params.width, output.extent_y - rows.y) - box * output.box_length, output.box_length);
    }

    /* Stores `lines` lines of `length` elements into a D that is too unaligned for TMA. */
    template <class Element>
    DEVICE void copy(uint32_t from, const TmaCoord3 &at, int length, int lines) const
    {
        constexpr int RUNS = 128 / sizeof(Element) / 32;
        const int lane = materialize(threadIdx.x % 32);
        char *to = in_global(own.unaligned_d) + at.batch * own.batch_stride + at.outer * own.pitch +
                   (at.inner + lane) * sizeof(Element);
#pragma unroll 1
        for (; lines > 0; lines -= 8, from += 8 * 128) {
            Element elements[8][RUNS];
#pragma unroll
            for (int i = 0; i < 8 * RUNS; i++)
                elements[i / RUNS][i % RUNS] = shared_at<Element>(
                    from + gemmux_swizzled_offset(128, i / RUNS, (i % RUNS * 32 + lane) * sizeof(Element)));
#pragma unroll
            for (int line = 0; line < 8; line++, to = materialize(to + own.pitch))
#pragma unroll
                for (int run = 0; run < RUNS; run++)
                    st_global_if(line < lines && 32 * run + lane < length, reinterpret_cast<Element *>(to) + 32 * run,
                                 elements[line][run]);
        }
    }

    DEVICE void copy(const Block::Place &rows, int box) const
    {
        const int side = output.box_length, along_y = columns_of(rows, box);
#pragma unroll 1
        for (int half = 0; half * side < GROUP_ROWS; half++) {
            const int along_x = min(output.extent_x - rows.x - half * side, side);
            const int length = output.y_contiguous ? along_y : along_x, lines = output.y_contiguous ? along_x : along_y;
            if (output.type == GEMMUX_F32)
                copy<uint32_t>(outbox.buffer + half * OUTBOX_BYTES / 2, corner(rows, box, half), length, lines);
            else
                copy<uint16_t>(outbox.buffer, corner(rows, box), length, lines);
        }
        __syncwarp();
    }

  public:
    DEVICE StoreWarp(const Block &block, const PacedParams &own, int group)
        : params(block.params), own(own), outbox(block, group)
    {
    }

    /* Hands the outbox to the group, with a box of the C of `rows` in it if it `brings_c`, and waits to get it back. */
    DEVICE void offer(bool brings_c, const Block::Place &rows, int box)
    {
        if (elect_one()) {
            tma_wait_for_stores<0>();
            mbarrier_arrive_expect_tx(outbox.ready, brings_c ? output.c_bytes : 0);
            if (brings_c)
                tma_load(outbox.buffer, params.c_map, corner(rows, box), outbox.ready, params.d_eviction);
            if (brings_c && box + 1 < output.boxes)
                tma_prefetch(params.c_map, corner(rows, box + 1));
        }
        __syncwarp();
        mbarrier_wait(outbox.written, outbox.phase);
        outbox.phase ^= 1;
        __syncwarp(); /* or a late lane could miss the phase */
    }

    DEVICE void send(const Block::Place &rows, int box, bool is_aux) const
    {
        if (own.unaligned_d)
            return copy(rows, box);
        if (!elect_one())
            return;
        const bool is_narrow = box == output.narrow_box;
        const CUtensorMap &map = !is_aux ? params.d_maps[is_narrow] : is_narrow ? own.narrow_aux_map : params.c_map;
        tma_store(outbox.buffer, map, corner(rows, box), params.d_eviction);
        if (output.type == GEMMUX_F32)
            tma_store(outbox.buffer + OUTBOX_BYTES / 2, map, corner(rows, box, 1), params.d_eviction);
        tma_commit_stores();
    }

    /* Adds the box's columns to the sums of this lane's two rows. The tile is not swapped. */
    template <gemmux_type TYPE>
    DEVICE void add_up(const Block::Place &rows, int box, float2 &sums) const
    {
        const int lane = materialize(threadIdx.x % 32), columns = columns_of(rows, box);
#pragma unroll 1
        for (int first = 0; first < columns; first += 8) {
#pragma unroll
            for (int i = 0; i < 8; i++) {
                const uint32_t stored =
                    shared_at<uint32_t>(outbox.buffer + first * 128 + gemmux_swizzled_offset(128, i, 4 * lane));
                const uint32_t pair = first + i < columns ? stored : 0;
                sums.x += value_in_pairs<TYPE>(&pair, 0), sums.y += value_in_pairs<TYPE>(&pair, 1);
            }
        }
        __syncwarp();
    }

    DEVICE void store_strip(const Block::Place &rows, float2 sums) const
    {
        const int row = rows.x + threadIdx.x % 32 * 2;
        float *strip = in_global(own.strip_sums) + int64_t(rows.y / params.width) * output.extent_x;
        if (row < output.extent_x && rows.y < output.extent_y)
            *reinterpret_cast<float2 *>(strip + row) = sums;
    }
};

/* Stores the tiles from `unit` on. Returns whether partials follow, of which `unit` is then the first. */
template <gemmux_type NARROW>
DEVICE bool store_tiles(const Block &block, const PacedParams &own, int group, int &unit)
{
    const Output &output = block.params.output;
    const bool has_c = output.c_bytes > 0;
    Block::Place rows = block.rows_of(block.first_work().tile, group);
    block.await_barriers(OTHERS);
    pdl_wait();
    TableWriter first_table(block, group);
    first_table.fetch(rows);
    first_table.publish();

    StoreWarp warp(block, own, group);
#pragma unroll 1
    for (int box = 0; has_c && box < output.boxes; box++)
        warp.offer(true, rows, box);
    if (!own.unaligned_d && elect_one())
        prefetch_d_maps(block.params);

    /* The boxes of an aux that is saved, or those that the registers cannot hold, come first. */
    const bool saves = own.aux_use == GEMMUX_AUX_SAVE;
    const int first_held = saves ? output.boxes : max(output.boxes - HELD_BOXES, 0);
    const int turns = output.boxes * (1 + saves);
    const auto box_of = [&](int turn) {
        return turn >= first_held ? turn - first_held : saves ? turn : HELD_BOXES + turn;
    };
    bool goes_on = true;
    for (bool has_next = true; has_next;) {
        const Block::Place done = rows;
        TableWriter table(block, group);
        goes_on = block.advance(unit);
        if ((has_next = goes_on && !block.is_partial(unit)))
            table.fetch(rows = block.rows_of(block.work_of(unit).tile, group));
        warp.offer(has_c && has_next, rows, box_of(0));
        if (has_next)
            table.publish(); /* the group has done with the last one */
        float2 sums = {};
#pragma unroll 1
        for (int turn = 0; turn < turns;) {
            warp.send(done, box_of(turn), saves && turn < first_held);
            if (own.strip_sums && turn >= first_held)
                warp.add_up<NARROW>(done, box_of(turn), sums);
            if (++turn < turns)
                warp.offer(has_c && has_next, rows, box_of(turn));
        }
        if (own.strip_sums)
            warp.store_strip(done, sums);
    }
    tma_wait_for_stores<0>();
    return goes_on;
}

template <gemmux_type NARROW>
DEVICE void store(const Block &block, const PacedParams &own, int group)
{
    int unit = blockIdx.y;
    if (block.is_partial(unit))
        block.await_barriers(OTHERS);
    else if (!store_tiles<NARROW>(block, own, group, unit))
        return;
    do
        Partial(block, block.index_in_tail(unit), group).publish();
    while (block.advance(unit));
}

} // namespace hopper::lean::paced
