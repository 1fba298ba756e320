#include <gemmux/gemmux.h>
#include <stdio.h>

int main(void)
{
    /* Host pointers run on the CPU. Pass device pointers, and the same call runs on their GPU. */
    const float a[] = { 1, 2, 3, 4, 5, 6 }, b[] = { 1, 0, 0, 1, 1, 1 }; /* 2 x 3 and 3 x 2 */
    float c[4];
    if (gemmux_sgemm(NULL, GEMMUX_ROW_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 2, 2, 3, 1, a, 3, b, 2, 0, c, 2, NULL)) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        return 1;
    }
    printf("%g %g\n%g %g\n", c[0], c[1], c[2], c[3]); /* 4 5, 10 11 */
}
