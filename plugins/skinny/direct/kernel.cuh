/* The kernel for products so small that a launch and one trip to memory are all their time. A thread multiplies one row
 * of A by a few columns of B, straight from global memory, with all its loads in flight at once. Longer sums are
 * shared among lanes. Drawn for groups of two units and four lanes along k:
 *
 *   thread   0  1  2  3  4  5  6  7  8  9 ...      A unit is a row's COLUMNS sums. Units count down D, then across.
 *   unit     0  1  0  1  0  1  0  1  2  3          Where lines run along k a group is one unit, and else it is many,
 *   lane     0  0  1  1  2  2  3  3  0  0          so that neighbouring threads read neighbouring elements.
 *
 * Every instruction and parameter that it touches adds to the time, so it has no epilogue but alpha and beta. */
#pragma once

#include "plugins/common/head_start.cuh"
#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/numeric/element.h"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/skinny/direct/choice.cuh"

namespace skinny
{

/* Strides are in elements. blockIdx.y is the matrix. */
template <class Real>
struct DirectParams {
    HeadStart<A_AND_B> head_start;
    const void *a, *b;
    void *d;
    uint32_t a_row, a_k, b_column, b_k, d_column;
    uint32_t a_batch, b_batch, d_batch;
    Divisor m;
    int n, k;
    int log_group, log_lanes;
    Real alpha[2], beta[2];
    Real a_sign, b_sign; /* of the imaginary parts */
    uint8_t d_size;      /* which tells f32 from the type of 16-bit inputs */
    bool reads_d;
};

/* A real or a complex number. */
template <class Part, int PARTS>
struct Number {
    Part part[PARTS];

    DEVICE void add_product(const Number &x, const Number &y)
    {
        part[0] = fma(x.part[0], y.part[0], part[0]);
        if constexpr (PARTS == 2) {
            part[0] = fma(-x.part[1], y.part[1], part[0]);
            part[1] = fma(x.part[1], y.part[0], fma(x.part[0], y.part[1], part[1]));
        }
    }
};

/* PART is the type of a real value, or of each part of a complex one. */
template <gemmux_type PART, int PARTS>
struct Arithmetic {
    static constexpr bool IS_NARROW = PART == GEMMUX_F16 || PART == GEMMUX_BF16;
    using Real = std::conditional_t<PART == GEMMUX_F64, double, float>;
    using Accumulator = Number<Real, PARTS>;
    using Element = Number<std::conditional_t<IS_NARROW, uint16_t, Real>, PARTS>;

    static DEVICE Accumulator widen(const Element &element, Real imag_sign = 1)
    {
        if constexpr (IS_NARROW)
            return { gemmux_load_f32(PART, element.part, 0) };
        else if constexpr (PARTS == 2)
            return { element.part[0], imag_sign * element.part[1] };
        else
            return element;
    }

    static DEVICE Element narrow(const Accumulator &sum)
    {
        if constexpr (IS_NARROW)
            return { PART == GEMMUX_F16 ? gemmux_f32_to_f16(sum.part[0]) : gemmux_f32_to_bf16(sum.part[0]) };
        else
            return sum;
    }

    static DEVICE Accumulator scalar(const Real (&parts)[2])
    {
        Accumulator sum;
        memcpy(&sum, parts, sizeof sum);
        return sum;
    }
};

/* Leaves in a unit's first lane the sums of all its lanes, in a fixed order. */
template <class Real, int PARTS, int COLUMNS>
DEVICE void add_lanes(Number<Real, PARTS> (&acc)[COLUMNS], int group, int team, bool is_first)
{
    __shared__ Real shares[COLUMNS * PARTS][DIRECT_THREADS];
    const auto for_each_part = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < COLUMNS * PARTS; i++)
            visit(acc[i / PARTS].part[i % PARTS], shares[i]);
    };
