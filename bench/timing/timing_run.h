/* What one run of the benchmark keeps from row to row: the device, its stream, and memory. */
#ifndef GEMMUX_BENCH_TIMING_RUN_H
#define GEMMUX_BENCH_TIMING_RUN_H

#include "bench/support/buffer.h"

#include <gemmux/inspect.h>

enum {
    BENCH_MAX_TIMINGS = 512,
    BENCH_POOLS = 3,
    /* Whole 16-byte units of any type, times a prime, so that no ordinary stride lines up with it. */
    BENCH_POOL_SIZE = 16 * 16381,
};

typedef struct bench_stage {
    gemmux_context *ctx;
    gemmux_device device;
    void *stream;
    void *events[BENCH_MAX_TIMINGS][2];
    bench_buffer operands;
    bench_buffer sweeper; /* twice the size of L2: writing it evicts all else */
    double *pools;        /* BENCH_POOLS runs of normal random values */
} bench_stage;

/* GEMMUX_DEVICE_AUTO is the GPU if there is one. `config` may be NULL. Close the stage after a failure too. */
bool bench_stage_open(bench_stage *stage, gemmux_device_kind device, const char *config);
void bench_stage_close(bench_stage *stage);

/* Waits for the stream. After a kernel's fault this fails for good. */
bool bench_stage_wait(const bench_stage *stage);

#endif
