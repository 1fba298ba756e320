/* The second half of a split along k: adds up the partial products in a fixed order, and finishes D. A thread takes a
 * run of 16 bytes, or shares it with others where there are many parts. Unlike common/reduce.cuh it ends with the
 * typed epilogue, whose few registers and instructions save several microseconds. */
#pragma once

#include "plugins/common/convert.h"
#include "plugins/common/launch.cuh"
#include "plugins/common/simt/epilogue.cuh"

constexpr int PARTS_THREADS = 128, PARTS_IN_FLIGHT = 8, MAX_SHARERS = 32;

struct Parts {
    const void *partials; /* as partials.h lays them out */
    int count, stride;
    Divisor runs, columns; /* of a column; of a matrix */
    int sharers_log2;
};

template <class T>
static __global__ void __launch_bounds__(PARTS_THREADS, 8)
    sum_parts(const __grid_constant__ Call call, const __grid_constant__ Parts parts)
{
    __shared__ Run<T> shares[PARTS_THREADS];
    const int sharers = 1 << parts.sharers_log2, width = PARTS_THREADS >> parts.sharers_log2;
    const int sharer = threadIdx.x * sharers / PARTS_THREADS, index = blockIdx.x * width + threadIdx.x - sharer * width;
    int batch = index;
    const int row = parts.runs.take(batch) * WIDE<T>, column = parts.columns.take(batch);
    const int count = batch < call.batches && row < call.a.across ? parts.count : 0;

    wait_for_earlier_kernels();
    const Epilogue<T> epilogue(call);
    if (epilogue.keeps_d())
        return;
    Run<T> sums = {};
#pragma unroll 1
    for (int first = sharer; first < count; first += PARTS_IN_FLIGHT * sharers) {
        Run<T> terms[PARTS_IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < PARTS_IN_FLIGHT; i++) {
            const int part = first + i * sharers;
            if (part < count)
                terms[i] =
                    load_run<WIDE<T>>(static_cast<const T *>(parts.partials) + (part * parts.stride + index * WIDE<T>));
        }
#pragma unroll
        for (const Run<T> &term : terms)
            sums += term;
    }
    shares[threadIdx.x] = sums;
    __syncthreads();
    if (sharer > 0 || count == 0)
        return;
    for (int other = 1; other < sharers; other++)
        sums += shares[other * width + threadIdx.x];

    shares[threadIdx.x] = sums; /* which, unlike registers, a loop can index */
    epilogue.with_writer([&](auto writer_for) {
        const auto writer = writer_for(epilogue.target(batch));
        constexpr int COUNT = decltype(writer)::COUNT;
#pragma unroll 1
        for (int i = 0; i < WIDE<T> && row + i < call.a.across; i += COUNT)
            writer.write(row + i, column, load_run<COUNT>(shares[threadIdx.x].at + i));
    });
}
