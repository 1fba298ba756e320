/* Something that can be run on a problem's operands: a plan, or a copy kernel called through its own table. */
#ifndef GEMMUX_BENCH_ROUTINE_H
#define GEMMUX_BENCH_ROUTINE_H

#include "bench/support/error.h"
#include "bench/support/kernel.h"

typedef struct bench_choice {
    gemmux_context *ctx;
    const gemmux_device *device;
    gemmux_operation operation;
    const char *kernel; /* a pattern, or NULL to leave it to the rules */
    const char *params;
    uint64_t workspace_limit; /* 0 for the default */
    uint64_t flags;           /* of gemmux_plan_options */
    bool is_peer;             /* which is not asked for batch invariance */
} bench_choice;

gemmux_plan_options bench_choice_options(const bench_choice *choice);

typedef struct bench_routine {
    const char *name;
    uint64_t workspace_size;
    double estimate; /* microseconds */
    gemmux_plan *plan;
    const gemmux_kernel *copy;
    gemmux_problem *copy_problem;
    void *copy_state;
} bench_routine;

/* A copy's problem must be canonical. After a failure the routine is all zeros, and the status is
 * GEMMUX_ERROR_UNSUPPORTED if nothing takes the problem. */
gemmux_status bench_routine_create(bench_routine *routine, const bench_choice *choice, const gemmux_problem *problem);
void bench_routine_destroy(bench_routine *routine);
bool bench_routine_run(const bench_routine *routine, const gemmux_args *args);

#endif
