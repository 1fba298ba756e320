#include "plugins/tensorop_sm90/split/fallback.cuh"

#include "plugins/common/simt/tiled.cuh"

namespace split
{
namespace
{

template <class S>
__global__ void __launch_bounds__(S::THREADS, S::RESIDENT)
    gemm_if_out_of_range(const __grid_constant__ Call call, const __grid_constant__ Grid grid, const RangeCheck *range)
{
    pdl_wait();
    if (!range->passes_check())
        compute_tile<S, false>(call, grid);
}

template <class S>
gemmux_status prepare_tiles(const gemmux_problem &problem, Fallback *fallback)
{
    const int64_t down = ceil_div(problem.m, S::M), across = ceil_div(problem.n, S::N);
    const int slices = int(ceil_div(problem.k, S::DEPTH));
    *fallback = { gemm_if_out_of_range<S>,
                  { dim3(unsigned(down * across * gemmux_problem_batches(&problem))), S::THREADS, S::SHARED_BYTES, 1,
                    true },
                  { Divisor::of(down), Divisor::of(across), Divisor::of(1), slices, slices } };
    return load_kernel(fallback->kernel, S::SHARED_BYTES);
}

} // namespace

/* Tiles of middle size, which are never far from the best. */
gemmux_status prepare_fallback(const gemmux_problem &problem, Fallback *fallback)
{
    return problem.d.type == GEMMUX_F32
               ? prepare_tiles<TileConfig<float, 128, 64, 8, 8, 1, 8, 4, 3>>(problem, fallback)
               : prepare_tiles<TileConfig<Complex<float>, 64, 64, 8, 4, 1, 8, 3, 3>>(problem, fallback);
}

} // namespace split
