/* The lower triangle of a Gram matrix, for half the work of the whole. */
#include <gemmux/gemmux.h>

#include <stdio.h>

static const double x[3][2] = { { 1, 2 }, { 3, 4 }, { 5, 6 } };
static double gram[3][3];

static int lower_gram(void)
{
    gemmux_view a, b, d;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.fill = GEMMUX_FILL_LOWER;
    return !gemmux_view_strided(x, GEMMUX_F64, 2, (int64_t[]){ 3, 2 }, NULL, &a) && !gemmux_view_transpose(&a, &b) &&
           !gemmux_view_strided(gram, GEMMUX_F64, 2, (int64_t[]){ 3, 3 }, NULL, &d) &&
           !gemmux_matmul(NULL, &a, &b, &d, &options, NULL);
}

int main(void)
{
    static const double expected[3][3] = { { 5, 0, 0 }, { 11, 25, 0 }, { 17, 39, 61 } };

    if (!lower_gram()) {
        fprintf(stderr, "gram: %s\n", gemmux_last_error());
        return 1;
    }
    for (int row = 0; row < 3; row++)
        printf("%2g %2g %2g\n", gram[row][0], gram[row][1], gram[row][2]);
    return memcmp(gram, expected, sizeof gram) != 0;
}
