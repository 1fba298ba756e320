/* Decides on the device whether the tensor cores can stand in for FP32 on the data at hand. The kernel that cuts A and
 * B notes their exponents here. Two kernels follow it, of which one returns at once, so the host never waits. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

#include <stdint.h>

namespace split
{

/* Of the nonzero elements so far. Subnormals count as -127, infinities and NaNs as 128. */
struct Exponents {
    static constexpr int NONE = 1024, NOT_FINITE = 128;
    int lowest = NONE, highest = -NONE;

    /* Below this range a low piece may be subnormal, and above it a high piece may round to infinity. */
    DEVICE bool cut_exactly() const
    {
        return lowest >= -103 && highest <= 126;
    }
};

/* It lies at the start of the workspace. */
struct alignas(256) RangeCheck {
    Exponents a, b;
    float one[2] = { 1, 0 }; /* the beta of later passes, where scalars lie on the device */

    /* Within these limits a step's 64 products cannot overflow, and lose nothing that counts to underflow. */
    DEVICE bool passes_check() const
    {
        return a.cut_exactly() && b.cut_exactly() && a.lowest + b.lowest >= -120 && a.highest + b.highest <= 120;
    }
};

} // namespace split
