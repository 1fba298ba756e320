/* CPU kernels that are as choosy as a GPU's, and a copy kernel, so that the dispatcher and its adapter can be tested
 * without a GPU. Each run also holds core to its promises. */
#include "tests/dispatcher/support/naive.h"

#include <gemmux/plugin.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define F32 GEMMUX_FEATURE_TYPE(GEMMUX_F32)
#define EPILOGUE (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES)
#define ALL_BATCHES (GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES)

/* For tests to read. */
__attribute__((visibility("default"))) atomic_int picky_prepared, picky_released, picky_copies;

static const gemmux_host *host;

typedef struct tastes {
    bool only_tn, aligned_output;
    double microseconds;
} tastes;

static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const tastes *likes = self->data;
    const gemmux_problem *p = query->problem;
    const bool a_by_rows = gemmux_operand_is_transposed(&p->a) || p->m * p->k == 1; /* one element has no order */
    if (likes->only_tn && (!a_by_rows || gemmux_operand_is_transposed(&p->b)))
        return "needs TN";
    if (gemmux_operand_align(&p->a) < 16 || gemmux_operand_align(&p->b) < 16)
        return "needs aligned inputs";
    if (likes->aligned_output && (gemmux_operand_align(&p->d) < 16 || gemmux_operand_align(gemmux_problem_c(p)) < 16))
        return "needs an aligned output";
    offer->microseconds = likes->microseconds;
    offer->workspace_size = (uint64_t)query->params[0];
    return NULL;
}

static gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    (void)self;
    if (query->params[1] != 0)
        return host->fail(GEMMUX_ERROR_PLUGIN, "was told to fail");
    *(int64_t *)state = query->params[0];
    picky_prepared++;
    return GEMMUX_OK;
}

static void release(const gemmux_kernel *self, void *state)
{
    (void)self;
    (void)state;
    picky_released++;
}

static bool is_aligned(const gemmux_operand *operand, const void *real, const void *imag)
{
    return (operand->flags & GEMMUX_POINTER_ARRAY) ||
           ((uintptr_t)real | (uintptr_t)imag) % (uintptr_t)operand->align == 0;
}

static gemmux_status multiply(const gemmux_kernel *self, const gemmux_problem *p, const void *state,
                              const gemmux_args *args)
{
    const uint64_t scratch = *(const uint64_t *)state;
    if ((p->features & ~self->features) || (args->alpha.real == 0 && args->alpha.imag == 0) ||
        (p->beta == GEMMUX_BETA_ZERO) != (args->beta.real == 0 && args->beta.imag == 0) ||
        (p->c.type == GEMMUX_NO_TYPE && args->c != args->d) || !is_aligned(&p->a, args->a, args->a_imag) ||
        !is_aligned(&p->b, args->b, args->b_imag) || !is_aligned(&p->d, args->d, args->d_imag) ||
        (scratch != 0 && (args->workspace_size < scratch || (uintptr_t)args->workspace % 256 != 0)))
        return host->fail(GEMMUX_ERROR_PLUGIN, "core broke a promise");
    if (scratch != 0)
        memset(args->workspace, 0xFF, scratch);
    naive_multiply(p, args);
    return GEMMUX_OK;
}

static const char *copy_supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    (void)query;
    offer->microseconds = 0; /* so that it is chosen over cpu/copy */
    return NULL;
}

static gemmux_status copy(const gemmux_kernel *self, const gemmux_problem *p, const void *state,
                          const gemmux_args *args)
{
    (void)self;
    (void)state;
    if (gemmux_type_real(p->a.type) != gemmux_type_real(p->d.type) || !is_aligned(&p->a, args->a, args->a_imag) ||
        !is_aligned(&p->d, args->d, args->d_imag))
        return host->fail(GEMMUX_ERROR_PLUGIN, "core broke a promise");
    for (int64_t batch = 0; batch < gemmux_problem_batches(p); batch++) {
        const gemmux_matrix from = gemmux_matrix_at(p, &p->a, args->a, args->a_imag, batch);
        const gemmux_matrix to = gemmux_matrix_at(p, &p->d, args->d, args->d_imag, batch);
        for (int64_t i = 0; i < p->m * p->n; i++)
            naive_store(&to, i % p->m, i / p->m, naive_load(&from, i % p->m, i / p->m));
    }
    picky_copies++;
    return GEMMUX_OK;
}

static const int64_t no_values[] = { 0 };
static const gemmux_param scratch = { sizeof scratch, "scratch", "bytes of workspace to ask for, and to spoil",
                                      no_values };
static const gemmux_param fail = { sizeof fail, "fail", "whether to fail in prepare", no_values };
static const gemmux_param *const params[] = { &scratch, &fail, NULL };

#define KERNEL(its_name, its_features, its_flags, ...)                                                                 \
    &(const gemmux_kernel)                                                                                             \
    {                                                                                                                  \
        sizeof(gemmux_kernel), its_name,                                                                               \
            .device = GEMMUX_DEVICE_CPU, .features = (its_features), .flags = (its_flags), .params = params,           \
            .data = &(const tastes){ __VA_ARGS__ }, .state_size = sizeof(int64_t), .supports = supports,               \
            .prepare = prepare, .run = multiply, .release = release                                                    \
    }

static const gemmux_kernel copy_kernel = {
    .struct_size = sizeof copy_kernel,
    .name = "copy",
    .device = GEMMUX_DEVICE_CPU,
    .operation = GEMMUX_OPERATION_COPY,
    .features = F32 | GEMMUX_FEATURE_TYPE(GEMMUX_C32) | GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F32) | ALL_BATCHES |
                GEMMUX_FEATURE_POINTER_ARRAYS | GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_NESTED |
                GEMMUX_FEATURE_SWIZZLED,
    .supports = copy_supports,
    .run = copy,
};

static const gemmux_kernel *const kernels[] = {
    KERNEL("aligned_slowly", F32 | EPILOGUE | ALL_BATCHES | GEMMUX_FEATURE_SEPARATE_C, 0, false, false, 30),
    KERNEL("aligned", F32 | EPILOGUE | ALL_BATCHES | GEMMUX_FEATURE_SEPARATE_C, 0, false, false, 11.5),
    KERNEL("aligned_all", F32 | EPILOGUE | ALL_BATCHES | GEMMUX_FEATURE_SEPARATE_C, 0, false, true, 11.75),
    KERNEL("tn", F32 | EPILOGUE | GEMMUX_FEATURE_BATCH, 0, true, false, 10),
    KERNEL("single", F32 | EPILOGUE, 0, false, true, 20),
    KERNEL("planar",
           GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F32) | EPILOGUE | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE |
               GEMMUX_FEATURE_SEPARATE_C,
           0, false, false, 10),
    KERNEL("interleaved", GEMMUX_FEATURE_TYPE(GEMMUX_C32) | EPILOGUE | ALL_BATCHES | GEMMUX_FEATURE_CONJUGATE, 0, true,
           true, 10),
    KERNEL("vendor", F32, GEMMUX_KERNEL_VENDOR, false, false, 50),
    &copy_kernel,
    NULL,
};

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *given)
{
    static const gemmux_plugin plugin = { sizeof plugin, "choosy kernels for tests", kernels };
    host = given;
    return &plugin;
}
