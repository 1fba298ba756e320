/* What a Hopper kernel keeps from `prepare` for `run`. */
#pragma once

#include "plugins/common/hopper/host/table.cuh"
#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/split_k/light_reduce.cuh"
#include "plugins/common/streaming.cuh"

namespace hopper
{

struct Plan {
    Params params;
    Launch launch;
    Streaming streaming;
    gemmux_partials partials;
    ReduceKernel reduce; /* for splits of k that `light` does not take */
    LightReduction light;
};

inline const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

inline Strided strided(const Variant &variant, gemmux_type type, int64_t row_stride, int64_t col_stride,
                       const int64_t *batch_stride)
{
    return { {},
             gemmux_type_real(type),
             variant.for_x(row_stride, col_stride),
             variant.for_y(row_stride, col_stride),
             { batch_stride[0], batch_stride[1], batch_stride[2] } };
}

inline Strided strided(const Variant &variant, const gemmux_operand &operand)
{
    return strided(variant, operand.type, operand.row_stride, operand.col_stride, operand.batch_stride);
}

inline Strided strided(const Variant &variant, const gemmux_vector &vector)
{
    return strided(variant, vector.type, vector.axis == GEMMUX_PER_ROW, vector.axis == GEMMUX_PER_COLUMN,
                   vector.batch_stride);
}

/* What `run` does, for a family that holds the plan in its own. `extra` points to its kernel's second argument. */
gemmux_status enqueue(const Variant &variant, const Plan &plan, const gemmux_problem *problem, const gemmux_args *args,
                      const void *extra);

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state);
gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args);

} // namespace hopper
