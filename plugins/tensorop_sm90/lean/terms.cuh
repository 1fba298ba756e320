/* How a store warp turns alpha, the scales and the bias into its group's table. */
#pragma once

#include "plugins/common/numeric/convert.h"
#include "plugins/tensorop_sm90/lean/block.cuh"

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

} // namespace hopper::lean
