#ifndef GEMMUX_BENCH_TIMING_MEANS_H
#define GEMMUX_BENCH_TIMING_MEANS_H

#include "bench/workload/workload.h"

/* Prints the geometric mean and the worst row of each group, in the workload's order, and then of all.
 * `ratios` has one for each row, which is 0 where a time is missing. */
bool bench_means_print(const bench_workload *workload, const double *ratios, FILE *table);

#endif
