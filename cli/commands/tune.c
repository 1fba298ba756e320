/* gemmux tune: races the kernels on a workload, and writes the winners as rules. */
#include "bench/tuning/tune.h"
#include "bench/support/kernel.h"
#include "bench/tuning/rules_file.h"
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"
#include "cli/support/quote.h"
#include "core/text/text.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { DEFAULT_BUDGET = 60, PROGRESS_STEPS = 1000, LABEL_SIZE = 400 };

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

static bool show_progress(void *progress, double share_done, const bench_job *job)
{
    char label[LABEL_SIZE];

    cli_progress_update(progress, (int64_t)(share_done * PROGRESS_STEPS), job ? label_of(job, label) : NULL);
    return !interruption;
}

static void show_failure(void *progress, const bench_failure *failure)
{
    const gemmux_kernel_info *kernel = failure->variant.kernel;
    char label[LABEL_SIZE], params[BENCH_NAME_SIZE];

    bench_params_format(kernel->kernel, failure->variant.values, params);
    cli_progress_clear(progress);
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
    else
        fprintf(table, "%6.2fx  %s%s%s, was %s\n", job->before_us / job->after_us, job->kernel, *job->params ? " " : "",
                job->params, job->before);
}

/* Returns the number of problems that were measured. */
static size_t print_table(const bench_tuning *tuning, FILE *table)
{
    size_t in_state[BENCH_JOB_IMPROVED + 1] = { 0 };
    double before_us = 0, after_us = 0, logs = 0;

    fprintf(table, "%s\n%-30s %8s %5s %10s %10s %7s  %s\n", tuning->device.name, "problem", "calls", "raced",
            "before us", "after us", "gain", "kernel");
    for (const bench_job *job = tuning->jobs; job < tuning->jobs + tuning->count; job++) {
        in_state[job->state]++;
        if (job->state != BENCH_JOB_WAITING)
            print_job(job, table);
        if (job->state != BENCH_JOB_KEPT && job->state != BENCH_JOB_IMPROVED)
            continue;
        before_us += job->calls * job->before_us;
        after_us += job->calls * job->after_us;
        logs += log(job->before_us / job->after_us);
    }
    const size_t measured = in_state[BENCH_JOB_KEPT] + in_state[BENCH_JOB_IMPROVED];
    if (measured > 0)
        fprintf(table,
                "\n%zu of %zu problems got faster; geometric mean %.3fx. All calls: %.3f ms before, %.3f after.\n",
                in_state[BENCH_JOB_IMPROVED], measured, exp(logs / (double)measured), before_us / 1e3, after_us / 1e3);
    if (in_state[BENCH_JOB_WAITING] > 0)
        fprintf(table, "%zu more were not reached%s.\n", in_state[BENCH_JOB_WAITING],
                interruption || *tuning->error ? "" : " within --budget");
    return measured;
}

static bool holds_rules(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 && !cli_output_is_stdout(path);
}

static bool is_valid_config(const char *path)
{
    const gemmux_context_options options = { .struct_size = sizeof options, .config = path };
    gemmux_context *ctx = NULL;
    const bool ok = bench_ok(gemmux_context_create(&options, &ctx));

    gemmux_context_destroy(ctx);
    return ok;
}

/* *text is for the caller to free, and NULL if there are no rules to merge with. */
static bool read_existing(const char *path, char **text)
{
    char fault[GEMMUX_TEXT_FAULT_SIZE];

    *text = NULL;
    if (!holds_rules(path))
        return true;
    if (is_valid_config(path) &&
        (gemmux_text_load(path, BENCH_CSV_MAX_MIB, text, fault) == GEMMUX_OK || bench_fail("%s", fault)) &&
        bench_rules_write(*text, NULL, 0, NULL, NULL))
        return true;
    cli_fail("cannot add to %s: %s", path, bench_error());
    return false;
}

/* The file is read only now, so that what was written to it meanwhile stays. */
static bool save(const bench_tuning *tuning, const char *path, FILE *table)
{
    bench_range *ranges = bench_allocate(tuning->count + 1, sizeof *ranges);
    const size_t count = ranges ? bench_ranges_find(tuning->jobs, tuning->count, ranges) : 0;
    cli_output output;
    char *existing = NULL;
    bool ok = ranges ? read_existing(path, &existing) : !cli_fail("%s", bench_error());

    if (ok && (count > 0 || !existing) && (ok = cli_output_open(&output, path))) {
        if (bench_rules_write(existing, ranges, count, &tuning->device, output.file)) {
            ok = cli_output_commit(&output);
        } else {
            cli_output_abandon(&output);
            ok = !cli_fail("%s", bench_error());
        }
    }
    if (ok && count > 0) {
        fprintf(table, "Wrote %zu rule%s. To use %s: GEMMUX_CONFIG=", count, count == 1 ? "" : "s",
                count == 1 ? "it" : "them");
        cli_quote_shell(path, table);
        fputc('\n', table);
    } else if (ok) {
        fprintf(table, "%s has no new rule.\n", path);
    }
    free(existing);
    free(ranges);
    return ok;
}

