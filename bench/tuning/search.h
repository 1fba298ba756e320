/* The search for one job's fastest kernel and params. It runs in a child process, and notes in shared memory what
 * it is about to try, so that a kernel which crashes or hangs is left out when the parent starts it again. */
#ifndef GEMMUX_BENCH_TUNING_SEARCH_H
#define GEMMUX_BENCH_TUNING_SEARCH_H

#include "bench/tuning/job.h"

enum { BENCH_MAX_FAILURES = 256 };

typedef struct bench_variant {
    const gemmux_kernel_info *kernel; /* NULL for the choice in force */
    int64_t values[GEMMUX_MAX_PARAMS];
} bench_variant;

typedef struct bench_failure {
    bench_job *job;
    bench_variant variant;
    char why[BENCH_NAME_SIZE];
} bench_failure;

typedef struct bench_progress {
    bench_job *job; /* being searched */
    bench_variant current;
    _Atomic double deadline; /* by bench_seconds; 0 while nothing is being tried */
    _Atomic int failure_count;
    bench_failure failures[BENCH_MAX_FAILURES];
} bench_progress;

typedef struct bench_search_options {
    const char *kernels; /* patterns separated by commas, or NULL for all */
    bool allow_vendor, is_automatic;
    double share_ends, budget_ends; /* by bench_seconds: the first few candidates may overrun the job's share */
} bench_search_options;

/* Settles progress->job. Returns false after a failure, which `progress` then has; the process must exit. */
bool bench_search(bench_timing_run *run, bench_progress *progress, const bench_search_options *limits);

/* Records a failure of the current variant. If that is the choice in force, the job is skipped. */
void bench_progress_blame(bench_progress *progress, const char *why);

#endif
