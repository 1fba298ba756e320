/* A gemmux plugin for the CPU, with one kernel: D = alpha * A B + beta * D in f32.
 *
 * gemmux asks `supports` whether the kernel takes a problem, calls `prepare` once for that problem, and calls `run` for
 * each product. <gemmux/plugin.h> has the whole contract. Change `run`, and `make check` says if it is still right. */
#include <gemmux/plugin.h>

enum { DEFAULT_ROWS = 64, MAX_ROWS = 256 };

/* A knob. A rule can set it, `gemmux check` tests each value listed here, and `gemmux tune` races them. */
static const int64_t rows_values[] = { 16, 64, 256, 0 };
static const gemmux_param rows_param = { sizeof rows_param, "rows", "rows of D that are summed at once", rows_values };
static const gemmux_param *const params[] = { &rows_param, NULL };

/* What `prepare` leaves for `run`. gemmux keeps one for each problem. */
typedef struct plan {
    int64_t rows;
} plan;

/* Says why not, or makes an offer. Types, bias, batches and the like need no test here: see `features` below. */
static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem *problem = query->problem;
    (void)self;

    /* Refuse any layout that you like: gemmux can copy an operand into the form that you want, and then asks again. */
    if (gemmux_operand_is_transposed(&problem->a) || gemmux_operand_is_transposed(&problem->b))
        return "needs column-major A and B";
    if (query->params[0] < 0 || query->params[0] > MAX_ROWS)
        return "sums from 1 to 256 rows at once";

    /* Of the kernels that a rule names, the lowest estimate wins. This one assumes two multiply-adds a cycle. */
    const double cycles = (double)problem->m * (double)problem->n * (double)problem->k / 2;
    offer->microseconds = cycles / (1e3 * query->device->clock_ghz);
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    (void)self;
    *(plan *)state = (plan){ .rows = query->params[0] ? query->params[0] : DEFAULT_ROWS }; /* 0 leaves it to us */
    return GEMMUX_OK;
}

/* A is m x k, B is k x n and D is m x n. Element (i, j) of each is at i + j * its leading dimension. */
static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    const float *a = args->a, *b = args->b;
    float *d = args->d;
    const int64_t lda = problem->a.col_stride, ldb = problem->b.col_stride, ldd = problem->d.col_stride;
    const float alpha = (float)args->alpha.real, beta = (float)args->beta.real;
    const int64_t step = ((const plan *)state)->rows;
    (void)self;

    for (int64_t top = 0; top < problem->m; top += step) {
        const int64_t rows = problem->m - top < step ? problem->m - top : step;
        for (int64_t column = 0; column < problem->n; column++) {
            float sums[MAX_ROWS], *out = d + top + column * ldd;
            for (int64_t i = 0; i < rows; i++)
                sums[i] = 0;
            for (int64_t depth = 0; depth < problem->k; depth++)
                for (int64_t i = 0; i < rows; i++)
                    sums[i] += a[top + i + depth * lda] * b[depth + column * ldb];
            /* With a beta of 0, D may hold NaN, and must not be read. */
            for (int64_t i = 0; i < rows; i++)
                out[i] = beta == 0 ? alpha * sums[i] : alpha * sums[i] + beta * out[i];
        }
    }
    return GEMMUX_OK;
}

static const gemmux_kernel kernel = {
    .struct_size = sizeof kernel,
    .name = "simple", /* users know it as NAME/simple */
    .summary = "f32, a strip of rows at a time",
    .device = GEMMUX_DEVICE_CPU,
    /* All that it implements. It is never shown a problem that needs more, so add a bit only with its code. */
    .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_BETA,
    .tile_m = DEFAULT_ROWS, /* `gemmux check` tries sizes around a kernel's tile */
    .params = params,
    .state_size = sizeof(plan),
    .supports = supports,
    .prepare = prepare,
    .run = run,
};

/* The one symbol that a plugin exports. `host` is for wording errors, of which this kernel has none. */
const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &kernel, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "my kernels for the CPU", kernels };
    (void)host;
    return &plugin;
}
