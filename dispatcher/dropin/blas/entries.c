/* libgemmux_blas.so: the GEMM of the Fortran BLAS and of CBLAS, in all four types. */
#include "dispatcher/dropin/blas/call.h"
#include "dispatcher/dropin/preload/preload.h"

static gemmux_scalar read_scalar(gemmux_type type, const void *number)
{
    const float *narrow = number;
    const double *wide = number;
    const bool has_imag = gemmux_type_is_complex(type);
    if (gemmux_type_real(type) == GEMMUX_F32)
        return (gemmux_scalar){ narrow[0], has_imag ? narrow[1] : 0 };
    return (gemmux_scalar){ wide[0], has_imag ? wide[1] : 0 };
}

static void multiply(const gemmux_blas_call *given, const void *caller)
{
    if (!gemmux_blas_check(given))
        return;
    const gemmux_type type = given->routine->type;
    gemmux_dropin_call call = {
        .routine = given->routine->name,
        .device = GEMMUX_DEVICE_CPU,
        .problem = { given->m, given->n, given->k, 1,
                     .a = gemmux_dropin_matrix_of(type, given->order, given->op_a, given->lda, 0),
                     .b = gemmux_dropin_matrix_of(type, given->order, given->op_b, given->ldb, 0),
                     .d = gemmux_dropin_matrix_of(type, given->order, GEMMUX_OP_N, given->ldc, 0) },
        .args = { sizeof call.args, .a = given->a, .b = given->b, .d = given->c,
                  .alpha = read_scalar(type, given->alpha), .beta = read_scalar(type, given->beta) },
        .pass_on = gemmux_blas_find_real(given->routine, caller) ? gemmux_blas_pass_on : NULL,
        .original = given,
    };
    gemmux_preload_serve(&call);
}

/* 0 for a letter other than N, T and C. */
static gemmux_op op_of(char letter)
{
    switch (letter) {
    case 'N':
    case 'n':
        return GEMMUX_OP_N;
    case 'T':
    case 't':
        return GEMMUX_OP_T;
    case 'C':
    case 'c':
        return GEMMUX_OP_C;
    default:
        return 0;
    }
}

/* Fortran adds the lengths of the two strings, which callers in C often leave out: they are not declared. */
#define FORTRAN_GEMM(function, type)                                                                                   \
    GEMMUX_PRELOAD_EXPORT void function(const char *op_a, const char *op_b, const int *m, const int *n, const int *k,  \
                                        const void *alpha, const void *a, const int *lda, const void *b,               \
                                        const int *ldb, const void *beta, void *c, const int *ldc)                     \
    {                                                                                                                  \
        static gemmux_blas_routine routine = { #function, type, .is_cblas = false };                                   \
        multiply(&(gemmux_blas_call){ &routine, GEMMUX_COL_MAJOR, op_of(*op_a), op_of(*op_b), *m, *n, *k, alpha, a,    \
                                      *lda, b, *ldb, beta, c, *ldc },                                                  \
                 __builtin_return_address(0));                                                                         \
    }

/* CBLAS passes real scalars by value, and complex ones by address. */
#define CBLAS_GEMM(function, type, scalar, address_of)                                                                 \
    GEMMUX_PRELOAD_EXPORT void function(int order, int op_a, int op_b, int m, int n, int k, scalar alpha,              \
                                        const void *a, int lda, const void *b, int ldb, scalar beta, void *c, int ldc) \
    {                                                                                                                  \
        static gemmux_blas_routine routine = { #function, type, .is_cblas = true };                                    \
        multiply(&(gemmux_blas_call){ &routine, order, op_a, op_b, m, n, k, address_of alpha, a, lda, b, ldb,          \
                                      address_of beta, c, ldc },                                                       \
                 __builtin_return_address(0));                                                                         \
    }

FORTRAN_GEMM(sgemm_, GEMMUX_F32)
FORTRAN_GEMM(dgemm_, GEMMUX_F64)
FORTRAN_GEMM(cgemm_, GEMMUX_C32)
FORTRAN_GEMM(zgemm_, GEMMUX_C64)
CBLAS_GEMM(cblas_sgemm, GEMMUX_F32, float, &)
CBLAS_GEMM(cblas_dgemm, GEMMUX_F64, double, &)
CBLAS_GEMM(cblas_cgemm, GEMMUX_C32, const void *, )
CBLAS_GEMM(cblas_zgemm, GEMMUX_C64, const void *, )
