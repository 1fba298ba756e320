/* The reference's own numbers: its conversions, its sums and its bound. */
#include "bench/reference/reference.h"
#include "bench/support/random.h"
#include "tests/support/support.h"

#include <math.h>

static const struct {
    gemmux_type type;
    double value, rounded;
    uint16_t code;
} roundings[] = {
    { GEMMUX_F16, 1, 1, 0x3C00 },
    { GEMMUX_F16, 2049, 2048, 0x6800 },
    { GEMMUX_F16, 2051, 2052, 0x6802 },
    { GEMMUX_F16, 2049 + 0x1p-30, 2050, 0x6801 }, /* a detour through f32 would give 2048 */
    { GEMMUX_F16, 65519, 65504, 0x7BFF },
    { GEMMUX_F16, -65520, -INFINITY, 0xFC00 },
    { GEMMUX_F16, 0x1p-25, 0, 0 },
    { GEMMUX_F16, 0x1.8p-24, 0x1p-23, 2 },
    { GEMMUX_BF16, 257, 256, 0x4380 },
    { GEMMUX_BF16, 259, 260, 0x4382 },
    { GEMMUX_E4M3, 0x1p-9, 0x1p-9, 0x01 },
    { GEMMUX_E4M3, 1e6, 448, 0x7E },
    { GEMMUX_E4M3, -17, -16, 0xD8 },
    { GEMMUX_E5M2, 1e6, 57344, 0x7B },
    { GEMMUX_I8, 2.5, 2, 2 },
    { GEMMUX_I8, -300, -128, 0x80 },
};

START_TEST(values_round_once_to_nearest_even)
{
    bench_stored stored = { 0 };

    bench_number_store(roundings[_i].type, &stored, roundings[_i].value);
    ck_assert_uint_eq(stored.bits, roundings[_i].code);
    ck_assert(bench_number_round(roundings[_i].type, roundings[_i].value) == roundings[_i].rounded);
}
END_TEST

static const struct {
    gemmux_type type;
    int nans, infinities;
} formats[] = { { GEMMUX_F16, 2046, 2 }, { GEMMUX_BF16, 254, 2 }, { GEMMUX_E4M3, 2, 0 }, { GEMMUX_E5M2, 6, 2 } };

START_TEST(every_finite_code_survives_a_round_trip)
{
    const gemmux_type type = formats[_i].type;
    int nans = 0, infinities = 0, changed = 0;

    for (uint32_t code = 0; code <= (gemmux_type_size(type) == 1 ? UINT8_MAX : UINT16_MAX); code++) {
        const bench_stored before = { .bits = (uint16_t)code };
        bench_stored after = { 0 };
        const double value = bench_number_load(type, &before);

        bench_number_store(type, &after, value);
        nans += isnan(value) != 0;
        infinities += isinf(value) != 0;
        changed += isfinite(value) && after.bits != code;
    }
    ck_assert_int_eq(nans, formats[_i].nans);
    ck_assert_int_eq(infinities, formats[_i].infinities);
    ck_assert_int_eq(changed, 0);
}
END_TEST

static gemmux_problem problem_of(gemmux_type in, gemmux_type out, int64_t k)
{
    return (gemmux_problem){ .k = k, .a.type = in, .b.type = in, .d.type = out };
}

START_TEST(a_complex_element_is_worked_out_exactly)
{
    const gemmux_problem problem = problem_of(GEMMUX_C32, GEMMUX_C32, 1);
    const bench_accuracy accuracy = bench_accuracy_of(&problem, BENCH_EXACT);
    const bench_line row = { { (double[]){ 1 }, (double[]){ 2 } } }, column = { { (double[]){ 3 }, (double[]){ 4 } } };
    const bench_sum sum = bench_sum_products(&accuracy, row, column);
    const bench_terms terms = { .alpha = { 2, 1 }, .beta = { 1, -1 }, .c = { -4, -2 }, .bias = { 100, 200 } };
    const bench_expected real = bench_expect(&accuracy, &sum, &terms, 0);

    /* (2 + i)(-5 + 10i) + (1 - i)(-4 - 2i) + 100 + 200i */
    ck_assert(real.value == 74 && bench_expect(&accuracy, &sum, &terms, 1).value == 217);
    ck_assert(bench_accepts(&accuracy, real, 74));
    ck_assert(!bench_accepts(&accuracy, real, nextafterf(74, 75)));
    ck_assert(!bench_accepts(&accuracy, real, NAN));
}
END_TEST

