#include "bench/timing/measure.h"

#include "core/text/text.h"

#include <stdlib.h>
#include <string.h>

enum { PEERS = 2, LT_HEURISTICS = 8, PEER_WORKSPACE = 32 << 20 };

/* Laps on a GPU are short, so that the rivals of a round see the same clock. Those on the CPU are long, since each
 * library's threads keep spinning into the next one's lap. */
static const bench_pace gpu_final = { 1500, 2048, 100e3, 240e3, 3, 48 }, gpu_heat = { 500, 64, 0, 4e3, 3, 4 };
static const bench_pace cpu_final = { 200e3, 1 << 20, 0, 2e6, 3, 6 }, cpu_heat = { 20e3, 1 << 20, 0, 0, 3, 3 };

static bench_choice choose(const bench_course *course, const char *kernel, const char *params)
{
    const bench_stage *stage = course->operands.stage;
    return (bench_choice){ stage->ctx, &stage->device, course->operands.row->op, kernel, .params = params };
}

static gemmux_status enlist_vendor(bench_rival *rival, const bench_course *course, const char *kernel, int heuristic,
                                   const bench_pace *pace)
{
    char params[32];
    snprintf(params, sizeof params, "heuristic=%d", heuristic);
    bench_choice choice = choose(course, kernel, heuristic ? params : NULL);

    choice.workspace_limit = course->operands.problem.device == GEMMUX_DEVICE_CUDA ? PEER_WORKSPACE : 0;
    choice.flags = GEMMUX_PLAN_DIRECT;
    choice.is_peer = true;
    return bench_rival_enlist(rival, course, &choice, pace);
}

gemmux_status bench_peer_enlist(bench_rival *peer, const bench_course *course, const bench_pace *pace)
{
    const bench_row *row = course->operands.row;
    const bool needs_lt = row->epilogue != 0 || row->in == GEMMUX_E4M3 || row->in == GEMMUX_E5M2;

    if (course->operands.problem.device == GEMMUX_DEVICE_CPU)
        return enlist_vendor(peer, course, "blas/*", 0, pace);
    return enlist_vendor(peer, course, needs_lt ? "cublas/lt" : "cublas/gemm_ex", needs_lt, pace);
}

/* Enlists the peers of any row. For planar types there are two ways, and the faster counts.
 * Fails if one is missing, unless that is cuBLASLt declining a planar problem. */
static bool enlist_peers(bench_rival peers[PEERS], const bench_course *course, const bench_pace *pace)
{
    const bench_row *row = course->operands.row;

    if (row->op == GEMMUX_OPERATION_COPY)
        return bench_rival_enlist(&peers[0], course, NULL, pace) == GEMMUX_OK;
    if (course->operands.problem.device == GEMMUX_DEVICE_CUDA && gemmux_type_is_planar(row->in)) {
        if (enlist_vendor(&peers[0], course, "cublas/four_real", 0, pace) != GEMMUX_OK)
            return false;
        const gemmux_status status = enlist_vendor(&peers[1], course, "cublas/lt", 1, pace);
        return status == GEMMUX_OK || status == GEMMUX_ERROR_UNSUPPORTED;
    }
    return bench_peer_enlist(&peers[0], course, pace) == GEMMUX_OK;
}

/* The index of the fastest of those that have a time, or else 0. */
static int fastest(const bench_rival *rivals, int count)
{
    int best = 0;

    for (int i = 1; i < count; i++)
        if (rivals[i].us > 0 && (rivals[best].us == 0 || rivals[i].us < rivals[best].us))
            best = i;
    return best;
}

/* The winner is picked in a heat of its own, since the least of eight noisy times is too low a figure to report. */
static void enlist_lt_best(bench_rival *rival, const bench_course *course)
{
    bench_rival heuristics[LT_HEURISTICS], *entries[LT_HEURISTICS];

    for (int i = 0; i < LT_HEURISTICS; i++) {
        entries[i] = &heuristics[i];
        enlist_vendor(entries[i], course, "cublas/lt", i + 1, &gpu_heat);
    }
    const bool timed = bench_rivals_time(entries, LT_HEURISTICS, &gpu_heat);
    const int best = fastest(heuristics, LT_HEURISTICS);
    if (timed && heuristics[best].us > 0)
        enlist_vendor(rival, course, "cublas/lt", best + 1, &gpu_final);
    for (int i = 0; i < LT_HEURISTICS; i++)
        bench_rival_destroy(entries[i]);
}

static void note_error(bench_timing *timing, bench_outcome outcome)
{
    timing->outcome = outcome;
    snprintf(timing->note, sizeof timing->note, "%s", bench_error());
}

static bool enlist_ours(bench_rival *ours, const bench_course *course, const char *kernel, const char *params,
                        const bench_pace *pace, bench_timing *timing)
{
    const bench_choice choice = choose(course, kernel, params);
    const gemmux_status status = bench_rival_enlist(ours, course, &choice, pace);

    if (status != GEMMUX_OK) {
        note_error(timing, status == GEMMUX_ERROR_UNSUPPORTED ? BENCH_REFUSED : BENCH_FAILED);
        return false;
    }
    snprintf(timing->kernel, sizeof timing->kernel, "%s", ours->routine.name);
    timing->estimate_us = ours->routine.estimate;
    return true;
}

