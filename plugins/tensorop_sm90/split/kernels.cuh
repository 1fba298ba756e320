/* Split FP32: f32 and c32 products on the tensor cores, at FP32's accuracy. docs/kernels.md has the whole picture. */
#pragma once

#include "plugins/common/hopper/host/table.cuh"

namespace split
{

void add_kernels(hopper::KernelTable &table);

/* The variant is for f32, or for c32 if it is swapped. Both arguments must live as long as the plugin. */
gemmux_kernel describe(const char *name, const hopper::Variant &variant);

} // namespace split
