#include "bench/workload/csv.h"

#include "core/text/text.h"

#include <errno.h>
#include <stdlib.h>

/* '#' starts a comment rather than a formula, and is escaped likewise. */
static const char formula_starts[] = "=+-@#";
static const char digits[] = "0123456789";

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool is_utf8(const char *text)
{
    for (size_t length; *text; text += length)
        if (!(length = gemmux_character_length(text)))
            return false;
    return true;
}

char *bench_csv_load(const char *path)
{
    char *text = NULL, fault[GEMMUX_TEXT_FAULT_SIZE];

    if (gemmux_text_load(path, BENCH_CSV_MAX_MIB, &text, fault) != GEMMUX_OK)
        bench_fail("cannot read %s: %s", path, fault);
    if (!text || is_utf8(text))
        return text;
    /* Excel's plain "CSV" is Windows-1252 in the Americas and western Europe. Five of its bytes have no character. */
    for (char *at = text; (at = strpbrk(at, "\x81\x8D\x8F\x90\x9D"));)
        *at = '?';
    char *converted = gemmux_text_convert("WINDOWS-1252", text, &(size_t){ strlen(text) });
    if (!converted)
        bench_fail("cannot read %s as Windows-1252: %s", path, strerror(errno));
    free(text);
    return converted;
}

/* Copies a cell to *end, and stops at the delimiter, the line's end, or the limit of the record that began at
 * `start`. False if a quote is still open. */
static bool copy_cell(bench_csv_cursor *cursor, const char *start, char **end)
{
    const char *next = cursor->next;

    while (*next != cursor->delimiter && is_one_of(*next, " \t") && next - start < BENCH_CSV_MAX_RECORD_SIZE)
        next++;
    bool quoted = *next == '"';
    for (next += quoted; *next && next - start < BENCH_CSV_MAX_RECORD_SIZE; next++) {
        if (!quoted && (*next == cursor->delimiter || *next == '\r' || *next == '\n'))
            break;
        if (quoted && *next == '"' && next[1] != '"') {
            quoted = false;
            continue;
        }
        next += quoted && *next == '"';
        cursor->line += *next == '\n' || (*next == '\r' && next[1] != '\n');
        *(*end)++ = *next;
    }
    *(*end)++ = '\0';
    cursor->next = next;
    return !quoted;
}

static const char *tidy(char *cell)
{
    for (char *at = cell; *at;) {
        const size_t length = gemmux_printable_length(at);
        if (length == 0)
            *at++ = ' ';
        at += length;
    }
    cell = gemmux_trim(cell);
    return cell + (cell[0] == '\'' && is_one_of(cell[1], formula_starts)); /* as bench_csv_write puts it */
}

static void skip_line_end(bench_csv_cursor *cursor)
{
    cursor->next += *cursor->next == '\r';
    cursor->next += *cursor->next == '\n';
    cursor->line++;
}

void bench_csv_read(bench_csv_cursor *cursor, bench_csv_record *record)
{
    const char *start = cursor->next;
    char *end = record->text;

    record->count = 0;
    record->fault = NULL;
    for (int i = 0;; i++, cursor->next++) {
        char *copy = end;
        if (!copy_cell(cursor, start, &end))
            record->fault = "a quote is never closed";
        else if (cursor->next - start >= BENCH_CSV_MAX_RECORD_SIZE)
            record->fault = "the row is longer than the limit of 64 KiB";
        const char *cell = tidy(copy);
        if (i < BENCH_CSV_MAX_CELLS) {
            record->cells[i] = cell;
            record->count = *cell ? i + 1 : record->count;
        } else if (*cell) {
            record->fault = "there are more than 256 columns";
        }
        if (record->fault || *cursor->next != cursor->delimiter)
            break;
    }
    skip_line_end(cursor);
}

void bench_csv_skip_line(bench_csv_cursor *cursor)
{
    cursor->next += strcspn(cursor->next, "\r\n");
    skip_line_end(cursor);
}

/* The length of the thousands separator at `text`, or 0. */
static size_t separator_length(const char *text)
{
    static const char apostrophe[] = "\u2019";

    if (gemmux_starts_with(text, apostrophe))
        return strlen(apostrophe);
    return is_one_of(*text, ",._'") ? 1 : gemmux_space_length(text);
}

/* Groups have three digits, but in India only the last one. All have the same separator. */
static const char *end_of_groups(const char *first_separator)
{
    const size_t length = separator_length(first_separator);
    const char *end = first_separator;

    for (const char *at = end; length > 0 && strncmp(at, first_separator, length) == 0;) {
        const size_t group = strspn(at + length, digits);
        if (group != 2 && group != 3)
            break;
        at += length + group;
        end = group == 3 ? at : end;
    }
    return end;
}

bool bench_csv_count(const char *cell, char delimiter, int64_t *count)
{
    const size_t lead = strspn(cell, digits);
    const char *after = cell + lead, *end = lead <= 3 && *cell != '0' ? end_of_groups(after) : after;
    const bool has_mark = is_one_of(*end, ".,") && end[1] == '0' && (end == after || *end != *after);

    if (lead == 0 || end[has_mark ? 1 + strspn(end + 1, "0") : 0] != '\0')
        return bench_fail("is not a whole number in digits");
    /* "4.096" is whole in only one reading. Semicolons hint at a decimal comma, but do not prove one. */
    if (end != after && (strcmp(after, ".000") == 0 || (delimiter == ';' && strcmp(after, ",000") == 0)))
        return bench_fail("is %.*s or %.*s000, by the country; write it as one of those", (int)lead, cell, (int)lead,
                          cell);
    if (delimiter == ',' && lead == 3 && *cell == '0')
        return bench_fail("looks like the rest of a number with a comma in it; put that in quotes");
    *count = 0;
    for (const char *at = cell; at < end; at++)
        if (is_one_of(*at, digits) &&
            (__builtin_mul_overflow(*count, 10, count) || __builtin_add_overflow(*count, *at - '0', count)))
            return bench_fail("is too large");
    return true;
}

void bench_csv_write(FILE *file, const char *text)
{
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";

    fprintf(file, "%s%s", quote, is_one_of(*text, formula_starts) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', file);
        fputc(*text, file);
    }
    fputs(quote, file);
}
