/* configs/rules.schema.json knows the same words as the parser, and takes and refuses the same configs. */
#include "dispatcher/rules/keys.h"
#include "dispatcher/rules/rules.h"
#include "tests/support/support.h"

#include <math.h>
#include <regex.h>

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
    int key = 0;
    for (const gemmux_json *member = first_in("when", "properties"); member; member = member->next, key++)
        ck_assert_msg(key < GEMMUX_KEY_COUNT && strcmp(member->key, gemmux_key_names[key]) == 0, "%s", member->key);
    ck_assert_int_eq(key, GEMMUX_KEY_COUNT);
}
END_TEST

static const struct {
    const char *definition;
    gemmux_key key;
    int64_t first;
} vocabularies[] = {
    { "device", GEMMUX_KEY_DEVICE, GEMMUX_DEVICE_CPU },
    { "type", GEMMUX_KEY_IN, GEMMUX_F16 },
    { "math", GEMMUX_KEY_MATH, 0 },
    { "transposition", GEMMUX_KEY_TRANS, 0 },
    { "epilogue", GEMMUX_KEY_EPILOGUE, 0 },
    { "fill", GEMMUX_KEY_FILL, 0 },
    { "axis", GEMMUX_KEY_RAGGED, 0 },
    { "factor", GEMMUX_KEY_GATHERED, 0 },
    { "factor_set", GEMMUX_KEY_BLOCK_SCALES, 0 },
};

START_TEST(names_are_the_parsers)
{
    const gemmux_key key = vocabularies[_i].key;
    int64_t expected = vocabularies[_i].first, value;
    for (const gemmux_json *name = first_in(vocabularies[_i].definition, "enum"); name; name = name->next, expected++)
        ck_assert_msg(gemmux_key_read(key, name, &value) == GEMMUX_OK && value == expected, "%s", name->text);
    ck_assert_pstr_eq(gemmux_key_value_name(key, expected), NULL);
}
END_TEST

static bool conforms(const gemmux_json *value, const gemmux_json *definition);

static bool has_type(const gemmux_json *value, const char *type)
{
    static const char *const types[] = { "null", "boolean", "integer", "string", "array", "object" };
    return strcmp(types[value->kind], type) == 0 && value->number == floor(value->number);
}

