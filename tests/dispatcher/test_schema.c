/* configs/rules.schema.json knows the same words as the parser. */
#include "dispatcher/subjects.h"
#include "tests/support/support.h"

static gemmux_json_document schema;

static void load_schema(void)
{
    ck_assert_msg(gemmux_json_load(test_source_path("configs/rules.schema.json"), &schema) == GEMMUX_OK, "%s",
                  gemmux_last_error());
}

static const gemmux_json *first_in(const char *definition, const char *keyword)
{
    return gemmux_json_peek(gemmux_json_peek(gemmux_json_peek(schema.root, "definitions"), definition), keyword)->first;
}

START_TEST(conditions_are_the_parsers)
{
    int subject = 0;
    for (const gemmux_json *key = first_in("when", "properties"); key; key = key->next, subject++)
        ck_assert_msg(subject < GEMMUX_SUBJECT_COUNT && strcmp(key->key, gemmux_subject_keys[subject]) == 0, "%s",
                      key->key);
    ck_assert_int_eq(subject, GEMMUX_SUBJECT_COUNT);
}
END_TEST

static const struct {
    const char *definition;
    gemmux_subject subject;
    int64_t first;
} vocabularies[] = {
    { "device", GEMMUX_SUBJECT_DEVICE, GEMMUX_DEVICE_CPU },
    { "type", GEMMUX_SUBJECT_IN, GEMMUX_F16 },
    { "math", GEMMUX_SUBJECT_MATH, 0 },
    { "transposition", GEMMUX_SUBJECT_TRANS, 0 },
    { "epilogue", GEMMUX_SUBJECT_EPILOGUE, 0 },
};

START_TEST(names_are_the_parsers)
{
    const gemmux_subject subject = vocabularies[_i].subject;
    int64_t expected = vocabularies[_i].first, value;
    for (const gemmux_json *name = first_in(vocabularies[_i].definition, "enum"); name; name = name->next, expected++)
        ck_assert_msg(gemmux_subject_read(subject, name, &value) == GEMMUX_OK && value == expected, "%s", name->text);
    ck_assert_pstr_eq(gemmux_subject_value_name(subject, expected), NULL);
}
END_TEST

Suite *schema_suite(void)
{
    Suite *suite = suite_create("schema");
    TCase *tcase = test_case(suite, "schema");
    tcase_add_checked_fixture(tcase, load_schema, NULL);
    tcase_add_test(tcase, conditions_are_the_parsers);
    test_add_table(tcase, names_are_the_parsers, vocabularies);
    return suite;
}
