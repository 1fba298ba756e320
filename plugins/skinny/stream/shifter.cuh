/* Copies an input whose lines start or end anywhere. cp.async moves the aligned chunks that hold a line into the stage.
 * Once they have landed, the threads shift them together into one panel beside the ring:
 *
 *    in the stage   | . a b c | d e f g | h i j k | l . . . |      copied by threads 0, 1, 2 and 2
 *                    <-> skew
 *    in the panel   | a b c d | e f g h | i j k l |                shifted by threads 0, 1 and 2
 *
 * Every chunk that is read holds a byte of the tile. Allocations start at whole chunks but may end inside one, so the
 * matrix's tail goes in smaller pieces. Instructions are the limit here, not memory. */
#pragma once

#include "plugins/common/numeric/shift.cuh"
#include "plugins/skinny/stream/panel.cuh"

namespace skinny
{

/* A panel of whole chunks needs no shifting, and is left to the base class. */
template <int SIZE, Reuse REUSE>
class Shifter : Copier<SIZE, REUSE>
{
    using Base = Copier<SIZE, REUSE>;
    using Base::first_k, Base::from, Base::k_left, Base::lines, Base::panel, Base::to;

    /* Each line has a byte of `codes`: its skew, which is the same in every stage, and the chunks to copy. */
    static constexpr uint32_t SKEW = 0x0F, OWN = 0x10, NEXT = 0x20, EVERY_LINE = 0x01010101;

    const char *end; /* of the matrix */
    uint32_t slot;   /* of the piece's first chunk, in a stage */
    uint32_t codes = 0;
    int bytes; /* from the piece to the end of its lines in a full stage */

    template <class T>
    static DEVICE T *chunk_at(T *place)
    {
        return reinterpret_cast<T *>(reinterpret_cast<uintptr_t>(place) & ~uintptr_t(CHUNK - 1));
    }

    static DEVICE uint4 first_bytes(const uint4 &chunk, int count)
    {
        const auto mask = [&](int word) { return __funnelshift_lc(~0U, 0, max(8 * (count - 4 * word), 0)); };
        return { chunk.x & mask(0), chunk.y & mask(1), chunk.z & mask(2), chunk.w & mask(3) };
    }

    DEVICE int bytes_left(int line, int ahead) const
    {
        return k_left(line, ahead) * (panel.k_major ? SIZE : panel.span);
    }

    /* Only two lines at once, to spare registers. */
    template <bool K_ENDS>
    DEVICE void shift_lines(uint32_t ring, uint32_t stage, int ahead) const
    {
        uint4 chunks[2];
#pragma unroll
        for (int line = 0; line < PIECE_LINES; line++) {
            const uint32_t own = stage + slot + line * panel.raw_hop;
            chunks[line % 2] = shift_together<SIZE>(ld_shared_16(own), ld_shared_16(own + CHUNK), codes >> 8 * line);
            if (K_ENDS)
                chunks[line % 2] = first_bytes(chunks[line % 2], bytes_left(line, ahead));
#pragma unroll
            for (int done = line - 1; done <= line && line % 2 == 1; done++)
                st_shared_16_if(done < lines, ring + to[done], chunks[done % 2]);
        }
    }

    /* Keeps the compiler from hoisting all that follows from these out of the loop, for which it has no registers. */
    DEVICE void materialize_members()
    {
        codes = materialize(codes), lines = materialize(lines), first_k = materialize(first_k),
        bytes = materialize(bytes);
        end = materialize(end), slot = materialize(slot);
    }

  public:
    DEVICE Shifter(const Params &params, const Panel &panel, const Window &window)
        : Base(params, panel, window), end(window.matrix + panel.matrix_bytes)
    {
        int line = threadIdx.x;
        const int byte = panel.line_chunks.take(line) * CHUNK;
        slot = panel.raw_offset + (threadIdx.x + line) * CHUNK;
        bytes = (panel.k_major ? panel.span : window.across * SIZE) - byte;
#pragma unroll
        for (int i = 0; i < PIECE_LINES; i++)
            codes |= (uint32_t(reinterpret_cast<uintptr_t>(from) + i * panel.hop) & SKEW) << 8 * i;
        materialize_members();
    }

    /* Works out which chunks the next stage wants. They stay the same while a stage and a chunk's worth lie ahead.
     * Returns, as they would be in `codes`, those that are the matrix's tail, which `copy` leaves out. */
    DEVICE uint32_t plan(int ahead)
    {
        materialize_members();
        if (panel.whole_chunks || lines <= 0)
            return 0;
        uint32_t wanted = 0, tails = 0;
#pragma unroll
        for (int line = 0; line < PIECE_LINES; line++) {
            const int left = line < lines ? min(bytes_left(line, ahead), bytes) : 0, skew = codes >> 8 * line & SKEW;
            const int64_t to_tail = chunk_at(end) - chunk_at(from + line * panel.hop);
            wanted |= (left > 0 ? OWN << 8 * line : 0) | (left <= CHUNK && left + skew > CHUNK ? NEXT << 8 * line : 0);
            tails |= (to_tail == 0 ? OWN << 8 * line : 0) | (to_tail == CHUNK ? NEXT << 8 * line : 0);
        }
        codes = (codes & SKEW * EVERY_LINE) | (wanted & ~tails);
        return wanted & tails;
    }

    DEVICE void copy(uint32_t stage, int ahead)
    {
        materialize_members();
        if (panel.whole_chunks)
            return Base::copy(stage, ahead);
        if (lines <= 0)
            return;
#pragma unroll
        for (int line = 0; line < PIECE_LINES; line++) {
            const uint32_t own = stage + slot + line * panel.raw_hop;
            cp_async_16_unhinted_if<REUSE>(codes & OWN << 8 * line, own, chunk_at(from));
            cp_async_16_unhinted_if<REUSE>(codes & NEXT << 8 * line, own + CHUNK, chunk_at(from) + CHUNK);
            from += line < PIECE_LINES - 1 ? panel.hop : panel.leap;
        }
    }

    /* This may wait for memory, so it comes after both panels' copies. */
    DEVICE void copy_tails(uint32_t stage, uint32_t tails) const
    {
#pragma unroll 1
        for (; tails != 0; tails &= tails - 1) {
            const uint32_t bit = __ffs(tails) - 1;
            copy_elements<SIZE>(stage + slot + bit / 8 * panel.raw_hop + bit % 2 * CHUNK, chunk_at(end),
                                end - chunk_at(end));
        }
    }

    /* Returns the panel of a stage that has landed. It is complete after the next barrier. */
    DEVICE uint32_t shift(const Params &params, uint32_t ring, uint32_t stage, int ahead)
    {
        materialize_members();
        if (!panel.whole_chunks & (lines > 0))
            ahead < params.depth ? shift_lines<true>(ring, stage, ahead) : shift_lines<false>(ring, stage, ahead);
        return (panel.whole_chunks ? stage : ring) + panel.offset;
    }
};

} // namespace skinny
