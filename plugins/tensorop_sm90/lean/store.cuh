/* A group's store warp. It writes the group's table, and sends off its parts of D. */
#pragma once

#include "plugins/tensorop_sm90/lean/part.cuh"
#include "plugins/tensorop_sm90/lean/terms.cuh"

namespace hopper::lean
{

DEVICE void store(const Block &block, int group)
{
    const Params &params = block.params;
    const Output &output = params.output;
    int unit = blockIdx.y;
    Block::Place place = block.rows_of(block.first_work().tile, group);
    if (group >= params.groups || !block.has_share())
        return block.await_barriers(OTHERS);
    pdl_wait();
    TableWriter table(block, group);
    table.fetch(place);
    block.await_barriers(OTHERS);
    table.publish();

    const Sharers sharers = block.sharers();
    const int own_parts = output.type == GEMMUX_F32 ? 2 : 1;
    Ring ring = block.ring();
    ring.skip(block.steps() + group * own_parts);
    for (uint32_t tile = 0;; tile++) {
        Block::Place target = place;
        if (tile == 0 && elect_one())
            prefetch_d_maps(params);
        const bool is_last = !block.advance(unit);
        if (!is_last)
            table.fetch(place = block.rows_of(block.tile_of(unit), group));

        if (elect_one()) {
            Ring slots = ring;
#pragma unroll 1
            for (int part = 0; part < own_parts; part++, target.x += output.box_length, slots.advance()) {
                for_each_box(output, slots.slot(), target.x, target.y, target.batch,
                             [&](uint32_t from, const TmaCoord3 &at, int box) {
                                 const CUtensorMap &map = params.d_maps[box == output.narrow_box];
                                 /* Here, so that nothing is left to work out after it. */
                                 mbarrier_wait(block.written(group, tile), tile / TILES_IN_FLIGHT % 2);
                                 tma_store(from, map, at, params.d_eviction);
                             });
            }
            tma_commit_stores();
        }
        __syncwarp();
        if (!is_last) {
            mbarrier_wait(block.written(group, tile), tile / TILES_IN_FLIGHT % 2); /* racecheck follows each lane */
            table.publish();
        }
        tma_wait_for_stores<0>();
        if (is_last)
            return;

        /* The warps that wrote a part have left it to this one to release its slot. */
        __syncwarp();
#pragma unroll 1
        for (int part = 0; part < own_parts; part++, ring.advance())
            sharers.arrive(ring.empty(), own_parts == 1 ? 4 : 2);
        ring.skip(block.steps() + output.parts - own_parts);
    }
}

} // namespace hopper::lean
