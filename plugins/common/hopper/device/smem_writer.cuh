/* The way out for finished subtiles: a group's registers -> its ring of buffers in shared memory -> D.
 *
 *     a buffer holds      D contiguous along x                 along y
 *     16-bit values       32 rows of 128 bytes                 64 rows of 64 bytes
 *     32-bit values       2 boxes, 16 rows of 128 bytes each   64 rows of 64 bytes
 *
 * Consumers only fill buffers. Coordinates, fences and TMA, which cost a warp hundreds of cycles for each buffer,
 * are left to store.cuh. */
#pragma once

#include "plugins/common/hopper/device/ring.cuh"
#include "plugins/common/hopper/device/subtile.cuh"
#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"

namespace hopper
{

using Pairs = uint32_t[SUBTILE_VALUES / 2];

template <gemmux_type TYPE>
DEVICE void round_subtile(const float (&values)[SUBTILE_VALUES], Pairs &pairs)
{
#pragma unroll
    for (int i = 0; i < SUBTILE_VALUES / 2; i++)
        pairs[i] = cvt_pair<TYPE>(values[2 * i], values[2 * i + 1]);
}

class SmemWriter
{
    Ring buffers;
    const gemmux_type type;
    const bool x_contiguous, stages_c;
    /* Where this thread's first value goes. Within its period of 1024 bytes the swizzle is linear in XOR, so
     * constants lead from there to the rest. */
    uint32_t own;

    /* Waits until the buffer is this group's. A store warp that brings C hands it over even in the first phase. */
    DEVICE void acquire(const Ring &buffer) const
    {
        mbarrier_wait(buffer.empty(), buffer.phase ^ !stages_c);
    }

    DEVICE void release()
    {
        mbarrier_arrive_as_warp(buffers.full());
        buffers.advance();
    }

    DEVICE uint32_t address(const Ring &buffer, uint32_t span, int row, int byte) const
    {
        const uint32_t step = gemmux_swizzled_offset(span, row, byte);
        return ((buffer.slot() + own) ^ step % 1024) + step / 1024 * 1024;
    }

    DEVICE uint32_t matrices_at(int half) const
    {
        return x_contiguous ? address(buffers, 128, 16 * half, 0) : address(buffers, 64, 0, 32 * half);
    }

    DEVICE uint32_t word_at(const Ring &buffer, bool along_x, int i) const
    {
        const auto [x, y] = fragment_offset(i);
        return along_x ? address(buffer, 128, y, 4 * x) : address(buffer, 64, x, 4 * y);
    }

  public:
    DEVICE SmemWriter(const Output &output, const Ring &buffers)
        : buffers(buffers), type(output.d.type), x_contiguous(output.x_contiguous), stages_c(output.stages_c)
    {
        if (is_16_bit(type)) {
            const uint32_t thread = thread_in_group(), x = thread / 32 * 16 + thread / 8 % 2 * 8,
                           y = thread / 16 % 2 * 8;
            own = x_contiguous ? gemmux_swizzled_offset(128, y + thread % 8, 2 * x)
                               : gemmux_swizzled_offset(64, x + thread % 8, 2 * y);
        } else {
            const auto [x, y] = first_fragment_coord();
            own = x_contiguous ? gemmux_swizzled_offset(128, x / 32 * 16 + y, x % 32 * 4)
                               : gemmux_swizzled_offset(64, x, y * 4);
        }
    }

    /* The staged C of the subtile that is written next; i32 as bits. */
    DEVICE void read_c(float (&values)[SUBTILE_VALUES]) const
    {
        Ring buffer = buffers;
        if (is_16_bit(type)) {
            Pairs pairs;
            acquire(buffer);
#pragma unroll
            for (int half = 0; half < 2; half++)
                ldmatrix_x4(matrices_at(half), pairs + 4 * half, x_contiguous);
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = widen(type, pairs[i / 2] >> i % 2 * 16);
            return;
        }
#pragma unroll
        for (int half = 0; half < 2; half++, buffer.advance()) {
            acquire(buffer);
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES / 2; i++)
                values[half * SUBTILE_VALUES / 2 + i] =
                    shared_at<float>(x_contiguous ? word_at(buffer, true, i) : word_at(buffer, false, i));
        }
    }

    DEVICE void write_pairs(const Pairs &pairs)
    {
        acquire(buffers);
#pragma unroll
        for (int half = 0; half < 2; half++)
            stmatrix_x4(matrices_at(half), pairs + 4 * half, x_contiguous);
        release();
    }

    /* Values of i32 come as bits. */
    DEVICE void write_words(const float (&values)[SUBTILE_VALUES])
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float *words = values + half * SUBTILE_VALUES / 2;
            acquire(buffers);
            if (x_contiguous) {
#pragma unroll
                for (int i = 0; i < SUBTILE_VALUES / 2; i++)
                    shared_at<float>(word_at(buffers, true, i)) = words[i];
            } else {
#pragma unroll
                for (int i = 0; i < SUBTILE_VALUES / 2; i += 2)
                    shared_at<float2>(word_at(buffers, false, i)) = { words[i], words[i + 1] };
            }
            release();
        }
    }

    DEVICE void write(const float (&values)[SUBTILE_VALUES])
    {
        if (!is_16_bit(type))
            return write_words(values);
        Pairs pairs;
        if (type == GEMMUX_F16)
            round_subtile<GEMMUX_F16>(values, pairs);
        else
            round_subtile<GEMMUX_BF16>(values, pairs);
        write_pairs(pairs);
    }
};

} // namespace hopper
