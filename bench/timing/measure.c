#include "bench/timing/measure.h"

#include "core/text/text.h"

#include <stdlib.h>
#include <string.h>

enum { PEERS = 2, LT_HEURISTICS = 8, PEER_WORKSPACE = 32 << 20 };

/* Replays on a GPU are short, so that the candidates of a round see the same clock. Those on the CPU are long, since
 * each library's threads keep spinning into the next one's replay. */
static const bench_pace gpu_final = { 1000, 2048, 30e3, 70e3, 4, 24 }, gpu_trial = { 500, 64, 0, 4e3, 3, 4 };
static const bench_pace cpu_final = { 200e3, 1 << 20, 0, 2e6, 3, 6 }, cpu_trial = { 20e3, 1 << 20, 0, 0, 3, 3 };

static bench_choice choose(const bench_fixture *fixture, const char *kernel, const char *params)
{
    const bench_timing_run *run = fixture->run;
    return (bench_choice){ run->ctx, &run->device, fixture->row->op, kernel, .params = params };
}

static gemmux_status create_vendor(bench_candidate *candidate, const bench_fixture *fixture, const char *kernel,
                                   int heuristic, const bench_pace *pace)
{
    char params[32];
    snprintf(params, sizeof params, "heuristic=%d", heuristic);
    bench_choice choice = choose(fixture, kernel, heuristic ? params : NULL);

    choice.workspace_limit = fixture->operands.problem.device == GEMMUX_DEVICE_CUDA ? PEER_WORKSPACE : 0;
    choice.flags = GEMMUX_PLAN_DIRECT;
    choice.is_peer = true;
    return bench_candidate_create(candidate, fixture, &choice, pace);
}

gemmux_status bench_peer_create(bench_candidate *peer, const bench_fixture *fixture, const bench_pace *pace)
{
    const gemmux_problem *p = &fixture->operands.problem;
    const bool needs_lt = p->activation || p->bias.type || p->scale_a.type || p->scale_b.type ||
                          p->a.type == GEMMUX_E4M3 || p->a.type == GEMMUX_E5M2;

    if (p->device == GEMMUX_DEVICE_CPU)
        return create_vendor(peer, fixture, "blas/*", 0, pace);
    return create_vendor(peer, fixture, needs_lt ? "cublas/lt" : "cublas/gemm_ex", needs_lt, pace);
}

/* Creates the peers of any row. For planar types there are two ways, and the faster counts.
 * Fails if one is missing, unless that is cuBLASLt declining a planar problem. */
static bool create_peers(bench_candidate peers[PEERS], const bench_fixture *fixture, const bench_pace *pace)
{
    const bench_row *row = fixture->row;

    if (row->op == GEMMUX_OPERATION_COPY)
        return bench_candidate_create(&peers[0], fixture, NULL, pace) == GEMMUX_OK;
    if (fixture->operands.problem.device == GEMMUX_DEVICE_CUDA && gemmux_type_is_planar(row->in)) {
        if (create_vendor(&peers[0], fixture, "cublas/four_real", 0, pace) != GEMMUX_OK)
            return false;
        const gemmux_status status = create_vendor(&peers[1], fixture, "cublas/lt", 1, pace);
        return status == GEMMUX_OK || status == GEMMUX_ERROR_UNSUPPORTED;
    }
    return bench_peer_create(&peers[0], fixture, pace) == GEMMUX_OK;
}

/* The index of the fastest of those that have a time, or else 0. */
static int fastest(const bench_candidate *candidates, int count)
{
    int best = 0;

    for (int i = 1; i < count; i++)
        if (candidates[i].us > 0 && (candidates[best].us == 0 || candidates[i].us < candidates[best].us))
            best = i;
    return best;
}

/* The winner is picked in a trial of its own, since the least of eight noisy times is too low a figure to report. */
static void create_lt_best(bench_candidate *candidate, const bench_fixture *fixture)
{
    bench_candidate heuristics[LT_HEURISTICS], *entries[LT_HEURISTICS];

    for (int i = 0; i < LT_HEURISTICS; i++) {
        entries[i] = &heuristics[i];
        create_vendor(entries[i], fixture, "cublas/lt", i + 1, &gpu_trial);
    }
    const bool timed = bench_candidates_time(entries, LT_HEURISTICS, &gpu_trial);
    const int best = fastest(heuristics, LT_HEURISTICS);
    if (timed && heuristics[best].us > 0)
        create_vendor(candidate, fixture, "cublas/lt", best + 1, &gpu_final);
    for (int i = 0; i < LT_HEURISTICS; i++)
        bench_candidate_destroy(entries[i]);
}

