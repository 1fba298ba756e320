#include "bench/timing/means.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct tally {
    const bench_row *first, *worst; /* `worst` is NULL while no row has a ratio */
    double logs, least;
    int rows, counted;
} tally;

static void add(tally *sum, const tally *more)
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
    const tally *x = one, *y = other;
    return (x->first > y->first) - (x->first < y->first);
}

static int by_group_then_place(const void *one, const void *other)
{
    const tally *x = one, *y = other;
    const int groups = strcmp(x->first->group, y->first->group);
    return groups ? groups : by_place(x, y);
}

static void print(const char *label, const tally *sum, FILE *table)
{
    if (sum->worst)
        fprintf(table, "%-10s geometric mean %.3f over %d of %d rows; worst %.3f %s\n", label,
                exp(sum->logs / sum->counted), sum->counted, sum->rows, sum->least, sum->worst->name);
}

bool bench_means_print(const bench_workload *workload, const double *ratios, FILE *table)
{
    tally *tallies = bench_allocate(workload->count, sizeof *tallies), all = { 0 };
    size_t groups = 0;

    if (!tallies)
        return false;
    for (size_t i = 0; i < workload->count; i++) {
        const bench_row *row = &workload->rows[i];
        tallies[i] = ratios[i] > 0 ? (tally){ row, row, log(ratios[i]), ratios[i], 1, 1 } : (tally){ row, .rows = 1 };
        add(&all, &tallies[i]);
    }
    qsort(tallies, workload->count, sizeof *tallies, by_group_then_place);
    for (size_t i = 0; i < workload->count; i++) {
        if (groups > 0 && strcmp(tallies[groups - 1].first->group, tallies[i].first->group) == 0)
            add(&tallies[groups - 1], &tallies[i]);
        else
            tallies[groups++] = tallies[i];
    }
    qsort(tallies, groups, sizeof *tallies, by_place);
    fputc('\n', table);
    for (size_t i = 0; i < groups; i++)
        print(tallies[i].first->group, &tallies[i], table);
    if (groups > 1)
        print("all", &all, table);
    free(tallies);
    return true;
}
