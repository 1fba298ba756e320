/* The second half of a split along k: adds up partial products in the workspace, in order, and finishes D. */
#pragma once

#include "plugins/common/epilogue.h"
#include "plugins/common/launch.cuh"
#include "plugins/common/partials.h"

#include <type_traits>

constexpr int REDUCE_THREADS = 128;

/* A thread for each element of D. Sum is float or int32_t. */
template <class Sum>
static __global__ void __launch_bounds__(REDUCE_THREADS)
    reduce_partials(const __grid_constant__ gemmux_problem problem, const __grid_constant__ gemmux_args args,
                    const gemmux_partials partials)
{
    constexpr int IN_FLIGHT = 16;
    const uint32_t index = blockIdx.x * REDUCE_THREADS + threadIdx.x;
    const uint32_t batch = index / uint32_t(partials.matrix), within = index % uint32_t(partials.matrix);
    const uint32_t column = within / uint32_t(partials.ld), row = within % uint32_t(partials.ld);
    wait_for_earlier_kernels();
    if (index >= partials.part || row >= problem.m)
        return;

    const Sum *first = static_cast<const Sum *>(args.workspace) + index;
    Sum sum = 0;
    for (int part = 0; part < partials.parts; part += IN_FLIGHT) {
        Sum terms[IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            terms[i] = part + i < partials.parts ? first[(part + i) * partials.part] : 0;
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            sum += terms[i];
    }
    const gemmux_epilogue epilogue = gemmux_epilogue_at(&problem, &args, batch);
    if constexpr (std::is_integral_v<Sum>)
        gemmux_epilogue_finish_i32(&epilogue, row, column, sum);
    else
        gemmux_epilogue_finish_f32(&epilogue, row, column, sum, 0);
}

static auto reduce_kernel(const gemmux_problem &problem)
{
    return gemmux_sum_type(&problem) == GEMMUX_I32 ? reduce_partials<int32_t> : reduce_partials<float>;
}

static gemmux_status launch_reduce(const gemmux_problem &problem, const gemmux_args &args,
                                   const gemmux_partials &partials, bool starts_early)
{
    Launch launch{ dim3(unsigned(ceil_div(partials.part, REDUCE_THREADS))), REDUCE_THREADS };
    launch.starts_early = starts_early;
    return launch_kernel(reduce_kernel(problem), launch, args.stream, problem, args, partials);
}
