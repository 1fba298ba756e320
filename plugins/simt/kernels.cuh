/* The plugin's kernels, and what their estimates have in common. */
#pragma once

#include "plugins/common/orders.h"

#include <cmath>

constexpr int TILED_KERNELS = 13;

extern const gemmux_kernel general_kernel, shallow_kernel, tiny_kernel, tiled_kernels[TILED_KERNELS];

/* The cycles that a multiprocessor takes for one product at best. */
inline double product_cycles(gemmux_type sum_type, int sm)
{
    const gemmux_type part = gemmux_type_real(sum_type);
    const double f64_lanes = sm == 80 ? 32 : sm == 90 || sm == 100 ? 64 : 2;
    const double lanes = part == GEMMUX_F64 ? f64_lanes : part == GEMMUX_I32 || sm <= 80 ? 64 : 128;
    return (gemmux_type_is_complex(sum_type) ? 4 : 1) / lanes;
}

/* The bytes that must move, where A, B, C and D are of one type. A matrix that the batch shares counts once. */
inline double moved_bytes(const gemmux_problem &problem)
{
    const auto count = [&](const gemmux_operand &operand) {
        double matrices = 1;
        for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
            matrices *= operand.batch_stride[mode] ? double(problem.batch[mode]) : 1;
        return matrices;
    };
    const double m = double(problem.m), n = double(problem.n), k = double(problem.k);
    const double outputs =
        count(problem.d) + (problem.beta == GEMMUX_BETA_ZERO ? 0 : count(*gemmux_problem_c(&problem)));
    return (count(problem.a) * m * k + count(problem.b) * k * n + outputs * m * n) * gemmux_type_size(problem.d.type);
}

/* Two activities that run at once take a little longer than the longer of them. */
inline double overlapped(double one, double other)
{
    return std::sqrt(std::sqrt(one * one * one * one + other * other * other * other));
}
