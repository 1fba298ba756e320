/* The paced Hopper kernel's split of its last wave: when it is chosen, on a made-up GPU, and its sums, on a real one.
 */
#include "bench/support/gpu.h"
#include "tests/dispatcher/support/fixtures.h"
#include "tests/plugins/support/gpu_case.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PACED "tensorop_sm90/lean_paced_*"

static gemmux_problem layer(int64_t outputs, int64_t tokens, int64_t inputs)
{
    return (gemmux_problem){ sizeof(gemmux_problem),
                             .device = GEMMUX_DEVICE_CUDA,
                             .m = outputs,
                             .n = tokens,
                             .k = inputs,
                             .a = { .type = GEMMUX_BF16, .row_stride = inputs, .col_stride = 1 },
                             .b = { .type = GEMMUX_BF16, .row_stride = 1, .col_stride = inputs },
                             .d = { .type = GEMMUX_BF16, .row_stride = 1, .col_stride = outputs } };
}

static const struct {
    const char *name;
    int64_t outputs, tokens, inputs;
    uint64_t workspace_limit;
    bool splits;
} choices[] = {
    { "a long k over a wave and a bit", 4480, 1024, 32768, 0, true },
    { "the same without workspace", 4480, 1024, 32768, GEMMUX_NO_WORKSPACE, false },
    { "the same tiles with a short k", 4480, 1024, 256, 0, false },
    { "a long k over two whole waves", 8448, 1024, 32768, 0, false },
};

START_TEST(it_is_chosen_where_a_long_k_would_leave_processors_idle)
{
    const gemmux_problem problem = layer(choices[_i].outputs, choices[_i].tokens, choices[_i].inputs);
    const gemmux_plan_options options = { sizeof options, PACED, "width=256",
                                          .workspace_limit = choices[_i].workspace_limit };
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_explanation *explanation;

    assert_ok(gemmux_device_typical(90, &device));
    assert_ok(gemmux_explain(NULL, &problem, &options, &device, &explanation));
    ck_assert_msg(explanation->microseconds > 0 && (explanation->workspace_size > 0) == choices[_i].splits, "%s",
                  choices[_i].name);
    gemmux_explanation_destroy(explanation);
}
END_TEST

static const struct {
    gemmux_type in, out;
    gemmux_math math;
    bench_storage storage;
    uint64_t features;
} forms[] = {
    { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT, BENCH_ALIGNED, 0 },
    { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT, BENCH_ALIGNED, GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_BETA },
    { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT, BENCH_ALIGNED, GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_SILU },
    { GEMMUX_BF16, GEMMUX_F32, GEMMUX_MATH_DEFAULT, BENCH_OUTPUT_UNALIGNED, GEMMUX_FEATURE_SCALES },
    { GEMMUX_F16, GEMMUX_F16, GEMMUX_MATH_DEFAULT, BENCH_ALIGNED, GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BETA },
    { GEMMUX_E4M3, GEMMUX_BF16, GEMMUX_MATH_FAST_ACCUM, BENCH_ALIGNED, GEMMUX_FEATURE_SCALES },
    { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32, BENCH_ALIGNED, GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_RELU },
    { GEMMUX_I8, GEMMUX_I32, GEMMUX_MATH_DEFAULT, BENCH_ALIGNED, 0 },
};

