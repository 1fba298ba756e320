#include "bench/tuning/rules_file.h"

#include "core/text/text.h"
#include "dispatcher/rules/json.h"

#include <ctype.h>
#include <stdlib.h>

typedef char when_text[BENCH_WHEN_SIZE];

typedef struct merge {
    const char *config;
    const bench_range *ranges;
    size_t count;
    const gemmux_device *device;
    when_text *conditions; /* of the new rules, sorted */
    FILE *file;
    size_t copied; /* bytes of the config */
    bool has_list;
} merge;

static int by_text(const void *one, const void *other)
{
    return strcmp(one, other);
}

static bool is_replaced(const merge *m, const gemmux_json *rule)
{
    const gemmux_json *when = gemmux_json_peek(rule, "when");
    when_text text;

    if (!when || !gemmux_json_peek(rule, "tuned"))
        return false;
    snprintf(text, sizeof text, "%.*s", (int)(when->span.end - when->span.start), m->config + when->span.start);
    return bsearch(text, m->conditions, m->count, sizeof *m->conditions, by_text);
}

/* Copies the config up to byte `start`, less the spaces before that, and leaves out the rest up to `end`. */
static void leave_out(merge *m, size_t start, size_t end)
{
    const char *text = m->config + m->copied;
    size_t length = start - m->copied;

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    fwrite(text, 1, length, m->file);
    if (length > 0 && end > start && strcspn(text + length, "\r\n") < start - m->copied - length)
        fputc('\n', m->file); /* which may be the end of a comment */
    m->copied = end;
}

static void write_merged(const gemmux_json *root, void *user)
{
    merge *m = user;
    const gemmux_json *list = gemmux_json_peek(root, "rules"), *last_kept = NULL;

    m->has_list = list && list->kind == GEMMUX_JSON_LIST;
    if (!m->has_list || !m->file)
        return;
    for (const gemmux_json *rule = list->first; rule; rule = rule->next)
        last_kept = is_replaced(m, rule) ? last_kept : rule;
    m->copied = list->span.start + 1;
    fwrite(m->config, 1, m->copied, m->file);
    const char *separator = "";
    for (const bench_range *range = m->ranges; range < m->ranges + m->count; range++) {
        if (range->is_superseded)
            continue;
        fprintf(m->file, "%s\n", separator);
        bench_range_write(range, m->device, m->file);
        separator = ",";
    }
    fputs(last_kept ? separator : "", m->file);
    for (const gemmux_json *rule = list->first; rule; rule = rule->next) {
        const bool replaced = is_replaced(m, rule);
        if (replaced)
            leave_out(m, rule->span.start, rule->span.end);
        if (rule->span.comma && (replaced || rule == last_kept))
            leave_out(m, rule->span.comma, rule->span.comma + 1);
    }
    leave_out(m, list->span.end - 1, list->span.end - 1);
    fprintf(m->file, "\n  %s", m->config + m->copied);
}

bool bench_rules_write(const char *config, const bench_range *ranges, size_t count, const gemmux_device *device,
                       FILE *file)
{
    merge m = { config ? config : "{\n  \"version\": 1,\n  \"rules\": []\n}\n",
                ranges,
                count,
                device,
                bench_allocate(count, sizeof *m.conditions),
                .file = file };

    if (!m.conditions)
        return false;
    for (size_t i = 0; i < count; i++)
        bench_range_format_when(&ranges[i], device, m.conditions[i]);
    qsort(m.conditions, count, sizeof *m.conditions, by_text);
    const bool ok = bench_ok(gemmux_private_json_1(m.config, write_merged, &m));
    free(m.conditions);
    return ok && (m.has_list || bench_fail("its \"rules\" is not a list in brackets"));
}
