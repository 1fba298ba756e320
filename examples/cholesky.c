/* A blocked Cholesky factorisation, whose work is nearly all in trsm and syrk. */
#include <gemmux/gemmux.h>

#include <math.h>
#include <stdio.h>

enum { N = 500 };

/* Overwrites the lower triangle of a column-major A with the L for which A = L L^T. */
static gemmux_status cholesky(int64_t n, double *a, int64_t lda)
{
    if (n == 1) {
        *a = sqrt(*a);
        return GEMMUX_OK;
    }
    const int64_t half = n / 2, rest = n - half;
    double *below = a + half, *corner = below + half * lda;
    gemmux_status status = cholesky(half, a, lda);
    if (status == GEMMUX_OK) /* below = below * inverse(L^T) */
        status = gemmux_dtrsm(NULL, GEMMUX_COL_MAJOR, GEMMUX_RIGHT, GEMMUX_LOWER, GEMMUX_OP_T, GEMMUX_NON_UNIT, rest,
                              half, 1, a, lda, below, lda, NULL);
    if (status == GEMMUX_OK) /* corner -= below * below^T */
        status = gemmux_dsyrk(NULL, GEMMUX_COL_MAJOR, GEMMUX_LOWER, GEMMUX_OP_N, rest, half, -1, below, lda, 1, corner,
                              lda, NULL);
    return status == GEMMUX_OK ? cholesky(rest, corner, lda) : status;
}

int main(void)
{
    /* A(i, j) = 1 + min(i, j) has a factor of ones. */
    static double a[N * N];
    for (int j = 0; j < N; j++)
        for (int i = j; i < N; i++)
            a[i + j * N] = 1 + j;
    if (cholesky(N, a, N) != GEMMUX_OK) {
        fprintf(stderr, "gemmux: %s\n", gemmux_last_error());
        return 1;
    }
    int wrong = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            wrong += a[i + j * N] != (i >= j);
    printf("%d of the factor's %d elements are wrong\n", wrong, N * N);
    return wrong != 0;
}
