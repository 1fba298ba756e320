/* The plugin's kernels, and what their hosts' sides have in common. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/orders.h"
#include "plugins/common/simt/number.cuh"
#include "plugins/common/soft_max.cuh"
#include "plugins/simt/fitted.cuh"

#include <cmath>

constexpr int TILED_KERNELS = 14;

extern const gemmux_kernel extended_kernel, general_kernel, gemv_kernel, shallow_kernel, tiny_kernel,
    tiled_kernels[TILED_KERNELS];

constexpr uint64_t ELEMENT_TYPES = GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) |
                                   GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_F64) |
                                   GEMMUX_FEATURE_TYPE(GEMMUX_C32) | GEMMUX_FEATURE_TYPE(GEMMUX_C64);

/* Calls `use` with a value of one of those types. */
template <class Use>
auto with_element_type(gemmux_type type, Use use)
{
    switch (type) {
    case GEMMUX_F16:
        return use(half{});
    case GEMMUX_BF16:
        return use(nv_bfloat16{});
    case GEMMUX_F32:
        return use(float{});
    case GEMMUX_F64:
        return use(double{});
    case GEMMUX_C32:
        return use(Complex<float>{});
    default:
        return use(Complex<double>{});
    }
}

/* For a kernel that takes its params, and then Scalars. */
template <class Params>
gemmux_status launch_with_scalars(const void *kernel, const Launch &launch, const gemmux_problem &problem,
                                  const gemmux_args &args, const Params &params)
{
    return with_element_type(problem.d.type, [&](auto element) {
        using Sum = SumOf<decltype(element)>;
        const Scalars<Sum> scalars = { number_of<Sum>(args.alpha), number_of<Sum>(args.beta) };
        return launch_kernel(kernel, launch, args.stream, { &params, &scalars });
    });
}

/* Behind an ordinary kernel PDL costs 0.2 us. It saves more where launches queue up, but a short kernel ends before a
 * framework has launched the next. */
inline bool pdl_pays(const gemmux_device &device, double microseconds)
{
    constexpr double FRAMEWORK_LAUNCH_US = 15;
    return device.sm >= 90 && microseconds > FRAMEWORK_LAUNCH_US;
}

/* For kernels that keep leading dimensions in 32 bits. */
inline const char *leading_dimension_refusal(const gemmux_problem &problem)
{
    const int64_t most =
        std::max({ gemmux_operand_ld(&problem.a), gemmux_operand_ld(&problem.b), problem.d.col_stride });
    return most > INT32_MAX / gemmux_type_size(problem.d.type) ? "needs leading dimensions below 2 GiB" : nullptr;
}

/* Calls `use` with those of a param's values that the query allows. */
template <class Use>
void for_each_value(const gemmux_query &query, const gemmux_param *params, int param, Use use)
{
    for (const int64_t *value = params[param].values; *value != 0; value++)
        if (query.params[param] == 0 || query.params[param] == *value)
            use(*value);
}

inline int f64_lanes(int sm)
{
    return sm == 80 ? 32 : sm == 90 || sm == 100 ? 64 : 2;
}

inline bool has_slow_f64(gemmux_type type, int sm)
{
    return gemmux_type_real(type) == GEMMUX_F64 && f64_lanes(sm) < 32;
}

/* The cycles that a multiprocessor takes for one product at best. */
inline double product_cycles(gemmux_type sum_type, int sm)
{
    const gemmux_type part = gemmux_type_real(sum_type);
    const double lanes = part == GEMMUX_F64 ? f64_lanes(sm) : part == GEMMUX_I32 || sm <= 80 ? 64 : 128;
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
