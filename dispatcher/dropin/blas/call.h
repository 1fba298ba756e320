/* A call as either interface of the BLAS gives it, once an entry point has gathered its arguments. */
#ifndef GEMMUX_DISPATCHER_DROPIN_BLAS_CALL_H
#define GEMMUX_DISPATCHER_DROPIN_BLAS_CALL_H

#include "dispatcher/dropin/blas/library.h"

#include <stdatomic.h>

/* As libgemmux has last said: a tuned BLAS gets every call of fewer multiply-adds, with no need to ask. */
extern __attribute__((visibility("hidden"))) _Atomic double gemmux_blas_least_work;

static inline bool gemmux_blas_is_left_unasked(const gemmux_blas_library *library, gemmux_type type, int64_t m,
                                               int64_t n, int64_t k)
{
    if (!library->is_tuned ||
        (double)m * (double)n * (double)k >= atomic_load_explicit(&gemmux_blas_least_work, memory_order_relaxed))
        return false;
    gemmux_preload_count(GEMMUX_DEVICE_CPU, GEMMUX_FATE_DECLINED,
                         gemmux_counters_weigh(GEMMUX_DEVICE_CPU, type, m, n, k, 1));
    return true;
}

/* Returns false, with nothing done, for arguments that the reference refuses. Only the program's own BLAS can judge
 * those: OpenBLAS takes a leading dimension of 0 for an empty matrix, and a conjugate that is not transposed. */
bool gemmux_blas_serve(const gemmux_blas_entry *entry, const gemmux_blas_library *library,
                       const gemmux_routine_call *given);

#endif
