#include "bench/conformance/invariance.h"

#include "bench/reference/layer.h"

#include <stdio.h>

#define COUNT(table) ((int)(sizeof(table) / sizeof *(table)))

/* The second is the usual layer, for which epilogues have their fast paths. */
static const bench_layer_epilogue epilogues[] = {
    { BENCH_NO_BIAS, false, false, GEMMUX_NO_ACTIVATION }, { BENCH_FEATURE_BIAS, false, false, GEMMUX_GELU_TANH },
    { BENCH_TOKEN_BIAS, true, true, GEMMUX_SILU },         { BENCH_FEATURE_BIAS, true, false, GEMMUX_RELU },
    { BENCH_NO_BIAS, false, true, GEMMUX_NO_ACTIVATION },
};

enum { QUICK_EPILOGUES = 3, FEWEST_TOKENS = 40 };

/* An n of 0 stands for all tokens from the first on. */
static const bench_batching batchings[] = {
    { 0, 1, 1, 0 },
    { 37, 1, 1, BENCH_ROW_MAJOR },
    { 5, 0, 1, 0 },
    { 3, 8, 4, 0 },
    { 1, 1, 7, BENCH_ODD_OUTPUT },
    { 0, 0, 1, BENCH_ODD_OUTPUT },
    { 16, 0, 1, BENCH_WEIGHTS_ACROSS | BENCH_TOKENS_ACROSS },
    { 2, 17, 1, BENCH_WEIGHTS_ACROSS | BENCH_ODD_INPUTS },
    { 0, 0, 1, BENCH_OUTPUT_ACROSS },
};

typedef struct trial {
    const bench_tested_kernel *tested;
    bench_layer_kind kind;
    bench_layer *layer;
    int *runs;
} trial;

static bench_choice forcing(const trial *t, const gemmux_kernel_info *info, const char *params)
{
    return (bench_choice){ t->tested->ctx, t->tested->device, .kernel = info->name, .params = params,
                           .flags = GEMMUX_PLAN_OWN_ORDER };
}

/* A kernel may always refuse. */
static bool is_no_fault(const trial *t, gemmux_status status)
{
    *t->runs += status != GEMMUX_ERROR_UNSUPPORTED;
    return status == GEMMUX_OK || status == GEMMUX_ERROR_UNSUPPORTED;
}

static bool keeps_bits(const trial *t, bench_batching batching, const bench_choice *choice)
{
    batching.n = batching.n ? batching.n : t->kind.tokens - batching.first;
    return is_no_fault(t, bench_layer_compare(t->layer, &batching, choice));
}

static bool keeps_bits_under_params(const trial *t)
{
    const gemmux_kernel *kernel = t->tested->info->kernel;
    for (int i = 0; i < bench_kernel_param_count(kernel); i++) {
        for (const int64_t *value = kernel->params[i]->values; value && *value; value++) {
            char params[BENCH_NAME_SIZE];
            snprintf(params, sizeof params, "%s=%lld", kernel->params[i]->name, (long long)*value);
            const bench_choice choice = forcing(t, t->tested->info, params);
            if (!keeps_bits(t, (bench_batching){ .batch = 1 }, &choice))
                return false;
        }
    }
    return true;
}

/* If each kernel of an order agrees with the first, they all agree. */
static bool agrees_with_first_of_order(const trial *t)
{
    gemmux_status status = GEMMUX_ERROR_UNSUPPORTED;
    const gemmux_kernel_info *other;
    for (int32_t i = 0; status == GEMMUX_ERROR_UNSUPPORTED && (other = gemmux_kernel_at(i)); i++) {
        const bench_choice choice = forcing(t, other, NULL);
        if (other->kernel->device == t->tested->device->kind &&
            other->kernel->features & GEMMUX_FEATURE_BATCH_INVARIANT)
            status = bench_layer_compare(t->layer, &(bench_batching){ .n = t->kind.tokens, .batch = 1 }, &choice);
    }
    return is_no_fault(t, status);
}

static bool holds_for_epilogue(const trial *t, int epilogue)
{
    const bench_choice choice = forcing(t, t->tested->info, NULL);
    const gemmux_status status = bench_layer_record(t->layer, &epilogues[epilogue], &choice);
    if (status != GEMMUX_OK)
        return is_no_fault(t, status);
    for (int i = 0; i < COUNT(batchings); i++)
        if (!(gemmux_type_is_complex(t->kind.in) && batchings[i].layout & BENCH_OUTPUT_ACROSS) &&
            !keeps_bits(t, batchings[i], &choice))
            return false;
    return agrees_with_first_of_order(t) && (epilogue > 0 || keeps_bits_under_params(t));
}

