/* What was built against the headers of release 0.2.0, which v2/ keeps, works with today's library. */
#include "tests/dispatcher/support/fixtures.h"

START_TEST(it_was_built_from_the_frozen_headers_alone)
{
    const char *headers = test_read_file(test_build_path("obj/tests/programs/second_abi.c.d"), NULL);
    test_assert_contains("dependencies", headers, "tests/abi/v2/gemmux/level3.h");
    ck_assert_ptr_null(strstr(headers, "include/gemmux/"));
}
END_TEST

START_TEST(old_program_runs)
{
    const test_output output = test_run(test_build_path("tests/programs/second_abi"));
    ck_assert_str_eq(output.err, "");
    ck_assert_str_eq(output.out,
                     "grouped: 1 2 6 8\nint4: 2 4 -4 0\ngated: 1 0 9 0\nresidual: 2 4 6 8\ntrsm: 1 2 1 1\n");
}
END_TEST

Suite *second_abi_suite(void)
{
    Suite *suite = suite_create("second_abi");
    TCase *tcase = test_case(suite, "second_abi");
    tcase_add_test(tcase, it_was_built_from_the_frozen_headers_alone);
    tcase_add_test(tcase, old_program_runs);
    return suite;
}
