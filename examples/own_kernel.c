/* A kernel in the program's own code, with no shared object: it takes the products whose k is 1. */
#include <gemmux/gemmux.h>
#include <gemmux/inspect.h>
#include <stdio.h>

static int products_taken;

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    offer->microseconds = 1e-3 * (double)query->problem->m * (double)query->problem->n;
    return query->problem->k == 1 ? NULL : "needs k = 1";
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *p, const void *state, const gemmux_args *args)
{
    const float *a = args->a, *b = args->b, alpha = (float)args->alpha.real;
    float *d = args->d;
    (void)self, (void)state;
    for (int64_t j = 0; j < p->n; j++)
        for (int64_t i = 0; i < p->m; i++)
            d[i + j * p->d.col_stride] = alpha * a[i * p->a.row_stride] * b[j * p->b.col_stride];
    products_taken++;
    return GEMMUX_OK;
}

static const gemmux_plugin *my_kernels(const gemmux_host *host)
{
    static const gemmux_kernel outer = {
        .struct_size = sizeof outer,
        .name = "outer",
        .device = GEMMUX_DEVICE_CPU,
        .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32),
        .supports = supports,
        .run = run,
    };
    static const gemmux_kernel *const kernels[] = { &outer, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "this program's kernels", kernels };
    (void)host;
    return &plugin;
}

int main(void)
{
    const float x[] = { 1, 2 }, y[] = { 3, 4 };
    float d[4];

    const gemmux_context_options options = { sizeof options, .kernel = "mine" };
    gemmux_context *ctx = NULL;
    if (gemmux_plugin_register("mine", my_kernels, NULL) || gemmux_context_create(&options, &ctx) ||
        gemmux_sgemm(ctx, GEMMUX_ROW_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, 2, 2, 1, 1, x, 1, y, 2, 0, d, 2, NULL)) {
        fprintf(stderr, "%s\n", gemmux_last_error());
        return 1;
    }
    gemmux_context_destroy(ctx);
    printf("%g %g\n%g %g\n", d[0], d[1], d[2], d[3]);
    return !(products_taken == 1 && d[0] == 3 && d[1] == 4 && d[2] == 6 && d[3] == 8);
}