static bool matches(const char *text, const char *pattern)
{
    regex_t expression;
    ck_assert(regcomp(&expression, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    const bool matched = regexec(&expression, text, 0, NULL, 0) == 0;
    regfree(&expression);
    return matched;
}

/* The keywords that hold if any of their items does. */
static bool meets_any(const gemmux_json *value, const gemmux_json *keyword)
{
    const gemmux_json *item = gemmux_json_first_item(keyword);
    for (size_t i = 0; i < gemmux_json_item_count(keyword); i++, item = item->next)
        if (strcmp(keyword->key, "type") == 0 ? has_type(value, item->text)
            : strcmp(keyword->key, "anyOf") == 0
                ? conforms(value, item)
                : value->kind == item->kind && value->number == item->number && strcmp(value->text, item->text) == 0)
            return true;
    return false;
}

static bool meets_limit(const gemmux_json *value, const gemmux_json *keyword)
{
    static const char *const ends[] = { "", "", "imum", "Length", "Items", "Properties" };
    const double measure = value->kind == GEMMUX_JSON_NUMBER   ? value->number
                           : value->kind == GEMMUX_JSON_STRING ? (double)strlen(value->text)
                                                               : (double)value->count;
    return strcmp(keyword->key + strlen("min"), ends[value->kind]) != 0 ||
           (keyword->key[1] == 'i' ? measure >= keyword->number : measure <= keyword->number);
}

/* The keywords that concern each item of a list, or each member of an object. */
static bool part_meets(const gemmux_json *part, bool is_member, const gemmux_json *keyword,
                       const gemmux_json *definition)
{
    const gemmux_json *properties = gemmux_json_peek(definition, "properties");
    const gemmux_json *own = properties && is_member ? gemmux_json_peek(properties, part->key) : NULL;
    if (strcmp(keyword->key, "items") == 0)
        return is_member || conforms(part, keyword);
    if (strcmp(keyword->key, "propertyNames") == 0)
        return !is_member || conforms(&(gemmux_json){ GEMMUX_JSON_STRING, .text = part->key }, keyword);
    if (keyword == properties)
        return !own || conforms(part, own);
    return !is_member || own || (keyword->kind == GEMMUX_JSON_OBJECT && conforms(part, keyword));
}

/* As much of JSON Schema as ours uses. Any other keyword fails the test. */
static bool conforms(const gemmux_json *value, const gemmux_json *definition)
{
    const bool is_object = value->kind == GEMMUX_JSON_OBJECT;
    bool ok = true;
    for (const gemmux_json *keyword = definition->first; keyword; keyword = keyword->next) {
        if (strcmp(keyword->key, "$ref") == 0)
            ok &= conforms(
                value, gemmux_json_peek(gemmux_json_peek(schema.root, "definitions"), strrchr(keyword->text, '/') + 1));
        else if (strcmp(keyword->key, "pattern") == 0)
            ok &= value->kind != GEMMUX_JSON_STRING || matches(value->text, keyword->text);
        else if (strcmp(keyword->key, "required") == 0)
            for (const gemmux_json *key = keyword->first; key; key = key->next)
                ok &= !is_object || gemmux_json_peek(value, key->text);
        else if (matches(keyword->key, "^(type|anyOf|enum|const)$"))
            ok &= meets_any(value, keyword);
        else if (matches(keyword->key, "^(min|max)"))
            ok &= meets_limit(value, keyword);
        else if (matches(keyword->key, "^(items|properties|propertyNames|additionalProperties)$"))
            for (const gemmux_json *part = value->first; part; part = part->next)
                ok &= part_meets(part, is_object, keyword, definition);
        else
            ck_assert_msg(matches(keyword->key, "^(.schema|title|description|definitions)$"), "%s", keyword->key);
    }
    return ok;
}

#define RULE(members) "{ 'rules': [{ 'use': 'a/b', " members " }] }"
#define WHEN(conditions) RULE("'when': { " conditions " }")

/* In single quotes, for the reader's sake. */
static const struct {
    const char *config;
    bool valid;
} configs[] = {
    { "{ '$schema': 's', 'version': 1, 'comment': 'c', 'rules': [] }", true },
    { RULE("'name': 'n', 'comment': 'c', 'params': { 'x_1': -4 }, 'tuned': { 'on': 'o', 'with': 'w' }"), true },
    { "{ 'rules': [{ 'use': ['a', 'b?/*'] }] }", true },
    { WHEN("'device': 'cpu', 'gpu': ['H100'], 'in': ['f16', 'c64'], 'trans': 'RC', 'epilogue': 'silu'"), true },
    { WHEN("'sm': [80, { 'min': 90 }], 'k': 0, 'm': { 'max': 9, 'multiple_of': 3 }, 'align': { 'min': 4 }"), true },
    { "{ 'version': 2, 'rules': [] }", false },
    { "{ 'version': 1 }", false },
    { "{ 'rules': [], 'other': 1 }", false },
    { "{ 'rules': [{}] }", false },
    { "{ 'rules': [{ 'use': [] }] }", false },
    { "{ 'rules': [{ 'use': 'a b' }] }", false },
    { RULE("'other': 1"), false },
    { RULE("'name': ''"), false },
    { RULE("'params': { 'x': 1.5 }"), false },
    { RULE("'params': { 'x=': 1 }"), false },
    { RULE("'params': { 'a': 1, 'b': 1, 'c': 1, 'd': 1, 'e': 1, 'f': 1, 'g': 1, 'h': 1, 'i': 1 }"), false },
    { RULE("'tuned': { 'on': 'o' }"), false },
    { WHEN("'other': 1"), false },
    { WHEN("'device': 'auto'"), false },
    { WHEN("'gpu': ''"), false },
    { WHEN("'in': []"), false },
    { WHEN("'math': { 'min': 0 }"), false },
    { WHEN("'m': -1"), false },
    { WHEN("'m': {}"), false },
    { WHEN("'m': [[1]]"), false },
    { WHEN("'m': { 'multiple_of': 0 }"), false },
    { WHEN("'sm': 1000"), false },
    { WHEN("'sm': { 'min': 0 }"), false },
    { WHEN("'align': 3"), false },
    { WHEN("'align': { 'min': 32 }"), false },
};

START_TEST(schema_and_parser_give_the_same_verdict)
{
    char *text = test_format("%s", configs[_i].config);
    gemmux_json_document document;
    gemmux_rules *rules;
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    ck_assert(gemmux_json_parse("config", text, &document) == GEMMUX_OK);
    ck_assert_msg(conforms(document.root, schema.root) == configs[_i].valid, "the schema: %s", text);
    ck_assert_msg((gemmux_rules_parse("config", text, &rules) == GEMMUX_OK) == configs[_i].valid, "the parser: %s",
                  text);
    gemmux_rules_destroy(rules);
    gemmux_json_release(&document);
}
END_TEST

START_TEST(shipped_rules_conform)
{
    gemmux_json_document document;
    ck_assert(gemmux_json_load(test_source_path("configs/default.json"), &document) == GEMMUX_OK);
    ck_assert(conforms(document.root, schema.root));
    gemmux_json_release(&document);
}
END_TEST

Suite *schema_suite(void)
{
    Suite *suite = suite_create("schema");
    TCase *tcase = test_case(suite, "schema");
    tcase_add_checked_fixture(tcase, load_schema, NULL);
    tcase_add_test(tcase, conditions_are_the_parsers);
    test_add_table(tcase, names_are_the_parsers, vocabularies);
    test_add_table(tcase, schema_and_parser_give_the_same_verdict, configs);
    tcase_add_test(tcase, shipped_rules_conform);
    return suite;
}
