/* How a part of D, or of C, lies in a slot: in lines of 128 bytes along the contiguous side, swizzled as TMA wants. */
#pragma once

#include "plugins/common/numeric/convert.h"
#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/tma.cuh"
#include "plugins/tensorop_sm90/lean/block.cuh"

namespace hopper::lean
{

/* Calls `copy(address, coordinates, index)` for each box of the part that starts at (x, y). */
template <class Copy>
DEVICE void for_each_box(const Output &output, uint32_t slot, int x, int y, int batch, Copy copy)
{
    TmaCoord3 at{ output.y_contiguous ? y : x, output.y_contiguous ? x : y, batch };
    __builtin_assume(output.boxes > 0);
#pragma unroll 1
    for (int box = 0; box < output.boxes; box++, slot += output.box_bytes, at.inner += output.box_length)
        copy(slot, at, box);
}

DEVICE void prefetch_d_maps(const Params &params)
{
    tma_prefetch_map(params.d_maps[0]);
    if (params.output.narrow_box > 0)
        tma_prefetch_map(params.d_maps[1]);
}

template <gemmux_type TYPE>
DEVICE float value_in_pairs(const uint32_t *pairs, int i)
{
    const uint16_t bits = pairs[i / 2] >> i % 2 * 16;
    return TYPE == GEMMUX_F16 ? gemmux_f16_to_f32(bits) : gemmux_bf16_to_f32(bits);
}

/* A consumer warp's view of its part. `piece` counts 32 columns, of which a thread has SUBTILE_VALUES values. */
template <gemmux_type TYPE, bool Y_CONTIGUOUS>
class Part
{
    uint32_t own; /* the address of this lane's first access */

    /* The accesses that cover 16 columns. */
    DEVICE uint32_t matrices(int sixteen) const
    {
        return Y_CONTIGUOUS ? (own ^ sixteen % 4 * 32) + sixteen / 4 * GROUP_ROWS * 128 : own + sixteen * 16 * 128;
    }

  public:
    static constexpr bool y_contiguous = Y_CONTIGUOUS;

    DEVICE Part(uint32_t slot, uint32_t offset) : own(slot + offset)
    {
    }

    /* Four words hold a thread's values of 16 columns. */
    DEVICE void read_pairs(int sixteen, uint32_t *pairs) const
    {
        ldmatrix_x4(matrices(sixteen), pairs, !Y_CONTIGUOUS);
    }
    DEVICE void write_pairs(int sixteen, const uint32_t *pairs) const
    {
        stmatrix_x4(matrices(sixteen), pairs, !Y_CONTIGUOUS);
    }

    DEVICE void read(int piece, float (&values)[SUBTILE_VALUES]) const
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            uint32_t pairs[4];
            read_pairs(2 * piece + half, pairs);
#pragma unroll
            for (int i = 0; i < 8; i++)
                values[8 * half + i] = value_in_pairs<TYPE>(pairs, i);
        }
    }

    DEVICE void write(int piece, const uint32_t *values) const
    {
#pragma unroll
        for (int half = 0; half < 2; half++, values += 8) {
            uint32_t pairs[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                pairs[i] = cvt_pair<TYPE>(__uint_as_float(values[2 * i]), __uint_as_float(values[2 * i + 1]));
            write_pairs(2 * piece + half, pairs);
        }
    }
};

template <bool Y_CONTIGUOUS>
class Part<GEMMUX_F32, Y_CONTIGUOUS>
{
    uint32_t own;

    DEVICE uint32_t address(int piece, int i) const
    {
        if (Y_CONTIGUOUS)
            return (own ^ i / 4 * 32) + i / 2 % 2 * 8 * 128 + piece * 32 * 128;
        return (own ^ gemmux_swizzled_offset(128, i % 2, i / 2 % 2 * 32)) + (4 * piece + i / 4) * 8 * 128;
    }

  public:
    static constexpr bool y_contiguous = Y_CONTIGUOUS;

    DEVICE Part(uint32_t slot, uint32_t offset) : own(slot + offset)
    {
    }

    DEVICE void read(int piece, float (&values)[SUBTILE_VALUES]) const
    {
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i += 1 + Y_CONTIGUOUS) {
            if constexpr (Y_CONTIGUOUS) {
                const float2 pair = shared_at<float2>(address(piece, i));
                values[i] = pair.x, values[i + 1] = pair.y;
            } else {
                values[i] = shared_at<float>(address(piece, i));
            }
        }
    }

    DEVICE void write(int piece, const uint32_t *values) const
    {
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i += 1 + Y_CONTIGUOUS) {
            if constexpr (Y_CONTIGUOUS)
                shared_at<uint2>(address(piece, i)) = { values[i], values[i + 1] };
            else
                shared_at<uint32_t>(address(piece, i)) = values[i];
        }
    }
};

/* The `offset` of a Part for this lane of a group's `warp`. */
DEVICE uint32_t offset_in_part(const Output &output, int warp)
{
    const uint32_t lane = threadIdx.x % 32;
    const bool is_f32 = output.type == GEMMUX_F32;
    /* In 16 bits a lane addresses one line of an 8 x 8 matrix, and in f32 its own first value. */
    const uint32_t x = is_f32 ? warp % 2 * 16 + lane / 4 : warp * 16 + (lane & 8);
    const uint32_t y = is_f32 ? lane % 4 * 2 : lane / 16 * 8;
    const uint32_t line = (output.y_contiguous ? x : y) + (is_f32 ? 0 : lane % 8);
    return gemmux_swizzled_offset(128, line, (output.y_contiguous ? y : x) * (is_f32 ? 4 : 2));
}

} // namespace hopper::lean
