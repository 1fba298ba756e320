/* Which of the simt plugin's kernels its estimates choose, on made-up GPUs. `gemmux check` tests what they compute. */
#include "tests/support/support.h"

#define SIZES(m, n, k) "--m", #m, "--n", #n, "--k", #k

#ifdef TEST_WITH_CUDA
enum { HAS_PLUGIN = 1 };
#else
enum { HAS_PLUGIN = 0 };
#endif

static const struct {
    const char *name, *sm, *arguments[12], *kernel;
    bool splits;
} choices[] = {
    { "large", "90", { SIZES(8192, 8192, 8192) }, "simt/f32_256x128", false },
    { "large and odd", "90", { SIZES(8191, 8191, 8191), "--trans", "TT" }, "simt/f32_256x128", false },
    { "small", "90", { SIZES(100, 100, 100) }, "simt/f32_32x32", false },
    { "few rows", "90", { SIZES(30, 30000, 2000) }, "simt/f32_32x128", false },
    { "few columns", "90", { SIZES(30000, 30, 2000) }, "simt/f32_128x32", false },
    { "deep", "90", { SIZES(128, 128, 100000) }, "simt/f32_", true },
    { "deep, no workspace", "90", { SIZES(128, 128, 100000), "--workspace", "0" }, "simt/f32_", false },
    { "complex", "80", { SIZES(8192, 8192, 8192), "--in", "c32", "--trans", "CN" }, "simt/c32_128x128", false },
    { "f64 on few lanes", "86", { SIZES(4096, 4096, 4096), "--in", "f64" }, "simt/f64_64x64", false },
    { "many tiny", "90", { SIZES(5, 7, 3), "--batch", "100000" }, "simt/tiny", false },
    { "many tiny complex", "89", { SIZES(12, 12, 12), "--batch", "100000", "--in", "c64" }, "simt/tiny", false },
    { "few but deep", "90", { SIZES(8, 8, 50000), "--batch", "4" }, "simt/f32_32x32", true },
    { "another output", "90", { SIZES(512, 512, 512), "--out", "f16" }, "simt/general", false },
    { "no asynchronous copies", "75", { SIZES(512, 512, 512) }, "simt/general", false },
};

START_TEST(estimates_choose_the_kernel_made_for_the_problem)
{
    enum { FIXED = 6 };
    const char *argv[FIXED + TEST_COUNT(choices->arguments) + 1] = {
        test_build_path("bin/gemmux"), "explain", "--kernel", "simt/*", "--sm", choices[_i].sm
    };
    memcpy(argv + FIXED, choices[_i].arguments, sizeof choices->arguments);
    const test_output output = test_run_argv(argv);

    ck_assert_msg(output.status == 0, "%s: %s", choices[_i].name, output.err);
    test_assert_contains(choices[_i].name, output.out, test_format("kernel     %s", choices[_i].kernel));
    const bool needs_workspace = strstr(output.out, "workspace  0 bytes") == NULL;
    ck_assert_msg(needs_workspace == choices[_i].splits, "%s: %s", choices[_i].name, output.out);
}
END_TEST

Suite *simt_choice_suite(void)
{
    Suite *suite = suite_create("simt_choice");
    test_add_if(HAS_PLUGIN, "nvcc", test_case(suite, "choice"), estimates_choose_the_kernel_made_for_the_problem,
                TEST_COUNT(choices));
    return suite;
}
