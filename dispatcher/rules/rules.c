/* Reads a config's rules. configs/rules.schema.json describes the same format. */
#include "dispatcher/rules/rules.h"

#include "core/base/error.h"
#include "core/text/text.h"
#include "dispatcher/rules/json.h"
#include "dispatcher/rules/when.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FORMAT_VERSION = 1, MAX_NAME_LENGTH = GEMMUX_RULE_NAME_SIZE - 1 };

static gemmux_status copy_text(const gemmux_json *origin, const char *text, char **copy)
{
    *copy = strdup(text);
    return *copy ? GEMMUX_OK : gemmux_json_no_memory(origin->source);
}

/* Names end up in logs and on terminals. */
static bool is_rule_name(const char *text)
{
    size_t length = 0;
    while ((unsigned char)text[length] >= ' ' && text[length] != '\x7F')
        length++;
    return length > 0 && length <= MAX_NAME_LENGTH && text[length] == '\0';
}

static gemmux_status read_name(const gemmux_json *json, size_t number, gemmux_rule *rule)
{
    const gemmux_json *name = gemmux_json_peek(json, "name");
    char numbered[32];
    if (name && name->kind != GEMMUX_JSON_NULL)
        return is_rule_name(name->text) ? copy_text(name, name->text, &rule->name)
                                        : gemmux_json_expected(name, "one line of text, of 1 to 200 bytes");
    snprintf(numbered, sizeof numbered, "rule %zu", number);
    return copy_text(json, numbered, &rule->name);
}

bool gemmux_rule_declines(const gemmux_rule *rule)
{
    for (size_t i = 0; i < rule->pattern_count; i++)
        if (strcasecmp(rule->patterns[i], GEMMUX_DECLINE) == 0)
            return true;
    return false;
}

static gemmux_status read_patterns(const gemmux_json *json, gemmux_rule *rule)
{
    const size_t count = gemmux_json_item_count(json);
    if (count == 0)
        return gemmux_json_expected(json, "at least one pattern");
    rule->patterns = calloc(count, sizeof *rule->patterns);
    if (!rule->patterns)
        return gemmux_json_no_memory(json->source);

    for (const gemmux_json *item = gemmux_json_first_item(json); rule->pattern_count < count; item = item->next) {
        if (!gemmux_is_name(item->text, MAX_NAME_LENGTH, "*?/.+-"))
            return gemmux_json_expected(item, "a pattern such as \"simt/*\", or a list of them");
        char *pattern = strdup(item->text);
        if (!pattern)
            return gemmux_json_no_memory(json->source);
        rule->patterns[rule->pattern_count++] = pattern;
    }
    return GEMMUX_OK;
}

static gemmux_status read_params(const gemmux_json *json, gemmux_rule *rule)
{
    char text[GEMMUX_MAX_PARAMS * (MAX_NAME_LENGTH + sizeof ",=-9007199254740991")];
    size_t used = 0;
    if (json->kind != GEMMUX_JSON_OBJECT)
        return gemmux_json_expected(json, "an object such as { \"split_k\": 4 }");
    if (json->count > GEMMUX_MAX_PARAMS)
        return gemmux_json_fail(json, "there are %zu params, but a kernel has at most %d", json->count,
                                GEMMUX_MAX_PARAMS);
    for (const gemmux_json *param = json->first; param; param = param->next) {
        int64_t value;
        if (!gemmux_is_name(param->key, MAX_NAME_LENGTH, ""))
            return gemmux_json_fail(param, "\"%.100s\" is no param's name: those have letters, digits and _",
                                    param->key);
        TRY(gemmux_json_check_unique(json, param));
        TRY(gemmux_json_integer(param, -GEMMUX_JSON_MAX_INTEGER, GEMMUX_JSON_MAX_INTEGER, &value));
        used += (size_t)snprintf(text + used, sizeof text - used, "%s%s=%" PRId64, used ? "," : "", param->key, value);
    }
    return used ? copy_text(json, text, &rule->params) : GEMMUX_OK;
}

static gemmux_status read_tuned(const gemmux_json *json, gemmux_rule *rule)
{
    enum { ON, WITH, KEYS };
    static const char *const keys[KEYS] = { "on", "with" };
    const gemmux_json *members[KEYS];
    TRY(gemmux_json_members(json, keys, KEYS, members));
    if (!members[ON] || !members[WITH] || !is_rule_name(members[ON]->text) || !is_rule_name(members[WITH]->text))
        return gemmux_json_expected(json, "a device's name as \"on\", and a release of gemmux as \"with\"");
    TRY(copy_text(json, members[ON]->text, &rule->tuned_on));
    return copy_text(json, members[WITH]->text, &rule->tuned_with);
}

