/* The shipped kernels pass the conformance suite, and kernels that are wrong on purpose do not. */
#include "bench/conformance/case_list.h"
#include "tests/support/simulation.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FLAWED test_build_path("tests/doubles/flawed.so")

static void assert_passes(test_output output)
{
    if (output.status != 0)
        fputs(output.out, stderr);
    ck_assert_msg(output.status == 0, "gemmux check failed, as printed above: %.500s", output.err);
    test_assert_contains("summary", output.out, " passed, 0 failed");
}

START_TEST(the_cpu_kernels_conform)
{
    assert_passes(test_gemmux("check", "--device", "cpu"));
}
END_TEST

START_TEST(the_gpu_kernels_conform)
{
    assert_passes(test_gemmux("check", "--device", "cuda", "--quick"));
}
END_TEST

static const struct {
    const char *kernel;
    int status;
    const char *says;
} verdicts[] = {
    { "none", 0, "1 passed, 0 failed" },
    { "copy", 0, "1 passed, 0 failed" },
    { "drops_k_tile", 1, "values are wrong" },
    { "writes_past_m", 1, "a stray write" },
    { "ignores_beta", 1, "values are wrong" },
    { "reads_c", 1, "nan, not" },
    { "reads_padding", 1, "nan, not" },
    { "ignores_stride_0", 1, "batch strides 0" },
    { "rounds_inputs", 1, "random values" },
    { "drops_low_piece", 1, "split, integer values" },
    { "changes_a", 1, "at element offset 0 of A" },
    { "trusts_workspace", 1, "with other garbage in the workspace" },
    { "overruns_workspace", 1, "0 bytes past the end of the workspace" },
    { "varies", 1, "other bits in the second run" },
    { "fails_with_param", 1, "params: part=3" },
    { "sums_by_n", 1, "x1x592, batch invariance" },
    { "borrows_order", 1, "but was" },
    { "short_copy", 1, "#" },
    { "refuses", 1, "0 passed, 0 failed, 1 skipped" },
    { "refuses", 1, "it takes nothing" },
};

START_TEST(a_flaw_is_caught_and_named)
{
    const char *kernel = verdicts[_i].kernel;
    const test_output output = test_gemmux("check", "--plugin", FLAWED, "--kernel", test_format("flawed/%s", kernel));

    ck_assert_msg(output.status == verdicts[_i].status, "%s: %.2000s", kernel, output.out);
    test_assert_contains(kernel, output.out, verdicts[_i].says);
}
END_TEST

START_TEST(a_crash_or_a_hang_costs_only_its_kernel)
{
    const test_output output = test_gemmux("check", "--plugin", FLAWED, "--quick", "--timeout", "2", "--kernel",
                                           "flawed/crashes,flawed/hangs,flawed/none");

    ck_assert_int_eq(output.status, 1);
    test_assert_contains("crash", output.out, "it crashed");
    test_assert_contains("hang", output.out, "it hung");
    test_assert_contains("summary", output.out, "1 passed, 2 failed");
}
END_TEST

/* The text from `start` up to the next `end`. */
static const char *stretch(const char *text, const char *start, const char *end)
{
    test_assert_contains("output", text, start);
    const char *from = strstr(text, start) + strlen(start);
    test_assert_contains("output", from, end);
    return test_format("%.*s", (int)(strstr(from, end) - from), from);
}

static const struct {
    const char *kernel, *smallest, *says;
} failures[] = {
    { "flawed/drops_k_tile", "shrunk:\n    m 1, n 1, k 65, alpha", "D(0, 0) of matrix 0 is" },
    { "flawed/crashes", "  case ", "it crashed" },
};

START_TEST(a_failure_is_small_and_its_command_repeats_it)
{
    const char *kernel = failures[_i].kernel;
    ck_assert(mkdir(test_temp_path("it's mine"), 0700) == 0 &&
              symlink(FLAWED, test_temp_path("it's mine/flawed.so")) == 0);
    const char *all = test_gemmux("check", "--plugin", "it's mine/flawed.so", "--kernel", kernel, "--seed", "5").out;
    test_assert_contains(kernel, all, failures[_i].smallest);
    test_assert_contains(kernel, all, failures[_i].says);

    const test_output again = test_run("sh", "-c", stretch(all, "to repeat: ", "\n"));
    ck_assert_int_eq(again.status, 1);
    test_assert_contains(kernel, all, stretch(again.out, "FAILED", "  to repeat"));
}
END_TEST

static const struct {
    const char *fault, *says;
} fatal_entries[] = {
    { "crashes", "malformed.so crashed: Killed" },
    { "exits", "malformed.so ended the process" },
    { "hangs", "malformed.so hung" },
};

START_TEST(a_plugin_that_dies_as_it_loads_is_reported)
{
    setenv("MALFORMED", fatal_entries[_i].fault, 1);
    const test_output output =
        test_gemmux("check", "--timeout", "2", "--plugin", test_build_path("tests/doubles/malformed.so"));

    ck_assert_int_eq(output.status, 1);
    test_assert_contains(fatal_entries[_i].fault, output.err, fatal_entries[_i].says);
}
END_TEST

#define EPILOGUES                                                                                                      \
    (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_RELU |                         \
     GEMMUX_FEATURE_GELU_TANH | GEMMUX_FEATURE_GELU_ERF | GEMMUX_FEATURE_SILU)

