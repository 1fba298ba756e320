/* How the producer warps bring a tile's share of A or B into a stage. They share out its boxes, and ask TMA for them.
 * TMA can neither gather nor stop at the end of a group along k, so in those cases all their threads copy.
 *
 * One warp needs some four cycles for an instruction, and a step may last only 500. So all that a tile's steps share
 * is worked out beforehand. */
#pragma once

#include "plugins/common/numeric/swizzle.h"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/ptx/tma.cuh"
#include "plugins/layer_sm90/device/block.cuh"

namespace layer
{

/* In a copy, eight threads take a line of 128 bytes. */
constexpr int LINES_AT_ONCE = GROUP_THREADS / 8;

template <class Math, bool IS_A>
struct Operand {
    static constexpr Form form = Math::form;
    static constexpr bool is_x = IS_A != form.swapped, mn_major = IS_A ? form.a_mn_major : form.b_mn_major;
    static constexpr int bits = IS_A ? form.a_bits : form.b_bits, depth = IS_A ? 1 : form.b_depth();
    static constexpr int span = IS_A ? form.a_span() : STEP_BYTES, most_rows = is_x ? X_ROWS : form.max_width;
    static constexpr int offset = is_x ? 0 : form.y_offset();

    const Params &params;
    const Input &input;
    const Tile &tile;
    const int first, rows;

    DEVICE Operand(const Params &params, const Tile &tile)
        : params(params), input(IS_A ? params.a : params.b), tile(tile), first(IS_A ? tile.m : tile.n),
          rows(!IS_A  ? tile.n_count
               : is_x ? X_ROWS
                      : swapped_width(params, tile.m, tile.n + tile.n_count))
    {
    }

    /* A thread's place in a copy. */
    static DEVICE int line()
    {
        return threadIdx.x / 8;
    }
    static DEVICE int byte_in_line()
    {
        return threadIdx.x % 8 * CHUNK_BYTES;
    }
    static DEVICE uint32_t own_chunk()
    {
        return offset + gemmux_swizzled_offset(STEP_BYTES, line(), byte_in_line());
    }
};

/* One warp's boxes. A's go to the first warps, and B's to the last. A gate's alternate with those of the up weights. */
template <class Math, bool IS_A>
class Boxes
{
    using Own = Operand<Math, IS_A>;
    static constexpr int GATE_ROWS = Math::form.gate_rows;
    static constexpr int MOST = IS_A ? (GATE_ROWS ? ceil_div(X_ROWS / GATE_ROWS, PRODUCER_WARPS) : 1)
                                     : ceil_div(Own::most_rows * Own::depth / GROUPED_BOX_ROWS, PRODUCER_WARPS);

    const Input &input;
    const CUtensorMap *map;
    uint32_t to, to_step;
    int count, row, row_step, k_offset, group;

  public:
    int bytes;

    DEVICE Boxes(const Own &own, int warp) : input(own.input)
    {
        const Params &params = own.params;
        const bool is_gated = IS_A && GATE_ROWS && params.epilogue.is_gated;
        const int box_rows = own.input.box_rows, turn = IS_A ? warp : PRODUCER_WARPS - 1 - warp;
        const int in_stage = turn / Own::depth * box_rows, apart = PRODUCER_WARPS / Own::depth * box_rows;
        map = IS_A ? &params.a_maps[is_gated && warp % 2] : &params.b_map;
        to = materialize(Own::offset + (turn % Own::depth * params.y_rows + in_stage) * Own::span);
        to_step = apart * Own::span;
        row = materialize(own.first + (is_gated ? turn / 2 * box_rows : in_stage));
        row_step = is_gated ? apart / 2 : apart;
        k_offset = turn % Own::depth * STEP_BYTES / 2;
        group = materialize(own.tile.group * own.input.group_step);
        count = 0;
#pragma unroll
        for (int i = 0; i < MOST; i++)
            count += in_stage + i * apart < own.rows;
        count = materialize(count);
        bytes = count * box_rows * Own::span;
    }

    /* By one thread. */
    DEVICE void request(const Ring &ring, int k) const
    {
        const int along = (Own::bits == 4 ? k >> 1 : k) + k_offset;
#pragma unroll
        for (int i = 0; i < MOST; i++) {
            if (i >= count)
                return;
            const int across = row + i * row_step;
            tma_load(ring.slot() + to + i * to_step, *map,
                     Own::mn_major ? TmaCoord3{ across, along, group } : TmaCoord3{ along, across, group }, ring.full(),
                     input.eviction);
        }
    }
};

/* The gathered tokens of a forward product. Each is a line of B, which stays the same through the tile. */
template <class Math>
class GatheredRows
{
    using Own = Operand<Math, false>;
    static constexpr int COUNT = Own::most_rows / LINES_AT_ONCE;

