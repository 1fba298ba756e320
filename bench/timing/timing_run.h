/* What one run of the benchmark keeps from row to row: the device, its stream, and memory. */
#ifndef GEMMUX_BENCH_TIMING_RUN_H
#define GEMMUX_BENCH_TIMING_RUN_H

#include "bench/reference/operands.h"
#include "bench/timing/spacer.h"

#include <gemmux/inspect.h>

enum { BENCH_MAX_TIMINGS = 512 };

typedef struct bench_timing_run {
    gemmux_context *ctx;
    gemmux_device device;
    void *stream;
    void *events[BENCH_MAX_TIMINGS][2];
    bench_buffer operands;
    bench_buffer sweeper;   /* twice the size of L2: writing it evicts all else */
    bench_buffer workspace; /* shared by the candidates that it is enough for, since allocating is slow */
    bench_pools pools;
    bench_spacer spacer;
} bench_timing_run;

/* GEMMUX_DEVICE_AUTO is the GPU if there is one. `config` may be NULL. Calls on a GPU are spaced unless `chained`.
 * Close the run after a failure too. */
bool bench_timing_run_open(bench_timing_run *run, gemmux_device_kind device, const char *config, bool chained);
void bench_timing_run_close(bench_timing_run *run);

/* Waits for the stream. After a kernel's fault this fails for good. */
bool bench_timing_run_wait(const bench_timing_run *run);

#endif
