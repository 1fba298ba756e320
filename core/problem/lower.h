/* From views to a problem and its addresses. */
#ifndef GEMMUX_CORE_PROBLEM_LOWER_H
#define GEMMUX_CORE_PROBLEM_LOWER_H

#include "core/problem/tensors.h"

#include <gemmux/view.h>

/* Fills in the sizes and tensors of a problem that has none yet, and their addresses in `args`. The views have been
 * checked; those of absent tensors are NULL.
 *
 * Batch modes that no problem can hold cut the call into *slices problems, of which this gives number `slice`. */
gemmux_status gemmux_lower(const gemmux_view *const views[GEMMUX_TENSORS], int64_t slice, int64_t *slices,
                           gemmux_problem *problem, gemmux_args *args);

#endif
