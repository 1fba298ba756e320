/* One operand's tile in one stage of shared memory: how it lies there, gets there, and leaves for registers. */
#pragma once

#include "plugins/common/ampere/params.cuh"
#include "plugins/common/ampere/types.cuh"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/predicated.cuh"

namespace ampere
{

/* ROWS rows by one step of k, in the major order that they have in global memory: a line is a row if K_MAJOR, else
 * one index of k. A pass of a fragment load reads `width` bytes from each of 128 / width consecutive lines, so each of
 * those lines has its chunks permuted onto other banks. */
template <class ElementType, int ROWS, int STEP_BYTES, bool K_MAJOR>
struct Layout {
    using Type = ElementType;
    static constexpr int rows = ROWS;
    static constexpr bool k_major = K_MAJOR;
    static constexpr int depth = STEP_BYTES / Type::size;
    static constexpr int lines = K_MAJOR ? ROWS : depth, line_bytes = K_MAJOR ? STEP_BYTES : ROWS * Type::size;
    static constexpr int plane_bytes = ROWS * STEP_BYTES;
    static constexpr bool by_matrices = Type::size <= (K_MAJOR ? 4 : 2);
    static constexpr int width = by_matrices ? 16 : K_MAJOR ? 4 * Type::size : 32;
    static_assert(line_bytes >= 128 && (line_bytes & (line_bytes - 1)) == 0);

    static DEVICE uint32_t in_line(uint32_t line, uint32_t byte)
    {
        return line * line_bytes + (byte ^ line * width % 128);
    }

    static DEVICE uint32_t offset(uint32_t row, uint32_t k)
    {
        return K_MAJOR ? in_line(row, k * Type::size) : in_line(k, row * Type::size);
    }

    /* The offset of the sum of two positions that share no bits. All but the permuted bits of a constant become the
     * instruction's immediate. */
    static DEVICE uint32_t combine(uint32_t offset, uint32_t constant)
    {
        return (offset ^ constant % 128) + constant / 128 * 128;
    }
};

/* Where a block's share of an operand starts, and how many rows it has. */
template <int PLANES>
struct Corner {
    const char *planes[PLANES];
    int rows;

    DEVICE Corner(const Input &input, const WorkTile &place, int row, int k, int rows) : rows(rows)
    {
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++)
            planes[plane] = input.at(place, row, k, plane);
    }
};

/* A thread's share in copying an operand: the same chunk of every so many lines, in one pass for each. */
template <class TileLayout, int THREADS>
class AsyncLoad
{
    using Type = typename TileLayout::Type;
    static constexpr bool K_MAJOR = TileLayout::k_major;
    static constexpr int CHUNKS = TileLayout::line_bytes / CHUNK_BYTES, PASS_LINES = THREADS / CHUNKS;
    static constexpr int PASSES = TileLayout::lines / PASS_LINES;
    static_assert(PASS_LINES > 0 && PASSES > 0);

    const char *from[Type::planes];
    const int64_t &line_stride;
    uint32_t to;
    int room; /* from its first chunk to the operand's last row: lines if K_MAJOR, else bytes */

    static DEVICE int line()
    {
        return threadIdx.x / CHUNKS;
    }

    static DEVICE int byte()
    {
        return threadIdx.x % CHUNKS * CHUNK_BYTES;
    }

    DEVICE int64_t step_stride() const
    {
        return K_MAJOR ? TileLayout::line_bytes : TileLayout::lines * line_stride;
    }

    DEVICE uint32_t target(uint32_t stage, int plane, int pass) const
    {
        return stage + plane * TileLayout::plane_bytes +
               TileLayout::combine(to, TileLayout::in_line(pass * PASS_LINES, 0));
    }

    /* How many bytes of a pass's chunk are the operand's, given the step's depth; not limited to 0 to 16. */
    DEVICE int bytes_within(int pass, int depth) const
    {
        if (K_MAJOR)
            return pass * PASS_LINES < room ? depth * Type::size - byte() : 0;
        return pass * PASS_LINES < depth - line() ? room : 0;
    }

  public:
    DEVICE AsyncLoad(const Input &input, const Corner<Type::planes> &corner)
        : line_stride(K_MAJOR ? input.row_stride : input.col_stride), to(TileLayout::in_line(line(), byte()))
    {
#pragma unroll
        for (int plane = 0; plane < Type::planes; plane++)
            from[plane] = corner.planes[plane] + line() * line_stride + byte();
        room = K_MAJOR ? corner.rows - line() : corner.rows * Type::size - byte();
    }

