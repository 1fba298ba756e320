/* Whatever a command writes is whole or an error, and names in it stay text. */
#include "cli/numpy/npy.h"
#include "cli/support/quote.h"
#include "tests/support/simulation.h"

#include <glob.h>
#include <stdlib.h>

/* sleepy/slow is so slow that tuning always has a rule to write. */
static void write_inputs(void)
{
    float ones[] = { 1, 1 };
    FILE *file = fopen(test_temp_path("a.npy"), "wb");
    cli_npy_write(file, &(cli_array){ { 'f', 4 }, .rank = 1, .shape = { 2 }, .data = ones });
    fclose(file);
    install_as("sleepy", "sleepy.so");
    test_write_file("w.csv", "device,trans,m,n,k\ncpu,TN,512,1,512\n");
    test_write_file("slow.json", "{ \"rules\": [{ \"use\": \"sleepy/slow\" }] }");
}

/* Runs the shell's `setting`, and then gemmux with a shell's `arguments`. Its stderr is a pipe, to which no limit on
 * file sizes applies, and ends with its status. */
static const char *complaints(const char *setting, const char *arguments)
{
    const char *script = test_format("(%s; \"$0\" %s; echo \"status $?\") 2>&1 | cat", setting, arguments);
    return test_run("sh", "-c", script, test_build_path("bin/gemmux")).out;
}

#define TUNE "tune w.csv --config slow.json --kernel sleepy/knobs --budget 20 -o"

static const char *const writers[] = {
    "run a.npy a.npy --device cpu -o",
    "bench w.csv --kernel sleepy/knobs -o",
    TUNE,
    "explain --map --m 2 --n 2 --device cpu --svg",
    "layout '(2,2):(1,2)' --svg",
};

static void assert_no_litter(void)
{
    glob_t leftovers;
    ck_assert_int_eq(glob(test_temp_path(".gemmux-*"), 0, NULL, &leftovers), GLOB_NOMATCH);
}

/* A limit on file sizes stands in for a full disk. */
START_TEST(failed_write_is_an_error_and_leaves_the_earlier_file)
{
    static const char earlier[] = "{ \"rules\": [] }";
    const char *path = test_write_file("out", earlier);
    const char *said = complaints("ulimit -f 0", test_format("%s out >/dev/null", writers[_i]));

    test_assert_contains(writers[_i], said, "cannot write out: File too large\nstatus 1");
    ck_assert_str_eq(test_read_file(path, NULL), earlier);
    assert_no_litter();
}
END_TEST

START_TEST(failed_plugin_leaves_no_folder)
{
    test_assert_contains("new-plugin", complaints("ulimit -f 0", "new-plugin mine"), "File too large\nstatus 1");
    ck_assert_int_ne(test_run("test", "-e", "mine").status, 0);
}
END_TEST

static const char *const printers[] = {
    "--version",
    "info",
    "explain --m 2 --n 2 --k 2 --device cpu --json",
    "check --kernel cpu/portable --case 1",
    "bench w.csv --kernel sleepy/knobs",
    "config check slow.json",
    "layout --map 100000:1",
    "new-plugin mine",
    "run a.npy a.npy --device cpu -o /dev/stdout",
};

START_TEST(full_stdout_is_an_error)
{
    const char *said = complaints(":", test_format("%s >/dev/full", printers[_i]));
    test_assert_contains(printers[_i], said, "No space left on device\nstatus 1");
}
END_TEST

START_TEST(link_to_a_file_that_is_not_there_yet_stays_a_link)
{
    const char *said = complaints("mkdir d; ln -s d/one out; ln -s two d/one", "layout '(2,2):(1,2)' --svg out");
    test_assert_contains("status", said, "status 0");
    test_assert_contains("target", test_read_file(test_temp_path("d/two"), NULL), "</svg>");
    ck_assert_int_eq(test_run("test", "-L", "out", "-a", "-L", "d/one").status, 0);
}
END_TEST

static const struct {
    void (*quote)(const char *text, FILE *file);
    const char *text, *written;
} quotations[] = {
    { cli_quote_shell, "dir/a-1.json", "dir/a-1.json" },
    { cli_quote_shell, "", "''" },
    { cli_quote_shell, "it's $HOME; ~", "'it'\\''s $HOME; ~'" },
    { cli_quote_json, NULL, "null" },
    { cli_quote_json, "\"\\\n\u00E9\xE9", "\"\\\"\\\\\\u000a\u00E9\uFFFD\"" },
    { cli_quote_xml, "<a&\"b\">\x1B\u00E9\xE9", "&#60;a&#38;&#34;b&#34;&#62;\uFFFD\u00E9\uFFFD" },
};

START_TEST(a_name_stays_text)
{
    char written[64] = "";
    FILE *file = fmemopen(written, sizeof written, "w");
    quotations[_i].quote(quotations[_i].text, file);
    fclose(file);
    ck_assert_str_eq(written, quotations[_i].written);
}
END_TEST

START_TEST(commands_quote_the_names_that_they_are_given)
{
    const char *config =
        test_write_file("caf\xE9 \".json", "{ \"rules\": [{ \"name\": \"a\\\"b\", \"use\": \"cpu\" }] }");
    const char *json =
        test_gemmux("explain", "--m", "2", "--n", "2", "--k", "2", "--device", "cpu", "--json", "--config", config).out;
    test_assert_contains("rule", json, "\"rule\": \"a\\\"b\"");
    test_assert_contains("path", json, "caf\uFFFD \\\".json:1\"");
    test_assert_contains("tune", complaints(":", TUNE " 'my $rules'"), "GEMMUX_CONFIG='my $rules'\n");
    test_write_file("odd.csv", "name,m,n,k,epilog\n@a,1,1,1,bias\n");
    const char *said = complaints(":", "bench odd.csv --device cpu --kernel cpu/portable -o /dev/stdout");
    test_assert_contains("results", said, "\n,'@a,f32,");
    test_assert_contains("a mistyped column", said, "odd.csv: ignoring unknown columns: \"epilog\"");
}
END_TEST

Suite *output_suite(void)
{
    Suite *suite = suite_create("output");
    TCase *files = test_case(suite, "files"), *names = test_case(suite, "names");

    tcase_add_checked_fixture(files, write_inputs, NULL);
    test_add_table(files, failed_write_is_an_error_and_leaves_the_earlier_file, writers);
    tcase_add_test(files, failed_plugin_leaves_no_folder);
    test_add_table(files, full_stdout_is_an_error, printers);
    tcase_add_test(files, link_to_a_file_that_is_not_there_yet_stays_a_link);
    tcase_add_test(files, commands_quote_the_names_that_they_are_given);
    test_add_table(names, a_name_stays_text, quotations);
    return suite;
}
