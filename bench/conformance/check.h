/* The conformance suite: forces kernels in turn over every kind of problem that they claim. */
#ifndef GEMMUX_BENCH_CHECK_H
#define GEMMUX_BENCH_CHECK_H

#include "bench/support/routine.h"

typedef enum bench_check_status { BENCH_CHECK_SKIPPED, BENCH_CHECK_PASSED, BENCH_CHECK_FAILED } bench_check_status;

typedef struct bench_verdict {
    bench_check_status status;
    int cases;       /* that ran */
    int case_number; /* of the first that failed, from 1; 0 if none did */
    double seconds;
    /* Skipped: why. Passed: what the kernel declares but never accepted, if anything. Failed: the smallest failing
     * cases, each with its fault. */
    char text[4 * BENCH_MESSAGE_SIZE];
} bench_verdict;

typedef struct bench_check_options {
    uint64_t seed;
    bool quick;          /* far fewer cases, each in an allocation of its own */
    bool in_process;     /* for debuggers and sanitizers: a crash or a hang then ends or stalls the caller */
    int64_t only_case;   /* from 1, as a failure gives it; 0 for all */
    double case_seconds; /* after which a kernel has hung; 0 for the default */
    /* Called in the caller's process, for each kernel in order. The other is optional, and is called often. */
    void (*report)(void *user, const gemmux_kernel_info *kernel, const bench_verdict *verdict);
    void (*progress)(void *user, int finished);
    void *user;
} bench_check_options;

/* Loads the installed plugins, and then that at `path` unless it is NULL, in a child process. False if that crashes,
 * exits or hangs; a plugin that is merely refused is harmless. `seconds` may be 0 for the default. */
bool bench_check_loading(const char *path, double seconds);

/* The kernels run in a child process, and one that crashes, hangs or faults the GPU costs only itself. So the caller
 * must not have started CUDA. False only if the suite could not run. */
bool bench_check(const gemmux_kernel_info *const *kernels, int count, const bench_check_options *options);

#endif
