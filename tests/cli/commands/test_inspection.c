/* gemmux info and gemmux explain. */
#include "tests/support/support.h"

#include <stdlib.h>
#include <unistd.h>

#define SIZES "--m", "7", "--n", "8", "--k", "8"

static void set_up(void)
{
    ck_assert(symlink(test_build_path("tests/doubles/picky.so"), test_temp_path("picky.so")) == 0);
    setenv("GEMMUX_PLUGIN_PATH", test_temp_path(""), 1);
    test_write_file("junk.so", "junk");
    test_write_file("mine.json",
                    "{\"version\": 1, \"rules\": [\n"
                    "{\"name\": \"wide\", \"when\": {\"n\": {\"min\": 9}}, \"use\": \"cpu/*\"},\n"
                    "{\"name\": \"a \\\"b\\\"\", \"when\": {\"device\": \"cpu\"}, \"use\": \"picky/*\"}]}");
}

static const struct {
    const char *arguments[14];
    int status;
    const char *says[5];
} commands[] = {
    { { "info", "--config", "mine.json" },
      0,
      { "junk: skipped: it is not a shared object", " cpu/portable, cpu/copy, cpu/quantize, cpu/dequantize\n",
        "\n  CPU          cpu: all types\n", "mine.json: 2 rules\n  shipped: " } },
    { { "info", "--verbose" },
      0,
      { "\n    cpu/copy  copies any",
        "      fail: whether to fail in prepare\n    picky/aligned  \n      the same params\n",
        "/cpu.so\n    types: f16" } },
    { { "info", "--config", "missing.json" }, 1, { "missing.json" } },
    { { "explain", SIZES, "--device", "cpu", "--config", "mine.json" },
      0,
      { "kernel     picky/tn", "pack A by rows", "wide (mine.json:2): n is 8", "tried\n  wide",
        "picky/interleaved and 1 more: does not implement f32" } },
    { { "explain", SIZES, "--device", "cpu", "--config", "mine.json", "--workspace", "0" },
      0,
      { "rule       cpu", "more workspace than the limit" } },
    { { "explain", SIZES, "--device", "cpu", "--config", "mine.json", "--json" },
      0,
      { "\"rule\": \"a \\\"b\\\"\",\n  \"kernel\": \"picky/tn\"" } },
    { { "explain", SIZES, "--device", "cpu", "--kernel", "cpu/portable" },
      0,
      { "rule       forced", "kernel     cpu/portable" } },
    { { "explain", SIZES, "--device", "cpu", "--in", "c64", "--trans", "cn" }, 0, { "cpu c64 CN 7x8x8, conjugation" } },
    { { "explain", SIZES, "--device", "cpu", "--out", "c32" }, 1, { "all real or all complex" } },
    { { "explain", SIZES, "--device", "cpu", "--with", "gated=a,ragged=n,batch=3" },
      0,
      { "3 groups along n", " gate\n" } },
    { { "explain", SIZES, "--with", "gated" }, 2, { "\"gated\" is not a workload's column followed by" } },
    { { "explain", SIZES, "--with", "fill=some" }, 2, { "fill is \"some\", which is not full, lower" } },
    { { "explain", SIZES, "--trans", "TX" }, 2, { "--trans is \"TX\"" } },
    { { "explain", SIZES, "--lda", "6" }, 2, { "--lda is 6" } },
    { { "explain", SIZES, "--sm", "hopper" }, 2, { "--sm is \"hopper\"" } },
    { { "explain", SIZES, "--sm", "90", "--device", "cpu" }, 2, { "--sm describes a GPU" } },
};

START_TEST(command_says_what_it_should)
{
    const char *argv[TEST_COUNT(commands->arguments) + 2] = { test_build_path("bin/gemmux") };
    memcpy(argv + 1, commands[_i].arguments, sizeof commands->arguments);
    const test_output output = test_run_argv(argv);
    ck_assert_msg(output.status == commands[_i].status, "status %d: %s", output.status, output.err);
    for (int i = 0; i < TEST_COUNT(commands->says) && commands[_i].says[i]; i++)
        test_assert_contains(argv[1], output.status == 0 ? output.out : output.err, commands[_i].says[i]);
}
END_TEST

/* The plugin lists its kernels in another order. */
START_TEST(winner_comes_first_and_the_rest_by_time)
{
    const char *out = test_gemmux("explain", SIZES, "--device", "cpu", "--config", "mine.json", "--verbose").out;
    test_assert_contains("verbose", out,
                         "(mine.json:3)\n"
                         "    10.0 us  picky/tn              chosen\n"
                         "    11.5 us  picky/aligned         slower\n"
                         "    11.8 us  picky/aligned_all     slower\n"
                         "    20.0 us  picky/single          slower\n"
                         "    30.0 us  picky/aligned_slowly  slower\n"
                         "    50.0 us  picky/vendor          slower\n"
                         "    picky/interleaved: does not implement f32\n"
                         "    picky/planar: does not implement f32\n");
}
END_TEST

START_TEST(long_path_with_spaces_is_not_wrapped)
{
    const char *name = "rules for the cluster in the basement, as tuned for the second half of the winter term.json";
    const char *path = test_write_file(name, "{\"version\": 1, \"rules\": [{\"use\": \"cpu/*\"}]}");
    setenv("GEMMUX_CONFIG", path, 1);
    test_assert_contains("info", test_gemmux("info").out, path);
    test_assert_contains("explain", test_gemmux("explain", SIZES, "--device", "cpu").out, path);
}
END_TEST

static const char *const spellings[] = { "90", "sm_90", "9.0", "90a", "compute_90" };

START_TEST(made_up_gpu_needs_no_driver)
{
    test_assert_contains(spellings[_i], test_gemmux("explain", SIZES, "--sm", spellings[_i]).out,
                         "H100 80GB HBM3, SM 90");
}
END_TEST

START_TEST(hopper_gets_its_kernels_unless_a_config_says_otherwise)
{
    test_write_file("simt.json", "{\"version\": 1, \"rules\": [{\"when\": {\"sm\": 90}, \"use\": \"simt/*\"}]}");
#define LARGE "explain", "--m", "4096", "--n", "4096", "--in", "bf16", "--trans", "TN", "--sm", "90", "--k"
    test_assert_contains("shipped", test_gemmux(LARGE, "4096").out, "kernel     tensorop_sm90/");
    test_assert_contains("unaligned", test_gemmux(LARGE, "4095").out, "pack A by rows");
    test_assert_contains("config", test_gemmux(LARGE, "4096", "--config", "simt.json").out, "kernel     simt/");
}
END_TEST

Suite *inspection_suite(void)
{
    Suite *suite = suite_create("inspection");
    TCase *tcase = test_case(suite, "inspection");
    tcase_add_checked_fixture(tcase, set_up, NULL);
    test_add_table(tcase, command_says_what_it_should, commands);
    tcase_add_test(tcase, winner_comes_first_and_the_rest_by_time);
    tcase_add_test(tcase, long_path_with_spaces_is_not_wrapped);
    test_add_table(tcase, made_up_gpu_needs_no_driver, spellings);
    test_add_if(access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0, "the CUDA plugins", tcase,
                hopper_gets_its_kernels_unless_a_config_says_otherwise, 1);
    return suite;
}
