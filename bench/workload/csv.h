/* Delimited text, read as spreadsheets save it and written so that they can open it safely. */
#ifndef GEMMUX_BENCH_CSV_H
#define GEMMUX_BENCH_CSV_H

#include "bench/support/error.h"

#include <stdio.h>

enum { BENCH_CSV_MAX_MIB = 64, BENCH_CSV_MAX_CELLS = 256, BENCH_CSV_MAX_RECORD_SIZE = 64 << 10 };

/* The file as UTF-8, for the caller to free, or NULL. What is in no Unicode encoding is taken for Windows-1252. */
char *bench_csv_load(const char *path);

typedef struct bench_csv_cursor {
    const char *next;
    int64_t line; /* of `next`, from 1 */
    char delimiter;
} bench_csv_cursor;

typedef struct bench_csv_record {
    int count;                              /* up to the last cell that is not empty */
    const char *fault;                      /* why the record is malformed, or NULL */
    const char *cells[BENCH_CSV_MAX_CELLS]; /* unquoted and trimmed, with spaces for control characters */
    char text[BENCH_CSV_MAX_RECORD_SIZE + 1];
} bench_csv_record;

/* Reads the record at the cursor, and moves past it. */
void bench_csv_read(bench_csv_cursor *cursor, bench_csv_record *record);
void bench_csv_skip_line(bench_csv_cursor *cursor);

/* Reads a whole number that is not negative, with or without thousands separators. A failure's message is what
 * follows "which", as in "is too large". */
bool bench_csv_count(const char *cell, char delimiter, int64_t *count);

/* Writes text as one cell, which a spreadsheet will not take for a formula. */
void bench_csv_write(FILE *file, const char *text);

#endif
