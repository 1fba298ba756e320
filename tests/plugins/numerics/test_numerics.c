/* Faults of arithmetic that GEMM libraries are known for. Every kernel of the device meets every case that it takes. */
#include "bench/gpu.h"
#include "tests/plugins/common/narrow_formats.h"
#include "tests/plugins/numerics/product.h"
#include "tests/support/support.h"

enum { DEEP = 65536 };

#define SHAPE(from, to, rows, columns, depth)                                                                          \
    .in = GEMMUX_##from, .out = GEMMUX_##to, .m = (rows), .n = (columns), .k = (depth)
#define VALUES(of_a, of_b, result) .a.real = (of_a), .b.real = (of_b), .want.real = (result)

/* Declares a function of an element's place. */
#define PATTERN(name, value)                                                                                           \
    static double name(int64_t row, int64_t column)                                                                    \
    {                                                                                                                  \
        (void)row;                                                                                                     \
        (void)column;                                                                                                  \
        return (value);                                                                                                \
    }

PATTERN(alternating, column % 2 ? -1 : 1)
PATTERN(up_then_down, column < DEEP / 2 ? 1 : -1)
PATTERN(up_then_almost_down, column < DEEP / 2 ? 64 : column < DEEP - 1 ? -64 : -63)
PATTERN(large_first_column, column == 0 ? 256 : 1)
PATTERN(large_first_row, row == 0 ? 256 : 1)
PATTERN(identity, row == column)
PATTERN(ones_above_nans, row == 0 ? 1 : NAN)
PATTERN(sums_above_nans, row == 0 ? 33 : NAN)
PATTERN(e4m3_codes, narrow_value(&narrow_formats[2], (uint32_t)row))
/* Storing an infinity would saturate it. */
PATTERN(e5m2_codes, row % 128 == 0x7C ? 0 : narrow_value(&narrow_formats[3], (uint32_t)row))

static const product_case cases[] = {
    { "alpha 0, beta 2", SHAPE(F32, F32, 33, 17, 9), VALUES(NAN, NAN, 6), .alpha_less_one = -1, .c.real = 3,
      .beta.real = 2 },
    { "alpha 0, beta 1", SHAPE(BF16, BF16, 33, 17, 9), VALUES(NAN, NAN, 3), .alpha_less_one = -1, .c.real = 3,
      .beta.real = 1 },
    { "alpha 0, beta 0", SHAPE(F64, F64, 33, 17, 9), VALUES(NAN, NAN, 0), .alpha_less_one = -1, .c.real = NAN },
    { "alpha 0 spares the finite part", SHAPE(C32, C32, 33, 17, 9), VALUES(NAN, NAN, 3), .alpha_less_one = -1,
      .c = { 3, INFINITY, NULL }, .beta.real = 1, .want.imag = INFINITY },
    { "k 0, beta 2", SHAPE(F32, F32, 5, 4, 0), .want.real = 6, .c.real = 3, .beta.real = 2 },
    { "k 0, beta 0", SHAPE(F16, F16, 5, 4, 0), .want.real = 0, .c.real = 3 },
    { "k 0, bias and ReLU", SHAPE(F32, F32, 5, 4, 0), .want.real = 1, .c.real = 3, .bias = 1,
      .activation = GEMMUX_RELU },

    { "f16 partial sums pass its range", SHAPE(F16, F16, 16, 16, DEEP), VALUES(0, 64, 0), .a.real_at = up_then_down },
    { "bf16 partial sums pass its precision", SHAPE(BF16, BF16, 16, 16, DEEP), VALUES(0, 1, 1),
      .a.real_at = up_then_almost_down },
    { "fp8 sums are promoted", SHAPE(E4M3, F32, 64, 64, 16384), .a.real_at = large_first_column,
      .b.real_at = large_first_row, .want.real = 81919, .tolerance = 0.01 },
    { "i8 127 by 127", SHAPE(I8, I32, 16, 16, 64), VALUES(127, 127, 1032256) },
    { "i8 -128 by -128", SHAPE(I8, I32, 16, 16, 64), VALUES(-128, -128, 1048576) },
    { "i8 -128 by 127", SHAPE(I8, I32, 16, 16, 64), VALUES(-128, 127, -1040384) },
    { "i8 sums never pass through f32", SHAPE(I8, I32, 16, 16, 1041), VALUES(127, 127, 16790289) },
    { "f32 is not TF32", SHAPE(F32, F32, 512, 512, 512), VALUES(1 + 0x1p-20, 0, 1 + 0x1p-20), .b.real_at = identity },
    { "c32 is not TF32", SHAPE(C32, C32, 512, 512, 512), VALUES(1 + 0x1p-20, 0, 1 + 0x1p-20), .b.real_at = identity },
    { "a small imaginary part survives", SHAPE(C32, C32, 16, 16, 64), VALUES(4096, 4096, 0x1p30), .a.imag = 0x1p-20,
      .want.imag = 0.25 },
    { "NaN stays in its rows", SHAPE(BF16, BF16, 16, 64, 33), .a.real_at = ones_above_nans, .b.real = 1,
      .want.real_at = sums_above_nans },
    { "infinity meets no padding", SHAPE(F32, F32, 7, 5, 3), VALUES(INFINITY, 1, INFINITY) },

    { "every e4m3 code", SHAPE(E4M3, F32, 256, 1, 1), .a.real_at = e4m3_codes, .b.real = 1,
      .want.real_at = e4m3_codes },
    { "every e5m2 code", SHAPE(E5M2, F32, 256, 1, 1), .a.real_at = e5m2_codes, .b.real = 1,
      .want.real_at = e5m2_codes },
    { "f16 subnormal input", SHAPE(F16, F16, 8, 8, 1), VALUES(0x1p-24, 1024, 0x1p-14) },
    { "f32 subnormal output", SHAPE(F32, F32, 8, 8, 1), VALUES(0x1p-100, 0x1p-40, 0x1p-140) },
    { "bf16 257 rounds down", SHAPE(BF16, BF16, 8, 8, 257), VALUES(1, 1, 256) },
    { "bf16 259 rounds up", SHAPE(BF16, BF16, 8, 8, 259), VALUES(1, 1, 260) },

    { "the epilogue sees whole sums", SHAPE(F16, F16, 16, 16, DEEP), VALUES(0, 1, 3), .a.real_at = up_then_down,
      .bias = 3, .activation = GEMMUX_RELU },
    { "GELU of 11", SHAPE(F16, F16, 8, 8, 8), VALUES(11, 0.125, 11), .activation = GEMMUX_GELU_TANH },
    { "GELU of 60000", SHAPE(F16, F16, 8, 8, 8), VALUES(60000, 0.125, 60000), .activation = GEMMUX_GELU_TANH },
    { "GELU of -14", SHAPE(F16, F16, 8, 8, 8), VALUES(-14, 0.125, 0), .activation = GEMMUX_GELU_ERF },
    { "GELU of -60000", SHAPE(F16, F16, 8, 8, 8), VALUES(-60000, 0.125, 0), .activation = GEMMUX_GELU_TANH },

    { "a batch stride past 32 bits", SHAPE(I8, I32, 16, 16, 16), VALUES(2, -2, -64), .batches = 3,
      .a_batch_stride = (INT64_C(1) << 31) + 16, .only = "*" },
};

