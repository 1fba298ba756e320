/* The only file that calls cJSON. */
#include "dispatcher/rules/json.h"

#include "core/base/error.h"
#include "core/text/spelling.h"
#include "core/text/text.h"

#include <cJSON.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { MESSAGE_SIZE = 1024, PHRASE_SIZE = 128 };

static pthread_mutex_t parsing = PTHREAD_MUTEX_INITIALIZER;

/* The thread that was parsing is not in the child. */
static void unlock_in_child(void)
{
    pthread_mutex_init(&parsing, NULL);
}

static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, unlock_in_child);
}

/* cJSON reads numbers in the thread's locale, and writes a global of its own on every parse. */
static cJSON *parse_with_cjson(const char *text, const char **stop)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    const locale_t callers = uselocale(plain);
    pthread_mutex_lock(&parsing);
    errno = 0;
    cJSON *tree = cJSON_ParseWithOpts(text, stop, true);
    const int error = errno;
    pthread_mutex_unlock(&parsing);
    uselocale(callers);
    freelocale(plain);
    errno = error;
    return tree;
}

/* A pasted name may have a no-break space in it. */
static const char *trim(char *text)
{
    char *end = text;
    for (const char *at = text; *at; at++) {
        const bool no_break = at[0] == '\xC2' && at[1] == '\xA0';
        at += no_break;
        *end++ = (char)(no_break ? ' ' : *at);
    }
    *end = '\0';
    return gemmux_trim(text);
}

static gemmux_json_kind kind_of(const cJSON *node)
{
    if (cJSON_IsObject(node))
        return GEMMUX_JSON_OBJECT;
    if (cJSON_IsArray(node))
        return GEMMUX_JSON_LIST;
    if (cJSON_IsString(node))
        return GEMMUX_JSON_STRING;
    if (cJSON_IsNumber(node))
        return GEMMUX_JSON_NUMBER;
    return cJSON_IsBool(node) ? GEMMUX_JSON_BOOLEAN : GEMMUX_JSON_NULL;
}

/* A walk of cJSON's tree meets keys and values in the order of their spans. */
typedef struct walk {
    const char *source;
    const gemmux_json_span *span;
    gemmux_json *unused;
} walk;

static gemmux_json *convert(walk *state, cJSON *node, const char *outer_key)
{
    gemmux_json *value = state->unused++;
    *value = (gemmux_json){ .kind = kind_of(node),
                            .line = state->span->line,
                            .span = state->span[node->string != NULL],
                            .source = state->source,
                            .key = node->string ? trim(node->string) : outer_key,
                            .text = cJSON_IsString(node) ? trim(node->valuestring) : "",
                            .number = cJSON_IsBool(node) ? cJSON_IsTrue(node) : node->valuedouble };
    state->span += node->string ? 2 : 1;
    const gemmux_json **link = &value->first;
    for (cJSON *child = node->child; child; child = child->next, value->count++) {
        gemmux_json *item = convert(state, child, value->key);
        *link = item;
        link = &item->next;
    }
    return value;
}

static gemmux_status parse_in_place(const char *source, char *text, gemmux_json_document *document)
{
    gemmux_json_spans spans = { 0 };
    const char *stop = text;
    gemmux_status status = gemmux_json_clean(source, text, &spans);
    if (status != GEMMUX_OK)
        goto done;
    document->strings = parse_with_cjson(text, &stop);
    if (!document->strings && errno != ENOMEM) {
        status = gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: not valid JSON: a comma, colon, bracket or value is amiss",
                             source, gemmux_json_line_at(text, stop));
        goto done;
    }
    document->root = document->strings ? calloc(spans.count, sizeof *document->root) : NULL;
    if (document->root)
        convert(&(walk){ source, spans.span, document->root }, document->strings, NULL);
    else
        status = gemmux_json_no_memory(source);
done:
    free(spans.span);
    return status;
}

gemmux_status gemmux_json_load(const char *path, gemmux_json_document *document)
{
    char *text, fault[GEMMUX_TEXT_FAULT_SIZE];
    *document = (gemmux_json_document){ 0 };
    gemmux_status status = gemmux_text_load(path, GEMMUX_JSON_MAX_MIB, &text, fault);
    if (status != GEMMUX_OK)
        return gemmux_fail(status, "%s: %s", path, fault);
    status = parse_in_place(path, text, document);
    free(text);
    return status;
}

gemmux_status gemmux_json_parse(const char *source, const char *text, gemmux_json_document *document)
{
    *document = (gemmux_json_document){ 0 };
    char *copy = strdup(text);
    if (!copy)
        return gemmux_json_no_memory(source);
    const gemmux_status status = parse_in_place(source, copy, document);
    free(copy);
    return status;
}

void gemmux_json_release(gemmux_json_document *document)
{
    free(document->root);
    cJSON_Delete(document->strings);
}

gemmux_status gemmux_private_json_1(const char *text, void (*visit)(const gemmux_json *root, void *user), void *user)
{
    gemmux_json_document document;
    const gemmux_status status = gemmux_json_parse("the config", text, &document);
    if (status == GEMMUX_OK)
        visit(document.root, user);
    gemmux_json_release(&document);
    return status;
}

