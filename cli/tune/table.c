#include "cli/tune/table.h"

#include "cli/support/terminal.h"
#include "core/text/text.h"

#include <inttypes.h>
#include <math.h>

enum { PROBLEM, CALLS, RACED, BEFORE, AFTER, GAIN, COLUMN_COUNT };
enum { OUTCOME_SIZE = 4 * BENCH_NAME_SIZE };

const char *cli_job_label(const bench_job *job, char label[CLI_JOB_LABEL_SIZE])
{
    const bench_row *row = job->row;

    snprintf(label, CLI_JOB_LABEL_SIZE, "%s %s %" PRId64 "x%" PRId64 "x%" PRId64, gemmux_type_name(row->in), row->trans,
             row->m, row->n, row->k);
    if (row->batch > 1)
        gemmux_append(label, CLI_JOB_LABEL_SIZE, " *%" PRId64, row->batch);
    return label;
}

/* A column is left out if it would say nothing. */
static void choose_columns(const bench_tuning *tuning, bool verbose, cli_column columns[COLUMN_COUNT])
{
    char label[CLI_JOB_LABEL_SIZE];
    int label_width = (int)strlen("problem");
    double most_calls = 0;
    bool improved = false;

    for (const bench_job *job = tuning->jobs; job < tuning->jobs + tuning->count; job++) {
        if (job->state != BENCH_JOB_WAITING) {
            label_width = cli_widen(label_width, cli_job_label(job, label));
            most_calls = fmax(most_calls, job->calls);
            improved |= job->state == BENCH_JOB_IMPROVED;
        }
    }
    columns[PROBLEM] = (cli_column){ "problem", -label_width };
    columns[CALLS] = (cli_column){ "calls", most_calls > 1 ? snprintf(NULL, 0, "%5.0f", most_calls) : 0 };
    columns[RACED] = (cli_column){ "raced", verbose ? 5 : 0 };
    columns[BEFORE] = (cli_column){ improved ? "before" : "time", CLI_TIME_WIDTH };
    columns[AFTER] = (cli_column){ "after", improved ? CLI_TIME_WIDTH : 0 };
    columns[GAIN] = (cli_column){ "gain", improved ? 6 : 0 };
}

static void describe_outcome(const bench_job *job, bool verbose, char outcome[OUTCOME_SIZE])
{
    if (job->state == BENCH_JOB_KEPT)
        snprintf(outcome, OUTCOME_SIZE, "%s stays", job->before);
    else if (job->state == BENCH_JOB_DECLINED)
        snprintf(outcome, OUTCOME_SIZE, "decline: %s is faster", job->before);
    else if (verbose)
        snprintf(outcome, OUTCOME_SIZE, "%s%s%s, was %s", job->kernel, *job->params ? " " : "", job->params,
                 job->before);
    else
        snprintf(outcome, OUTCOME_SIZE, "%s", job->kernel);
}

static void print_job(const bench_job *job, const cli_column columns[COLUMN_COUNT], bool verbose, FILE *table)
{
    char label[CLI_JOB_LABEL_SIZE], outcome[OUTCOME_SIZE], text[COLUMN_COUNT][CLI_FIGURE_SIZE] = { [GAIN] = "-" };
    const char *const cells[COLUMN_COUNT] = {
        [PROBLEM] = cli_job_label(job, label),
        [CALLS] = text[CALLS],
        [RACED] = text[RACED],
        [BEFORE] = cli_time_text(job->before_us, text[BEFORE]),
        [AFTER] = cli_time_text(job->after_us, text[AFTER]),
        [GAIN] = text[GAIN],
    };

    snprintf(text[CALLS], CLI_FIGURE_SIZE, "%.0f", job->calls);
    snprintf(text[RACED], CLI_FIGURE_SIZE, "%d", job->raced);
    if (job->state == BENCH_JOB_IMPROVED)
        snprintf(text[GAIN], CLI_FIGURE_SIZE, "%.2fx", job->before_us / job->after_us);
    if (job->state == BENCH_JOB_SKIPPED) {
        cli_print_wrapped(table, cli_print_cells(table, columns, RACED, cells), 4, "  skipped: %s", job->note);
    } else {
        describe_outcome(job, verbose, outcome);
        cli_print_last_cell(table, cli_print_cells(table, columns, COLUMN_COUNT, cells), outcome);
    }
}

size_t cli_tune_table_print(const bench_tuning *tuning, bool interrupted, bool verbose, FILE *table)
{
    cli_column columns[COLUMN_COUNT];
    size_t in_state[BENCH_JOB_STATES] = { 0 }, printed = 0;
    double before_us = 0, after_us = 0, logs = 0;
    char before[CLI_FIGURE_SIZE], after[CLI_FIGURE_SIZE];

    choose_columns(tuning, verbose, columns);
    fprintf(table, "%s\n\n", tuning->device.name);
    for (const bench_job *job = tuning->jobs; job < tuning->jobs + tuning->count; job++) {
        in_state[job->state]++;
        if (job->state == BENCH_JOB_WAITING)
            continue;
        if (printed++ == 0)
            cli_print_last_cell(table, cli_print_cells(table, columns, COLUMN_COUNT, NULL), "kernel");
        print_job(job, columns, verbose, table);
        if (job->state != BENCH_JOB_KEPT && !bench_job_has_rule(job))
            continue;
        before_us += job->calls * job->before_us;
        after_us += job->calls * job->after_us;
        logs += log(job->before_us / job->after_us);
    }
    const size_t measured = in_state[BENCH_JOB_KEPT] + in_state[BENCH_JOB_IMPROVED] + in_state[BENCH_JOB_DECLINED];
    if (measured > 0)
        fprintf(table, "\n%zu of %zu problems got faster; geometric mean %.3fx.\nAll calls: %s before, %s after.\n",
                in_state[BENCH_JOB_IMPROVED], measured, exp(logs / (double)measured), cli_time_text(before_us, before),
                cli_time_text(after_us, after));
    if (in_state[BENCH_JOB_WAITING] > 0)
        fprintf(table, "%zu more were not reached%s.\n", in_state[BENCH_JOB_WAITING],
                interrupted || *tuning->error ? "" : " within --budget");
    return measured;
}
