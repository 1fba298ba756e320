/* What the host and the kernels of the real family agree on. */
#pragma once

#include "plugins/common/hopper/params.cuh"

namespace hopper
{

/* Params::loop. The two bits say which of X and Y is MN-major or, for FP8, which is e5m2. */
enum { X_BIT = 1, Y_BIT = 2 };
enum { LOOP_F16 = 0, LOOP_BF16 = 4, LOOP_FP8_FAST = 8, LOOP_FP8 = 12, LOOP_TF32 = 16, LOOP_I8 = 18, REAL_LOOPS };

/* Whether a tile leaves registers for a second set of FP8 accumulators: a whole one, or half of 256 columns. */
__host__ __device__ constexpr bool can_promote(TileShape shape)
{
    return shape.groups <= 2 && shape.columns != 224;
}

struct Compiled {
    void (*function)(Params);
    TileShape shape;
};

/* Instantiated in tiles_*.cu, which are several so that they compile side by side. */
template <int GROUPS, int COLUMNS>
Compiled compiled();

} // namespace hopper
