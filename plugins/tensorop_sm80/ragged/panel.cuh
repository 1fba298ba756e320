/* Some lines of a matrix in shared memory, at any alignment. A line is a row or a column, whichever is contiguous.
 *
 * Lines come in chunks of 16 bytes that pass L1 by. That is fast only if every sector of global memory lands in one
 * sector of shared memory. So a line brings along whatever shares its first and last sector, and keeps its skew:
 *
 *     sectors   |........|........|........|
 *     line 0    |..######|########|##......|          Nothing is shifted, or filled with zeros. Whoever reads the
 *     line 1    |.....###|########|#####...|          panel adds the skew, and masks what lies past k.
 *
 * Or they come by words, of 8 bytes or of one c64, through L1, and then have no skew. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/ptx/predicated.cuh"
#include "plugins/tensorop_sm80/ragged/params.cuh"

namespace ragged
{

template <int SIZE>
using Bits = std::conditional_t<SIZE == 2, uint16_t, uint32_t>;

/* The bytes of one copy. */
__host__ __device__ constexpr int grain(int size, bool by_words)
{
    return by_words && size < CHUNK_BYTES ? WORD_BYTES : CHUNK_BYTES;
}

/* Where a panel's lines start in global memory, and how they lie in shared memory. */
struct Lines {
    char *corner;
    uint32_t ld, pitch;
    uint32_t skew_mask; /* the bits of its address that a line keeps */
    uint32_t swizzle;   /* if CHUNK_BYTES, lines 4 to 7 of every 8 exchange the halves of each sector, for ldmatrix */

    DEVICE char *start(uint32_t line) const
    {
        return corner + uint64_t(line) * ld;
    }

    DEVICE uint32_t low_address(uint32_t line) const
    {
        return uint32_t(reinterpret_cast<uintptr_t>(corner)) + line * ld;
    }

    /* Has every low bit that some line's address has. */
    DEVICE uint32_t address_bits() const
    {
        return low_address(0) | ld;
    }

    DEVICE uint32_t skew(uint32_t line) const
    {
        return low_address(line) & skew_mask;
    }

    DEVICE uint32_t slot(uint32_t line, uint32_t byte) const
    {
        return line * pitch + (byte ^ (line * 4 & swizzle));
    }

    DEVICE uint32_t offset(uint32_t line, uint32_t byte) const
    {
        return slot(line, skew(line) + byte);
    }
};

/* A thread's share in copying lines: the same piece of every so many. */
struct Cursor {
    const char *from;
    uint32_t to;
    int lines_left, bytes_left; /* from that piece on */
    int width_left;             /* the bytes, as far as one step has them */

    /* 2^log2_sharers threads share a line, in pieces of `grain` bytes. One step has `width` of a line's `bytes`. */
    DEVICE Cursor(const Lines &lines, int count, int bytes, int width, int log2_sharers, int grain)
    {
        const uint32_t line = threadIdx.x >> log2_sharers, slot = (threadIdx.x - (line << log2_sharers)) * grain;
        const int byte = slot - lines.skew(line);
        from = materialize(lines.start(line) + byte);
        to = materialize(lines.slot(line, slot));
        lines_left = materialize(count - line);
        bytes_left = materialize(bytes - byte);
        width_left = width - byte;
    }
};

/* Up to LINES lines of up to WIDTH bytes, with elements of SIZE bytes. */
template <int SIZE, int LINES, int WIDTH, int PITCH, int THREADS>
struct Panel {
    static constexpr int pitch = PITCH, width = WIDTH;
    static constexpr int PERIOD = SECTOR_BYTES / SIZE; /* lines so far apart have the same skew */

    /* So many threads share a line: enough for 128 bytes, or more if lines are few. But a thread's lines must have the
     * same skew and swizzle, and its pieces the same place in their sectors. */
    static __host__ __device__ constexpr int log2_sharers(int grain)
    {
        const int period = SIZE > 4 ? 1 : grain == CHUNK_BYTES ? PERIOD : 8;
        int log2 = 1;
        while (grain << log2 < WIDTH && (grain << log2 < 128 || THREADS >> log2 > LINES) && THREADS >> log2 > period)
            log2++;
        return log2;
    }

    template <int GRAIN>
    static DEVICE int lines_left(const Cursor &cursor)
    {
        constexpr int LOG2 = log2_sharers(GRAIN);
        return min(cursor.lines_left, LINES - int(threadIdx.x >> LOG2));
    }

    /* Starts to copy one step, if it `copies`. */
    template <bool BY_WORDS>
    static DEVICE void copy_if(bool copies, uint32_t panel, const Cursor &cursor, uint32_t ld)
    {
        constexpr int GRAIN = grain(SIZE, BY_WORDS);
        constexpr bool SKEWS = SIZE <= 4 && !BY_WORDS;
        constexpr int PASS_LINES = THREADS >> log2_sharers(GRAIN), PASSES = ceil_div(LINES, PASS_LINES);
        constexpr int RUN = GRAIN << log2_sharers(GRAIN), RUNS = ceil_div(WIDTH + (SKEWS ? SECTOR_BYTES : 0), RUN);
        static_assert(RUN % SECTOR_BYTES == 0);
        const int bytes_left = SKEWS ? min(cursor.bytes_left, cursor.width_left) : cursor.bytes_left;
        const int lines = LINES % PASS_LINES ? lines_left<GRAIN>(cursor) : cursor.lines_left;
#pragma unroll
        for (int run = 0; run < RUNS; run++) {
            const int reach = opaque(copies && run * RUN < bytes_left ? lines : 0);
#pragma unroll
            for (int pass = 0; pass < PASSES; pass++) {
                const bool wanted = pass * PASS_LINES < reach;
                const uint32_t to = panel + cursor.to + pass * PASS_LINES * PITCH + run * RUN;
                const char *from = cursor.from + uint64_t(pass * PASS_LINES) * ld + run * RUN;
                if constexpr (BY_WORDS)
                    cp_async_cached_if<GRAIN>(wanted, to, from);
                else
                    cp_async<GRAIN>(to, from, wanted);
            }
        }
    }

