/* The compiled lean kernels. Each type has a file, so that they compile side by side. */
#pragma once

#include "plugins/tensorop_sm90/lean/params.cuh"

namespace hopper::lean
{

using Kernel = void (*)(Params);

/* Wider tiles promote their FP8 sums in two halves. */
constexpr int MAX_PROMOTED_AT_ONCE = 160;

/* The tiles of an MN-major Y start on whole sectors, halves must be equal, and i8 has no odd multiples of 8. */
constexpr int width_step(bool y_mn_major, bool promotes, bool is_integer)
{
    return y_mn_major || promotes || is_integer ? 2 * WIDTH_STEP : WIDTH_STEP;
}

Kernel f16_kernel(bool x_mn_major, bool y_mn_major);
Kernel bf16_kernel(bool x_mn_major, bool y_mn_major);
Kernel e4m3_kernel(gemmux_type d_type, bool promotes);
Kernel tf32_kernel();
Kernel i8_kernel();

} // namespace hopper::lean
