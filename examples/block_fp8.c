/* A layer in block-scaled FP8: weights in blocks of 128 x 128, and activations, quantised on the way, in 1 x 128. */
#include <gemmux/gemmux.h>

#include <stdio.h>

enum { TOKENS = 5, OUTPUTS = 192, INPUTS = 256, BLOCK = 128, DOWN = 2, ACROSS = 2 };

enum { E4M3_ONE = 0x38 };

/* As a checkpoint has them. The last blocks of outputs are short. */
static uint8_t weight[OUTPUTS][INPUTS];
static const float weight_scale_inv[DOWN][ACROSS] = { { 1, 2 }, { 3, 4 } };

static float x[TOKENS][INPUTS], x_scales[TOKENS][ACROSS], y[TOKENS][OUTPUTS];
static uint8_t x_codes[TOKENS][INPUTS];

static int linear(void)
{
    gemmux_view values, a, a_scales, b, b_scales, d;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.a_blocks = (gemmux_blocks){ .scales = &a_scales, .rows = 1, .cols = BLOCK };
    options.b_blocks = (gemmux_blocks){ .scales = &b_scales, .rows = BLOCK, .cols = BLOCK };
    return !gemmux_view_strided(x, GEMMUX_F32, 2, (int64_t[]){ TOKENS, INPUTS }, NULL, &values) &&
           !gemmux_view_strided(x_codes, GEMMUX_E4M3, 2, (int64_t[]){ TOKENS, INPUTS }, NULL, &a) &&
           !gemmux_view_strided(x_scales, GEMMUX_F32, 2, (int64_t[]){ TOKENS, ACROSS }, NULL, &a_scales) &&
           !gemmux_quantize(NULL, &values, &a, &options.a_blocks, NULL, NULL) &&
           !gemmux_view_strided(weight, GEMMUX_E4M3, 2, (int64_t[]){ OUTPUTS, INPUTS }, NULL, &b) &&
           !gemmux_view_strided(weight_scale_inv, GEMMUX_F32, 2, (int64_t[]){ DOWN, ACROSS }, NULL, &b_scales) &&
           !gemmux_view_transpose(&b, &b) && !gemmux_view_transpose(&b_scales, &b_scales) &&
           !gemmux_view_strided(y, GEMMUX_F32, 2, (int64_t[]){ TOKENS, OUTPUTS }, NULL, &d) &&
           !gemmux_matmul(NULL, &a, &b, &d, &options, NULL);
}

int main(void)
{
    memset(weight, E4M3_ONE, sizeof weight);
    for (int token = 0; token < TOKENS; token++)
        for (int i = 0; i < INPUTS; i++)
            x[token][i] = (float)(7 * (token + 1));
    if (!linear()) {
        fprintf(stderr, "block_fp8: %s\n", gemmux_last_error());
        return 1;
    }
    for (int token = 0; token < TOKENS; token++) {
        for (int output = 0; output < OUTPUTS; output++) {
            const float *scales = weight_scale_inv[output / BLOCK];
            if (y[token][output] != x[token][0] * BLOCK * (scales[0] + scales[1])) {
                fprintf(stderr, "block_fp8: y[%d][%d] is %g\n", token, output, y[token][output]);
                return 1;
            }
        }
    }
    printf("token 0 gives %g and %g\n", y[0][0], y[0][OUTPUTS - 1]);
    return 0;
}
