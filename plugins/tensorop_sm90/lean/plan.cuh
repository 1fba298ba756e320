/* What the lean kernel keeps from `prepare` for `run`. */
#pragma once

#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/streaming.cuh"
#include "plugins/tensorop_sm90/lean/choice.cuh"

namespace hopper::lean
{

struct Plan {
    Params params;
    PacedParams paced_params;
    Kernels kernels;
    Launch launch;
    bool stores_by_tma;
    Streaming streaming;
};

inline const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state);
gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args);

} // namespace hopper::lean
