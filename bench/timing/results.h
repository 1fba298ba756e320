/* Results files, and the figures that are derived from timings. */
#ifndef GEMMUX_BENCH_RESULTS_H
#define GEMMUX_BENCH_RESULTS_H

#include "bench/timing/measure.h"

/* The vendor's library that the rows so far were timed against, by name and version. False if none was loaded. */
enum { BENCH_PEER_NAME_SIZE = 512 };
bool bench_peer_name(gemmux_device_kind device, char name[BENCH_PEER_NAME_SIZE]);

/* The lines that start with '#'. Write them once a row has run: only then is the vendor's library loaded. */
void bench_results_write_setting(const bench_timing_run *run, const char *commit, FILE *file);

/* A race's file has the columns `params` and `estimate_us` in place of `lt_best_us`. */
void bench_results_write_header(const bench_workload *workload, bool race, FILE *file);
void bench_results_write_row(const bench_workload *workload, const bench_row *row, const bench_timing *timing,
                             bool race, FILE *file);

/* The peer's time over gemmux's, or 0 if either is missing. */
double bench_timing_ratio(const bench_timing *timing);

/* In TFLOP/s, or for a copy in TB/s read and written. */
double bench_row_speed(const bench_row *row, double us);

/* Prints the geometric mean and the worst row of each group, in the workload's order, and then of all.
 * `ratios` has one for each row, which is 0 where a time is missing. */
bool bench_means_print(const bench_workload *workload, const double *ratios, FILE *table);

#endif
