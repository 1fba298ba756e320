/* Tunes a workload within a budget of time. Kernels run in child processes, so this one must not have started CUDA. */
#ifndef GEMMUX_BENCH_TUNING_TUNE_H
#define GEMMUX_BENCH_TUNING_TUNE_H

#include "bench/tuning/search.h"

typedef struct bench_tuning bench_tuning;

typedef struct bench_tune_options {
    gemmux_device_kind device;
    const char *config;  /* rules in force, or NULL */
    const char *kernels; /* patterns separated by commas, or NULL for all */
    bool allow_vendor, chained;
    bool is_automatic; /* for `gemmux exec --tune`: only new problems, and no rule without a race against the vendor */
    double budget;     /* seconds */

    /* Called often. `job` is NULL before the first. Returning false ends the run, with what has been measured. */
    bool (*progress)(void *user, double share_done, const bench_job *job);
    void (*failure)(void *user, const bench_failure *failure);
    void (*new_rules)(void *user, const bench_tuning *tuning); /* more jobs have their rule */
    void *user;
} bench_tune_options;

/* It lies in memory that the children share. */
struct bench_tuning {
    size_t size;
    gemmux_device device;
    char error[BENCH_MESSAGE_SIZE]; /* why it ended early, if it did */
    bench_progress progress;
    _Atomic size_t count; /* 0 until the jobs are listed */
    bench_job jobs[];
};

/* NULL after a failure. The result points into the workload. */
bench_tuning *bench_tune(const bench_workload *workload, const bench_tune_options *options);
void bench_tuning_destroy(bench_tuning *tuning);

#endif
