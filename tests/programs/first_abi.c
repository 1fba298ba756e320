/* A program as one was written for the first release, built against that release's headers. It makes one product at
 * each level of the API, and passes each struct that may have grown since. */
#include <gemmux/gemmux.h>
#include <gemmux/inspect.h>

#include <stdio.h>
#include <stdlib.h>

static const float a[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } }, b[3][2] = { { 1, 0 }, { 0, 1 }, { 1, 1 } };
static float d[2][2];

static void require(gemmux_status status)
{
    if (status != GEMMUX_OK) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        exit(1);
    }
}

static void print(const char *level)
{
    printf("%s: %g %g %g %g\n", level, d[0][0], d[0][1], d[1][0], d[1][1]);
}

static void explain(gemmux_context *ctx, const gemmux_problem *problem)
{
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_explanation *explanation = NULL;

    require(gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &device));
    require(gemmux_explain(ctx, problem, NULL, &device, &explanation));
    printf("explained: %s by %s\n", explanation->steps[0]->action, explanation->kernel);
    gemmux_explanation_destroy(explanation);
}

static void plan_and_run(gemmux_context *ctx, const gemmux_problem *problem, gemmux_args args)
{
    const gemmux_plan_options options = { sizeof options, .kernel = "cpu", .workspace_limit = GEMMUX_NO_WORKSPACE };
    gemmux_plan *plan = NULL;

    require(gemmux_plan_create_with(ctx, problem, &options, &plan));
    require(gemmux_plan_run(plan, &args));
    gemmux_plan_destroy(plan);
    print("plan");
}

int main(void)
{
    const gemmux_context_options settings = { sizeof settings, GEMMUX_DEVICE_CPU, .kernel = "cpu/portable" };
    gemmux_context *ctx = NULL;
    require(gemmux_context_create(&settings, &ctx));

    require(gemmux_sgemm(ctx, GEMMUX_ROW_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 2, 2, 3, 1, *a, 3, *b, 2, 0, *d, 2, NULL));
    print("blas");

    gemmux_view views[3];
    gemmux_matmul_options options = gemmux_matmul_defaults();
    options.beta.real = 1;
    require(gemmux_view_strided(a, GEMMUX_F32, 2, (const int64_t[]){ 2, 3 }, NULL, &views[0]));
    require(gemmux_view_strided(b, GEMMUX_F32, 2, (const int64_t[]){ 3, 2 }, NULL, &views[1]));
    require(gemmux_view_strided(d, GEMMUX_F32, 2, (const int64_t[]){ 2, 2 }, NULL, &views[2]));
    require(gemmux_matmul(ctx, &views[0], &views[1], &views[2], &options, NULL));
    print("matmul");

    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { .struct_size = sizeof args };
    require(gemmux_matmul_describe(&views[0], &views[1], &views[2], &options, &problem, &args));
    plan_and_run(ctx, &problem, args);
    explain(ctx, &problem);
    gemmux_context_destroy(ctx);
    return 0;
}
