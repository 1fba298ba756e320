/* Small arithmetic on sizes and strides. */
#ifndef GEMMUX_CORE_BASE_INTEGER_H
#define GEMMUX_CORE_BASE_INTEGER_H

#include <stddef.h>
#include <stdint.h>

static inline int64_t gemmux_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gemmux_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t gemmux_magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

/* These two round down and up for a dividend of either sign. The divisor is positive. */
static inline int64_t gemmux_floor_div(int64_t dividend, int64_t divisor)
{
    return dividend / divisor - (dividend % divisor < 0);
}

static inline int64_t gemmux_ceil_div(int64_t dividend, int64_t divisor)
{
    return dividend / divisor + (dividend % divisor > 0);
}

static inline int64_t gemmux_round_up(int64_t value, int64_t multiple)
{
    return gemmux_ceil_div(value, multiple) * multiple;
}

static inline int64_t gemmux_gcd(int64_t a, int64_t b)
{
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* For sizes, which are not negative: INT64_MAX stands for whatever does not fit. */
static inline int64_t gemmux_saturating_mul(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static inline int64_t gemmux_saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

/* The largest power of two, up to `limit`, that divides `bytes`. */
static inline int32_t gemmux_alignment(uint64_t bytes, int32_t limit)
{
    bytes |= (uint64_t)limit;
    return (int32_t)(bytes & -bytes);
}

/* 32 well-mixed bits. The multiplications are independent, and so overlap. */
static inline uint64_t gemmux_hash(const int64_t *words, size_t count)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < count; i++)
        hash = (hash << 13 | hash >> 51) + (uint64_t)words[i] * golden_ratio;
    return (hash ^ hash >> 32) * golden_ratio >> 32;
}

#endif
