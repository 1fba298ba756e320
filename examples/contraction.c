/* A tensor contraction in one call, on plain C arrays as they lie:
 *
 *     D[a,b,c] = sum over k and l of A[a,k,b,l] * B[l,c,k]
 *
 * It runs as the matrix product of A as (a,b) x (k,l) and B as (k,l) x c. */
#include <gemmux/gemmux.h>
#include <stdio.h>
#include <stdlib.h>

enum { NA = 6, NB = 5, NC = 7, NK = 4, NL = 3 };

static float A[NA][NK][NB][NL], B[NL][NC][NK], D[NA][NB][NC];

static void check(gemmux_status status)
{
    if (status != GEMMUX_OK) {
        fprintf(stderr, "contraction: %s\n", gemmux_last_error());
        exit(EXIT_FAILURE);
    }
}

static void contract(void)
{
    gemmux_view a, b, d;
    check(gemmux_view_strided(A, GEMMUX_F32, 4, (int64_t[]){ NA, NK, NB, NL }, NULL, &a));
    check(gemmux_view_strided(B, GEMMUX_F32, 3, (int64_t[]){ NL, NC, NK }, NULL, &b));
    check(gemmux_view_strided(D, GEMMUX_F32, 3, (int64_t[]){ NA, NB, NC }, NULL, &d));
    check(gemmux_einsum(NULL, "akbl,lck->abc", &a, &b, &d, NULL, NULL));
}

/* Small integers, so that every sum is exact. */
static void fill_inputs(void)
{
    for (int k = 0; k < NK; k++) {
        for (int l = 0; l < NL; l++) {
            for (int a = 0; a < NA; a++)
                for (int b = 0; b < NB; b++)
                    A[a][k][b][l] = (float)((a + 2 * k + 3 * b + 5 * l) % 11 - 5);
            for (int c = 0; c < NC; c++)
                B[l][c][k] = (float)((l + 3 * c + 4 * k) % 13 - 6);
        }
    }
}

static float sum_by_loops(int a, int b, int c)
{
    float sum = 0;
    for (int k = 0; k < NK; k++)
        for (int l = 0; l < NL; l++)
            sum += A[a][k][b][l] * B[l][c][k];
    return sum;
}

int main(void)
{
    fill_inputs();
    contract();
    int right = 0;
    for (int a = 0; a < NA; a++)
        for (int b = 0; b < NB; b++)
            for (int c = 0; c < NC; c++)
                right += D[a][b][c] == sum_by_loops(a, b, c);
    printf("%d of %d elements of D match the loops\n", right, NA * NB * NC);
    return right == NA * NB * NC ? EXIT_SUCCESS : EXIT_FAILURE;
}
