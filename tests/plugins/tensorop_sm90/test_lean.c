/* The lean Hopper kernel: what it takes, on a made-up GPU, and each of its main loops, on a real one. */
#include "bench/support/buffer.h"
#include "bench/support/gpu.h"
#include "tests/dispatcher/support/fixtures.h"
#include "tests/plugins/support/gpu_case.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LAYER "--sm 90 --in bf16 --trans TN --k 3584 "
#define FORCED "--kernel 'tensorop_sm90/lean_*' "

static const struct {
    const char *name, *options, *expected;
} choices[] = {
    { "a short prefill", LAYER "--m 4608 --n 333", "kernel     tensorop_sm90/lean_" },
    { "a small layer with a bias", LAYER "--m 768 --n 128 --epilogue bias", "kernel     tensorop_sm90/lean_" },
    { "a ragged column", LAYER FORCED "--m 4607 --ldc 4608 --n 333", "kernel     tensorop_sm90/lean_paced_" },
    { "its C", LAYER FORCED "--m 4607 --ldc 4608 --n 333 --beta 1 --verbose", "the columns of C and D must" },
    { "many waves", "--sm 90 --in bf16 --trans TN --m 4096 --n 16384 --k 1024",
      "kernel     tensorop_sm90/lean_paced_" },
    { "plain f32", FORCED "--sm 90 --trans TN --m 512 --n 512 --k 512", "f32 needs the math mode tf32" },
    { "batch invariance", LAYER "--m 4608 --n 333 --batch-invariant", "kernel     tensorop_sm90/1" },
    { "another GPU", FORCED "--sm 80 --in bf16 --m 512 --n 512 --k 512", "it needs SM 90" },
};

START_TEST(it_is_chosen_for_layers_and_says_what_it_refuses)
{
    const test_output output =
        test_run("sh", "-c", test_format("\"$0\" explain %s", choices[_i].options), test_build_path("bin/gemmux"));
    test_assert_contains(choices[_i].name, output.out, choices[_i].expected);
}
END_TEST

enum { NN, TN, NT, TT }; /* a bit for each of A and B */

/* With both orientations, these meet every compiled kernel. */
static const struct {
    gemmux_type in, out;
    gemmux_math math;
    unsigned transposed;
} arithmetics[] = {
    { GEMMUX_F16, GEMMUX_F16, GEMMUX_MATH_DEFAULT, NN },      { GEMMUX_F16, GEMMUX_F32, GEMMUX_MATH_DEFAULT, TN },
    { GEMMUX_F16, GEMMUX_F16, GEMMUX_MATH_DEFAULT, NT },      { GEMMUX_BF16, GEMMUX_F32, GEMMUX_MATH_DEFAULT, TT },
    { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT, TN },    { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT, NT },
    { GEMMUX_E4M3, GEMMUX_BF16, GEMMUX_MATH_DEFAULT, TN },    { GEMMUX_E4M3, GEMMUX_F16, GEMMUX_MATH_DEFAULT, TN },
    { GEMMUX_E4M3, GEMMUX_BF16, GEMMUX_MATH_FAST_ACCUM, TN }, { GEMMUX_E4M3, GEMMUX_F16, GEMMUX_MATH_FAST_ACCUM, TN },
    { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32, TN },
};

enum { F16_NN = 0, BF16_TN = 4 }; /* among those */

typedef struct setting {
    bench_size_class sizes;
    bench_storage storage;
    uint64_t features;
} setting;

/* Returns whether the kernel takes that width. */
static bool try_width(const bench_tested_kernel *tested, setting given, int arithmetic, int width, bench_random *random)
{
    const bench_recipe recipe = { given.sizes,
                                  given.storage,
                                  given.features,
                                  .in = arithmetics[arithmetic].in,
                                  .out = arithmetics[arithmetic].out,
                                  .fixes_ops = true,
                                  .transposed = arithmetics[arithmetic].transposed,
                                  .param = bench_kernel_find_param(tested->info->kernel, "width"),
                                  .param_value = width,
                                  .usual = true,
                                  .modest = true };
    const bool is_swapped = strstr(tested->info->name, "Mx");
    bench_case test;

    do /* so that every column of the tile is stored */
        test = bench_case_draw(tested, &recipe, random);
    while ((is_swapped ? test.problem.m : test.problem.n) < width || test.problem.n < 2 || test.problem.k < 2 ||
           (test.problem.bias.type && test.problem.bias.axis == GEMMUX_PER_TENSOR));
    test.problem.math = arithmetics[arithmetic].math;
    return test_check_case(tested, &test);
}

