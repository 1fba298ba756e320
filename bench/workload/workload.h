/* Workloads: tables of problems to time. docs/testing.md describes the file. */
#ifndef GEMMUX_BENCH_WORKLOAD_H
#define GEMMUX_BENCH_WORKLOAD_H

#include "bench/workload/row.h"

typedef struct bench_workload {
    bench_row *rows;
    size_t count;
    uint64_t columns;  /* a bit for each that the file has */
    char unknown[256]; /* the names of its other columns, for a warning; those of results are left out */
} bench_workload;

/* A failure names the file, the line and the cause, and leaves the workload empty. */
bool bench_workload_load(const char *path, bench_workload *workload);
void bench_workload_destroy(bench_workload *workload);

/* Moves the rows of `from` to the end of `workload`, and destroys `from`, whether or not this fails. */
bool bench_workload_join(bench_workload *workload, bench_workload *from);

/* Settles on the device that the rows name, if `device` is GEMMUX_DEVICE_AUTO, the GPU before the CPU. Where they name
 * both, drops those of the other one. */
gemmux_device_kind bench_workload_settle_device(bench_workload *workload, gemmux_device_kind device);

#endif
