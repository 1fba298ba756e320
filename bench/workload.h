/* Workloads: tables of problems to time. docs/testing.md describes the file. */
#ifndef GEMMUX_BENCH_WORKLOAD_H
#define GEMMUX_BENCH_WORKLOAD_H

#include "bench/csv.h"

#include <gemmux/plugin.h>

/* One field for each column. Those from `op` on are optional in results too. */
typedef struct bench_row {
    char group[BENCH_CSV_CELL_SIZE], name[BENCH_CSV_CELL_SIZE];
    gemmux_type in, out;
    gemmux_math math;
    char trans[3];
    int64_t m, n, k, batch;
    int32_t epilogue;
    gemmux_operation op;
    gemmux_type in_b;
    int64_t lda, ldb, ldc, stride_a, stride_b, stride_c, align;
    double beta;
} bench_row;

typedef struct bench_workload {
    bench_row *rows;
    size_t count;
    uint32_t columns; /* a bit for each that the file has */
} bench_workload;

/* A failure names the file, the line and the cause, and leaves the workload empty. */
bool bench_workload_load(const char *path, bench_workload *workload);
void bench_workload_destroy(bench_workload *workload);

/* Both write the workload's columns, each followed by a comma. */
void bench_workload_write_header(const bench_workload *workload, FILE *file);
void bench_workload_write_row(const bench_workload *workload, const bench_row *row, FILE *file);

gemmux_problem bench_row_problem(const bench_row *row, gemmux_device_kind device);

#endif
