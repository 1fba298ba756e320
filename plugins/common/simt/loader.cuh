/* Copies the slices of A or B to the tiled kernel's ring. Whichever way the operand lies, a line of a stage gets the
 * values of one step along k, so one main loop serves all transpositions. Complex elements are split on the way into a
 * line of real and a line of imaginary parts.
 *
 * Past the edge of the matrix its last rows or columns are copied again, into accumulators that are dropped. What k
 * lacks to whole slices is made up by zeros at its start. So only the very first slice has anything to test. */
#pragma once

#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/simt/call.cuh"

/* The row or column to copy for `index`. Past the edge it cycles through the last ones, up to a warp's worth: lanes
 * that copy from the same address take turns, which can halve the speed of a tile. */
DEVICE int within(int index, int last, int extent)
{
    const int cycle = 1 << min(5, 31 - __clz(extent));
    return min(index, last - ((last - index) & (cycle - 1)));
}

/* SIDE is the tile's extent across the operand. A thread copies COUNT reals at once: one, or a whole run if the operand
 * is wide and runs across. The block covers a patch of LINES lines, and comes to VISITS places across the tile. Only
 * the threads' places in the patch depend on how the operand lies, so copying needs no branch, and can be spread among
 * the multiplications. */
template <class S, int SIDE, int COUNT>
class SliceCopier
{
    static constexpr int REAL = sizeof(typename S::Real), ELEMENT = sizeof(typename S::T);
    static constexpr int FEWEST_LINES = S::THREADS * COUNT / SIDE, SECTOR = 32 / REAL;
    static constexpr int LINES = COUNT == 1 && FEWEST_LINES < SECTOR ? SECTOR : FEWEST_LINES;
    static constexpr int WIDTH = S::THREADS * COUNT / LINES, VISITS = SIDE / WIDTH;
    static constexpr int COPIES = S::LINES / LINES * VISITS;
    static_assert(S::LINES % LINES == 0 && (COUNT == 1 || S::PLANES == 1));

    const char *from[VISITS]; /* one patch behind */
    int64_t advance;
    uint32_t to;
    int line;

  public:
    /* `first` is the tile's first row or column, and `ring` the operand's place in the first stage. With
     * `swaps_parts`, real parts go to the lines of imaginary ones and the other way round. */
    DEVICE SliceCopier(const Input &input, const Member &member, int first, int first_k, uint32_t ring,
                       bool swaps_parts)
    {
        const bool k_major = COUNT == 1 && input.k_major;
        const unsigned element = threadIdx.x / S::PLANES * COUNT;
        const int across = k_major ? threadIdx.x / LINES : element % WIDTH;
        line = k_major ? threadIdx.x % LINES : element / WIDTH * S::PLANES + threadIdx.x % S::PLANES;

        const int64_t stride_along = (k_major ? 1 : input.ld) * ELEMENT;
        const int64_t stride_across = (k_major ? input.ld : 1) * ELEMENT;
        const char *origin = input.series.at(member) + (first_k - LINES / S::PLANES + line / S::PLANES) * stride_along +
                             (line + swaps_parts) % S::PLANES * REAL;
#pragma unroll
        for (int visit = 0; visit < VISITS; visit++)
            from[visit] = materialize(
                origin + within(first + across + visit * WIDTH, input.across - COUNT, input.across) * stride_across);
        advance = materialize_64(LINES / S::PLANES * stride_along);
        to = materialize(ring + line * S::LINE_BYTES + across * REAL);
    }

    /* Starts to copy the next slice to the stage at this offset. Its first `empty_steps` lie before the matrix. */
    DEVICE void copy(uint32_t stage, bool wanted, int empty_steps = 0)
    {
#pragma unroll
        for (int i = 0; i < COPIES; i++) {
            const int visit = i % VISITS, first_line = i / VISITS * LINES;
            const bool reads = empty_steps == 0 || first_line + line >= empty_steps * S::PLANES;
            from[visit] += advance; /* not after the copy, which is slow to let go of its registers */
            cp_async<COUNT * REAL>(to + stage + first_line * S::LINE_BYTES + visit * WIDTH * REAL, from[visit], wanted,
                                   reads);
        }
    }
};
