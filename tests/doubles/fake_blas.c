/* A BLAS that computes nothing, and prints what it is asked. As in real ones, one of its interfaces calls the other. */
#include <stdio.h>

#pragma GCC visibility push(default)

#define FORTRAN_PARAMETERS(part)                                                                                       \
    const char *op_a, const char *op_b, const int *m, const int *n, const int *k, const part *alpha, const part *a,    \
        const int *lda, const part *b, const int *ldb, const part *beta, part *c, const int *ldc
#define CBLAS_PARAMETERS(part, scalar)                                                                                 \
    int order, int op_a, int op_b, int m, int n, int k, scalar alpha, const part *a, int lda, const part *b, int ldb,  \
        scalar beta, part *c, int ldc

#define PRINT_FORTRAN                                                                                                  \
    printf("%s %c %c %d %d %d %g %g %d %g %d %g %g %d\n", __func__, *op_a, *op_b, *m, *n, *k, *alpha, *a, *lda, *b,    \
           *ldb, *beta, *c, *ldc)
#define PRINT_CBLAS(alpha, beta)                                                                                       \
    printf("%s %d %d %d %d %d %d %g %g %d %g %d %g %g %d\n", __func__, order, op_a, op_b, m, n, k, alpha, *a, lda, *b, \
           ldb, beta, *c, ldc)

void cblas_zgemm(CBLAS_PARAMETERS(double, const double *))
{
    PRINT_CBLAS(*alpha, *beta);
}

void zgemm_(FORTRAN_PARAMETERS(double))
{
    PRINT_FORTRAN;
    cblas_zgemm(102, 111, 111, *m, *n, *k, alpha, a, *lda, b, *ldb, beta, c, *ldc);
}

void dgemm_(FORTRAN_PARAMETERS(double))
{
    PRINT_FORTRAN;
}

void cblas_dgemm(CBLAS_PARAMETERS(double, double))
{
    PRINT_CBLAS(alpha, beta);
    dgemm_("N", "N", &m, &n, &k, &alpha, a, &lda, b, &ldb, &beta, c, &ldc);
}

void dtrsm_(const char *side, const char *uplo, const char *op, const char *diag, const int *m, const int *n,
            const double *alpha, const double *a, const int *lda, double *b, const int *ldb)
{
    printf("dtrsm_ %c %c %c %c %d %d %g %g %d %g %d\n", *side, *uplo, *op, *diag, *m, *n, *alpha, *a, *lda, *b, *ldb);
}

void dsyrk_(const char *uplo)
{
    printf("dsyrk_ %c\n", *uplo);
}

void cblas_cher2k(int order, int uplo, int op, int n, int k, const float *alpha, const float *a, int lda,
                  const float *b, int ldb, float beta, float *c, int ldc)
{
    printf("cblas_cher2k %d %d %d %d %d %g %g %d %g %d %g %g %d\n", order, uplo, op, n, k, *alpha, *a, lda, *b, ldb,
           beta, *c, ldc);
}

void cblas_sgemm(CBLAS_PARAMETERS(float, float))
{
    PRINT_CBLAS(alpha, beta);
}
