/* The epilogue's subtiles of 64 x 32 accumulators, and how threads read C, biases and scales for them. */
#pragma once

#include "plugins/common/hopper/device/tile_scheduler.cuh"
#include "plugins/common/numeric/convert.h"
#include "plugins/common/ptx/load_store.cuh"

namespace hopper
{

/* Where a subtile lies in D. */
struct SubtileCoord {
    int x, y;
    int batch[GEMMUX_BATCH_MODES];
};

/* Volatile, or all that follows from it is hoisted out of the loops, and holds registers that the accumulators need. */
DEVICE uint32_t thread_in_group()
{
    uint32_t thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    return thread % GROUP_THREADS;
}

/* Where in a subtile this thread's first accumulator lies, and how far its accumulator i is from that. */
struct FragmentCoord {
    int x, y;
};

DEVICE FragmentCoord first_fragment_coord()
{
    const uint32_t thread = thread_in_group();
    return { int(thread / 32 * 16 + thread % 32 / 4), int(thread % 4 * 2) };
}

DEVICE constexpr FragmentCoord fragment_offset(int i)
{
    return { i / 2 % 2 * 8, i / 4 * 8 + i % 2 };
}

DEVICE int64_t batch_offset(const Strided &operand, const int (&batch)[GEMMUX_BATCH_MODES])
{
    return batch[0] * operand.batch_stride[0] + batch[1] * operand.batch_stride[1] + batch[2] * operand.batch_stride[2];
}

DEVICE bool is_16_bit(gemmux_type type)
{
    return type == GEMMUX_F16 || type == GEMMUX_BF16;
}

DEVICE float widen(gemmux_type type, uint16_t bits)
{
    return type == GEMMUX_F16 ? gemmux_f16_to_f32(bits) : gemmux_bf16_to_f32(bits);
}

/* The values of a 16-bit or 32-bit operand at this thread's first COUNT accumulators; those of i32 as bits. A COUNT of
 * 2 gives one for each of its rows instead. Past the edge of D they are zero. */
template <int COUNT>
DEVICE void gather(const Strided &operand, const Output &output, const SubtileCoord &place, float (&values)[COUNT],
                   int plane = 0)
{
    const FragmentCoord first = first_fragment_coord();
    const int x = place.x + first.x, y = place.y + first.y;
    const int64_t origin = batch_offset(operand, place.batch) + x * operand.x_stride + y * operand.y_stride;
    const auto read = [&](auto *corner) {
#pragma unroll
        for (int row = 0; row < 2; row++) {
            const int columns = x + 8 * row < output.extent_x ? output.extent_y - y : 0;
            auto *element = corner + 8 * row * operand.x_stride;
#pragma unroll
            for (int column = 0; column < COUNT / 2; column++) {
                const int i = COUNT == 2 ? row : column / 2 * 4 + row * 2 + column % 2;
                values[i] = __uint_as_float(column / 2 * 8 + column % 2 < columns ? *element : 0);
                element += (column % 2 ? 7 : 1) * operand.y_stride;
                materialize_global(element);
            }
        }
    };
    if (!is_16_bit(operand.type))
        return read(static_cast<const uint32_t *>(operand.planes[plane]) + origin);
    read(static_cast<const uint16_t *>(operand.planes[plane]) + origin);
#pragma unroll
    for (float &value : values)
        value = widen(operand.type, __float_as_uint(value));
}

/* Starts a group's rows of C on their way into L2, so that `gather` finds them there after the main loop. */
template <class Tile>
DEVICE void prefetch_c(const Strided &c, const Output &output, const SubtileCoord &place)
{
    const int size = is_16_bit(c.type) ? 2 : 4, line = 128 / size;
    const int rows = min(GROUP_ROWS, output.extent_x - place.x),
              columns = min(Tile::columns, output.extent_y - place.y);
    const int length = output.x_contiguous ? rows : columns, runs = output.x_contiguous ? columns : rows;
    const int64_t origin = batch_offset(c, place.batch) + place.x * c.x_stride + place.y * c.y_stride;
#pragma unroll 1
    for (int run = thread_in_group(); run < runs; run += GROUP_THREADS) {
        const int64_t start = origin + run * (output.x_contiguous ? c.y_stride : c.x_stride);
#pragma unroll 1
        for (int i = 0; i < length; i += line) {
#pragma unroll
            for (int plane = 0; plane < Tile::planes; plane++)
                prefetch_l2(static_cast<const char *>(c.planes[plane]) + (start + i) * size);
        }
    }
}

} // namespace hopper