#define ADDS_ONCE(depth) VALUES(1, 1, (depth) + 3), .c.real = 3, .beta.real = 1

static const product_case past_grid_limits[] = {
    { "65537 matrices", SHAPE(F16, F16, 8, 8, 8), ADDS_ONCE(8), .batches = 65537, .only = "*" },
    { "65536 tall matrices", SHAPE(F32, F32, 225, 1, 4), ADDS_ONCE(4), .batches = 65536, .only = "*" },
    { "more tiles than blocks", SHAPE(F32, F32, 2, 2, 2), ADDS_ONCE(2), .batches = 1100000, .only = "simt/*" },
    { "16777217 columns", SHAPE(F32, F32, 2, 16777217, 2), ADDS_ONCE(2), .only = "simt/*" },
    { "16777217 rows", SHAPE(F32, F32, 16777217, 2, 2), ADDS_ONCE(2), .only = "simt/*" },
};

static const gemmux_type floating_types[] = { GEMMUX_F16, GEMMUX_BF16, GEMMUX_F32,
                                              GEMMUX_F64, GEMMUX_C32,  GEMMUX_PLANAR_F16 };

static int count_reads_of_unused_c(gemmux_type type, gemmux_device_kind device)
{
    static const int64_t sizes[][3] = { { 1, 1, 1 }, { 67, 35, 19 }, { 128, 128, 128 }, { 16, 16, DEEP } };
    int faults = 0;

    for (int i = 0; i < TEST_COUNT(sizes); i++) {
        const product_case row = {
            .name = test_format("beta 0, %s, k %d", gemmux_type_name(type), (int)sizes[i][2]),
            .in = type,
            .out = type,
            .m = sizes[i][0],
            .n = sizes[i][1],
            .k = sizes[i][2],
            .a.real_at = alternating,
            .b.real = 2,
            .want.real = (double)(sizes[i][2] % 2 * 2),
            .c = { NAN, INFINITY, NULL },
            .only = sizes[i][2] == DEEP ? "*" : NULL,
        };
        faults += product_count_faults(&row, device);
    }
    return faults;
}

