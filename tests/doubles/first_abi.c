/* A plugin as one was written for the first release, built against that release's headers. It uses every part of the
 * ABI, implements next to nothing, and counts the problems that it is shown but could not get right. */
#include <gemmux/plugin.h>

#include <stdatomic.h>
#include <string.h>

#define FEATURES (GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_BETA)

__attribute__((visibility("default"))) atomic_int problems_seen, problems_not_understood, plans_alive;

static const gemmux_host *host;

static int is_plain_f32(const gemmux_operand *operand)
{
    return operand->type == GEMMUX_F32 && !operand->flags && !operand->swizzle.bits && !operand->row_nest.extent[0] &&
           !operand->col_nest.extent[0] && (operand->row_stride == 1 || operand->col_stride == 1) &&
           gemmux_operand_ld(operand) >= 2;
}

/* Goes by the fields as well as the bits, so that a field whose bit was forgotten shows. */
static int understands(const gemmux_problem *p)
{
    const int understood = p->struct_size >= sizeof *p && !(p->features & ~FEATURES) && is_plain_f32(&p->a) &&
                           is_plain_f32(&p->b) && is_plain_f32(&p->d) && p->d.row_stride == 1 && p->k >= 1 &&
                           gemmux_problem_batches(p) == 1 && p->beta != GEMMUX_BETA_ON_DEVICE && !p->c.type &&
                           !p->bias.type && !p->scale_a.type && !p->scale_b.type && !p->activation;
    problems_seen++;
    problems_not_understood += !understood;
    return understood;
}

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    understands(query->problem);
    offer->microseconds = 1 / query->device->clock_ghz;
    offer->workspace_size = (uint64_t)query->problem->m * sizeof(double);
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    host->log("preparing %s", self->name);
    understands(query->problem);
    *(int64_t *)state = query->params[0];
    plans_alive++;
    return GEMMUX_OK;
}

static void release(const gemmux_kernel *self, void *state)
{
    (void)self, (void)state;
    plans_alive--;
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *p, const void *state, const gemmux_args *args)
{
    const float *a = args->a, *b = args->b;
    double *sums = args->workspace;

    if (!understands(p))
        return host->fail(GEMMUX_ERROR_PLUGIN, "%s was given a problem that it does not understand", self->name);
    for (int64_t step = 0; step < p->n; step++) {
        const int64_t j = *(const int64_t *)state ? p->n - 1 - step : step;
        float *d = (float *)args->d + j * p->d.col_stride;
        memset(sums, 0, (size_t)p->m * sizeof *sums);
        for (int64_t l = 0; l < p->k; l++)
            for (int64_t i = 0; i < p->m; i++)
                sums[i] +=
                    (double)a[i * p->a.row_stride + l * p->a.col_stride] * b[l * p->b.row_stride + j * p->b.col_stride];
        for (int64_t i = 0; i < p->m; i++)
            d[i] = (float)(args->alpha.real * sums[i] + (p->beta == GEMMUX_BETA_ZERO ? 0 : args->beta.real * d[i]));
    }
    return GEMMUX_OK;
}

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *given_host)
{
    static const int64_t yes[] = { 1, 0 };
    static const gemmux_param backwards = { sizeof backwards, "backwards", "starts from the last column", yes };
    static const gemmux_param *const params[] = { &backwards, NULL };
    static const gemmux_kernel kernel = {
        sizeof kernel,
        "naive",
        "f32",
        GEMMUX_DEVICE_CPU,
        GEMMUX_OPERATION_GEMM,
        FEATURES,
        .params = params,
        .state_size = sizeof(int64_t),
        .supports = supports,
        .prepare = prepare,
        .run = run,
        .release = release,
    };
    static const gemmux_kernel *const kernels[] = { &kernel, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "built for the first ABI", kernels };

    host = given_host;
    return &plugin;
}
