/* The lean kernel's entries in the plugin's table. */
#pragma once

#include "plugins/common/hopper/host/table.cuh"

namespace hopper::lean
{

void add_kernels(KernelTable &table);

} // namespace hopper::lean
