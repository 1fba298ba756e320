/* One pass over the tokens. It checks each of them, and leaves their grammar to cJSON. */
#include "dispatcher/rules/json_scan.h"

#include "core/base/error.h"
#include "core/text/text.h"

#include <stdlib.h>

typedef struct scanner {
    const char *source;
    char *text, *at;
    int line;
    int depth;
    size_t open[GEMMUX_JSON_MAX_DEPTH], latest; /* spans: of the open brackets, and of the latest value to end */
    bool after_value;                           /* the latest token ended a key or a value */
    char *comma;                                /* the latest token, if that is a comma after a value */
    gemmux_json_spans *spans;
} scanner;

static bool ends_line(const char *at)
{
    return at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
}

int gemmux_json_line_at(const char *text, const char *position)
{
    int line = 1;
    for (; text < position; text++)
        line += ends_line(text);
    return line;
}

static gemmux_status refuse(const scanner *scan, const char *cause)
{
    return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: %s", scan->source, scan->line, cause);
}

/* Line ends stay, so that line numbers hold. */
static void blank(scanner *scan, size_t length)
{
    for (; length > 0; length--, scan->at++) {
        scan->line += ends_line(scan->at);
        if (*scan->at != '\n' && *scan->at != '\r')
            *scan->at = ' ';
    }
}

/* The bytes of the white space or comment at `at`, or 0. */
static size_t filler_length(const char *at)
{
    if (gemmux_space_length(at) > 0)
        return gemmux_space_length(at);
    if (*at == '#' || gemmux_starts_with(at, "//"))
        return strcspn(at, "\r\n");
    if (gemmux_starts_with(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return end ? (size_t)(end + 2 - at) : 0;
    }
    return 0;
}

/* The code of the escape \uXXXX at `at`, or 0. */
static unsigned long escaped_code(const char *at)
{
    char hex[5] = "";
    if (gemmux_starts_with(at, "\\u"))
        memcpy(hex, at + 2, strnlen(at + 2, 4));
    return strspn(hex, "0123456789abcdefABCDEF") == 4 ? strtoul(hex, NULL, 16) : 0;
}

/* The bytes of the escape at `at`, or 0 for a bad one, at some of which cJSON would end the string in silence. */
static size_t escape_length(const char *at)
{
    if (at[1] != 'u')
        return at[1] && strchr("\"\\/bfnrt", at[1]) ? 2 : 0;
    const unsigned long code = escaped_code(at);
    if (code < 0xD800 || code > 0xDFFF)
        return code ? 6 : 0;
    return code < 0xDC00 && escaped_code(at + 6) >> 10 == 0xDC00 >> 10 ? 12 : 0;
}

static gemmux_status scan_string(scanner *scan)
{
    for (scan->at++; *scan->at != '"';) {
        if (*scan->at == '\0' || *scan->at == '\r' || *scan->at == '\n')
            return refuse(scan, "a string has no closing quote");
        const bool is_escape = *scan->at == '\\';
        const size_t length = is_escape ? escape_length(scan->at) : gemmux_character_length(scan->at);
        if (length == 0)
            return refuse(scan, is_escape ? "a string has a bad escape; write a backslash as \\\\"
                                          : "a string is not valid UTF-8; save the file as UTF-8");
        scan->at += length;
    }
    scan->at++;
    return GEMMUX_OK;
}

static bool is_word(const char *at, size_t length, const char *word)
{
    return length == strlen(word) && gemmux_starts_with(at, word);
}

/* A number, true, false or null. */
static gemmux_status scan_word(scanner *scan)
{
    enum { QUOTED_LENGTH = 40 };
    const char *word = scan->at;
    size_t length = 0;
    while (word[length] > ' ' && word[length] <= '~' && !strchr(",:[]{}\"/#", word[length]))
        length++;
    if (*word == '\'' || gemmux_starts_with(word, "\xE2\x80"))
        return refuse(scan, "strings need straight double quotes: \"");
    if (length == 0)
        return refuse(scan, "not valid JSON: a stray character");

    const bool is_number = strchr("-0123456789", *word) && strspn(word, "-+.eE0123456789") == length;
    const char *digits = word + (*word == '-');
    if (is_number && digits[0] == '0' && digits[1] >= '0' && digits[1] <= '9')
        return refuse(scan, "a number starts with 0; write it without that, and without thousands separators");
    if (!is_number && !is_word(word, length, "true") && !is_word(word, length, "false") &&
        !is_word(word, length, "null"))
        return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: %.*s is neither a number nor text in double quotes",
                           scan->source, scan->line, length < QUOTED_LENGTH ? (int)length : QUOTED_LENGTH, word);
    scan->at += length;
    return GEMMUX_OK;
}

