/* The plugin's kernels, in files that compile side by side. */
#pragma once

#include <gemmux/plugin.h>

namespace ampere
{

using Kernels = const gemmux_kernel *const *; /* a NULL ends the list */

Kernels narrow_kernels();
Kernels fp8_kernels();
Kernels f64_kernels();
Kernels c64_kernels();

constexpr uint64_t FLOAT_OUTPUTS = GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) |
                                   GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) |
                                   GEMMUX_FEATURE_TYPE(GEMMUX_E5M2);

} // namespace ampere

namespace ragged
{

ampere::Kernels f16_kernels();
ampere::Kernels tf32_kernels();
ampere::Kernels f64_kernels();
ampere::Kernels c64_kernels();

} // namespace ragged
