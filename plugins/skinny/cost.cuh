/* What the plugin's estimates share. */
#pragma once

#include "plugins/common/gpc.cuh"
#include "plugins/common/soft_max.cuh"
#include "plugins/skinny/fitted.cuh"

#include <gemmux/plugin.h>

#include <algorithm>
#include <math.h>
#include <stdint.h>

namespace skinny
{

constexpr float FITTED_GHZ = 1.98F;
constexpr float BLOCK_START_US = 0.0012F; /* an H100 starts no more than one block in this time, however small */

inline int log2_up(int value)
{
    return value > 1 ? 32 - __builtin_clz(value - 1) : 0;
}

inline bool has_fast_f64(int sm)
{
    return sm == 80 || sm == 90 || sm == 100;
}

/* Rounds up. Quicker than ceilf, which is a call on a plain x86-64. */
inline float ceiling(float count)
{
    const float down = float(int64_t(count));
    return down < count ? down + 1 : down;
}

} // namespace skinny
