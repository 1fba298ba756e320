/* Follows each page of the manual as a reader would: its commands in order, in one shell. */
#include "tests/docs/page.h"
#include "tests/support/runner.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TIMEOUT_SECONDS = 1800 }; /* some pages build the project */

static const page *pages;

static bool machine_has(const char *need)
{
    if (strcmp(need, "gpu") == 0)
        return test_gpu_sm() > 0;
    if (strcmp(need, "cuda") == 0)
        return access(test_build_path("lib/gemmux/plugins/pack.so"), F_OK) == 0;
    if (strcmp(need, "slow") == 0)
        return getenv("GEMMUX_TEST_SLOW");
    if (strcmp(need, "clone") == 0)
        return getenv("GEMMUX_TEST_CLONE");
    if (strncmp(need, "python:", strlen("python:")) == 0)
        return system(test_format("python3 -c 'import importlib.util as u; assert u.find_spec(\"%s\")' 2>/dev/null",
                                  strchr(need, ':') + 1)) == 0;
    return test_has_command(need);
}

/* The first of the block's needs that is not met, or NULL. */
static const char *lacks(const page_block *block)
{
    char *rest = test_format("%s", block->needs ? block->needs : "");
    for (const char *need; (need = strtok_r(rest, " ", &rest));)
        if (!machine_has(need))
            return need;
    return NULL;
}

static bool has_commands(const page_block *block)
{
    return (block_is(block, "sh") || block_is(block, "console")) && !block->save && !block->quotes && !block->not_run;
}

static bool is_run(const page_block *block)
{
    return has_commands(block) && !lacks(block);
}

static void write_matrix(const char *name, int rows, int columns)
{
    enum { HEADER_SIZE = 118 };
    FILE *file = fopen(test_temp_path(name), "wb");
    ck_assert(file);
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, HEADER_SIZE, 0, HEADER_SIZE - 1,
            test_format("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", rows, columns));
    for (int i = 0; i < rows * columns; i++)
        fwrite(&(float){ (float)i }, sizeof(float), 1, file);
    ck_assert(fclose(file) == 0);
}

static bool needs_clone(const page *followed)
{
    for (const page_block *block = followed->blocks; block < followed->blocks + followed->block_count; block++)
        if (block->needs && strstr(block->needs, "clone") && is_run(block))
            return true;
    return false;
}

static const char *block_file(const page_block *block, const char *ending)
{
    return test_format("%d.%s", block->line, ending);
}

/* `sh -e` goes on after a failure on the left of &&. */
static const char *stopping_at_failures(const char *commands)
{
    char *text = test_format("%s", commands);
    for (char *at = text; (at = strstr(at, " && "));)
        at[1] = ';', at[2] = ' ';
    return text;
}

/* The line of the session that does what the block says. */
static const char *step_for(const page_block *block)
{
    if (block->save)
        return test_format("install -D '%s' '%s'\n", test_write_file(block_file(block, "in"), block->text),
                           block->save);
    if (!is_run(block))
        return "";
    const bool is_transcript = block_is(block, "console");
    const char *input =
        test_write_file(block_file(block, "in"), is_transcript ? block->text : stopping_at_failures(block->text));
    return test_format("%s '%s' >'%s' 2>&1\n", is_transcript ? "transcribe" : ".", input,
                       test_temp_path(block_file(block, "out")));
}

static void assert_output_is_as_told(const char *place, const page_block *block, const char *printed)
{
    if (block_is(block, "console"))
        ck_assert_msg(strcmp(printed, block->text) == 0, "%s: the commands print:\n%.2000s", place, printed);
    for (const char *const *expected = block->prints; *expected; expected++)
        test_assert_contains(place, printed, *expected);
}

START_TEST(page_can_be_followed)
{
    const page *followed = &pages[_i];
    const page_block *const first = followed->blocks, *const end = first + followed->block_count;
    const char *steps = "";
    for (const page_block *block = first; block < end; block++)
        steps = test_format("%s%s", steps, step_for(block));
    write_matrix("A.npy", 2, 3);
    write_matrix("B.npy", 3, 4);
    const test_output session =
        test_run(test_source_path("tests/docs/session"), test_write_file("steps", steps), test_source_path(""),
                 test_build_path(""), needs_clone(followed) ? getenv("GEMMUX_TEST_CLONE") : NULL);

    /* Backwards, since a failed session is the fault of the last block that it began. */
    for (const page_block *block = end; block-- > first;) {
        const char *path = test_temp_path(block_file(block, "out"));
        if (access(path, F_OK) != 0)
            continue;
        size_t size;
        const char *place = test_format("%s:%d", followed->name, block->line), *printed = test_read_file(path, &size);
        ck_assert_msg(session.status == 0, "%s: status %d after:\n%s", place, session.status,
                      printed + (size > 2000 ? size - 2000 : 0));
        assert_output_is_as_told(place, block, printed);
    }
    ck_assert_msg(session.status == 0, "%s: %.2000s", followed->name, session.err);
}
END_TEST

Suite *manual_suite(void)
{
    int count;
    pages = manual_pages(&count);

    Suite *suite = suite_create("manual");
    for (int i = 0; i < count; i++) {
        bool runs = false;
        for (const page_block *block = pages[i].blocks; block < pages[i].blocks + pages[i].block_count; block++) {
            const char *lack = has_commands(block) ? lacks(block) : NULL;
            if (lack)
                test_skip(test_format("%s:%d", pages[i].name, block->line), 1, test_format("\"%s\"", lack));
            runs |= has_commands(block) && !lack;
        }
        if (runs) {
            TCase *tcase = test_case(suite, pages[i].name);
            tcase_set_timeout(tcase, TIMEOUT_SECONDS);
            tcase_add_loop_test(tcase, page_can_be_followed, i, i + 1);
        }
    }
    return suite;
}