START_TEST(sums_of_f64_are_wider_than_f64)
{
    const gemmux_problem problem = problem_of(GEMMUX_F64, GEMMUX_F64, 3);
    const bench_accuracy accuracy = bench_accuracy_of(&problem, BENCH_BOUNDED);
    const bench_line row = { { (double[]){ 1, 0x1p-60, -1 } } }, column = { { (double[]){ 1, 1, 1 } } };

    ck_assert(bench_sum_products(&accuracy, row, column).value[0] == 0x1p-60);
}
END_TEST

static const struct {
    gemmux_activation activation;
    double of_minus_one;
} activations[] = {
    { GEMMUX_RELU, 0 },
    { GEMMUX_GELU_TANH, -0.15880801 },
    { GEMMUX_GELU_ERF, -0.15865525 },
    { GEMMUX_SILU, -0.26894142 },
};

START_TEST(activations_are_told_apart_in_f32)
{
    gemmux_problem problem = problem_of(GEMMUX_F32, GEMMUX_F32, 1);
    problem.activation = activations[_i].activation;
    const bench_accuracy accuracy = bench_accuracy_of(&problem, BENCH_BOUNDED);
    const bench_expected expected = bench_expect(&accuracy, &(bench_sum){ 0 }, &(bench_terms){ .bias = { -1 } }, 0);

    for (int i = 0; i < TEST_COUNT(activations); i++)
        ck_assert_int_eq(bench_accepts(&accuracy, expected, activations[i].of_minus_one), i == _i);
}
END_TEST

enum { DEPTH = 16384, TILE = 64, TRIALS = 20 };

static const struct {
    gemmux_type in, out;
    gemmux_math math;
} arithmetics[] = {
    { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_DEFAULT },   { GEMMUX_F32, GEMMUX_F32, GEMMUX_MATH_TF32 },
    { GEMMUX_F16, GEMMUX_F16, GEMMUX_MATH_DEFAULT },   { GEMMUX_BF16, GEMMUX_BF16, GEMMUX_MATH_DEFAULT },
    { GEMMUX_E4M3, GEMMUX_BF16, GEMMUX_MATH_DEFAULT },
};

/* Now and then a tile's products sum to almost nothing, so one element cannot show every loss. */
START_TEST(the_bound_passes_f32_sums_and_mostly_fails_a_lost_tile)
{
    static double x[DEPTH], y[DEPTH];
    gemmux_problem problem = problem_of(arithmetics[_i].in, arithmetics[_i].out, DEPTH);
    problem.math = arithmetics[_i].math;
    const bench_accuracy accuracy = bench_accuracy_of(&problem, BENCH_BOUNDED);
    bench_random random = { 7 };
    int whole_passed = 0, short_passed = 0;

    for (int trial = 0; trial < TRIALS; trial++) {
        float whole = 0, shortened = 0;
        for (int i = 0; i < DEPTH; i++) {
            x[i] = bench_number_round(problem.a.type, bench_random_normal(&random));
            y[i] = bench_number_round(problem.b.type, bench_random_normal(&random));
            whole += (float)(x[i] * y[i]);
            shortened = i < DEPTH - TILE ? whole : shortened;
        }
        const bench_sum sum = bench_sum_products(&accuracy, (bench_line){ { x } }, (bench_line){ { y } });
        const bench_expected expected = bench_expect(&accuracy, &sum, &(bench_terms){ .alpha = { 1, 0 } }, 0);
        whole_passed += bench_accepts(&accuracy, expected, bench_number_round(problem.d.type, whole));
        short_passed += bench_accepts(&accuracy, expected, bench_number_round(problem.d.type, shortened));
    }
    ck_assert_int_eq(whole_passed, TRIALS);
    ck_assert_int_le(short_passed, TRIALS / 4);
}
END_TEST

Suite *reference_suite(void)
{
    Suite *suite = suite_create("reference");
    TCase *numbers = test_case(suite, "numbers"), *bound = test_case(suite, "bound");

    test_add_table(numbers, values_round_once_to_nearest_even, roundings);
    test_add_table(numbers, every_finite_code_survives_a_round_trip, formats);
    tcase_add_test(bound, a_complex_element_is_worked_out_exactly);
    tcase_add_test(bound, sums_of_f64_are_wider_than_f64);
    test_add_table(bound, activations_are_told_apart_in_f32, activations);
    test_add_table(bound, the_bound_passes_f32_sums_and_mostly_fails_a_lost_tile, arithmetics);
    return suite;
}
