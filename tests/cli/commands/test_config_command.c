/* gemmux config check, stale and reloaded rules, and the map of gemmux explain. */
#include "tests/dispatcher/support/fixtures.h"
#include "tests/support/simulation.h"

#include <stdio.h>
#include <stdlib.h>

static void install_sleepy(void)
{
    install_as("sleepy", "sleepy.so");
}

static const char *write_rules(const char *rules)
{
    return test_write_file("c.json", test_format("{ \"rules\": [\n%s ] }", rules));
}

#define RULE(when, use) "{ \"when\": { " when " }, \"use\": \"" use "\" },\n"
#define FIRST "c.json:3: rule \"rule 2\" can never apply: \"rule 1\" on line 2 takes all its problems first"

/* A NULL finding is a sound config. */
static const struct {
    const char *rules, *finding;
} configs[] = {
    { RULE("", "cpu/*"), NULL },
    { RULE("", "cpu/portabel"),
      "c.json:2: rule \"rule 1\": \"cpu/portabel\" matches no kernel; the nearest is \"cpu/po" },
    { "{ \"use\": [\"cpu\", \"gone/*\"] }", "\"gone/*\" matches no kernel\n" },
    { "{ \"use\": \"sleepy/knobs\", \"params\": { \"frist\": 1 } }",
      "never apply: sleepy/knobs has no param \"frist\"" },
    { RULE("\"device\": \"cpu\", \"sm\": 90", "cpu"), "the CPU has no sm or gpu" },
    { RULE("", "portable"), "\"portable\" matches no kernel; the nearest is \"cpu/portable\"" },
    { RULE("\"gpu\": \"H100\"", "cpu/portable"), "cpu/portable runs on another device" },
    { RULE("\"in\": \"f64\"", "sleepy/slow"), "sleepy/slow lacks its types" },
    { RULE("\"in_b\": \"f64\"", "sleepy/slow"), "sleepy/slow lacks its types" },
    { RULE("\"in\": \"f16\", \"in_a\": \"f32\"", "cpu"), "no type in common" },
    { RULE("\"m\": { \"max\": 7, \"multiple_of\": 8 }", "cpu"), "m, n and batch are never 0" },
    { RULE("\"in\": \"bf16\", \"math\": \"tf32\"", "cpu"), "math mode does not concern" },
    { RULE("\"in\": \"c32\", \"math\": \"tf32\"", "cpu"), NULL },
    { RULE("\"n\": { \"max\": 64 }", "sleepy") RULE("\"n\": [8, 16], \"m\": 4", "sleepy/slow"), FIRST },
    { RULE("\"n\": { \"multiple_of\": 4 }", "sleepy") RULE("\"n\": { \"multiple_of\": 8 }", "sleepy"), FIRST },
    { RULE("\"device\": \"cpu\"", "cpu/portable") RULE("\"m\": 4", "sleepy/slow"), FIRST },
    { RULE("\"n\": { \"multiple_of\": 8 }", "sleepy") RULE("\"n\": { \"multiple_of\": 4 }", "sleepy"), NULL },
    { RULE("\"n\": { \"max\": 64 }", "sleepy") RULE("\"n\": [8, 65]", "sleepy"), NULL },
    { RULE("\"n\": 8", "cpu") RULE("", "cpu"), NULL },
    { RULE("", "sleepy/slow") RULE("", "cpu"), NULL },
};

START_TEST(check_finds_what_can_never_apply)
{
    write_rules(configs[_i].rules);
    const test_output output = test_gemmux("config", "check", "c.json");
    test_assert_contains(configs[_i].rules, output.out, configs[_i].finding ? configs[_i].finding : "c.json: ok");
    ck_assert_int_eq(output.status, configs[_i].finding != NULL);
}
END_TEST

static const struct {
    const char *when, *note;
} doubts[] = {
    { "\"m\": [32, 128]", "m is 32 or 128, and nothing between; a range is { \"min\": 32, \"max\": 128 }" },
    { "\"sm\": 900", "sm 900 is compute capability 90.0; for 9.0 write 90" },
    { "\"sm\": { \"min\": 860 }", "sm 860 is compute capability 86.0; for 8.6 write 86" },
    { "\"m\": [1, 2], \"n\": [8, 16, 32], \"sm\": [80, 120], \"align\": [4, 16]", NULL },
};

START_TEST(check_notes_what_was_likely_meant_otherwise)
{
    write_rules(test_format(RULE("%s", "decline"), doubts[_i].when));
    const test_output output = test_gemmux("config", "check", "c.json");
    const char *note = doubts[_i].note ? test_format("c.json:2: note: rule \"rule 1\": %s\n", doubts[_i].note) : "";
    ck_assert_str_eq(output.out, test_format("%sc.json: ok\n", note));
    ck_assert_int_eq(output.status, 0);
}
END_TEST

START_TEST(check_of_a_long_file_looks_at_the_first_rules_and_the_nearest)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    for (int m = 1; m <= 2000; m++)
        fprintf(file, RULE("\"m\": %d", "cpu"), m);
    fputs(RULE("\"m\": 500", "cpu") RULE("\"m\": 1502", "cpu"), file);
    fclose(file);
    const char *found = test_gemmux("config", "check", write_rules(text)).out;
    test_assert_contains("first", found, "\"rule 2001\" can never apply: \"rule 500\"");
    test_assert_contains("nearest", found, "\"rule 2002\" can never apply: \"rule 1502\"");
    free(text);
}
END_TEST

START_TEST(check_reports_errors_and_goes_on_to_the_next_file)
{
    write_rules(RULE("\"nn\": 1", "cpu"));
    test_write_file("good.json", "{ \"rules\": [] }");
    const test_output output = test_gemmux("config", "check", "c.json", "good.json");
    test_assert_contains("error", output.err, "c.json:2: unknown key \"nn\"");
    ck_assert(output.status == 1 && strcmp(output.out, "good.json: ok\n") == 0);
    ck_assert_int_eq(test_gemmux("config", "chekc", "good.json").status, 2);
}
END_TEST

