/* Faults of arithmetic that GEMM libraries are known for. Every kernel of the device meets every case that it takes. */
#include "tests/plugins/common/narrow_formats.h"
#include "tests/plugins/numerics/product.h"

enum { DEEP = 65536 };

PATTERN(alternating, column % 2 ? -1 : 1)
PATTERN(up_then_down, column < DEEP / 2 ? 1 : -1)
PATTERN(far_up_then_down, column < DEEP / 2 ? 64 : -64)
PATTERN(up_then_almost_down, column < DEEP / 2 ? 64 : column < DEEP - 1 ? -64 : -63)
PATTERN(large_first_column, column == 0 ? 256 : 1)
PATTERN(large_first_row, row == 0 ? 256 : 1)
PATTERN(identity, row == column)
PATTERN(e4m3_codes, narrow_value(&narrow_formats[2], (uint32_t)row))
PATTERN(e5m2_codes, narrow_value(&narrow_formats[3], (uint32_t)row))

/* A pair of types for each path that a kernel has. */
static const gemmux_type floating_types[][2] = {
    { GEMMUX_F16, GEMMUX_F16 },
    { GEMMUX_BF16, GEMMUX_BF16 },
    { GEMMUX_F32, GEMMUX_F32 },
    { GEMMUX_F64, GEMMUX_F64 },
    { GEMMUX_E4M3, GEMMUX_E4M3 },
    { GEMMUX_E5M2, GEMMUX_BF16 },
    { GEMMUX_C16, GEMMUX_C16 },
    { GEMMUX_CBF16, GEMMUX_C32 },
    { GEMMUX_C32, GEMMUX_C32 },
    { GEMMUX_C64, GEMMUX_C64 },
    { GEMMUX_PLANAR_F16, GEMMUX_PLANAR_F16 },
    { GEMMUX_PLANAR_BF16, GEMMUX_PLANAR_F32 },
    { GEMMUX_PLANAR_F32, GEMMUX_PLANAR_F32 },
    { GEMMUX_PLANAR_F64, GEMMUX_PLANAR_F64 },
};

static int count_faults_in_each_type(product_case row, gemmux_device_kind device)
{
    int faults = 0;

    for (int i = 0; i < TEST_COUNT(floating_types); i++) {
        row.in = floating_types[i][0];
        row.out = floating_types[i][1];
        faults += product_count_faults(&row, device);
    }
    return faults;
}

START_TEST(beta_of_zero_never_reads_c)
{
    static const int64_t sizes[][3] = { { 1, 1, 1 }, { 67, 35, 19 }, { 128, 128, 128 }, { 16, 16, DEEP } };
    int faults = 0;

    for (int i = 0; i < 2 * TEST_COUNT(sizes); i++) {
        const int64_t *size = sizes[i / 2];
        const double unused = i % 2 ? INFINITY : NAN;
        const product_case row = {
            .name = test_format("beta 0, C all %g, k %d", unused, (int)size[2]),
            .m = size[0],
            .n = size[1],
            .k = size[2],
            .a.real_at = size[2] == DEEP ? NULL : alternating, /* zeros are far quicker to lay out */
            .b.real = 2,
            .want.real = (double)(size[2] % 2 * 2),
            .c = { .real = unused, .imag = unused },
            .effort = size[2] == DEEP || i % 2 ? PRODUCT_ONE_ORDER : PRODUCT_IN_FULL,
        };
        faults += count_faults_in_each_type(row, _i);
    }
    ck_assert_int_eq(faults, 0);
}
END_TEST

#define NO_PRODUCT(result) .m = 33, .n = 17, .k = 9, VALUES(NAN, NAN, result), .alpha_less_one = -1

