/* The arguments of a run, checked against the problem that was planned. */
#ifndef GEMMUX_CORE_PROBLEM_ARGS_H
#define GEMMUX_CORE_PROBLEM_ARGS_H

#include "core/problem/overlap.h"

/* What can be worked out about a problem's tensors before their addresses are known. */
typedef struct gemmux_footprint {
    gemmux_span span[GEMMUX_TENSORS];
    int32_t align[GEMMUX_TENSORS]; /* of the address; 0 for a tensor that is not used */
} gemmux_footprint;

/* Both take a canonical problem. The second also refuses an output that overlaps itself. */
void gemmux_footprint_span(const gemmux_problem *problem, gemmux_footprint *footprint);
gemmux_status gemmux_footprint_measure(const gemmux_problem *problem, gemmux_footprint *footprint);

/* Turns the arguments of a problem into those of its transpose. */
void gemmux_args_transpose(gemmux_args *args);

/* Refuses an alpha or a beta that the problem's type cannot hold, or that is not where the problem says. */
gemmux_status gemmux_args_check_scalars(const gemmux_problem *problem, const gemmux_args *args);

/* Refuses missing, misaligned and overlapping tensors, and points C at D where they are one. The arguments are those of
 * the canonical problem; with `transposed`, messages use the names that the tensors had before. */
gemmux_status gemmux_args_check_tensors(const gemmux_problem *problem, const gemmux_footprint *footprint,
                                        bool transposed, gemmux_args *args);

static inline bool gemmux_scalar_is(gemmux_scalar scalar, double value)
{
    return scalar.real == value && scalar.imag == 0;
}

static inline gemmux_beta_kind gemmux_beta_kind_of(gemmux_scalar beta)
{
    return gemmux_scalar_is(beta, 0) ? GEMMUX_BETA_ZERO : GEMMUX_BETA_NONZERO;
}

#endif
