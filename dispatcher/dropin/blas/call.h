/* A GEMM call as either interface of the BLAS gives it. */
#ifndef GEMMUX_DISPATCHER_DROPIN_BLAS_CALL_H
#define GEMMUX_DISPATCHER_DROPIN_BLAS_CALL_H

#include "dispatcher/dropin/blas/library.h"

typedef struct gemmux_blas_call {
    const gemmux_blas_routine *routine;
    const gemmux_blas_library *library;
    gemmux_order order;
    gemmux_op op_a, op_b; /* any value, until the call is checked */
    int64_t m, n, k;
    const void *alpha, *a;
    int64_t lda;
    const void *b;
    int64_t ldb;
    const void *beta;
    void *c;
    int64_t ldc;
} gemmux_blas_call;

/* The position in CBLAS's list of the first argument that the reference BLAS refuses, or 0. */
int gemmux_blas_first_bad_argument(const gemmux_blas_call *call);

/* Reports it as the reference BLAS does. */
void gemmux_blas_report(const gemmux_blas_routine *routine, int position);

#endif
