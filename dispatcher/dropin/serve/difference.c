#include "dispatcher/dropin/serve/difference.h"

#include "core/base/half.h"
#include "core/problem/tensors.h"

#include <math.h>

/* The drop-ins write no narrower type than these. */
static double load(gemmux_type type, const void *data, int64_t index)
{
    switch (type) {
    case GEMMUX_F16:
        return gemmux_f16_value(((const uint16_t *)data)[index]);
    case GEMMUX_BF16:
        return gemmux_bf16_value(((const uint16_t *)data)[index]);
    case GEMMUX_F32:
        return ((const float *)data)[index];
    case GEMMUX_I32:
        return ((const int32_t *)data)[index];
    default:
        return ((const double *)data)[index];
    }
}

typedef struct extremes {
    double element, difference;
} extremes;

static void compare(double ours, double theirs, extremes *largest)
{
    if (isfinite(theirs) && fabs(theirs) > largest->element)
        largest->element = fabs(theirs);
    if (ours == theirs || (isnan(ours) && isnan(theirs)))
        return;
    const double difference = isfinite(ours) && isfinite(theirs) ? fabs(ours - theirs) : INFINITY;
    if (difference > largest->difference)
        largest->difference = difference;
}

gemmux_output_layout gemmux_output_layout_of(const gemmux_problem *problem, int output)
{
    if (output == GEMMUX_D_SUM)
        return (gemmux_output_layout){ gemmux_length_of(problem, output), 1, 1, 0 };
    if (output == GEMMUX_AUX)
        return (gemmux_output_layout){ problem->m, problem->n, problem->aux.row_stride, problem->aux.col_stride };
    return (gemmux_output_layout){ problem->m, problem->n, problem->d.row_stride, problem->d.col_stride };
}

double gemmux_difference(const gemmux_problem *problem, int output, gemmux_fill part, const void *ours,
                         const void *theirs)
{
    const gemmux_output_layout layout = gemmux_output_layout_of(problem, output);
    const gemmux_type type = gemmux_type_real(gemmux_type_of(problem, output));
    const int parts = gemmux_type_is_complex(gemmux_type_of(problem, output)) ? 2 : 1;
    extremes largest = { 0, 0 };
    for (int64_t matrix = 0; matrix < gemmux_problem_batches(problem); matrix++) {
        const int64_t start = gemmux_batch_offset(problem, gemmux_batch_strides_of(problem, output), matrix);
        for (int64_t column = 0; column < layout.cols; column++)
            for (int64_t row = part == GEMMUX_FILL_LOWER ? column : 0;
                 row < (part == GEMMUX_FILL_UPPER ? column + 1 : layout.rows); row++) {
                const int64_t first = parts * (start + column * layout.col_stride + row * layout.row_stride);
                for (int64_t at = first; at < first + parts; at++)
                    compare(load(type, ours, at), load(type, theirs, at), &largest);
            }
    }
    return largest.difference == 0 ? 0 : largest.difference / largest.element;
}

/* The distance from 1 to the next number. */
static double epsilon_of(gemmux_type type)
{
    static const double epsilons[GEMMUX_I32 + 1] = {
        [GEMMUX_F16] = 0x1p-10, [GEMMUX_BF16] = 0x1p-7, [GEMMUX_F32] = 0x1p-23, [GEMMUX_F64] = 0x1p-52
    };
    return epsilons[gemmux_type_real(type)];
}

/* Each library rounds its output, cuBLAS sometimes more than once, and the errors of the sums grow as a random walk
 * does. Tensor cores truncate instead, so theirs grow in step with k, and for FP8 they keep about 13 bits. */
double gemmux_difference_expected(const gemmux_problem *problem)
{
    const gemmux_type in = problem->a.type;
    const double k = (double)problem->k, of_sum = epsilon_of(gemmux_scalar_type(problem));
    const double of_fp8 = problem->math == GEMMUX_MATH_FAST_ACCUM ? 0x1p-13 * (8 + k / 32) : 0x1p-10;
    const double of_inputs = problem->math == GEMMUX_MATH_TF32        ? 0x1p-8
                             : in == GEMMUX_E4M3 || in == GEMMUX_E5M2 ? of_fp8
                                                                      : 0;
    return 2 * epsilon_of(problem->d.type) + of_sum * (16 + 4 * sqrt(k) + k / 16) + of_inputs;
}
