/* From views to a problem and its addresses. */
#ifndef GEMMUX_CORE_PROBLEM_LOWER_H
#define GEMMUX_CORE_PROBLEM_LOWER_H

#include "core/problem/tensors.h"

#include <gemmux/gemmux.h>

/* Checks the views that are not NULL, and names the one at fault. */
gemmux_status gemmux_views_check(const gemmux_view *const views[GEMMUX_TENSORS]);

/* Gives the blocked tensors of GEMMUX_A or GEMMUX_B the size of their blocks. */
static inline void gemmux_blocks_adopt(gemmux_problem *problem, int factor, const gemmux_blocks *blocks)
{
    const gemmux_tensor sized = { .block_rows = blocks->rows, .block_cols = blocks->cols };
    if (blocks->scales)
        *gemmux_blocked_of(problem, gemmux_block_scale_of(factor)) = sized;
    if (blocks->zero_points)
        *gemmux_blocked_of(problem, gemmux_zero_point_of(factor)) = sized;
}

/* Fills in the sizes and tensors of a problem that has none yet, and their addresses in `args`. The views have been
 * checked; those of absent tensors are NULL. The problem has its fill and its tensors' blocks. If it is grouped, it has
 * `ragged` and `gathered`, and the number of groups in batch[0].
 *
 * Batch modes that no problem can hold cut the call into *slices problems, of which this gives number `slice`. */
gemmux_status gemmux_lower(const gemmux_view *const views[GEMMUX_TENSORS], int64_t slice, int64_t *slices,
                           gemmux_problem *problem, gemmux_args *args);

#endif
