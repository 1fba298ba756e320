/* Moves a block's part of an operand between global and shared memory, 16 bytes at a time at any alignment. */
#pragma once

#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/simt/call.cuh"
#include "plugins/simt/tiny/params.cuh"

namespace tiny
{

/* Rows, columns, or members of the batch. */
struct Range {
    uint32_t first, count;
};

/* What this block takes, cut to the problem's edges. */
struct Tile {
    Range rows, columns, batch;

    DEVICE explicit Tile(const Params &params)
    {
        const auto cut = [](uint32_t index, uint32_t step, uint32_t end) {
            return Range{ index * step, min(step, end - index * step) };
        };
        int index = blockIdx.x;
        rows = cut(params.tiles_m.take(index), params.tile_m, params.m);
        columns = cut(params.tiles_n.take(index), params.tile_n, params.n);
        batch = cut(index, params.members, params.batches);
    }
};

/* Where an element is. */
struct Place {
    char *global;
    uint32_t shared;
};

/* A block's part of one operand: the same rectangle in each of its members. Unless one stride describes the batch,
 * `call` finds the members. Each may then be aligned differently, so their pitch is a multiple of 16. */
template <class T, bool IS_STRIDED>
class Panel
{
    static constexpr int SIZE = sizeof(T);
    const Operand &operand;
    const Call *call;
    const int tensor;
    const Range batch;
    uint64_t tile_offset;
    int span;  /* in shared memory, of a member or of all that are joined */
    int bytes; /* of a segment */

    /* `at` counts from the start of the chunk's segment, and may be negative. */
    struct Chunk : Place {
        int at;
    };

  public:
    DEVICE Panel(const Params &params, const Call *call, const Tile &tile, int tensor)
        : operand(params.operands[tensor]), call(call), tensor(tensor), batch(tile.batch)
    {
        const Range depth = { 0, uint32_t(params.k) };
        const Range down = tensor == B ? depth : tile.rows, across = tensor == A ? depth : tile.columns;
        const bool transposed = tensor != D && operand.transposed;
        const Range along = transposed ? across : down, lines = transposed ? down : across;
        tile_offset = uint64_t(lines.first) * operand.ld + uint64_t(along.first) * SIZE;
        span =
            along.count * SIZE + (lines.count - 1) * operand.pitch + (batch.count - 1) * operand.joined_members_pitch;
        bytes = operand.joins_lines ? span : along.count * SIZE;
    }

    /* The first element in one of the block's members. */
    DEVICE Place corner(uint32_t member) const
    {
        extern __shared__ uint4 shared[];
        const auto place = [&](char *global) {
            const uint32_t misalignment = uint32_t(reinterpret_cast<uintptr_t>(global)) % CHUNK_BYTES;
            return Place{ global,
                          shared_address(shared) + operand.offset + member * operand.member_pitch + misalignment };
        };
        if constexpr (IS_STRIDED) {
            const Place first = place(operand.first + batch.first * operand.batch_stride + tile_offset);
            return { first.global + member * operand.batch_stride, first.shared };
        } else {
            const Series &series = tensor == A ? call->a.series : tensor == B ? call->b.series : call->d.series;
            return place(series.at(call->member(batch.first + min(member, batch.count - 1))) + tile_offset);
        }
    }

    /* Starts the copy to shared memory. A chunk may begin before the operand, but no byte past its end is read: a
     * memory checker would count the whole chunk, so that one goes by elements. It can only be the last of its slot. */
    DEVICE void fetch() const
    {
        for_each_slot([&](Chunk chunk, uint32_t end) {
#pragma unroll 1
            for (; chunk.shared + operand.step < end; advance(chunk))
                cp_async<CHUNK_BYTES>(chunk.shared, chunk.global);
            const int64_t left = IS_STRIDED ? operand.end - chunk.global : bytes - chunk.at;
            if (SIZE == CHUNK_BYTES || left >= CHUNK_BYTES)
                cp_async<CHUNK_BYTES>(chunk.shared, chunk.global);
            else
                copy_elements<SIZE>(chunk.shared, chunk.global, int(left));
        });
    }

    /* Conjugates what this thread has fetched, once that has landed. */
    DEVICE void conjugate() const
    {
        if (IS_COMPLEX<T> && operand.conjugate)
            for_each_chunk([&](const Chunk &chunk) {
                Run<T> &run = shared_at<Run<T>>(chunk.shared);
                run = conjugate_if(true, run);
            });
    }

    DEVICE void store() const
    {
        for_each_chunk([&](const Chunk &chunk) {
            const uint4 bits = shared_at<uint4>(chunk.shared);
            __builtin_assume(__isGlobal(chunk.global));
            if (SIZE == CHUNK_BYTES || (chunk.at >= 0 && chunk.at <= bytes - CHUNK_BYTES)) {
                *reinterpret_cast<uint4 *>(chunk.global) = bits;
                return;
            }
            Run<T> run;
            memcpy(static_cast<void *>(&run), &bits, sizeof run);
#pragma unroll
            for (int i = 0; i < WIDE<T>; i++)
                if (uint32_t(chunk.at + i * SIZE) < uint32_t(bytes))
                    reinterpret_cast<T *>(chunk.global)[i] = run.at[i];
        });
    }

  private:
    DEVICE void advance(Chunk &chunk) const
    {
        chunk.global += operand.global_step;
        chunk.shared += operand.step;
        chunk.at += operand.joins_lines ? operand.step : 0;
    }

    /* Calls visit(chunk, end) for this thread's slots that hold anything. Their chunks start before `end`. */
    template <class Visit>
    DEVICE void for_each_slot(Visit visit) const
    {
        uint32_t slot = threadIdx.x - operand.first_thread;
#pragma unroll 1
        do {
            uint32_t member = slot;
            const uint32_t chunk = operand.slot_chunks.take(member), line = operand.slot_lines.take(member);
            const Place first = corner(member);
            const uint32_t start = first.shared + line * operand.pitch, end = first.shared + span;
            const int at = chunk * CHUNK_BYTES - start % CHUNK_BYTES;
            if ((slot < operand.slots) & (member < batch.count) & (at < bytes) & (start + at < end))
                visit(Chunk{ { first.global + uint64_t(line) * operand.ld + at, start + at }, at }, end);
            slot += operand.threads;
        } while (slot < operand.slots);
    }

    template <class Visit>
    DEVICE void for_each_chunk(Visit visit) const
    {
        for_each_slot([&](Chunk chunk, uint32_t end) {
#pragma unroll 1
            do {
                visit(chunk);
                advance(chunk);
            } while (chunk.shared < end);
        });
    }
};

} // namespace tiny
