/* Faults of layout that GEMM libraries are known for. Every kernel of the device meets every case that it takes. */
#include "tests/plugins/numerics/product.h"

#include <math.h>

#define WITH_C_AND_BIAS .c.real_at = product_integer, .beta.real = 1, .bias.real_at = product_integer

/* Each case of a table is run in each of a list of types, in and out, which GEMMUX_NO_TYPE ends. */
static int count_faults(const product_case *rows, int count, const gemmux_type (*types)[2], gemmux_device_kind device)
{
    int faults = 0;

    for (; (*types)[0] != GEMMUX_NO_TYPE; types++) {
        for (int i = 0; i < count; i++) {
            product_case row = rows[i];
            row.in = (*types)[0];
            row.out = (*types)[1];
            faults += product_count_faults(&row, device);
        }
    }
    return faults;
}

#define SIZE(rows, columns, depth) .m = (rows), .n = (columns), .k = (depth)
#define SAME(type)                                                                                                     \
    {                                                                                                                  \
        GEMMUX_##type, GEMMUX_##type                                                                                   \
    }
#define ASSERT_RIGHT(rows, ...)                                                                                        \
    ck_assert_int_eq(count_faults(rows, TEST_COUNT(rows), (const gemmux_type[][2]){ __VA_ARGS__, { 0 } }, _i), 0)

#define CUBE SIZE(128, 128, 128), SMALL_INTEGERS, WITH_C_AND_BIAS

static const product_case misaligned[] = {
    { "odd leading dimensions", SIZE(127, 105, 107), SMALL_INTEGERS, .a.ld = 129, .b.ld = 109, .c.ld = 129 },
    { "aligned", CUBE },
    { "A shifted", CUBE, .a.shift = 1 },
    { "B shifted", CUBE, .b.shift = 1 },
    { "C shifted", CUBE, .c.shift = 1 },
    { "bias shifted", CUBE, .bias.shift = 1 },
    { "few columns, all shifted", SIZE(128, 16, 512), SMALL_INTEGERS, WITH_C_AND_BIAS, .a.shift = 1, .b.shift = 3,
      .c.shift = 2, .bias.shift = 1, .effort = PRODUCT_TWO_ORDERS },
    { "only the first matrix aligned", SIZE(32, 32, 64), SMALL_INTEGERS, .batches = 3, .a.batch_stride = 2049,
      .b.batch_stride = 2050, .c.batch_stride = 1025, .effort = PRODUCT_TWO_ORDERS },
};

START_TEST(any_alignment_will_do)
{
    ASSERT_RIGHT(misaligned, SAME(F16), SAME(BF16), SAME(F32), { GEMMUX_E4M3, GEMMUX_BF16 }, { GEMMUX_I8, GEMMUX_I32 });
}
END_TEST

static const product_case ragged[] = {
    { "one element", SIZE(1, 1, 1), SMALL_INTEGERS },
    { "50 x 10 x 50", SIZE(50, 10, 50), SMALL_INTEGERS },
    { "7 x 13 x 5", SIZE(7, 13, 5), SMALL_INTEGERS, .c.real = 1, .beta.real = 2 },
    { "no padding after the last line", SIZE(33, 17, 41), SMALL_INTEGERS, .a.ld = 48, .b.ld = 48, .c.ld = 48 },
};

/* On a GPU, only a memory checker sees a read past the end. */
START_TEST(nothing_past_the_end_is_touched)
{
    ASSERT_RIGHT(ragged, SAME(F32), SAME(F64), SAME(BF16), SAME(C32), SAME(C64), SAME(PLANAR_F16),
                 { GEMMUX_I8, GEMMUX_I32 });
}
END_TEST

PATTERN(ones_above_nans, row == 0 ? 1 : NAN)
PATTERN(sums_above_nans, row == 0 ? 33 : NAN)
PATTERN(ones_before_nans, matrix == 0 ? 1 : NAN)
PATTERN(sums_before_nans, matrix == 0 ? 33 : NAN)

