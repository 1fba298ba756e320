/* Sizes past what 32 bits or a grid can count. Every kernel of the device meets every case that it takes. */
#include "tests/plugins/numerics/product.h"

#include <unistd.h>

#define PAST_31_BITS ((INT64_C(1) << 31) + 8)

static const product_case huge[] = {
    { "46341 squared", SHAPE(BF16, BF16, 46341, 46341, 8), VALUES(1, 1, 8), .effort = PRODUCT_NO_PARAMS },
    { "2^31 rows", SHAPE(BF16, BF16, PAST_31_BITS, 1, 1), VALUES(2, 3, 6), .effort = PRODUCT_BY_PLUGIN },
};

START_TEST(gpu_fills_more_than_2_to_the_31_elements)
{
    ck_assert_int_eq(product_count_all_faults(huge, GEMMUX_DEVICE_CUDA), 0);
}
END_TEST

/* This writes 4 GB, so a small machine makes do with the sparse cases of the suite "addressing". */
START_TEST(cpu_fills_more_than_2_to_the_31_elements)
{
    product_case row = huge[0];

    row.effort = PRODUCT_BY_PLUGIN;
    ck_assert_int_eq(product_count_faults(&row, GEMMUX_DEVICE_CPU), 0);
}
END_TEST

PATTERN(its_residue, (double)(matrix % 13))
PATTERN(eight_residues_and_three, (double)(matrix % 13 * 8 + 3))

#define ADDS_ONCE .c.real = 3, .beta.real = 1, .effort = PRODUCT_NO_PARAMS

static int count_faults_in_f16_and_f32(product_case row)
{
    row.in = row.out = GEMMUX_F16;
    const int faults = product_count_faults(&row, GEMMUX_DEVICE_CUDA);
    row.in = row.out = GEMMUX_F32;
    return faults + product_count_faults(&row, GEMMUX_DEVICE_CUDA);
}

static const product_case batched[] = {
    { "small matrices", .m = 8, .n = 8, .k = 8, .a.real = 1, .b.real_at = its_residue,
      .want.real_at = eight_residues_and_three, ADDS_ONCE },
    { "tall matrices", .m = 225, .n = 1, .k = 4, VALUES(1, 1, 7), ADDS_ONCE },
};

static const product_case long_and_thin[] = {
    { "16777217 columns", .m = 2, .n = 16777217, .k = 2, VALUES(1, 1, 5), ADDS_ONCE },
    { "16777217 rows", .m = 16777217, .n = 2, .k = 2, VALUES(1, 1, 5), ADDS_ONCE },
    { "a million matrices", .m = 2, .n = 2, .k = 2, .batches = 1100000, VALUES(1, 1, 5), ADDS_ONCE },
};

START_TEST(gpu_passes_the_limits_of_a_grid)
{
    int faults = 0;

    for (int i = 0; i < TEST_COUNT(batched); i++) {
        product_case row = batched[i];
        for (row.batches = 65535; row.batches <= 65537; row.batches++)
            faults += count_faults_in_f16_and_f32(row);
    }
    for (int i = 0; i < TEST_COUNT(long_and_thin); i++)
        faults += count_faults_in_f16_and_f32(long_and_thin[i]);
    ck_assert_int_eq(faults, 0);
}
END_TEST

Suite *extents_suite(void)
{
    Suite *suite = suite_create("extents");
    test_add_gpu(test_case(suite, "huge"), gpu_fills_more_than_2_to_the_31_elements);
    test_add_gpu(test_case(suite, "grid"), gpu_passes_the_limits_of_a_grid);
    test_add_if(sysconf(_SC_NPROCESSORS_ONLN) >= 8, "8 processors", test_case(suite, "cpu"),
                cpu_fills_more_than_2_to_the_31_elements, 1);
    return suite;
}
