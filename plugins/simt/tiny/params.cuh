/* What the tiny kernel is told: which part of the batch a block takes, and how that lies in shared memory. */
#pragma once

#include "plugins/common/head_start.cuh"
#include "plugins/common/numeric/divisor.cuh"

namespace tiny
{

constexpr int MIN_THREADS = 64, MAX_THREADS = 256;

enum Tensor { A, B, D };

/* A Divisor in fewer params and instructions, where the divisor times the dividend is below 2^31. */
struct SmallDivisor {
    uint32_t value, multiplier;

    static SmallDivisor of(int divisor)
    {
        return { uint32_t(divisor), uint32_t(INT32_MAX) / divisor + 1 };
    }

    DEVICE uint32_t take(uint32_t &index) const
    {
        const uint32_t quotient = __umulhi(2 * index, multiplier);
        const uint32_t remainder = index - quotient * value;
        index = quotient;
        return remainder;
    }
};

/* A, B or D. A line is what is consecutive in global memory: a column, or a row if the operand is transposed.
 *
 * A block copies an operand in segments, each as the aligned chunks that hold it. A segment is a line; or a member's
 * lines, if they are joined; or those of all members. Every element keeps its address modulo 16, so any alignment moves
 * at full width. A thread finds one chunk, its slot, and then takes every chunk that is a whole number of steps on:
 * along the segment if lines are joined, and else in later lines. Strides, pitches and steps count bytes. */
struct Operand {
    char *first;
    const char *end; /* just past its last element */
    uint64_t batch_stride, global_step;
    uint32_t ld;
    uint32_t offset, pitch, member_pitch, step; /* in shared memory */
    bool transposed, conjugate;
    bool is_wide; /* every line starts a chunk */
    bool joins_lines;
    uint32_t joined_members_pitch;  /* member_pitch if the whole is one segment, or else 0 */
    uint16_t first_thread, threads; /* that copy it */
    uint32_t slots;                 /* which count chunks, then lines, then members */
    SmallDivisor slot_chunks, slot_lines;
};

/* A block takes one tile of D in each of `members` products, with all of k. Blocks count along m, then n, then the
 * batch. */
struct Params {
    HeadStart<A_B_AND_C> head_start;
    const void *firsts[3]; /* copies of Operand::first, in the head start's line of params */
    int m, n, k, batches;
    int tile_m, tile_n, members;
    Divisor tiles_m, tiles_n;
    bool reads_c, stages_d;
    Operand operands[3];
    SmallDivisor subtiles_m, subtiles_n; /* of a tile */
    uint32_t items;                      /* one for each subtile and each lane that works on it */
};

} // namespace tiny
