#include "plugins/common/layer/strips.cuh"

#include "plugins/common/capture.cuh"
#include "plugins/common/numeric/element.h"

namespace layer
{
namespace
{

constexpr int THREADS = 64;

__global__ void add(const StripSums sums)
{
    const int output = blockIdx.x * THREADS + threadIdx.x;
    pdl_wait();
    if (output >= sums.outputs)
        return;
    float sum = 0;
#pragma unroll 16
    for (int strip = 0; strip < sums.strips; strip++)
        sum += sums.values[int64_t(strip) * sums.outputs + output];
    gemmux_store_f32(sums.type, sums.d_sum, output, sum);
}

} // namespace

gemmux_status load_add_strips()
{
    return load_kernel(add);
}

gemmux_status add_strips(const StripSums &sums, void *stream)
{
    return launch_with_pdl_if_it_gains(add, { dim3(ceil_div(sums.outputs, THREADS)), THREADS, 0, 1, true }, stream,
                                       sums);
}

} // namespace layer
