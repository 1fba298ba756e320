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
    { "large", "90", { SIZES(8192, 8448, 8192) }, "simt/f32_256x128", false },
    { "large, with half a last wave", "90", { SIZES(8192, 8192, 8192) }, "simt/f32_256x128", true },
    { "large and odd", "90", { SIZES(8191, 8447, 8191), "--trans", "TT" }, "simt/f32_256x128", false },
    { "small", "90", { SIZES(200, 200, 300) }, "simt/f32_32x32", false },
    { "few rows", "90", { SIZES(30, 30000, 2000) }, "simt/f32_32x128", false },
    { "few columns", "90", { SIZES(30000, 30, 2000) }, "simt/f32_128x32", false },
    { "deep", "90", { SIZES(128, 128, 100000) }, "simt/f32_", true },
    { "deep, no workspace", "90", { SIZES(128, 128, 100000), "--workspace", "0" }, "simt/f32_", false },
    { "complex", "80", { SIZES(8192, 8192, 8192), "--in", "c32", "--trans", "CN" }, "simt/c32_128x128", false },
    { "f64 on few lanes", "86", { SIZES(4096, 4096, 4096), "--in", "f64" }, "simt/f64_64x64", false },
    { "many tiny", "90", { SIZES(11, 13, 9), "--batch", "100000" }, "simt/tiny", false },
    { "many tiny f16", "90", { SIZES(20, 20, 20), "--batch", "5000", "--in", "f16" }, "simt/tiny", false },
    { "tall and shallow", "90", { SIZES(50000, 69, 69), "--in", "c32" }, "simt/tiny", false },
    { "many vectors", "90", { SIZES(9, 1, 100), "--batch", "3000", "--in", "f64" }, "simt/gemv", false },
    { "one vector", "80", { SIZES(1001, 1, 2001), "--in", "c32" }, "simt/gemv", false },
    { "many tiny complex", "89", { SIZES(12, 12, 12), "--batch", "100000", "--in", "c64" }, "simt/tiny", false },
    { "few but deep", "90", { SIZES(12, 12, 50000), "--batch", "4" }, "simt/f32_32x32", true },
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

/* Whether simt/tiny agrees to multiply on the tensor cores. */
static const struct {
    const char *name, *sm, *type, *flag;
    bool agrees;
} tensor_cores[] = {
    { "f32 as f64", "90", "f32", NULL, true },
    { "c32 as c64", "80", "c32", NULL, true },
    { "f32 where f64 is slow", "89", "f32", NULL, false },
    { "c32 where f64 is slow", "86", "c32", NULL, false },
    { "f16 where f64 is slow", "89", "f16", NULL, true },
    { "batch invariance", "90", "f32", "--batch-invariant", false },
};

START_TEST(tiny_uses_tensor_cores_only_if_fast_and_allowed)
{
    const char *rules = test_write_file("rules.json", "{ \"version\": 1, \"rules\": [{ \"use\": \"simt/tiny\", "
                                                      "\"params\": { \"subtile\": 3 } }] }");
    const test_output output =
        test_run(test_build_path("bin/gemmux"), "explain", "--config", rules, SIZES(24, 24, 24), "--batch", "1000",
                 "--sm", tensor_cores[_i].sm, "--in", tensor_cores[_i].type, tensor_cores[_i].flag);

    test_assert_contains(tensor_cores[_i].name, output.out,
                         tensor_cores[_i].agrees ? "kernel     simt/tiny" : "no layout fits");
    ck_assert_msg(!strstr(output.out, "no layout fits") == tensor_cores[_i].agrees, "%s", tensor_cores[_i].name);
}
END_TEST

Suite *simt_choice_suite(void)
{
    Suite *suite = suite_create("simt_choice");
    test_add_if(HAS_PLUGIN, "nvcc", test_case(suite, "choice"), estimates_choose_the_kernel_made_for_the_problem,
                TEST_COUNT(choices));
    test_add_if(HAS_PLUGIN, "nvcc", test_case(suite, "params"), tiny_uses_tensor_cores_only_if_fast_and_allowed,
                TEST_COUNT(tensor_cores));
    return suite;
}
