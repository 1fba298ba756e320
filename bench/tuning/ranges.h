/* The winners as rules. */
#ifndef GEMMUX_BENCH_TUNING_RANGES_H
#define GEMMUX_BENCH_TUNING_RANGES_H

#include "bench/tuning/job.h"

/* Sizes, both ends included, over which one kernel with the same params has won. */
typedef struct bench_range {
    const bench_job *job; /* one of those in it */
    int64_t min[BENCH_SIZES], max[BENCH_SIZES];
    int jobs;
    double before_us, after_us; /* summed over them */
    bool is_superseded;         /* its rule is only to be removed */
} bench_range;

/* A range of one problem for each job that has a rule. `ranges` has room for one to a job. Returns their number. */
size_t bench_ranges_list(const bench_job *jobs, size_t count, bench_range *ranges);

/* The same, but it joins jobs that have the same winner and differ in one size, by at most four times, with no other
 * job between them. `ranges` has room for one to a job. Returns their number. */
size_t bench_ranges_find(const bench_job *jobs, size_t count, bench_range *ranges);

enum { BENCH_WHEN_SIZE = 1024 };

/* The value of the rule's `when`. */
void bench_range_format_when(const bench_range *range, const gemmux_device *device, char when[BENCH_WHEN_SIZE]);

/* The whole rule, from its indent to its closing brace. */
void bench_range_write(const bench_range *range, const gemmux_device *device, FILE *file);

#endif