static void note_error(bench_timing *timing, bench_outcome outcome)
{
    timing->outcome = outcome;
    snprintf(timing->note, sizeof timing->note, "%s", bench_error());
}

static bool create_ours(bench_candidate *ours, const bench_fixture *fixture, const char *kernel, const char *params,
                        const bench_pace *pace, bench_timing *timing)
{
    const bench_choice choice = choose(fixture, kernel, params);
    const gemmux_status status = bench_candidate_create(ours, fixture, &choice, pace);

    if (status != GEMMUX_OK) {
        note_error(timing, status == GEMMUX_ERROR_UNSUPPORTED ? BENCH_REFUSED : BENCH_FAILED);
        return false;
    }
    snprintf(timing->kernel, sizeof timing->kernel, "%s", ours->routine.name);
    timing->estimate_us = ours->routine.estimate;
    return true;
}

void bench_measure(bench_timing_run *run, const bench_row *row, const bench_settings *settings, bench_timing *timing)
{
    const bool on_gpu = run->device.kind == GEMMUX_DEVICE_CUDA;
    const bench_pace *pace = on_gpu ? &gpu_final : &cpu_final;
    bench_candidate ours = { 0 }, peers[PEERS] = { { 0 } }, lt_best = { 0 };
    bench_candidate *const candidates[] = { &ours, &peers[0], &peers[1], &lt_best };
    const int count = sizeof candidates / sizeof(bench_candidate *);
    bench_fixture *fixture = bench_fixture_create(run, row);

    *timing = (bench_timing){ 0 };
    if (!fixture) {
        note_error(timing, BENCH_FAILED);
    } else if (create_ours(&ours, fixture, settings->kernel, settings->params, pace, timing)) {
        if (!create_peers(peers, fixture, pace))
            note_error(timing, BENCH_TIMED);
        if (on_gpu && row->op == GEMMUX_OPERATION_GEMM && !settings->skip_lt_best)
            create_lt_best(&lt_best, fixture);
        if (bench_candidates_time(candidates, count, pace)) {
            timing->us = ours.us;
            timing->peer_us = peers[fastest(peers, PEERS)].us;
            timing->lt_best_us = lt_best.us;
        } else {
            note_error(timing, BENCH_FAILED);
        }
    }
    for (int i = 0; i < count; i++)
        bench_candidate_destroy(candidates[i]);
    free(fixture);
}

/* Whether a list such as "band,split_k" or "band=8,split_k=4" names the param. */
static bool names_param(const char *list, const gemmux_kernel *kernel, int param)
{
    for (char entry[BENCH_NAME_SIZE]; bench_list_next(&list, entry);)
        if (bench_kernel_find_param(kernel, entry) == param)
            return true;
    return false;
}

static bool varies(const gemmux_kernel *kernel, const bench_settings *settings, int param)
{
    return kernel->params[param]->values && !names_param(settings->params, kernel, param) &&
           (!settings->varied || names_param(settings->varied, kernel, param));
}

/* Steps through all combinations of the params that vary, 0 included. False after the last. */
static bool next_params(const gemmux_kernel *kernel, const bench_settings *settings, int *steps, int64_t *values)
{
    for (int i = bench_kernel_param_count(kernel) - 1; i >= 0; i--) {
        values[i] = varies(kernel, settings, i) ? kernel->params[i]->values[steps[i]++] : 0;
        if (values[i] != 0)
            return true;
        steps[i] = 0;
    }
    return false;
}

static bool sets_all(const gemmux_kernel *kernel, const bench_settings *settings, const int64_t *values)
{
    for (int i = 0; i < bench_kernel_param_count(kernel); i++)
        if (values[i] == 0 && varies(kernel, settings, i))
            return false;
    return true;
}

/* 0 if nothing takes the problem. */
static double estimate(const bench_fixture *fixture, const char *kernel, const char *params)
{
    const bench_choice choice = choose(fixture, kernel, params);
    bench_routine routine;

    bench_routine_create(&routine, &choice, &fixture->operands.problem);
    const double us = routine.estimate;
    bench_routine_destroy(&routine);
    return us;
}

typedef struct entry {
    const char *kernel;
    char params[BENCH_NAME_SIZE];
    double estimate_us; /* where the settings need it */
} entry;

