/* Delimited text, read as spreadsheets save it and written so that they can open it safely. */
#ifndef GEMMUX_BENCH_CSV_H
#define GEMMUX_BENCH_CSV_H

#include "bench/error.h"

#include <stdio.h>

enum { BENCH_CSV_MAX_BYTES = 64 << 20, BENCH_CSV_MAX_CELLS = 256, BENCH_CSV_CELL_SIZE = 1024 };

/* The file as UTF-8 with no byte-order mark, for the caller to free, or NULL. It may be UTF-16. */
char *bench_csv_load(const char *path);

typedef struct bench_csv_cursor {
    const char *next;
    int64_t line; /* of `next`, from 1 */
} bench_csv_cursor;

typedef struct bench_csv_record {
    int count;                                            /* up to the last cell that is not empty */
    const char *fault;                                    /* why the record is malformed, or NULL */
    char cells[BENCH_CSV_MAX_CELLS][BENCH_CSV_CELL_SIZE]; /* unquoted and trimmed; longer ones are cut short */
} bench_csv_record;

/* Reads the record at the cursor, and moves past it. A line that starts with '#' has no cells. */
void bench_csv_read(bench_csv_cursor *cursor, char delimiter, bench_csv_record *record);

/* Reads a whole number that is not negative, with or without thousands separators. */
bool bench_csv_count(const char *cell, int64_t *count);

/* Writes text as one cell, which a spreadsheet will not take for a formula. */
void bench_csv_write(FILE *file, const char *text);

#endif
