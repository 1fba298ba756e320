/* A group's store warp. It turns alpha, the scales and the bias into the group's table, and sends off its parts of D.
 */
#pragma once

#include "plugins/tensorop_sm90/lean/part.cuh"

namespace hopper::lean
{

/* A lane's share of COUNT entries of a table, from the loads until the group has done with the table before. */
template <int COUNT>
class Entries
{
    float scales[COUNT / 32];
    uint32_t bias[COUNT / 32];

    template <class T, class To>
    static DEVICE void load(const T *vector, int first, int count, To (&to)[COUNT / 32])
    {
        const int lane = threadIdx.x % 32;
        vector = in_global(vector) + first + lane;
#pragma unroll
        for (int i = 0; i < COUNT / 32; i++)
            if (32 * i < count - lane)
                to[i] = vector[32 * i];
    }

  public:
    DEVICE void fetch(const Side &side, gemmux_type bias_type, int first, int count)
    {
#pragma unroll
        for (int i = 0; i < COUNT / 32; i++)
            scales[i] = 1, bias[i] = 0x80000000; /* -0 changes nothing, not even a zero's sign */
        if (side.scales)
            load(side.scales, first, count, scales);
        if (side.bias && bias_type == GEMMUX_F32)
            load(static_cast<const uint32_t *>(side.bias), first, count, bias);
        else if (side.bias)
            load(static_cast<const uint16_t *>(side.bias), first, count, bias);
    }

    DEVICE void publish(const Side &side, gemmux_type bias_type, float factor, uint32_t table) const
    {
        const gemmux_type type = side.bias ? bias_type : GEMMUX_F32;
#pragma unroll
        for (int i = 0; i < COUNT / 32; i++) {
            const float addend = type == GEMMUX_F16 ? gemmux_f16_to_f32(bias[i])
                                                    : __uint_as_float(bias[i] << (type == GEMMUX_BF16 ? 16 : 0));
            shared_at<float2>(table + (32 * i + threadIdx.x % 32) * TERM_BYTES) = { factor * scales[i], addend };
        }
    }
};

class TableWriter
{
    const Block &block;
    const Terms &terms;
    const int group;
    Entries<GROUP_ROWS> rows;
    Entries<MAX_WIDTH> columns;
    float tensor_scales[2] = { 1, 1 };

  public:
    DEVICE TableWriter(const Block &block, int group) : block(block), terms(block.params.terms), group(group)
    {
#pragma unroll
        for (int i = 0; i < 2; i++)
            if (terms.tensor_scales[i])
                tensor_scales[i] = *in_global(terms.tensor_scales[i]);
    }

    /* `place` is that of the group's rows. */
    DEVICE void fetch(const Block::Place &place)
    {
        const Output &output = block.params.output;
        if (terms.passes & ~ALONG_Y)
            rows.fetch(terms.x, terms.bias_type, place.x, output.extent_x - place.x);
        if (terms.passes & ALONG_Y)
            columns.fetch(terms.y, terms.bias_type, place.y, min(output.width, output.extent_y - place.y));
    }

    DEVICE void publish() const
    {
        if (!terms.passes)
            return;
        const float factor = terms.alpha * (tensor_scales[0] * tensor_scales[1]);
        if (terms.passes & ~ALONG_Y)
            rows.publish(terms.x, terms.bias_type, factor, block.table(group));
        if (terms.passes & ALONG_Y)
            columns.publish(terms.y, terms.bias_type, terms.passes == ALONG_Y ? factor : 1,
                            block.table(group) + GROUP_ROWS * TERM_BYTES);
        mbarrier_arrive(block.table_full(group));
    }
};

DEVICE void store(const Block &block, int group)
{
    const Params &params = block.params;
    const Output &output = params.output;
    const auto rows_of = [&](const Block::Place &tile) {
        Block::Place place = block.share_of(tile);
        place.x += group * GROUP_ROWS;
        return place;
    };
    int unit = blockIdx.y;
    Block::Place place = rows_of(block.first_tile());
    block.await_barriers(false);
    if (group >= params.groups || !block.has_share())
        return;
    pdl_wait();
    TableWriter table(block, group);
    table.fetch(place);
    table.publish();

    const Sharers sharers = block.sharers();
    const int own_parts = output.type == GEMMUX_F32 ? 2 : 1;
    Ring ring = block.ring();
    ring.skip(block.steps() + group * own_parts);
    for (uint32_t tile = 0;; tile++) {
        const CUtensorMap *map = &params.d_map;
        Block::Place target = place;
        if (place.y < output.clipped_before) {
            map = &params.share_map;
            target.batch = place.y;
            target.y = output.shares.take(target.batch);
        }
        if (tile == 0 && elect_one())
            tma_prefetch_map(*map);
        const bool is_last = !block.advance(unit);
        if (!is_last)
            table.fetch(place = rows_of(block.tile_of(unit)));

        if (elect_one()) {
            Ring slots = ring;
#pragma unroll 1
            for (int part = 0; part < own_parts; part++, target.x += output.box_length, slots.advance()) {
                for_each_box(output, slots.slot(), target.x, target.y, target.batch,
                             [&](uint32_t from, const TmaCoord3 &at) {
                                 /* Here, so that nothing is left to work out after it. */
                                 mbarrier_wait(block.written(group, tile), tile / TILES_IN_FLIGHT % 2);
                                 tma_store(from, *map, at, params.d_eviction);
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
