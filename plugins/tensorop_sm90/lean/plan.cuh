/* What the lean kernel keeps from `prepare` for `run`. */
#pragma once

#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/streaming.cuh"
#include "plugins/tensorop_sm90/lean/choice.cuh"

namespace hopper::lean
{

struct Plan {
    Params params;
    Kernel kernel;
    Launch launch;
    TensorMapRecipe x, y, last_of_y, c, d, shares;
    Streaming streaming;
};

inline const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state);
gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args);

} // namespace hopper::lean