static const product_case without_a_product[] = {
    { "alpha 0, beta 2", NO_PRODUCT(6), .c.real = 3, .beta.real = 2 },
    { "alpha 0, beta 1", NO_PRODUCT(3), .c.real = 3, .beta.real = 1 },
    { "alpha 0, beta 1 keeps -0", .m = 64, .n = 32, .k = 1024, VALUES(NAN, NAN, -0.0), .alpha_less_one = -1,
      .c = { .real = -0.0, .imag = -0.0 }, .want.imag = -0.0, .beta.real = 1, .same_bits = true },
    { "alpha 0, beta 0", NO_PRODUCT(0), .c.real = NAN },
    { "k 0, beta 2", .m = 5, .n = 4, .want.real = 6, .c.real = 3, .beta.real = 2 },
    { "k 0, beta 0", .m = 5, .n = 4, .want.real = 0, .c.real = 3 },
};

static const product_case other_zeros[] = {
    { "alpha 0 spares the finite part", NO_PRODUCT(3), .in = GEMMUX_C32, .out = GEMMUX_C32, .c.real = 3,
      .c.imag = INFINITY, .beta.real = 1, .want.imag = INFINITY },
    { "alpha 0, with k to split", SHAPE(BF16, F32, 64, 32, 2048), VALUES(NAN, INFINITY, 6), .alpha_less_one = -1,
      .c.real = 3, .beta.real = 2 },
    { "k 0, bias and ReLU", SHAPE(F32, F32, 5, 4, 0), .want.real = 1, .c.real = 3, .bias.real = 1,
      .activation = GEMMUX_RELU },
    { "k 0, negative bias and ReLU", SHAPE(F16, F16, 5, 4, 0), .c.real = 3, .bias.real = -1,
      .activation = GEMMUX_RELU },
    { "k 0 in integers", SHAPE(I8, I32, 5, 4, 0), .want.real = 6, .c.real = 3, .beta.real = 2 },
    { "alpha 0, beta 1 in integers", SHAPE(I8, I32, 64, 32, 1024), VALUES(1, 1, 3), .alpha_less_one = -1, .c.real = 3,
      .beta.real = 1 },
    { "an imaginary alpha is not 0", SHAPE(PLANAR_F16, PLANAR_F32, 64, 32, 256), VALUES(1, 1, 3), .alpha_less_one = -1,
      .alpha_imag = 1, .c.real = 3, .beta.real = 1, .want.imag = 256 },
    { "m 0", SHAPE(F32, F32, 0, 4, 3), .beta.real = 2 },
    { "n 0", SHAPE(F16, F16, 5, 0, 3), .bias.real = 1 },
};

START_TEST(zeros_leave_out_what_they_multiply)
{
    int faults = product_count_all_faults(other_zeros, _i);

    for (int i = 0; i < TEST_COUNT(without_a_product); i++)
        faults += count_faults_in_each_type(without_a_product[i], _i);
    ck_assert_int_eq(faults, 0);
}
END_TEST

#define ALMOST_ONE VALUES(1 + 0x1p-20, 0, 1 + 0x1p-20), .b.real_at = identity, .needs_f32 = true