/* The problem's only feature besides its types, or 0. */
static uint64_t lone_feature(const gemmux_problem *p)
{
    const uint64_t features = p->features & ~(GEMMUX_FEATURE_MIXED_INPUTS - 1);
    return features & (features - 1) ? 0 : features;
}

static bool is_long_aligned_run(const gemmux_problem *p, const bench_tested_kernel *tested)
{
    const gemmux_kernel *kernel = tested->info->kernel;
    const int64_t tiles = ((p->m - 1) / kernel->tile_m + 1) * ((p->n - 1) / kernel->tile_n + 1);
    return p->m % 8 == 0 && tiles > INT64_C(3) * tested->device->processors &&
           (gemmux_operand_align(&p->a) | gemmux_operand_align(&p->b) | gemmux_operand_align(&p->d)) == 16;
}

/* The sizes of cases follow the device's. */
static const int32_t processor_counts[] = { 1, 2, 6, 16, 64, 132 };

START_TEST(the_cases_cover_what_a_kernel_claims)
{
    gemmux_device device = { .struct_size = sizeof device };
    bench_tested_kernel tested = { .device = &device };
    bench_case_list list;
    uint64_t features = 0, alone = 0;
    unsigned ops = 0, adapted = 0, most_tiles = 0;

    ck_assert_int_eq(gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &device), GEMMUX_OK);
    device.processors = processor_counts[_i];
    for (int32_t i = 0; (tested.info = gemmux_kernel_at(i)) && strcmp(tested.info->name, "cpu/portable") != 0;)
        i++;
    ck_assert_ptr_nonnull(tested.info);
    ck_assert(bench_case_list_create(&list, &tested, 0, false));
    for (int i = 0; i < list.count; i++) {
        const gemmux_problem *p = &list.cases[i].problem;
        features |= p->features;
        alone |= is_long_aligned_run(p, &tested) ? lone_feature(p) : 0;
        adapted += list.cases[i].adapted;
        most_tiles |=
            p->m * p->n > INT64_C(2) * device.processors * tested.info->kernel->tile_m * tested.info->kernel->tile_n;
        ops |= 1U << (gemmux_operand_is_transposed(&p->a) + 2 * gemmux_operand_is_transposed(&p->b) +
                      4 * (p->a.flags & GEMMUX_CONJUGATE) + 8 * (p->b.flags & GEMMUX_CONJUGATE));
    }
    ck_assert_uint_eq(features, tested.info->kernel->features);
    ck_assert_uint_eq(alone & EPILOGUES, EPILOGUES);
    ck_assert_uint_eq(ops, 0xFFFF);
    ck_assert(most_tiles && !adapted); /* it takes everything as it is */
    ck_assert_str_eq(list.remark, "");
    free(list.cases);
}
END_TEST

START_TEST(a_gpu_fault_and_an_early_start_are_caught_in_simulation)
{
    simulate_gpu();
    const test_output output = test_gemmux("check", "--kernel", "simulated_gpu/*");

    test_assert_contains("fault", output.out, "CUDA error 700");
    test_assert_contains("early start", output.out, "writes the operands and workspace late");
    test_assert_contains("summary", output.out, "1 passed, 2 failed");
}
END_TEST

START_TEST(an_early_start_is_caught_on_a_gpu)
{
    const test_output output =
        test_gemmux("check", "--plugin", test_build_path("tests/doubles/flawed_gpu.so"), "--quick");

    test_assert_contains("early start", output.out, "writes the operands and workspace late");
    test_assert_contains("summary", output.out, "1 passed, 1 failed");
}
END_TEST

static const struct {
    const char *option, *value, *blames;
} bad_requests[] = {
    { "--kernel", "no/such", "no kernel matches" },
    { "--plugin", "absent.so", "absent.so" },
};

START_TEST(nothing_to_check_is_a_failure)
{
    const test_output output = test_gemmux("check", bad_requests[_i].option, bad_requests[_i].value);

    ck_assert_int_eq(output.status, 1);
    test_assert_contains(bad_requests[_i].option, output.err, bad_requests[_i].blames);
}
END_TEST

Suite *conformance_suite(void)
{
    Suite *suite = suite_create("conformance");
    TCase *shipped = test_case_unsanitized(suite, "shipped"), *flawed = test_case(suite, "flawed");
#ifdef TEST_WITH_CUDA
    const bool can_start_early = test_gpu_sm() >= 90;
#else
    const bool can_start_early = false;
#endif

    tcase_add_test(shipped, the_cpu_kernels_conform);
    test_add_gpu(shipped, the_gpu_kernels_conform);
    test_add_table(shipped, the_cases_cover_what_a_kernel_claims, processor_counts);
    test_add_table(flawed, a_flaw_is_caught_and_named, verdicts);
    tcase_add_test(flawed, a_crash_or_a_hang_costs_only_its_kernel);
    test_add_table(flawed, a_failure_is_small_and_its_command_repeats_it, failures);
    test_add_table(flawed, a_plugin_that_dies_as_it_loads_is_reported, fatal_entries);
    tcase_add_test(flawed, a_gpu_fault_and_an_early_start_are_caught_in_simulation);
    test_add_if(can_start_early, "a GPU of SM 90", flawed, an_early_start_is_caught_on_a_gpu, 1);
    test_add_table(flawed, nothing_to_check_is_a_failure, bad_requests);
    return suite;
}
