/* Ordinary FP32 on the CUDA cores, for data that fails the range check. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/simt/call.cuh"
#include "plugins/common/simt/tile.cuh"
#include "plugins/tensorop_sm90/split/range_check.cuh"

namespace split
{

struct Fallback {
    void (*kernel)(Call, Grid, const RangeCheck *);
    Launch launch;
    Grid grid;
};

gemmux_status prepare_fallback(const gemmux_problem &problem, Fallback *fallback);

} // namespace split
