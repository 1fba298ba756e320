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
