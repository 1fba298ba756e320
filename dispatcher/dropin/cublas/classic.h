/* A call of cuBLAS's classic interface, whichever of its many entry points it came through. */
#ifndef GEMMUX_DISPATCHER_DROPIN_CUBLAS_CLASSIC_H
#define GEMMUX_DISPATCHER_DROPIN_CUBLAS_CLASSIC_H

#include "dispatcher/dropin/cublas/binding.h"

typedef struct gemmux_classic {
    void *real, *handle;
    int op_a, op_b;
    int64_t m, n, k, batch;
    const void *alpha, *beta, *a, *b;
    void *c;
    int type_a, type_b, type_c;
    int64_t lda, ldb, ldc, stride_a, stride_b, stride_c;
    int compute, algorithm;
    bool is_real; /* the routine has no complex form, whatever the types say */
    bool has_pointer_arrays;
} gemmux_classic;

/* Sets `real`, and returns a cublasStatus_t. */
int gemmux_classic_serve(gemmux_entry_point *entry, const void *caller, gemmux_classic *given);

#endif
