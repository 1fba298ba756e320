/* Copies an input into shared memory, a stage at a time, and finds its elements there. */
#pragma once

#include "plugins/skinny/params.cuh"
#include "plugins/skinny/ptx.cuh"

namespace skinny
{

/* Computes a value here and now. Left to itself, the compiler works out addresses where they are used: in
 * every lap of a loop, or at the kernel's end, when time is dearest. */
DEVICE uint32_t settled(uint32_t value)
{
    asm volatile("" : "+r"(value));
    return value;
}

/* Where a byte of a line lies in a panel. The chunks of every 128 bytes are shuffled, so that the same chunk of eight
 * neighbouring lines, or groups of lines, lies in all banks. */
DEVICE uint32_t offset_in_line(const Panel &panel, int line, int byte)
{
    const uint32_t in_box = (line << panel.log_span) + (byte & ((1 << panel.log_span) - 1));
    return (byte >> panel.log_span) * panel.box_bytes + (in_box ^ (in_box >> panel.swizzle_shift & 0x70));
}

/* The same for an element of SIZE bytes, `across` along x or y, and then so many lines further. */
template <int SIZE>
DEVICE uint32_t offset_of(const Panel &panel, int across, int k, int lines = 0)
{
    return offset_in_line(panel, (panel.k_major ? across : k) + lines, (panel.k_major ? k : across) * SIZE);
}

/* One thread's piece of each stage: the same chunk of four lines, one from each quarter of the panel. A block has as
 * many threads as the large panel has pieces. Whatever lies past the end of k becomes zero. What lies past the tile's
 * edge is left as it is, since it only reaches sums that nobody wants. */
template <int SIZE, Reuse REUSE>
class Copier
{
    const Panel &panel;
    const char *from;
    int64_t offset;
    uint32_t to[PIECE_LINES];
    int lines, bytes; /* of the piece, that lie in the tile */
    int first_k;      /* of the piece, in its stage */
    int last_line;    /* which of its lines, if they run along k, is the matrix's last; -1 for none */

    /* How much of k there is from the start of a line's chunk, if so much lies `ahead` of the stage's start. */
    DEVICE int k_left(int line, int ahead) const
    {
        return ahead - first_k - line * panel.quarter_k;
    }

    /* What may be read of that chunk. Of a line along x, it is all or nothing. */
    DEVICE int bytes_of(int line, int ahead) const
    {
        return max(min(k_left(line, ahead) * (panel.k_major ? SIZE : CHUNK), bytes), 0);
    }

    /* cp.async cannot move 2 bytes, so this goes through registers. */
    DEVICE void copy_halves(uint32_t stage, int ahead) const
    {
        uint32_t halves[PIECE_LINES][CHUNK / 2];
#pragma unroll
        for (int line = 0; line < PIECE_LINES; line++) {
            const int count = line < lines ? bytes_of(line, ahead) / 2 : 0;
            const char *chunk = from + line * panel.hop;
#pragma unroll
            for (int i = 0; i < CHUNK / 2; i++)
                halves[line][i] = load_half_if(i < count, chunk + 2 * i);
        }
#pragma unroll
        for (int line = 0; line < PIECE_LINES; line++) {
            const auto pair = [&](int i) { return __byte_perm(halves[line][i], halves[line][i + 1], 0x5410); };
            if (line < lines)
                shared_at<uint4>(stage + to[line]) = { pair(0), pair(2), pair(4), pair(6) };
        }
    }

    /* Memory checkers count all of a padded copy as read, and in the matrix's last line that may overhang the
     * allocation. So the part of a chunk that ends that line goes byte by byte. */
    DEVICE void copy_ragged(uint32_t stage, int ahead) const
    {
        constexpr int WORD = SIZE == 8 ? 8 : 4;
        uint32_t last_to = 0;
        const char *last_from = nullptr;
        int last_bytes = 0;
#pragma unroll
        for (int line = 0; line < PIECE_LINES && line < lines; line++) {
            const char *chunk = from + line * panel.hop;
            const int readable = bytes_of(line, ahead);
            const bool is_last = panel.k_major ? line == last_line : k_left(line, ahead) == 1;
            if (is_last && readable % (panel.align == CHUNK ? CHUNK : WORD) != 0) {
                last_to = stage + to[line], last_from = chunk, last_bytes = readable;
            } else if (panel.align == CHUNK) {
                ampere::copy_chunk_start(stage + to[line], chunk, readable);
            } else {
#pragma unroll
                for (int at = 0; at < CHUNK; at += WORD) {
                    if constexpr (SIZE < WORD)
                        copy_word_start(stage + to[line] + at, chunk + at, max(min(readable - at, WORD), 0));
                    else
                        copy_word<WORD>(stage + to[line] + at, chunk + at, at >= readable);
                }
            }
        }
#pragma unroll 1
        for (int at = 0; at < CHUNK && last_bytes > 0; at++)
            shared_at<char>(last_to + at) = at < last_bytes ? last_from[at] : 0;
    }

  public:
    /* Touches no memory. The tile has `across` elements from `origin` on, and begins at `k`. */
    DEVICE Copier(const Params &params, const Panel &panel, const BatchIndex &batch, int origin, int across, int k)
        : panel(panel), from(panel.series.entry(batch))
    {
        int line = threadIdx.x;
        const int byte = panel.line_chunks.take(line) * CHUNK;
        bytes = settled(panel.k_major ? CHUNK : min(across * SIZE - byte, CHUNK));
        first_k = settled(panel.k_major ? byte / SIZE : line);
        const int end = bytes <= 0 || line >= panel.quarter ? 0 : panel.k_major ? across : params.depth;
        lines = 0, last_line = -1;
#pragma unroll
        for (int i = 0; i < PIECE_LINES; i++) {
            to[i] = settled(panel.offset + offset_in_line(panel, line + i * panel.quarter, byte));
            lines = settled(lines + (line + i * panel.quarter < end));
            if (origin + line + i * panel.quarter == panel.extent - 1)
                last_line = i;
        }
        offset =
            (int64_t(panel.k_major ? origin : k) + line) * panel.ld + int64_t(panel.k_major ? k : origin) * SIZE + byte;
        from += panel.series.holds_pointers ? 0 : offset;
    }

    DEVICE void follow_pointer()
    {
        if (panel.series.holds_pointers)
            from = panel.series.follow(from) + offset;
    }

    /* Starts to fill the next stage. `ahead` is the k left, or anything more than the stage's depth if that is more.
     * The way for WHOLE_CHUNKS has no branch: a block has few warps, so each one would add its full latency to the lap.
     */
    template <bool WHOLE_CHUNKS>
    DEVICE void copy(uint32_t stage, int ahead)
    {
        if (WHOLE_CHUNKS || panel.whole_chunks) {
#pragma unroll
            for (int line = 0; line < PIECE_LINES; line++) {
                copy_chunk_if<REUSE>(line < lines, stage + to[line], from, k_left(line, ahead) <= 0);
                from += line < PIECE_LINES - 1 ? panel.hop : panel.leap;
            }
            return;
        }
        if (lines <= 0)
            return;
        if (SIZE == 2 && panel.align == 2)
            copy_halves(stage, ahead);
        else
            copy_ragged(stage, ahead);
        from += (PIECE_LINES - 1) * panel.hop + panel.leap;
    }
};

} // namespace skinny
