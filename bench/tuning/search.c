/* A family of kernels may have thousands of combinations of params, so the search goes by promise, until time is up:
 *   1. heats, each against the choice in force, for the kernels with the lowest estimates and the first of each plugin;
 *   2. for the fastest of them, one param at a time, for as long as that gains;
 *   3. heats for all other kernels, and then their params, the fastest first;
 *   4. two longer races, both of which the winner must win by a margin;
 *   5. for a problem that a drop-in declined, a race between our best and the vendor's library. */
#include "bench/tuning/search.h"

#include "bench/support/clock.h"
#include "bench/timing/measure.h"

#include <math.h>
#include <stdlib.h>

enum { GUARANTEED_HEATS = 3, EARLY_KERNELS = 8, EARLY_REFINEMENTS = 2, FINALISTS = 3, STRIKES = 2 };

typedef struct style {
    bench_pace heat, final;
    double margin;   /* by which a time must be lower to count as lower */
    double patience; /* seconds, which must also cover loading a kernel */
} style;

static const style on_gpu = { { 400, 64, 0, 4e3, 3, 4 }, { 1500, 2048, 15e3, 60e3, 5, 24 }, 0.015, 4 };
static const style on_cpu = { { 3e3, 1 << 20, 0, 0, 3, 3 }, { 8e3, 1 << 20, 0, 150e3, 5, 9 }, 0.05, 1 };

static const double vendor_patience = 20;   /* the vendor's library takes long to load */
static const double hopeless_first_lap = 3; /* times the choice in force */
static const double hopeless_estimate = 2;  /* times that of the kernel's best params so far */

/* A kernel, with its best params so far. */
typedef struct entrant {
    bench_candidate candidate;
    double estimate_us;
    double share; /* its time over that of the choice in force; 0 before its heat */
    bool refined;
} entrant;

typedef struct search {
    bench_stage *stage;
    bench_board *board;
    bench_job *job;
    const bench_search_terms *terms;
    const style *style;
    bench_course *course;
    bench_rival incumbent;
    entrant *entrants;
    int count;
    bool failed;
} search;

void bench_board_blame(bench_board *board, const char *why)
{
    if (!board->suspect.kernel || board->failure_count == BENCH_MAX_FAILURES) {
        bench_job_skip(board->job, why);
        return;
    }
    bench_failure *failure = &board->failures[board->failure_count];
    *failure = (bench_failure){ board->job, board->suspect, "" };
    snprintf(failure->why, sizeof failure->why, "%.*s", (int)sizeof failure->why - 1, why);
    board->failure_count++;
}

/* One failure may be a matter of size, such as a naive kernel that was taken for hung. */
static bool is_barred(const bench_board *board, const bench_candidate *candidate)
{
    int strikes = 0;

    for (const bench_failure *f = board->failures; f < board->failures + board->failure_count; f++)
        if (memcmp(&f->candidate, candidate, sizeof *candidate) == 0)
            strikes += f->job == board->job ? STRIKES : 1;
    return strikes >= STRIKES;
}

/* `us` is how long the work should take. */
static void suspect(const search *s, const bench_candidate *candidate, double us)
{
    const bool is_vendor = !candidate->kernel || (candidate->kernel->kernel->flags & GEMMUX_KERNEL_VENDOR);
    const bool loads_vendor = is_vendor && s->stage->device.kind == GEMMUX_DEVICE_CUDA;

    s->board->suspect = *candidate;
    s->board->patience_ends = bench_seconds() + (loads_vendor ? vendor_patience : s->style->patience) + 20e-6 * us;
}

static bool check(search *s, bool ok)
{
    if (!ok && !s->failed)
        bench_board_blame(s->board, bench_error());
    s->failed |= !ok;
    return ok;
}

/* A lap has a call for each set of operands, however long that takes. */
static double lap_us(const search *s, const bench_pace *pace, double call_us)
{
    return fmax(pace->lap_us, call_us * fmin((double)s->course->operands.sets, (double)pace->max_calls));
}

static bool enlist(search *s, bench_rival *rival, const bench_candidate *candidate, double estimate_us,
                   const bench_pace *pace)
{
    char params[BENCH_NAME_SIZE] = "";
    const gemmux_kernel_info *kernel = candidate->kernel;
    const bench_choice choice = { s->stage->ctx, &s->stage->device, .kernel = kernel ? kernel->name : NULL,
                                  .params = params };

    if (kernel)
        bench_params_format(kernel->kernel, candidate->values, params);
    suspect(s, candidate, 2 * lap_us(s, pace, fmax(estimate_us, s->incumbent.us)));
    const gemmux_status status = bench_rival_enlist(rival, s->course, &choice, pace);
    /* A vendor's library may decline only when it is prepared, which is no fault. */
    return !(kernel && status == GEMMUX_ERROR_UNSUPPORTED) && check(s, status == GEMMUX_OK);
}

static bool race(search *s, bench_rival *const *rivals, int count, const bench_pace *pace)
{
    double round_us = 0;

    for (int i = 0; i < count; i++)
        round_us += rivals[i]->us * (double)rivals[i]->calls;
    suspect(s, &s->board->suspect, round_us * (pace->min_rounds + 1) + pace->budget_us);
    return check(s, bench_rivals_time(rivals, count, pace));
}

