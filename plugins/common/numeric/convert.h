/* Conversions between f32 and the narrow types, whose values are held as their bits. Host and device agree.
 *
 * Narrowing rounds to nearest even and keeps NaN. f16 and bf16 overflow to infinity. FP8 and the integers saturate,
 * as the GPU's instructions do, and an integer takes NaN as 0. */
#ifndef GEMMUX_COMMON_CONVERT_H
#define GEMMUX_COMMON_CONVERT_H

#include <gemmux/base.h>

#include <math.h>
#include <string.h>

#ifdef __CUDA_ARCH__
#define GEMMUX_COMPILED_SM (__CUDA_ARCH__ / 10)
#else
#define GEMMUX_COMPILED_SM 0
#endif

GEMMUX_INLINE uint32_t gemmux_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GEMMUX_INLINE float gemmux_f32_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Widens a finite magnitude of a format with so many fraction bits and this exponent bias. */
GEMMUX_INLINE float gemmux_minifloat_widen(uint32_t magnitude, int fraction_bits, int bias)
{
    if (magnitude >> fraction_bits == 0)
        return (float)(int32_t)magnitude * gemmux_f32_of_bits((uint32_t)(128 - bias - fraction_bits) << 23);
    return gemmux_f32_of_bits((magnitude << (23 - fraction_bits)) + ((uint32_t)(127 - bias) << 23));
}

GEMMUX_INLINE uint32_t gemmux_shift_to_nearest_even(uint32_t bits, int shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

/* Rounds |value|, which is no NaN, to such a format, and to `limit` at most. */
GEMMUX_INLINE uint32_t gemmux_minifloat_narrow(float value, int fraction_bits, int bias, uint32_t limit)
{
    const uint32_t magnitude = gemmux_f32_bits(value) & 0x7FFFFFFF;
    const int exponent = (int)(magnitude >> 23) - 127 + bias;
    if (exponent < 1) {
        const int shift = 24 - fraction_bits - exponent;
        return shift > 24 ? 0 : gemmux_shift_to_nearest_even((magnitude & 0x7FFFFF) | 0x800000, shift);
    }
    const uint32_t code = gemmux_shift_to_nearest_even(magnitude - ((uint32_t)(127 - bias) << 23), 23 - fraction_bits);
    return code < limit ? code : limit;
}

GEMMUX_INLINE float gemmux_f16_to_f32(uint16_t code)
{
#if GEMMUX_COMPILED_SM
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(code));
    return value;
#else
    const uint32_t magnitude = code & 0x7FFFU;
    const uint32_t bits =
        magnitude >= 0x7C00 ? 0x7F800000 | magnitude << 13 : gemmux_f32_bits(gemmux_minifloat_widen(magnitude, 10, 15));
    return gemmux_f32_of_bits(bits | (code & 0x8000U) << 16);
#endif
}

GEMMUX_INLINE uint16_t gemmux_f32_to_f16(float value)
{
#if GEMMUX_COMPILED_SM
    uint16_t code;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(code) : "f"(value));
    return code;
#else
    if (isnan(value))
        return 0x7FFF;
    return (uint16_t)((gemmux_f32_bits(value) >> 16 & 0x8000) | gemmux_minifloat_narrow(value, 10, 15, 0x7C00));
#endif
}

GEMMUX_INLINE float gemmux_bf16_to_f32(uint16_t code)
{
    return gemmux_f32_of_bits((uint32_t)code << 16);
}

GEMMUX_INLINE uint16_t gemmux_f32_to_bf16(float value)
{
#if GEMMUX_COMPILED_SM >= 80
    uint16_t code;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(code) : "f"(value));
    return code;
#else
    return (uint16_t)(isnan(value) ? 0x7FFF : gemmux_shift_to_nearest_even(gemmux_f32_bits(value), 16));
#endif
}

GEMMUX_INLINE float gemmux_e4m3_to_f32(uint8_t code)
{
#if GEMMUX_COMPILED_SM >= 89
    uint32_t pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((uint16_t)code));
    return gemmux_f16_to_f32((uint16_t)pair);
#else
    const uint32_t magnitude = code & 0x7FU;
    const uint32_t bits = magnitude == 0x7F ? 0x7FC00000 : gemmux_f32_bits(gemmux_minifloat_widen(magnitude, 3, 7));
    return gemmux_f32_of_bits(bits | (code & 0x80U) << 24);
#endif
}

GEMMUX_INLINE uint8_t gemmux_f32_to_e4m3(float value)
{
#if GEMMUX_COMPILED_SM >= 89
    uint16_t pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return (uint8_t)pair;
#else
    if (isnan(value))
        return 0x7F;
    return (uint8_t)((gemmux_f32_bits(value) >> 24 & 0x80) | gemmux_minifloat_narrow(value, 3, 7, 0x7E));
#endif
}

GEMMUX_INLINE float gemmux_e5m2_to_f32(uint8_t code)
{
    return gemmux_f16_to_f32((uint16_t)(code << 8));
}

GEMMUX_INLINE uint8_t gemmux_f32_to_e5m2(float value)
{
#if GEMMUX_COMPILED_SM >= 89
    uint16_t pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %1;" : "=h"(pair) : "f"(value));
    return (uint8_t)pair;
#else
    if (isnan(value))
        return 0x7F;
    return (uint8_t)((gemmux_f32_bits(value) >> 24 & 0x80) | gemmux_minifloat_narrow(value, 2, 15, 0x7B));
#endif
}

GEMMUX_INLINE int8_t gemmux_f32_to_i8(float value)
{
    return (int8_t)(isnan(value) ? 0 : rintf(value < -128 ? -128 : value > 127 ? 127 : value));
}

GEMMUX_INLINE int32_t gemmux_f64_to_i32(double value)
{
    return (int32_t)(isnan(value) ? 0 : rint(value < INT32_MIN ? INT32_MIN : value > INT32_MAX ? INT32_MAX : value));
}

/* Rounds to odd, so that narrowing the result further gives what narrowing `value` itself would. */
GEMMUX_INLINE float gemmux_f64_to_odd_f32(double value)
{
    const float nearest = (float)value;
    if (nearest == value || isnan(value))
        return nearest;
    const uint32_t toward_zero = gemmux_f32_bits(nearest) - (fabsf(nearest) > fabs(value));
    return gemmux_f32_of_bits(toward_zero | 1);
}

#endif