/* On ten processors a grid has anything from less than a wave to several, and a helper from one partial to many. */
START_TEST(every_form_is_right_with_any_width_split_and_cluster)
{
    enum { CASES = 30, MOST_TRIES = 200 * CASES, PROCESSORS = 10 };
    gemmux_device device;
    gemmux_context *ctx = test_small_gpu(PROCESSORS, &device);
    bench_random random = { 1 };
    const gemmux_kernel_info *info;
    int orientations = 0;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (!bench_kernel_is_selected(info, PACED))
            continue;
        const bench_tested_kernel tested = { info, ctx, &device };
        for (int form = 0; form < TEST_COUNT(forms); form++) {
            for (int tries = 0, cases = 0; cases < CASES; tries++) {
                const bench_recipe recipe = { cases % 3 ? BENCH_GRID : BENCH_DEEP,
                                              forms[form].storage,
                                              forms[form].features,
                                              forms[form].in,
                                              forms[form].out,
                                              .usual = true,
                                              .modest = true };
                bench_case test = bench_case_draw(&tested, &recipe, &random);
                const int width = 8 * (int)bench_random_between(&random, 16, 32);
                const int ways = (int)bench_random_between(&random, 2, 8);
                const int cluster = (int)bench_random_between(&random, 0, 3); /* a bit for each side */
                test.problem.math = forms[form].math;
                snprintf(test.params, sizeof test.params, "width=%d,split_k=%d,cluster_m=%d,cluster_n=%d", width, ways,
                         1 + cluster % 2, 1 + cluster / 2);
                cases += test_check_case(&tested, &test);
                if (tries == MOST_TRIES)
                    ck_abort_msg("%s takes too few cases of form %d: %s", info->name, form, bench_error());
            }
        }
        orientations++;
    }
    ck_assert_int_eq(orientations, 2);
    gemmux_context_destroy(ctx);
}
END_TEST

/* A flag that stayed up would let the next call add this one's sums. Here the sums are zeros, as wiped flags are. */
START_TEST(it_leaves_no_flag_raised)
{
    const gemmux_problem problem = layer(512, 512, 2048);
    const gemmux_plan_options options = { sizeof options, PACED, .params = "width=256,split_k=3" };
    const size_t input_size = 2 * (size_t)(problem.m * problem.k);
    bench_buffer zeros, d, workspace;
    gemmux_plan *plan;

    test_require(bench_gpu_open());
    assert_ok(gemmux_plan_create_with(NULL, &problem, &options, &plan));
    const size_t size = gemmux_plan_workspace_size(plan), count = size / sizeof(uint64_t);
    uint64_t *words = malloc(size);
    test_require(words && bench_buffer_create(&zeros, GEMMUX_DEVICE_CUDA, input_size) &&
                 bench_buffer_create(&d, GEMMUX_DEVICE_CUDA, 2 * (size_t)(problem.m * problem.n)) &&
                 bench_buffer_create(&workspace, GEMMUX_DEVICE_CUDA, size) &&
                 bench_memory_fill(GEMMUX_DEVICE_CUDA, zeros.data, 0, input_size, NULL) &&
                 bench_memory_fill(GEMMUX_DEVICE_CUDA, workspace.data, 0xFF, size, NULL));
    assert_ok(
        gemmux_plan_run(plan, &(gemmux_args){ sizeof(gemmux_args), zeros.data, zeros.data, .d = d.data, .alpha = { 1 },
                                              .workspace = workspace.data, .workspace_size = size }));
    test_require(bench_buffer_read(&workspace, 0, words, size, NULL));

    size_t written = 0, untouched = 0;
    for (size_t i = 0; i < count; i++)
        written += words[i] == 0, untouched += words[i] == UINT64_MAX;
    ck_assert_uint_gt(written, count / 2);
    ck_assert_uint_eq(written + untouched, count);
    free(words);
}
END_TEST

Suite *tail_suite(void)
{
    Suite *suite = suite_create("tail");
    test_add_if(access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0, "the CUDA plugins",
                test_case(suite, "choice"), it_is_chosen_where_a_long_k_would_leave_processors_idle,
                TEST_COUNT(choices));
    test_add_if(test_gpu_sm() == 90, "a Hopper GPU", test_case(suite, "sums"),
                every_form_is_right_with_any_width_split_and_cluster, 1);
    test_add_if(test_gpu_sm() == 90, "a Hopper GPU", test_case(suite, "flags"), it_leaves_no_flag_raised, 1);
    return suite;
}
