#include "cli/commands/bench_table.h"

#include "bench/timing/results.h"
#include "cli/support/terminal.h"

#include <string.h>

enum { NAME, TIME, SPEED, PEER, LT_BEST, RATIO, COLUMN_COUNT };
enum { MAX_NAME_WIDTH = 34, SPEED_WIDTH = 12, RATIO_WIDTH = 5, LABEL_SIZE = 2 * BENCH_NAME_SIZE + 2 };

/* A row without a name, as a trace's, is known by its sizes. */
static const char *label_of(const bench_row *row, char label[LABEL_SIZE])
{
    if (*row->name)
        return row->name;
    snprintf(label, LABEL_SIZE, "%s %lldx%lldx%lld", gemmux_type_name(row->in), (long long)row->m, (long long)row->n,
             (long long)row->k);
    return label;
}

static int name_width_of(const bench_workload *workload)
{
    char label[LABEL_SIZE];
    int width = (int)strlen("name");

    for (size_t i = 0; i < workload->count; i++)
        width = cli_widen(width, label_of(&workload->rows[i], label));
    return width < MAX_NAME_WIDTH ? width : MAX_NAME_WIDTH;
}

static int print_cells(const cli_bench_table *table, const char *const *cells)
{
    const cli_column columns[COLUMN_COUNT] = {
        [NAME] = { "name", -table->name_width },
        [TIME] = { "time", CLI_TIME_WIDTH },
        [SPEED] = { "speed", SPEED_WIDTH },
        [PEER] = { "peer", table->verbose && table->has_peer ? CLI_TIME_WIDTH : 0 },
        [LT_BEST] = { "lt best", table->verbose && table->has_lt_best ? CLI_TIME_WIDTH : 0 },
        [RATIO] = { "ratio", table->has_peer ? RATIO_WIDTH : 0 },
    };
    return cli_print_cells(table->file, columns, COLUMN_COUNT, cells);
}

static void print_headings(cli_bench_table *table, const bench_row *row, const bench_timing *timing)
{
    const bool gains_column =
        (!table->has_peer && timing->peer_us > 0) || (!table->has_lt_best && timing->lt_best_us > 0 && table->verbose);

    table->has_peer |= timing->peer_us > 0;
    table->has_lt_best |= timing->lt_best_us > 0;
    if (!table->group || strcmp(table->group, row->group) != 0) {
        table->group = row->group;
        table->has_titles = false;
        fprintf(table->file, "\n%s%s", row->group, *row->group ? "\n" : "");
    }
    if (timing->outcome == BENCH_TIMED && (gains_column || !table->has_titles)) {
        cli_print_last_cell(table->file, print_cells(table, NULL), table->race ? "winner" : "kernel");
        table->has_titles = true;
    }
}

static void print_figures(const cli_bench_table *table, const bench_row *row, const bench_timing *timing)
{
    char label[LABEL_SIZE], kernel[LABEL_SIZE], text[COLUMN_COUNT][CLI_FIGURE_SIZE] = { [RATIO] = "-" };
    const double ratio = bench_timing_ratio(timing);
    const char *cells[COLUMN_COUNT] = {
        [NAME] = label_of(row, label),
        [TIME] = cli_time_text(timing->us, text[TIME]),
        [SPEED] = cli_rate_text(1e12 * bench_row_speed(row, timing->us),
                                row->op == GEMMUX_OPERATION_COPY ? "B/s" : "FLOP/s", text[SPEED]),
        [PEER] = cli_time_text(timing->peer_us, text[PEER]),
        [LT_BEST] = cli_time_text(timing->lt_best_us, text[LT_BEST]),
        [RATIO] = text[RATIO],
    };

    if (ratio > 0)
        snprintf(text[RATIO], CLI_FIGURE_SIZE, "%.*f", ratio < 9.9995 ? 3 : 1, ratio);
    if ((int)strlen(cells[NAME]) > table->name_width) {
        fprintf(table->file, "%s\n", cells[NAME]);
        cells[NAME] = "";
    }
    const int column = print_cells(table, cells);
    snprintf(kernel, sizeof kernel, "%s%s%s", timing->kernel, *timing->params ? " " : "", timing->params);
    if (!table->verbose && !table->race && !cli_last_cell_fits(column, kernel))
        kernel[strcspn(kernel, "/")] = '\0'; /* its plugin alone, so that the row stays one line */
    cli_print_last_cell(table->file, column, kernel);
}

void cli_bench_table_print_row(cli_bench_table *table, const bench_row *row, const bench_timing *timing)
{
    char label[LABEL_SIZE];

    if (table->name_width == 0)
        table->name_width = name_width_of(table->workload);
    print_headings(table, row, timing);
    if (timing->outcome != BENCH_TIMED) {
        cli_print_wrapped(table->file, 0, 4, "%-*s  %s: %s%s%s", table->name_width, label_of(row, label),
                          timing->outcome == BENCH_FAILED ? "FAILED" : "refused", timing->params,
                          *timing->params ? ": " : "", timing->note);
    } else {
        print_figures(table, row, timing);
        if (*timing->note && strcmp(timing->note, table->note) != 0) {
            cli_print_wrapped(table->file, 0, 4, "    %s: %s", timing->peer_us > 0 ? "one peer is missing" : "no peer",
                              timing->note);
            memcpy(table->note, timing->note, sizeof table->note);
        }
    }
    fflush(table->file);
}
