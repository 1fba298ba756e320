#include "bench/csv.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static const char formula_starts[] = "=+-@#";

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

/* Replaces the text, which starts with a byte-order mark, with its UTF-8 form. */
static bool convert_utf16(char **text, size_t *size)
{
    size_t unread = *size, room = *size * 2;
    char *converted = bench_allocate(room + 1, 1), *in = *text, *out = converted;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    const bool opened = (intptr_t)converter != -1;
    const bool ok = converted && opened && iconv(converter, &in, &unread, &out, &room) != (size_t)-1;

    if (opened)
        iconv_close(converter);
    *size = (size_t)(out - converted);
    free(*text);
    *text = converted;
    return ok;
}

char *bench_csv_load(const char *path)
{
    FILE *file = fopen(path, "rb");
    char *text = file ? calloc(BENCH_CSV_MAX_BYTES + 2, 1) : NULL; /* pages that stay untouched cost nothing */
    size_t size = text ? fread(text, 1, BENCH_CSV_MAX_BYTES + 1, file) : 0;
    const char *fault = NULL;

    if (!text || ferror(file))
        fault = strerror(errno);
    else if (size > BENCH_CSV_MAX_BYTES)
        fault = "it is larger than 64 MiB";
    else if ((!memcmp(text, "\xFF\xFE", 2) || !memcmp(text, "\xFE\xFF", 2)) && !convert_utf16(&text, &size))
        fault = "it is not valid UTF-16";
    else if (memchr(text, '\0', size))
        fault = "it is not text; save it as CSV";
    else if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        memmove(text, text + 3, size - 2);
    if (file)
        fclose(file);
    if (!fault)
        return text;
    free(text);
    bench_fail("cannot read %s: %s", path, fault);
    return NULL;
}

/* Reads one cell, and stops at the delimiter or the line's end. False if a quote is never closed. */
static bool read_cell(bench_csv_cursor *cursor, char delimiter, char *cell)
{
    const char *next = cursor->next;
    size_t length = 0;

    while (*next != delimiter && is_one_of(*next, " \t"))
        next++;
    bool quoted = *next == '"';
    next += quoted;
    next += next[0] == '\'' && is_one_of(next[1], formula_starts); /* as bench_csv_write puts it */
    for (; *next && (quoted || (*next != delimiter && !is_one_of(*next, "\r\n"))); next++) {
        if (quoted && *next == '"' && next[1] != '"') {
            quoted = false;
            continue;
        }
        next += quoted && *next == '"';
        cursor->line += *next == '\n';
        if (length < BENCH_CSV_CELL_SIZE - 1)
            cell[length++] = (char)((unsigned char)*next < ' ' ? ' ' : *next);
    }
    while (length > 0 && cell[length - 1] == ' ')
        length--;
    cell[length] = '\0';
    cursor->next = next;
    return !quoted;
}

void bench_csv_read(bench_csv_cursor *cursor, char delimiter, bench_csv_record *record)
{
    record->count = 0;
    record->fault = NULL;
    if (*cursor->next == '#')
        cursor->next += strcspn(cursor->next, "\r\n");
    for (int i = 0;; i++, cursor->next++) {
        char spare[BENCH_CSV_CELL_SIZE];
        char *cell = i < BENCH_CSV_MAX_CELLS ? record->cells[i] : spare;

        if (!read_cell(cursor, delimiter, cell))
            record->fault = "a quote is never closed";
        if (*cell && cell == spare)
            record->fault = "there are more than 256 columns";
        else if (*cell)
            record->count = i + 1;
        if (*cursor->next != delimiter)
            break;
    }
    cursor->next += *cursor->next == '\r';
    cursor->next += *cursor->next == '\n';
    cursor->line++;
}

/* The length of the thousands separator at `text`, or 0. */
static size_t separator_length(const char *text)
{
    static const char *const separators[] = { ",", ".", " ", "_", "'", "\u00A0", "\u202F", "\u2019" };

    for (size_t i = 0; i < sizeof separators / sizeof *separators; i++)
        if (strncmp(text, separators[i], strlen(separators[i])) == 0)
            return strlen(separators[i]);
    return 0;
}

bool bench_csv_count(const char *cell, int64_t *count)
{
    static const char digits[] = "0123456789";
    size_t group = strspn(cell, digits);
    const char *next = cell, *after = cell + group;

    /* "4.000" is 4 or 4000, by the country. "4.096" can only be a whole number one way. */
    if (group == 0 || (group <= 3 && strcmp(after, ".000") == 0))
        return false;
    *count = 0;
    for (bool grouped = group <= 3 && *cell != '0';; group = 3) {
        for (; group > 0; group--)
            if (__builtin_mul_overflow(*count, 10, count) || __builtin_add_overflow(*count, *next++ - '0', count))
                return false;
        const size_t separator = separator_length(next);
        if (!grouped || separator == 0 || strspn(next + separator, digits) != 3)
            break;
        next += separator;
    }
    if (is_one_of(*next, ".,") && next[1] == '0')
        next += 1 + strspn(next + 1, "0");
    return *next == '\0';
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