#pragma unroll 1
    for (int distance = group; distance < min(team, 32); distance *= 2)
        for_each_part([&](Real &sum, Real *) { sum += __shfl_xor_sync(~0U, sum, distance); });
    if (team <= 32)
        return;
    for_each_part([&](Real &sum, Real *share) { share[threadIdx.x] = sum; });
    __syncthreads();
#pragma unroll 2
    for (int distance = 32; distance < team && is_first; distance += 32)
        for_each_part([&](Real &sum, Real *share) { sum += share[threadIdx.x + distance]; });
}

template <class Output, int COLUMNS>
DEVICE void finish_unit(const DirectParams<typename Output::Real> &params, char *first, int columns,
                        const typename Output::Accumulator (&acc)[COLUMNS])
{
    auto *d = in_global(reinterpret_cast<typename Output::Element *>(first));
    typename Output::Accumulator results[COLUMNS] = {};
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        results[j].add_product(Output::scalar(params.alpha), acc[j]);
    if (params.reads_d) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            results[j].add_product(Output::scalar(params.beta),
                                   Output::widen(d[min(j, columns - 1) * params.d_column]));
    }
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        if (j < columns)
            d[j * params.d_column] = Output::narrow(results[j]);
}

template <gemmux_type PART, int PARTS, int COLUMNS>
__global__ void __launch_bounds__(DIRECT_THREADS, PART == GEMMUX_F64 ? 1 : 2)
    multiply_directly(const __grid_constant__ DirectParams<typename Arithmetic<PART, PARTS>::Real> params)
{
    using Math = Arithmetic<PART, PARTS>;
    using Element = typename Math::Element;
    constexpr int IN_FLIGHT = TERMS_IN_FLIGHT<COLUMNS>;

    params.head_start.take({ params.a, params.b }, blockIdx.y * gridDim.x + blockIdx.x);
    const int group = 1 << params.log_group, lanes = 1 << params.log_lanes;
    const int thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread >> params.log_group & (lanes - 1);
    int unit = (thread >> params.log_lanes & -group) | (thread & (group - 1));
    const int row = params.m.take(unit), column = unit * COLUMNS, columns = materialize(params.n - column);
    const uint32_t first = blockIdx.y * params.d_batch + column * params.d_column + row;
    char *d = materialize(static_cast<char *>(params.d) + uint64_t(first) * params.d_size);

    const Element *a =
        materialize(static_cast<const Element *>(params.a) + (blockIdx.y * params.a_batch + row * params.a_row));
    const Element *b[COLUMNS];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
        b[j] = materialize(static_cast<const Element *>(params.b) +
                           (blockIdx.y * params.b_batch + min(column + j, params.n - 1) * params.b_column));
    const int end = materialize(columns > 0 ? params.k : 0);

    /* The wait is inside the loop so as to come after all that is hoisted out of it. */
    typename Math::Accumulator acc[COLUMNS] = {};
    int k = lane;
#pragma unroll 1
    do {
        pdl_wait();
        Element left[IN_FLIGHT] = {}, right[IN_FLIGHT][COLUMNS] = {};
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, k += lanes) {
            ld_global_if(k < end, left[i].part, a[k * params.a_k].part);
#pragma unroll
            for (int j = 0; j < COLUMNS; j++)
                ld_global_if(k < end, right[i][j].part, b[j][k * params.b_k].part);
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * COLUMNS; i++)
            acc[i % COLUMNS].add_product(Math::widen(left[i / COLUMNS], params.a_sign),
                                         Math::widen(right[i / COLUMNS][i % COLUMNS], params.b_sign));
    } while (k < end);
    add_lanes(acc, group, group * lanes, lane == 0);

    if (lane > 0 || columns <= 0)
        return;
    if constexpr (Math::IS_NARROW) {
        if (params.d_size == sizeof(float))
            return finish_unit<Arithmetic<GEMMUX_F32, 1>>(params, d, columns, acc);
    }
    finish_unit<Math>(params, d, columns, acc);
}

} // namespace skinny
