/* What a call costs its caller: the host's time, in microseconds, with no graph to hide it. */
#ifndef GEMMUX_BENCH_OVERHEAD_H
#define GEMMUX_BENCH_OVERHEAD_H

#include "bench/timing/caller.h"

typedef struct bench_repeat_cost {
    char kernel[128];
    double us[BENCH_WAYS];          /* until the call returns; 0 for a way that this machine lacks */
    double finished_us[BENCH_WAYS]; /* until a run of calls has also ended on the device, for each call */
} bench_repeat_cost;

/* Repeats one product in each way, in interleaved rounds, and takes medians. */
bool bench_time_repeats(const bench_caller *caller, const bench_shape *shape, bench_repeat_cost *cost);

typedef struct bench_spread {
    double median, p95;
} bench_spread;

typedef struct bench_planning_cost {
    bench_spread first_call; /* what it takes more than the second */
    bench_spread plan;       /* gemmux_plan_create */
} bench_planning_cost;

/* Over random shapes of one type, whose sizes are multiples of `unit`. */
bool bench_time_planning(const bench_caller *caller, gemmux_type type, int64_t unit, bench_planning_cost *cost);

#endif
