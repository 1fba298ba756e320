/* The way between the accumulators of an unswapped tile and an aligned matrix of 16-bit values. A warp has only 16
 * outputs of each token, so the group passes each subtile through shared memory, to move whole lines. */
#pragma once

#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/predicated.cuh"
#include "plugins/layer_sm90/device/share.cuh"

namespace layer
{

/* A subtile in shared memory, with a line for each token. On one side of it a thread has its values, and on the other
 * chunks of 16 bytes. */
template <bool GATED>
struct Staging {
    static constexpr int SPAN = GATED ? 64 : 128, CHUNKS = SPAN / 16, LINES_AT_ONCE = GROUP_THREADS / CHUNKS;
    static constexpr int COUNT = GATED ? 1 : 2;

    int line, output; /* of the thread's first chunk */
    uint32_t first_chunk, first_fragment;

    DEVICE Staging()
    {
        const int thread = threadIdx.x % GROUP_THREADS, lane = thread % 32, warp = thread / 32;
        line = thread / CHUNKS, output = thread % CHUNKS * 8;
        first_chunk = gemmux_swizzled_offset(SPAN, line, 2 * output);
        first_fragment = GATED ? gemmux_swizzled_offset(SPAN, lane, 16 * warp)
                               : gemmux_swizzled_offset(SPAN, lane / 16 * 8 + lane % 8, 2 * (warp * 16 + (lane & 8)));
    }

    DEVICE uint32_t chunk(uint32_t buffer, int i) const
    {
        return buffer + first_chunk + i * LINES_AT_ONCE * SPAN;
    }

    template <gemmux_type TYPE>
    DEVICE void write(uint32_t buffer, const float *values) const
    {
        uint32_t pairs[4 * COUNT];
#pragma unroll
        for (int i = 0; i < 4 * COUNT; i++)
            pairs[i] = cvt_pair<TYPE>(values[(GATED ? 4 : 2) * i], values[(GATED ? 4 : 2) * i + 1]);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            stmatrix_x4(buffer + first_fragment + i * 16 * SPAN, pairs + 4 * i, true);
    }

    template <gemmux_type TYPE>
    DEVICE void read(uint32_t buffer, Values &values) const
    {
        static_assert(!GATED);
        uint32_t pairs[4 * COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ldmatrix_x4(buffer + first_fragment + i * 16 * SPAN, pairs + 4 * i, true);
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++)
            values[i] = float_of(TYPE, pairs[i / 2] >> i % 2 * 16 & 0xFFFF);
    }
};

/* A thread's chunks of one matrix, subtile after subtile. */
template <bool GATED>
class Chunks
{
    using Layout = Staging<GATED>;

    const Layout layout;
    const int64_t stride; /* between its chunks */
    char *address;
    int tokens_left;
    uint4 taken[Layout::COUNT] = {}; /* or ptxas would keep their registers from the kernel's start */

    template <class Use>
    DEVICE void advance(Use use)
    {
#pragma unroll
        for (int i = 0; i < Layout::COUNT; i++) {
            use(i, tokens_left > i * Layout::LINES_AT_ONCE, address);
            address = materialize(address + stride);
        }
        tokens_left -= SUBTILE_COLUMNS;
    }

  public:
    DEVICE Chunks(const Matrix &matrix, const Share<false> &share, int first_subtile = 0)
        : stride(Layout::LINES_AT_ONCE * matrix.token_stride)
    {
        const int token = first_subtile * SUBTILE_COLUMNS + layout.line;
        address = materialize(matrix.at(share.group, share.m + layout.output, share.n + token));
        tokens_left = layout.output < share.m_count ? share.n_count - token : 0;
    }

    DEVICE void copy_to(uint32_t buffer)
    {
        advance([&](int i, bool exists, char *from) { cp_async_16_if(exists, layout.chunk(buffer, i), from); });
    }

    /* They are stored during the next subtile, which hides the wait for them. */
    DEVICE void take_from(uint32_t buffer)
    {
#pragma unroll
        for (int i = 0; i < Layout::COUNT; i++)
            taken[i] = ld_shared_16(layout.chunk(buffer, i));
    }

    DEVICE void store(Eviction eviction)
    {
        advance([&](int i, bool exists, char *to) { st_global_16_if(exists, to, taken[i], eviction); });
    }
};

/* D's subtiles, through two buffers in turn. */
template <bool GATED>
class StagedStore
{
    const Eviction eviction;
    const int barrier;
    const uint32_t buffers;
    uint32_t &turn;
    Chunks<GATED> chunks;

  public:
    /* `turn` lasts from one tile into the next. */
    DEVICE StagedStore(const Block &block, const Share<false> &share, int consumer, uint32_t &turn)
        : eviction(block.params.d_eviction), barrier(GROUP_BARRIERS + consumer), buffers(block.staging(consumer)),
          turn(turn), chunks(block.params.epilogue.d, share)
    {
    }

    template <gemmux_type TYPE>
    DEVICE void put(int subtile, const Values &values)
    {
        const uint32_t buffer = buffers + (turn ^= 1) * hopper::BUFFER_BYTES;
        Staging<GATED>().template write<TYPE>(buffer, values);
        if (subtile > 0)
            chunks.store(eviction);
        bar_sync(barrier, GROUP_THREADS);
        chunks.take_from(buffer);
    }

    DEVICE void flush()
    {
        chunks.store(eviction);
    }
};

} // namespace layer
