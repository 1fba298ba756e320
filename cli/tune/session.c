#include "cli/tune/session.h"

#include "bench/support/kernel.h"
#include "cli/support/options.h"
#include "cli/support/progress.h"
#include "cli/support/quote.h"
#include "cli/tune/rules_output.h"
#include "cli/tune/table.h"

#include <signal.h>

enum { PROGRESS_STEPS = 1000 };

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

static bool show_progress(void *user, double share_done, const bench_job *job)
{
    char label[CLI_JOB_LABEL_SIZE];

    cli_progress_update(&((session *)user)->progress, (int64_t)(share_done * PROGRESS_STEPS),
                        job ? cli_job_label(job, label) : NULL);
    return !interruption;
}

static void show_failure(void *user, const bench_failure *failure)
{
    const gemmux_kernel_info *kernel = failure->variant.kernel;
    char label[CLI_JOB_LABEL_SIZE], params[BENCH_NAME_SIZE];

    bench_params_format(kernel->kernel, failure->variant.values, params);
    cli_progress_clear(&((session *)user)->progress);
    cli_fail("%s: leaving out %s%s%s: %s", cli_job_label(failure->job, label), kernel->name, *params ? " " : "", params,
             failure->why);
}

static int conclude(const bench_tuning *tuning, const char *path, FILE *table, bool verbose)
{
    size_t count = 0;

    if (cli_tune_table_print(tuning, interruption != 0, verbose, table) == 0)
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

int cli_tune_session(const bench_workload *workload, bench_tune_options options, const char *path, FILE *table,
                     bool verbose)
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

    int status = options.is_automatic ? conclude_briefly(tuning, path, table) : conclude(tuning, path, table, verbose);
    if (*tuning->error)
        status = cli_fail("tuning ended early: %s", tuning->error);
    bench_tuning_destroy(tuning);
    return interruption ? 128 + interruption : status;
}
