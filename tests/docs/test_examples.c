/* The examples run, and the manual's quotations, configs and links are true. */
#include "dispatcher/rules.h"
#include "tests/support/support.h"

#include <glob.h>
#include <unistd.h>

static glob_t examples, pages;

START_TEST(example_runs)
{
    const char *name = strrchr(examples.gl_pathv[_i], '/') + 1;
    const test_output output = test_run(test_build_path(test_format("examples/%.*s", (int)strlen(name) - 2, name)));
    ck_assert_msg(output.status == 0 && *output.out, "%s: status %d: %.1000s", name, output.status, output.err);
}
END_TEST

/* The next stretch between `open` and `close` from *at on, or NULL. *at moves past it. */
static const char *next_between(const char **at, const char *open, const char *close)
{
    const char *start = strstr(*at, open), *end = start ? strstr(start + strlen(open), close) : NULL;
    if (!end)
        return NULL;
    start += strlen(open);
    *at = end;
    return test_format("%.*s", (int)(end - start), start);
}

/* <!-- PATH --> before a fenced block says that the block is a stretch of that file. */
START_TEST(quotation_is_the_files_text)
{
    const char *page = pages.gl_pathv[_i], *at = test_read_file(page, NULL), *file;
    while ((file = next_between(&at, "<!-- ", " -->\n```"))) {
        const char *block = next_between(&at, "\n```", "```");
        ck_assert_msg(block && strstr(test_read_file(test_source_path(file), NULL), strchr(block, '\n') + 1),
                      "%s quotes something that is not in %s", page, file);
    }
}
END_TEST

START_TEST(quoted_config_loads)
{
    const char *page = pages.gl_pathv[_i], *at = test_read_file(page, NULL), *block;
    while ((block = next_between(&at, "```json\n", "```"))) {
        gemmux_rules *rules = NULL;
        if (strstr(block, "\"use\""))
            ck_assert_msg(gemmux_rules_parse(page, block, &rules) == GEMMUX_OK, "%s", gemmux_last_error());
        gemmux_rules_destroy(rules);
    }
}
END_TEST

START_TEST(link_leads_to_a_file)
{
    const char *page = pages.gl_pathv[_i], *at = test_read_file(page, NULL), *link;
    while ((link = next_between(&at, "](", ")"))) {
        const char *path =
            test_format("%.*s/%.*s", (int)(strrchr(page, '/') - page), page, (int)strcspn(link, "#"), link);
        ck_assert_msg(strstr(link, "://") || access(path, F_OK) == 0, "%s links to %s", page, link);
    }
}
END_TEST

START_TEST(examples_and_pages_were_found)
{
    ck_assert(examples.gl_pathc > 0 && pages.gl_pathc > 1);
}
END_TEST

Suite *examples_suite(void)
{
    glob(test_source_path("examples/*.c"), 0, NULL, &examples);
    glob(test_source_path("{README.md,docs/*.md}"), GLOB_BRACE, NULL, &pages);

    Suite *suite = suite_create("examples");
    TCase *tcase = test_case(suite, "examples");
    tcase_add_test(tcase, examples_and_pages_were_found);
    tcase_add_loop_test(tcase, example_runs, 0, (int)examples.gl_pathc);
    tcase_add_loop_test(tcase, quotation_is_the_files_text, 0, (int)pages.gl_pathc);
    tcase_add_loop_test(tcase, quoted_config_loads, 0, (int)pages.gl_pathc);
    tcase_add_loop_test(tcase, link_leads_to_a_file, 0, (int)pages.gl_pathc);
    return suite;
}