START_TEST(every_width_of_every_main_loop_is_right)
{
    gemmux_device device = { .struct_size = sizeof device };
    bench_random random = { 1 };
    const gemmux_kernel_info *info;
    int orientations = 0;

    test_require(bench_gpu_open());
    assert_ok(gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &device));
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (!bench_kernel_is_selected(info, "*/lean_128xN,*/lean_Mx64"))
            continue;
        const bench_tested_kernel tested = { info, NULL, &device };
        for (int arithmetic = 0; arithmetic < TEST_COUNT(arithmetics); arithmetic++)
            for (int width = 8; width <= 256; width += 8)
                ck_assert_msg(
                    try_width(&tested, (setting){ BENCH_EDGES, BENCH_ALIGNED, 0 }, arithmetic, width, &random) ||
                        width % 16 != 0,
                    "%s", bench_error());
        orientations++;
    }
    ck_assert_int_eq(orientations, 2);
}
END_TEST

/* Four processors give each block several tiles. */
START_TEST(a_paced_kernel_is_right_from_one_tile_to_the_next)
{
    static const setting settings[] = {
        { BENCH_GRID, BENCH_ALIGNED, 0 },
        { BENCH_GRID, BENCH_OUTPUT_UNALIGNED, GEMMUX_FEATURE_SCALES },
        { BENCH_MANY_WAVES, BENCH_ALIGNED, GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_RELU },
        { BENCH_GRID, BENCH_ALIGNED, GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_BETA },
    };
    static const setting trainings[] = {
        { BENCH_GRID, BENCH_ALIGNED, GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_GELU_ERF },
        { BENCH_GRID, BENCH_ALIGNED, GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_SILU | GEMMUX_FEATURE_D_SUM },
    };
    gemmux_device device;
    gemmux_context *ctx = test_small_gpu(4, &device);
    bench_random random = { 1 };
    const gemmux_kernel_info *info;
    int orientations = 0;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (!bench_kernel_is_selected(info, "*/lean_paced_*"))
            continue;
        const bench_tested_kernel tested = { info, ctx, &device };
        for (int arithmetic = 0; arithmetic < TEST_COUNT(arithmetics); arithmetic++) {
            if (arithmetics[arithmetic].in == GEMMUX_E4M3 && arithmetics[arithmetic].math == GEMMUX_MATH_DEFAULT)
                continue;
            const int choices = TEST_COUNT(settings) - (arithmetics[arithmetic].out == GEMMUX_F32); /* which has no C */
            for (int width = 128; width <= 256; width += 8) {
                const setting given = settings[bench_random_between(&random, 0, choices - 1)];
                ck_assert_msg(try_width(&tested, given, arithmetic, width, &random) || width % 16 != 0, "%s",
                              bench_error());
            }
        }
        /* The kernel takes only some of the uses and types that are drawn, and sums only unswapped. */
        for (int training = 0; training < (strstr(info->name, "Mx") ? 1 : 2); training++) {
            for (int width = 128; width <= 256; width += 16) {
                int tries = 0;
                while (!try_width(&tested, trainings[training], width % 32 ? F16_NN : BF16_TN, width, &random))
                    ck_assert_msg(++tries < 200, "%s", bench_error());
            }
        }
        orientations++;
    }
    ck_assert_int_eq(orientations, 2);
    gemmux_context_destroy(ctx);
}
END_TEST

/* The early loads end before the ring's first lap, with it, or with k, and then C may follow. */
START_TEST(the_producers_take_over_at_any_step_in_any_ring_and_cluster)
{
    enum { CASES = 400, MOST_TRIES = 50 * CASES, PROCESSORS = 12, STEP = 64, MOST_STEPS = 30 };
    static const int clusters[][3] = { { 1, 1, 1 }, { 2, 1, 1 }, { 1, 2, 1 }, { 2, 2, 1 }, { 1, 1, 2 }, { 1, 1, 3 } };
    gemmux_device device;
    gemmux_context *ctx = test_small_gpu(PROCESSORS, &device);
    bench_random random = { 1 };
    const gemmux_kernel_info *info;
    int orientations = 0;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        if (!bench_kernel_is_selected(info, "*/lean_64xN,*/lean_Mx128"))
            continue;
        const bench_tested_kernel tested = { info, ctx, &device };
        for (int tries = 0, cases = 0; cases < CASES; tries++) {
            const bench_recipe recipe = { cases % 4 ? BENCH_DEEP : BENCH_GRID,
                                          BENCH_ALIGNED,
                                          cases % 3 ? 0 : GEMMUX_FEATURE_BETA,
                                          GEMMUX_BF16,
                                          cases % 5 ? GEMMUX_BF16 : GEMMUX_F32,
                                          .usual = true,
                                          .modest = true };
            bench_case test = bench_case_draw(&tested, &recipe, &random);
            const int64_t k = bench_random_between(&random, 2, (int64_t)STEP * MOST_STEPS);
            const int width = 16 * (int)bench_random_between(&random, 1, 9);
            const int stages = (int)bench_random_between(&random, 2, 12);
            const int *cluster = clusters[bench_random_between(&random, 0, TEST_COUNT(clusters) - 1)];
            test.problem.k = k < test.problem.k ? k : test.problem.k;
            snprintf(test.params, sizeof test.params, "width=%d,stages=%d,cluster_m=%d,cluster_n=%d,cluster_k=%d",
                     width, stages, cluster[0], cluster[1], cluster[2]);
            cases += test_check_case(&tested, &test);
            if (tries == MOST_TRIES)
                ck_abort_msg("%s takes too few cases: %s", info->name, bench_error());
        }
        orientations++;
    }
    ck_assert_int_eq(orientations, 2);
    gemmux_context_destroy(ctx);
}
END_TEST