static double estimate(const search *s, const bench_candidate *candidate)
{
    char params[BENCH_NAME_SIZE];

    if (is_barred(s->board, candidate))
        return 0;
    bench_params_format(candidate->kernel->kernel, candidate->values, params);
    suspect(s, candidate, 0);
    return bench_job_estimate(s->stage, s->job->row, candidate->kernel->name, params);
}

static bool has_time(const search *s, double estimate_us)
{
    const double ends = s->job->raced < GUARANTEED_HEATS ? s->terms->budget_ends : s->terms->share_ends;
    return !s->failed && bench_seconds() + 2e-6 * lap_us(s, &s->style->heat, estimate_us) < ends;
}

/* Returns the candidate's share, or infinity. The choice in force is checked again afterwards, so that a kernel that
 * spoils the operands does not get the next one blamed. */
static double heat(search *s, const bench_candidate *candidate, double estimate_us)
{
    bench_rival rival;
    double share = INFINITY;

    s->job->raced++;
    if (!enlist(s, &rival, candidate, estimate_us, &s->style->heat))
        return share;
    if ((rival.us > hopeless_first_lap * s->incumbent.us ||
         race(s, (bench_rival *[]){ &rival, &s->incumbent }, 2, &s->style->heat)) &&
        check(s, bench_rival_check(&s->incumbent) || bench_fail("it spoils the operands")))
        share = rival.us / s->incumbent.us;
    bench_rival_destroy(&rival);
    return share;
}

static int by_estimate(const void *one, const void *other)
{
    const entrant *x = one, *y = other;
    return (x->estimate_us > y->estimate_us) - (x->estimate_us < y->estimate_us);
}

static bool list_entrants(search *s)
{
    const gemmux_kernel_info *info;

    if (!check(s, (s->entrants = bench_allocate(bench_kernel_count(), sizeof *s->entrants))))
        return false;
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        const bool is_vendor = info->kernel->flags & GEMMUX_KERNEL_VENDOR;
        entrant next = { .candidate.kernel = info };

        if (info->kernel->device != s->stage->device.kind || info->kernel->operation != GEMMUX_OPERATION_GEMM ||
            (is_vendor && !s->terms->allow_vendor) ||
            (s->terms->kernels && !bench_kernel_is_selected(info, s->terms->kernels)))
            continue;
        if ((next.estimate_us = estimate(s, &next.candidate)) > 0)
            s->entrants[s->count++] = next;
    }
    qsort(s->entrants, (size_t)s->count, sizeof *s->entrants, by_estimate);
    return true;
}

/* Estimates are comparable within a plugin, but a stranger's may be far off. */
static bool is_early(const search *s, int index)
{
    int first = 0;

    while (s->entrants[first].candidate.kernel->plugin != s->entrants[index].candidate.kernel->plugin)
        first++;
    return index < EARLY_KERNELS || first == index;
}

static void run_heats(search *s, bool early)
{
    for (entrant *e = s->entrants; e < s->entrants + s->count; e++)
        if (is_early(s, (int)(e - s->entrants)) == early && has_time(s, e->estimate_us))
            e->share = heat(s, &e->candidate, e->estimate_us);
}

/* Tries each other value of one param, and returns whether one of them is faster. */
static bool vary(search *s, entrant *e, int param)
{
    const int64_t *values = e->candidate.kernel->kernel->params[param]->values, start = e->candidate.values[param];
    bench_candidate next = e->candidate;

    for (; values && *values; values++) {
        next.values[param] = *values;
        const double estimate_us = *values == start || !has_time(s, 0) ? 0 : estimate(s, &next);
        if (estimate_us == 0 || estimate_us > hopeless_estimate * e->estimate_us || !has_time(s, estimate_us))
            continue;
        const double share = heat(s, &next, estimate_us);
        if (share < e->share * (1 - s->style->margin / 2))
            *e = (entrant){ next, estimate_us, share, true };
    }
    return e->candidate.values[param] != start;
}

/* Goes round the params until all have been varied since the last gain. */
static void refine(search *s, entrant *e)
{
    const int params = bench_kernel_param_count(e->candidate.kernel->kernel);

    e->refined = true;
    for (int param = 0, left = params; left > 0; param = (param + 1) % params)
        left = vary(s, e, param) ? params - 1 : left - 1;
}

static void refine_fastest(search *s, int most)
{
    for (; most > 0 && has_time(s, 0); most--) {
        entrant *fastest = NULL;
        for (entrant *e = s->entrants; e < s->entrants + s->count; e++)
            if (!e->refined && e->share > 0 && (!fastest || e->share < fastest->share))
                fastest = e;
        if (fastest)
            refine(s, fastest);
    }
}

static int by_share(const void *one, const void *other)
{
    const entrant *x = one, *y = other;
    const double of_x = x->share > 0 ? x->share : INFINITY, of_y = y->share > 0 ? y->share : INFINITY;
    return (of_x > of_y) - (of_x < of_y);
}

