/* Turns a file as people save it into the plain JSON text that cJSON reads safely. */
#ifndef GEMMUX_DISPATCHER_RULES_JSON_SCAN_H
#define GEMMUX_DISPATCHER_RULES_JSON_SCAN_H

#include "core/base/error.h"

enum { GEMMUX_JSON_MAX_MIB = 32, GEMMUX_JSON_MAX_TOKENS = 2000000, GEMMUX_JSON_MAX_DEPTH = 32 };

/* Where a key or a value stands in the text. cJSON keeps no such thing. */
typedef struct gemmux_json_span {
    int line;
    uint32_t start, end; /* bytes */
    uint32_t comma;      /* of the one that follows it, or 0 */
} gemmux_json_span;

/* In the order in which they are written. */
typedef struct gemmux_json_spans {
    gemmux_json_span *span;
    size_t count, capacity;
} gemmux_json_spans;

/* Overwrites comments and trailing commas with spaces, and refuses what cJSON would misread or not explain.
 * The caller frees spans->span, after a failure too. */
gemmux_status gemmux_json_clean(const char *source, char *text, gemmux_json_spans *spans);

/* The line on which `position` stands. */
int gemmux_json_line_at(const char *text, const char *position);

static inline gemmux_status gemmux_json_no_memory(const char *source)
{
    gemmux_fail(GEMMUX_ERROR_MEMORY, "%s: out of memory", source);
    return GEMMUX_ERROR_MEMORY;
}

#endif
