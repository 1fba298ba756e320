/* A matrix times a few vectors. A block has a tile of the large operand's rows, and its warps take chunks of k in turn.
 * Drawn for two warps along x and three along k:
 *
 *           +---+---+---+---+---+---+--
 *   large   | 0 | 2 | 4 | 0 | 2 | 4 |       global --> registers --> accumulators, by the warp of that number
 *           | 1 | 3 | 5 | 1 | 3 | 5 |       accumulators --> shared --> the cluster, if there is one --> D
 *           +---+---+---+---+---+---+--
 *
 * The blocks of a cluster continue the turn. The grid is cluster x tiles x batch.
 *
 * These products last a few microseconds, in which memory idles before the first load and after the last. So no
 * barrier or shared memory precedes the first loads, and the epilogue is made ready while they are on their way. */
#pragma once

#include "plugins/common/ptx/pdl.cuh"
#include "plugins/skinny/gemv/reduction.cuh"

namespace skinny::gemv
{

template <class Product>
__global__ void __launch_bounds__(MAX_WARPS * 32, 1) multiply_vectors(const __grid_constant__ Params params)
{
    extern __shared__ __align__(16) char sums[];
    __shared__ uint64_t barrier;
    auto *slabs = reinterpret_cast<Slab<Product> *>(sums);

    const int warp = threadIdx.x / 32, k_warp = warp >> params.log_x_warps,
              x_warp = warp - (k_warp << params.log_x_warps);
    const int log_fold = Product::K_MAJOR ? params.log_fold : 0, depth = Product::DEPTH << log_fold;
    const int origin = blockIdx.y * params.rows, x = x_warp * Product::ROWS >> log_fold;
    Product product(params,
                    { params.large + blockIdx.z * params.large_batch, params.small + blockIdx.z * params.small_batch,
                      origin + x, min(params.rows, params.extent - origin) - x,
                      int(blockIdx.x * params.k_warps + k_warp) * depth });
    pdl_wait();
    product.load(params);
    Reduction<Product> reduction(params, slabs, barrier);

    const int turn = params.cluster * params.k_warps * depth;
#pragma unroll 1
    for (int left = params.k;;) {
        product.multiply();
        if ((left -= turn) <= 0)
            break;
        product.advance(params, turn);
        product.load(params);
    }
    product.deposit(params, slabs[x_warp * params.k_warps + k_warp]);
    reduction.finish();
}

} // namespace skinny::gemv
