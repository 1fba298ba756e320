/* The one JSON reader. It takes comments, trailing commas, UTF-16, any letter case in keys and numbers in quotes,
 * refuses what is ambiguous, and knows each value's line. Failures are worded "source:line: cause". */
#ifndef GEMMUX_DISPATCHER_RULES_JSON_H
#define GEMMUX_DISPATCHER_RULES_JSON_H

#include "core/text/text.h"
#include "dispatcher/rules/json_scan.h"

typedef enum gemmux_json_kind {
    GEMMUX_JSON_NULL,
    GEMMUX_JSON_BOOLEAN,
    GEMMUX_JSON_NUMBER,
    GEMMUX_JSON_STRING,
    GEMMUX_JSON_LIST,
    GEMMUX_JSON_OBJECT,
} gemmux_json_kind;

typedef struct gemmux_json gemmux_json;
struct gemmux_json {
    gemmux_json_kind kind;
    int line;              /* of its key, if it has its own */
    gemmux_json_span span; /* of the value alone */
    const char *source;
    const char *key;  /* an item of a list has the list's */
    const char *text; /* of a string; "" otherwise. Keys and strings come without spaces around them. */
    double number;
    size_t count; /* of items or members */
    const gemmux_json *first, *next;
};

typedef struct gemmux_json_document {
    gemmux_json *root; /* and all other values behind it */
    struct cJSON *strings;
} gemmux_json_document;

/* `path` or `source` must outlive the document, which is to be released after a failure too. */
gemmux_status gemmux_json_load(const char *path, gemmux_json_document *document);
gemmux_status gemmux_json_parse(const char *source, const char *text, gemmux_json_document *document);
void gemmux_json_release(gemmux_json_document *document);

/* The reader for `gemmux tune`, which edits configs. No part of the public API. */
GEMMUX_API gemmux_status gemmux_private_json_1(const char *text, void (*visit)(const gemmux_json *root, void *user),
                                               void *user);

/* Reports a failure at the value's line, and returns GEMMUX_ERROR_CONFIG. */
gemmux_status gemmux_json_fail(const gemmux_json *value, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails with `"key" has VALUE, but needs EXPECTED`. */
gemmux_status gemmux_json_expected(const gemmux_json *value, const char *expected);

/* The object's first member of that key, or NULL. For a look ahead: it checks nothing. */
static inline const gemmux_json *gemmux_json_peek(const gemmux_json *object, const char *key)
{
    const gemmux_json *member = object->kind == GEMMUX_JSON_OBJECT ? object->first : NULL;
    while (member && !gemmux_same_name(member->key, key))
        member = member->next;
    return member;
}

/* Refuses a member whose key an earlier one has. */
gemmux_status gemmux_json_check_unique(const gemmux_json *object, const gemmux_json *member);

/* Sets members[i] to the object's member keys[i], or to NULL if that is absent or null. Refuses any other key,
 * a repeated one, and a value that is no object. */
gemmux_status gemmux_json_members(const gemmux_json *object, const char *const *keys, size_t count,
                                  const gemmux_json **members);

/* A whole number from `min` to `max`, which must lie within 2^53. */
gemmux_status gemmux_json_integer(const gemmux_json *value, int64_t min, int64_t max, int64_t *integer);

#define GEMMUX_JSON_MAX_INTEGER ((INT64_C(1) << 53) - 1)

/* Where a list is allowed, a single value stands for a list of itself. These walk either. */
static inline size_t gemmux_json_item_count(const gemmux_json *value)
{
    return value->kind == GEMMUX_JSON_LIST ? value->count : 1;
}

static inline const gemmux_json *gemmux_json_first_item(const gemmux_json *value)
{
    return value->kind == GEMMUX_JSON_LIST ? value->first : value;
}

#endif
