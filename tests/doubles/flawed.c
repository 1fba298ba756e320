/* CPU kernels that are wrong on purpose, and one that is right. */
#include "tests/doubles/flawed_gemm.h"

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    flawed_gemm(flaw_of(self), problem, *(const int64_t *)state, args);
    return GEMMUX_OK;
}

static const char *supports_copy(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self;
    offer->microseconds = 1e-3 * (double)(query->problem->m * query->problem->n);
    return NULL;
}

/* The flawed copy forgets the last column of a transposed operand. */
static gemmux_status run_copy(const gemmux_kernel *self, const gemmux_problem *p, const void *state,
                              const gemmux_args *args)
{
    const int64_t columns = p->n - (self->data && gemmux_operand_is_transposed(&p->a));

    (void)state;
    for (int64_t j = 0; j < columns; j++)
        for (int64_t i = 0; i < p->m; i++)
            ((float *)args->d)[i + j * p->d.col_stride] = flawed_load(FLAW_none, &p->a, args->a, i, j);
    return GEMMUX_OK;
}

#define PRODUCT(flaw) FLAWED_KERNEL(flaw, GEMMUX_DEVICE_CPU, run)
#define COPY(name, is_flawed)                                                                                          \
    (&(const gemmux_kernel){ sizeof(gemmux_kernel), name, "a naive copy", GEMMUX_DEVICE_CPU, GEMMUX_OPERATION_COPY,    \
                             GEMMUX_FEATURE_TYPE(GEMMUX_F32), .data = (is_flawed), .supports = supports_copy,          \
                             .run = run_copy })

static const gemmux_kernel *const kernels[] = {
    PRODUCT(crashes),
    PRODUCT(hangs),
    PRODUCT(none),
    PRODUCT(drops_k_tile),
    PRODUCT(writes_past_m),
    PRODUCT(ignores_beta),
    PRODUCT(reads_c),
    PRODUCT(reads_padding),
    PRODUCT(ignores_stride_0),
    PRODUCT(rounds_inputs),
    PRODUCT(drops_low_piece),
    PRODUCT(changes_a),
    PRODUCT(trusts_workspace),
    PRODUCT(overruns_workspace),
    PRODUCT(varies),
    PRODUCT(fails_with_param),
    PRODUCT(sums_by_n),
    PRODUCT(borrows_order),
    PRODUCT(refuses),
    COPY("copy", NULL),
    COPY("short_copy", "yes"),
    NULL,
};

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_plugin plugin = { sizeof plugin, "kernels that are wrong on purpose", kernels };

    (void)host;
    return &plugin;
}
