/* A family of kernels may have thousands of combinations of params, so the most promising go first, until time is up:
 *   1. trials, each against the choice in force, for the lowest estimates of all and of each plugin;
 *   2. for the fastest of them, one param at a time, for as long as that gains;
 *   3. trials for all other kernels, and then their params, the fastest first;
 *   4. two longer races, both of which the winner must win by a margin;
 *   5. for a drop-in's problem, a race between our best and the vendor's library. */
#include "bench/tuning/search.h"

#include "bench/support/clock.h"
#include "bench/timing/measure.h"

#include <math.h>
#include <stdlib.h>

enum { GUARANTEED_TRIALS = 3, EARLY_KERNELS = 8, EARLY_REFINEMENTS = 2, FINALISTS = 3, FAILURES_TO_BAR = 2 };

typedef struct method {
    bench_pace trial, final;
    double margin;  /* by which a time must be lower to count as lower */
    double timeout; /* seconds, which must also cover loading a kernel */
} method;

static const method on_gpu = { { 400, 64, 0, 4e3, 3, 4 }, { 1500, 2048, 15e3, 60e3, 5, 24 }, 0.015, 4 };
static const method on_cpu = { { 3e3, 1 << 20, 0, 0, 3, 3 }, { 8e3, 1 << 20, 0, 150e3, 5, 9 }, 0.05, 1 };

static const double vendor_timeout = 20;     /* the vendor's library takes long to load */
static const double cutoff_first_replay = 3; /* times the choice in force */
static const double cutoff_estimate = 2;     /* times that of the kernel's best params so far */

/* A kernel, with its best params so far. */
typedef struct entry {
    bench_variant variant;
    double estimate_us;
    double share; /* its time over that of the choice in force; 0 before its trial */
    bool refined;
} entry;

typedef struct search {
    bench_timing_run *run;
    bench_progress *progress;
    bench_job *job;
    const bench_search_options *limits;
    const method *method;
    bench_fixture *fixture;
    bench_candidate incumbent;
    entry *entries;
    int count;
    bool failed;
} search;

void bench_progress_blame(bench_progress *progress, const char *why)
{
    if (!progress->current.kernel || progress->failure_count == BENCH_MAX_FAILURES) {
        bench_job_skip(progress->job, why);
        return;
    }
    bench_failure *failure = &progress->failures[progress->failure_count];
    *failure = (bench_failure){ progress->job, progress->current, "" };
    snprintf(failure->why, sizeof failure->why, "%.*s", (int)sizeof failure->why - 1, why);
    progress->failure_count++;
}

/* One failure may be a matter of size, such as a naive kernel that was taken for hung. */
static bool is_barred(const bench_progress *progress, const bench_variant *variant)
{
    int failures = 0;

    for (const bench_failure *f = progress->failures; f < progress->failures + progress->failure_count; f++)
        if (memcmp(&f->variant, variant, sizeof *variant) == 0)
            failures += f->job == progress->job ? FAILURES_TO_BAR : 1;
    return failures >= FAILURES_TO_BAR;
}

/* Tells the parent what runs next. `us` is how long that should take. */
static void announce(const search *s, const bench_variant *variant, double us)
{
    const bool is_vendor = !variant->kernel || (variant->kernel->kernel->flags & GEMMUX_KERNEL_VENDOR);
    const bool loads_vendor = is_vendor && s->run->device.kind == GEMMUX_DEVICE_CUDA;

    s->progress->current = *variant;
    s->progress->deadline = bench_seconds() + (loads_vendor ? vendor_timeout : s->method->timeout) + 20e-6 * us;
}

static bool check(search *s, bool ok)
{
    if (!ok && !s->failed)
        bench_progress_blame(s->progress, bench_error());
    s->failed |= !ok;
    return ok;
}

/* A replay has a call for each set of operands, however long that takes. */
static double replay_us(const search *s, const bench_pace *pace, double call_us)
{
    return fmax(pace->replay_us, call_us * fmin((double)s->fixture->sets, (double)pace->max_calls));
}

