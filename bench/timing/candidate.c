#include "bench/timing/candidate.h"

#include "bench/support/clock.h"
#include "bench/support/gpu.h"
#include "bench/support/median.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bench_course *bench_course_create(bench_stage *stage, const bench_row *row)
{
    bench_course *course = bench_allocate(1, sizeof *course);

    if (course && bench_operands_create(&course->operands, stage, row) &&
        bench_sample_create(&course->sample, &course->operands))
        return course;
    free(course);
    return NULL;
}

static bool is_plain_copy(const bench_rival *rival)
{
    return !rival->routine.name;
}

static bool call(const bench_rival *rival, int64_t set)
{
    const bench_operands *operands = &rival->course->operands;
    const gemmux_problem *problem = &operands->problem;
    gemmux_args args = bench_operands_args(operands, set);

    if (is_plain_copy(rival)) {
        const int64_t matrices = problem->a.batch_stride[0] ? problem->batch[0] : 1;
        const int64_t element = bench_part_size(problem->a.type) * (gemmux_type_is_complex(problem->a.type) ? 2 : 1);
        return bench_memory_copy(problem->device, (char *)args.d - operands->regions[BENCH_D].skew,
                                 (const char *)args.a - operands->regions[BENCH_A].skew,
                                 (size_t)(problem->m * problem->n * matrices * element), args.stream);
    }
    args.workspace = rival->workspace.data;
    args.workspace_size = rival->workspace.size;
    return bench_routine_run(&rival->routine, &args);
}

/* Set 0, whose result is checked, comes last: hard on the heels of the other calls. */
static bool enqueue_calls(void *user)
{
    const bench_rival *rival = user;
    bool ok = true;

    for (int64_t i = rival->calls - 1; ok && i >= 0; i--)
        ok = call(rival, i % rival->course->operands.sets);
    return ok;
}

static bool set_calls(bench_rival *rival, int64_t calls)
{
    const bench_stage *stage = rival->course->operands.stage;

    rival->calls = calls;
    bench_graph_destroy(rival->graph);
    rival->graph = NULL;
    /* A graph may hand a plain copy to the copy engines, which would make a poor baseline. */
    return stage->device.kind != GEMMUX_DEVICE_CUDA || is_plain_copy(rival) ||
           bench_graph_capture(stage->stream, enqueue_calls, rival, &rival->graph);
}

/* Runs the laps in turn, and gives the time of one call in each. The GPU gets them all at once, so it never waits. */
static bool time_laps(const bench_operands *operands, bench_rival *const *laps, int count, double *us)
{
    const bench_stage *stage = operands->stage;
    const bool on_gpu = stage->device.kind == GEMMUX_DEVICE_CUDA;
    bool ok = true;

    for (int i = 0; ok && i < count; i++) {
        if (laps[i]->calls < operands->sets)
            ok = bench_memory_fill(stage->device.kind, stage->sweeper.data, i, stage->sweeper.size, stage->stream);
        const double start = bench_seconds();
        ok = ok && (!on_gpu || bench_event_record(stage->events[i][0], stage->stream)) &&
             (laps[i]->graph ? bench_graph_launch(laps[i]->graph, stage->stream) : enqueue_calls(laps[i])) &&
             (!on_gpu || bench_event_record(stage->events[i][1], stage->stream));
        us[i] = 1e6 * (bench_seconds() - start);
    }
    for (int i = 0; ok && i < count; i++) {
        ok = !on_gpu || bench_event_elapsed(stage->events[i][0], stage->events[i][1], &us[i]);
        us[i] /= (double)laps[i]->calls;
    }
    return ok;
}

static bool is_vendor(const char *name)
{
    const gemmux_kernel_info *info;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        if (strcmp(info->name, name) == 0)
            return info->kernel->flags & GEMMUX_KERNEL_VENDOR;
    return false;
}

