/* Batch invariance, bit for bit. Most tests run once on the CPU and once on the GPU. */
#include "bench/reference/layer.h"
#include "bench/support/gpu.h"
#include "tests/dispatcher/support/fixtures.h"

#include <stdlib.h>

#define assert_same(call) ck_assert_msg((call) == GEMMUX_OK, "%s", bench_error())

enum { MOST_TOKENS = 4096 };

static const bench_layer_epilogue epilogues[] = {
    { BENCH_NO_BIAS, false, false, GEMMUX_NO_ACTIVATION },
    { BENCH_FEATURE_BIAS, false, false, GEMMUX_GELU_TANH },
    { BENCH_FEATURE_BIAS, true, false, GEMMUX_NO_ACTIVATION },
    { BENCH_TOKEN_BIAS, true, true, GEMMUX_GELU_ERF },
};

/* An f32 result shows every bit of the sums. */
static const struct {
    gemmux_type in, out;
    gemmux_math math;
} types[] = {
    { .in = GEMMUX_BF16, GEMMUX_F32 },  { .in = GEMMUX_F16, GEMMUX_F16 },
    { .in = GEMMUX_E4M3, GEMMUX_F32 },  { .in = GEMMUX_F32, GEMMUX_F32 },
    { .in = GEMMUX_BF16, GEMMUX_BF16 }, { .in = GEMMUX_E5M2, GEMMUX_BF16 },
    { .in = GEMMUX_F64, GEMMUX_F64 },   { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32 },
};

enum { USUAL_TYPES = 4 };

static const bench_choice by_rules;

static bench_layer *layer_of(gemmux_device_kind device, int type, int64_t features, int64_t tokens, int64_t k)
{
    const bench_layer_kind kind = { types[type].in, types[type].out, types[type].math, features, tokens, k };
    bench_layer *layer = device == GEMMUX_DEVICE_CPU || bench_gpu_open() ? bench_layer_create(device, &kind) : NULL;
    ck_assert_msg(layer, "%s", bench_error());
    return layer;
}

/* `n` tokens from anywhere. Passing assertions are slow, so a sweep makes none. */
static void expect_same(bench_layer *layer, int64_t tokens, int64_t n, int64_t batch, unsigned layout,
                        const bench_choice *choice)
{
    const bench_batching batching = { fixture_random(tokens - n * batch + 1), n, batch, layout };
    if (bench_layer_compare(layer, &batching, choice) != GEMMUX_OK)
        ck_abort_msg("%s", bench_error());
}

static void sweep_every_n(gemmux_device_kind device, int type, int64_t features, int64_t k)
{
    bench_layer *layer = layer_of(device, type, features, MOST_TOKENS, k);
    assert_same(bench_layer_record(layer, &epilogues[0], &by_rules));
    for (int64_t n = 1; n <= MOST_TOKENS; n++)
        expect_same(layer, MOST_TOKENS, n, 1, n % 2 ? BENCH_ROW_MAJOR : 0, &by_rules);
    bench_layer_destroy(layer);
}

START_TEST(every_n_on_the_cpu)
{
    sweep_every_n(GEMMUX_DEVICE_CPU, 3, 2, 64);
}
END_TEST

START_TEST(every_n_on_the_gpu)
{
    for (int type = 0; type < USUAL_TYPES; type++)
        sweep_every_n(GEMMUX_DEVICE_CUDA, type, 72, 2048);
}
END_TEST

/* Sizes on both sides of each power of two, in each of the layouts in turn, alone and in batches. */
static void vary_the_company(gemmux_device_kind device, int type, int64_t features, int64_t tokens, int64_t k)
{
    bench_layer *layer = layer_of(device, type, features, tokens, k);
    unsigned layout = 0;
    for (int i = 0; i < TEST_COUNT(epilogues); i++) {
        assert_same(bench_layer_record(layer, &epilogues[i], &by_rules));
        for (int64_t power = 2; power <= tokens; power *= 2) {
            expect_same(layer, tokens, power - 1, 1, 0, &by_rules);
            expect_same(layer, tokens, power / 2 + 1, 1, layout++ % BENCH_LAYOUTS, &by_rules);
            expect_same(layer, tokens, 1, power < 64 ? power : 1, layout++ % BENCH_LAYOUTS, &by_rules);
            expect_same(layer, tokens, (power + 7) / 8, power < 8 ? 2 : 3, BENCH_ROW_MAJOR, &by_rules);
        }
    }
    bench_layer_destroy(layer);
}

