/* The instructions that the skinny kernels need. Shared memory goes by its 32-bit addresses throughout. */
#pragma once

#include "plugins/common/ampere/ptx.cuh"
#include "plugins/common/hopper/ptx.cuh"
#include "plugins/common/ptx/compiler.cuh"

#include <type_traits>

namespace skinny
{

using ampere::cp_async_commit;
using hopper::shared_at;

/* A branch around each load would keep the next from starting before its value is used. */
template <class T, int COUNT>
DEVICE void ld_global_if(bool wanted, T (&to)[COUNT], const T *from)
{
#define LOAD(type, kind)                                                                                               \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global." type " %0, [%1]; }"                             \
                 : kind(to[i])                                                                                         \
                 : "l"(from + i), "r"(uint32_t(wanted))                                                                \
                 : "memory")
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if constexpr (sizeof(T) == 2)
            LOAD("u16", "+h");
        else if constexpr (sizeof(T) == 4)
            LOAD("f32", "+f");
        else
            LOAD("f64", "+d");
    }
#undef LOAD
}

/* The large operand is read once, so it passes L1 by and is the first to leave L2, where it would push out the small
 * one and D. The small operand is read by every block. */
enum Reuse { READ_ONCE, READ_OFTEN };

/* Copies a chunk, or writes as many zeros. The mask changes nothing, but keeps ptxas 13.0 from folding a uniform
 * register into the address, which it encodes wrongly beside a cache policy. */
template <Reuse REUSE>
DEVICE void cp_async_16_hinted_if(bool wanted, uint32_t to, const char *from, bool zeros)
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

/* The same for a chunk that the next block or stage may want too, and so with no policy. */
template <Reuse REUSE>
DEVICE void cp_async_16_unhinted_if(uint32_t wanted, uint32_t to, const char *from)
{
#define COPY(cache)                                                                                                    \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async." cache                                            \
                 ".shared.global [%0], [%1], 16; }" ::"r"(to),                                                         \
                 "l"(from), "r"(wanted)                                                                                \
                 : "memory")
    if constexpr (REUSE == READ_ONCE)
        COPY("cg");
    else
        COPY("ca");
#undef COPY
}

/* Copies the first `bytes` of a chunk, and no more, which a memory checker would not believe of a padded cp.async.
 * Whole words arrive with the next commit. */
template <int SIZE>
DEVICE void copy_elements(uint32_t to, const char *from, int bytes)
{
#pragma unroll
    for (int at = 0; at < 12; at += 4)
        if (at + 4 <= bytes)
            asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(to + at), "l"(from + at) : "memory");
    using Element = std::conditional_t<SIZE == 1, uint8_t, uint16_t>;
#pragma unroll 1
    for (int at = bytes & ~3; at < bytes && SIZE < 4; at += SIZE)
        shared_at<Element>(to + at) = *ampere::in_global(reinterpret_cast<const Element *>(from + at));
}

/* The compiler would split this into loads of 8 bytes, which meet in the banks. */
DEVICE uint4 ld_shared_16(uint32_t from)
{
    uint4 chunk;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
                 : "r"(from)
                 : "memory");
    return chunk;
}

DEVICE void st_shared_16_if(bool wanted, uint32_t to, const uint4 &chunk)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.v4.u32 [%1], {%2, %3, %4, %5}; }" ::"r"(uint32_t(wanted)),
        "r"(to), "r"(chunk.x), "r"(chunk.y), "r"(chunk.z), "r"(chunk.w)
        : "memory");
}

/* Waits for the oldest of this thread's last 2, 3 or 4 commits. */
DEVICE void cp_async_wait_oldest(int commits)
{
    asm volatile("{ .reg .pred three, two; setp.le.s32 three, %0, 3; setp.le.s32 two, %0, 2;"
                 "cp.async.wait_group 3; @three cp.async.wait_group 2; @two cp.async.wait_group 1; }" ::"r"(commits)
                 : "memory");
}

/* As ampere::ldmatrix_x4, for the rows that the first 16 lanes give. */
template <bool TRANSPOSED>
DEVICE void ldmatrix_x2(uint32_t row, uint32_t &first, uint32_t &second)
{
#define LDMATRIX(form)                                                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2" form ".shared.b16 {%0, %1}, [%2];"                                    \
                 : "=r"(first), "=r"(second)                                                                           \
                 : "r"(row)                                                                                            \
                 : "memory")
    if constexpr (TRANSPOSED)
        LDMATRIX(".trans");
    else
        LDMATRIX("");
#undef LDMATRIX
}

template <int COUNT>
DEVICE void ldmatrix_x4(uint32_t (&pairs)[COUNT][4], uint32_t start, const uint32_t (&rows)[COUNT], bool transposed)
{
    if (transposed) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ampere::ldmatrix_x4<true>(start + rows[i], pairs[i][0], pairs[i][1], pairs[i][2], pairs[i][3]);
    } else {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ampere::ldmatrix_x4<false>(start + rows[i], pairs[i][0], pairs[i][1], pairs[i][2], pairs[i][3]);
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
    else if constexpr (TYPE == GEMMUX_F32)
        MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
    else
        MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}

#undef MMA

DEVICE uint32_t round_to_tf32(float value)
{
    uint32_t bits;
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#else
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
#endif
    return bits;
}

/* A 16 x 8 x 4 product. Hopper runs the two smaller ones of older GPUs at half the rate. */
DEVICE void mma_f64(double (&c)[4], const double (&a)[2], double b)
{
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(b));
#else
#pragma unroll
    for (int i = 0; i < 2; i++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(c[2 * i]), "+d"(c[2 * i + 1])
            : "d"(a[i]), "d"(b));
#endif
}

} // namespace skinny
