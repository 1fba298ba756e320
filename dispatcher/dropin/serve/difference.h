/* How far two results of one problem lie apart. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_DIFFERENCE_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_DIFFERENCE_H

#include <gemmux/problem.h>

/* Where the elements of D, `aux` or `d_sum` lie. Strides count elements. */
typedef struct gemmux_output_layout {
    int64_t rows, cols, row_stride, col_stride;
} gemmux_output_layout;

gemmux_output_layout gemmux_output_layout_of(const gemmux_problem *problem, int output);

/* The largest difference between two elements, as a share of the largest finite element of `theirs`. Infinite if one
 * result has a NaN or an infinity where the other has not. Both lie in host memory, as that output does, of which
 * only `part` counts. */
double gemmux_difference(const gemmux_problem *problem, int output, gemmux_fill part, const void *ours,
                         const void *theirs);

/* The share up to which rounding explains a difference, unless the sums cancel. */
double gemmux_difference_expected(const gemmux_problem *problem);

#endif
