/* skinny/direct_mma: what it takes, on a made-up GPU, and each of its compiled forms, on a real one. */
#include "bench/support/gpu.h"
#include "tests/dispatcher/support/fixtures.h"
#include "tests/plugins/support/gpu_case.h"

#include <stdio.h>
#include <unistd.h>

#define CHOSEN "kernel     skinny/direct_mma"
#define BF16 "--sm 90 --in bf16 "
#define FORCED "--verbose --kernel skinny/direct_mma "

static const struct {
    const char *name, *options, *expected;
} choices[] = {
    { "a low rank's update", BF16 "--trans TN --m 960 --n 279 --k 8 --beta 1", CHOSEN },
    { "its weight gradient", BF16 "--trans NT --m 64 --n 512 --k 378", CHOSEN },
    { "a small layer", BF16 "--trans TN --m 176 --n 321 --k 104 --epilogue bias", CHOSEN },
    { "a large one", BF16 "--trans TN --m 3072 --n 118 --k 1024", "kernel     tensorop_sm90/lean_" },
    { "a long k", BF16 FORCED "--m 64 --n 64 --k 1032", "k must be at most 1024" },
    { "a ragged column", BF16 FORCED "--m 60 --n 64 --k 64 --lda 64 --ldc 64", "start and end on 16 bytes" },
    { "another D", BF16 FORCED "--m 64 --n 64 --k 64 --out f16", "D must be of the inputs" },
    { "Turing", FORCED "--sm 75 --in f16 --m 64 --n 64 --k 64", "SM 80" },
};

START_TEST(it_is_chosen_for_short_products_and_says_what_it_refuses)
{
    const test_output output =
        test_run("sh", "-c", test_format("\"$0\" explain %s", choices[_i].options), test_build_path("bin/gemmux"));
    test_assert_contains(choices[_i].name, output.out, choices[_i].expected);
}
END_TEST

enum { NT = 2, RUN = 8, CHUNK = 32 };

/* A drawn case, cut down to sizes that the kernel takes. Its k needs so many chunks of each warp. */
static bench_case draw_case(const bench_tested_kernel *tested, const bench_recipe *recipe, int chunks,
                            bench_random *random)
{
    const int64_t step = CHUNK * recipe->param_value;
    const int64_t depth = bench_random_between(random, (chunks - 1) * step + RUN, chunks * step);
    bench_case test;
    gemmux_problem *p = &test.problem;

    do
        test = bench_case_draw(tested, recipe, random);
    while (p->k < depth || p->n < RUN || p->bias.batch_stride[0] ||
           (p->bias.type && (p->bias.type != p->d.type || p->bias.axis != GEMMUX_PER_ROW)));
    p->k = recipe->transposed == NT ? depth : depth / RUN * RUN;
    p->n -= recipe->transposed & NT ? p->n % RUN : 0;
    snprintf(test.params, sizeof test.params, "warps_k=%d,tile_m=%d,tile_n=%d", (int)recipe->param_value,
             16 << bench_random_between(random, 0, 1), 16 << bench_random_between(random, 0, 1));
    return test;
}

START_TEST(every_depth_is_right_in_every_transposition)
{
    static const uint64_t features[] = { 0, GEMMUX_FEATURE_BETA, GEMMUX_FEATURE_BIAS,
                                         GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_BATCH };
    static const int warps[] = { 1, 1, 1, 1, 4, 6, 8, 10, 16 };
    const gemmux_type type = _i / 4 ? GEMMUX_BF16 : GEMMUX_F16;
    gemmux_device device = { .struct_size = sizeof device };
    bench_random random = { 1 + (uint64_t)_i };
    bench_tested_kernel tested = { NULL, NULL, &device };

    test_require(bench_gpu_open());
    assert_ok(gemmux_device_describe(GEMMUX_DEVICE_CUDA, 0, &device));
    /* For a single processor even these cases have enough tiles for the largest blocks. */
    assert_ok(gemmux_context_create(&(gemmux_context_options){ sizeof(gemmux_context_options), .multiprocessors = 1 },
                                    &tested.ctx));
    for (int32_t i = 0; !tested.info || strcmp(tested.info->name, "skinny/direct_mma") != 0; i++)
        ck_assert_ptr_nonnull(tested.info = gemmux_kernel_at(i));

    for (int i = 0; i < TEST_COUNT(warps); i++) {
        for (int chunks = 1; chunks <= (warps[i] > 8 ? 2 : 4); chunks++) {
            const bench_recipe recipe = { BENCH_DEEP,
                                          BENCH_ALIGNED,
                                          features[(i + chunks) % TEST_COUNT(features)],
                                          .in = type,
                                          .out = type,
                                          .fixes_ops = true,
                                          .transposed = (unsigned)_i % 4,
                                          .param = bench_kernel_find_param(tested.info->kernel, "warps_k"),
                                          .param_value = warps[i],
                                          .usual = true,
                                          .modest = true };
            const bench_case test = draw_case(&tested, &recipe, chunks, &random);
            ck_assert_msg(test_check_case(&tested, &test), "%s", bench_error());
        }
    }
    gemmux_context_destroy(tested.ctx);
}
END_TEST

Suite *direct_mma_suite(void)
{
    Suite *suite = suite_create("direct_mma");
    test_add_if(access(test_build_path("lib/gemmux/plugins/skinny.so"), F_OK) == 0, "the CUDA plugins",
                test_case(suite, "choice"), it_is_chosen_for_short_products_and_says_what_it_refuses,
                TEST_COUNT(choices));
    test_add_if(test_gpu_sm() >= 80, "a GPU of SM 80 or later", test_case(suite, "depths"),
                every_depth_is_right_in_every_transposition, 8);
    return suite;
}
