/* Adds up the accumulators of a block's warps along k, and then those of a cluster's blocks, each in order. */
#pragma once

#include "plugins/common/ptx/cluster.cuh"
#include "plugins/common/ptx/fences.cuh"
#include "plugins/common/ptx/mbarrier.cuh"
#include "plugins/skinny/stream/epilogue.cuh"
#include "plugins/skinny/stream/panel.cuh"

namespace skinny
{

/* Adds `count` runs that lie `stride` bytes apart. */
template <class Accumulator>
DEVICE Run<Accumulator> add_runs(uint32_t first, int count, int stride)
{
    constexpr int IN_FLIGHT = 4;
    Run<Accumulator> total = {};
#pragma unroll 1
    do {
        Run<Accumulator> runs[IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, first += stride)
            if (i < count)
                runs[i] = shared_at<Run<Accumulator>>(first);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * RUN; i++)
            total.at[i % RUN] += runs[i / RUN].at[i % RUN];
    } while ((count -= IN_FLIGHT) > 0);
    return total;
}

/* Each block of a cluster finishes a share of the runs, for which all send it their partial sums.
 * No block reads another's memory, so none need wait for the others to leave. */
template <class Accumulator>
class Reduction
{
    static constexpr int RUN_BYTES = sizeof(Run<Accumulator>);

    /* A run that this block finishes, and where its first term lies. */
    struct Job {
        uint32_t terms;
        int row, column;
    };

    const Params &params;
    const AccumulatorLayout &layout;
    const uint32_t shared, barrier;
    const int rank;
    uint32_t first_sum;
    Job job;

    DEVICE int blocks() const
    {
        return GEMMUX_COMPILED_SM >= 90 ? params.cluster.value : 1;
    }

    DEVICE Job locate(int run) const
    {
        const int row = layout.column_runs.take(run) * RUN;
        return { uint32_t(shared + (run * layout.column_stride + row) * sizeof(Accumulator)), row, run };
    }

    DEVICE Job job_of(int slot) const
    {
        Job found = locate(rank * layout.share.value + slot);
        if (blocks() > 1)
            found.terms = shared + layout.inbox_offset + slot * RUN_BYTES;
        return found;
    }

    DEVICE void exchange() const
    {
#if __CUDA_ARCH__ >= 900
#pragma unroll 1
        for (int run = threadIdx.x; run < blocks() * layout.share.value; run += blockDim.x) {
            const Run<Accumulator> acc = add_runs<Accumulator>(locate(min(run, layout.runs - 1)).terms, params.k_warps,
                                                               layout.warp_stride * sizeof(Accumulator));
            int owner = run;
            const int slot = rank * layout.share.value + layout.share.take(owner);
            uint32_t words[RUN_BYTES / 4];
            memcpy(words, &acc, RUN_BYTES);
#pragma unroll
            for (int at = 0; at < RUN_BYTES; at += 16)
                st_async(mapa(shared + layout.inbox_offset + slot * RUN_BYTES + at, owner), &words[at / 4],
                         mapa(barrier, owner));
        }
        mbarrier_wait(barrier, 0);
#endif
    }

  public:
    /* The thread's first sum is that of (x, y) in the tile, over the k of warp `k_warp`. */
    DEVICE Reduction(const Params &params, uint32_t shared, uint32_t barrier, int rank, int k_warp, int x, int y)
        : params(params), layout(params.acc), shared(shared), barrier(barrier), rank(rank), job(job_of(threadIdx.x))
    {
        first_sum = materialize(shared + (k_warp * layout.warp_stride + x * layout.x_stride + y * layout.y_stride) *
                                             sizeof(Accumulator));
        job = { materialize(job.terms), int(materialize(job.row)), int(materialize(job.column)) };
#if __CUDA_ARCH__ >= 900
        if (blocks() == 1)
            return;
        if (threadIdx.x == 0) {
            mbarrier_init(barrier, 1);
            fence_mbarrier_init();
        }
        __syncwarp();
        cluster_sync();
        if (threadIdx.x == 0) /* not beside the init, which racecheck takes for a write by the whole warp */
            mbarrier_arrive_expect_tx(barrier, blocks() * layout.share.value * RUN_BYTES);
        __syncwarp();
#endif
    }

    /* `x` and `y` count from the thread's first sum. */
    DEVICE void deposit(int x, int y, Accumulator sum) const
    {
        shared_at<Accumulator>(first_sum + (x * layout.x_stride + y * layout.y_stride) * sizeof sum) = sum;
    }

    DEVICE void finish(const Epilogue &epilogue)
    {
        __syncthreads();
        if (blocks() > 1)
            exchange();
        const int share = layout.share.value, terms = blocks() > 1 ? blocks() : params.k_warps;
        const int stride = blocks() > 1 ? share * RUN_BYTES : layout.warp_stride * sizeof(Accumulator);
#pragma unroll 1
        for (int slot = threadIdx.x; slot < share; job = job_of(slot += blockDim.x))
            epilogue.finish(params.output, job.row, job.column, add_runs<Accumulator>(job.terms, terms, stride));
    }
};

} // namespace skinny
