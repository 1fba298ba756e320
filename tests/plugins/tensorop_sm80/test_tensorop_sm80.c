/* What the Ampere kernels accept and ask for, on made-up GPUs. `gemmux check` judges their results. */
#include "tests/support/support.h"

#include <stdlib.h>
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
    { "TF32 in its own layout", "*", "--sm 80 --in f32 --math tf32 --trans NT", "workspace  0 bytes" },
    { "unaligned f64 in its own layout", "f64_128x64", "--sm 90 --in f64 --align 8 --workspace 1",
      "kernel     tensorop_sm80/" },
    { "f64 GELU without workspace", "f64_64x64", "--sm 90 --in f64 --epilogue gelu --workspace 1",
      "its sums do not fit the workspace" },
    { "tall and thin without workspace", "f64_32x32", "--sm 90 --in f64 --m 32 --n 32 --k 1000000 --workspace 1",
      "workspace  0 bytes" },
    { "a triangle in place", "*", "--sm 90 --in f64 --with fill=lower --m 8192 --n 8192 --k 512",
      "workspace  0 bytes" },
    { "ragged on Turing", "ragged_*", "--sm 75 --in f16", "it needs SM 80 or later" },
    { "ragged in 99 KiB", "ragged_f16_128x64", "--sm 86 --in bf16 --out f32 --beta 1", "kernel     tensorop_sm80/" },
    { "ragged TF32 unasked", "ragged_*", "--sm 90 --in f32", "f32 needs the math mode tf32" },
    { "ragged from f16 to bf16", "ragged_*", "--sm 90 --in f16 --out bf16", "it has no loop for these types" },
    { "ragged and unaligned", "ragged_*", "--sm 90 --in f16 --trans NT --align 2 --lda 2049 --ldb 2051 --ldc 2053",
      "workspace  0 bytes" },
    { "ragged and half a c64 off", "ragged_*", "--sm 90 --in c64 --align 8", "pack A by columns" },
    { "ragged with columns 2 GiB apart", "ragged_*", "--sm 90 --in f64 --lda 268435456", "pack A by columns" },
    { "ragged Gram without workspace", "ragged_*", "--sm 90 --in f64 --trans TN --m 9 --n 9 --k 1000000 --workspace 1",
      "kernel     tensorop_sm80/ragged_f64_" },
};

static const char *explain(const char *kernel, const char *options)
{
    const char *sizes = strstr(options, "--m ") ? "" : "--m 2048 --n 2048 --k 512";
    const char *script = test_format("\"$0\" explain --kernel 'tensorop_sm80/%s' %s %s", kernel, sizes, options);
    return test_run("sh", "-c", script, test_build_path("bin/gemmux")).out;
}

START_TEST(offer_suits_the_gpu_and_the_problem)
{
    test_assert_contains(offers[_i].name, explain(offers[_i].kernel, offers[_i].options), offers[_i].expected);
}
END_TEST

/* The workspace holds one column of tiles for each split. How many splits is up to the cost model. */
static const struct {
    const char *name, *kernel, *options;
    int column_bytes, least, most;
} splits[] = {
    { "one tile is split until all 132 SMs have work", "f64_32x32",
      "--sm 90 --in f64 --trans TN --m 32 --n 32 --k 1000000", 32 * 32 * 8, 132, 1000000 / 32 },
    { "so is a triangle of three tiles", "f64_32x32",
      "--sm 90 --in f64 --trans TN --m 64 --n 64 --k 1000000 --with fill=upper", 64 * 64 * 8, 44, 1000000 / 32 },
    { "so is a ragged one", "ragged_f64_16x16", "--sm 90 --in f64 --trans TN --m 16 --n 16 --k 1000000", 16 * 16 * 8,
      128, 1000000 / 64 },
    /* Of 288 tiles, the 24 of the last column would make a third wave. Splitting all 12 columns would take 24 or more.
     */
    { "only a short last wave is split", "128x256", "--sm 90 --in bf16 --m 3072 --n 3072 --k 3072", 3072 * 256 * 4, 2,
      23 },
};

START_TEST(k_is_split_where_sms_would_be_idle)
{
    const char *line = strstr(explain(splits[_i].kernel, splits[_i].options), "workspace  ");
    ck_assert_ptr_nonnull(line);
    const long bytes = strtol(line + strlen("workspace"), NULL, 10), columns = bytes / splits[_i].column_bytes;
    ck_assert_msg(bytes % splits[_i].column_bytes == 0 && columns >= splits[_i].least && columns <= splits[_i].most,
                  "%s: %ld bytes", splits[_i].name, bytes);
}
END_TEST

/* The ragged kernels win by far on the first rows, and lose by far on the last. */
static const struct {
    const char *name, *options;
    bool is_ragged;
} choices[] = {
    { "attention's values", "--in f32 --math tf32 --trans NN --m 64 --n 577 --k 577 --batch 256", true },
    { "their gradient", "--in bf16 --trans NT --m 64 --n 1370 --k 1370 --batch 32", true },
    { "a short update", "--in c64 --trans NT --m 1657 --n 1657 --k 64 --beta 1", true },
    { "a thin Gram matrix", "--in c64 --trans CN --m 8 --n 8 --k 100000", true },
    { "a large unaligned cube", "--in f16 --m 4095 --n 4095 --k 4095", false },
    { "a large TF32 cube", "--in f32 --math tf32 --trans NT --m 4096 --n 4096 --k 4096", false },
};

START_TEST(hopper_takes_ragged_kernels_where_they_win)
{
    const char *script = test_format("\"$0\" explain --sm 90 %s", choices[_i].options);
    const char *report = test_run("sh", "-c", script, test_build_path("bin/gemmux")).out;
    const bool is_ragged = strstr(report, "kernel     tensorop_sm80/ragged_") != NULL;
    ck_assert_msg(is_ragged == choices[_i].is_ragged, "%s: %.300s", choices[_i].name, report);
}
END_TEST

Suite *tensorop_sm80_suite(void)
{
    Suite *suite = suite_create("tensorop_sm80");
    TCase *tcase = test_case(suite, "offers");
    const bool is_built = access(test_build_path("lib/gemmux/plugins/tensorop_sm80.so"), F_OK) == 0;
    test_add_if(is_built, "the CUDA plugins", tcase, offer_suits_the_gpu_and_the_problem, TEST_COUNT(offers));
    test_add_if(is_built, "the CUDA plugins", tcase, k_is_split_where_sms_would_be_idle, TEST_COUNT(splits));
    const bool has_hopper = is_built && access(test_build_path("lib/gemmux/plugins/tensorop_sm90.so"), F_OK) == 0;
    test_add_if(has_hopper, "the CUDA plugins", tcase, hopper_takes_ragged_kernels_where_they_win, TEST_COUNT(choices));
    return suite;
}