    /* The same, more slowly, but takes only the operand's own elements of the chunk at `safe_end`. */
    static DEVICE void copy_carefully(uint32_t panel, const Cursor &cursor, uint32_t ld, const char *safe_end)
    {
        constexpr int PASS_LINES = THREADS >> log2_sharers(CHUNK_BYTES), RUN = CHUNK_BYTES << log2_sharers(CHUNK_BYTES);
        uint32_t last_to = 0;
        int last_bytes = 0;
#pragma unroll 1
        for (int down = 0; down < lines_left<CHUNK_BYTES>(cursor); down += PASS_LINES)
#pragma unroll
            for (int along = 0; along < WIDTH + SECTOR_BYTES; along += RUN) {
                const char *from = cursor.from + uint64_t(uint32_t(down)) * ld + along;
                const uint32_t to = panel + cursor.to + down * PITCH + along;
                const bool wanted = along < min(cursor.bytes_left, cursor.width_left);
                cp_async<CHUNK_BYTES>(to, from, wanted && from < safe_end);
                if (wanted && from == safe_end)
                    last_to = to, last_bytes = cursor.bytes_left - along;
            }
        if (last_bytes > 0)
            copy_elements<SIZE>(last_to, safe_end, last_bytes);
    }

    /* The way back, for lines that are not swizzled. Every sector is written by one instruction. */
    static DEVICE void store(uint32_t panel, const Lines &lines, int count, int bytes)
    {
        store_whole_sectors(panel, lines, count, bytes);
        if ((lines.address_bits() | bytes) % SECTOR_BYTES)
            store_ends(panel, lines, count, bytes);
    }

  private:
    static DEVICE uint32_t whole_sectors(uint32_t bytes)
    {
        return bytes - bytes % SECTOR_BYTES;
    }

    template <class T>
    static DEVICE void store_if(bool wanted, char *to, uint32_t from)
    {
        st_global_if(wanted, reinterpret_cast<T *>(to), ld_shared_if<T>(wanted, from));
    }

    static DEVICE void store_whole_sectors(uint32_t panel, const Lines &lines, int count, int bytes)
    {
        constexpr int SHARERS = 1 << log2_sharers(CHUNK_BYTES), PASS_LINES = THREADS / SHARERS;
        const uint32_t line = threadIdx.x / SHARERS, before = lines.low_address(line) % SECTOR_BYTES;
        const uint32_t byte = threadIdx.x % SHARERS * CHUNK_BYTES + -before % SECTOR_BYTES;
        const int lines_left = count - line, bytes_left = whole_sectors(before + bytes) - before - byte;
        const uint32_t from = panel + lines.offset(line, byte);
        char *to = lines.start(line) + byte;
#pragma unroll
        for (int down = 0; down < LINES; down += PASS_LINES)
#pragma unroll
            for (int along = 0; along < WIDTH; along += SHARERS * CHUNK_BYTES)
                store_if<uint4>(down < lines_left && along < bytes_left, to + uint64_t(down) * lines.ld + along,
                                from + down * PITCH + along);
    }

    /* A thread for each element of a line's first and last sector. */
    static DEVICE void store_ends(uint32_t panel, const Lines &lines, int count, int bytes)
    {
        constexpr int AT_ONCE = THREADS / PERIOD, PASS_LINES = AT_ONCE > PERIOD ? AT_ONCE : PERIOD;
#pragma unroll 1
        for (int first = 0; first < PASS_LINES; first += AT_ONCE) {
            const uint32_t line = first + threadIdx.x / PERIOD, before = lines.low_address(line) % SECTOR_BYTES;
            const int head = threadIdx.x % PERIOD * SIZE - before, tail = head + whole_sectors(before + bytes);
#pragma unroll
            for (int end = 0; end < 2; end++) {
                const uint32_t byte = end ? tail : head, from = panel + lines.offset(line, byte);
                const int lines_left = byte < uint32_t(bytes) && (end || before) ? count - int(line) : 0;
                char *to = lines.start(line) + byte;
#pragma unroll
                for (int down = 0; down < LINES; down += PASS_LINES)
                    store_if<Bits<SIZE>>(down < lines_left, to + uint64_t(down) * lines.ld, from + down * PITCH);
            }
        }
    }
};

/* Whether a line reaches into the operand's last chunk, which may overhang its allocation. The vote changes nothing,
 * but keeps ptxas from working the answer out again in every step. */
DEVICE bool overhangs(const Lines &lines, int count, uint32_t bytes, const char *safe_end)
{
    return __any_sync(~0U, lines.start(count - 1) + bytes > safe_end);
}

} // namespace ragged
