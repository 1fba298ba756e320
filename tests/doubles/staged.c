/* Sound kernels for the simulated GPU, on every type but the planar ones. Like a split of k, `staged/two_steps` leaves
 * its sums in the workspace for a second launch. `staged/one_step` needs none, and claims to be slower. */
#include "plugins/common/numeric/element.h"
#include "tests/doubles/simulated_gpu.h"

#include <gemmux/plugin.h>

#include <complex.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

static const gemmux_host *host;
static __typeof__(simulated_launch) *launch;
static int (*current_context)(void **context);

typedef struct call {
    gemmux_problem problem;
    gemmux_args args;
} call;

static double complex load(const gemmux_operand *operand, const void *data, int64_t index)
{
    if (!gemmux_type_is_complex(operand->type))
        return gemmux_load_f64(operand->type, data, index);
    const gemmux_type part = gemmux_type_real(operand->type);
    const double imag = gemmux_load_f64(part, data, 2 * index + 1);
    return CMPLX(gemmux_load_f64(part, data, 2 * index), operand->flags & GEMMUX_CONJUGATE ? -imag : imag);
}

static int64_t place(const gemmux_operand *operand, int64_t row, int64_t column, int64_t matrix)
{
    return row * operand->row_stride + column * operand->col_stride + matrix * operand->batch_stride[0];
}

static int64_t count_of(const gemmux_problem *p)
{
    return p->m * p->n * p->batch[0];
}

static double complex sum_of(const call *made, int64_t element)
{
    const gemmux_problem *p = &made->problem;
    const int64_t row = element % p->m, column = element / p->m % p->n, matrix = element / p->m / p->n;
    double complex sum = 0;

    for (int64_t l = 0; l < p->k; l++)
        sum += load(&p->a, made->args.a, place(&p->a, row, l, matrix)) *
               load(&p->b, made->args.b, place(&p->b, l, column, matrix));
    return sum;
}

static void sum_up(const void *data)
{
    const call *made = data;

    for (int64_t i = 0; i < count_of(&made->problem); i++)
        ((double complex *)made->args.workspace)[i] = sum_of(made, i);
}

static void finish(const void *data)
{
    const call *made = data;
    const gemmux_problem *p = &made->problem;
    const gemmux_args *args = &made->args;
    const int parts = 1 + gemmux_type_is_complex(p->d.type);

    for (int64_t i = 0; i < count_of(p); i++) {
        const int64_t at = place(&p->d, i % p->m, i / p->m % p->n, i / p->m / p->n);
        double complex value = args->workspace ? ((const double complex *)args->workspace)[i] : sum_of(made, i);
        value *= CMPLX(args->alpha.real, args->alpha.imag);
        if (p->beta != GEMMUX_BETA_ZERO)
            value += CMPLX(args->beta.real, args->beta.imag) * load(&p->d, args->d, at);
        for (int part = 0; part < parts; part++)
            gemmux_store_f64(gemmux_type_real(p->d.type), args->d, parts * at + part,
                             part ? cimag(value) : creal(value));
    }
}

static const gemmux_kernel two_steps;

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    offer->microseconds = self == &two_steps ? 1 : 2;
    offer->workspace_size = self == &two_steps ? (uint64_t)count_of(query->problem) * sizeof(double complex) : 0;
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    (void)self, (void)query;
    current_context(state);
    return GEMMUX_OK;
}

/* As CUDA's runtime does, the first launch registers a handler after which other threads crash. */
static atomic_bool has_launched, is_torn_down;

static void tear_down(void)
{
    is_torn_down = true;
    if (getenv("STAGED_SLOW_EXIT"))
        usleep(100000);
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    enum { OUT_OF_MEMORY = 2 };
    call made = { *problem, *args };
    void *context = NULL;

    if (!atomic_exchange(&has_launched, true))
        atexit(tear_down);
    if (is_torn_down && gettid() != getpid())
        abort();
    current_context(&context);
    if (context != *(void *const *)state)
        return host->fail(GEMMUX_ERROR_DEVICE, "the kernel was prepared in another context");
    if (self != &two_steps)
        made.args.workspace = NULL;
    int result = self == &two_steps ? launch(args->stream, sum_up, &made, sizeof made) : 0;
    if (result == 0)
        result = launch(args->stream, finish, &made, sizeof made);
    if (result == OUT_OF_MEMORY)
        return host->fail(GEMMUX_ERROR_MEMORY, "cannot launch a kernel: out of memory");
    return result ? host->fail(GEMMUX_ERROR_DEVICE, "cannot launch a kernel: error %d", result) : GEMMUX_OK;
}

#define FEATURES                                                                                                       \
    ((GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F16) - GEMMUX_FEATURE_TYPE(GEMMUX_F16)) | GEMMUX_FEATURE_BETA |                \
     GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_EMPTY_K)
#define KERNEL(its_name)                                                                                               \
    {                                                                                                                  \
        sizeof(gemmux_kernel), its_name, .device = GEMMUX_DEVICE_CUDA, .features = FEATURES,                           \
                                         .state_size = sizeof(void *), .supports = supports, .prepare = prepare,       \
                                         .run = run                                                                    \
    }

static const gemmux_kernel two_steps = KERNEL("two_steps"), one_step = KERNEL("one_step");

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *given)
{
    static const gemmux_kernel *const kernels[] = { &two_steps, &one_step, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "sound kernels for the simulated GPU", kernels };
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    host = given;
    *(void **)&launch = driver ? dlsym(driver, "simulated_launch") : NULL;
    *(void **)&current_context = driver ? dlsym(driver, "cuCtxGetCurrent") : NULL;
    if (!launch)
        host->fail(GEMMUX_ERROR_PLUGIN, "the driver is not the simulated one");
    return launch ? &plugin : NULL;
}
