/* cvt: the roundings that tensor core kernels need. numeric/convert.h has those of single values. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

#include <gemmux/plugin.h>

/* Rounds to a pair of f16 or bf16. */
template <gemmux_type TYPE>
DEVICE uint32_t cvt_pair(float low, float high)
{
    uint32_t pair;
    if constexpr (TYPE == GEMMUX_F16)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/* Ties go away from zero. */
DEVICE uint32_t cvt_rna_tf32(float value)
{
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
}

/* Ties go to even where the GPU has that. */
DEVICE uint32_t round_to_tf32(float value)
{
#if __CUDA_ARCH__ >= 900
    uint32_t bits;
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return bits;
#else
    return cvt_rna_tf32(value);
#endif
}

/* Four FP8 values as two pairs of f16, which holds them all. */
DEVICE void widen_fp8(uint32_t codes, bool e5m2, uint32_t &low, uint32_t &high)
{
#if __CUDA_ARCH__ >= 890
    if (!e5m2) {
        asm("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.rn.f16x2.e4m3x2 %0, l; cvt.rn.f16x2.e4m3x2 %1, h; }"
            : "=r"(low), "=r"(high)
            : "r"(codes));
        return;
    }
#endif
    low = __byte_perm(codes, 0, 0x1404), high = __byte_perm(codes, 0, 0x3424); /* e5m2 is the top half of an f16 */
    if (e5m2)
        return;
    /* With the exponent moved into place, a value is 256 times too small. Only NaN carries into the spare bit. */
    const auto mend = [](uint32_t &pair) {
        const uint32_t magnitude = pair >> 1 & 0x3F803F80;
        pair = (pair & 0x80008000) | magnitude | ((magnitude + 0x00800080) & 0x40004000);
        asm("mul.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x5C005C00));
    };
    mend(low), mend(high);
}
