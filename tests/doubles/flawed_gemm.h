/* A naive f32 product with one flaw at a time, for plugins that the conformance suite and the benchmark must catch. */
#ifndef GEMMUX_TESTS_FLAWED_GEMM_H
#define GEMMUX_TESTS_FLAWED_GEMM_H

#include <gemmux/plugin.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { FLAWED_TILE = 8, FLAWED_STAGES = 8, FLAWED_WORKSPACE = 100 };

typedef enum flaw {
    FLAW_none,
    FLAW_drops_k_tile,     /* the first that comes round the pipeline again */
    FLAW_writes_past_m,    /* up to the end of a 16-byte unit, if the leading dimension has room */
    FLAW_ignores_beta,     /* takes any beta as 1 */
    FLAW_reads_c,          /* even if beta is 0 */
    FLAW_reads_padding,    /* and multiplies it by 0 */
    FLAW_ignores_stride_0, /* skips the matrices that share their B */
    FLAW_rounds_inputs,    /* to 10 fraction bits, unasked */
    FLAW_drops_low_piece,  /* under split FP32, keeps 18 bits of its inputs */
    FLAW_changes_a,
    FLAW_trusts_workspace,
    FLAW_overruns_workspace,
    FLAW_varies,           /* the order of its sums from call to call */
    FLAW_fails_with_param, /* only when "part" is 3 */
    FLAW_sums_by_n,        /* backwards for a single column, though it claims batch invariance */
    FLAW_borrows_order,    /* claims the order of the flawless kernel, but sums backwards */
    FLAW_crashes,
    FLAW_hangs,
    FLAW_refuses,
    FLAW_starts_early, /* these two concern only a GPU */
    FLAW_faults,
} flaw;

static inline flaw flaw_of(const gemmux_kernel *kernel)
{
    return *(const flaw *)kernel->data;
}

static inline float flawed_load(flaw kind, const gemmux_operand *operand, const void *matrix, int64_t i, int64_t j)
{
    union {
        float value;
        uint32_t bits;
    } x = { ((const float *)matrix)[i * operand->row_stride + j * operand->col_stride] };

    x.bits &= kind == FLAW_rounds_inputs     ? ~UINT32_C(0x1FFF)
              : kind == FLAW_drops_low_piece ? ~UINT32_C(0x3F)
                                             : UINT32_MAX;
    return x.value;
}

static inline float flawed_sum(flaw kind, const gemmux_problem *p, const float *a, const float *b, int64_t i, int64_t j,
                               int backwards)
{
    float sum = 0;

    for (int64_t step = 0; step < p->k; step++) {
        const int64_t l = backwards ? p->k - 1 - step : step;
        if (kind != FLAW_drops_k_tile || l / FLAWED_TILE != FLAWED_STAGES)
            sum += flawed_load(kind, &p->a, a, i, l) * flawed_load(kind, &p->b, b, l, j);
    }
    if (kind == FLAW_reads_padding && p->a.col_stride == 1 && p->a.row_stride > p->k && i + 1 < p->m)
        sum += 0 * a[i * p->a.row_stride + p->k];
    return sum;
}

static inline void flawed_matrix(flaw kind, const gemmux_problem *p, const gemmux_args *args, int64_t batch,
                                 int backwards)
{
    const float *a = (const float *)args->a + batch * p->a.batch_stride[0];
    const float *b = (const float *)args->b + batch * p->b.batch_stride[0];
    float *d = (float *)args->d + batch * p->d.batch_stride[0];
    const float beta = kind == FLAW_ignores_beta && args->beta.real != 0 ? 1 : (float)args->beta.real;

    if (kind == FLAW_ignores_stride_0 && batch > 0 && p->b.batch_stride[0] == 0)
        return;
    for (int64_t j = 0; j < p->n; j++, d += p->d.col_stride) {
        for (int64_t i = 0; i < p->m; i++) {
            const float old = beta != 0 || kind == FLAW_reads_c ? beta * d[i] : 0;
            d[i] = (float)args->alpha.real * flawed_sum(kind, p, a, b, i, j, backwards) + old;
        }
        if (kind == FLAW_writes_past_m && p->m % 4 != 0 && p->d.col_stride % 4 == 0)
            d[p->m] = 0;
    }
}

static inline void flawed_gemm(flaw kind, const gemmux_problem *problem, int64_t part, const gemmux_args *args)
{
    static int calls;
    const int backwards = (kind == FLAW_varies && calls++ % 2) || (kind == FLAW_sums_by_n && problem->n == 1) ||
                          kind == FLAW_borrows_order;

    if (kind == FLAW_drops_low_piece && problem->math != GEMMUX_MATH_SPLIT)
        kind = FLAW_none;
    if (kind == FLAW_crashes)
        raise(SIGKILL);
    if (kind == FLAW_hangs)
        pause();
    for (int64_t batch = 0; batch < problem->batch[0]; batch++)
        flawed_matrix(kind, problem, args, batch, backwards);
    if (kind == FLAW_trusts_workspace)
        *(float *)args->d += *(const float *)args->workspace;
    if (kind == FLAW_fails_with_param && part == 3)
        *(float *)args->d += 1;
    if (kind == FLAW_changes_a)
        *(float *)args->a = 7;
    memset(args->workspace, 0, FLAWED_WORKSPACE + (kind == FLAW_overruns_workspace));
}

static inline const char *flawed_supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)query;
    offer->microseconds = 1;
    offer->workspace_size = FLAWED_WORKSPACE;
    offer->summation_order = gemmux_summation_order("naive");
    return flaw_of(self) == FLAW_refuses ? "it takes nothing" : NULL;
}

static inline gemmux_status flawed_prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    (void)self;
    *(int64_t *)state = query->params[0];
    return GEMMUX_OK;
}

static const int64_t flawed_parts[] = { 2, 3, 0 };
static const gemmux_param flawed_part = { sizeof flawed_part, "part", "changes nothing", flawed_parts };
static const gemmux_param *const flawed_params[] = { &flawed_part, NULL };

/* A kernel that is named after its flaw. */
#define FLAWED_KERNEL(its_flaw, its_device, its_run)                                                                   \
    (&(const gemmux_kernel){                                                                                           \
        .struct_size = sizeof(gemmux_kernel),                                                                          \
        .name = #its_flaw,                                                                                             \
        .summary = "a naive product",                                                                                  \
        .device = (its_device),                                                                                        \
        .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH |                     \
                    (FLAW_##its_flaw == FLAW_none || FLAW_##its_flaw == FLAW_sums_by_n ||                              \
                             FLAW_##its_flaw == FLAW_borrows_order                                                     \
                         ? GEMMUX_FEATURE_BATCH_INVARIANT                                                              \
                         : 0),                                                                                         \
        .tile_m = FLAWED_TILE,                                                                                         \
        .tile_n = FLAWED_TILE,                                                                                         \
        .tile_k = FLAWED_TILE,                                                                                         \
        .params = flawed_params,                                                                                       \
        .data = &(const flaw){ FLAW_##its_flaw },                                                                      \
        .state_size = sizeof(int64_t),                                                                                 \
        .supports = flawed_supports,                                                                                   \
        .prepare = flawed_prepare,                                                                                     \
        .run = (its_run),                                                                                              \
    })

#endif
