/* A linear layer, y = relu(x W^T + bias), planned once and run for each batch of inputs. */
#include <gemmux/gemmux.h>
#include <stdio.h>
#include <stdlib.h>

enum { TOKENS = 2, INPUTS = 3, OUTPUTS = 2, BATCHES = 2 };

static void check(gemmux_status status)
{
    if (status != GEMMUX_OK) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        exit(1);
    }
}

int main(void)
{
    const float weights[OUTPUTS][INPUTS] = { { 1, 0, 1 }, { 0, -1, 1 } }, bias[OUTPUTS] = { 10, -2 };
    const float x[BATCHES][TOKENS][INPUTS] = { { { 1, 2, 3 }, { 4, 5, 9 } }, { { 0, 0, 0 }, { 1, 1, 7 } } };
    const float expected[BATCHES][TOKENS][OUTPUTS] = { { { 14, 0 }, { 23, 2 } }, { { 10, 0 }, { 18, 4 } } };
    float y[BATCHES][TOKENS][OUTPUTS];

    const gemmux_problem problem = {
        .struct_size = sizeof problem,
        .device = GEMMUX_DEVICE_CPU,
        .m = TOKENS,
        .n = OUTPUTS,
        .k = INPUTS,
        .a = { GEMMUX_F32, .align = sizeof(float), .row_stride = INPUTS, .col_stride = 1 },
        .b = { GEMMUX_F32, .align = sizeof(float), .row_stride = 1, .col_stride = INPUTS },
        .d = { GEMMUX_F32, .align = sizeof(float), .row_stride = OUTPUTS, .col_stride = 1 },
        .bias = { GEMMUX_F32, .axis = GEMMUX_PER_COLUMN },
        .activation = GEMMUX_RELU,
    };
    gemmux_plan *plan = NULL;
    check(gemmux_plan_create(NULL, &problem, &plan));

    gemmux_args args = { .struct_size = sizeof args, .b = weights, .bias = bias, .alpha = { 1, 0 } };
    args.workspace_size = gemmux_plan_workspace_size(plan);
    args.workspace = aligned_alloc(256, (args.workspace_size / 256 + 1) * 256);
    for (int batch = 0; batch < BATCHES; batch++) {
        args.a = x[batch];
        args.d = y[batch];
        check(gemmux_plan_run(plan, &args));
    }
    free(args.workspace);
    gemmux_plan_destroy(plan);

    int wrong = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int token = 0; token < TOKENS; token++) {
            printf("%g %g\n", y[batch][token][0], y[batch][token][1]);
            for (int output = 0; output < OUTPUTS; output++)
                wrong += y[batch][token][output] != expected[batch][token][output];
        }
    }
    return wrong != 0;
}
