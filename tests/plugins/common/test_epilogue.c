#include "tests/plugins/common/activation_cases.h"
#include "tests/plugins/common/planar_cases.h"

START_TEST(planar_epilogue_is_exact)
{
    const planar_result got = planar_case_run(planar_cases[_i]);
    planar_case_check(_i, &got);
}
END_TEST

START_TEST(planar_epilogue_rounds_in_its_arithmetic)
{
    ck_assert_float_eq(planar_cancellation(GEMMUX_F32), 1);
    ck_assert_float_eq(planar_cancellation(GEMMUX_F16), 0);
}
END_TEST

START_TEST(activation_is_right_in_both_precisions)
{
    const activation_case *row = &activation_cases[_i];
    const double narrow = gemmux_activate(row->activation, (float)row->x);
    const double wide = gemmux_activate_f64(row->activation, row->x);
    ck_assert_msg(activation_is_right(row, narrow, FLT_EPSILON), "f32: %g gives %.9g, not %.9g", row->x, narrow,
                  row->y);
    ck_assert_msg(activation_is_right(row, wide, DBL_EPSILON), "f64: %g gives %.17g, not %.17g", row->x, wide, row->y);
}
END_TEST

Suite *epilogue_suite(void)
{
    Suite *suite = suite_create("epilogue");
    TCase *tcase = test_case(suite, "epilogue");
    test_add_table(tcase, planar_epilogue_is_exact, planar_cases);
    tcase_add_test(tcase, planar_epilogue_rounds_in_its_arithmetic);
    test_add_table(tcase, activation_is_right_in_both_precisions, activation_cases);
    return suite;
}
