/* Adds up the sums of a block's warps along k, and then those of a cluster's blocks, each in a fixed order. */
#pragma once

#include "plugins/common/ptx/cluster.cuh"
#include "plugins/common/ptx/fences.cuh"
#include "plugins/common/ptx/mbarrier.cuh"
#include "plugins/skinny/gemv/chunk.cuh"
#include "plugins/skinny/gemv/epilogue.cuh"

namespace skinny::gemv
{

/* Adds `count` floats that lie STRIDE apart. */
template <int STRIDE, int MOST>
DEVICE float add_terms(const float *first, int count)
{
    float sums[4] = {};
#pragma unroll
    for (int i = 0; i < MOST; i++)
        sums[i % 4] += i < count ? first[i * STRIDE] : 0;
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Each block of a cluster finishes a share of the tile's elements. All send it their sums for those, so none need wait
 * for the others to leave. Shared memory has a slab for each warp, and then that inbox. */
template <class Product>
class Reduction
{
    /* An element that this block finishes. */
    struct Job {
        Element element;
        const float *terms; /* null if it lies past the edge */
    };

    const Params &params;
    Slab<Product> *const slabs; /* by warp along x, and along k */
    const uint32_t barrier;
    Job job; /* the thread's present one */

    DEVICE bool has_cluster() const
    {
        return GEMMUX_COMPILED_SM >= 90 && params.cluster > 1;
    }

    /* By element of the share, and by sender. */
    DEVICE float *inbox() const
    {
        return slabs[blockDim.x / 32][0];
    }

    /* The x and y of an element in the tile. */
    DEVICE int2 locate(int number) const
    {
        const int row = params.column.take(number);
        return params.x_is_m ? int2{ row, number } : int2{ number, row };
    }

    DEVICE const float *terms_at(int2 at) const
    {
        const uint32_t x = at.x << params.log_fold, y = Product::TENSOR_CORES ? at.y << params.log_fold : at.y;
        return &slabs[x / Product::ROWS * params.k_warps][y][x % Product::ROWS];
    }

    DEVICE float add_warps(const float *terms) const
    {
        return add_terms<sizeof(Slab<Product>) / sizeof(float), MAX_WARPS>(terms, params.k_warps);
    }

    /* `slot` counts the elements of this block's share. */
    DEVICE void take_job(int slot)
    {
        const int number = blockIdx.x * params.share.value + slot;
        const int2 at = locate(number);
        const int x = blockIdx.y * params.rows + at.x;
        job.terms = nullptr;
        if ((number < params.rows * params.width) & (x < params.extent))
            job = { Element(params.output, x, at.y), terms_at(at) };
    }

    template <class Sum>
    DEVICE void finish_share(Sum sum)
    {
        if (job.terms)
            job.element.finish(params.output, sum(threadIdx.x));
#pragma unroll 1
        for (int slot = threadIdx.x + blockDim.x; slot < params.share.value; slot += blockDim.x) {
            take_job(slot);
            if (job.terms)
                job.element.finish(params.output, sum(slot));
        }
    }

    DEVICE void exchange() const
    {
#if __CUDA_ARCH__ >= 900
        cluster_wait();
        if (threadIdx.x == 0)
            mbarrier_arrive_expect_tx(barrier, params.cluster * params.share.value * sizeof(float));
#pragma unroll 1
        for (int number = threadIdx.x; number < params.cluster * params.share.value; number += blockDim.x) {
            const float sum = add_warps(terms_at(locate(min(number, params.rows * params.width - 1))));
            int owner = number;
            const float *to = inbox() + params.share.take(owner) * INBOX_STRIDE + blockIdx.x;
            st_async(mapa(shared_address(to), owner), sum, mapa(barrier, owner));
        }
        mbarrier_wait(barrier, 0);
#endif
    }

  public:
    DEVICE Reduction(const Params &params, Slab<Product> *slabs, uint64_t &barrier)
        : params(params), slabs(slabs), barrier(shared_address(&barrier))
    {
        job.terms = nullptr;
        if (threadIdx.x < params.share.value)
            take_job(threadIdx.x);
#if __CUDA_ARCH__ >= 900
        if (!has_cluster())
            return;
        if (threadIdx.x == 0) {
            mbarrier_init(this->barrier, 1);
            fence_mbarrier_init();
        }
        __syncwarp();
        cluster_arrive();
#endif
    }

    /* Once the warp has deposited its sums. */
    DEVICE void finish()
    {
        __syncthreads();
        if (!has_cluster())
            return finish_share([&](int) { return add_warps(job.terms); });
        exchange();
        finish_share(
            [&](int slot) { return add_terms<1, MAX_CLUSTER>(inbox() + slot * INBOX_STRIDE, params.cluster); });
    }
};

} // namespace skinny::gemv
