/* What the layer kernel keeps from `prepare` for `run`. */
#pragma once

#include "plugins/common/streaming.cuh"
#include "plugins/layer_sm90/host/choice.cuh"

namespace layer
{

struct Plan {
    Params params;
    Kernel kernel;
    Launch launch;
    bool draws_tickets;
    Streaming streaming;
};

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state);
gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args);

} // namespace layer
