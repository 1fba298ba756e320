#include "plugins/common/split_k/light_reduce.cuh"

namespace hopper
{
namespace
{

using Sums = PartialSums<float>;

/* So many fit in the 2 KiB of shared memory and the registers that a 128 x 128 tile leaves. */
constexpr int BLOCKS_PER_PROCESSOR = 2;

template <gemmux_type OUT>
__global__ void __launch_bounds__(REDUCE_THREADS, 8) reduce_light(const __grid_constant__ LightReduction::Call call)
{
    pdl_launch_dependents();
    int unit = blockIdx.x * REDUCE_THREADS + threadIdx.x;
    pdl_wait(unit ^ call.units ^ uintptr_t(call.first));
#pragma unroll 1
    for (; unit < call.units; unit += gridDim.x * REDUCE_THREADS) {
        Sums terms[REDUCE_IN_FLIGHT] = {}, sums = {};
#pragma unroll
        for (int split = 0; split < REDUCE_IN_FLIGHT; split++)
            if (split < call.splits)
                terms[split] = call.first[uint32_t(split * call.units + unit)];
        int batch = unit;
        const int row = call.column_units.take(batch) * Sums::COUNT, column = call.columns.take(batch);
        const int64_t start = batch * call.batch_stride + column * call.ld + row;
#pragma unroll
        for (const Sums &term : terms)
            sums += term;
#pragma unroll
        for (int i = 0; i < Sums::COUNT; i++)
            if (row + i < call.m)
                gemmux_store_f32(OUT, call.d, start + i, call.alpha * sums.values[i]);
    }
}

} // namespace

gemmux_status LightReduction::prepare(const gemmux_query &query, const gemmux_partials &partials)
{
    const gemmux_problem &problem = *query.problem;
    kernel = problem.d.type == GEMMUX_F16    ? reduce_light<GEMMUX_F16>
             : problem.d.type == GEMMUX_BF16 ? reduce_light<GEMMUX_BF16>
                                             : reduce_light<GEMMUX_F32>;
    call.ld = problem.d.col_stride;
    call.batch_stride = problem.d.batch_stride[0];
    call.column_units = Divisor::of(partials.ld / Sums::COUNT);
    call.columns = Divisor::of(problem.n);
    call.units = int(partials.split / Sums::COUNT);
    call.splits = int(partials.splits);
    call.m = int(problem.m);

    /* A second round costs less than a launch that is not hidden, but a third does not. */
    const int blocks = ceil_div(call.units, REDUCE_THREADS);
    const int rounds = ceil_div(blocks, BLOCKS_PER_PROCESSOR * query.device->processors);
    launch = { dim3(rounds == 2 ? ceil_div(blocks, rounds) : blocks), REDUCE_THREADS, 0, 1, true };
    return load_kernel(kernel);
}

gemmux_status LightReduction::run(const gemmux_args &args) const
{
    Call bound = call;
    bound.first = static_cast<const Sums *>(args.workspace);
    bound.d = args.d;
    bound.alpha = float(args.alpha.real);
    return launch_kernel(kernel, launch, args.stream, bound);
}

} // namespace hopper