static bool qualify(bench_rival *rival, const bench_pace *pace)
{
    const bench_operands *operands = &rival->course->operands;
    const int64_t calls = operands->sets < pace->max_calls ? operands->sets : pace->max_calls;

    if (rival->routine.workspace_size &&
        !bench_buffer_create(&rival->workspace, operands->problem.device, rival->routine.workspace_size))
        return false;
    if (!call(rival, 0) || !set_calls(rival, calls) || !bench_operands_restore(operands) ||
        !time_laps(operands, &rival, 1, &rival->us))
        return false;
    if (!is_plain_copy(rival) && !bench_sample_check(&rival->course->sample, operands, is_vendor(rival->routine.name)))
        return false;

    const int64_t wanted = llround(pace->lap_us / fmax(rival->us * (double)calls, 1e-3));
    const int64_t repeats = wanted < pace->max_calls / calls ? wanted : pace->max_calls / calls;
    return repeats <= 1 || set_calls(rival, calls * repeats);
}

gemmux_status bench_rival_enlist(bench_rival *rival, const bench_course *course, const bench_choice *choice,
                                 const bench_pace *pace)
{
    *rival = (bench_rival){ .course = course };
    gemmux_status status =
        choice ? bench_routine_create(&rival->routine, choice, &course->operands.problem) : GEMMUX_OK;

    if (status == GEMMUX_OK && !qualify(rival, pace)) {
        bench_fail("%s: %s", choice ? rival->routine.name : "memcpy", bench_error());
        status = GEMMUX_ERROR_PLUGIN;
    }
    if (status != GEMMUX_OK)
        bench_rival_destroy(rival);
    return status;
}

bool bench_rival_check(const bench_rival *rival)
{
    const bench_operands *operands = &rival->course->operands;

    return bench_operands_restore(operands) && call(rival, 0) &&
           bench_sample_check(&rival->course->sample, operands, is_vendor(rival->routine.name));
}

void bench_rival_destroy(bench_rival *rival)
{
    bench_graph_destroy(rival->graph);
    bench_buffer_destroy(&rival->workspace);
    bench_routine_destroy(&rival->routine);
    *rival = (bench_rival){ 0 };
}

/* A GPU's clock moves in steps of several percent, and plain medians can fall on different steps. So each time is
 * taken relative to the mean of its round: a rival gets the median of its shares, times the median of those means. */
static void take_medians(bench_rival *const *laps, const double *us, int size, int rounds)
{
    double means[BENCH_MAX_TIMINGS], shares[BENCH_MAX_TIMINGS];

    for (int round = 0; round < rounds; round++) {
        double logs = 0;
        for (int i = round * size; i < (round + 1) * size; i++)
            logs += log(us[i]);
        means[round] = exp(logs / size);
    }
    for (int rival = 0; rival < size; rival++) {
        for (int i = 0; i < rounds * size; i++)
            if (laps[i] == laps[rival])
                shares[i / size] = us[i] / means[i / size];
        laps[rival]->us = bench_median(shares, rounds);
    }
    const double typical = bench_median(means, rounds);
    for (int rival = 0; rival < size; rival++)
        laps[rival]->us *= typical;
}

bool bench_rivals_time(bench_rival *const *rivals, int count, const bench_pace *pace)
{
    bench_rival *present[BENCH_MAX_TIMINGS], *laps[BENCH_MAX_TIMINGS] = { 0 };
    double us[BENCH_MAX_TIMINGS] = { 0 }, round_us = 0;
    int size = 0, total = 0;

    for (int i = 0; i < count; i++) {
        if (rivals[i]->course)
            present[size++] = rivals[i];
        round_us += rivals[i]->us * (double)rivals[i]->calls;
    }
    if (size == 0)
        return true;
    const int room = BENCH_MAX_TIMINGS / size;
    const int rounds = (int)fmax(pace->min_rounds, fmin(fmin(pace->max_rounds, room), pace->budget_us / round_us));
    const int warm_ups = (int)fmin(room - rounds, pace->warm_up_us / round_us), skipped = warm_ups * size;

    /* The order rotates, and reverses after each full turn, so that no rival keeps its place or its predecessor. */
    for (int round = 0; round < warm_ups + rounds; round++)
        for (int i = 0; i < size; i++)
            laps[total++] = present[(round + (round / size % 2 ? size - i : i)) % size];
    if (!time_laps(&present[0]->course->operands, laps, total, us))
        return false;
    take_medians(laps + skipped, us + skipped, size, rounds);
    return true;
}