static gemmux_status add_span(scanner *scan)
{
    gemmux_json_spans *spans = scan->spans;
    if (spans->count == GEMMUX_JSON_MAX_TOKENS)
        return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: there are more than %d keys and values", scan->source,
                           scan->line, GEMMUX_JSON_MAX_TOKENS);
    if (spans->count == spans->capacity) {
        const size_t capacity = 2 * spans->capacity + 256;
        gemmux_json_span *grown = realloc(spans->span, capacity * sizeof *grown);
        if (!grown)
            return gemmux_json_no_memory(scan->source);
        spans->span = grown;
        spans->capacity = capacity;
    }
    scan->latest = spans->count++;
    spans->span[scan->latest] = (gemmux_json_span){ scan->line, .start = (uint32_t)(scan->at - scan->text) };
    return GEMMUX_OK;
}

/* A key, or the start of a value. */
static gemmux_status scan_value(scanner *scan)
{
    if (scan->after_value)
        return refuse(scan, scan->depth > 0 ? "a comma or a colon is missing" : "there is text after the JSON's end");
    gemmux_status status = add_span(scan);
    if (status != GEMMUX_OK)
        return status;
    scan->comma = NULL;
    scan->after_value = *scan->at != '{' && *scan->at != '[';
    if (scan->after_value) {
        status = *scan->at == '"' ? scan_string(scan) : scan_word(scan);
        scan->spans->span[scan->latest].end = (uint32_t)(scan->at - scan->text);
        return status;
    }
    if (scan->depth == GEMMUX_JSON_MAX_DEPTH)
        return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: brackets are nested more than %d deep", scan->source,
                           scan->line, GEMMUX_JSON_MAX_DEPTH);
    scan->open[scan->depth++] = scan->latest;
    scan->at++;
    return GEMMUX_OK;
}

static gemmux_status scan_punctuation(scanner *scan)
{
    const bool closes = *scan->at == '}' || *scan->at == ']';
    if (closes && scan->depth == 0)
        return refuse(scan, "a bracket is closed that was not opened");
    if (closes && scan->comma)
        *scan->comma = ' ';
    if (closes) {
        scan->latest = scan->open[--scan->depth];
        scan->spans->span[scan->latest].end = (uint32_t)(scan->at + 1 - scan->text);
    }
    scan->comma = *scan->at == ',' && scan->after_value ? scan->at : NULL;
    if (scan->comma)
        scan->spans->span[scan->latest].comma = (uint32_t)(scan->at - scan->text);
    scan->after_value = closes;
    scan->at++;
    return GEMMUX_OK;
}

gemmux_status gemmux_json_clean(const char *source, char *text, gemmux_json_spans *spans)
{
    scanner scan = { .source = source, .text = text, .at = text, .line = 1, .spans = spans };
    gemmux_status status = GEMMUX_OK;
    while (status == GEMMUX_OK && *scan.at) {
        const size_t filler = filler_length(scan.at);
        if (filler > 0)
            blank(&scan, filler);
        else if (gemmux_starts_with(scan.at, "/*"))
            status = refuse(&scan, "a comment has no closing */");
        else
            status = strchr(",:]}", *scan.at) ? scan_punctuation(&scan) : scan_value(&scan);
    }
    if (status != GEMMUX_OK)
        return status;
    if (scan.depth > 0)
        return gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:%d: a bracket opened here is never closed", source,
                           spans->span[scan.open[scan.depth - 1]].line);
    return spans->count > 0 ? GEMMUX_OK : gemmux_fail(GEMMUX_ERROR_CONFIG, "%s:1: there is no JSON in it", source);
}
