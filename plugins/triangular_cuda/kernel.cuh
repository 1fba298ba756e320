/* One block takes COLUMNS columns of B and D, a thread for each, and its own copy of the triangle.
 *
 *     shared memory:  | packed T | panel of B | panel of D |       a solve has no panel of D
 *
 * All threads move the panels between global and shared memory, along whichever axis is contiguous. In between, each
 * works on its own column. An odd pitch keeps the columns in different banks, and T's elements are broadcast. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"
#include "plugins/common/triangle/job.h"

#include <math.h>

constexpr int MAX_ORDER = 32, COLUMNS = 32;

template <class Real>
struct Arithmetic {
#define REAL Real
#define LANES Real
#define VECTORS 1
#define ROWS 8
#define NAME(name) name##_of_thread
#define FUNCTION static DEVICE
#define UNROLLED _Pragma("unroll")
#define ZERO                                                                                                           \
    {                                                                                                                  \
    }
#include "plugins/common/triangle/arithmetic_template.h"
};

__host__ __device__ constexpr int pitch_of(int order, int parts)
{
    return order * parts | 1;
}

constexpr int shared_reals(int order, int parts, bool solves)
{
    return order * order * parts + (solves ? 1 : 2) * COLUMNS * pitch_of(order, parts);
}

template <class Real, int PARTS, bool IS_INWARD>
DEVICE void copy_panel(gemmux_triangle_matrix matrix, int order, int64_t first, int width, Real *panel)
{
    const bool down_columns = llabs(matrix.row_step) == PARTS;
    for (int i = threadIdx.x; i < order * width; i += COLUMNS) {
        const int row = down_columns ? i % order : i / width, column = down_columns ? i / order : i % width;
        Real *outside = Arithmetic<Real>::element_of_thread(matrix, row, first + column);
        Real *inside = panel + column * pitch_of(order, PARTS) + row * PARTS;
        for (int part = 0; part < PARTS; part++)
            (IS_INWARD ? inside : outside)[part] = (IS_INWARD ? outside : inside)[part];
    }
}

template <class Real, int PARTS>
__global__ void __launch_bounds__(COLUMNS) triangle_kernel(const __grid_constant__ gemmux_triangle_job job)
{
    extern __shared__ double shared[];
    const int order = job.order, pitch = pitch_of(order, PARTS), thread = threadIdx.x;
    const int64_t first = int64_t(blockIdx.x) * COLUMNS;
    const int width = job.columns - first < COLUMNS ? int(job.columns - first) : COLUMNS;
    Real *packed = reinterpret_cast<Real *>(shared), *b = packed + order * order * PARTS;
    Real *d = job.solves ? b : b + COLUMNS * pitch;

    for (int i = thread; i < order * order; i += COLUMNS)
        if (i % order >= i / order)
            Arithmetic<Real>::pack_of_thread(&job, PARTS, i % order, i / order, packed);
    copy_panel<Real, PARTS, true>(job.b, order, first, width, b);
    if (job.reads_d)
        copy_panel<Real, PARTS, true>(job.d, order, first, width, d);
    __syncthreads();
    if (thread < width)
        Arithmetic<Real>::panel_of_thread(&job, PARTS, packed, b + thread * pitch, d + thread * pitch);
    __syncthreads();
    copy_panel<Real, PARTS, false>(job.d, order, first, width, d);
}