static int tune(const bench_workload *workload, bench_tune_options options, const char *path)
{
    FILE *table = cli_output_is_stdout(path) ? stderr : stdout;
    cli_progress progress = cli_progress_start(PROGRESS_STEPS);
    const struct sigaction on_signal = { .sa_handler = interrupt, .sa_flags = SA_RESTART };

    sigaction(SIGINT, &on_signal, NULL);
    sigaction(SIGTERM, &on_signal, NULL);
    sigaction(SIGHUP, &on_signal, NULL);
    signal(SIGPIPE, SIG_IGN); /* Ctrl-C also ends the reader of a pipe, before the rules are saved */
    options.progress = show_progress;
    options.failure = show_failure;
    options.user = &progress;
    bench_tuning *tuning = bench_tune(workload, &options);
    cli_progress_clear(&progress);
    if (!tuning)
        return cli_fail("%s", bench_error());

    int status = print_table(tuning, table) == 0 ? cli_fail("no problem was measured, so %s is as it was", path)
                 : save(tuning, path, table)     ? CLI_OK
                                                 : CLI_FAILED;
    if (*tuning->error)
        status = cli_fail("tuning ended early: %s", tuning->error);
    bench_tuning_destroy(tuning);
    return interruption ? 128 + interruption : status;
}

static bool load_workloads(int count, char **paths, bench_workload *workload)
{
    for (int i = 0; i < count; i++) {
        bench_workload next;
        if (!cli_workload_load(paths[i], &next) || !bench_workload_join(workload, &next))
            return false;
    }
    return true;
}

static bool selects_a_kernel(const char *patterns, bool allow_vendor)
{
    const gemmux_kernel_info *info;

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++)
        if (bench_kernel_is_selected(info, patterns) && (allow_vendor || !(info->kernel->flags & GEMMUX_KERNEL_VENDOR)))
            return true;
    return false;
}

int cli_tune(int argc, char **argv)
{
    bench_tune_options given = { .budget = DEFAULT_BUDGET };
    const char *output = NULL, *config = NULL;
    const cli_option options[] = {
        { "output", 'o', "FILE", "the rules; those already in it stay", .text = &output, .required = true },
        { "budget", 0, "SECONDS", "the time that tuning may take (default 60)", .real = &given.budget },
        { "kernel", 0, "PATTERNS", "race only these kernels, separated by commas", .text = &given.kernels },
        { "allow-vendor", 0, NULL, "race cuBLAS or OpenBLAS too", .flag = &given.allow_vendor },
        { "chained", 0, NULL, "time calls back to back, with no other kernel between them", .flag = &given.chained },
        { "config", 0, "FILE", "further rules in force, in place of GEMMUX_CONFIG", .text = &config },
        { "device", 0, "DEVICE", "cpu or cuda; by default the trace's, or else the GPU if there is one",
          .device = &given.device },
        { 0 },
    };
    const cli_syntax syntax = {
        .operands = "WORKLOAD.csv...",
        .least = 1,
        .most = INT_MAX,
        .about =
            "Races the kernels and their params on each problem, those with the most total time first, and writes a\n"
            "rule wherever one beats the choice in force. Ctrl-C keeps what has been measured.",
        .options = options,
        .examples = "GEMMUX_TRACE=trace.csv ./program\n"
                    "gemmux tune trace.csv -o rules.json\n"
                    "GEMMUX_CONFIG=rules.json ./program",
    };
    int status;

    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    if (given.budget <= 0)
        return cli_bad_usage("--budget is %g, but must be above 0", given.budget);
    if (given.kernels && !selects_a_kernel(given.kernels, given.allow_vendor))
        return cli_bad_usage("--kernel: no kernel matches \"%s\"%s", given.kernels,
                             selects_a_kernel(given.kernels, true) ? " without --allow-vendor" : "");
    /* Left over from the program's run, the first would overwrite the trace, and the second outrank any rule. */
    unsetenv("GEMMUX_TRACE");
    unsetenv("GEMMUX_KERNEL");
    if (config && !is_valid_config(config))
        return cli_fail("%s", bench_error());
    if (config)
        setenv("GEMMUX_CONFIG", config, 1);

    char *existing = NULL;
    const bool can_save = read_existing(output, &existing) && cli_output_is_possible(output);
    given.config = existing ? output : NULL;
    free(existing);
    if (!can_save)
        return CLI_FAILED;

    bench_workload workload = { 0 };
    if (load_workloads(argc, argv, &workload)) {
        given.device = bench_workload_settle_device(&workload, given.device);
        status = tune(&workload, given, output);
    } else {
        status = cli_fail("%s", bench_error());
    }
    bench_workload_destroy(&workload);
    return status;
}