static gemmux_status read_rule(const gemmux_json *json, gemmux_rule *rule)
{
    enum { NAME, WHEN, USE, PARAMS, COMMENT, TUNED, KEYS };
    static const char *const keys[KEYS] = { "name", "when", "use", "params", "comment", "tuned" };
    const gemmux_json *members[KEYS];
    TRY(gemmux_json_members(json, keys, KEYS, members));
    if (!members[USE])
        return gemmux_json_fail(json, "\"use\" is missing: it names the kernels, as in \"use\": \"simt/*\"");
    gemmux_status status = read_patterns(members[USE], rule);
    if (status == GEMMUX_OK && gemmux_rule_declines(rule) && (rule->pattern_count > 1 || members[PARAMS]))
        return gemmux_json_fail(members[USE], "\"" GEMMUX_DECLINE "\" stands alone, with no kernels and no params");
    if (status == GEMMUX_OK && members[WHEN])
        status = gemmux_when_read(members[WHEN], &rule->when);
    if (status == GEMMUX_OK && members[PARAMS])
        status = read_params(members[PARAMS], rule);
    if (status == GEMMUX_OK && members[TUNED])
        status = read_tuned(members[TUNED], rule);
    if (status == GEMMUX_OK && members[TUNED] && !gemmux_when_add_defaults(&rule->when))
        status = gemmux_json_no_memory(json->source);
    return status;
}

static gemmux_status read_rules(const gemmux_json *json, gemmux_rules *rules)
{
    const size_t count = gemmux_json_item_count(json);
    if (count == 0)
        return GEMMUX_OK;
    rules->rule = calloc(count, sizeof *rules->rule);
    if (!rules->rule)
        return gemmux_json_no_memory(json->source);

    for (const gemmux_json *item = gemmux_json_first_item(json); rules->count < count; item = item->next) {
        gemmux_rule *rule = &rules->rule[rules->count++];
        *rule = (gemmux_rule){ .source = rules->source, .line = item->line };
        gemmux_status status = read_name(item, rules->count, rule);
        if (status == GEMMUX_OK)
            status = read_rule(item, rule);
        if (status != GEMMUX_OK && rule->name && gemmux_json_peek(item, "name"))
            return gemmux_fail(status, "%s (in rule \"%s\")", gemmux_last_error(), rule->name);
        if (status != GEMMUX_OK)
            return gemmux_fail(status, "%s (in rule %zu)", gemmux_last_error(), rules->count);
    }
    return GEMMUX_OK;
}

/* This comes before all else, since a later version's new keys would otherwise be blamed. */
static gemmux_status check_version(const gemmux_json *root)
{
    const gemmux_json *json = gemmux_json_peek(root, "version");
    int64_t version = FORMAT_VERSION;
    if (json && (gemmux_json_integer(json, 0, INT32_MAX, &version) != GEMMUX_OK || version != FORMAT_VERSION))
        return gemmux_json_expected(json, "1, the only version that this gemmux reads");
    return GEMMUX_OK;
}

static gemmux_status read_config(const gemmux_json *root, gemmux_rules *rules)
{
    enum { VERSION, RULES, COMMENT, SCHEMA, KEYS };
    static const char *const keys[KEYS] = { "version", "rules", "comment", "$schema" };
    const gemmux_json *members[KEYS];
    if (root->kind != GEMMUX_JSON_OBJECT)
        return gemmux_json_expected(root, "{ \"version\": 1, \"rules\": [ ... ] }");
    TRY(check_version(root));
    TRY(gemmux_json_members(root, keys, KEYS, members));
    TRY(copy_text(root, root->source, &rules->source));
    return members[RULES] ? read_rules(members[RULES], rules) : gemmux_json_fail(root, "\"rules\" is missing");
}

/* Takes over a document, and the status of reading it. */
static gemmux_status rules_from(gemmux_json_document *document, gemmux_status status, gemmux_rules **rules)
{
    *rules = NULL;
    if (status == GEMMUX_OK) {
        *rules = calloc(1, sizeof **rules);
        status = *rules ? read_config(document->root, *rules) : gemmux_json_no_memory(document->root->source);
    }
    if (status != GEMMUX_OK) {
        gemmux_rules_destroy(*rules);
        *rules = NULL;
    }
    gemmux_json_release(document);
    return status;
}

gemmux_status gemmux_rules_load(const char *path, gemmux_rules **rules)
{
    gemmux_json_document document;
    return rules_from(&document, gemmux_json_load(path, &document), rules);
}

gemmux_status gemmux_rules_parse(const char *source, const char *text, gemmux_rules **rules)
{
    gemmux_json_document document;
    return rules_from(&document, gemmux_json_parse(source, text, &document), rules);
}

void gemmux_rules_destroy(gemmux_rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->count; i++) {
        gemmux_rule *rule = &rules->rule[i];
        for (size_t j = 0; j < rule->pattern_count; j++)
            free(rule->patterns[j]);
        free(rule->patterns);
        free(rule->name);
        free(rule->params);
        free(rule->tuned_on);
        free(rule->tuned_with);
        gemmux_when_destroy(rule->when);
    }
    free(rules->rule);
    free(rules->source);
    free(rules);
}
