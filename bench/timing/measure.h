/* Times one row of a workload: gemmux beside the vendor's library, or every kernel in a race. */
#ifndef GEMMUX_BENCH_MEASURE_H
#define GEMMUX_BENCH_MEASURE_H

#include "bench/support/routine.h"
#include "bench/timing/candidate.h"
#include "bench/workload/workload.h"

typedef struct bench_settings {
    const char *kernel, *params; /* NULL leaves the choice to the rules, or races all kernels */
    bool skip_lt_best;
    const char *varied; /* the params that a race varies, separated by commas; NULL for all that `params` leaves open */
    double within;      /* a race leaves out what is estimated at over this many times the rules' choice; 0 for none */
    int64_t best; /* unless 0, a race sets every param that varies, and times only so many of the lowest estimates */
} bench_settings;

typedef enum bench_outcome { BENCH_TIMED, BENCH_REFUSED, BENCH_FAILED } bench_outcome;

/* A time is in microseconds, and 0 where there is none. */
typedef struct bench_timing {
    bench_outcome outcome;
    char kernel[BENCH_NAME_SIZE], params[BENCH_NAME_SIZE];
    double us, estimate_us, peer_us, lt_best_us;
    char note[BENCH_MESSAGE_SIZE]; /* why there is no `us`, or else why a peer is missing */
} bench_timing;

void bench_measure(bench_timing_run *run, const bench_row *row, const bench_settings *settings, bench_timing *timing);

/* Briefly times each selected kernel with each combination of its params, beside the peer, and reports those that
 * take the problem. Fails only if the row cannot be set up, or the device is lost. */
bool bench_race(bench_timing_run *run, const bench_row *row, const bench_settings *settings,
                void (*report)(void *user, const bench_timing *timing), void *user);

/* Creates what a user of the vendor's library would call for a product that is not planar. */
gemmux_status bench_peer_create(bench_candidate *peer, const bench_fixture *fixture, const bench_pace *pace);

#endif
