/* The way from the accumulators of a swapped tile to an aligned D of 16-bit values. A warp has whole lines of its 16
 * tokens, so it sends them off by itself, two subtiles to a box, and goes on while TMA stores them. */
#pragma once

#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/tma.cuh"
#include "plugins/layer_sm90/device/share.cuh"

namespace layer
{

class BoxStore
{
    static constexpr int SPAN = 2 * BOX_OUTPUTS, LINES_AT_ONCE = 32 * 16 / SPAN;

    const Params &params;
    const int lane = threadIdx.x % 32, warp = __shfl_sync(~0U, threadIdx.x % GROUP_THREADS / 32, 0);
    const int count;
    const uint32_t buffers;
    uint32_t &turn;
    const int group, token, tokens;
    int output, outputs_left;
    bool is_open = false;

    DEVICE uint32_t buffer() const
    {
        return buffers + turn * STAGING_BYTES;
    }

    DEVICE void await_buffer() const
    {
        tma_wait_for_stores<3>();
        tma_wait_for_stores_if<1>(count <= 2);
        tma_wait_for_stores_if<0>(count == 1);
        __syncwarp();
    }

    /* TMA would write on into the next group, or into another tile's mirror image. */
    DEVICE void store_part() const
    {
        const int line = lane / 8, own = lane % 8 * 8;
        char *to = params.epilogue.d.at(group, output + own, token + line);
#pragma unroll 1
        for (int i = line; i < min(tokens, BOX_TOKENS) && own < outputs_left; i += LINES_AT_ONCE) {
            *reinterpret_cast<uint4 *>(to) = ld_shared_16(buffer() + gemmux_swizzled_offset(SPAN, i, 2 * own));
            to += LINES_AT_ONCE * params.epilogue.d.token_stride;
        }
    }

  public:
    /* It has `count` of the group's buffers, from `first` on. `turn` lasts from one tile into the next. */
    DEVICE BoxStore(const Params &params, const Share<true> &share, uint32_t first, int count, uint32_t &turn)
        : params(params), count(count), buffers(first + warp * BOX_TOKENS * SPAN), turn(turn),
          group(params.epilogue.d.group_stride ? share.group : 0), token(share.n + warp * BOX_TOKENS),
          tokens(share.n_count - warp * BOX_TOKENS), output(share.m), outputs_left(share.m_count)
    {
    }

    template <gemmux_type TYPE>
    DEVICE void put(int subtile, const Values &values)
    {
        uint32_t pairs[SUBTILE_VALUES / 2];
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES / 2; i++)
            pairs[i] = cvt_pair<TYPE>(values[2 * i], values[2 * i + 1]);
        if (subtile % 2 == 0)
            await_buffer();
        const uint32_t own = gemmux_swizzled_offset(SPAN, lane % 16, lane / 16 * 16);
#pragma unroll
        for (int i = 0; i < 2; i++)
            stmatrix_x4(buffer() + (own ^ 32 * (subtile % 2 * 2 + i)), pairs + 4 * i, false);
        is_open = true;
        if (subtile % 2 == 1)
            flush();
    }

    DEVICE void flush()
    {
        if (!is_open)
            return;
        fence_proxy_async();
        __syncwarp();
        if (tokens < BOX_TOKENS || outputs_left < BOX_OUTPUTS)
            store_part();
        else if (elect_one())
            tma_store(buffer(), params.d_map, TmaCoord3{ output, token, group }, params.d_eviction);
        __syncwarp();
        tma_commit_stores();
        turn = (turn + 1) & (count - 1);
        output += BOX_OUTPUTS, outputs_left -= BOX_OUTPUTS;
        is_open = false;
    }
};

} // namespace layer
