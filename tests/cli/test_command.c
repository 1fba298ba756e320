/* The gemmux command itself, before any subcommand. */
#include "tests/support/support.h"

#include <gemmux/base.h>

START_TEST(version_is_the_librarys)
{
    const test_output output = test_gemmux("--version");
    ck_assert_int_eq(output.status, 0);
    ck_assert_str_eq(output.out, test_format("gemmux %s\n", gemmux_version()));
}
END_TEST

START_TEST(misspelt_command_gets_the_nearest)
{
    const test_output output = test_gemmux("expalin");
    ck_assert_int_eq(output.status, 2);
    test_assert_contains("expalin", output.err, "the nearest is \"explain\"");
}
END_TEST

Suite *command_suite(void)
{
    Suite *suite = suite_create("command");
    TCase *tcase = test_case(suite, "command");
    tcase_add_test(tcase, version_is_the_librarys);
    tcase_add_test(tcase, misspelt_command_gets_the_nearest);
    return suite;
}
