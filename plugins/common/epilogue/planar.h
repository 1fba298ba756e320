/* D = alpha * sum + beta * C for complex alpha and beta, over planar fragments: an array of real parts and one of
 * imaginary parts. The host compiles what the GPU runs. With constant types and count, all that is left of a call is
 * its conversions and at most eight FMAs for each element. */
#ifndef GEMMUX_COMMON_PLANAR_EPILOGUE_H
#define GEMMUX_COMMON_PLANAR_EPILOGUE_H

#include "plugins/common/numeric/element.h"

typedef struct gemmux_c32 {
    float real, imag;
} gemmux_c32;

/* x * y + z, rounded once, in `arithmetic`: GEMMUX_F32, or GEMMUX_F16, to which the operands are rounded first. */
GEMMUX_INLINE float gemmux_fma_in(gemmux_type arithmetic, float x, float y, float z)
{
    if (arithmetic == GEMMUX_F32)
        return fmaf(x, y, z);
    const uint16_t half_x = gemmux_f32_to_f16(x), half_y = gemmux_f32_to_f16(y), half_z = gemmux_f32_to_f16(z);
    uint16_t result;
#if GEMMUX_COMPILED_SM
    asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(result) : "h"(half_x), "h"(half_y), "h"(half_z));
#else
    gemmux_store_f64(GEMMUX_F16, &result, 0,
                     (double)gemmux_f16_to_f32(half_x) * gemmux_f16_to_f32(half_y) + gemmux_f16_to_f32(half_z));
#endif
    return gemmux_f16_to_f32(result);
}

GEMMUX_INLINE gemmux_c32 gemmux_complex_fma_in(gemmux_type arithmetic, gemmux_c32 x, gemmux_c32 y, gemmux_c32 z)
{
    const gemmux_c32 result = {
        gemmux_fma_in(arithmetic, -x.imag, y.imag, gemmux_fma_in(arithmetic, x.real, y.real, z.real)),
        gemmux_fma_in(arithmetic, x.imag, y.real, gemmux_fma_in(arithmetic, x.real, y.imag, z.imag)),
    };
    return result;
}

/* Finishes `count` elements. The planes of C and D are arrays of `output` (f32, f16 or bf16), in memory or in
 * registers, and may be the same. With a beta of zero C is not read, and may be NULL. */
GEMMUX_INLINE void gemmux_planar_epilogue(gemmux_type output, gemmux_type arithmetic, int count, gemmux_c32 alpha,
                                          const float *sum_real, const float *sum_imag, gemmux_c32 beta,
                                          const void *c_real, const void *c_imag, void *d_real, void *d_imag)
{
    const int reads_c = beta.real != 0 || beta.imag != 0;
    const gemmux_c32 nothing = { -0.0F, -0.0F }; /* adding -0 changes no value, not even a zero's sign */

#if GEMMUX_COMPILED_SM
#pragma unroll
#endif
    for (int i = 0; i < count; i++) {
        const gemmux_c32 sum = { sum_real[i], sum_imag[i] };
        gemmux_c32 value = gemmux_complex_fma_in(arithmetic, alpha, sum, nothing);
        if (reads_c) {
            const gemmux_c32 c = { gemmux_load_f32(output, c_real, i), gemmux_load_f32(output, c_imag, i) };
            value = gemmux_complex_fma_in(arithmetic, beta, c, value);
        }
        gemmux_store_f32(output, d_real, i, value.real);
        gemmux_store_f32(output, d_imag, i, value.imag);
    }
}

#endif
