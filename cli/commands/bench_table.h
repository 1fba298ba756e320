/* The table that gemmux bench prints as it measures. */
#ifndef GEMMUX_CLI_BENCH_TABLE_H
#define GEMMUX_CLI_BENCH_TABLE_H

#include "bench/timing/measure.h"

typedef struct cli_bench_table {
    FILE *file;
    const bench_workload *workload;
    bool race, verbose;

    /* What has been printed so far. A column appears with its first figure, under new titles. */
    const char *group;
    int name_width;
    bool has_titles, has_peer, has_lt_best;
    char note[BENCH_MESSAGE_SIZE];
} cli_bench_table;

void cli_bench_table_print_row(cli_bench_table *table, const bench_row *row, const bench_timing *timing);

#endif
