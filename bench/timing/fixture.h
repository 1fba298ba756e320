/* A row's operands, in enough sets to outgrow the cache, and the result expected in set 0. */
#ifndef GEMMUX_BENCH_FIXTURE_H
#define GEMMUX_BENCH_FIXTURE_H

#include "bench/reference/sample.h"
#include "bench/timing/timing_run.h"
#include "bench/workload/workload.h"

typedef struct bench_fixture {
    bench_timing_run *run;
    const bench_row *row;
    bench_operands operands; /* of one set; the sets follow each other in the run's buffer */
    int64_t sets;
    bench_sample sample;
} bench_fixture;

/* For the caller to free, or NULL. It lasts until the run is given the next one. */
bench_fixture *bench_fixture_create(bench_timing_run *run, const bench_row *row);

#endif
