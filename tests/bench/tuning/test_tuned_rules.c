/* From the tuner's winners to ranges, and from those into a config's text. */
#include "bench/tuning/rules_file.h"
#include "dispatcher/rules/rules.h"
#include "tests/support/support.h"

#include <stdlib.h>

enum { MOST_JOBS = 4 };

static const gemmux_device gpu = { .kind = GEMMUX_DEVICE_CUDA, .name = "Odd \"GPU\" [7]" };

/* An empty kernel is a choice that stayed. */
typedef struct outcome {
    int64_t m, n;
    const char *kernel, *params;
} outcome;

static size_t find_ranges(const outcome *outcomes, bench_range *ranges)
{
    static bench_job jobs[MOST_JOBS];
    size_t count = 0;
    for (; count < MOST_JOBS && outcomes[count].kernel; count++) {
        const outcome *o = &outcomes[count];
        jobs[count] = (bench_job){ .kind = { GEMMUX_F16, GEMMUX_F16, GEMMUX_F16, .align = 16 },
                                   .sizes = { o->m, o->n, 64, 1 },
                                   .state = *o->kernel ? BENCH_JOB_IMPROVED : BENCH_JOB_KEPT };
        snprintf(jobs[count].kernel, BENCH_NAME_SIZE, "%s", o->kernel);
        snprintf(jobs[count].params, BENCH_NAME_SIZE, "%s", o->params ? o->params : "");
    }
    return bench_ranges_find(jobs, count, ranges);
}

/* The names of the rules of the config that results, less what all tuned ones share. */
static const char *names_after(const char *config, const outcome *outcomes, const char **text)
{
    bench_range ranges[MOST_JOBS];
    gemmux_rules *rules = NULL;
    const char *names = "";
    FILE *file = fopen(test_temp_path("out.json"), "w");
    bench_rules_write(config, ranges, find_ranges(outcomes, ranges), &gpu, file);
    fclose(file);
    *text = test_read_file(test_temp_path("out.json"), NULL);
    ck_assert_msg(gemmux_rules_parse("out", *text, &rules) == GEMMUX_OK, "%s in %s", gemmux_last_error(), *text);
    for (size_t i = 0; i < rules->count; i++)
        names =
            test_format("%s%s ", names, rules->rule[i].name + (rules->rule[i].tuned_on ? strlen("tuned f16 NN ") : 0));
    gemmux_rules_destroy(rules);
    return names;
}

static const struct {
    const char *name;
    outcome outcomes[MOST_JOBS];
    const char *ranges;
} joins[] = {
    { "neighbours", { { 9, 32, "a", NULL }, { 9, 8, "a", NULL }, { 9, 16, "a", NULL } }, "9x8..32x64 " },
    { "a grid",
      { { 8, 8, "a", NULL }, { 8, 16, "a", NULL }, { 16, 8, "a", NULL }, { 16, 16, "a", NULL } },
      "8..16x8..16x64 " },
    { "far apart", { { 9, 8, "a", NULL }, { 9, 33, "a", NULL } }, "9x8x64 9x33x64 " },
    { "two sizes differ", { { 8, 8, "a", NULL }, { 9, 9, "a", NULL } }, "8x8x64 9x9x64 " },
    { "other params", { { 9, 8, "a", "x=1,y=-2" }, { 9, 16, "a", "x=2" } }, "9x8x64 9x16x64 " },
    { "a loser between", { { 9, 8, "a", NULL }, { 9, 12, "", NULL }, { 9, 16, "a", NULL } }, "9x8x64 9x16x64 " },
};

START_TEST(neighbours_with_one_winner_become_a_range)
{
    const char *text, *names = names_after(NULL, joins[_i].outcomes, &text);
    ck_assert_msg(strcmp(names, joins[_i].ranges) == 0, "%s: %s", joins[_i].name, names);
}
END_TEST

#define OLD "{ \"name\": \"old\", \"use\": [\"a\", \"b\"] }"

static const struct {
    const char *config, *names, *keeps;
} merges[] = {
    { "{\"rules\":[]}", "9x8x64 ", "" },
    { "{\"rules\":[ // none ], yet\n]}", "9x8x64 ", "// none ], yet\n" },
    { "{\"rules\":[" OLD "]}", "9x8x64 old ", OLD },
    { "# \"rules\": [\n{ \"comment\": \"\\\"rules\\\": [\", \"RULES\" /* : */ : [" OLD " # ],\n,], \"version\": 1 }",
      "9x8x64 old ", "# ],\n" },
    { "{\"rules\":[" OLD ", /* { */ " OLD " // last\n]}", "9x8x64 old old ", "/* { */" },
    { "\u00A0{\u00A0\"rules\"\u00A0:\u00A0[\u00A0" OLD "\u00A0,\u00A0]}", "9x8x64 old ", "\u00A0" OLD },
    { "{\" \\u0072ules \":[" OLD "]}", "9x8x64 old ", OLD },
};

START_TEST(merging_keeps_the_rest_and_tuning_again_replaces)
{
    const char *once, *twice;
    ck_assert_str_eq(names_after(merges[_i].config, (outcome[]){ { 9, 8, "first", NULL }, { 0 } }, &once),
                     merges[_i].names);
    ck_assert_str_eq(names_after(once, (outcome[]){ { 9, 8, "second", NULL }, { 0 } }, &twice), merges[_i].names);
    test_assert_contains(merges[_i].config, twice, merges[_i].keeps);
    ck_assert_msg(strstr(twice, "second") && !strstr(twice, "first"), "%s", twice);
}
END_TEST

/* The tuned rule is last, between comments that reach to their lines' ends. */
START_TEST(a_replaced_rule_leaves_its_comments_and_no_stray_comma)
{
    const char *once, *twice;
    names_after(NULL, (outcome[]){ { 9, 8, "first", NULL }, { 0 } }, &once);
    const char *rule = strchr(once, '[') + 1;
    const char *config =
        test_format("{\"rules\":[" OLD ", // {before}%.*s // after\n]}", (int)(strrchr(once, ']') - rule), rule);
    ck_assert_str_eq(names_after(config, (outcome[]){ { 9, 8, "second", NULL }, { 0 } }, &twice), "9x8x64 old ");
    test_assert_contains("before", twice, OLD " // {before}\n");
    test_assert_contains("after", twice, "// after\n");
}
END_TEST

Suite *tuned_rules_suite(void)
{
    Suite *suite = suite_create("tuned_rules");
    TCase *tcase = test_case(suite, "tuned_rules");
    test_add_table(tcase, neighbours_with_one_winner_become_a_range, joins);
    test_add_table(tcase, merging_keeps_the_rest_and_tuning_again_replaces, merges);
    tcase_add_test(tcase, a_replaced_rule_leaves_its_comments_and_no_stray_comma);
    return suite;
}
