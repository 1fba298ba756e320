/* How the partial products of split-k lie in the workspace: column-major matrices of gemmux_sum_type,
 * batch by batch, then split by split. */
#ifndef GEMMUX_COMMON_PARTIALS_H
#define GEMMUX_COMMON_PARTIALS_H

#include "plugins/common/epilogue/general.h"

typedef struct gemmux_partials {
    int64_t ld, matrix, split; /* strides, in elements */
    int64_t splits;
    int64_t size; /* of an element, in bytes */
} gemmux_partials;

GEMMUX_INLINE int64_t gemmux_partials_ld(const gemmux_problem *problem)
{
    return (problem->m + 3) / 4 * 4; /* 16 bytes, for TMA */
}

GEMMUX_INLINE int gemmux_partials_fit(const gemmux_problem *problem, int64_t splits, uint64_t workspace_limit)
{
    const double elements = (double)gemmux_partials_ld(problem) * (double)problem->n *
                            (double)gemmux_problem_batches(problem) * (double)splits;
    return elements < 0x1p31 && elements * gemmux_type_size(gemmux_sum_type(problem)) <= (double)workspace_limit;
}

/* For splits that fit. */
GEMMUX_INLINE gemmux_partials gemmux_partials_of(const gemmux_problem *problem, int64_t splits)
{
    const int64_t ld = gemmux_partials_ld(problem);
    const gemmux_partials partials = { ld, ld * problem->n, ld * problem->n * gemmux_problem_batches(problem), splits,
                                       gemmux_type_size(gemmux_sum_type(problem)) };
    return partials;
}

/* The workspace that they need, which is none if k is not split. */
GEMMUX_INLINE uint64_t gemmux_partials_bytes(const gemmux_problem *problem, int64_t splits)
{
    if (splits == 1)
        return 0;
    const gemmux_partials partials = gemmux_partials_of(problem, splits);
    return (uint64_t)(partials.split * splits * partials.size);
}

#endif
