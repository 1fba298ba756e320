/* Whether tensors share memory. The answer is exact for plain matrices. For the rest it comes from a bounded search,
 * and is "no" where that does not decide. */
#ifndef GEMMUX_CORE_PROBLEM_OVERLAP_H
#define GEMMUX_CORE_PROBLEM_OVERLAP_H

#include "core/problem/tensors.h"

/* The bytes from a tensor's address within which its elements lie: from `first` up to, and without, `end`.
 * Empty for a tensor that is absent or never read. For a pointer array, those of the array. */
typedef struct gemmux_span {
    int64_t first, end;
} gemmux_span;

/* Whether the spans of two tensors intersect, if the second starts `distance` bytes after the first. */
static inline bool gemmux_spans_meet(gemmux_span first, gemmux_span second, int64_t distance)
{
    return distance < first.end - second.first && distance > first.first - second.end;
}

/* Problems here are canonical. */
gemmux_span gemmux_tensor_span(const gemmux_problem *problem, int tensor);

bool gemmux_tensor_overlaps_itself(const gemmux_problem *problem, int output);

/* Whether a plane of `output` shares a byte with a plane of `tensor` that starts `distance` bytes after it.
 * Their spans must intersect, which is much quicker to rule out. */
bool gemmux_tensors_overlap(const gemmux_problem *problem, int output, int tensor, int64_t distance);

#endif
