/* The second half of a split along k, as in common/split_k/reduce.cuh, but with the typed epilogue, whose few registers
 * and instructions save several microseconds. */
#pragma once

#include "plugins/common/simt/epilogue.cuh"
#include "plugins/common/split_k/reduce.cuh"

struct Splits {
    const void *partials; /* as partials.h lays them out */
    int count;
    int stride;            /* in runs of 16 bytes */
    Divisor runs, columns; /* of a column; of a matrix */
    int first_column;      /* of D */
    int sharers_log2;
};

template <class T>
static __global__ void __launch_bounds__(REDUCE_THREADS, 8)
    reduce_typed(const __grid_constant__ Call call, const __grid_constant__ Splits splits)
{
    __shared__ Run<T> shares[REDUCE_THREADS];
    const int width = REDUCE_THREADS >> splits.sharers_log2, index = blockIdx.x * width + (threadIdx.x & (width - 1));
    int batch = index;
    const int row = splits.runs.take(batch) * WIDE<T>, column = splits.first_column + splits.columns.take(batch);
    const bool exists =
        batch < call.batches && row < call.a.across && gemmux_fill_meets(call.fill, row, column, WIDE<T>, 1);
    const int count = exists ? splits.count : 0;

    pdl_wait();
    const Epilogue<T> epilogue(call);
    Run<T> sums;
    if (epilogue.keeps_d() || !add_up_splits(static_cast<const Run<T> *>(splits.partials) + index, splits.stride, count,
                                             splits.sharers_log2, shares, sums))
        return;

    shares[threadIdx.x] = sums; /* which, unlike registers, a loop can index */
    epilogue.with_writer(
        [&](auto writer_for) {
            const auto writer = writer_for(epilogue.target(batch));
            constexpr int COUNT = decltype(writer)::COUNT;
#pragma unroll 1
            for (int i = 0; i < WIDE<T> && row + i < call.a.across; i += COUNT)
                writer.template write<1, 1>(row + i, column, 1,
                                            [&](int) { return load_run<COUNT>(shares[threadIdx.x].at + i); });
        },
        !gemmux_fill_covers(call.fill, row, column, WIDE<T>, 1));
}
