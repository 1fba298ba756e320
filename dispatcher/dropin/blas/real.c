/* The BLAS that the program would have called without us. */
#include "dispatcher/dropin/blas/call.h"

#include "dispatcher/dropin/preload/preload.h"

/* Sizes go as 64 bits, of which a BLAS with 32-bit integers reads the lower half: so both kinds are served. */
typedef int64_t blas_int;

typedef void fortran_gemm(const char *, const char *, const blas_int *, const blas_int *, const blas_int *,
                          const void *, const void *, const blas_int *, const void *, const blas_int *, const void *,
                          void *, const blas_int *, size_t, size_t);

#define CBLAS_GEMM(scalar)                                                                                             \
    void (*)(int, int, int, blas_int, blas_int, blas_int, scalar, const void *, blas_int, const void *, blas_int,      \
             scalar, void *, blas_int)

bool gemmux_blas_find_real(gemmux_blas_routine *routine, const void *caller)
{
    if (!routine->has_searched) {
        void *function = gemmux_preload_find(routine->name, caller);
        if (function)
            routine->real = function;
        routine->has_searched = true;
    }
    return routine->real != NULL;
}

static void call_fortran(const gemmux_blas_call *call, void *c)
{
    static const char *const letters[] = { "N", "T", "C" };
    const blas_int m = call->m, n = call->n, k = call->k, lda = call->lda, ldb = call->ldb, ldc = call->ldc;
    ((fortran_gemm *)call->routine->real)(letters[call->op_a - GEMMUX_OP_N], letters[call->op_b - GEMMUX_OP_N], &m, &n,
                                          &k, call->alpha, call->a, &lda, call->b, &ldb, call->beta, c, &ldc, 1, 1);
}

static void call_cblas(const gemmux_blas_call *call, void *c)
{
#define CALL_WITH(scalar, alpha, beta)                                                                                 \
    ((CBLAS_GEMM(scalar))call->routine->real)(call->order, call->op_a, call->op_b, call->m, call->n, call->k, alpha,   \
                                              call->a, call->lda, call->b, call->ldb, beta, c, call->ldc)
    if (call->routine->type == GEMMUX_F32)
        CALL_WITH(float, *(const float *)call->alpha, *(const float *)call->beta);
    else if (call->routine->type == GEMMUX_F64)
        CALL_WITH(double, *(const double *)call->alpha, *(const double *)call->beta);
    else
        CALL_WITH(const void *, call->alpha, call->beta);
#undef CALL_WITH
}

int gemmux_blas_pass_on(const void *original, void *output)
{
    const gemmux_blas_call *call = original;
    (call->routine->is_cblas ? call_cblas : call_fortran)(call, output ? output : call->c);
    return 0;
}
