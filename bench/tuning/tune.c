#include "bench/tuning/tune.h"

#include "bench/support/child.h"
#include "bench/support/clock.h"

#include <math.h>

/* The last job's finals need some of the budget, and a race that has begun gets some more to end in. */
static const double finals_seconds = 0.4, grace_seconds = 2;

typedef struct session {
    const bench_workload *workload;
    const bench_tune_options *options;
    bench_tuning *tuning;
    double started;
    int failures_told;
    size_t rules_told;
    bool stopped;
} session;

/* Half of the time that is left is shared by the jobs' total times, and half equally. */
static double share_of(const bench_job *job, const bench_job *end)
{
    double total_us = 1e-9;

    for (const bench_job *later = job; later < end; later++)
        total_us += later->calls * later->estimate_us;
    return (job->calls * job->estimate_us / total_us + 1 / (double)(end - job)) / 2;
}

static double search_ends(const session *s)
{
    return s->started + s->options->budget - fmin(finals_seconds, s->options->budget / 10);
}

/* The child's part. Its exit releases the run. */
static void work(void *user)
{
    static bench_timing_run run;
    const session *s = user;
    bench_tuning *tuning = s->tuning;
    bench_search_options limits = { s->options->kernels, s->options->allow_vendor, s->options->is_automatic,
                                    .budget_ends = search_ends(s) };

    if (!bench_timing_run_open(&run, s->options->device, s->options->config, s->options->chained)) {
        snprintf(tuning->error, sizeof tuning->error, "%s", bench_error());
        return;
    }
    tuning->device = run.device;
    if (tuning->count == 0)
        tuning->count = bench_jobs_list(&run, s->workload, s->options->is_automatic, tuning->jobs);
    for (bench_job *job = tuning->jobs, *end = job + tuning->count; job < end; job++) {
        const double now = bench_seconds();
        if (job->state != BENCH_JOB_WAITING || now >= limits.budget_ends)
            continue;
        limits.share_ends = now + (limits.budget_ends - now) * share_of(job, end);
        tuning->progress.job = job;
        if (!bench_search(&run, &tuning->progress, &limits))
            return;
    }
}

static void tell_failures(session *s)
{
    const bench_progress *progress = &s->tuning->progress;

    while (s->failures_told < progress->failure_count)
        s->options->failure(s->options->user, &progress->failures[s->failures_told++]);
}

static void tell_rules(session *s)
{
    size_t rules = 0;

    for (size_t i = 0; i < s->tuning->count; i++)
        rules += bench_job_has_rule(&s->tuning->jobs[i]);
    if (rules > s->rules_told)
        s->options->new_rules(s->options->user, s->tuning);
    s->rules_told = rules;
}

static bool watch(void *user)
{
    session *s = user;
    const bench_tuning *tuning = s->tuning;
    const bench_job *job = tuning->progress.job;
    const double now = bench_seconds(), deadline = tuning->progress.deadline;
    const double of_jobs = job ? (double)(job - tuning->jobs) / (double)tuning->count : 0;
    const double of_budget = fmin((now - s->started) / s->options->budget, 1);

    tell_rules(s);
    tell_failures(s);
    s->stopped |= !s->options->progress(s->options->user, fmax(of_jobs, of_budget), job) ||
                  now > s->started + s->options->budget + grace_seconds;
    return !s->stopped && (deadline == 0 || now < deadline);
}

static bool has_more_to_do(const session *s)
{
    for (size_t i = 0; i < s->tuning->count && !s->stopped; i++)
        if (s->tuning->jobs[i].state == BENCH_JOB_WAITING)
            return bench_seconds() < search_ends(s);
    return false;
}

static void blame(bench_progress *progress, const char *fate)
{
    char why[BENCH_NAME_SIZE];

    snprintf(why, sizeof why, "%s %s", progress->current.kernel ? "it" : "the choice in force", fate);
    bench_progress_blame(progress, why);
}

static bool supervise(session *s)
{
    bench_progress *progress = &s->tuning->progress;
    char fate[BENCH_FATE_SIZE];

    progress->job = NULL;
    progress->deadline = 0;
    if (!bench_child_run(work, watch, s, fate))
        return false;
    if (*fate && !s->stopped && !progress->job)
        snprintf(s->tuning->error, sizeof s->tuning->error, "while it was being asked for estimates, a kernel %s",
                 fate);
    else if (*fate && !s->stopped && progress->job->state == BENCH_JOB_WAITING)
        blame(progress, fate);
    tell_failures(s);
    return !*s->tuning->error || bench_fail("%s", s->tuning->error);
}

bench_tuning *bench_tune(const bench_workload *workload, const bench_tune_options *options)
{
    const size_t size = sizeof(bench_tuning) + workload->count * sizeof(bench_job);
    session s = { workload, options, bench_shared_create(size), .started = bench_seconds() };

    if (!s.tuning)
        return NULL;
    s.tuning->size = size;
    gemmux_kernel_at(0); /* loads the plugins, so that every child finds a kernel at the same address */
    bool ok = supervise(&s);
    while (ok && has_more_to_do(&s))
        ok = supervise(&s);
    if (ok || s.tuning->count > 0) {
        snprintf(s.tuning->error, sizeof s.tuning->error, "%s", ok ? "" : bench_error());
        return s.tuning;
    }
    bench_tuning_destroy(s.tuning);
    return NULL;
}

void bench_tuning_destroy(bench_tuning *tuning)
{
    if (tuning)
        bench_shared_destroy(tuning, tuning->size);
}
