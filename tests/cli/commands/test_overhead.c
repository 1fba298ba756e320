/* The cost of a call: the command that times it, and what a repeated call does without. */
#include "tests/support/support.h"

#include <stdlib.h>

START_TEST(repeated_call_neither_allocates_nor_locks)
{
    const test_output output = test_run(test_build_path("tests/programs/repeated_calls"));
    char *rest = NULL;
    ck_assert_msg(output.status == 0, "%s", output.err);
    ck_assert_msg(strtol(output.out, &rest, 10) > 0 && strtol(rest, &rest, 10) > 0, "the first calls were not counted");
    ck_assert_str_eq(rest, " 0 0\n");
}
END_TEST

static void expect_report(const char *device, const char *row)
{
    const test_output output = test_gemmux("overhead", "--device", device);
    ck_assert_msg(output.status == 0, "%s", output.err);
    test_assert_contains(device, output.out, row);
    test_assert_contains(device, output.out, "f32, any sizes");
}

START_TEST(cpu_calls_are_timed)
{
    expect_report("cpu", "f32 NN 16x16x16");
}
END_TEST

START_TEST(gpu_calls_are_timed)
{
    expect_report("cuda", "until finished");
}
END_TEST

Suite *overhead_suite(void)
{
    Suite *suite = suite_create("overhead");
    TCase *tcase = test_case(suite, "overhead");
    tcase_add_test(tcase, repeated_call_neither_allocates_nor_locks);
    tcase_add_test(tcase, cpu_calls_are_timed);
    test_add_gpu(tcase, gpu_calls_are_timed);
    return suite;
}
