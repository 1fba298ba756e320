/* The direct kernels compute their offsets in 32 bits. */
#pragma once

#include <gemmux/plugin.h>

#include <algorithm>

namespace skinny
{

/* NULL if the offsets into A, B and D all fit. */
inline const char *refusal_of_long_offsets(const gemmux_problem &problem)
{
    constexpr double MAX_ELEMENTS = 1 << 30;
    const auto reach = [&](const gemmux_operand &operand, int64_t rows, int64_t columns) {
        return double(rows) * double(operand.row_stride) + double(columns) * double(operand.col_stride) +
               double(problem.batch[0]) * double(operand.batch_stride[0]);
    };
    const int64_t m = problem.m, n = problem.n, k = problem.k;
    if (std::max({ reach(problem.a, m, k), reach(problem.b, k, n), reach(problem.d, m, n) }) > MAX_ELEMENTS)
        return "each operand must lie within 2^30 elements";
    return nullptr;
}

} // namespace skinny
