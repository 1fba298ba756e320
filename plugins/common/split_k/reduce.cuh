/* The second half of a split along k: adds up partial products in the workspace, in a fixed order, and finishes D. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/part.h"
#include "plugins/common/split_k/partials.h"

#include <type_traits>

constexpr int REDUCE_THREADS = 128, REDUCE_IN_FLIGHT = 8, REDUCE_BYTES = 16;

/* A thread for each 16 bytes of a split, or 2^this many where one could not have all the splits in flight at once. */
static __host__ __device__ inline int reduce_sharers_log2(int64_t splits, int most = 4)
{
    int log2 = 0;
    while (log2 < most && REDUCE_IN_FLIGHT << log2 < splits)
        log2++;
    return log2;
}

/* For a whole block, in which the threads that share 16 bytes lie REDUCE_THREADS >> log2 apart. Adds up `splits` terms
 * that lie `stride` apart, and returns whether this thread has their total. */
template <class Sums>
DEVICE bool add_up_splits(const Sums *first, uint32_t stride, int splits, int log2, Sums (&shares)[REDUCE_THREADS],
                          Sums &sums)
{
    const int sharers = 1 << log2, width = REDUCE_THREADS >> log2, sharer = (threadIdx.x << log2) / REDUCE_THREADS;
    sums = {};
#pragma unroll 1
    for (int split = sharer; split < splits; split += REDUCE_IN_FLIGHT * sharers) {
        Sums terms[REDUCE_IN_FLIGHT] = {};
#pragma unroll
        for (int i = 0; i < REDUCE_IN_FLIGHT; i++)
            if (split + i * sharers < splits)
                terms[i] = first[uint32_t(split + i * sharers) * stride];
#pragma unroll
        for (const Sums &term : terms)
            sums += term;
    }
    if (sharers > 1) {
        shares[threadIdx.x] = sums;
        __syncthreads();
    }
    if (sharer > 0 || splits == 0)
        return false;
    for (int other = 1; other < sharers; other++)
        sums += shares[other * width + threadIdx.x];
    return true;
}

/* The sums of a few consecutive rows. */
template <class Value>
struct alignas(REDUCE_BYTES) PartialSums {
    static constexpr int COUNT = REDUCE_BYTES / sizeof(Value);
    Value values[COUNT];

    DEVICE void operator+=(const PartialSums &other)
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if constexpr (std::is_integral_v<Value>)
                values[i] = Value(uint32_t(values[i]) + uint32_t(other.values[i]));
            else
                values[i] += other.values[i];
        }
    }
};

/* The general epilogue costs many times what the sum does, so problems with no more than these go around it. */
constexpr uint64_t REDUCE_PLAIN_FEATURES =
    (GEMMUX_FEATURE_TYPE(GEMMUX_I32) - 1) | GEMMUX_FEATURE_MIXED_INPUTS | GEMMUX_FEATURE_BATCH;

/* Likewise for f64 and c64, whose usual product is an update. */
constexpr uint64_t REDUCE_WIDE_FEATURES =
    GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_FILL;