START_TEST(company_changes_nothing_on_the_cpu)
{
    vary_the_company(GEMMUX_DEVICE_CPU, _i, 19, _i < USUAL_TYPES ? MOST_TOKENS : 256, 272);
}
END_TEST

/* The first shape invites a split of k, and the second has several waves of tiles. */
START_TEST(company_changes_nothing_on_the_gpu)
{
    for (int type = 0; type < TEST_COUNT(types); type++) {
        vary_the_company(GEMMUX_DEVICE_CUDA, type, 256, 512, 7168);
        vary_the_company(GEMMUX_DEVICE_CUDA, type, type < USUAL_TYPES ? 1160 : 129, MOST_TOKENS, 523);
    }
}
END_TEST

/* Whether such a problem is transposed depends on the number of tokens. */
static void vary_with_one_feature(gemmux_device_kind device)
{
    for (int type = 0; type < USUAL_TYPES; type++) {
        bench_layer *layer = layer_of(device, type, 1, 200, 640);
        assert_same(bench_layer_record(layer, &epilogues[TEST_COUNT(epilogues) - 1], &by_rules));
        for (unsigned layout = 0; layout < BENCH_LAYOUTS; layout++) {
            expect_same(layer, 200, 1, 1, layout, &by_rules);
            expect_same(layer, 200, 77, 1, layout, &by_rules);
        }
        bench_layer_destroy(layer);
    }
}

START_TEST(one_feature_on_the_cpu)
{
    vary_with_one_feature(GEMMUX_DEVICE_CPU);
}
END_TEST

START_TEST(one_feature_on_the_gpu)
{
    vary_with_one_feature(GEMMUX_DEVICE_CUDA);
}
END_TEST

/* A rule for one kernel and one param comes before all others, as tuning would write it. */
static void meddle(bench_layer *layer, int64_t tokens, const char *kernel, const char *params)
{
    const char *rules =
        test_format("{\"version\": 1, \"rules\": [{\"name\": \"x\", \"use\": \"%s\"%s}]}", kernel, params);
    const bench_choice choice = { .ctx = fixture_context(
                                      (gemmux_context_options){ .config = test_write_file("x.json", rules) }) };
    expect_same(layer, tokens, 1, 1, 0, &choice);
    expect_same(layer, tokens, tokens - 3, 1, 0, &choice);
    gemmux_context_destroy(choice.ctx);
}

static void meddle_with_every_kernel(gemmux_device_kind device, int type, int64_t features, int64_t tokens, int64_t k)
{
    bench_layer *layer = layer_of(device, type, features, tokens, k);
    const gemmux_kernel_info *info;
    assert_same(bench_layer_record(layer, &epilogues[type % TEST_COUNT(epilogues)], &by_rules));
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        const gemmux_kernel *kernel = info->kernel;
        if (kernel->device != device || kernel->operation != GEMMUX_OPERATION_GEMM)
            continue;
        meddle(layer, tokens, info->name, "");
        for (const gemmux_param *const *param = kernel->params; param && *param; param++)
            for (const int64_t *value = (*param)->values; value && *value; value++)
                meddle(layer, tokens, info->name,
                       test_format(", \"params\": {\"%s\": %lld}", (*param)->name, (long long)*value));
    }
    bench_layer_destroy(layer);
}

START_TEST(no_config_changes_a_bit_on_the_cpu)
{
    meddle_with_every_kernel(GEMMUX_DEVICE_CPU, 3, 40, 30, 600);
}
END_TEST

START_TEST(no_config_changes_a_bit_on_the_gpu)
{
    for (int type = 0; type < USUAL_TYPES; type++)
        meddle_with_every_kernel(GEMMUX_DEVICE_CUDA, type, 520, 130, 4096);
}
END_TEST

