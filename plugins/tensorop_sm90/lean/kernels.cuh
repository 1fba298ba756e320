/* The compiled lean kernels. Each type has a file, so that they compile side by side. */
#pragma once

#include "plugins/tensorop_sm90/lean/params.cuh"

namespace hopper::lean
{

struct Kernels {
    void (*plain)(Params);
    void (*paced)(Params, PacedParams); /* NULL where sums are promoted, which takes all spare registers */
};

/* Wider tiles have no registers for a whole step's FP8 sums. They promote them in two halves, and read X twice. */
constexpr int MAX_PROMOTED_AT_ONCE = 208;

/* The tiles of an MN-major Y start on whole sectors, halves must be equal, and i8 has no odd multiples of 8. */
constexpr int width_step(bool y_mn_major, bool promotes, bool is_integer)
{
    return y_mn_major || promotes || is_integer ? 2 * WIDTH_STEP : WIDTH_STEP;
}

Kernels f16_kernels(bool x_mn_major, bool y_mn_major);
Kernels bf16_kernels(bool x_mn_major, bool y_mn_major);
Kernels e4m3_kernels(gemmux_type d_type, bool promotes);
Kernels tf32_kernels();
Kernels i8_kernels();

} // namespace hopper::lean
