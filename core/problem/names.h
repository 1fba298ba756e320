/* The words in which rules, workloads and the command speak of a problem. A NULL ends each list. */
#ifndef GEMMUX_CORE_NAMES_H
#define GEMMUX_CORE_NAMES_H

#include <gemmux/problem.h>

static const char *const gemmux_device_names[] = { "auto", "cpu", "cuda", NULL };
static const char *const gemmux_math_names[] = { "default", "tf32", "fast_accum", "split", NULL };
static const char *const gemmux_truth_names[] = { "false", "true", NULL };

static const char *const gemmux_epilogue_names[] = { "none", "bias",      "relu",     "bias_relu",
                                                     "gelu", "bias_gelu", "gelu_erf", "bias_gelu_erf",
                                                     "silu", "bias_silu", NULL };

/* R is conjugated but not transposed. */
static const char *const gemmux_trans_names[] = { "NN", "NT", "NR", "NC", "TN", "TT", "TR", "TC", "RN",
                                                  "RT", "RR", "RC", "CN", "CT", "CR", "CC", NULL };

/* An index into gemmux_truth_names. */
static inline int32_t gemmux_invariant_of(const gemmux_problem *problem)
{
    return (problem->flags & GEMMUX_BATCH_INVARIANT) != 0;
}

/* An index into gemmux_epilogue_names. */
static inline int32_t gemmux_epilogue_of(const gemmux_problem *problem)
{
    return 2 * problem->activation + (problem->bias.type != GEMMUX_NO_TYPE);
}

/* The reverse, once D has its type. The bias has m values. */
static inline void gemmux_epilogue_set(gemmux_problem *problem, int32_t epilogue)
{
    problem->activation = epilogue / 2;
    if (epilogue % 2)
        problem->bias = (gemmux_vector){ .type = gemmux_type_real(problem->d.type), .axis = GEMMUX_PER_ROW };
}

static inline int32_t gemmux_op_of(const gemmux_operand *operand)
{
    return gemmux_operand_is_transposed(operand) + (operand->flags & GEMMUX_CONJUGATE ? 2 : 0);
}

/* An index into gemmux_trans_names. */
static inline int32_t gemmux_trans_of(const gemmux_problem *problem)
{
    return 4 * gemmux_op_of(&problem->a) + gemmux_op_of(&problem->b);
}

/* What a rule means by `align`. */
static inline int32_t gemmux_align_of(const gemmux_problem *problem)
{
    const int32_t bits = GEMMUX_MAX_ALIGN | gemmux_operand_align(&problem->a) | gemmux_operand_align(&problem->b) |
                         gemmux_operand_align(gemmux_problem_c(problem)) | gemmux_operand_align(&problem->d);
    return bits & -bits;
}

#endif
