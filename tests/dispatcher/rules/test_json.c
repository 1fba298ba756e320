/* JSON as people save it. */
#include "dispatcher/rules/json.h"
#include "dispatcher/rules/rules.h"
#include "tests/support/support.h"

#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#define TEXT "\"caf\xC3\xA9 \xF0\x9F\x9A\x80 // /* # \\\\\""

/* Each means { "text": TEXT, "list": [0.5, 2] }, with the list on line 3. */
static const struct {
    const char *name, *encoding, *text;
} forms[] = {
    { "plain", "UTF-8", "{\n\"text\": " TEXT ",\n\"list\": [0.5, 2] }" },
    { "BOM", "UTF-8", "\xEF\xBB\xBF{\n\"text\": " TEXT ",\n\"list\": [0.5, 2] }" },
    { "CRLF", "UTF-8", "{\r\n\"text\": " TEXT ",\r\n\"list\": [0.5, 2] }\r\n" },
    { "CR", "UTF-8", "{ // one\r\"text\": " TEXT ",\r\"list\": [0.5, 2] }" },
    { "comments", "UTF-8", "/* \"a\n*/ { \"text\": " TEXT ", # it's\n\"list\": [0.5/**/, 2] } // end" },
    { "trailing commas", "UTF-8", "{\n\"text\": " TEXT ",\n\"list\": [0.5, 2, /* 3 */ ],\n}" },
    { "case and spaces", "UTF-8", "{\n\"TEXT\":\xC2\xA0" TEXT ",\n\" List \": [5e-1,\xC2\xA0\" 2 \"] }" },
    { "invisible spaces", "UTF-8", "\u200B{\f\n\"text\u202F\": " TEXT ",\n\"list\": [0.5\u3000, 2] }" },
    { "escapes", "UTF-8", "{\n\"text\": \"caf\\u00e9 \\uD83D\\uDE80 \\// /* # \\\\\",\n\"list\": [0.5, 2] }" },
    { "UTF-32LE", "UTF-32LE", "\xEF\xBB\xBF{\n\"text\": " TEXT ",\n\"list\": [0.5, 2] }" },
    { "UTF-16LE", "UTF-16LE", "\xEF\xBB\xBF{\r\n\"text\": " TEXT ",\r\n\"list\": [0.5, 2] }" },
    { "UTF-16BE", "UTF-16BE", "\xEF\xBB\xBF{\n\"text\": " TEXT ",\n\"list\": [0.5, 2] }" },
    { "UTF-16LE without BOM", "UTF-16LE", "{\n\"text\": " TEXT ",\n\"list\": [0.5, 2] }" },
    { "UTF-16BE without BOM", "UTF-16BE", "{\n\"text\": " TEXT ",\n\"list\": [0.5, 2] }" },
};

static void assert_form_is_read(int form)
{
    static const char *const keys[] = { "text", "list" };
    const char *name = forms[form].name;
    const gemmux_json *members[2];
    gemmux_json_document document;
    int64_t two = 0;
    const char *path = test_write_encoded("form.json", forms[form].encoding, forms[form].text);
    ck_assert_msg(gemmux_json_load(path, &document) == GEMMUX_OK &&
                      gemmux_json_members(document.root, keys, 2, members) == GEMMUX_OK,
                  "%s: %s", name, gemmux_last_error());
    const gemmux_json *text = members[0], *list = members[1];
    ck_assert_msg(strcmp(text->text, "caf\xC3\xA9 \xF0\x9F\x9A\x80 // /* # \\") == 0, "%s: %s", name, text->text);
    ck_assert_msg(list->line == 3 && list->count == 2 && list->first->number == 0.5, "%s", name);
    ck_assert_msg(gemmux_json_integer(list->first->next, 0, 9, &two) == GEMMUX_OK && two == 2, "%s", name);
    gemmux_json_release(&document);
}

START_TEST(every_form_reads_alike)
{
    assert_form_is_read(_i);
}
END_TEST

START_TEST(decimal_comma_changes_nothing)
{
    ck_assert(setlocale(LC_NUMERIC, test_comma_locale()));
    assert_form_is_read(0);
    ck_assert_str_eq(test_format("%.1f", 0.5), "0,5");
}
END_TEST

