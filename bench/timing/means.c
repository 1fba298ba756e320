#include "bench/timing/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 80 };

typedef struct counter {
    const bench_row *first, *worst; /* `worst` is NULL while no row has a ratio */
    double logs, least;
    int rows, counted;
} counter;

static void add(counter *sum, const counter *more)
{
    if (more->worst && (!sum->worst || more->least < sum->least)) {
        sum->worst = more->worst;
        sum->least = more->least;
    }
    sum->logs += more->logs;
    sum->rows += more->rows;
    sum->counted += more->counted;
}

static int by_place(const void *one, const void *other)
{
    const counter *x = one, *y = other;
    return (x->first > y->first) - (x->first < y->first);
}

static int by_group_then_place(const void *one, const void *other)
{
    const counter *x = one, *y = other;
    const int groups = strcmp(x->first->group, y->first->group);
    return groups ? groups : by_place(x, y);
}

static void print(const char *label, const counter *sum, FILE *table)
{
    if (!sum->worst)
        return;
    const int column = fprintf(table, "%-10s geometric mean %.3f over %d of %d rows;", label,
                               exp(sum->logs / sum->counted), sum->counted, sum->rows);
    const bool fits = column + snprintf(NULL, 0, " worst %.3f %s", sum->least, sum->worst->name) <= LINE_WIDTH;
    fprintf(table, "%s worst %.3f %s\n", fits ? "" : "\n          ", sum->least, sum->worst->name);
}

bool bench_means_print(const bench_workload *workload, const double *ratios, FILE *table)
{
    counter *counters = bench_allocate(workload->count, sizeof *counters), all = { 0 };
    size_t groups = 0;

    if (!counters)
        return false;
    for (size_t i = 0; i < workload->count; i++) {
        const bench_row *row = &workload->rows[i];
        counters[i] =
            ratios[i] > 0 ? (counter){ row, row, log(ratios[i]), ratios[i], 1, 1 } : (counter){ row, .rows = 1 };
        add(&all, &counters[i]);
    }
    qsort(counters, workload->count, sizeof *counters, by_group_then_place);
    for (size_t i = 0; i < workload->count; i++) {
        if (groups > 0 && strcmp(counters[groups - 1].first->group, counters[i].first->group) == 0)
            add(&counters[groups - 1], &counters[i]);
        else
            counters[groups++] = counters[i];
    }
    qsort(counters, groups, sizeof *counters, by_place);
    fputc('\n', table);
    for (size_t i = 0; i < groups; i++)
        print(counters[i].first->group, &counters[i], table);
    if (groups > 1)
        print("all", &all, table);
    free(counters);
    return true;
}
