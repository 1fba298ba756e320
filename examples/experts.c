/* One layer of a mixture of experts, forward, and the gradient of its weights.
 *
 * Each of four tokens goes to two of three experts. Token t is all t + 1 and expert e all e + 1, so the results are
 * easy to check. */
#include <gemmux/gemmux.h>

#include <stdio.h>

enum { TOKENS = 4, ROWS = 2 * TOKENS, EXPERTS = 3, INPUTS = 16, OUTPUTS = 8 };

/* Expert 0 gets tokens 0, 1, 2 and 3, expert 1 gets token 2, and expert 2 gets tokens 0, 1 and 3. */
static const int32_t ends[EXPERTS] = { 4, 5, 8 }, token_of_row[ROWS] = { 0, 1, 2, 3, 2, 0, 1, 3 };

static float x[TOKENS][INPUTS], weights[EXPERTS][OUTPUTS][INPUTS], y[ROWS][OUTPUTS];
static float dy[ROWS][OUTPUTS], dweights[EXPERTS][OUTPUTS][INPUTS];

static int forward(void)
{
    gemmux_view a, b, d, offsets, gather;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.ragged = GEMMUX_RAGGED_M;
    options.offsets = &offsets;
    options.gathered = GEMMUX_FACTOR_A;
    options.gather = &gather;
    return !gemmux_view_strided(x, GEMMUX_F32, 2, (int64_t[]){ TOKENS, INPUTS }, NULL, &a) &&
           !gemmux_view_strided(weights, GEMMUX_F32, 3, (int64_t[]){ EXPERTS, OUTPUTS, INPUTS }, NULL, &b) &&
           !gemmux_view_permute(&b, 3, (int[]){ 2, 1, 0 }, &b) &&
           !gemmux_view_strided(y, GEMMUX_F32, 2, (int64_t[]){ ROWS, OUTPUTS }, NULL, &d) &&
           !gemmux_view_strided(ends, GEMMUX_I32, 1, (int64_t[]){ EXPERTS }, NULL, &offsets) &&
           !gemmux_view_strided(token_of_row, GEMMUX_I32, 1, (int64_t[]){ ROWS }, NULL, &gather) &&
           !gemmux_matmul(NULL, &a, &b, &d, &options, NULL);
}

static int weight_gradient(void)
{
    gemmux_view a, b, d, offsets, gather;
    gemmux_matmul_options options = gemmux_matmul_defaults();

    options.ragged = GEMMUX_RAGGED_K;
    options.offsets = &offsets;
    options.gathered = GEMMUX_FACTOR_B;
    options.gather = &gather;
    return !gemmux_view_strided(dy, GEMMUX_F32, 2, (int64_t[]){ OUTPUTS, ROWS }, (int64_t[]){ 1, OUTPUTS }, &a) &&
           !gemmux_view_strided(x, GEMMUX_F32, 2, (int64_t[]){ TOKENS, INPUTS }, NULL, &b) &&
           !gemmux_view_strided(dweights, GEMMUX_F32, 3, (int64_t[]){ EXPERTS, OUTPUTS, INPUTS }, NULL, &d) &&
           !gemmux_view_permute(&d, 3, (int[]){ 1, 2, 0 }, &d) &&
           !gemmux_view_strided(ends, GEMMUX_I32, 1, (int64_t[]){ EXPERTS }, NULL, &offsets) &&
           !gemmux_view_strided(token_of_row, GEMMUX_I32, 1, (int64_t[]){ ROWS }, NULL, &gather) &&
           !gemmux_matmul(NULL, &a, &b, &d, &options, NULL);
}

int main(void)
{
    for (int i = 0; i < INPUTS; i++)
        for (int j = 0; j < OUTPUTS; j++)
            for (int row = 0; row < ROWS; row++) {
                x[row % TOKENS][i] = (float)(row % TOKENS + 1);
                weights[row % EXPERTS][j][i] = (float)(row % EXPERTS + 1);
                dy[row][j] = 1;
            }
    if (!forward() || !weight_gradient()) {
        fprintf(stderr, "experts: %s\n", gemmux_last_error());
        return 1;
    }
    for (int expert = 0, row = 0; expert < EXPERTS; expert++) {
        int sum = 0, is_right = 1;
        for (; row < ends[expert]; row++) {
            sum += token_of_row[row] + 1;
            is_right &= y[row][OUTPUTS - 1] == (float)(INPUTS * (expert + 1) * (token_of_row[row] + 1));
        }
        if (!is_right || dweights[expert][OUTPUTS - 1][INPUTS - 1] != (float)sum) {
            fprintf(stderr, "experts: expert %d is wrong\n", expert);
            return 1;
        }
        printf("expert %d has a gradient of %d\n", expert, sum);
    }
    return 0;
}
