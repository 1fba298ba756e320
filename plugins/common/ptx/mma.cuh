/* mma.sync: a warp multiplies fragments on the tensor cores, from SM 80. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

#include <gemmux/plugin.h>

#define MMA(form, sum)                                                                                                 \
    asm("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                    \
        : sum(c[0]), sum(c[1]), sum(c[2]), sum(c[3])                                                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

/* c += a b, for 16 x 8 accumulators and 32 bytes of k. f32 inputs are TF32. */
template <gemmux_type A, gemmux_type B = A, class Accumulator>
DEVICE void mma(Accumulator (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1)
{
    if constexpr (A == GEMMUX_F16)
        MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    else if constexpr (A == GEMMUX_BF16)
        MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    else if constexpr (A == GEMMUX_F32)
        MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
    else if constexpr (A == GEMMUX_I8)
        MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
    else if constexpr (A == GEMMUX_E4M3 && B == GEMMUX_E4M3)
        MMA("m16n8k32.row.col.f32.e4m3.e4m3.f32", "+f");
    else if constexpr (A == GEMMUX_E4M3)
        MMA("m16n8k32.row.col.f32.e4m3.e5m2.f32", "+f");
    else if constexpr (B == GEMMUX_E4M3)
        MMA("m16n8k32.row.col.f32.e5m2.e4m3.f32", "+f");
    else
        MMA("m16n8k32.row.col.f32.e5m2.e5m2.f32", "+f");
}

#undef MMA

DEVICE void mma_m8n8k4(double &c0, double &c1, double a, double b)
{
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(c0), "+d"(c1)
        : "d"(a), "d"(b));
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
        mma_m8n8k4(c[2 * i], c[2 * i + 1], a[i], b);
#endif
}

/* From SM 90. */
DEVICE void mma_m16n8k8(double (&c)[4], const double (&a)[4], double b0, double b1)
{
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b0), "d"(b1));
}