static const product_case sums[] = {
    { "partial sums pass the range of f16", SHAPE(F16, F16, 16, 16, DEEP), VALUES(0, 1, 0),
      .a.real_at = far_up_then_down },
    { "partial sums pass the precision of bf16", SHAPE(BF16, BF16, 16, 16, DEEP), VALUES(0, 1, 1),
      .a.real_at = up_then_almost_down },
    { "planar partial sums pass the range of f16", SHAPE(PLANAR_F16, PLANAR_F16, 16, 16, DEEP), VALUES(0, 1, 1),
      .a.real_at = up_then_almost_down, .effort = PRODUCT_TWO_ORDERS },
    { "alpha brings a sum back into range", SHAPE(F16, F16, 16, 16, 1024), VALUES(64, 64, 4096),
      .alpha_less_one = 0x1p-10 - 1 },
    { "fp8 sums are promoted", SHAPE(E4M3, F32, 64, 64, 16384), .a.real_at = large_first_column,
      .b.real_at = large_first_row, .want.real = 81919, .tolerance = 0.01, .effort = PRODUCT_TWO_ORDERS },
    { "127 by 127", SHAPE(I8, I32, 16, 16, 64), VALUES(127, 127, 1032256) },
    { "-128 by -128", SHAPE(I8, I32, 16, 16, 64), VALUES(-128, -128, 1048576) },
    { "-128 by 127", SHAPE(I8, I32, 16, 16, 64), VALUES(-128, 127, -1040384) },
    { "sums never pass through f32", SHAPE(I8, I32, 16, 16, 1041), VALUES(127, 127, 16790289) },
    { "nor do C and the bias", SHAPE(I8, I32, 16, 16, 1041), VALUES(1, 1, 16777217 + 33554435 + 1041),
      .c.real = 16777217, .beta.real = 1, .bias.real = 33554435 },
    { "f32 is not TF32", SHAPE(F32, F32, 512, 512, 512), ALMOST_ONE, .effort = PRODUCT_TWO_ORDERS },
    { "nor for few columns", SHAPE(F32, F32, 512, 16, 16), ALMOST_ONE },
    { "c32 is not TF32", SHAPE(C32, C32, 512, 512, 512), ALMOST_ONE, .effort = PRODUCT_TWO_ORDERS },
    { "f64 never passes through f32", SHAPE(F64, F64, 16, 16, 1024), VALUES(1 + 0x1p-40, 1, 1024 + 0x1p-30) },
    { "a small imaginary part survives", SHAPE(C32, C32, 16, 16, 64), VALUES(4096, 4096, 0x1p30), .a.imag = 0x1p-20,
      .want.imag = 0.25 },
};

START_TEST(sums_keep_their_precision)
{
    ck_assert_int_eq(product_count_all_faults(sums, _i), 0);
}
END_TEST

static const product_case conversions[] = {
    { "every e4m3 code", SHAPE(E4M3, F32, 256, 1, 1), .a.real_at = e4m3_codes, .b.real = 1,
      .want.real_at = e4m3_codes },
    { "every e5m2 code", SHAPE(E5M2, F32, 256, 1, 1), .a.real_at = e5m2_codes, .b.real = 1,
      .want.real_at = e5m2_codes },
    { "subnormal input", SHAPE(F16, F16, 8, 8, 1), VALUES(0x1p-24, 1024, 0x1p-14) },
    { "subnormal input", SHAPE(BF16, F32, 8, 8, 1), VALUES(0x1p-130, 0x1p100, 0x1p-30) },
    { "subnormal input", SHAPE(F32, F32, 8, 8, 1), VALUES(0x1p-149, 0x1p100, 0x1p-49), .needs_f32 = true },
    { "subnormal output", SHAPE(F16, F16, 8, 8, 1), VALUES(0x1p-12, 0x1p-12, 0x1p-24) },
    { "subnormal output", SHAPE(F32, F32, 8, 8, 1), VALUES(0x1p-100, 0x1p-40, 0x1p-140), .needs_f32 = true },
    { "257 rounds down", SHAPE(BF16, BF16, 8, 8, 257), VALUES(1, 1, 256) },
    { "259 rounds up", SHAPE(BF16, BF16, 8, 8, 259), VALUES(1, 1, 260) },
    { "the sum is not rounded before C is added", SHAPE(BF16, BF16, 8, 8, 257), VALUES(1, 1, 258), .c.real = 1,
      .beta.real = 1 },
    { "f16 overflows", SHAPE(F16, F16, 8, 8, 8), VALUES(-128, 64, -INFINITY) },
    { "e4m3 saturates", SHAPE(E4M3, E4M3, 16, 16, 16), VALUES(-8, 8, -448) },
};

START_TEST(conversions_are_exact)
{
    ck_assert_int_eq(product_count_all_faults(conversions, _i), 0);
}
END_TEST

#define ACTIVATION(kind, of, result)                                                                                   \
    {                                                                                                                  \
#kind " of " #of, SHAPE(F16, F16, 8, 8, 8), VALUES(of, 0.125, result), .activation = GEMMUX_##kind,            \
                                                                               .effort = PRODUCT_TWO_ORDERS            \
    }
