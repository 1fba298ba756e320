/* The tiled kernels' split of their last waves: what it spares, on a made-up GPU, and its sums, on a real one. */
#include "tests/dispatcher/support/fixtures.h"
#include "tests/plugins/support/gpu_case.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* On 132 multiprocessors, with ten tiles of 256 x 128 to a column. */
static const struct {
    const char *name, *params;
    int64_t n, batch;
    uint64_t flags;
    int64_t split_columns;
} choices[] = {
    { "two waves and a bit", "", 3456, 1, 0, 128 },
    { "the same under batch invariance", "", 3456, 1, GEMMUX_BATCH_INVARIANT, 0 },
    { "nearly two waves", "", 3328, 1, 0, 0 },
    { "split_k alone", "split_k=2", 3456, 1, 0, 3456 },
    { "the last wave", "split_k=2,split_waves=1", 3400, 1, 0, 72 },
    { "the last two", "split_k=2,split_waves=2", 3456, 1, 0, 1792 },
    { "more waves than there are", "split_k=2,split_waves=9", 3456, 1, 0, 3456 },
    { "a batch", "split_k=2,split_waves=1", 1728, 2, 0, 3456 },
};

START_TEST(only_the_split_columns_take_workspace)
{
    enum { M = 2560, K = 2048, MOST_SPLITS = 16 };
    const int64_t n = choices[_i].n;
    const gemmux_problem problem = {
        sizeof problem,
        .device = GEMMUX_DEVICE_CUDA,
        .m = M,
        .n = n,
        .k = K,
        .batch = { choices[_i].batch },
        .a = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = M, .batch_stride = { (int64_t)M * K } },
        .b = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = K, .batch_stride = { K * n } },
        .d = { .type = GEMMUX_F32, .row_stride = 1, .col_stride = M, .batch_stride = { M * n } },
        .flags = choices[_i].flags
    };
    const gemmux_plan_options options = { sizeof options, "simt/f32_256x128", .params = choices[_i].params };
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_explanation *explanation;

    assert_ok(gemmux_device_typical(90, &device));
    assert_ok(gemmux_explain(NULL, &problem, &options, &device, &explanation));
    const uint64_t one_split = choices[_i].split_columns * M * sizeof(float), size = explanation->workspace_size;
    const uint64_t most_splits = *choices[_i].params ? 2 : MOST_SPLITS;
    ck_assert_msg(explanation->microseconds > 0 && size >= 2 * one_split && size <= most_splits * one_split,
                  "%s: %zu bytes", choices[_i].name, (size_t)size);
    gemmux_explanation_destroy(explanation);
}
END_TEST

static uint64_t workspace_with(const bench_tested_kernel *tested, bench_case *test, int splits, int waves)
{
    bench_routine routine;
    snprintf(test->params, sizeof test->params, "split_k=%d,split_waves=%d", splits, waves);
    if (bench_case_plan(test, tested, &routine) != GEMMUX_OK)
        return 0;
    const uint64_t size = routine.workspace_size;
    bench_routine_destroy(&routine);
    return size;
}

static const struct {
    bench_storage storage;
    uint64_t features;
} forms[] = {
    { BENCH_ALIGNED, 0 },
    { BENCH_ALIGNED, GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS },
    { BENCH_ALL_UNALIGNED, GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_SCALES },
    { BENCH_TIGHT, GEMMUX_FEATURE_DEVICE_SCALARS },
};

/* A case counts if some columns are split and some are not, as its workspace shows. */
START_TEST(whole_and_split_columns_are_right_together)
{
    enum { CASES = 3, MOST_TRIES = 100 * CASES, PROCESSORS = 4, ALL_WAVES = 1000 };
    gemmux_device device;
    gemmux_context *ctx = test_small_gpu(PROCESSORS, &device);
    bench_random random = { 1 };
    const gemmux_kernel_info *info;
    int kernels = 0;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (!bench_kernel_is_selected(info, "simt/f32_*,simt/c32_*,simt/f64_*"))
            continue;
        const bench_tested_kernel tested = { info, ctx, &device };
        const gemmux_type type = strstr(info->name, "f32")   ? GEMMUX_F32
                                 : strstr(info->name, "c32") ? GEMMUX_C32
                                                             : GEMMUX_F64;
        const bench_recipe recipe = { BENCH_GRID, forms[_i].storage, forms[_i].features, type, type, .modest = true };
        for (int tries = 0, cases = 0; cases < CASES; tries++) {
            ck_assert_msg(tries < MOST_TRIES, "%s splits too few cases in part: %s", info->name, bench_error());
            bench_case test = bench_case_draw(&tested, &recipe, &random);
            const int splits = (int)bench_random_between(&random, 2, 6);
            const uint64_t of_all = workspace_with(&tested, &test, splits, ALL_WAVES);
            if (workspace_with(&tested, &test, splits, 1 + cases % 2) < of_all)
                cases += test_check_case(&tested, &test);
        }
        kernels++;
    }
    ck_assert_int_gt(kernels, 0);
    gemmux_context_destroy(ctx);
}
END_TEST

Suite *last_waves_suite(void)
{
    Suite *suite = suite_create("last_waves");
    test_add_if(access(test_build_path("lib/gemmux/plugins/simt.so"), F_OK) == 0, "the CUDA plugins",
                test_case(suite, "choice"), only_the_split_columns_take_workspace, TEST_COUNT(choices));
    test_add_if(test_gpu_sm() >= 80, "a GPU of SM 80 or later", test_case(suite, "sums"),
                whole_and_split_columns_are_right_together, TEST_COUNT(forms));
    return suite;
}
