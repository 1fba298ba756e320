/* Which kernel the shipped rules give the layers of language models, on made-up GPUs. */
#include "bench/workload/workload.h"
#include "dispatcher/dropin/serve/settings.h"
#include "tests/dispatcher/support/fixtures.h"

#include <unistd.h>

#define COLUMNS "in,in_b,out,trans,m,n,k,batch,ragged,blocks_a,blocks_b,gated,epilogue,aux,d_sum\n"
#define BF16 "bf16,bf16,bf16,"
#define INT4 "u4b8,bf16,bf16,TN,"
#define FP8 "e4m3,e4m3,bf16,TN,"
#define FP8_BLOCKS ",f32 128x128,f32 128x1"

enum { DROP_IN = -90 };

static const struct {
    int sm;
    const char *row, *kernel; /* how its name starts */
} choices[] = {
    { 90, BF16 "TN,2048,16384,1024,64,n", "layer_sm90/f16_128xN" },
    { 90, BF16 "NN,2048,16384,1024,64,n", "layer_sm90/f16_128xN" },
    { 90, BF16 "NT,2048,1024,16384,64,k", "layer_sm90/f16_256x128" },
    { 80, BF16 "TN,2048,16384,1024,64,n", "layer_sm80/128x128" },
    { 80, BF16 "NT,2048,1024,16384,64,k", "layer_sm80/128x128" },
    { 89, BF16 "TN,2048,8,1024,64,n", "layer_sm80/direct" },
    { 90, "f64,f64,f64,TN,256,1024,256,8,n", "simt/extended" },
    { 90, BF16 "TN,8192,2048,4096,1,,,,a,silu", "layer_sm90/f16_128xN" },
    { 90, FP8 "8192,4096,4096,1," FP8_BLOCKS, "layer_sm90/fp8_256x128" },
    { 90, FP8 "2048,4,8192,1," FP8_BLOCKS, "layer_sm90/fp8_128xN" },
    { 90, INT4 "5120,1,5120,1,,bf16 1x128", "layer_sm80/direct" },
    { 86, INT4 "5120,1,5120,1,,bf16 1x128", "layer_sm80/direct" },
    { 90, INT4 "16384,96,5120,1,,bf16 1x128", "layer_sm90/narrow_128xN" },
    { 90, INT4 "5120,16384,5120,1,,bf16 1x128", "tensorop_sm90/" },
    { 90, BF16 "TN,4096,8192,4096,1,,,,,bias_gelu,save", "tensorop_sm90/lean_paced_" },
    { 90, BF16 "TN,3072,256,1024,1,,,,,bias_gelu,save", "layer_sm90/f16_128xN" },
    { 90, BF16 "TN,4096,8192,1024,1,,,,a,silu,save", "layer_sm90/f16_128xN" },
    { 90, BF16 "TN,4096,8,4096,1,,,,,bias_gelu,residual", "layer_sm80/direct" },
    { 86, BF16 "TN,4096,8,4096,1,,,,a,silu,save", "layer_sm80/direct" },
    { 90, BF16 "NT,1024,4096,8192,1,,,,,,,b", "layer_sm90/f16_256x128" },
    { DROP_IN, BF16 "NN,4096,8192,1024,1,,,,,gelu,derivative,d", "tensorop_sm90/lean_paced_128xN" },
    { DROP_IN, BF16 "NN,4096,16,1024,1,,,,,gelu,derivative,d", "decline" },
    { DROP_IN, BF16 "NT,4096,8192,1024,1,,,,,gelu,derivative,a", "decline" },
    { DROP_IN, BF16 "NT,1024,4096,8192,1,,,,,,,a", "decline" },
    { DROP_IN, FP8 "8192,4096,4096,1," FP8_BLOCKS, "layer_sm90/fp8_256x128" },
    { DROP_IN, "e4m3,e5m2,bf16,TN,8192,4096,4096,1," FP8_BLOCKS, "decline" },
};

START_TEST(layer_gets_its_kernel)
{
    bench_workload workload;
    const char *path = test_write_file("layer.csv", test_format(COLUMNS "%s\n", choices[_i].row));
    ck_assert_msg(bench_workload_load(path, &workload), "%s", bench_error());
    const gemmux_problem problem = bench_row_problem(workload.rows, GEMMUX_DEVICE_CUDA);
    gemmux_context *ctx = fixture_context((gemmux_context_options){ 0 });
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_explanation *explanation = NULL;

    assert_ok(gemmux_device_typical(choices[_i].sm == DROP_IN ? 90 : choices[_i].sm, &device));
    if (choices[_i].sm == DROP_IN)
        gemmux_dropin_front_cublas(ctx);
    assert_ok(gemmux_explain(ctx, &problem, NULL, &device, &explanation));
    test_assert_contains(choices[_i].row, explanation->kernel ? explanation->kernel : "", choices[_i].kernel);
}
END_TEST

Suite *layer_choice_suite(void)
{
    Suite *suite = suite_create("layer_choice");
    const bool is_built = access(test_build_path("lib/gemmux/plugins/layer_sm90.so"), F_OK) == 0;
    test_add_if(is_built, "the CUDA plugins", test_case(suite, "choice"), layer_gets_its_kernel, TEST_COUNT(choices));
    return suite;
}