void bench_measure(bench_stage *stage, const bench_row *row, const bench_settings *settings, bench_timing *timing)
{
    const bool on_gpu = stage->device.kind == GEMMUX_DEVICE_CUDA;
    const bench_pace *pace = on_gpu ? &gpu_final : &cpu_final;
    bench_rival ours = { 0 }, peers[PEERS] = { { 0 } }, lt_best = { 0 };
    bench_rival *const rivals[] = { &ours, &peers[0], &peers[1], &lt_best };
    const int count = sizeof rivals / sizeof(bench_rival *);
    bench_course *course = bench_course_create(stage, row);

    *timing = (bench_timing){ 0 };
    if (!course) {
        note_error(timing, BENCH_FAILED);
    } else if (enlist_ours(&ours, course, settings->kernel, settings->params, pace, timing)) {
        if (!enlist_peers(peers, course, pace))
            note_error(timing, BENCH_TIMED);
        if (on_gpu && row->op == GEMMUX_OPERATION_GEMM && !settings->skip_lt_best)
            enlist_lt_best(&lt_best, course);
        if (bench_rivals_time(rivals, count, pace)) {
            timing->us = ours.us;
            timing->peer_us = peers[fastest(peers, PEERS)].us;
            timing->lt_best_us = lt_best.us;
        } else {
            note_error(timing, BENCH_FAILED);
        }
    }
    for (int i = 0; i < count; i++)
        bench_rival_destroy(rivals[i]);
    free(course);
}

/* Whether a list such as "band,split_k" or "band=8,split_k=4" names the param. */
static bool names_param(const char *list, const gemmux_kernel *kernel, int param)
{
    for (char entry[BENCH_NAME_SIZE]; bench_list_next(&list, entry);)
        if (bench_kernel_find_param(kernel, entry) == param)
            return true;
    return false;
}

/* Steps through all combinations of the params that vary, 0 included. False after the last. */
static bool next_params(const gemmux_kernel *kernel, const bench_settings *settings, int *steps, int64_t *values)
{
    for (int i = bench_kernel_param_count(kernel) - 1; i >= 0; i--) {
        const int64_t *choices = kernel->params[i]->values;
        const bool varies = choices && !names_param(settings->params, kernel, i) &&
                            (!settings->varied || names_param(settings->varied, kernel, i));

        values[i] = varies ? choices[steps[i]++] : 0;
        if (values[i] != 0)
            return true;
        steps[i] = 0;
    }
    return false;
}

/* 0 if nothing takes the problem. */
static double estimate(const bench_course *course, const char *kernel, const char *params)
{
    const bench_choice choice = choose(course, kernel, params);
    bench_routine routine;

    bench_routine_create(&routine, &choice, &course->operands.problem);
    const double us = routine.estimate;
    bench_routine_destroy(&routine);
    return us;
}

/* The peer is timed again beside each entry, since a GPU's clock drifts as it warms. */
static void race_entry(const bench_course *course, const char *kernel, bench_rival *peer, const bench_pace *pace,
                       bench_timing *timing)
{
    enum { LAPS_THAT_NEED_NO_REPEAT = 8 };
    bench_rival ours;

    snprintf(timing->kernel, sizeof timing->kernel, "%s", kernel);
    if (!enlist_ours(&ours, course, kernel, timing->params, pace, timing))
        return;
    if (ours.us * (double)ours.calls > LAPS_THAT_NEED_NO_REPEAT * pace->lap_us ||
        bench_rivals_time((bench_rival *[]){ &ours, peer }, 2, pace)) {
        timing->us = ours.us;
        timing->peer_us = peer->us;
    } else {
        note_error(timing, BENCH_FAILED);
    }
    bench_rival_destroy(&ours);
}

bool bench_race(bench_stage *stage, const bench_row *row, const bench_settings *settings,
                void (*report)(void *user, const bench_timing *timing), void *user)
{
    const bench_pace *pace = stage->device.kind == GEMMUX_DEVICE_CUDA ? &gpu_heat : &cpu_heat;
    bench_rival peers[PEERS] = { { 0 } };
    bench_course *course = bench_course_create(stage, row);
    const gemmux_kernel_info *info;
    bool ok = course != NULL;

    if (ok && enlist_peers(peers, course, pace))
        ok = bench_rivals_time((bench_rival *[]){ &peers[0], &peers[1] }, PEERS, pace);
    bench_rival *peer = &peers[fastest(peers, PEERS)];
    const double cutoff = ok && settings->within > 0 ? settings->within * estimate(course, NULL, NULL) : 0;

    for (int32_t i = 0; ok && (info = gemmux_kernel_at(i)); i++) {
        int steps[GEMMUX_MAX_PARAMS] = { 0 };
        int64_t values[GEMMUX_MAX_PARAMS] = { 0 };

        if (info->kernel->device != stage->device.kind || info->kernel->operation != row->op ||
            !bench_kernel_is_selected(info, settings->kernel))
            continue;
        do {
            bench_timing timing = { 0 };
            bench_params_format(info->kernel, values, timing.params);
            if (settings->params)
                gemmux_append(timing.params, sizeof timing.params, "%s%s", *timing.params ? "," : "", settings->params);
            if (cutoff > 0 && estimate(course, info->name, timing.params) > cutoff)
                continue;
            race_entry(course, info->name, peer, pace, &timing);
            if (timing.outcome != BENCH_REFUSED)
                report(user, &timing);
            ok = bench_stage_wait(stage);
        } while (ok && next_params(info->kernel, settings, steps, values));
    }
    for (int i = 0; i < PEERS; i++)
        bench_rival_destroy(&peers[i]);
    free(course);
    return ok;
}
