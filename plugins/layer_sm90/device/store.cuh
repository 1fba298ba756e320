/* How a consumer group's results reach D, and how C reaches the group, a subtile of 64 x 32 at a time. */
#pragma once

#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/predicated.cuh"
#include "plugins/layer_sm90/device/block.cuh"

namespace layer
{

/* A thread's share of a subtile, in wgmma's order. A gated subtile has results only for the first of its two rows. */
using Values = float[SUBTILE_VALUES];

/* A group's share of a tile. */
template <bool SWAPPED>
struct Share {
    int group; /* of the product */
    int m, m_count, n, n_count;

    static DEVICE Share of(const Params &params, const Header &tile, int consumer)
    {
        const int m = tile.m + (SWAPPED ? 0 : consumer * (params.tiling.tile_m >> 1));
        const int n = tile.n + (SWAPPED ? consumer * GROUP_ROWS : 0);
        const int m_end = SWAPPED && params.finish == MIRRORED ? tile.n + tile.n_count : params.tiling.m;
        return { tile.group, m, min(m_end - m, params.tiling.tile_m >> !SWAPPED), n,
                 SWAPPED ? min(tile.n + tile.n_count - n, GROUP_ROWS) : tile.n_count };
    }

    /* It leaves out the block on the diagonal, which is computed whole. */
    DEVICE Share<!SWAPPED> mirror_image() const
    {
        return SWAPPED ? Share<!SWAPPED>{ group, n, n_count, m, min(m_count, (n & -X_ROWS) - m) }
                       : Share<!SWAPPED>{ group, n, min(n_count, (m & -X_ROWS) - n), m, m_count };
    }

    DEVICE int rows() const
    {
        return SWAPPED ? n_count : m_count;
    }
    DEVICE int columns() const
    {
        return rows() <= 0 ? 0 : SWAPPED ? m_count : n_count;
    }
};

/* A subtile of 16-bit values in shared memory, with a line for each token. On one side of it a thread has its values,
 * and on the other chunks of 16 aligned bytes. */
template <bool SWAPPED, bool GATED>
struct Staging {
    static constexpr int SPAN = SWAPPED || GATED ? 64 : 128, CHUNKS = SPAN / 16, LINES_AT_ONCE = GROUP_THREADS / CHUNKS;
    static constexpr int COUNT = GATED ? 1 : 2;

    int line, output; /* of the thread's first chunk */
    uint32_t first_chunk, fragments[2];

    DEVICE Staging()
    {
        const int thread = threadIdx.x % GROUP_THREADS, lane = thread % 32, warp = thread / 32;
        const int x = warp * 16 + (lane & 8), y = lane / 16 * 8;
        line = thread / CHUNKS, output = thread % CHUNKS * 8;
        first_chunk = gemmux_swizzled_offset(SPAN, line, 2 * output);
        fragments[0] = GATED ? gemmux_swizzled_offset(SPAN, lane, 16 * warp)
                             : gemmux_swizzled_offset(SPAN, (SWAPPED ? x : y) + lane % 8, 2 * (SWAPPED ? y : x));
        fragments[1] = SWAPPED ? fragments[0] ^ 32 : fragments[0] + 16 * SPAN;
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
            stmatrix_x4(buffer + fragments[i], pairs + 4 * i, !SWAPPED);
    }

    template <gemmux_type TYPE>
    DEVICE void read(uint32_t buffer, Values &values) const
    {
        static_assert(!GATED);
        uint32_t pairs[4 * COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ldmatrix_x4(buffer + fragments[i], pairs + 4 * i, !SWAPPED);
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++)
            values[i] = float_of(TYPE, pairs[i / 2] >> i % 2 * 16 & 0xFFFF);
    }
};

/* Passes subtiles through that to D. Their chunks leave during the next subtile, which hides the wait for them. */
template <bool SWAPPED, bool GATED>
class StagedStore
{
    using Layout = Staging<SWAPPED, GATED>;

    const Layout layout;
    const int barrier;
    const uint32_t staging;
    uint32_t &parity;
    char *to;
    int64_t token_stride;
    int tokens_left, outputs_left;
    uint4 chunks[Layout::COUNT];

  public:
    /* `parity` tells the group's two buffers apart, from one tile into the next. */
    DEVICE StagedStore(const Block &block, const Share<SWAPPED> &share, int consumer, uint32_t &parity)
        : barrier(GROUP_BARRIERS + consumer), staging(block.staging(consumer)), parity(parity),
          to(materialize(block.params.epilogue.d.at(share.group, share.m + layout.output, share.n + layout.line))),
          token_stride(block.params.epilogue.d.token_stride), tokens_left(share.n_count - layout.line),
          outputs_left(share.m_count - layout.output)
    {
    }