/* The same kernel at the same estimate, with no params of its own, could win only by luck. */
static bool is_incumbent(const search *s, const entrant *e)
{
    static const int64_t none[GEMMUX_MAX_PARAMS];
    return strcmp(e->candidate.kernel->name, s->job->before) == 0 && e->estimate_us == s->job->estimate_us &&
           memcmp(e->candidate.values, none, sizeof none) == 0;
}

/* Whether the fastest of the rivals after the first, which is the choice in force, beats it. It then comes second. */
static bool has_winner(search *s, bench_rival **rivals, int count)
{
    if (count < 2 || !race(s, rivals, count, &s->style->final))
        return false;
    for (int i = 2; i < count; i++)
        if (rivals[i]->us < rivals[1]->us)
            rivals[1] = rivals[i];
    return rivals[1]->us < rivals[0]->us * (1 - s->style->margin);
}

/* Whether our best is no slower than the vendor's library, and so deserves the rule that makes the drop-in take it.
 * Where that library cannot be timed, the user's tuning is taken as the wish to use ours. */
static bool keeps_up_with_vendor(search *s, bench_rival *ours)
{
    bench_job *job = s->job;
    bench_rival vendor;
    bool keeps_up = true;

    suspect(s, &(bench_candidate){ 0 }, 4 * lap_us(s, &s->style->final, ours->us));
    snprintf(job->kernel, sizeof job->kernel, "%s", ours->routine.name);
    if (bench_peer_enlist(&vendor, s->course, &s->style->final) != GEMMUX_OK)
        return keeps_up;
    if (race(s, (bench_rival *[]){ &vendor, ours }, 2, &s->style->final)) {
        keeps_up = ours->us < vendor.us * (1 + s->style->margin);
        snprintf(job->before, sizeof job->before, "%s", vendor.routine.name);
        job->before_us = vendor.us;
        job->after_us = keeps_up ? ours->us : vendor.us;
    }
    bench_rival_destroy(&vendor);
    return keeps_up;
}

/* The times reported are those of the last race, which has had no part in picking the winner. */
static void run_finals(search *s)
{
    bench_rival finalists[1 + FINALISTS] = { { 0 } }, *rivals[1 + FINALISTS] = { &finalists[0] };
    const entrant *entered[1 + FINALISTS] = { NULL };
    bench_job *job = s->job;
    int count = 1;

    qsort(s->entrants, (size_t)s->count, sizeof *s->entrants, by_share);
    for (const entrant *e = s->entrants; e < s->entrants + s->count && count <= FINALISTS; e++)
        if (e->share > 0 && e->share < 1 && !is_incumbent(s, e))
            entered[count++] = e;
    bool ok = (count == 1 && !job->was_declined) ||
              enlist(s, rivals[0], &(bench_candidate){ 0 }, job->estimate_us, &s->style->final);
    for (int i = count - 1; ok && i > 0; i--)
        ok = enlist(s, rivals[i] = &finalists[i], &entered[i]->candidate, entered[i]->estimate_us, &s->style->final);

    const bool won = ok && has_winner(s, rivals, count) && has_winner(s, rivals, 2);
    job->before_us = job->after_us = count > 1 ? rivals[0]->us : s->incumbent.us;
    if (won) {
        const bench_candidate *winner = &entered[rivals[1] - finalists]->candidate;
        job->after_us = rivals[1]->us;
        snprintf(job->kernel, sizeof job->kernel, "%s", winner->kernel->name);
        bench_params_format(winner->kernel->kernel, winner->values, job->params);
    }
    const bool gets_rule = ok && job->was_declined ? keeps_up_with_vendor(s, rivals[won]) : won;
    if (!s->failed)
        job->state = gets_rule ? BENCH_JOB_IMPROVED : BENCH_JOB_KEPT;
    for (int i = 0; i < count; i++)
        bench_rival_destroy(&finalists[i]);
}

static void run_search(search *s)
{
    if (!enlist(s, &s->incumbent, &(bench_candidate){ 0 }, s->job->estimate_us, &s->style->heat) || !list_entrants(s))
        return;
    snprintf(s->job->before, sizeof s->job->before, "%s", s->incumbent.routine.name);
    run_heats(s, true);
    refine_fastest(s, EARLY_REFINEMENTS);
    run_heats(s, false);
    refine_fastest(s, s->count);
    if (!s->failed)
        run_finals(s);
}

bool bench_search(bench_stage *stage, bench_board *board, const bench_search_terms *terms)
{
    search s = { stage, board, board->job, terms,
                 .style = stage->device.kind == GEMMUX_DEVICE_CUDA ? &on_gpu : &on_cpu };

    board->suspect = (bench_candidate){ 0 };
    s.job->raced = 0;
    if (bench_job_estimate(stage, s.job->row, NULL, NULL) == 0 || !(s.course = bench_course_create(stage, s.job->row)))
        bench_job_skip(s.job, bench_error());
    else
        run_search(&s);
    bench_rival_destroy(&s.incumbent);
    free(s.entrants);
    free(s.course);
    board->patience_ends = 0;
    return !s.failed;
}