/* NULL stands for this CPU, or this release. */
static const struct {
    const char *when, *use, *on, *with, *warning;
} tunings[] = {
    { "", "cpu/portable", NULL, NULL, NULL },
    { "\"gpu\": \"Other GPU\"", "cpu/portable", "Other GPU", NULL, "was tuned on Other GPU" },
    { "", "cpu/portable", NULL, "0.0.1", "with gemmux 0.0.1, but this is" },
    { "", "portable", NULL, NULL, "the nearest is \"cpu/portable\"" },
    { "", "gone/kernel", NULL, NULL, "skipping the rule" },
};

START_TEST(stale_tuning_costs_one_warning_and_no_accuracy)
{
    enum { SIDE = 256, ALL = SIDE * SIDE };
    gemmux_device cpu = { .struct_size = sizeof cpu };
    const float *ones = fixture_floats(ALL, 1);
    float *c = fixture_floats(ALL, 1);
    assert_ok(gemmux_device_describe(GEMMUX_DEVICE_CPU, 0, &cpu));
    fixture_watch_stderr();
    assert_ok(gemmux_context_load_config(
        NULL, write_rules(
                  test_format("{ \"when\": { %s }, \"use\": \"%s\", \"tuned\": { \"on\": \"%s\", \"with\": \"%s\" } }",
                              tunings[_i].when, tunings[_i].use, tunings[_i].on ? tunings[_i].on : cpu.name,
                              tunings[_i].with ? tunings[_i].with : gemmux_version()))));
    for (int beta = 1; beta >= 0; beta--) {
        assert_ok(gemmux_sgemm(NULL, GEMMUX_COL_MAJOR, GEMMUX_OP_N, GEMMUX_OP_N, SIDE, SIDE, SIDE, 1, ones, SIDE, ones,
                               SIDE, (float)beta, c, SIDE, NULL));
        fixture_expect_all("C", c, ALL, (float)(SIDE + beta));
    }
    const char *heard = fixture_stderr();
    if (tunings[_i].warning)
        ck_assert_msg(strstr(heard, tunings[_i].warning) && !strchr(heard, '\n')[1], "%s", heard);
    else
        ck_assert_str_eq(heard, "");
}
END_TEST

START_TEST(plan_outlives_the_rules_that_chose_it)
{
    const gemmux_problem problem = fixture_problem(4, 4, 4);
    float *d = fixture_floats(16, 0);
    const gemmux_args args = { sizeof args, fixture_floats(16, 1), fixture_floats(16, 2), .d = d, .alpha = { 1, 0 } };
    gemmux_plan *old, *new;
    assert_ok(gemmux_context_load_config(NULL, write_rules(RULE("", "sleepy/slow"))));
    assert_ok(gemmux_plan_create(NULL, &problem, &old));
    assert_ok(gemmux_context_load_config(NULL, write_rules(RULE("\"m\": 1", "cpu") RULE("", "cpu/portable"))));
    assert_ok(gemmux_plan_create(NULL, &problem, &new));
    assert_ok(gemmux_plan_run(old, &args));
    fixture_expect_all("D", d, 16, 8);
    ck_assert_str_eq(gemmux_plan_rule(old), "rule 1");
    ck_assert_str_eq(gemmux_plan_kernel(old), "sleepy/slow");
    ck_assert_str_eq(gemmux_plan_kernel(new), "cpu/portable");
    gemmux_plan_destroy(old);
    gemmux_plan_destroy(new);
}
END_TEST

START_TEST(map_shows_each_rules_region)
{
    write_rules(RULE("\"n\": { \"max\": 3 }, \"m\": { \"min\": 4 }", "sleepy/slow") RULE("", "cpu/portable"));
    const test_output output = test_gemmux("explain", "--map", "--m", "5", "--n", "8", "--device", "cpu", "--config",
                                           "c.json", "--svg", "map.svg");
    test_assert_contains(output.err, output.out,
                         "         5  B B B A A A \n         4  B B B A A A \n         3  A A A A A A \n");
    test_assert_contains("a single row is its own transpose", output.out, "1  A A A B B B \n");
    test_assert_contains("axis", output.out, "n  1 2   4   8 \n");
    test_assert_contains("legend", output.out, "A  cpu/portable\n            B  sleepy/slow\n");

    int letters = 0;
    const char *svg = test_read_file(test_temp_path("map.svg"), NULL);
    for (const char *at = svg; (at = strstr(at + 1, ">B</text>"));)
        letters++;
    ck_assert_int_eq(letters, 9 + 1);
    test_assert_contains("svg", svg, ">sleepy/slow</text>\n</svg>\n");
}
END_TEST

Suite *config_command_suite(void)
{
    Suite *suite = suite_create("config_command");
    TCase *tcase = test_case(suite, "config_command");
    tcase_add_checked_fixture(tcase, install_sleepy, NULL);
    test_add_table(tcase, check_finds_what_can_never_apply, configs);
    test_add_table(tcase, check_notes_what_was_likely_meant_otherwise, doubts);
    tcase_add_test(tcase, check_of_a_long_file_looks_at_the_first_rules_and_the_nearest);
    tcase_add_test(tcase, check_reports_errors_and_goes_on_to_the_next_file);
    test_add_table(tcase, stale_tuning_costs_one_warning_and_no_accuracy, tunings);
    tcase_add_test(tcase, plan_outlives_the_rules_that_chose_it);
    tcase_add_test(tcase, map_shows_each_rules_region);
    return suite;
}
