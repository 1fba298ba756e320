/* Arithmetic on sizes. */
#ifndef GEMMUX_COMMON_INTEGER_H
#define GEMMUX_COMMON_INTEGER_H

#include <gemmux/base.h>

GEMMUX_INLINE int64_t gemmux_min(int64_t x, int64_t y)
{
    return x < y ? x : y;
}

GEMMUX_INLINE int64_t gemmux_max(int64_t x, int64_t y)
{
    return x > y ? x : y;
}

GEMMUX_INLINE int64_t gemmux_divide_up(int64_t size, int64_t unit)
{
    return (size + unit - 1) / unit;
}

GEMMUX_INLINE int64_t gemmux_round_up(int64_t size, int64_t unit)
{
    return gemmux_divide_up(size, unit) * unit;
}

#endif