static const gemmux_type complex_types[][2] = {
    { GEMMUX_C16, GEMMUX_C16 },
    { GEMMUX_CBF16, GEMMUX_C32 },
    { GEMMUX_C32, GEMMUX_C32 },
    { GEMMUX_C64, GEMMUX_C64 },
    { GEMMUX_PLANAR_F16, GEMMUX_PLANAR_F16 },
    { GEMMUX_PLANAR_BF16, GEMMUX_PLANAR_F32 },
    { GEMMUX_PLANAR_F32, GEMMUX_PLANAR_F32 },
    { GEMMUX_PLANAR_F64, GEMMUX_PLANAR_F64 },
};

/* A is all 1 + 2i and B all 3 + 4i. The ragged size has alpha = 2 + i, beta = 1 - i and C = 5 + 3i as well. */
static int count_wrong_conjugations(const gemmux_type types[2], gemmux_device_kind device)
{
    static const gemmux_scalar sums[] = { { -320, 640 }, { 704, -128 }, { 704, 128 }, { -320, -640 } };
    int faults = 0;

    for (int which = 0; which < TEST_COUNT(sums); which++) {
        const gemmux_scalar sum = sums[which];
        product_case row = {
            .name = test_format("%s, conjugation %d", gemmux_type_name(types[0]), which),
            .in = types[0],
            .out = types[1],
            .m = 64,
            .n = 64,
            .k = 64,
            .a = { 1, 2, NULL },
            .b = { 3, 4, NULL },
            .want = { sum.real, sum.imag, NULL },
            .a_flags = which & 1 ? GEMMUX_CONJUGATE : 0,
            .b_flags = which & 2 ? GEMMUX_CONJUGATE : 0,
        };
        faults += product_count_faults(&row, device);
        row.m = 5;
        row.n = 3;
        row.alpha_less_one = row.alpha_imag = 1;
        row.beta = (gemmux_scalar){ 1, -1 };
        row.c = (product_fill){ 5, 3, NULL };
        row.want = (product_fill){ 2 * sum.real - sum.imag + 8, sum.real + 2 * sum.imag - 2, NULL };
        faults += product_count_faults(&row, device);
    }
    return faults;
}

START_TEST(cpu_gives_the_known_result)
{
    ck_assert_msg(product_count_faults(&cases[_i], GEMMUX_DEVICE_CPU) == 0, "%s", cases[_i].name);
}
END_TEST

START_TEST(cpu_never_reads_c_for_a_beta_of_zero)
{
    ck_assert_int_eq(count_reads_of_unused_c(floating_types[_i], GEMMUX_DEVICE_CPU), 0);
}
END_TEST

START_TEST(cpu_conjugates)
{
    ck_assert_int_eq(count_wrong_conjugations(complex_types[_i], GEMMUX_DEVICE_CPU), 0);
}
END_TEST

START_TEST(gpu_gives_all_the_known_results)
{
    int faults = 0;

    ck_assert_msg(bench_gpu_open(), "%s", bench_error());
    for (int i = 0; i < TEST_COUNT(cases); i++)
        faults += product_count_faults(&cases[i], GEMMUX_DEVICE_CUDA);
    for (int i = 0; i < TEST_COUNT(floating_types); i++)
        faults += count_reads_of_unused_c(floating_types[i], GEMMUX_DEVICE_CUDA);
    for (int i = 0; i < TEST_COUNT(complex_types); i++)
        faults += count_wrong_conjugations(complex_types[i], GEMMUX_DEVICE_CUDA);
    ck_assert_int_eq(faults, 0);
}
END_TEST

START_TEST(gpu_passes_the_limits_of_a_grid)
{
    int faults = 0;

    ck_assert_msg(bench_gpu_open(), "%s", bench_error());
    for (int i = 0; i < TEST_COUNT(past_grid_limits); i++)
        faults += product_count_faults(&past_grid_limits[i], GEMMUX_DEVICE_CUDA);
    ck_assert_int_eq(faults, 0);
}
END_TEST

Suite *numerics_suite(void)
{
    Suite *suite = suite_create("numerics");
    TCase *tcase = test_case(suite, "numerics");
    test_add_table(tcase, cpu_gives_the_known_result, cases);
    test_add_table(tcase, cpu_never_reads_c_for_a_beta_of_zero, floating_types);
    test_add_table(tcase, cpu_conjugates, complex_types);
    test_add_gpu(tcase, gpu_gives_all_the_known_results);
    test_add_gpu(tcase, gpu_passes_the_limits_of_a_grid);
    return suite;
}