/* SUM is the problem's gemmux_sum_type. */
template <gemmux_type SUM>
static __global__ void __launch_bounds__(REDUCE_THREADS, 1)
    reduce_partials(const __grid_constant__ gemmux_problem problem, const __grid_constant__ gemmux_args args,
                    const gemmux_partials partials)
{
    constexpr bool COMPLEX = SUM == GEMMUX_C32 || SUM == GEMMUX_C64, WIDE = SUM == GEMMUX_F64 || SUM == GEMMUX_C64;
    using Value = std::conditional_t<SUM == GEMMUX_I32, int32_t, std::conditional_t<WIDE, double, float>>;
    using Sums = PartialSums<Value>;
    constexpr int ROWS = Sums::COUNT / (1 + COMPLEX);
    __shared__ Sums shares[REDUCE_THREADS];

    const int log2 = reduce_sharers_log2(partials.splits), width = REDUCE_THREADS >> log2;
    const uint32_t unit = blockIdx.x * width + threadIdx.x % width, index = unit * ROWS;
    const uint32_t batch = index / uint32_t(partials.matrix), within = index % uint32_t(partials.matrix);
    const uint32_t column = within / uint32_t(partials.ld), row = within % uint32_t(partials.ld);
    const bool exists =
        index < partials.split && row < problem.m && gemmux_fill_meets(problem.fill, row, column, ROWS, 1);
    const int splits = exists ? int(partials.splits) : 0;
    const Sums *first = static_cast<const Sums *>(args.workspace) + unit;
    const int64_t start = batch * problem.d.batch_stride[0] + column * problem.d.col_stride + row;
    pdl_launch_dependents(); /* this one is too short to hide its launch */
    pdl_wait(splits ^ start ^ uintptr_t(first) ^ uintptr_t(args.d) ^ problem.features ^ problem.d.type ^
             __double2hiint(args.alpha.real));

    Sums sums;
    if (!add_up_splits(first, uint32_t(partials.split) / ROWS, splits, log2, shares, sums))
        return;

    if constexpr (SUM == GEMMUX_F32) {
        if (!(problem.features & ~REDUCE_PLAIN_FEATURES)) {
            const auto store = [&](gemmux_type type) {
#pragma unroll
                for (int i = 0; i < ROWS; i++)
                    if (row + i < problem.m)
                        gemmux_store_f32(type, args.d, start + i, float(args.alpha.real) * sums.values[i]);
            };
            if (problem.d.type == GEMMUX_BF16)
                return store(GEMMUX_BF16);
            if (problem.d.type == GEMMUX_F16)
                return store(GEMMUX_F16);
            if (problem.d.type == GEMMUX_F32)
                return store(GEMMUX_F32);
        }
    }
    if constexpr (WIDE) {
        if (!(problem.features & ~(REDUCE_WIDE_FEATURES | GEMMUX_FEATURE_TYPE(SUM))) && problem.d.flags == 0 &&
            gemmux_fill_covers(problem.fill, row, column, ROWS, 1)) {
            double *d = static_cast<double *>(args.d) + start * (1 + COMPLEX);
            const bool has_second = COMPLEX || row + 1 < problem.m; /* two real rows, or one complex element */
            double first_value = 0, second_value = 0;
            gemmux_add_multiple_f64(args.alpha, sums.values[0], sums.values[1], &first_value, &second_value);
            if (problem.beta != GEMMUX_BETA_ZERO)
                gemmux_add_multiple_f64(args.beta, d[0], has_second ? d[1] : 0, &first_value, &second_value);
            d[0] = first_value;
            if (has_second)
                d[1] = second_value;
            return;
        }
    }
    const gemmux_epilogue epilogue = gemmux_epilogue_at(&problem, &args, batch);
    shares[threadIdx.x] = sums; /* where a loop can index them */
#pragma unroll 1
    for (int i = 0; i < ROWS && row + i < problem.m; i++) {
        if (!gemmux_fill_has(problem.fill, row + i, column))
            continue;
        const Value *sum = shares[threadIdx.x].values + i * (1 + COMPLEX);
        const Value real = sum[0], imag = COMPLEX ? sum[COMPLEX] : 0;
        if constexpr (SUM == GEMMUX_I32)
            gemmux_epilogue_finish_i32(&epilogue, row + i, column, real);
        else if constexpr (WIDE)
            gemmux_epilogue_finish_f64(&epilogue, row + i, column, real, imag);
        else
            gemmux_epilogue_finish_f32(&epilogue, row + i, column, real, imag);
    }
}

using ReduceKernel = void (*)(gemmux_problem, gemmux_args, gemmux_partials);

/* A caller names the types of sum that it may meet, so that no others are compiled. */
template <gemmux_type ONE = GEMMUX_F32, gemmux_type OTHER = GEMMUX_I32>
static ReduceKernel reduce_kernel(const gemmux_problem &problem)
{
    return gemmux_sum_type(&problem) == ONE ? reduce_partials<ONE> : reduce_partials<OTHER>;
}

inline gemmux_status launch_reduce(ReduceKernel kernel, const gemmux_problem &problem, const gemmux_args &args,
                                   const gemmux_partials &partials, bool pdl)
{
    const int width = REDUCE_THREADS >> reduce_sharers_log2(partials.splits);
    Launch launch{ dim3(unsigned(ceil_div(partials.split * partials.size / REDUCE_BYTES, width))), REDUCE_THREADS };
    launch.pdl = pdl;
    return launch_kernel(kernel, launch, args.stream, problem, args, partials);
}
