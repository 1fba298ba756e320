/* Runs each kernel's cases. Threads fill and verify them in parallel, and use the device one at a time. */
#ifndef GEMMUX_BENCH_RUNNER_H
#define GEMMUX_BENCH_RUNNER_H

#include "bench/conformance/check.h"
#include "bench/conformance/device_runner.h"

#include <stdatomic.h>

enum { BENCH_MAX_WORKERS = 12 };

/* What a kernel is doing, for another process that watches it. */
typedef struct bench_watch {
    _Atomic double deadline; /* by bench_seconds; 0 while no kernel is at work */
    int case_number;         /* from 1; 0 before the first */
    char activity[BENCH_MESSAGE_SIZE];
} bench_watch;

/* Start from all zeros but the first two. */
typedef struct bench_runner {
    const bench_check_options *options;
    bench_watch *watch;
    bench_device_runner device_runner;
    bench_host_buffer host_buffers[BENCH_MAX_WORKERS][2];
} bench_runner;

/* False if the kernel has left the GPU unusable to this process. */
bool bench_runner_check(bench_runner *runner, const gemmux_kernel_info *kernel, bench_verdict *verdict);

void bench_runner_close(bench_runner *runner);

#endif