#define FAR_FROM_THE_BEND(kind) ACTIVATION(kind, 40, 40), ACTIVATION(kind, 60000, 60000), ACTIVATION(kind, -60000, 0)

static const product_case epilogues[] = {
    { "the epilogue sees whole sums", SHAPE(F16, F16, 16, 16, DEEP), VALUES(0, 1, 3), .a.real_at = up_then_down,
      .bias.real = 3, .activation = GEMMUX_RELU },
    { "the epilogue sees whole sums", SHAPE(F32, F32, 16, 16, DEEP), VALUES(0, 1, 5), .a.real_at = up_then_down,
      .bias.real = 3, .c.real = 2, .beta.real = 1, .activation = GEMMUX_RELU, .effort = PRODUCT_TWO_ORDERS },
    ACTIVATION(GELU_TANH, 11, 11),
    ACTIVATION(GELU_TANH, -14, 0),
    ACTIVATION(GELU_ERF, 11, 11),
    ACTIVATION(GELU_ERF, -14, 0),
    FAR_FROM_THE_BEND(GELU_TANH),
    FAR_FROM_THE_BEND(GELU_ERF),
    FAR_FROM_THE_BEND(SILU),
    { "GELU of a number whose cube overflows", SHAPE(BF16, BF16, 8, 8, 8), VALUES(0x1p100, 0.125, 0x1p100),
      .activation = GEMMUX_GELU_TANH },
};

START_TEST(epilogue_comes_last_and_never_overflows)
{
    ck_assert_int_eq(product_count_all_faults(epilogues, _i), 0);
}
END_TEST

/* A is all 1 + 2i and B all 3 + 4i. The ragged size has alpha = 2 + i, beta = 1 - i and C = 5 + 3i as well. */
static int count_wrong_conjugations(const gemmux_type types[2], gemmux_device_kind device)
{
    static const gemmux_scalar products[] = { { -320, 640 }, { 704, -128 }, { 704, 128 }, { -320, -640 } };
    int faults = 0;

    for (int which = 0; which < TEST_COUNT(products); which++) {
        const gemmux_scalar sum = products[which];
        product_case row = {
            .name = test_format("conjugation %d", which),
            .in = types[0],
            .out = types[1],
            .m = 64,
            .n = 64,
            .k = 64,
            .a = { .real = 1, .imag = 2 },
            .b = { .real = 3, .imag = 4 },
            .want = { .real = sum.real, .imag = sum.imag },
            .a_flags = which & 1 ? GEMMUX_CONJUGATE : 0,
            .b_flags = which & 2 ? GEMMUX_CONJUGATE : 0,
        };
        faults += product_count_faults(&row, device);
        row.m = 5;
        row.n = 3;
        row.alpha_less_one = row.alpha_imag = 1;
        row.beta = (gemmux_scalar){ 1, -1 };
        row.c = (array_fill){ .real = 5, .imag = 3 };
        row.want = (array_fill){ .real = 2 * sum.real - sum.imag + 8, .imag = sum.real + 2 * sum.imag - 2 };
        faults += product_count_faults(&row, device);
    }
    return faults;
}

START_TEST(either_input_can_be_conjugated)
{
    int faults = 0;

    for (int i = 0; i < TEST_COUNT(floating_types); i++)
        if (gemmux_type_is_complex(floating_types[i][0]))
            faults += count_wrong_conjugations(floating_types[i], _i);
    ck_assert_int_eq(faults, 0);
}
END_TEST

Suite *numerics_suite(void)
{
    Suite *suite = suite_create("numerics");
    TCase *scalars = test_case(suite, "scalars"), *precision = test_case(suite, "precision");
    product_add_test(scalars, beta_of_zero_never_reads_c);
    product_add_test(scalars, zeros_leave_out_what_they_multiply);
    product_add_test(precision, sums_keep_their_precision);
    product_add_test(precision, conversions_are_exact);
    product_add_test(precision, epilogue_comes_last_and_never_overflows);
    product_add_test(precision, either_input_can_be_conjugated);
    return suite;
}
