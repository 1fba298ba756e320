/* The examples run, and the manual's quotations, configs, options, variables and links are true. */
#include "dispatcher/rules/rules.h"
#include "tests/docs/page.h"
#include "tests/support/support.h"

#include <ctype.h>
#include <glob.h>
#include <unistd.h>

static glob_t examples;
static const page *pages;

START_TEST(example_runs)
{
    const char *name = strrchr(examples.gl_pathv[_i], '/') + 1;
    const test_output output = test_run(test_build_path(test_format("examples/%.*s", (int)strlen(name) - 2, name)));
    ck_assert_msg(output.status == 0 && *output.out, "%s: status %d: %.1000s", name, output.status, output.err);
}
END_TEST

START_TEST(pages_were_found)
{
    int count;
    manual_pages(&count);
    ck_assert_msg(count > 1, "%s has no manual", test_source_path(""));
}
END_TEST

/* Commands are left to the suite `manual`, which also puts saved blocks to use. */
START_TEST(block_is_checked_in_some_way)
{
    for (const page_block *block = pages[_i].blocks; block < pages[_i].blocks + pages[_i].block_count; block++) {
        const char *place = test_format("%s:%d", pages[_i].name, block->line);
        if (block->quotes) {
            ck_assert_msg(strstr(test_read_file(test_source_path(block->quotes), NULL), block->text),
                          "%s quotes something that is not in %s", place, block->quotes);
        } else if (block_is(block, "json")) {
            gemmux_rules *rules = NULL;
            ck_assert_msg(gemmux_rules_parse(place, block->text, &rules) == GEMMUX_OK, "%s", gemmux_last_error());
            gemmux_rules_destroy(rules);
        } else if (block_is(block, "sh")) {
            const test_output syntax = test_run("sh", "-n", "-c", block->text);
            ck_assert_msg(syntax.status == 0, "%s: %s", place, syntax.err);
        } else {
            ck_assert_msg(block->save || block_is(block, "console") || block_is(block, "text"),
                          "%s: no test can check this block; see docs/contributing.md", place);
        }
    }
}
END_TEST

/* `words` follow "gemmux " in a line. */
static void assert_help_knows(const char *name, char *words)
{
    const char *command = strtok_r(words, " ", &words);
    if (!command || !islower((unsigned char)*command))
        return;
    const test_output help = test_gemmux(command, "--help");
    ck_assert_msg(help.status == 0, "%s: %s", name, help.err);
    for (const char *word; (word = strtok_r(words, " []", &words)) && strcmp(word, "--") != 0;) {
        const char *option = test_format(" %.*s", (int)strcspn(word, "="), word);
        ck_assert_msg(word[0] != '-' || !islower((unsigned char)word[1 + (word[1] == '-')]) ||
                          strstr(help.out, test_format("%s ", option)) || strstr(help.out, test_format("%s,", option)),
                      "%s: gemmux %s has no option %s", name, command, word);
    }
}

static void assert_commands_exist(const char *name, const char *text, const char *start)
{
    for (const char *at = text; (at = strstr(at, start));) {
        at += strlen(start);
        assert_help_knows(name, test_format("%.*s", (int)strcspn(at, "`\n#|&;"), at));
    }
}

/* This reaches the commands that cannot run here, and those inside sentences. */
START_TEST(commands_and_options_exist)
{
    assert_commands_exist(pages[_i].name, pages[_i].text, "`gemmux ");
    for (const page_block *block = pages[_i].blocks; block < pages[_i].blocks + pages[_i].block_count; block++) {
        if (!block_is(block, "sh"))
            continue;
        char *text = test_format("\n%s", block->text);
        for (char *comment = text; (comment = strstr(comment, "# "));)
            memset(comment, ' ', strcspn(comment, "\n"));
        assert_commands_exist(pages[_i].name, text, "\ngemmux ");
        assert_commands_exist(pages[_i].name, text, " gemmux ");
    }
}
END_TEST

static bool has_heading(const char *text, const char *anchor)
{
    for (const char *at = text, *heading; (heading = next_between(&at, "# ", "\n"));) {
        char *slug = test_format("%s", heading), *end = slug;
        for (; *heading; heading++)
            if (isalnum((unsigned char)*heading) || strchr(" -_", *heading))
                *end++ = (char)(*heading == ' ' ? '-' : tolower((unsigned char)*heading));
        *end = '\0';
        if (strcmp(slug, anchor) == 0)
            return true;
    }
    return false;
}

START_TEST(link_leads_to_a_file_and_its_heading)
{
    const char *from = test_source_path(pages[_i].name);
    for (const char *at = pages[_i].text, *link; (link = next_between(&at, "](", ")"));) {
        if (strstr(link, "://"))
            continue;
        const int length = (int)strcspn(link, "#");
        const char *to = length ? test_format("%.*s/%.*s", (int)(strrchr(from, '/') - from), from, length, link) : from;
        ck_assert_msg(access(to, F_OK) == 0 &&
                          (!link[length] || has_heading(test_read_file(to, NULL), link + length + 1)),
                      "%s links to %s", pages[_i].name, link);
    }
}
END_TEST

START_TEST(readme_lists_the_page)
{
    const char *readme = test_read_file(test_source_path("README.md"), NULL);
    ck_assert_msg(strstr(readme, test_format("](%s) |", pages[_i].name)), "README.md lacks a row for %s",
                  pages[_i].name);
}
END_TEST

/* Variables are the only names of ours that stand alone in quotes. */
START_TEST(one_page_lists_every_variable)
{
    const char *script = "cd \"$0\" && grep -rhoE \"$1\" $2 | tr -dc 'A-Z_\\n' | sort -u";
    const test_output read =
        test_run("sh", "-c", script, test_source_path(""), "\"GEMMUX_[A-Z_]+\"", "bench cli core dispatcher plugins");
    const test_output listed =
        test_run("sh", "-c", script, test_source_path(""), "^\\| `GEMMUX_[A-Z_]+`", "docs/environment.md");
    ck_assert_msg(*read.out && strcmp(read.out, listed.out) == 0, "the source has\n%s\ndocs/environment.md has\n%s",
                  read.out, listed.out);
}
END_TEST

Suite *examples_suite(void)
{
    int count;
    pages = manual_pages(&count);
    glob(test_source_path("examples/*.c"), GLOB_NOCHECK, NULL, &examples);

    Suite *suite = suite_create("examples");
    TCase *tcase = test_case(suite, "examples");
    tcase_add_loop_test(tcase, example_runs, 0, (int)examples.gl_pathc);
    tcase_add_test(tcase, pages_were_found);
    tcase_add_loop_test(tcase, block_is_checked_in_some_way, 0, count);
    tcase_add_loop_test(tcase, commands_and_options_exist, 0, count);
    tcase_add_loop_test(tcase, link_leads_to_a_file_and_its_heading, 0, count);
    tcase_add_loop_test(tcase, readme_lists_the_page, 1, count);
    tcase_add_test(tcase, one_page_lists_every_variable);
    return suite;
}