static bool create_candidate(search *s, bench_candidate *candidate, const bench_variant *variant, double estimate_us,
                             const bench_pace *pace)
{
    char params[BENCH_NAME_SIZE] = "";
    const gemmux_kernel_info *kernel = variant->kernel;
    const bench_choice choice = { s->run->ctx, &s->run->device, .kernel = kernel ? kernel->name : NULL,
                                  .params = params };

    if (kernel)
        bench_params_format(kernel->kernel, variant->values, params);
    announce(s, variant, 2 * replay_us(s, pace, fmax(estimate_us, s->incumbent.us)));
    const gemmux_status status = bench_candidate_create(candidate, s->fixture, &choice, pace);
    /* A vendor's library may decline only when it is prepared, which is no fault. */
    return !(kernel && status == GEMMUX_ERROR_UNSUPPORTED) && check(s, status == GEMMUX_OK);
}

static bool race(search *s, bench_candidate *const *candidates, int count, const bench_pace *pace)
{
    double round_us = 0;

    for (int i = 0; i < count; i++)
        round_us += candidates[i]->replay_us;
    announce(s, &s->progress->current, round_us * (pace->min_rounds + 1) + pace->budget_us);
    return check(s, bench_candidates_time(candidates, count, pace));
}

static double estimate(const search *s, const bench_variant *variant)
{
    char params[BENCH_NAME_SIZE];

    if (is_barred(s->progress, variant))
        return 0;
    bench_params_format(variant->kernel->kernel, variant->values, params);
    announce(s, variant, 0);
    return bench_job_estimate(s->run, s->job->row, variant->kernel->name, params);
}

static bool has_time(const search *s, double estimate_us)
{
    const double ends = s->job->raced < GUARANTEED_TRIALS ? s->limits->budget_ends : s->limits->share_ends;
    return !s->failed && bench_seconds() + 2e-6 * replay_us(s, &s->method->trial, estimate_us) < ends;
}

/* Returns the variant's share, or infinity. The choice in force is checked again afterwards, so that a kernel that
 * spoils the operands does not get the next one blamed. */
static double trial(search *s, const bench_variant *variant, double estimate_us)
{
    bench_candidate candidate;
    double share = INFINITY;

    s->job->raced++;
    if (!create_candidate(s, &candidate, variant, estimate_us, &s->method->trial))
        return share;
    if ((candidate.us > cutoff_first_replay * s->incumbent.us ||
         race(s, (bench_candidate *[]){ &candidate, &s->incumbent }, 2, &s->method->trial)) &&
        check(s, bench_candidate_check(&s->incumbent) || bench_fail("it spoils the operands")))
        share = candidate.us / s->incumbent.us;
    bench_candidate_destroy(&candidate);
    return share;
}

static int by_estimate(const void *one, const void *other)
{
    const entry *x = one, *y = other;
    return (x->estimate_us > y->estimate_us) - (x->estimate_us < y->estimate_us);
}

static bool list_entries(search *s)
{
    const gemmux_kernel_info *info;

    if (!check(s, (s->entries = bench_allocate(bench_kernel_count(), sizeof *s->entries))))
        return false;
    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        const bool is_vendor = info->kernel->flags & GEMMUX_KERNEL_VENDOR;
        entry next = { .variant.kernel = info };

        if (info->kernel->device != s->run->device.kind || info->kernel->operation != GEMMUX_OPERATION_GEMM ||
            (is_vendor && !s->limits->allow_vendor) ||
            (s->limits->kernels && !bench_kernel_is_selected(info, s->limits->kernels)))
            continue;
        if ((next.estimate_us = estimate(s, &next.variant)) > 0)
            s->entries[s->count++] = next;
    }
    qsort(s->entries, (size_t)s->count, sizeof *s->entries, by_estimate);
    return true;
}

/* Estimates are comparable within a plugin, but a stranger's may be far off. */
static bool is_early(const search *s, int index)
{
    int first = 0;

    while (s->entries[first].variant.kernel->plugin != s->entries[index].variant.kernel->plugin)
        first++;
    return index < EARLY_KERNELS || first == index;
}

