/* The instructions that the skinny kernels need. Shared memory goes by its 32-bit addresses throughout. */
#pragma once

#include "plugins/common/ampere/ptx.cuh"
#include "plugins/common/hopper/ptx.cuh"

namespace skinny
{

using ampere::commit_copies;
using hopper::shared_at;

/* The large operand is read once, so it passes L1 by and is the first to leave L2, where it would push out the small
 * one and D. The small operand is read by every block. */
enum Reuse { READ_ONCE, READ_OFTEN };

/* Copies a chunk, or writes as many zeros. The mask changes nothing, but keeps ptxas 13.0 from folding a uniform
 * register into the address, which it encodes wrongly beside a cache policy. */
template <Reuse REUSE>
DEVICE void copy_chunk_if(bool wanted, uint32_t to, const char *from, bool zeros)
{
    uint64_t policy;
#define COPY(cache, eviction)                                                                                          \
    asm("createpolicy.fractional.L2::" eviction ".b64 %0, 1.0;" : "=l"(policy));                                       \
    asm volatile("{ .reg .pred wanted, zeros; setp.ne.u32 wanted, %3, 0; setp.ne.u32 zeros, %4, 0;"                    \
                 "@wanted cp.async." cache                                                                             \
                 ".shared.global.L2::cache_hint [%0], [%1], 16, zeros, %2; }" ::"r"(to & ~15U),                        \
                 "l"(from), "l"(policy), "r"(uint32_t(wanted)), "r"(uint32_t(zeros))                                   \
                 : "memory")
    if constexpr (REUSE == READ_ONCE) {
        COPY("cg", "evict_first");
    } else {
        COPY("ca", "evict_normal");
    }
#undef COPY
}

/* Copies a word of SIZE bytes, or writes as many zeros. */
template <int SIZE>
DEVICE void copy_word(uint32_t to, const char *from, bool zeros)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], %3, p; }" ::"r"(to),
                 "l"(from), "r"(uint32_t(zeros)), "n"(SIZE)
                 : "memory");
}

/* Reads only the first `bytes` of a 4-byte word, and writes zeros for the rest. */
DEVICE void copy_word_start(uint32_t to, const char *from, int bytes)
{
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

DEVICE uint32_t load_half_if(bool wanted, const char *from)
{
    uint32_t half = 0;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.u16 %0, [%1]; }"
                 : "+r"(half)
                 : "l"(from), "r"(uint32_t(wanted))
                 : "memory");
    return half;
}

/* Waits for the oldest of this thread's last 2, 3 or 4 commits. */
DEVICE void wait_for_oldest_of(int commits)
{
    asm volatile("{ .reg .pred three, two; setp.le.s32 three, %0, 3; setp.le.s32 two, %0, 2;"
                 "cp.async.wait_group 3; @three cp.async.wait_group 2; @two cp.async.wait_group 1; }" ::"r"(commits)
                 : "memory");
}

template <int COUNT>
DEVICE void load_matrices(uint32_t (&pairs)[COUNT][4], uint32_t start, const uint32_t (&rows)[COUNT], bool transposed)
{
    if (transposed) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ampere::load_matrices<true>(start + rows[i], pairs[i][0], pairs[i][1], pairs[i][2], pairs[i][3]);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ampere::load_matrices<false>(start + rows[i], pairs[i][0], pairs[i][1], pairs[i][2], pairs[i][3]);
    }
}

#define MMA(form, sum)                                                                                                 \
    asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                    \
        : sum(c[0]), sum(c[1]), sum(c[2]), sum(c[3])                                                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

template <gemmux_type TYPE, class Sum>
DEVICE void mma(Sum (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1)
{
    if constexpr (TYPE == GEMMUX_F16)
        MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    else if constexpr (TYPE == GEMMUX_BF16)
        MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    else
        MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}

#undef MMA

DEVICE void mma_f64(double &c0, double &c1, double a, double b)
{
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c0), "+d"(c1)
        : "d"(a), "d"(b));
}

} // namespace skinny
