/* A tuned BLAS with 64-bit integers, under the plain names and under those of NumPy's wheels. It computes nothing, and
 * prints what it is asked. */
#include <inttypes.h>
#include <stdio.h>

#pragma GCC visibility push(default)

static int threads = 64;

// clang-format off
int scipy_openblas_get_num_threads64_(void) { return threads; }
void openblas_set_num_threads(int count) { threads = count; }
int64_t isamax_(const int64_t *n) { return *n > 0; }
// clang-format on

void sgemm_(const char *op_a, const char *op_b, const int64_t *m, const int64_t *n, const int64_t *k,
            const float *alpha, const float *a, const int64_t *lda)
{
    printf("sgemm_ %c %c %" PRId64 " %" PRId64 " %" PRId64 " %g %g %" PRId64 "\n", *op_a, *op_b, *m, *n, *k, *alpha, *a,
           *lda);
}

void scipy_cblas_dgemm64_(int order, int op_a, int op_b, int64_t m, int64_t n, int64_t k)
{
    printf("scipy_cblas_dgemm64_ %d %d %d %" PRId64 " %" PRId64 " %" PRId64 "\n", order, op_a, op_b, m, n, k);
}

void scipy_cblas_dsyrk64_(int order, int uplo, int op, int64_t n, int64_t k)
{
    printf("scipy_cblas_dsyrk64_ %d %d %d %" PRId64 " %" PRId64 "\n", order, uplo, op, n, k);
}

void scipy_cblas_dtrsm64_(int order, int side, int uplo, int op, int diag, int64_t m)
{
    printf("scipy_cblas_dtrsm64_ %d %d %d %d %d %" PRId64 "\n", order, side, uplo, op, diag, m);
}
