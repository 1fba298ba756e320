#include "bench/workload/workload.h"

#include "core/text/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_ROWS = 100000, LAST_HEADER_LINE = 100, NO_COLUMN = -1 };

typedef struct reader {
    const char *path;
    bench_csv_cursor cursor;
    bench_csv_record record;
    int width, columns[BENCH_CSV_MAX_CELLS]; /* of the header in force: which of ours each cell is, or NO_COLUMN */
    int kernel_place;                        /* of that cell of a trace, or NO_COLUMN */
    bench_workload *workload;
} reader;

static bool names(const bench_csv_record *record, const char *column)
{
    for (int place = 0; place < record->count; place++)
        if (gemmux_same_name(record->cells[place], column))
            return true;
    return false;
}

/* A header names m and n, under one of the delimiters. If there is one at `line`, this reads it and goes on from it. */
static bool try_header(reader *in, bench_csv_cursor line, const char *delimiters)
{
    for (; *delimiters; delimiters++) {
        bench_csv_cursor after = { line.next, line.line, *delimiters };
        bench_csv_read(&after, &in->record);
        if (names(&in->record, "m") && names(&in->record, "n")) {
            in->cursor = after;
            return true;
        }
    }
    return false;
}

/* Excel names any other delimiter in a first line such as "sep=|". NumPy writes a header as a comment. */
static bool find_header(reader *in, const char *text, bool in_comments)
{
    char delimiters[] = ",;\t";

    if (gemmux_starts_with(text, "sep=") && text[4] > ' ' && text[4] <= '~')
        delimiters[0] = text[4];
    for (bench_csv_cursor line = { text, 1, 0 }; *line.next && line.line <= LAST_HEADER_LINE;
         bench_csv_skip_line(&line)) {
        const bool is_comment = *line.next == '#';
        line.next += is_comment;
        if (is_comment == in_comments && try_header(in, line, delimiters))
            return true;
    }
    return false;
}

/* A mistyped column would otherwise change the problems in silence. */
static void note_unknown_column(bench_workload *workload, const char *name)
{
    static const char *const of_results[] = { "",        "kernel",     "params",      "us",
                                              "peer_us", "lt_best_us", "estimate_us", "ratio" };

    for (size_t i = 0; i < sizeof of_results / sizeof *of_results; i++)
        if (gemmux_same_name(name, of_results[i]))
            return;
    gemmux_append(workload->unknown, sizeof workload->unknown, "%s\"%s\"", *workload->unknown ? ", " : "", name);
    gemmux_make_printable(workload->unknown);
}

static bool adopt_header(reader *in)
{
    uint64_t seen = 0;

    if (in->record.fault)
        return bench_fail("%s:%" PRId64 ": %s", in->path, in->cursor.line - 1, in->record.fault);
    in->width = in->record.count;
    in->kernel_place = NO_COLUMN;
    for (int place = 0; place < in->width; place++) {
        const char *name = in->record.cells[place];
        const int column = in->columns[place] = bench_column_find(name);
        if (gemmux_same_name(name, "kernel"))
            in->kernel_place = place;
        if (column == NO_COLUMN && in->workload->count == 0)
            note_unknown_column(in->workload, name);
        if (column == NO_COLUMN)
            continue;
        if (seen >> column & 1)
            return bench_fail("%s:%" PRId64 ": the column %s appears twice", in->path, in->cursor.line - 1, name);
        seen |= UINT64_C(1) << column;
    }
    in->workload->columns |= seen;
    return true;
}

static bool add_row(const reader *in)
{
    const char *cells[BENCH_MAX_COLUMNS] = { NULL };
    bench_workload *workload = in->workload;
    bench_row row;

    if (in->record.fault)
        return bench_fail("%s", in->record.fault);
    if (in->record.count > in->width)
        return bench_fail("%d cells under a header of %d; quote any that holds a delimiter", in->record.count,
                          in->width);
    if (workload->count == MAX_ROWS)
        return bench_fail("there are more than %d rows", MAX_ROWS);
    for (int place = 0; place < in->record.count; place++)
        if (in->columns[place] != NO_COLUMN)
            cells[in->columns[place]] = in->record.cells[place];
    if (!bench_row_read(cells, in->cursor.delimiter, &row) || !bench_grow(&workload->rows, workload->count, sizeof row))
        return false;
    row.was_declined = in->kernel_place != NO_COLUMN && in->kernel_place < in->record.count &&
                       gemmux_same_name(in->record.cells[in->kernel_place], "decline");
    workload->rows[workload->count++] = row;
    return true;
}

/* A line that does not parse as a row may be another header, where files were joined or a title looked like one. */
static bool read_line(reader *in)
{
    const bench_csv_cursor line = in->cursor;

    if (*line.next == '#') {
        bench_csv_skip_line(&in->cursor);
        return true;
    }
    bench_csv_read(&in->cursor, &in->record);
    if ((in->record.count == 0 && !in->record.fault) || add_row(in))
        return true;
    if (try_header(in, line, (char[]){ line.delimiter, ',', ';', '\t', '\0' }))
        return adopt_header(in);
    return bench_fail("%s:%" PRId64 ": %s", in->path, line.line, bench_error());
}

static bool read_workload(reader *in, const char *text)
{
    if (!find_header(in, text, false) && !find_header(in, text, true))
        return bench_fail(
            "%s: no header in its first %d lines: one names m, n and k, separated by commas, semicolons or tabs",
            in->path, LAST_HEADER_LINE);
    bool ok = adopt_header(in);
    while (ok && *in->cursor.next)
        ok = read_line(in);
    return ok && (in->workload->count > 0 || bench_fail("%s: no rows under the header", in->path));
}

bool bench_workload_load(const char *path, bench_workload *workload)
{
    char *text = bench_csv_load(path);
    reader in = { .path = path, .workload = workload };

    *workload = (bench_workload){ 0 };
    const bool ok = text && read_workload(&in, text);
    if (!ok)
        bench_workload_destroy(workload);
    free(text);
    return ok;
}

void bench_workload_destroy(bench_workload *workload)
{
    free(workload->rows);
    *workload = (bench_workload){ 0 };
}

bool bench_workload_join(bench_workload *workload, bench_workload *from)
{
    bench_row *rows = realloc(workload->rows, (workload->count + from->count) * sizeof *rows);

    if (rows) {
        memcpy(rows + workload->count, from->rows, from->count * sizeof *rows);
        *workload = (bench_workload){ rows, workload->count + from->count, workload->columns | from->columns, "" };
    }
    bench_workload_destroy(from);
    return rows || bench_fail("out of host memory");
}

gemmux_device_kind bench_workload_settle_device(bench_workload *workload, gemmux_device_kind device)
{
    bool named[GEMMUX_DEVICE_CUDA + 1] = { false };
    size_t kept = 0;

    for (size_t i = 0; i < workload->count; i++)
        named[workload->rows[i].device] = true;
    if (device == GEMMUX_DEVICE_AUTO && (named[GEMMUX_DEVICE_CPU] || named[GEMMUX_DEVICE_CUDA]))
        device = named[GEMMUX_DEVICE_CUDA] ? GEMMUX_DEVICE_CUDA : GEMMUX_DEVICE_CPU;
    if (!named[GEMMUX_DEVICE_CPU] || !named[GEMMUX_DEVICE_CUDA])
        return device;
    for (size_t i = 0; i < workload->count; i++)
        if (workload->rows[i].device == device || workload->rows[i].device == GEMMUX_DEVICE_AUTO)
            workload->rows[kept++] = workload->rows[i];
    workload->count = kept;
    return device;
}
