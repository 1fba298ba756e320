/* The first half of a Llama-style MLP block, silu(x gate^T) * (x up^T), as one product. */
#include <gemmux/gemmux.h>

#include <stdio.h>

enum { TOKENS = 1, INPUTS = 2, OUTPUTS = 2 };

static const float x[TOKENS][INPUTS] = { { 1, 1 } };
static const float weights[2][OUTPUTS][INPUTS] = { { { 1, 1 }, { 4, 6 } }, { { 1, 2 }, { -4, -5 } } }; /* gate, up */
static float y[TOKENS][OUTPUTS];

static int swiglu(void)
{
    const int64_t shape[] = { INPUTS, OUTPUTS }, strides[] = { 1, INPUTS };
    gemmux_view tokens, gate, up, result;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.activation = GEMMUX_SILU;
    options.gated = GEMMUX_FACTOR_B;
    options.gate = &gate;
    return !gemmux_view_strided(x, GEMMUX_F32, 2, (int64_t[]){ TOKENS, INPUTS }, NULL, &tokens) &&
           !gemmux_view_strided(weights[0], GEMMUX_F32, 2, shape, strides, &gate) &&
           !gemmux_view_strided(weights[1], GEMMUX_F32, 2, shape, strides, &up) &&
           !gemmux_view_strided(y, GEMMUX_F32, 2, (int64_t[]){ TOKENS, OUTPUTS }, NULL, &result) &&
           !gemmux_matmul(NULL, &tokens, &up, &result, &options, NULL);
}

int main(void)
{
    if (!swiglu()) {
        fprintf(stderr, "swiglu: %s\n", gemmux_last_error());
        return 1;
    }
    printf("%.4f %.4f\n", y[0][0], y[0][1]);
    return !(y[0][0] > 5.2847F && y[0][0] < 5.2849F && y[0][1] > -89.997F && y[0][1] < -89.995F);
}
