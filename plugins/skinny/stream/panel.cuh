/* Copies an input into shared memory, a stage at a time, and finds its elements there. */
#pragma once

#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/skinny/stream/params.cuh"

namespace skinny
{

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

/* What a block takes of an input: `across` elements from `origin` on, starting at `k`. */
struct Window {
    const char *matrix;
    int origin, across, k;
};

/* One thread's piece of each stage: the same chunk of four lines, one from each quarter of the panel. A block has as
 * many threads as the large panel has pieces. Whatever lies past the end of k becomes zero. What lies past the tile's
 * edge is left as it is, since it only reaches accumulators that are never stored. */
template <int SIZE, Reuse REUSE>
class Copier
{
  protected:
    const Panel &panel;
    const char *from;
    uint32_t to[PIECE_LINES];
    int lines;   /* of the piece, that lie in the tile */
    int first_k; /* of the piece, in its stage */

    /* How much of k there is from the start of a line's chunk, if so much lies `ahead` of the stage's start. */
    DEVICE int k_left(int line, int ahead) const
    {
        return ahead - first_k - line * panel.quarter_k;
    }

  public:
    DEVICE Copier(const Params &params, const Panel &panel, const Window &window) : panel(panel)
    {
        int line = threadIdx.x;
        const int byte = panel.line_chunks.take(line) * CHUNK;
        first_k = materialize(panel.k_major ? byte / SIZE : line);
        const bool past_edge = !panel.k_major && byte >= window.across * SIZE;
        const int end = past_edge || line >= panel.quarter ? 0 : panel.k_major ? window.across : params.depth;
        lines = 0;
#pragma unroll
        for (int i = 0; i < PIECE_LINES; i++) {
            to[i] = materialize(panel.offset + offset_in_line(panel, line + i * panel.quarter, byte));
            lines = materialize(lines + (line + i * panel.quarter < end));
        }
        from = window.matrix + (int64_t(panel.k_major ? window.origin : window.k) + line) * panel.ld +
               int64_t(panel.k_major ? window.k : window.origin) * SIZE + byte;
    }

    /* Starts to fill the next stage with whole chunks. `ahead` is the k left, or twice the stage's depth if that is
     * less. It has no branch: a block has few warps, so each one would add its full latency to the iteration. */
    DEVICE void copy(uint32_t stage, int ahead)
    {
#pragma unroll
        for (int line = 0; line < PIECE_LINES; line++) {
            cp_async_16_hinted_if<REUSE>(line < lines, stage + to[line], from, k_left(line, ahead) <= 0);
            from += line < PIECE_LINES - 1 ? panel.hop : panel.leap;
        }
    }
};

} // namespace skinny
