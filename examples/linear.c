/* A linear layer, y = relu(x W^T + bias), as one call on views. */
#include <gemmux/gemmux.h>
#include <stdio.h>

int main(void)
{
    const float x[2][3] = { { 1, 2, 3 }, { 4, 5, 9 } }, weights[2][3] = { { 1, 0, 1 }, { 0, -1, 1 } };
    const float bias[2] = { 10, -2 };
    float y[2][2] = { { 0 } };

    gemmux_view a, b, d, bias_row;
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.bias = &bias_row;
    options.activation = GEMMUX_RELU;
    if (gemmux_view_strided(x, GEMMUX_F32, 2, (int64_t[]){ 2, 3 }, NULL, &a) ||
        gemmux_view_strided(weights, GEMMUX_F32, 2, (int64_t[]){ 3, 2 }, (int64_t[]){ 1, 3 }, &b) || /* W^T */
        gemmux_view_strided(bias, GEMMUX_F32, 2, (int64_t[]){ 1, 2 }, NULL, &bias_row) ||
        gemmux_view_strided(y, GEMMUX_F32, 2, (int64_t[]){ 2, 2 }, NULL, &d) ||
        gemmux_matmul(NULL, &a, &b, &d, &options, NULL)) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        return 1;
    }
    printf("%g %g\n%g %g\n", y[0][0], y[0][1], y[1][0], y[1][1]);
}