    /* Goes over share `share` of SHARES of the next step, which is not the last one at an edge. What lies past the last
     * row goes to accumulators that are never stored, so it may be anything: stale, or the padding that ends a line. */
    template <int SHARES>
    DEVICE void copy_if(bool copies, uint32_t stage, int share)
    {
        const int reach = opaque(copies ? room : 0);
#pragma unroll
        for (int pass = share * PASSES / SHARES; pass < (share + 1) * PASSES / SHARES; pass++)
#pragma unroll
            for (int plane = 0; plane < Type::planes; plane++) {
                const bool wanted = (K_MAJOR ? pass * PASS_LINES : 0) < reach;
                if constexpr (Type::through_l1)
                    cp_async_cached_if<CHUNK_BYTES>(wanted, target(stage, plane, pass), from[plane]);
                else
                    cp_async_16_if(wanted, target(stage, plane, pass), from[plane]);
                from[plane] = opaque(
                    from[plane] + PASS_LINES * line_stride +
                    (K_MAJOR && pass == PASSES - 1 ? TileLayout::line_bytes - TileLayout::lines * line_stride : 0));
            }
    }

    /* Any step, `ahead` of the next one. Reads nothing but the operand's elements, and fills up with zeros. */
    DEVICE void copy_exactly(uint32_t stage, int ahead, int depth) const
    {
        const int lines_left = K_MAJOR ? room : depth - line();
#pragma unroll
        for (int plane = 0; plane < Type::planes; plane++) {
            const char *chunk = from[plane] + ahead * step_stride();
#pragma unroll 1
            for (int pass = 0; pass < PASSES; pass++, chunk += PASS_LINES * line_stride) {
                const int bytes = min(max(bytes_within(pass, depth), 0), CHUNK_BYTES);
                /* Memory checkers count a whole chunk as read, and the last line's may overhang the allocation. */
                if (bytes % CHUNK_BYTES != 0 && pass * PASS_LINES == lines_left - 1)
                    copy_16_zfill(target(stage, plane, pass), chunk, bytes);
                else
                    cp_async_16_zfill(target(stage, plane, pass), chunk, bytes);
            }
        }
    }

    /* Likewise, for 64-bit words that are aligned only to themselves. */
    DEVICE void copy_words(uint32_t stage, int ahead, int depth) const
    {
        const char *chunk = from[0] + ahead * step_stride();
#pragma unroll 2
        for (int pass = 0; pass < PASSES; pass++, chunk += PASS_LINES * line_stride) {
            cp_async_8_zfill(target(stage, 0, pass), chunk, bytes_within(pass, depth) > 0);
            cp_async_8_zfill(target(stage, 0, pass) + 8, chunk + 8, bytes_within(pass, depth) > 8);
        }
    }
};

/* A warp's view of its WARP_ROWS rows of the tile. */
template <class TileLayout, int WARP_ROWS, bool IS_A>
class Reader
{
    using Type = typename TileLayout::Type;
    static constexpr bool K_MAJOR = TileLayout::k_major;
    static constexpr int HALF_SLICE = Type::slice / 2;
    uint32_t own;

  public:
    using Fragments = typename Type::Operand[WARP_ROWS / 8];

    /* ldmatrix fills four registers in the order that the instruction wants: rows first for A, and k first for B. */
    DEVICE explicit Reader(int first_row)
    {
        const uint32_t lane = threadIdx.x % 32, within = lane % 8, odd = lane / 8 % 2, late = lane / 16;
        const uint32_t row = first_row + 8 * (IS_A ? odd : late), k = HALF_SLICE * (IS_A ? late : odd);
        if (!TileLayout::by_matrices)
            own = TileLayout::offset(first_row + lane / 4, lane % 4);
        else
            own = K_MAJOR ? TileLayout::offset(row + within, k) : TileLayout::offset(row, k + within);
    }

    /* COUNT fragments, from number `first` on. */
    template <int COUNT = WARP_ROWS / 8>
    DEVICE void load(uint32_t stage, int slice, Fragments &fragments, int first = 0) const
    {
#pragma unroll
        for (int plane = 0; plane < Type::planes; plane++) {
#pragma unroll
            for (int i = first; i < first + COUNT; i += TileLayout::by_matrices ? 2 : 1) {
                const auto address = [&](int k) {
                    return stage + plane * TileLayout::plane_bytes +
                           TileLayout::combine(own, TileLayout::offset(8 * i, slice * Type::slice + k));
                };
                auto &words = fragments[i].words[plane];
                if constexpr (TileLayout::by_matrices) {
                    auto &next = fragments[i + 1].words[plane];
                    ldmatrix_x4<!K_MAJOR>(address(0), words[0], IS_A ? next[0] : words[1], IS_A ? words[1] : next[0],
                                          next[1]);
                } else if constexpr (Type::size == 16) {
                    ld_shared(address(0), words[0], words[1]);
                } else {
                    ld_shared(address(0), words[0]);
                    ld_shared(address(HALF_SLICE), words[1]);
                }
            }
        }
    }
};

} // namespace ampere
