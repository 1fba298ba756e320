/* Takes one kernel after another through its cases. Threads fill and judge them, and take turns at the device. */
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
typedef struct bench_examiner {
    const bench_check_options *options;
    bench_watch *watch;
    bench_rig rig;
    bench_tray trays[BENCH_MAX_WORKERS][2];
} bench_examiner;

/* False if the kernel has left the GPU unusable to this process. */
bool bench_examine(bench_examiner *examiner, const gemmux_kernel_info *kernel, bench_verdict *verdict);

void bench_examiner_close(bench_examiner *examiner);

#endif
