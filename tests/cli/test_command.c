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

static const char *const commands[] = { "info", "explain", "run", "check", "bench", "new-plugin", "layout" };

START_TEST(command_is_listed_and_has_help)
{
    const char *name = commands[_i];
    const test_output help = test_gemmux(name, "--help"), misused = test_gemmux(name, "--no-such-option");
    const char *overview = test_gemmux("--help").out, *usage = test_format("usage: gemmux %s", name);
    test_assert_contains(name, overview, test_format("\n  %s ", name));
    test_assert_contains(name, help.out, usage);
    test_assert_contains(name, misused.err, usage);
    ck_assert(help.status == 0 && misused.status == 2);
    ck_assert_str_eq(test_gemmux("help", name).out, help.out);
}
END_TEST

Suite *command_suite(void)
{
    Suite *suite = suite_create("command");
    TCase *tcase = test_case(suite, "command");
    tcase_add_test(tcase, version_is_the_librarys);
    tcase_add_test(tcase, misspelt_command_gets_the_nearest);
    test_add_table(tcase, command_is_listed_and_has_help, commands);
    return suite;
}
