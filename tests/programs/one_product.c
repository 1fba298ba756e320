/* Multiplies two numbers, for tests that need a process with an environment of its own. */
#include <gemmux/gemmux.h>

#include <stdio.h>

int main(void)
{
    const float a = 2, b = 3;
    float c = 0;

    if (gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 1, 1, 1, 1, &a, 1, &b, 1, 0, &c, 1, NULL)) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        return 1;
    }
    return c == 6 ? 0 : 2;
}
