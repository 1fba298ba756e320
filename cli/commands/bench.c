/* gemmux bench: checks and times a workload beside the vendor's library. */
#include "bench/timing/results.h"
#include "cli/commands/bench_table.h"
#include "cli/commands/commands.h"
#include "cli/commands/workload.h"
#include "cli/support/options.h"
#include "cli/support/output.h"
#include "cli/support/progress.h"
#include "cli/support/terminal.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { SAVES_PER_DOUBLING = 128 };

typedef struct session {
    bench_workload workload;
    bench_settings settings;
    bench_timing_run run;
    const char *output;
    bool race, chained;
    cli_bench_table table;
    FILE *records; /* the rows of the results file, in memory until it is written */
    char *records_text;
    size_t records_size;
    cli_progress progress;
    const bench_row *row;
    bench_timing best; /* of the row */
    double *ratios;    /* of every row */
    int timed, failed;
} session;

/* Whether any of a list of patterns, separated by commas, matches. No list matches all. */
static bool is_listed(const char *text, const char *patterns)
{
    if (!patterns)
        return true;
    for (char pattern[BENCH_NAME_SIZE]; bench_list_next(&patterns, pattern);)
        if (fnmatch(pattern, text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

/* Finds a name in the list that is no kernel's param: mistyped, it would quietly vary nothing. */
static bool find_unknown_param(const char *names, char name[BENCH_NAME_SIZE])
{
    while (bench_list_next(&names, name)) {
        int32_t i = 0;
        while (gemmux_kernel_at(i) && bench_kernel_find_param(gemmux_kernel_at(i)->kernel, name) < 0)
            i++;
        if (!gemmux_kernel_at(i) && strcmp(name, "none") != 0)
            return true;
    }
    return false;
}

static void keep_rows(bench_workload *workload, const char *groups, const char *names)
{
    size_t kept = 0;

    for (size_t i = 0; i < workload->count; i++)
        if (is_listed(workload->rows[i].group, groups) && is_listed(workload->rows[i].name, names))
            workload->rows[kept++] = workload->rows[i];
    workload->count = kept;
}

static void print_row(session *s, const bench_timing *timing)
{
    cli_progress_clear(&s->progress);
    cli_bench_table_print_row(&s->table, s->row, timing);
}

static bool save(session *s)
{
    cli_output output;

    if (!s->output)
        return true;
    if (fflush(s->records) != 0)
        return !cli_fail("out of memory for the results");
    if (!cli_output_open(&output, s->output))
        return false;
    bench_results_write_setting(&s->run, GEMMUX_COMMIT, output.file);
    bench_results_write_header(&s->workload, s->race, output.file);
    fwrite(s->records_text, 1, s->records_size, output.file);
    return cli_output_commit(&output);
}

static void record(void *user, const bench_timing *timing)
{
    session *s = user;

    bench_results_write_row(&s->workload, s->row, timing, s->race, s->records);
    /* --kernel narrows a run to the rows that those kernels take. */
    s->failed += timing->outcome == BENCH_FAILED || (timing->outcome == BENCH_REFUSED && !s->settings.kernel);
    s->timed += timing->outcome == BENCH_TIMED;
    if (timing->outcome != BENCH_TIMED)
        print_row(s, timing);
    else if (s->best.us == 0 || timing->us < s->best.us)
        s->best = *timing;
}

static void run_row(session *s)
{
    const int reported = s->timed + s->failed;
    bench_timing timing = { .outcome = BENCH_REFUSED, .note = "no kernel takes it" };

    s->best = (bench_timing){ 0 };
    if (!s->race) {
        bench_measure(&s->run, s->row, &s->settings, &timing);
    } else if (!bench_race(&s->run, s->row, &s->settings, record, s)) {
        timing.outcome = BENCH_FAILED;
        snprintf(timing.note, sizeof timing.note, "%s", bench_error());
    }
    if (s->timed + s->failed == reported || timing.outcome == BENCH_FAILED)
        record(s, &timing);
    if (s->best.us > 0)
        print_row(s, &s->best);
}

/* A race is long, so an interrupted one keeps what it has measured. Each save writes all rows, so saves get rarer. */
static bool is_worth_saving(size_t row)
{
    size_t interval = 1;

    while (row / interval >= SAVES_PER_DOUBLING * (size_t)2)
        interval *= 2;
    return row % interval == 0;
}

static int run_rows(session *s)
{
    bool alive = true;
    char peer[BENCH_PEER_NAME_SIZE];

    fprintf(s->table.file, "%s\n", s->run.device.name);
    s->progress = cli_progress_start((int64_t)s->workload.count);
    for (size_t i = 0; i < s->workload.count; i++) {
        s->row = &s->workload.rows[i];
        if (!alive) {
            bench_results_write_row(&s->workload, s->row, &(bench_timing){ 0 }, s->race, s->records);
            continue;
        }
        cli_progress_update(&s->progress, (int64_t)i, s->row->name);
        run_row(s);
        s->ratios[i] = bench_timing_ratio(&s->best);
        if (!(alive = bench_timing_run_wait(&s->run)))
            cli_fail("the GPU is lost, so the other rows have no time: %s", bench_error());
        if (s->race && s->table.file == stdout && is_worth_saving(i) && !save(s))
            return CLI_FAILED;
    }
    cli_progress_clear(&s->progress);
    if (bench_peer_name(s->run.device.kind, peer)) {
        fputc('\n', s->table.file);
        cli_print_wrapped(s->table.file, 0, 0, "The peer is %s%s.",
                          s->run.device.kind == GEMMUX_DEVICE_CUDA ? "cuBLAS " : "", peer);
    }
    if (!bench_means_print(&s->workload, s->ratios, s->table.file))
        cli_fail("%s", bench_error());
    if (!save(s) || !alive)
        return CLI_FAILED;
    if (s->failed)
        return cli_fail("%d of the %s had no time", s->failed, s->race ? "entries" : "rows");
    return s->timed ? CLI_OK : cli_fail("no kernel that matches %s takes any row", s->settings.kernel);
}

static int run_session(session *s, gemmux_device_kind device, const char *config)
{
    int status = CLI_FAILED;

    s->table.file = s->output && cli_output_is_stdout(s->output) ? stderr : stdout;
    s->table.workload = &s->workload;
    s->table.race = s->race;
    s->records = open_memstream(&s->records_text, &s->records_size);
    s->ratios = calloc(s->workload.count, sizeof *s->ratios);
    if (!s->records || !s->ratios)
        cli_fail("out of memory for the results");
    else if (!bench_timing_run_open(&s->run, device, config, s->chained))
        cli_fail("%s", bench_error());
    else
        status = run_rows(s);
    bench_timing_run_close(&s->run);
    if (s->records)
        fclose(s->records);
    free(s->records_text);
    free(s->ratios);
    return status;
}

int cli_bench(int argc, char **argv)
{
    session s = { 0 };
    const char *groups = NULL, *names = NULL, *config = NULL;
    gemmux_device_kind device = GEMMUX_DEVICE_AUTO;
    const cli_option options[] = {
        { "output", 'o', "FILE", "write the results as CSV", .text = &s.output },
        { "group", 0, "PATTERNS", "only the rows of these groups, separated by commas", .text = &groups },
        { "name", 0, "PATTERNS", "only the rows of these names", .text = &names },
        { "kernel", 0, "PATTERN", "only these kernels, on the rows that they take", .text = &s.settings.kernel },
        { "params", 0, "LIST", "their params, such as split_k=4,band=8", .text = &s.settings.params },
        { "config", 0, "FILE", "rules to try before the shipped ones", .text = &config },
        { "device", 0, "DEVICE", "cpu or cuda; by default the GPU if there is one", .device = &device },
        { "chained", 0, NULL, "time calls back to back, with no other kernel between them", .flag = &s.chained },
        { "no-lt-best", 0, NULL, "save time: do not race cuBLASLt's heuristics", .flag = &s.settings.skip_lt_best },
        { "verbose", 'v', NULL, "also show the peers' times, and each kernel's whole name", .flag = &s.table.verbose },
        { "race", 0, NULL, "briefly time every kernel with every combination of its params", .flag = &s.race },
        { "vary", 0, "NAMES", "in a race, vary only these params, or none", .text = &s.settings.varied },
        { "within", 0, "FACTOR", "in a race, leave out what is estimated at over FACTOR times the rules' choice",
          .real = &s.settings.within },
        { "best", 0, "COUNT", "in a race, set every param that varies, and time the COUNT lowest estimates",
          .integer = &s.settings.best, .min = 1 },
        { 0 },
    };
    const cli_syntax syntax = {
        .operands = "WORKLOAD.csv",
        .least = 1,
        .most = 1,
        .about = "Checks and times each row of a workload, beside cuBLAS on a GPU or the system's BLAS on the CPU.\n"
                 "A ratio above 1 means that gemmux is faster. A workload needs the columns m, n and k.",
        .options = options,
        .examples = "gemmux bench bench/workloads/suite.csv --group square,prefill -o results.csv\n"
                    "gemmux bench bench/workloads/suite.csv --race --kernel 'tensorop_sm90/*' --name 'cube-*'",
    };
    char unknown[BENCH_NAME_SIZE];
    int status;

    if (!cli_parse(&syntax, &argc, argv, &status))
        return status;
    if (s.settings.params && !s.settings.kernel)
        return cli_bad_usage("--params needs --kernel");
    if (!s.race && (s.settings.varied || s.settings.within != 0 || s.settings.best != 0))
        return cli_bad_usage("--vary, --within and --best need --race");
    if (find_unknown_param(s.settings.varied, unknown))
        return cli_bad_usage("--vary: no kernel has a param called \"%s\"", unknown);
    if (s.output && !cli_output_is_possible(s.output))
        return CLI_FAILED;
    if (!cli_workload_load(argv[0], &s.workload))
        return cli_fail("%s", bench_error());
    keep_rows(&s.workload, groups, names);
    device = bench_workload_settle_device(&s.workload, device);
    status = s.workload.count ? run_session(&s, device, config)
                              : cli_fail("no row of %s has a group like \"%s\" and a name like \"%s\"", argv[0],
                                         groups ? groups : "*", names ? names : "*");
    bench_workload_destroy(&s.workload);
    return status;
}
