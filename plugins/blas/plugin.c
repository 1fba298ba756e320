/* The blas plugin: the system's BLAS as a baseline. It is opened for the first plan, so nothing else needs it. */
#include "plugins/common/numeric/matrix.h"

#include <gemmux/plugin.h>

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>

/* The Fortran interface, which every BLAS has. Its last two arguments are the lengths of the strings. */
typedef void gemm_function(const char *op_a, const char *op_b, const int *m, const int *n, const int *k,
                           const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
                           const void *beta, void *c, const int *ldc, size_t, size_t);

static const char *const library_names[] = {
    "libopenblas.so.0", "libopenblas.so", "libflexiblas.so.3", "libblis.so.4", "libmkl_rt.so", "libblas.so.3",
};

static const gemmux_host *host;

static struct {
    void *handle;
    int (*get_threads)(void); /* only OpenBLAS has these two */
    void (*set_threads)(int);
} library;

typedef struct plan {
    gemm_function *gemm;
    int threads;
} plan;

static void open_library(void)
{
    for (size_t i = 0; i < sizeof library_names / sizeof *library_names; i++) {
        library.handle = dlopen(library_names[i], RTLD_NOW | RTLD_LOCAL);
        if (!library.handle)
            continue;
        library.get_threads = (int (*)(void))dlsym(library.handle, "openblas_get_num_threads");
        library.set_threads = (void (*)(int))dlsym(library.handle, "openblas_set_num_threads");
        const char *(*describe)(void) = (const char *(*)(void))dlsym(library.handle, "openblas_get_config");
        host->log("blas: opened %s (%s)", library_names[i], describe ? describe() : "with its own count of threads");
        return;
    }
}

/* 0 for a conjugate that is not transposed, which the BLAS has no letter for. */
static char op_letter(const gemmux_operand *operand)
{
    const bool conjugate = operand->flags & GEMMUX_CONJUGATE;
    if (gemmux_operand_is_transposed(operand))
        return conjugate ? 'C' : 'T';
    return conjugate ? '\0' : 'N';
}

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem *problem = query->problem;
    const int64_t all_sizes = problem->m | problem->n | problem->k | gemmux_operand_ld(&problem->a) |
                              gemmux_operand_ld(&problem->b) | gemmux_operand_ld(&problem->d);
    (void)self;

    if (problem->a.type != problem->d.type)
        return "the BLAS needs one type for all operands";
    if (!op_letter(&problem->a) || !op_letter(&problem->b) || op_letter(&problem->d) != 'N')
        return "the BLAS conjugates only a transposed A or B";
    if (all_sizes > INT_MAX)
        return "the BLAS takes only 32-bit sizes";

    const double call_us = 0.3, bytes_per_us = 160e3; /* of products, on a core with AVX2 */
    const double products = (double)problem->m * (double)problem->n * (double)problem->k;
    const double bytes = products * gemmux_type_size(problem->d.type) * (1 + gemmux_type_is_complex(problem->d.type));
    offer->microseconds =
        (double)gemmux_problem_batches(problem) * (call_us + bytes / bytes_per_us / query->device->processors);
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static const char *const symbols[] = {
        [GEMMUX_F32] = "sgemm_", [GEMMUX_F64] = "dgemm_", [GEMMUX_C32] = "cgemm_", [GEMMUX_C64] = "zgemm_"
    };
    const char *symbol = symbols[query->problem->d.type];
    plan *plan = state;
    (void)self;

    pthread_once(&once, open_library);
    if (!library.handle)
        return host->fail(GEMMUX_ERROR_PLUGIN, "cannot open %s or any other BLAS; install OpenBLAS", library_names[0]);
    plan->gemm = (gemm_function *)dlsym(library.handle, symbol);
    plan->threads = query->device->processors;
    return plan->gemm ? GEMMUX_OK : host->fail(GEMMUX_ERROR_PLUGIN, "the BLAS has no %s", symbol);
}

/* Returns the count before, to be put back: the program may use the same library. */
static int exchange_threads(int threads)
{
    if (!library.get_threads || !library.set_threads)
        return threads;
    const int before = library.get_threads();
    if (before != threads)
        library.set_threads(threads);
    return before;
}

static void *matrix_address(const gemmux_problem *problem, const gemmux_operand *operand, const void *data,
                            int64_t batch)
{
    const gemmux_matrix matrix = gemmux_matrix_at(problem, operand, data, NULL, batch);
    return (char *)matrix.real + matrix.origin * gemmux_type_size(operand->type);
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    const plan *plan = state;
    const char op_a = op_letter(&problem->a), op_b = op_letter(&problem->b);
    const int m = (int)problem->m, n = (int)problem->n, k = (int)problem->k;
    const int lda = (int)gemmux_operand_ld(&problem->a), ldb = (int)gemmux_operand_ld(&problem->b);
    const int ldd = (int)gemmux_operand_ld(&problem->d);
    const float alpha[] = { (float)args->alpha.real, (float)args->alpha.imag };
    const float beta[] = { (float)args->beta.real, (float)args->beta.imag };
    const bool wide = gemmux_type_real(problem->d.type) == GEMMUX_F64;
    (void)self;

    const int threads_before = exchange_threads(plan->threads);
    for (int64_t batch = 0; batch < gemmux_problem_batches(problem); batch++)
        plan->gemm(&op_a, &op_b, &m, &n, &k, wide ? (const void *)&args->alpha : alpha,
                   matrix_address(problem, &problem->a, args->a, batch), &lda,
                   matrix_address(problem, &problem->b, args->b, batch), &ldb, wide ? (const void *)&args->beta : beta,
                   matrix_address(problem, &problem->d, args->d, batch), &ldd, 1, 1);
    exchange_threads(threads_before);
    return GEMMUX_OK;
}

static const gemmux_kernel gemm = {
    .struct_size = sizeof gemm,
    .name = "gemm",
    .summary = "sgemm, dgemm, cgemm and zgemm of OpenBLAS, or else of another BLAS",
    .device = GEMMUX_DEVICE_CPU,
    .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_F64) | GEMMUX_FEATURE_TYPE(GEMMUX_C32) |
                GEMMUX_FEATURE_TYPE(GEMMUX_C64) | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH |
                GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_POINTER_ARRAYS | GEMMUX_FEATURE_CONJUGATE,
    .flags = GEMMUX_KERNEL_VENDOR,
    .state_size = sizeof(plan),
    .supports = supports,
    .prepare = prepare,
    .run = run,
};

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *given_host)
{
    static const gemmux_kernel *const kernels[] = { &gemm, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "the system's BLAS, as a baseline", kernels };
    host = given_host;
    return &plugin;
}
