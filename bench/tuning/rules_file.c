#include "bench/tuning/rules_file.h"

#include "core/text/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

typedef char when_text[BENCH_WHEN_SIZE];

static const char *skip_comments_and_spaces(const char *at)
{
    for (const char *end;; at++) {
        if (*at == '#' || strncmp(at, "//", 2) == 0)
            at += strcspn(at, "\r\n");
        if (strncmp(at, "/*", 2) == 0 && (end = strstr(at + 2, "*/")))
            at = end + 1;
        else if (!isspace((unsigned char)*at))
            return at;
    }
}

/* The next comma or closing bracket that is not within a value, or the text's end. */
static const char *end_of_item(const char *at)
{
    for (int depth = 0; *(at = skip_comments_and_spaces(at)); at++) {
        if (depth == 0 && strchr(",]}", *at))
            break;
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (*at != '"')
            continue;
        for (at++; *at && *at != '"'; at++)
            at += at[0] == '\\' && at[1];
        if (!*at)
            break;
    }
    return at;
}

static const char *end_of_object(const char *brace)
{
    const char *at = end_of_item(brace + 1);

    while (*at == ',')
        at = end_of_item(at + 1);
    return at + (*at == '}');
}

const char *bench_rules_find_list(const char *config)
{
    static const char key[] = "\"rules\"";
    const char *at = skip_comments_and_spaces(config);

    for (; *at == '{' || *at == ','; at = end_of_item(at)) {
        at = skip_comments_and_spaces(at + 1);
        if (strncasecmp(at, key, strlen(key)) != 0)
            continue;
        at = skip_comments_and_spaces(at + strlen(key));
        at = skip_comments_and_spaces(at + (*at == ':'));
        return *at == '[' ? at + 1 : NULL;
    }
    return NULL;
}

static int by_text(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* The new rules' conditions, sorted, or NULL. */
static when_text *list_conditions(const bench_range *ranges, size_t count, const gemmux_device *device)
{
    when_text *conditions = bench_allocate(count, sizeof *conditions);

    for (size_t i = 0; conditions && i < count; i++)
        bench_range_format_when(&ranges[i], device, conditions[i]);
    if (conditions)
        qsort(conditions, count, sizeof *conditions, by_text);
    return conditions;
}

static bool is_replaced(const char *rule, const char *end, const when_text *conditions, size_t count)
{
    static const char mark[] = "\"tuned\":", start[] = "\"when\": {";
    const size_t length = (size_t)(end - rule);
    when_text when;

    if (*rule != '{' || !memmem(rule, length, mark, strlen(mark)))
        return false;
    for (const char *at = rule + 1; at < end; at = end_of_item(at) + 1) {
        at = skip_comments_and_spaces(at);
        if (!gemmux_starts_with(at, start))
            continue;
        snprintf(when, sizeof when, "%.*s", (int)(end_of_object(at + strlen(start) - 1) - at), at);
        return bsearch(when, conditions, count, sizeof *conditions, by_text);
    }
    return false;
}

static void write_less_last_spaces(const char *text, const char *end, FILE *file)
{
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    fwrite(text, 1, (size_t)(end - text), file);
}

static void write_comments(const char *at, FILE *file)
{
    const char *end = skip_comments_and_spaces(at);

    if (at + strspn(at, " \t\r\n") == end)
        return;
    write_less_last_spaces(at, end, file);
    fputc('\n', file);
}

bool bench_rules_write(const char *config, const bench_range *ranges, size_t count, const gemmux_device *device,
                       FILE *file)
{
    config = config ? config : "{\n  \"version\": 1,\n  \"rules\": []\n}\n";
    const char *item = bench_rules_find_list(config), *end = item, *separator = "";
    when_text *conditions = list_conditions(ranges, count, device);

    if (!conditions)
        return false;
    fwrite(config, 1, (size_t)(item - config), file);
    for (size_t i = 0; i < count; i++, separator = ",") {
        fprintf(file, "%s\n", separator);
        bench_range_write(&ranges[i], device, file);
    }
    /* An item has the comments before its rule, and after a trailing comma has no rule. */
    for (bool is_last = false; !is_last; item = end + 1) {
        const char *rule = skip_comments_and_spaces(item);
        end = end_of_item(rule);
        is_last = *end != ',';
        if (rule == end || is_replaced(rule, end, conditions, count)) {
            write_comments(item, file);
            if (rule != end)
                write_comments(end_of_object(rule), file);
            continue;
        }
        fputs(separator, file);
        separator = ",";
        if (is_last)
            write_less_last_spaces(item, end, file);
        else
            fwrite(item, 1, (size_t)(end - item), file);
    }
    fprintf(file, "\n  %s", end);
    free(conditions);
    return true;
}
