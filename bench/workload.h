/* Workloads: tables of problems to time. docs/testing.md describes the file. */
#ifndef GEMMUX_BENCH_WORKLOAD_H
#define GEMMUX_BENCH_WORKLOAD_H

#include "bench/csv.h"
#include "core/row.h"

typedef gemmux_row bench_row;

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

/* Moves the rows of `from` to the end of `workload`, and destroys `from`, whether or not this fails. */
bool bench_workload_join(bench_workload *workload, bench_workload *from);

/* Settles on the device that the rows name, if `device` is GEMMUX_DEVICE_AUTO, the GPU before the CPU. Where they name
 * both, drops those of the other one. */
gemmux_device_kind bench_workload_settle_device(bench_workload *workload, gemmux_device_kind device);

/* All of the row's problem, its `more` included. */
gemmux_problem bench_row_problem(const bench_row *row, gemmux_device_kind device);

/* As much of it as can be timed: of `more`, only the types and axes of the bias and the scales. */
gemmux_problem bench_row_timed_problem(const bench_row *row, gemmux_device_kind device);

#endif
