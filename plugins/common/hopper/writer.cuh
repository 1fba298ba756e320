/* A warpgroup's way out for finished slabs: registers -> a small ring of buffers in shared memory -> D.
 *
 *     a buffer holds      D contiguous along x                 along y
 *     16-bit values       32 rows of 128 bytes                 64 rows of 64 bytes
 *     32-bit values       2 boxes, 16 rows of 128 bytes each   64 rows of 64 bytes
 *
 * TMA empties a buffer while the group goes on. If D is unaligned the threads do, a row at a time. */
#pragma once

#include "plugins/common/hopper/slab.cuh"
#include "plugins/common/swizzle.h"

namespace hopper
{

template <gemmux_type TYPE>
DEVICE uint32_t round_pair(float low, float high)
{
    uint32_t pair;
    if constexpr (TYPE == GEMMUX_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

using Pairs = uint32_t[SLAB_SUMS / 2];

template <gemmux_type TYPE>
DEVICE void round_slab(const float (&values)[SLAB_SUMS], Pairs &pairs)
{
#pragma unroll
    for (int i = 0; i < SLAB_SUMS / 2; i++)
        pairs[i] = round_pair<TYPE>(values[2 * i], values[2 * i + 1]);
}

template <class Tile>
class Writer
{
    static constexpr int BUFFERS = Tile::shape().buffers();

    const Params &params;
    const uint32_t buffers;
    const int warp;   /* in the block, and uniform */
    const bool leads; /* this thread issues the group's stores */
    uint32_t written = 0;

    DEVICE uint32_t buffer() const
    {
        return buffers + written % BUFFERS * BUFFER_BYTES;
    }
    DEVICE bool x_contiguous() const
    {
        return params.output.x_contiguous;
    }
    DEVICE void sync_group() const
    {
        sync_threads(1 + warp / 4, GROUP_THREADS);
    }

    DEVICE void stage_pairs(const Pairs &pairs) const
    {
        const int lane = threadIdx.x % 32, x = warp % 4 * 16 + lane / 8 % 2 * 8, y = lane / 16 * 8;
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const uint32_t offset = x_contiguous() ? gemmux_swizzled_offset(128, y + 16 * half + lane % 8, 2 * x)
                                                   : gemmux_swizzled_offset(64, x + lane % 8, 2 * (y + 16 * half));
            store_matrices(buffer() + offset, pairs + 4 * half, x_contiguous());
        }
    }

    DEVICE void stage_words(const float *values) const
    {
        const Spot first = first_spot();
#pragma unroll
        for (int i = 0; i < SLAB_SUMS / 2; i += 2) {
            const uint32_t x = first.x + spot_offset(i).x, y = first.y + spot_offset(i).y;
            if (x_contiguous()) {
                shared_at<float>(buffer() + gemmux_swizzled_offset(128, x / 32 * 16 + y, x % 32 * 4)) = values[i];
                shared_at<float>(buffer() + gemmux_swizzled_offset(128, x / 32 * 16 + y + 1, x % 32 * 4)) =
                    values[i + 1];
            } else {
                shared_at<float2>(buffer() + gemmux_swizzled_offset(64, x, y * 4)) = { values[i], values[i + 1] };
            }
        }
    }

    /* One barrier shows both that this buffer is written and that the next one has been read. */
    template <class Element>
    DEVICE void send(const Place &place, int plane)
    {
        publish_to_tma();
        if (leads)
            tma_wait_for_stores<BUFFERS - 2>();
        sync_group();
        if (leads) {
            Coordinates at{ x_contiguous() ? place.x : place.y,
                            x_contiguous() ? place.y : place.x,
                            { place.batch[0], place.batch[1], place.batch[2] } };
            tma_store(buffer(), params.d_maps[plane], at);
            if (sizeof(Element) == 4 && x_contiguous()) {
                at.inner += 32;
                tma_store(buffer() + BUFFER_BYTES / 2, params.d_maps[plane], at);
            }
            tma_commit_stores();
        }
        written++;
    }

    /* Each thread takes one place along the contiguous side, in every so many rows of the buffer. */
    template <class Element, bool X_CONTIGUOUS>
    DEVICE void copy_rows(const Place &place, int plane) const
    {
        constexpr int SIZE = sizeof(Element), SPAN = X_CONTIGUOUS ? 128 : 64;
        constexpr int LENGTH = X_CONTIGUOUS ? BLOCK_ROWS : SPAN / SIZE, ROWS = BUFFER_BYTES / SIZE / LENGTH;
        constexpr int AT_ONCE = GROUP_THREADS / LENGTH;
        const Output &output = params.output;
        const uint32_t thread = thread_in_group();
        const int along = thread % LENGTH, first_row = thread / LENGTH;
        const int x = place.x + (X_CONTIGUOUS ? along : first_row), y = place.y + (X_CONTIGUOUS ? first_row : along);
        const int rows_left = x >= output.extent_x || y >= output.extent_y ? 0
                              : X_CONTIGUOUS                               ? output.extent_y - y
                                                                           : output.extent_x - x;
        const int64_t ld = X_CONTIGUOUS ? output.d.y_stride : output.d.x_stride;
        Element *to = static_cast<Element *>(const_cast<void *>(output.d.planes[plane])) +
                      batch_offset(output.d, place) + x * output.d.x_stride + y * output.d.y_stride;
        const int box_row = along * SIZE / SPAN * ROWS + first_row, byte = along * SIZE % SPAN;

        Element elements[ROWS / AT_ONCE];
#pragma unroll
        for (int row = 0; row < ROWS; row += AT_ONCE)
            elements[row / AT_ONCE] = shared_at<Element>(buffer() + gemmux_swizzled_offset(SPAN, box_row + row, byte));
#pragma unroll
        for (int row = 0; row < ROWS; row += AT_ONCE, to += AT_ONCE * ld)
            if (row < rows_left)
                *to = elements[row / AT_ONCE];
    }

    template <class Element>
    DEVICE void flush(const Place &place, int plane)
    {
        if (params.output.by_tma)
            return send<Element>(place, plane);
        sync_group();
        if (x_contiguous())
            copy_rows<Element, true>(place, plane);
        else
            copy_rows<Element, false>(place, plane);
        written++;
    }

  public:
    DEVICE Writer(const Params &params, uint32_t staging, int warp)
        : params(params), buffers(staging + warp / 4 * BUFFERS * BUFFER_BYTES), warp(warp),
          leads(elect_one() && warp % 4 == 0)
    {
    }

    /* For an aligned 16-bit D only. */
    DEVICE void write_pairs(const Pairs &pairs, const Place &place, int plane)
    {
        stage_pairs(pairs);
        send<uint16_t>(place, plane);
    }

    /* For any D. Values of i32 come as bits. */
    DEVICE void write(const float (&values)[SLAB_SUMS], Place place, int plane)
    {
        if (is_16_bit(params.output.d.type)) {
            Pairs pairs;
            if (params.output.d.type == GEMMUX_F16)
                round_slab<GEMMUX_F16>(values, pairs);
            else
                round_slab<GEMMUX_BF16>(values, pairs);
            stage_pairs(pairs);
            flush<uint16_t>(place, plane);
            return;
        }
#pragma unroll
        for (int half = 0; half < 2; half++, place.y += SLAB_COLUMNS / 2) {
            stage_words(values + half * SLAB_SUMS / 2);
            flush<uint32_t>(place, plane);
        }
    }

    /* Shared memory must outlive the stores that read it. */
    DEVICE void finish() const
    {
        if (leads)
            tma_wait_for_stores<0>();
    }
};

} // namespace hopper
