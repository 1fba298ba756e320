/* What the GEMV kernel is told. As in the streaming kernel, D's long side is called x and its short side y. The large
 * operand spans x, and the small one y. */
#pragma once

#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/ptx/eviction.cuh"

#include <gemmux/problem.h>

namespace skinny::gemv
{

constexpr int MAX_WARPS = 16, MAX_CLUSTER = 8;
constexpr int INBOX_STRIDE = MAX_CLUSTER + 1; /* for the sums of one element, padded against bank conflicts */
constexpr int STATIC_SHARED_BYTES = 16;       /* that the kernel has beside its sums */

/* A bias or a scale. Its steps along x and y are 0 or 1. */
struct Vector {
    const char *first; /* null if it is absent */
    int x_step, y_step;
};

/* Strides are in elements. */
struct Output {
    char *d;
    int64_t batch_stride;
    uint32_t x_stride, y_stride;
    gemmux_type type, bias_type;
    float alpha, beta;
    bool reads_d;
    bool has_terms; /* C, a bias or scales */
    Vector scale_a, scale_b, bias;
};

/* What leads to the first load comes first, since each line of params that a kernel touches delays it.
 * Strides are in bytes. */
struct Params {
    const char *large, *small;
    Eviction eviction; /* of the large operand */
    int64_t large_batch, small_batch;
    uint32_t ld, small_y, small_k;
    int extent, width, k; /* along x, y and k */
    int rows;             /* of x, in a tile */
    int log_x_warps, k_warps, cluster;
    int log_fold; /* see KMajorLoader */

    /* A tile's elements are numbered as they lie in D. */
    Divisor column; /* those in one column of D */
    Divisor share;  /* those that each block of a cluster finishes */
    bool x_is_m;
    Output output;
};

using Kernel = void (*)(Params);

} // namespace skinny::gemv
