/* Runs of equal steps that several tensors take together, as they do along a batch mode. */
#ifndef GEMMUX_CORE_PROBLEM_MODES_H
#define GEMMUX_CORE_PROBLEM_MODES_H

#include "core/problem/tensors.h"

typedef struct gemmux_mode {
    int64_t extent;
    int64_t stride[GEMMUX_TENSORS];
} gemmux_mode;

/* Drops the modes of one element, and joins each mode to the one before it if every tensor continues there. The order
 * of the elements stays. Returns the number of modes left. */
int gemmux_modes_coalesce(gemmux_mode *modes, int count);

/* Orders modes by one tensor's strides, smallest first. Where the order of the elements is free, coalescing then finds
 * whatever can be joined. */
void gemmux_modes_sort(gemmux_mode *modes, int count, int tensor);

/* Splits `modes` wherever a tensor's own leaves end, and enters its strides. Both lists span the same number of
 * elements, with no extent under 2. Returns the new count, or -1 if the splits cross, as those of (2,3) and (3,2) do.
 * There must be room for 63 modes, which is as many as a 64-bit size can have. */
int gemmux_modes_refine(gemmux_mode *modes, int count, const gemmux_mode *leaves, int leaf_count, int tensor);

#endif