    const Own &own;
    uint32_t places[COUNT];

  public:
    DEVICE explicit GatheredRows(const Own &own) : own(own)
    {
        const Tiling &tiling = own.params.tiling;
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            places[i] = in_global(tiling.gather)[own.first + min(Own::line() + i * LINES_AT_ONCE, own.rows - 1)];
#pragma unroll
        for (uint32_t &place : places)
            place = materialize(tiling.within_factor(place));
    }

    DEVICE void copy(const Ring &ring, int k) const
    {
        const int rows_left = own.rows - Own::line();
#pragma unroll
        for (int box = 0; box < Own::depth; box++) {
            const uint32_t byte = k * (Own::bits / 8) + box * STEP_BYTES + Own::byte_in_line();
            const uint32_t to = ring.slot() + Own::own_chunk() + box * own.params.y_rows * STEP_BYTES;
            const bool is_past_k = byte >= own.params.tiling.k * (Own::bits / 8);
            const char *from = materialize(own.input.data + byte);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                if ((i == 2 || i == 8) && i * LINES_AT_ONCE >= own.rows)
                    break;
                cp_async_16_or_zeros_if(i * LINES_AT_ONCE < rows_left, to + i * LINES_AT_ONCE * STEP_BYTES,
                                        from + uint64_t(places[i]) * own.input.pitch, is_past_k);
            }
        }
    }
};

/* An MN-major operand of a weight gradient, whose lines are the tokens of a step. Those past the group's end become
 * zeros, as 0 times NaN is NaN. */
template <class Math, bool IS_A>
class TokenLines
{
    using Own = Operand<Math, IS_A>;
    static constexpr int COUNT = Math::form.step / LINES_AT_ONCE, BOX_ROWS = hopper::MN_MAJOR_DEPTH;

    const Own &own;
    int indices[COUNT];

  public:
    DEVICE explicit TokenLines(const Own &own) : own(own)
    {
    }

    DEVICE void locate(int k)
    {
        const char *gather = reinterpret_cast<const char *>(own.params.tiling.gather + k + Own::line());
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const int token = k + Own::line() + i * LINES_AT_ONCE;
            indices[i] = ld_global_or<int>(own.input.is_gathered && token < own.tile.k_end,
                                           gather + i * LINES_AT_ONCE * sizeof(int), token);
        }
    }

    DEVICE void copy(const Ring &ring, int k) const
    {
        const Tiling &tiling = own.params.tiling;
        const int column = own.first + Own::byte_in_line() / 2;
        const int columns_left = min((IS_A ? tiling.m : tiling.n) - column, own.rows);
        const uint32_t last = own.input.is_gathered ? tiling.gather_extent - 1 : UINT32_MAX;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const char *from =
                own.input.data + 2 * column + uint64_t(min(uint32_t(indices[i]), last)) * own.input.pitch;
            const bool is_past_end = k + Own::line() + i * LINES_AT_ONCE >= own.tile.k_end;
#pragma unroll
            for (int box = 0; box < Own::most_rows / BOX_ROWS; box++)
                cp_async_16_or_zeros_if(box * BOX_ROWS < columns_left,
                                        ring.slot() + Own::own_chunk() +
                                            (box * BOX_ROWS + i * LINES_AT_ONCE) * STEP_BYTES,
                                        from + box * STEP_BYTES, is_past_end);
        }
    }
};

/* A step of a K-major operand of bytes, in which a group starts or ends. */
template <class Own>
DEVICE void copy_masked(const Own &own, const Ring &ring, int k, int extent)
{
    const int at = k + Own::byte_in_line();
    const auto bytes_before = [&](int end, int word) {
        return uint32_t((uint64_t(1) << 8 * min(max(end - at - 4 * word, 0), 4)) - 1);
    };
    constexpr int COUNT = Own::most_rows / LINES_AT_ONCE;
    uint32_t words[COUNT][4];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const int row = Own::line() + i * LINES_AT_ONCE;
        ld_global_16_or_zero(at < own.tile.k_end && row < own.rows && own.first + row < extent, words[i],
                             own.input.data + uint64_t(own.first + row) * own.input.pitch + at);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        const auto kept = [&](int word) {
            return words[i][word] & bytes_before(own.tile.k_end, word) & ~bytes_before(own.tile.k, word);
        };
        st_shared_16_if(Own::line() + i * LINES_AT_ONCE < own.rows,
                        ring.slot() + Own::own_chunk() + i * LINES_AT_ONCE * STEP_BYTES,
                        { kept(0), kept(1), kept(2), kept(3) });
    }
    fence_proxy_async();
}

} // namespace layer
