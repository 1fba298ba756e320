/* What the Ampere kernels accept and ask for, on made-up GPUs. `gemmux check` judges their results. */
#include "tests/support/support.h"

#include <unistd.h>

static const struct {
    const char *name, *kernel, *options, *expected;
} offers[] = {
    { "Turing", "64x64", "--sm 75 --in f16", "it needs SM 80 or later" },
    { "FP8 on Ampere", "fp8_*", "--sm 86 --in e4m3 --trans TN", "it needs SM 89 or later" },
    { "mixed FP8 on Ada", "fp8_*", "--sm 89 --in e4m3 --in-b e5m2 --trans TN", "kernel     tensorop_sm80/fp8_" },
    { "largest tile on A100", "128x256", "--sm 80 --in bf16", "kernel     tensorop_sm80/128x256" },
    { "largest tile in 99 KiB", "128x256", "--sm 86 --in bf16", "too little shared memory" },
    { "large tile in 99 KiB", "128x128", "--sm 86 --in bf16", "kernel     tensorop_sm80/128x128" },
    { "f64 in 99 KiB", "f64_128x64", "--sm 89 --in f64", "kernel     tensorop_sm80/f64_128x64" },
    { "a future GPU", "*", "--sm 150 --in c64 --trans CT", "kernel     tensorop_sm80/c64_" },
    { "TF32 unasked", "128x128", "--sm 80 --in f32", "f32 needs the math mode tf32" },
    { "TF32 in its own layout", "*", "--sm 80 --in f32 --math tf32 --trans NT", "steps\n  multiply" },
    { "unaligned f64 in its own layout", "f64_128x64", "--sm 90 --in f64 --align 8 --workspace 1",
      "kernel     tensorop_sm80/" },
    { "f64 GELU without workspace", "f64_64x64", "--sm 90 --in f64 --epilogue gelu --workspace 1",
      "its sums do not fit the workspace" },
    /* 132 multiprocessors have 4 blocks each, and each block leaves 32 x 32 doubles. */
    { "tall and thin", "f64_32x32", "--sm 90 --in f64 --trans TN --m 32 --n 32 --k 1000000",
      "workspace  4325376 bytes" },
    { "tall and thin without workspace", "f64_32x32", "--sm 90 --in f64 --m 32 --n 32 --k 1000000 --workspace 1",
      "workspace  0 bytes" },
    /* Of 288 tiles, the 24 of the last column make a third wave: 3072 x 256 floats in 5 parts. */
    { "a short last wave", "128x256", "--sm 90 --in bf16 --m 3072 --n 3072 --k 3072", "workspace  15728640 bytes" },
};

START_TEST(offer_suits_the_gpu_and_the_problem)
{
    const char *sizes = strstr(offers[_i].options, "--m ") ? "" : "--m 2048 --n 2048 --k 512";
    const test_output output = test_run(
        "sh", "-c",
        test_format("\"$0\" explain --kernel 'tensorop_sm80/%s' %s %s", offers[_i].kernel, sizes, offers[_i].options),
        test_build_path("bin/gemmux"));
    test_assert_contains(offers[_i].name, output.out, offers[_i].expected);
}
END_TEST

Suite *tensorop_sm80_suite(void)
{
    Suite *suite = suite_create("tensorop_sm80");
    test_add_if(access(test_build_path("lib/gemmux/plugins/tensorop_sm80.so"), F_OK) == 0, "the CUDA plugins",
                test_case(suite, "offers"), offer_suits_the_gpu_and_the_problem, TEST_COUNT(offers));
    return suite;
}