static const struct {
    const char *text, *message;
} bad_texts[] = {
    { "", ":1: there is no JSON in it" },
    { "// only this", ":1: there is no JSON in it" },
    { "{\"a\": 1}\n{\"a\": 2}", ":2: there is text after the JSON's end" },
    { "{\"a\": 1\n \"b\": 2}", ":2: a comma or a colon is missing" },
    { "{\"a\": [1,\n,2]}", ":2: not valid JSON" },
    { "{\"a\": [,]}", ":1: not valid JSON" },
    { "{\n\n\"a\": }", ":3: not valid JSON" },
    { "{\"a\": [1\n}}", ":2: not valid JSON" },
    { "{\n\"a\": [\n1", ":2: a bracket opened here is never closed" },
    { "{}\n}", ":2: a bracket is closed that was not opened" },
    { "{\"a\": \"b\n}", ":1: a string has no closing quote" },
    { "{}\n/* a", ":2: a comment has no closing */" },
    { "{'a': 1}", "straight double quotes" },
    { "{\xE2\x80\x9Cx\xE2\x80\x9D: 1}", "straight double quotes" },
    { "{\"in\": bf16}", "bf16 is neither a number nor text in double quotes" },
    { "[010]", "a number starts with 0" },
    { "[4,096]", "thousands separators" },
    { "[\"a\\u0000b\"]", "a bad escape" },
    { "[\"a\\uZZZZ\"]", "a bad escape" },
    { "[\"\\uD83D\"]", "a bad escape" },
    { "[\"\\u12", "a bad escape" },
    { "[\x1B]", "a stray character" },
    { "[\"C:\\dir\"]", "a bad escape" },
    { "[\"caf\xE9\"]", "not valid UTF-8" },
    { "[\"\xC0\xAF\"]", "not valid UTF-8" },
    { "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested more than 32 deep" },
};

static void assert_refused(const char *path, const char *message)
{
    gemmux_json_document document;
    ck_assert_msg(gemmux_json_load(path, &document) == GEMMUX_ERROR_CONFIG, "not refused: %s", message);
    test_assert_contains(message, gemmux_last_error(), path);
    test_assert_contains(message, gemmux_last_error(), message);
    gemmux_json_release(&document);
}

START_TEST(bad_text_is_refused_with_its_line)
{
    assert_refused(test_write_file("bad.json", bad_texts[_i].text), bad_texts[_i].message);
}
END_TEST

START_TEST(bad_file_is_refused)
{
    assert_refused(test_temp_path("absent.json"), "No such file");
    assert_refused(test_temp_path(""), "Is a directory");
    assert_refused(test_write_bytes("nul.json", "{}\n\0junk", 8), "a NUL byte");
    assert_refused(test_write_bytes("odd.json", "{\0}", 3), "cut-off character");
    assert_refused(test_write_bytes("lone.json", "\"\0\0\xD8\"\0", 6), "broken");
    assert_refused(test_write_file("rich.json", "{\\rtf1\\ansi \\{\\}}"), "save it as plain text");
    assert_refused(test_write_repeated("many.json", "[", "0,", 2000000, "]"), "more than 2000000 keys and values");
    const char *huge = test_write_file("huge.json", "{}");
    ck_assert_int_eq(truncate(huge, (32 << 20) + 1), 0);
    assert_refused(huge, "larger than the limit of 32 MiB");
}
END_TEST

/* Every cut and every changed byte of a real config must end in rules or in a message with a line. */
START_TEST(damaged_config_never_crashes)
{
    static const char replacements[] = "\"\\,:[]{}/*#0-. \n\xFF";
    char *text = test_read_file(test_source_path("configs/default.json"), NULL);
    int refused = 0, unexplained = 0;
    for (char *at = text; *at; at++) {
        const char original = *at;
        for (size_t i = 0; i < sizeof replacements; i++) {
            gemmux_rules *rules;
            *at = replacements[i];
            if (gemmux_rules_parse("x", text, &rules) != GEMMUX_OK) {
                refused++;
                unexplained += strtol(gemmux_last_error() + strlen("x:"), NULL, 10) < 1;
            }
            gemmux_rules_destroy(rules);
        }
        *at = original;
    }
    ck_assert_int_gt(refused, 1000);
    ck_assert_int_eq(unexplained, 0);
}
END_TEST

Suite *json_suite(void)
{
    Suite *suite = suite_create("json");
    TCase *tcase = test_case(suite, "json");
    test_add_table(tcase, every_form_reads_alike, forms);
    tcase_add_test(tcase, decimal_comma_changes_nothing);
    test_add_table(tcase, bad_text_is_refused_with_its_line, bad_texts);
    tcase_add_test(tcase, bad_file_is_refused);
    tcase_add_test(tcase, damaged_config_never_crashes);
    return suite;
}