/* With one step of k, a slot carries D in lap after lap, and the blocks' signals race each other through the stores. */
START_TEST(four_blocks_share_their_rings_under_a_flood_of_stores)
{
    enum { SIDE = 1448, DEPTH = 64, BATCH = 96, CALLS = 1000 };
    enum { BYTE_OF_THREE = 0x40, SUM_OF_NINES = 0x4410 }; /* in bf16 */
    static const char *const kernels[] = { "tensorop_sm90/lean_Mx128", "tensorop_sm90/lean_128xN" };
    const int64_t input = (int64_t)SIDE * DEPTH, output = (int64_t)SIDE * SIDE;
    const size_t count = (size_t)output * BATCH;
    const gemmux_problem problem = {
        sizeof problem,
        .device = GEMMUX_DEVICE_CUDA,
        .m = SIDE,
        .n = SIDE,
        .k = DEPTH,
        .batch = { BATCH },
        .a = { .type = GEMMUX_BF16, .row_stride = DEPTH, .col_stride = 1, .batch_stride = { input } },
        .b = { .type = GEMMUX_BF16, .row_stride = 1, .col_stride = DEPTH, .batch_stride = { input } },
        .d = { .type = GEMMUX_BF16, .row_stride = 1, .col_stride = SIDE, .batch_stride = { output } },
    };
    uint16_t *sums = malloc(count * sizeof *sums);
    bench_buffer threes, d;

    test_require(sums && bench_gpu_open() && bench_buffer_create(&threes, GEMMUX_DEVICE_CUDA, 4 * input * BATCH) &&
                 bench_buffer_create(&d, GEMMUX_DEVICE_CUDA, count * sizeof *sums) &&
                 bench_memory_fill(GEMMUX_DEVICE_CUDA, threes.data, BYTE_OF_THREE, threes.size, NULL));
    const gemmux_args args = { sizeof args, threes.data, threes.data + threes.size / 2, .d = d.data, .alpha = { 1 } };
    for (int i = 0; i < TEST_COUNT(kernels); i++) {
        const gemmux_plan_options options = { sizeof options, kernels[i],
                                              .params = "width=256,cluster_m=2,cluster_n=2" };
        gemmux_plan *plan;
        assert_ok(gemmux_plan_create_with(NULL, &problem, &options, &plan));
        test_require(bench_memory_fill(GEMMUX_DEVICE_CUDA, d.data, 0, d.size, NULL));
        for (int call = 0; call < CALLS; call++)
            assert_ok(gemmux_plan_run(plan, &args));
        test_require(bench_buffer_read(&d, 0, sums, d.size, NULL));
        size_t right = 0;
        while (right < count && sums[right] == SUM_OF_NINES)
            right++;
        ck_assert_uint_eq(right, count);
        gemmux_plan_destroy(plan);
    }
}
END_TEST

Suite *lean_suite(void)
{
    Suite *suite = suite_create("lean");
    test_add_if(access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0, "the CUDA plugins",
                test_case(suite, "choice"), it_is_chosen_for_layers_and_says_what_it_refuses, TEST_COUNT(choices));
    test_add_if(test_gpu_sm() == 90, "a Hopper GPU", test_case(suite, "widths"),
                every_width_of_every_main_loop_is_right, 1);
    test_add_if(test_gpu_sm() == 90, "a Hopper GPU", test_case(suite, "paced"),
                a_paced_kernel_is_right_from_one_tile_to_the_next, 1);
    test_add_if(test_gpu_sm() == 90, "a Hopper GPU", test_case(suite, "rings"),
                the_producers_take_over_at_any_step_in_any_ring_and_cluster, 1);
    test_add_if(test_gpu_sm() == 90, "a Hopper GPU", test_case(suite, "flood"),
                four_blocks_share_their_rings_under_a_flood_of_stores, 1);
    return suite;
}