static void run_trials(search *s, bool early)
{
    for (entry *e = s->entries; e < s->entries + s->count; e++)
        if (is_early(s, (int)(e - s->entries)) == early && has_time(s, e->estimate_us))
            e->share = trial(s, &e->variant, e->estimate_us);
}

/* Tries each other value of one param, and returns whether one of them is faster. */
static bool vary(search *s, entry *e, int param)
{
    const int64_t *values = e->variant.kernel->kernel->params[param]->values, start = e->variant.values[param];
    bench_variant next = e->variant;

    for (; values && *values; values++) {
        next.values[param] = *values;
        const double estimate_us = *values == start || !has_time(s, 0) ? 0 : estimate(s, &next);
        if (estimate_us == 0 || estimate_us > cutoff_estimate * e->estimate_us || !has_time(s, estimate_us))
            continue;
        const double share = trial(s, &next, estimate_us);
        if (share < e->share * (1 - s->method->margin / 2))
            *e = (entry){ next, estimate_us, share, true };
    }
    return e->variant.values[param] != start;
}

/* Goes round the params until all have been varied since the last gain. */
static void refine(search *s, entry *e)
{
    const int params = bench_kernel_param_count(e->variant.kernel->kernel);

    e->refined = true;
    for (int param = 0, left = params; left > 0; param = (param + 1) % params)
        left = vary(s, e, param) ? params - 1 : left - 1;
}

static void refine_fastest(search *s, int most)
{
    for (; most > 0 && has_time(s, 0); most--) {
        entry *fastest = NULL;
        for (entry *e = s->entries; e < s->entries + s->count; e++)
            if (!e->refined && e->share > 0 && (!fastest || e->share < fastest->share))
                fastest = e;
        if (fastest)
            refine(s, fastest);
    }
}

static int by_share(const void *one, const void *other)
{
    const entry *x = one, *y = other;
    const double of_x = x->share > 0 ? x->share : INFINITY, of_y = y->share > 0 ? y->share : INFINITY;
    return (of_x > of_y) - (of_x < of_y);
}

/* The same kernel at the same estimate, with no params of its own, could win only by luck. */
static bool is_incumbent(const search *s, const entry *e)
{
    static const int64_t none[GEMMUX_MAX_PARAMS];
    return strcmp(e->variant.kernel->name, s->job->before) == 0 && e->estimate_us == s->job->estimate_us &&
           memcmp(e->variant.values, none, sizeof none) == 0;
}

/* Whether any candidate beats the first, which is the choice in force. The fastest is moved to the second place. */
static bool has_winner(search *s, bench_candidate **candidates, int count)
{
    if (count < 2 || !race(s, candidates, count, &s->method->final))
        return false;
    for (int i = 2; i < count; i++)
        if (candidates[i]->us < candidates[1]->us)
            candidates[1] = candidates[i];
    return candidates[1]->us < candidates[0]->us * (1 - s->method->margin);
}

/* Our best gets the rule that makes the drop-in take the problem if it beats the vendor's library. */
static bench_job_state race_vendor(search *s, bench_candidate *ours, bool has_won)
{
    bench_job *job = s->job;
    bench_candidate vendor;
    bench_job_state outcome = BENCH_JOB_KEPT;

    announce(s, &(bench_variant){ 0 }, 4 * replay_us(s, &s->method->final, ours->us));
    snprintf(job->kernel, sizeof job->kernel, "%s", ours->routine.name);
    if (bench_peer_create(&vendor, s->fixture, &s->method->final) != GEMMUX_OK) {
        /* Tuning by hand is taken as the wish to use ours. */
        if (!s->limits->is_automatic)
            return job->was_declined || has_won ? BENCH_JOB_IMPROVED : BENCH_JOB_KEPT;
        snprintf(job->note, sizeof job->note, "%.*s", (int)sizeof job->note - 1, bench_error());
        return BENCH_JOB_SKIPPED;
    }
    if (race(s, (bench_candidate *[]){ &vendor, ours }, 2, &s->method->final)) {
        outcome = ours->us < vendor.us ? BENCH_JOB_IMPROVED : job->is_dropin ? BENCH_JOB_DECLINED : BENCH_JOB_KEPT;
        snprintf(job->before, sizeof job->before, "%s", vendor.routine.name);
        job->before_us = vendor.us;
        job->after_us = fmin(ours->us, vendor.us);
    }
    if (outcome == BENCH_JOB_DECLINED) {
        snprintf(job->kernel, sizeof job->kernel, "%s", GEMMUX_DECLINE);
        *job->params = '\0';
    }
    bench_candidate_destroy(&vendor);
    return outcome;
}

