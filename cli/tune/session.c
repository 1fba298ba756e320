#include "cli/tune/session.h"

#include "bench/support/kernel.h"
#include "cli/support/options.h"
#include "cli/support/progress.h"
#include "cli/support/quote.h"
#include "cli/tune/rules_output.h"
#include "core/text/text.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>

enum { PROGRESS_STEPS = 1000, LABEL_SIZE = 400 };

typedef struct session {
    cli_progress progress;
    const char *path;
    bool can_save;
} session;

static volatile sig_atomic_t interruption;

static void interrupt(int signal_number)
{
    interruption = signal_number;
}

static const char *label_of(const bench_job *job, char label[LABEL_SIZE])
{
    const bench_row *row = job->row;

    snprintf(label, LABEL_SIZE, "%s %s %" PRId64 "x%" PRId64 "x%" PRId64, gemmux_type_name(row->in), row->trans, row->m,
             row->n, row->k);
    if (row->batch > 1)
        gemmux_append(label, LABEL_SIZE, " *%" PRId64, row->batch);
    return label;
}

static bool show_progress(void *user, double share_done, const bench_job *job)
{
    char label[LABEL_SIZE];

    cli_progress_update(&((session *)user)->progress, (int64_t)(share_done * PROGRESS_STEPS),
                        job ? label_of(job, label) : NULL);
    return !interruption;
}

static void show_failure(void *user, const bench_failure *failure)
{
    const gemmux_kernel_info *kernel = failure->variant.kernel;
    char label[LABEL_SIZE], params[BENCH_NAME_SIZE];

    bench_params_format(kernel->kernel, failure->variant.values, params);
    cli_progress_clear(&((session *)user)->progress);
    cli_fail("%s: leaving out %s%s%s: %s", label_of(failure->job, label), kernel->name, *params ? " " : "", params,
             failure->why);
}

static void print_job(const bench_job *job, FILE *table)
{
    char label[LABEL_SIZE];

    fprintf(table, "%-30s %8.0f ", label_of(job, label), job->calls);
    if (job->state == BENCH_JOB_SKIPPED) {
        fprintf(table, "skipped: %s\n", job->note);
        return;
    }
    fprintf(table, "%5d %10.2f %10.2f ", job->raced, job->before_us, job->after_us);
    if (job->state == BENCH_JOB_KEPT)
        fprintf(table, "%7s  %s stays\n", "-", job->before);
    else if (job->state == BENCH_JOB_DECLINED)
        fprintf(table, "%7s  decline: %s is faster\n", "-", job->before);
    else
        fprintf(table, "%6.2fx  %s%s%s, was %s\n", job->before_us / job->after_us, job->kernel, *job->params ? " " : "",
                job->params, job->before);
}

/* Returns the number of problems that were measured. */
static size_t print_table(const bench_tuning *tuning, FILE *table)
{
    size_t in_state[BENCH_JOB_STATES] = { 0 };
    double before_us = 0, after_us = 0, logs = 0;

    fprintf(table, "%s\n%-30s %8s %5s %10s %10s %7s  %s\n", tuning->device.name, "problem", "calls", "raced",
            "before us", "after us", "gain", "kernel");
    for (const bench_job *job = tuning->jobs; job < tuning->jobs + tuning->count; job++) {
        in_state[job->state]++;
        if (job->state != BENCH_JOB_WAITING)
            print_job(job, table);
        if (job->state != BENCH_JOB_KEPT && !bench_job_has_rule(job))
            continue;
        before_us += job->calls * job->before_us;
        after_us += job->calls * job->after_us;
        logs += log(job->before_us / job->after_us);
    }
    const size_t measured = in_state[BENCH_JOB_KEPT] + in_state[BENCH_JOB_IMPROVED] + in_state[BENCH_JOB_DECLINED];
    if (measured > 0)
        fprintf(table,
                "\n%zu of %zu problems got faster; geometric mean %.3fx. All calls: %.3f ms before, %.3f after.\n",
                in_state[BENCH_JOB_IMPROVED], measured, exp(logs / (double)measured), before_us / 1e3, after_us / 1e3);
    if (in_state[BENCH_JOB_WAITING] > 0)
        fprintf(table, "%zu more were not reached%s.\n", in_state[BENCH_JOB_WAITING],
                interruption || *tuning->error ? "" : " within --budget");
    return measured;
}

static int conclude(const bench_tuning *tuning, const char *path, FILE *table)
{
    size_t count = 0;

    if (print_table(tuning, table) == 0)
        return cli_fail("no problem was measured, so %s is as it was", path);
    if (!cli_rules_save(tuning, path, &count))
        return CLI_FAILED;
    if (count == 0) {
        fprintf(table, "%s has no new rule.\n", path);
        return CLI_OK;
    }
    fprintf(table, "Wrote %zu rule%s. To use %s: GEMMUX_CONFIG=", count, count == 1 ? "" : "s",
            count == 1 ? "it" : "them");
    cli_quote_shell(path, table);
    fputc('\n', table);
    return CLI_OK;
}

static int conclude_briefly(const bench_tuning *tuning, const char *path, FILE *table)
{
    size_t in_state[BENCH_JOB_STATES] = { 0 }, count = 0;
    const char *note = NULL;

    for (const bench_job *job = tuning->jobs; job < tuning->jobs + tuning->count; job++) {
        in_state[job->state]++;
        note = job->state == BENCH_JOB_SKIPPED && !note ? job->note : note;
    }
    const size_t raced = in_state[BENCH_JOB_IMPROVED] + in_state[BENCH_JOB_DECLINED];
    if (raced > 0 && !cli_rules_save(tuning, path, &count))
        return CLI_FAILED;
    if (table && tuning->count == 0)
        fprintf(table, "gemmux: tuning: no new problems\n");
    else if (table)
        fprintf(
            table,
            "gemmux: tuning: gemmux wins %zu of %zu new problem%s raced, and %zu wait for the next run; kept in %s\n",
            in_state[BENCH_JOB_IMPROVED], raced, raced == 1 ? "" : "s", in_state[BENCH_JOB_WAITING], path);
    if (note)
        cli_fail("tuning: %zu could not be raced, such as for this: %s", in_state[BENCH_JOB_SKIPPED], note);
    return CLI_OK;
}

/* One failure is said once here, and again at the end. */
static void save_so_far(void *user, const bench_tuning *tuning)
{
    session *s = user;
    s->can_save = s->can_save && cli_rules_save_so_far(tuning, s->path);
}

int cli_tune_session(const bench_workload *workload, bench_tune_options options, const char *path, FILE *table)
{
    session s = { cli_progress_start(PROGRESS_STEPS), path, true };
    const struct sigaction on_signal = { .sa_handler = interrupt, .sa_flags = SA_RESTART };

    sigaction(SIGINT, &on_signal, NULL);
    sigaction(SIGTERM, &on_signal, NULL);
    sigaction(SIGHUP, &on_signal, NULL);
    signal(SIGPIPE, SIG_IGN); /* Ctrl-C also ends the reader of a pipe, before the rules are saved */
    options.progress = show_progress;
    options.failure = show_failure;
    options.new_rules = save_so_far;
    options.user = &s;
    bench_tuning *tuning = bench_tune(workload, &options);
    cli_progress_clear(&s.progress);
    if (!tuning)
        return cli_fail("%s", bench_error());

    int status = (options.is_automatic ? conclude_briefly : conclude)(tuning, path, table);
    if (*tuning->error)
        status = cli_fail("tuning ended early: %s", tuning->error);
    bench_tuning_destroy(tuning);
    return interruption ? 128 + interruption : status;
}