START_TEST(threads_change_nothing)
{
    bench_layer *layer = layer_of(GEMMUX_DEVICE_CPU, 3, 200, 100, 600);
    assert_same(bench_layer_record(layer, &epilogues[0], &by_rules));
    for (int32_t threads = 1; threads <= 7; threads += 2) {
        const bench_choice choice = { .ctx = fixture_context((gemmux_context_options){ .threads = threads }) };
        expect_same(layer, 100, 1, 1, 0, &choice);
        expect_same(layer, 100, 100, 1, 0, &choice);
        gemmux_context_destroy(choice.ctx);
    }
    bench_layer_destroy(layer);
}
END_TEST

/* Odd inputs must be packed. With less and less room that goes panel by panel, until the call fails. */
static void starve(gemmux_device_kind device, const char *kernel)
{
    enum { TOKENS = 513 };
    bench_layer *layer = layer_of(device, 0, 385, TOKENS, 300);
    const bench_batching all = { 0, TOKENS, 1, BENCH_ODD_INPUTS | BENCH_ODD_OUTPUT };
    bench_choice choice = { .kernel = kernel, .workspace_limit = 2 << 20 };
    gemmux_status status;
    assert_same(bench_layer_record(layer, &epilogues[TEST_COUNT(epilogues) - 1], &by_rules));
    while ((status = bench_layer_compare(layer, &all, &choice)) == GEMMUX_OK && choice.workspace_limit > 1)
        choice.workspace_limit /= 2;
    ck_assert_msg(status == GEMMUX_ERROR_UNSUPPORTED && choice.workspace_limit < 256 << 10, "with %llu bytes: %s",
                  (unsigned long long)choice.workspace_limit, bench_error());
    test_assert_contains("refusal", bench_error(), "needs more workspace");
    bench_layer_destroy(layer);
}

/* The CPU's best kernel, but for aligned inputs only. */
static const gemmux_kernel *best;

static const char *supports_aligned(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const bool aligned =
        gemmux_operand_align(&query->problem->a) == 16 && gemmux_operand_align(&query->problem->b) == 16;
    return aligned ? best->supports(self, query, offer) : "needs aligned inputs";
}

static const gemmux_plugin *fussy_plugin(const gemmux_host *host)
{
    static gemmux_kernel kernel;
    static const gemmux_kernel *const kernels[] = { &kernel, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "fussy", kernels };
    (void)host;
    kernel = *best;
    kernel.supports = supports_aligned;
    return &plugin;
}

START_TEST(short_workspace_changes_nothing_on_the_cpu)
{
    const gemmux_problem problem = fixture_problem(64, 64, 64);
    gemmux_plan *plan = NULL;
    assert_ok(gemmux_plan_create(NULL, &problem, &plan));
    for (int32_t i = 0; !best; i++)
        best = strcmp(gemmux_kernel_at(i)->name, gemmux_plan_kernel(plan)) == 0 ? gemmux_kernel_at(i)->kernel : NULL;
    gemmux_plan_destroy(plan);
    assert_ok(gemmux_plugin_register("fussy", fussy_plugin, NULL));
    starve(GEMMUX_DEVICE_CPU, "fussy");
}
END_TEST

START_TEST(short_workspace_changes_nothing_on_the_gpu)
{
    starve(GEMMUX_DEVICE_CUDA, NULL);
}
END_TEST

Suite *invariance_suite(void)
{
    Suite *suite = suite_create("invariance");
    TCase *tcase = test_case(suite, "invariance");
    tcase_add_test(tcase, every_n_on_the_cpu);
    test_add_table(tcase, company_changes_nothing_on_the_cpu, types);
    tcase_add_test(tcase, one_feature_on_the_cpu);
    tcase_add_test(tcase, no_config_changes_a_bit_on_the_cpu);
    tcase_add_test(tcase, threads_change_nothing);
    tcase_add_test(tcase, short_workspace_changes_nothing_on_the_cpu);
    test_add_gpu(test_case(suite, "every_n"), every_n_on_the_gpu);
    test_add_gpu(test_case(suite, "company"), company_changes_nothing_on_the_gpu);
    test_add_gpu(test_case(suite, "configs"), no_config_changes_a_bit_on_the_gpu);
    test_add_gpu(tcase, one_feature_on_the_gpu);
    test_add_gpu(tcase, short_workspace_changes_nothing_on_the_gpu);
    return suite;
}