/* The times reported are those of the last race, which has had no part in picking the winner. */
static void run_finals(search *s)
{
    bench_candidate finalists[1 + FINALISTS] = { { 0 } }, *candidates[1 + FINALISTS] = { &finalists[0] };
    const entry *entered[1 + FINALISTS] = { NULL };
    bench_job *job = s->job;
    const bool races_vendor = job->was_declined || job->is_dropin;
    int count = 1;

    qsort(s->entries, (size_t)s->count, sizeof *s->entries, by_share);
    for (const entry *e = s->entries; e < s->entries + s->count && count <= FINALISTS; e++)
        if (e->share > 0 && e->share < 1 && !is_incumbent(s, e))
            entered[count++] = e;
    bool ok = (count == 1 && !races_vendor) ||
              create_candidate(s, candidates[0], &(bench_variant){ 0 }, job->estimate_us, &s->method->final);
    for (int i = count - 1; ok && i > 0; i--)
        ok = create_candidate(s, candidates[i] = &finalists[i], &entered[i]->variant, entered[i]->estimate_us,
                              &s->method->final);

    const bool won = ok && has_winner(s, candidates, count) && has_winner(s, candidates, 2);
    job->before_us = job->after_us = count > 1 ? candidates[0]->us : s->incumbent.us;
    if (won) {
        const bench_variant *winner = &entered[candidates[1] - finalists]->variant;
        job->after_us = candidates[1]->us;
        snprintf(job->kernel, sizeof job->kernel, "%s", winner->kernel->name);
        bench_params_format(winner->kernel->kernel, winner->values, job->params);
    }
    const bench_job_state outcome = ok && races_vendor ? race_vendor(s, candidates[won], won)
                                    : won              ? BENCH_JOB_IMPROVED
                                                       : BENCH_JOB_KEPT;
    if (!s->failed)
        job->state = outcome;
    for (int i = 0; i < count; i++)
        bench_candidate_destroy(&finalists[i]);
}

static void run_search(search *s)
{
    if (!create_candidate(s, &s->incumbent, &(bench_variant){ 0 }, s->job->estimate_us, &s->method->trial) ||
        !list_entries(s))
        return;
    snprintf(s->job->before, sizeof s->job->before, "%s", s->incumbent.routine.name);
    run_trials(s, true);
    refine_fastest(s, EARLY_REFINEMENTS);
    run_trials(s, false);
    refine_fastest(s, s->count);
    if (!s->failed)
        run_finals(s);
}

bool bench_search(bench_timing_run *run, bench_progress *progress, const bench_search_options *limits)
{
    search s = { run, progress, progress->job, limits,
                 .method = run->device.kind == GEMMUX_DEVICE_CUDA ? &on_gpu : &on_cpu };

    progress->current = (bench_variant){ 0 };
    s.job->raced = 0;
    if (bench_job_estimate(run, s.job->row, NULL, NULL) == 0 || !(s.fixture = bench_fixture_create(run, s.job->row)))
        bench_job_skip(s.job, bench_error());
    else
        run_search(&s);
    bench_candidate_destroy(&s.incumbent);
    free(s.entries);
    free(s.fixture);
    progress->deadline = 0;
    return !s.failed;
}
