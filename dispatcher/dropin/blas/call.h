/* A GEMM call as either interface of the BLAS gives it. */
#ifndef GEMMUX_DISPATCHER_DROPIN_BLAS_CALL_H
#define GEMMUX_DISPATCHER_DROPIN_BLAS_CALL_H

#include <gemmux/gemmux.h>
#include <stdatomic.h>
#include <stdbool.h>

/* One of the eight entry points. */
typedef struct gemmux_blas_routine {
    const char *name;
    gemmux_type type;
    bool is_cblas;
    atomic_bool has_searched;
    void *_Atomic real; /* the function that it displaces, or NULL */
} gemmux_blas_routine;

typedef struct gemmux_blas_call {
    gemmux_blas_routine *routine;
    gemmux_order order;
    gemmux_op op_a, op_b; /* any value, until the call is checked */
    int m, n, k;
    const void *alpha, *a;
    int lda;
    const void *b;
    int ldb;
    const void *beta;
    void *c;
    int ldc;
} gemmux_blas_call;

/* Reports the first bad argument as the reference BLAS does, and returns false if there is one. */
bool gemmux_blas_check(const gemmux_blas_call *call);

/* Whether the program has a BLAS behind us, which is looked for once. `caller` is an address in the calling code. */
bool gemmux_blas_find_real(gemmux_blas_routine *routine, const void *caller);

/* A gemmux_dropin_pass_on for a checked gemmux_blas_call whose real function was found. */
int gemmux_blas_pass_on(const void *original, void *output);

#endif