gemmux_status gemmux_json_fail(const gemmux_json *value, const char *format, ...)
{
    char cause[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    gemmux_make_printable(cause);
    return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: %s", value->source, value->line, cause);
}

static const char *describe(const gemmux_json *value, char phrase[PHRASE_SIZE])
{
    switch (value->kind) {
    case GEMMUX_JSON_NULL:
        return "null";
    case GEMMUX_JSON_BOOLEAN:
        return value->number != 0 ? "true" : "false";
    case GEMMUX_JSON_LIST:
        return value->count > 0 ? "a list" : "an empty list";
    case GEMMUX_JSON_OBJECT:
        return value->count > 0 ? "an object" : "an empty object";
    case GEMMUX_JSON_NUMBER:
        snprintf(phrase, PHRASE_SIZE, "%.15g", value->number);
        return phrase;
    default:
        snprintf(phrase, PHRASE_SIZE, "\"%.100s\"", value->text);
        return phrase;
    }
}

gemmux_status gemmux_json_expected(const gemmux_json *value, const char *expected)
{
    char phrase[PHRASE_SIZE];
    if (!value->key)
        return gemmux_json_fail(value, "the file holds %s, but must hold %s", describe(value, phrase), expected);
    return gemmux_json_fail(value, "\"%.100s\" has %s, but needs %s", value->key, describe(value, phrase), expected);
}

gemmux_status gemmux_json_check_unique(const gemmux_json *object, const gemmux_json *member)
{
    const gemmux_json *earliest = gemmux_json_peek(object, member->key);
    if (earliest != member)
        return gemmux_json_fail(member, "\"%s\" is given twice, first on line %d", member->key, earliest->line);
    return GEMMUX_OK;
}

/* The key that people mean by a word which is not a misspelling of it, or "". */
static const char *key_meant_by(const char *word)
{
    static const char *const synonyms[][2] = {
        { "kernel", "use" },   { "kernels", "use" },
        { "plugin", "use" },   { "if", "when" },
        { "match", "when" },   { "dtype", "in" },
        { "type", "in" },      { "arch", "sm" },
        { "layout", "trans" }, { "activation", "epilogue" },
    };
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        if (gemmux_same_name(word, synonyms[i][0]))
            return synonyms[i][1];
    return "";
}

static gemmux_status refuse_key(const gemmux_json *member, const char *const *keys, size_t count)
{
    char list[MESSAGE_SIZE / 2] = "";
    gemmux_spelling spelling = { .typed = member->key };
    const char *meant = NULL;
    for (size_t i = 0; i < count; i++) {
        gemmux_spelling_offer(&spelling, keys[i]);
        gemmux_append(list, sizeof list, "%s%s", i ? ", " : "", keys[i]);
        meant = strcmp(keys[i], key_meant_by(member->key)) == 0 ? keys[i] : meant;
    }
    meant = meant ? meant : gemmux_spelling_guess(&spelling);
    if (!meant)
        return gemmux_json_fail(member, "unknown key \"%.100s\"; the keys here are: %s", member->key, list);
    return gemmux_json_fail(member, "unknown key \"%.100s\"; the nearest is \"%s\", of: %s", member->key, meant, list);
}

gemmux_status gemmux_json_members(const gemmux_json *object, const char *const *keys, size_t count,
                                  const gemmux_json **members)
{
    for (size_t i = 0; i < count; i++)
        members[i] = NULL;
    if (object->kind != GEMMUX_JSON_OBJECT)
        return gemmux_json_expected(object, "an object, { ... }");
    for (const gemmux_json *member = object->first; member; member = member->next) {
        size_t i = 0;
        while (i < count && !gemmux_same_name(member->key, keys[i]))
            i++;
        if (i == count)
            return refuse_key(member, keys, count);
        if (gemmux_json_check_unique(object, member) != GEMMUX_OK)
            return GEMMUX_ERROR_CONFIG;
        members[i] = member->kind == GEMMUX_JSON_NULL ? NULL : member;
    }
    return GEMMUX_OK;
}

/* In quotes only digits will do, with at most ".0" after them: "4.000" and "4,000" mean different things to
 * different people. */
static bool read_number(const gemmux_json *value, double *number)
{
    char *end;
    if (value->kind != GEMMUX_JSON_STRING) {
        *number = value->number;
        return value->kind == GEMMUX_JSON_NUMBER;
    }
    *number = (double)strtoll(value->text, &end, 10);
    return end != value->text && (*end == '\0' || strcmp(end, ".0") == 0);
}

gemmux_status gemmux_json_integer(const gemmux_json *value, int64_t min, int64_t max, int64_t *integer)
{
    double number;
    char expected[PHRASE_SIZE];
    const bool is_number = read_number(value, &number);
    if (is_number && number >= (double)min && number <= (double)max && number == (double)(int64_t)number) {
        *integer = (int64_t)number;
        return GEMMUX_OK;
    }
    if (is_number && number < (double)min)
        snprintf(expected, sizeof expected, "a whole number of at least %" PRId64, min);
    else if (is_number && number > (double)max)
        snprintf(expected, sizeof expected, "a whole number of at most %" PRId64, max);
    else
        snprintf(expected, sizeof expected, "a whole number, in plain digits");
    return gemmux_json_expected(value, expected);
}
