#ifndef GEMMUX_BENCH_MEDIAN_H
#define GEMMUX_BENCH_MEDIAN_H

#include <stdlib.h>

static inline int bench_ascending(const void *x, const void *y)
{
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

/* Leaves the values sorted. */
static inline double bench_median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, bench_ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
