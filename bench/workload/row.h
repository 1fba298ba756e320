/* A workload's columns: from cells to a row and back, and from a row to its problem. */
#ifndef GEMMUX_BENCH_ROW_H
#define GEMMUX_BENCH_ROW_H

#include "bench/workload/csv.h"
#include "core/problem/row.h"

typedef gemmux_row bench_row;

/* A set of columns is a bit for each. */
enum { BENCH_MAX_COLUMNS = 64 };

/* The number of the column of that name, or -1. */
int bench_column_find(const char *name);

/* `cells` has each column's text, or NULL. They come from a file with that delimiter. */
bool bench_row_read(const char *const cells[BENCH_MAX_COLUMNS], char delimiter, bench_row *row);

/* Changes the cells that `settings` name, as in "ragged=n,gated=a". */
bool bench_row_amend(bench_row *row, const char *settings);

/* Both write the columns that every results file has and those of the set, each followed by a comma. */
void bench_columns_write(uint64_t set, FILE *file);
void bench_row_write(const bench_row *row, uint64_t set, FILE *file);

/* All of the row's problem, its `more` included. */
gemmux_problem bench_row_problem(const bench_row *row, gemmux_device_kind device);

/* As much of it as can be timed: of `more`, only the types and axes of the bias and the scales. */
gemmux_problem bench_row_timed_problem(const bench_row *row, gemmux_device_kind device);

#endif
