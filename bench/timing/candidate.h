/* Candidates, and the rounds in which they are timed against each other. */
#ifndef GEMMUX_BENCH_CANDIDATE_H
#define GEMMUX_BENCH_CANDIDATE_H

#include "bench/support/routine.h"
#include "bench/timing/fixture.h"

/* A replay is a sequence of calls that is timed as a whole: on a GPU, one launch of a graph. */
typedef struct bench_pace {
    double replay_us;  /* a replay has enough calls to last this long, */
    int64_t max_calls; /* but no more than these; if they cannot outgrow the cache, it is swept before each replay */
    double warm_up_us; /* of rounds that do not count */
    double budget_us;  /* for those that do */
    int min_rounds, max_rounds;
} bench_pace;

typedef struct bench_candidate {
    const bench_fixture *fixture;
    bench_routine routine;  /* all zeros for a plain copy of memory */
    bench_buffer workspace; /* empty if the run's will do */
    void *graph;
    int64_t calls; /* in a replay */
    double replay_us;
    double us; /* of one call, less the spacer: from one replay at first, and the median after bench_candidates_time */
} bench_candidate;

/* Plans, warms up, and runs one replay whose result is checked. A NULL `choice` is a plain copy of as many bytes as A
 * has. After a failure the candidate is all zeros; GEMMUX_ERROR_UNSUPPORTED says that nothing takes the problem. */
gemmux_status bench_candidate_create(bench_candidate *candidate, const bench_fixture *fixture,
                                     const bench_choice *choice, const bench_pace *pace);
void bench_candidate_destroy(bench_candidate *candidate);

/* Runs one more call, and checks its result. */
bool bench_candidate_check(const bench_candidate *candidate);

/* Each round is one replay of every candidate, in an order that changes, and one of the spacer alone.
 * Candidates that are all zeros are skipped. */
bool bench_candidates_time(bench_candidate *const *candidates, int count, const bench_pace *pace);

#endif