static const product_case padded[] = {
    { "NaN stays in its rows", SIZE(16, 64, 33), .a.real_at = ones_above_nans, .b.real = 1,
      .want.real_at = sums_above_nans },
    { "NaN stays in its matrices", SIZE(16, 64, 33), .batches = 2, .a.real_at = ones_before_nans,
      .b.real_at = ones_before_nans, .want.real_at = sums_before_nans, .effort = PRODUCT_TWO_ORDERS },
    { "the padding of A stays out", SIZE(16, 64, 33), VALUES(1, 1, 33), .a.ld = 40 },
    { "the padding of both stays out", SIZE(16, 64, 33), VALUES(1, 1, 33), .a.ld = 40, .b.ld = 72 },
    { "infinity meets no padding", SIZE(7, 5, 3), VALUES(INFINITY, 1, INFINITY) },
    { "a spare line of C is left alone", SIZE(64, 239, 64), SMALL_INTEGERS, .b.ld = 240, .c.ld = 240 },
};

START_TEST(padding_is_neither_read_nor_written)
{
    ASSERT_RIGHT(padded, SAME(F16), SAME(BF16), SAME(F32), SAME(F64), { GEMMUX_E5M2, GEMMUX_F32 });
}
END_TEST

PATTERN(its_number, (double)matrix)
PATTERN(its_number_times_32, 32 * (double)matrix)

#define BATCH SIZE(32, 32, 32), .batches = 32

static const product_case broadcast[] = {
    { "one A", BATCH, .a = { .real = 1, .batch_stride = ARRAY_SHARED }, .b.real_at = its_number,
      .want.real_at = its_number_times_32 },
    { "one B", BATCH, .b = { .real = 1, .batch_stride = ARRAY_SHARED }, .a.real_at = its_number,
      .want.real_at = its_number_times_32 },
    { "one of each", BATCH, SMALL_INTEGERS, .a.batch_stride = ARRAY_SHARED, .b.batch_stride = ARRAY_SHARED,
      .c.real_at = its_number, .beta.real = 1, .effort = PRODUCT_TWO_ORDERS },
};

START_TEST(batch_stride_of_zero_shares_a_matrix)
{
    ASSERT_RIGHT(broadcast, SAME(F16), SAME(F32), SAME(F64), SAME(C32), SAME(C64), SAME(PLANAR_BF16),
                 { GEMMUX_I8, GEMMUX_I32 });
}
END_TEST

#define SMALL SIZE(24, 24, 40), SMALL_INTEGERS, .c.real = 1, .beta.real = 1, .effort = PRODUCT_TWO_ORDERS
#define TILES SIZE(136, 136, 136), SMALL_INTEGERS, .effort = PRODUCT_TWO_ORDERS

static const product_case far_apart[] = {
    { "lines of A", SMALL, .a.ld = ARRAY_FAR },
    { "lines of B", SMALL, .b.ld = ARRAY_FAR },
    { "lines of C", SMALL, .c.ld = ARRAY_FAR },
    { "tiles of A", TILES, .a.ld = ARRAY_FAR },
    { "tiles of B", TILES, .b.ld = ARRAY_FAR },
    { "matrices of A", SMALL, .batches = 3, .a.batch_stride = ARRAY_FAR },
    { "matrices of B", SMALL, .batches = 3, .b.batch_stride = ARRAY_FAR },
    { "matrices of C", SMALL, .batches = 3, .c.batch_stride = ARRAY_FAR },
};

START_TEST(offsets_pass_32_bits)
{
    const product_case batch = { "a batch stride of 2^31 + 16", SHAPE(I8, I32, 16, 16, 16), SMALL_INTEGERS,
                                 .batches = 3, .a.batch_stride = (INT64_C(1) << 31) + 16 };

    ck_assert_int_eq(product_count_faults(&batch, _i), 0);
    ASSERT_RIGHT(far_apart, SAME(BF16), SAME(F32), SAME(F64), SAME(C32), SAME(PLANAR_F16), { GEMMUX_E4M3, GEMMUX_F16 });
}
END_TEST

Suite *addressing_suite(void)
{
    Suite *suite = suite_create("addressing");
    TCase *near = test_case(suite, "near");
    product_add_test(near, any_alignment_will_do);
    product_add_test(near, padding_is_neither_read_nor_written);
    product_add_test(near, batch_stride_of_zero_shares_a_matrix);
    product_add_test(test_case(suite, "ends"), nothing_past_the_end_is_touched);
    product_add_test(test_case(suite, "far"), offsets_pass_32_bits);
    return suite;
}
