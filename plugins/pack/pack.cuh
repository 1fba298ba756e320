/* What the copy kernels share. */
#pragma once

#include "plugins/common/launch.cuh"

extern const gemmux_kernel pack_lines, pack_transpose, pack_parts, pack_permute, pack_general, pack_quantize,
    pack_dequantize, pack_quantize_lines, pack_dequantize_lines;

constexpr int PACK_THREADS = 256;

/* A copy is bound by memory, of whose speed a kernel reaches some `share`. */
inline double copy_microseconds(const gemmux_query &query, double share, double blocks)
{
    constexpr double LAUNCH = 1.8, BLOCK = 0.1; /* the least that each takes, the latter on one multiprocessor */
    const gemmux_problem &problem = *query.problem;
    const double bytes = 2.0 * double(problem.m) * double(problem.n) * double(gemmux_problem_batches(&problem)) *
                         gemmux_type_size(problem.a.type) * (1 + gemmux_type_is_planar(problem.a.type));
    return LAUNCH + bytes / (share * query.device->memory_gb_per_s * 1e3) + BLOCK * blocks / query.device->processors;
}