    template <gemmux_type TYPE>
    DEVICE void put(const Values &values, bool is_first)
    {
        const uint32_t buffer = staging + (parity ^= 1) * hopper::BUFFER_BYTES;
        layout.template write<TYPE>(buffer, values);
        if (!is_first)
            flush();
        bar_sync(barrier, GROUP_THREADS);
#pragma unroll
        for (int i = 0; i < Layout::COUNT; i++)
            chunks[i] = ld_shared_16(layout.chunk(buffer, i));
    }

    DEVICE void flush()
    {
#pragma unroll
        for (int i = 0; i < Layout::COUNT; i++)
            st_global_if(outputs_left > 0 && tokens_left > i * Layout::LINES_AT_ONCE,
                         reinterpret_cast<uint4 *>(to + i * Layout::LINES_AT_ONCE * token_stride), chunks[i]);
        to += SWAPPED ? 2 * SUBTILE_COLUMNS : SUBTILE_COLUMNS * token_stride;
        (SWAPPED ? outputs_left : tokens_left) -= SUBTILE_COLUMNS;
    }
};

/* A thread's own elements of C or D, of any type and alignment. In f32 a warp covers whole sectors. */
template <bool SWAPPED>
class Elements
{
    const Matrix &matrix;
    const bool has_pairs;
    char *first;
    int rows_left, columns_left;

    /* Calls `use(i, its address, whether it exists)` for every STEP-th value of a subtile. */
    template <int SIZE, int STEP = 1, class Use>
    DEVICE void for_each(int subtile, Use use) const
    {
        const int64_t row_stride = SWAPPED ? matrix.token_stride : SIZE,
                      column_stride = SWAPPED ? SIZE : matrix.token_stride;
        const int left = columns_left - subtile * SUBTILE_COLUMNS;
        char *start = first + subtile * SUBTILE_COLUMNS * column_stride;
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i += STEP) {
            const int row = i / 2 % 2 * 8, column = i / 4 * 8 + i % 2;
            use(i, in_global(start) + row * row_stride + column * column_stride, row < rows_left && column < left);
        }
    }

  public:
    DEVICE Elements(const Params &params, const Matrix &matrix, const Share<SWAPPED> &share)
        : matrix(matrix), has_pairs(SWAPPED && params.has_pairs)
    {
        const bool is_gated = !SWAPPED && params.epilogue.is_gated;
        const int row = threadIdx.x % GROUP_THREADS / 32 * (is_gated ? 8 : 16) + threadIdx.x % 32 / 4,
                  column = threadIdx.x % 4 * 2;
        first = matrix.at(share.group, share.m + (SWAPPED ? column : row), share.n + (SWAPPED ? row : column));
        rows_left = min(share.rows() - row, is_gated ? 1 : 16), columns_left = share.columns() - column;
    }

    /* Nothing waits for the bits until they are used. */
    DEVICE void fetch(int subtile, uint32_t (&bits)[SUBTILE_VALUES]) const
    {
        if (matrix.type != GEMMUX_F32)
            for_each<2>(subtile,
                        [&](int i, char *from, bool exists) { bits[i] = ld_global_or<uint16_t>(exists, from, 0); });
        else if (has_pairs)
            for_each<4, 2>(subtile, [&](int i, char *from, bool exists) { ld_global_8_if(exists, bits + i, from); });
        else
            for_each<4>(subtile,
                        [&](int i, char *from, bool exists) { bits[i] = ld_global_or<uint32_t>(exists, from, 0); });
    }

    DEVICE void store(int subtile, const Values &values) const
    {
        const auto narrow = [&](int i) {
            return matrix.type == GEMMUX_F16 ? gemmux_f32_to_f16(values[i]) : gemmux_f32_to_bf16(values[i]);
        };
        if (matrix.type != GEMMUX_F32)
            for_each<2>(subtile, [&](int i, char *to, bool exists) {
                st_global_if(exists, reinterpret_cast<uint16_t *>(to), narrow(i));
            });
        else if (has_pairs)
            for_each<4, 2>(subtile, [&](int i, char *to, bool exists) {
                st_global_if(exists, reinterpret_cast<double *>(to),
                             __hiloint2double(__float_as_int(values[i + 1]), __float_as_int(values[i])));
            });
        else
            for_each<4>(subtile, [&](int i, char *to, bool exists) {
                st_global_if(exists, reinterpret_cast<uint32_t *>(to), __float_as_uint(values[i]));
            });
    }
};

} // namespace layer
