/* Unaligned data in aligned units of 16 bytes. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

#include <stdint.h>

/* The 16 bytes that start `skew % 16` bytes into `low`, and go on in `high`. GRAIN divides `skew`. */
template <int GRAIN = 1>
DEVICE uint4 shift_together(const uint4 &low, const uint4 &high, uint32_t skew)
{
    uint32_t words[] = { low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w };
#pragma unroll
    for (int i = 0; i < 6; i++)
        words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5 && GRAIN < 8; i++)
        words[i] = skew & 4 ? words[i + 1] : words[i];
    const auto word = [&](int i) { return GRAIN < 4 ? __funnelshift_r(words[i], words[i + 1], skew * 8) : words[i]; };
    return { word(0), word(1), word(2), word(3) };
}
