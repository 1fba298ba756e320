/* Matrices times vectors, alone or in a batch, straight from global memory. A thread takes a few rows, and a share of k
 * with several loads in flight at once. Drawn for groups of two units and four lanes along k:
 *
 *   thread   0  1  2  3  4  5  6  7  8  9 ...      A unit is one thread's rows. Units count down a matrix and on
 * through unit     0  1  0  1  0  1  0  1  2  3          the batch, so small matrices share a block, and even a warp.
 * Where A lane     0  0  1  1  2  2  3  3  0  0          runs along k a group is one unit, and else it is many.
 *
 * The lanes add up by shuffles and then through shared memory, in a fixed order. */
#pragma once

#include "plugins/common/head_start.cuh"
#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/convert.h"
#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/ptx/compiler.cuh"
#include "plugins/common/simt/number.cuh"

namespace gemv
{

constexpr int MAX_THREADS = 512;

/* Y = alpha A X + beta Y + bias, where X has a few columns. Strides count bytes. */
struct Params {
    HeadStart<A_AND_B> head_start;
    const char *a, *x;
    uint64_t a_batch, x_batch;
    uint32_t a_row, a_k, x_column, x_k;
    Divisor units, strips; /* down one matrix, and across it */
    int m, n, k, batches;
    uint8_t group_log2, lanes_log2;
    bool conjugates_a, conjugates_x;
    char *y;
    const char *bias; /* or null */
    uint64_t y_batch, bias_batch;
    uint32_t y_row, y_column, bias_row, bias_column;
    bool reads_y;
};

/* How a thread reads A: LOADS loads in each of STEPS steps along k. A load is one element, or 16 bytes down a column
 * (HEIGHT) or along a row (DEPTH). The loads of a step are spread evenly over the matrix's height. */
template <class T_, int HEIGHT_, int DEPTH_, int LOADS_, int COLUMNS_, int STEPS_>
struct Access {
    using T = T_;
    static constexpr int HEIGHT = HEIGHT_, DEPTH = DEPTH_, LOADS = LOADS_, COLUMNS = COLUMNS_, STEPS = STEPS_;
    static constexpr int ROWS = HEIGHT * LOADS, SUMS = ROWS * COLUMNS;
    static constexpr int WORDS =
        STEPS * (LOADS * HEIGHT + COLUMNS) * DEPTH * std::max<int>(sizeof(T), HEIGHT *DEPTH == 1 ? 4 : 2) / 4;
    static constexpr int RESIDENT = WORDS <= 16 && SUMS == 1 ? 3
                                    : WORDS <= 32            ? 2
                                                             : 1; /* blocks of MAX_THREADS in an SM */
};

/* Zeros unless `wanted`. */
template <int COUNT, class T>
DEVICE Run<T, COUNT> load_if(bool wanted, const char *address)
{
    constexpr int BYTES = COUNT * sizeof(T);
    using Bits =
        std::conditional_t<BYTES == 16, uint4,
                           std::conditional_t<BYTES == 8, uint2, std::conditional_t<BYTES == 4, uint32_t, uint16_t>>>;
    Bits bits = {};
    __builtin_assume(__isGlobal(address));
    if (wanted)
        bits = *reinterpret_cast<const Bits *>(address);
    Run<T, COUNT> run;
    memcpy(static_cast<void *>(&run), &bits, BYTES);
    return run;
}

template <class A>
DEVICE void accumulate(const Params &params, int batch, int unit, int first_column, int lane,
                       SumOf<typename A::T> (&sums)[A::SUMS])
{
    using T = typename A::T;
    using Sum = SumOf<T>;
    const char *a[A::LOADS], *x[A::COLUMNS];
#pragma unroll
    for (int i = 0; i < A::LOADS; i++) {
        const int row = A::LOADS == 1 ? unit * A::HEIGHT : min(unit + i * int(params.units.value), params.m - 1);
        a[i] = materialize(params.a + uint32_t(batch) * params.a_batch + uint64_t(uint32_t(row)) * params.a_row);
    }
#pragma unroll
    for (int j = 0; j < A::COLUMNS; j++)
        x[j] = materialize(params.x + uint32_t(batch) * params.x_batch +
                           uint64_t(uint32_t(j == 0 ? first_column : min(first_column + j, params.n - 1))) *
                               params.x_column);

    const int end = batch < params.batches ? params.k : 0;
    int k = lane * A::DEPTH;
    pdl_wait();
#pragma unroll 1
    do {
        Run<T, A::HEIGHT * A::DEPTH> left[A::STEPS][A::LOADS];
        Run<T, A::DEPTH> right[A::STEPS][A::COLUMNS];
#pragma unroll
        for (int step = 0; step < A::STEPS; step++, k += A::DEPTH << params.lanes_log2) {
#pragma unroll
            for (int i = 0; i < A::LOADS; i++)
                left[step][i] = load_if<A::HEIGHT * A::DEPTH, T>(k < end, a[i] + uint64_t(uint32_t(k)) * params.a_k);
#pragma unroll
            for (int j = 0; j < A::COLUMNS; j++)
                right[step][j] = load_if<A::DEPTH, T>(k < end, x[j] + uint64_t(uint32_t(k)) * params.x_k);
        }
#pragma unroll
        for (int term = 0; term < A::STEPS * A::DEPTH; term++) {
            const int step = term / A::DEPTH, depth = term % A::DEPTH;
#pragma unroll
            for (int i = 0; i < A::SUMS; i++) {
                const int row = i % A::ROWS, column = i / A::ROWS;
                add_product(
                    sums[i], Sum(left[step][row / A::HEIGHT].at[row % A::HEIGHT + depth]),
                    conjugate_if(params.conjugates_a != params.conjugates_x, Sum(right[step][column].at[depth])));
            }
        }
    } while (k < end);
}

template <class A>
DEVICE void compute_unit(const Params &params, const Scalars<SumOf<typename A::T>> &scalars)
{
    using T = typename A::T;
    using Sum = SumOf<T>;
    extern __shared__ uint4 shared[];
    const int group = 1 << params.group_log2, lanes = 1 << params.lanes_log2, team = group * lanes;
    const int lane = threadIdx.x >> params.group_log2 & (lanes - 1);
    const int own_unit = (threadIdx.x >> params.lanes_log2 & -group) | (threadIdx.x & (group - 1));
    int batch = blockIdx.x * (blockDim.x >> params.lanes_log2) + own_unit;
    const int unit = params.units.take(batch), first_column = params.strips.take(batch) * A::COLUMNS;

    Sum sums[A::SUMS] = {};
    accumulate<A>(params, batch, unit, first_column, lane, sums);
#pragma unroll 1
    for (int distance = group; distance < min(team, 32); distance *= 2) {
#pragma unroll
        for (Sum &sum : sums)
            sum += shuffle_xor(sum, distance);
    }

    const auto finish = [&](int i, Sum sum) {
        const int column = first_column + i / A::ROWS;
        const int row = A::LOADS == 1 ? unit * A::HEIGHT + i % A::ROWS : unit + i % A::ROWS * params.units.value;
        if (batch >= params.batches || (A::LOADS > 1 && (row >= params.m || column >= params.n)))
            return;
        T *y =
            reinterpret_cast<T *>(params.y + uint32_t(batch) * params.y_batch + uint64_t(uint32_t(row)) * params.y_row +
                                  uint64_t(uint32_t(column)) * params.y_column);
        __builtin_assume(__isGlobal(y));
        Sum value = plus_multiple(Sum{}, scalars.alpha, conjugate_if(params.conjugates_a, sum));
        if (params.reads_y)
            value = plus_multiple(value, scalars.beta, Sum(*y));
        if constexpr (!IS_COMPLEX<T>) {
            if (params.bias)
                value +=
                    Sum(load_if<1, T>(true, params.bias + uint32_t(batch) * params.bias_batch +
                                                uint64_t(uint32_t(row)) * params.bias_row + column * params.bias_column)
                            .at[0]);
        }
        *y = T(value);
    };
    const int spacing = max(group, 32); /* of the threads that hold different partial sums of a unit */
    if (A::SUMS == 1 && (team <= 32 || lanes == 1)) {
        if (lane == 0)
            finish(0, sums[0]);
        return;
    }

    /* The lanes share out the unit's sums. */
    Sum *partials = reinterpret_cast<Sum *>(shared);
    const int pitch = blockDim.x + 1;
#pragma unroll
    for (int i = 0; i < A::SUMS; i++)
        partials[i * pitch + threadIdx.x] = sums[i];
    __syncthreads();
#pragma unroll 1
    for (int i = lane; i < A::SUMS; i += lanes) {
        const Sum *first = partials + i * pitch + threadIdx.x - lane * group;
        Sum sum = {};
#pragma unroll 1
        for (int at = 0; at < team; at += 4 * spacing) {
#pragma unroll
            for (int j = 0; j < 4; j++)
                sum += at + j * spacing < team ? first[at + j * spacing] : Sum{};
        }
        finish(i, sum);
    }
}

template <class A>
__global__ void __launch_bounds__(MAX_THREADS, A::RESIDENT)
    gemv(const __grid_constant__ Params params, const __grid_constant__ Scalars<SumOf<typename A::T>> scalars)
{
    if constexpr (GEMMUX_COMPILED_SM >= 80) {
        params.head_start.take({ params.a, params.x });
        compute_unit<A>(params, scalars);
    }
}

} // namespace gemv
