/* The two 16-bit formats, read on the host. */
#ifndef GEMMUX_CORE_BASE_HALF_H
#define GEMMUX_CORE_BASE_HALF_H

#include <stdint.h>
#include <string.h>

static inline float gemmux_f32_value(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float gemmux_bf16_value(uint16_t bits)
{
    return gemmux_f32_value((uint32_t)bits << 16);
}

/* Subnormals go through an integer, since the program may have the processor flush those of f32. */
static inline float gemmux_f16_value(uint16_t bits)
{
    const uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float magnitude = exponent == 0
                                ? (float)fraction * 0x1p-24F
                                : gemmux_f32_value((exponent == 31 ? 255 : exponent + 112) << 23 | fraction << 13);
    return bits >> 15 ? -magnitude : magnitude;
}

#endif