typedef struct field {
    entry *entries;
    size_t count, capacity;
} field;

static int by_estimate(const void *first, const void *second)
{
    const double x = ((const entry *)first)->estimate_us, y = ((const entry *)second)->estimate_us;
    return (x > y) - (x < y);
}

static bool enter(field *f, const entry *next)
{
    if (!f->entries || f->count == f->capacity) {
        entry *grown = reallocarray(f->entries, f->capacity = 2 * f->count + 64, sizeof *grown);
        if (!grown)
            return bench_fail("out of host memory");
        f->entries = grown;
    }
    f->entries[f->count++] = *next;
    return true;
}

/* Lists the kernels and params that the settings let into a race. */
static bool list_entries(const bench_fixture *fixture, const bench_settings *settings, field *f)
{
    const double cutoff = settings->within > 0 ? settings->within * estimate(fixture, NULL, NULL) : 0;
    const gemmux_kernel_info *info;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        int steps[GEMMUX_MAX_PARAMS] = { 0 };
        int64_t values[GEMMUX_MAX_PARAMS] = { 0 };

        if (info->kernel->device != fixture->run->device.kind || info->kernel->operation != fixture->row->op ||
            !bench_kernel_is_selected(info, settings->kernel))
            continue;
        do {
            if (settings->best && !sets_all(info->kernel, settings, values))
                continue;
            entry next = { .kernel = info->name };
            bench_params_format(info->kernel, values, next.params);
            if (settings->params)
                gemmux_append(next.params, sizeof next.params, "%s%s", *next.params ? "," : "", settings->params);
            if (cutoff > 0 || settings->best) {
                next.estimate_us = estimate(fixture, next.kernel, next.params);
                if (next.estimate_us == 0 || (cutoff > 0 && next.estimate_us > cutoff))
                    continue;
            }
            if (!enter(f, &next))
                return false;
        } while (next_params(info->kernel, settings, steps, values));
    }
    if (settings->best && f->count > (size_t)settings->best) {
        qsort(f->entries, f->count, sizeof *f->entries, by_estimate);
        f->count = (size_t)settings->best;
    }
    return true;
}

/* The peer is timed again beside each entry, since a GPU's clock drifts as it warms. */
static void race_entry(const bench_fixture *fixture, const entry *e, bench_candidate *peer, const bench_pace *pace,
                       bench_timing *timing)
{
    enum { REPLAYS_THAT_NEED_NO_REPEAT = 8 };
    bench_candidate ours;

    snprintf(timing->kernel, sizeof timing->kernel, "%s", e->kernel);
    snprintf(timing->params, sizeof timing->params, "%s", e->params);
    if (!create_ours(&ours, fixture, e->kernel, e->params, pace, timing))
        return;
    if (ours.replay_us > REPLAYS_THAT_NEED_NO_REPEAT * pace->replay_us ||
        bench_candidates_time((bench_candidate *[]){ &ours, peer }, 2, pace)) {
        timing->us = ours.us;
        timing->peer_us = peer->us;
    } else {
        note_error(timing, BENCH_FAILED);
    }
    bench_candidate_destroy(&ours);
}

bool bench_race(bench_timing_run *run, const bench_row *row, const bench_settings *settings,
                void (*report)(void *user, const bench_timing *timing), void *user)
{
    const bench_pace *pace = run->device.kind == GEMMUX_DEVICE_CUDA ? &gpu_trial : &cpu_trial;
    bench_candidate peers[PEERS] = { { 0 } };
    bench_fixture *fixture = bench_fixture_create(run, row);
    field f = { 0 };
    bool ok = fixture && list_entries(fixture, settings, &f);

    if (ok && create_peers(peers, fixture, pace))
        ok = bench_candidates_time((bench_candidate *[]){ &peers[0], &peers[1] }, PEERS, pace);
    bench_candidate *peer = &peers[fastest(peers, PEERS)];

    for (size_t i = 0; ok && i < f.count; i++) {
        bench_timing timing = { 0 };
        race_entry(fixture, &f.entries[i], peer, pace, &timing);
        if (timing.outcome != BENCH_REFUSED)
            report(user, &timing);
        ok = bench_timing_run_wait(run);
    }
    for (int i = 0; i < PEERS; i++)
        bench_candidate_destroy(&peers[i]);
    free(f.entries);
    free(fixture);
    return ok;
}