static bool takes(const bench_tested_kernel *tested, const bench_layer_kind *kind)
{
    const gemmux_problem problem = { sizeof problem,
                                     .device = tested->device->kind,
                                     .math = kind->math,
                                     .m = kind->features,
                                     .n = kind->tokens,
                                     .k = kind->k,
                                     .a = { kind->in, .row_stride = kind->k, .col_stride = 1 },
                                     .b = { kind->in, .row_stride = 1, .col_stride = kind->k },
                                     .d = { kind->out, .row_stride = 1, .col_stride = kind->features },
                                     .flags = GEMMUX_BATCH_INVARIANT };
    const gemmux_plan_options options = { sizeof options, tested->info->name,
                                          .flags = GEMMUX_PLAN_OWN_ORDER | GEMMUX_PLAN_DIRECT };
    gemmux_explanation *explanation = NULL;
    gemmux_explain(tested->ctx, &problem, &options, NULL, &explanation);
    const bool taken = explanation && explanation->kernel;
    gemmux_explanation_destroy(explanation);
    return taken;
}

/* A whole tile and an edge both ways, or less for a kernel that takes only small problems. */
static bool holds_for_kind(const bench_tested_kernel *tested, bench_layer_kind kind, bool quick, int *runs)
{
    const gemmux_kernel *kernel = tested->info->kernel;
    kind.features = kernel->tile_m + 24;
    kind.tokens = kernel->tile_n + FEWEST_TOKENS;
    if (!takes(tested, &kind))
        kind = (bench_layer_kind){ kind.in, kind.out, kind.math, 24, FEWEST_TOKENS, 32 };
    if (!takes(tested, &kind))
        return true;

    const trial t = { tested, kind, bench_layer_create(tested->device->kind, &kind), runs };
    bool holds = t.layer != NULL;
    for (int i = 0; holds && i < (quick ? QUICK_EPILOGUES : COUNT(epilogues)); i++)
        holds = holds_for_epilogue(&t, i);
    bench_layer_destroy(t.layer);
    return holds;
}

/* A wide result shows every bit of the sums. A narrow one has an epilogue of its own, and gets a ragged k. */
static const bench_layer_kind kinds[] = {
    { GEMMUX_BF16, GEMMUX_F32, .k = 768 },
    { GEMMUX_BF16, GEMMUX_BF16, .k = 592 },
    { GEMMUX_E4M3, GEMMUX_F32, .k = 768 },
    { GEMMUX_F32, GEMMUX_F32, .k = 592 },
    { GEMMUX_F64, GEMMUX_F64, .k = 512 },
    { GEMMUX_C32, GEMMUX_C32, .k = 300 },
    { GEMMUX_C64, GEMMUX_C64, .k = 256 },
    { GEMMUX_PLANAR_BF16, GEMMUX_PLANAR_F32, .k = 512 },
    /* The rest are left out of a quick check. */
    { GEMMUX_F16, GEMMUX_F32, .k = 592 },
    { GEMMUX_F16, GEMMUX_F16, .k = 768 },
    { GEMMUX_E5M2, GEMMUX_BF16, .k = 592 },
    { GEMMUX_E4M3, GEMMUX_F32, GEMMUX_MATH_FAST_ACCUM, .k = 592 },
    { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32, .k = 512 },
    { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_SPLIT, .k = 512 },
    { GEMMUX_I8, GEMMUX_I32, .k = 592 },
    { GEMMUX_I8, GEMMUX_F32, .k = 592 },
    { GEMMUX_PLANAR_F16, GEMMUX_PLANAR_F16, .k = 592 },
    { GEMMUX_PLANAR_F32, GEMMUX_PLANAR_F32, .k = 300 },
};

enum { QUICK_KINDS = 8 };

bool bench_invariance_holds(const bench_tested_kernel *tested, bool quick, int *runs)
{
    for (int i = 0; i < (quick ? QUICK_KINDS : COUNT(kinds)); i++)
        if (!holds_for_kind(tested, kinds[i], quick, runs))
            return false;
    return true;
}
