#include "bench/timing/overhead.h"

#include "bench/support/clock.h"
#include "bench/support/median.h"
#include "bench/support/random.h"

#include <stdio.h>

enum {
    ROUNDS = 51,
    GPU_BURST = 100, /* calls: far fewer than fill the driver's queue, after which the host would wait for the GPU */
    CPU_BURST = 1000,
    SHAPES = 200,
    LARGEST_GPU_SIZE = 2048,
    LARGEST_CPU_SIZE = 48, /* the product must not drown the planning */
};

static bench_spread spread_of(double *times, int count)
{
    const double median = bench_median(times, count);
    return (bench_spread){ median, times[count * 95 / 100] };
}

static double us_since(double seconds)
{
    return 1e6 * (bench_seconds() - seconds);
}

/* Starts and ends with an idle device. Both times are for one call. */
static bool time_burst(const bench_caller *caller, bench_way way, const bench_call *call, int calls, double *us,
                       double *finished_us)
{
    bool ok = true;
    const double start = bench_seconds();
    for (int i = 0; i < calls && ok; i++)
        ok = bench_caller_call(caller, way, call);
    *us = us_since(start) / calls;
    ok = ok && bench_caller_wait(caller);
    *finished_us = us_since(start) / calls;
    return ok;
}

bool bench_time_repeats(const bench_caller *caller, const bench_shape *shape, bench_repeat_cost *cost)
{
    const gemmux_problem problem = bench_caller_problem(caller, shape);
    const int calls = caller->device == GEMMUX_DEVICE_CUDA ? GPU_BURST : CPU_BURST;
    double us[BENCH_WAYS][ROUNDS] = { 0 }, finished_us[BENCH_WAYS][ROUNDS] = { 0 };
    bench_call call = { .shape = *shape };

    bool ok = bench_ok(gemmux_plan_create(NULL, &problem, &call.plan)) &&
              bench_buffer_create(&call.workspace, caller->device, gemmux_plan_workspace_size(call.plan));
    for (int burst = 0; burst < ROUNDS * BENCH_WAYS && ok; burst++) {
        const int round = burst / BENCH_WAYS;
        const bench_way way = (burst + round) % BENCH_WAYS;
        if (bench_caller_has(caller, way))
            ok = time_burst(caller, way, &call, calls, &us[way][round], &finished_us[way][round]);
    }
    for (bench_way way = 0; way < BENCH_WAYS; way++) {
        cost->us[way] = bench_median(us[way], ROUNDS);
        cost->finished_us[way] = bench_median(finished_us[way], ROUNDS);
    }
    snprintf(cost->kernel, sizeof cost->kernel, "%s", gemmux_plan_kernel(call.plan));
    bench_buffer_destroy(&call.workspace);
    gemmux_plan_destroy(call.plan);
    return ok;
}

static int draw_size(bench_random *random, int64_t largest, int64_t unit)
{
    return (int)(bench_random_between(random, 1, largest / unit) * unit);
}

static bench_shape draw_shape(bench_random *random, gemmux_device_kind device, gemmux_type type, int64_t unit)
{
    const int64_t largest = device == GEMMUX_DEVICE_CUDA ? LARGEST_GPU_SIZE : LARGEST_CPU_SIZE;
    bench_shape shape = { .type = type };
    shape.op_a = bench_random_chance(random, 50) ? GEMMUX_OP_N : GEMMUX_OP_T;
    shape.op_b = bench_random_chance(random, 50) ? GEMMUX_OP_N : GEMMUX_OP_T;
    shape.m = draw_size(random, largest, unit);
    shape.n = draw_size(random, largest, unit);
    shape.k = draw_size(random, largest, unit);
    return shape;
}

static bool time_first_call(const bench_caller *caller, bench_shape shape, double *us)
{
    const bench_call call = { .shape = shape };
    double first = 0, second = 0, finished = 0;
    const bool ok = time_burst(caller, BENCH_ONE_SHOT, &call, 1, &first, &finished) &&
                    time_burst(caller, BENCH_ONE_SHOT, &call, 1, &second, &finished);
    *us = first - second;
    return ok;
}

static bool time_plan(const bench_caller *caller, bench_shape shape, double *us)
{
    const gemmux_problem problem = bench_caller_problem(caller, &shape);
    gemmux_plan *plan = NULL;
    const double start = bench_seconds();
    const bool ok = bench_ok(gemmux_plan_create(NULL, &problem, &plan));
    *us = us_since(start);
    gemmux_plan_destroy(plan);
    return ok;
}

/* The second half of the shapes counts. The first loads the kernels and grows the workspace, as a process does once. */
bool bench_time_planning(const bench_caller *caller, gemmux_type type, int64_t unit, bench_planning_cost *cost)
{
    bench_random random = { 0 };
    double first_call[SHAPES] = { 0 }, plan[SHAPES] = { 0 };
    bool ok = true;

    for (int i = 0; i < 2 * SHAPES && ok; i++)
        ok = time_first_call(caller, draw_shape(&random, caller->device, type, unit), &first_call[i % SHAPES]) &&
             time_plan(caller, draw_shape(&random, caller->device, type, unit), &plan[i % SHAPES]);
    *cost = (bench_planning_cost){ spread_of(first_call, SHAPES), spread_of(plan, SHAPES) };
    return ok;
}
