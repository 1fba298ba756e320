/* Refusing a bad call, in the words of <gemmux/level3.h>. */
#ifndef GEMMUX_DISPATCHER_LEVEL3_CHECK_H
#define GEMMUX_DISPATCHER_LEVEL3_CHECK_H

#include "dispatcher/level3/routine.h"

/* "level3/dtrsm" and so on, as traces have it. */
const char *gemmux_level3_name(const gemmux_routine_call *call);

/* What the reference BLAS checks, and that the scalars are there. */
gemmux_status gemmux_level3_check_arguments(const gemmux_routine_call *call);

/* Refuses a missing or misaligned matrix: the output, and the inputs if there is a product. */
gemmux_status gemmux_level3_check_addresses(const gemmux_routine_call *call, bool has_product);

/* `gemm` is the problem of gemmux_routine_as_gemm, checked and not empty, with a k of zero if there is no product. */
gemmux_status gemmux_level3_check_overlap(const gemmux_routine_call *call, const gemmux_problem *gemm);

#endif
