/* Quantises a layer's weights to int4 in groups of 128, and multiplies a token by them. */
#include <gemmux/gemmux.h>

#include <math.h>
#include <stdio.h>

enum { OUTPUTS = 64, INPUTS = 512, GROUP = 128 };

static float weights[OUTPUTS][INPUTS], x[INPUTS], y[OUTPUTS];

static uint8_t packed[OUTPUTS][INPUTS / 2];
static uint16_t scales[OUTPUTS][INPUTS / GROUP];

static int quantize_and_multiply(void)
{
    gemmux_view values, codes, group_scales, token, result;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.a_blocks = (gemmux_blocks){ .scales = &group_scales, .rows = 1, .cols = GROUP };
    return !gemmux_view_strided(weights, GEMMUX_F32, 2, (int64_t[]){ OUTPUTS, INPUTS }, NULL, &values) &&
           !gemmux_view_strided(packed, GEMMUX_U4B8, 2, (int64_t[]){ OUTPUTS, INPUTS }, NULL, &codes) &&
           !gemmux_view_strided(scales, GEMMUX_BF16, 2, (int64_t[]){ OUTPUTS, INPUTS / GROUP }, NULL, &group_scales) &&
           !gemmux_quantize(NULL, &values, &codes, &options.a_blocks, NULL, NULL) &&
           !gemmux_view_strided(x, GEMMUX_F32, 1, (int64_t[]){ INPUTS }, NULL, &token) &&
           !gemmux_view_strided(y, GEMMUX_F32, 1, (int64_t[]){ OUTPUTS }, NULL, &result) &&
           !gemmux_matmul(NULL, &codes, &token, &result, &options, NULL);
}

int main(void)
{
    double error = 0, size = 0;

    for (int i = 0; i < OUTPUTS * INPUTS; i++) {
        weights[i / INPUTS][i % INPUTS] = (float)sin((double)i * i);
        x[i % INPUTS] = (float)cos(i % INPUTS);
    }
    if (!quantize_and_multiply()) {
        fprintf(stderr, "int4: %s\n", gemmux_last_error());
        return 1;
    }
    for (int output = 0; output < OUTPUTS; output++) {
        double exact = 0;
        for (int i = 0; i < INPUTS; i++)
            exact += (double)weights[output][i] * x[i];
        error = hypot(error, y[output] - exact);
        size = hypot(size, exact);
    }
    printf("%zu bytes in place of %zu, with an error of %.0f%%\n", sizeof packed + sizeof scales, sizeof weights,
           100 * error / size);
    return error < 0.1 * size ? 0 : 1;
}
