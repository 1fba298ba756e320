#pragma once

#include <gemmux/plugin.h>

namespace ampere
{

const gemmux_kernel *planar_kernel();

} // namespace ampere
