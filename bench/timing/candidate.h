/* Rivals, and the rounds in which they are timed against each other. */
#ifndef GEMMUX_BENCH_CANDIDATE_H
#define GEMMUX_BENCH_CANDIDATE_H

#include "bench/support/routine.h"
#include "bench/timing/sample.h"

/* What rivals compete on. */
typedef struct bench_course {
    bench_operands operands;
    bench_sample sample;
} bench_course;

/* For the caller to free, or NULL. It lasts until the stage is given the next one. */
bench_course *bench_course_create(bench_stage *stage, const bench_row *row);

/* A lap is a run of calls, timed as a whole: on a GPU, one replay of a graph. */
typedef struct bench_pace {
    double lap_us;     /* a lap has enough calls to last this long, */
    int64_t max_calls; /* but no more than these; if they cannot outgrow the cache, it is swept before each lap */
    double warm_up_us; /* of rounds that do not count */
    double budget_us;  /* for those that do */
    int min_rounds, max_rounds;
} bench_pace;

typedef struct bench_rival {
    const bench_course *course;
    bench_routine routine; /* all zeros for a plain copy of memory */
    bench_buffer workspace;
    void *graph;
    int64_t calls; /* in a lap */
    double us;     /* for one call: from one lap at first, and the median after bench_rivals_time */
} bench_rival;

/* Plans, warms up, and runs one lap whose result is checked. A NULL `choice` is a plain copy of as many bytes as A
 * has. After a failure the rival is all zeros; GEMMUX_ERROR_UNSUPPORTED says that nothing takes the problem. */
gemmux_status bench_rival_enlist(bench_rival *rival, const bench_course *course, const bench_choice *choice,
                                 const bench_pace *pace);
void bench_rival_destroy(bench_rival *rival);

/* Runs one more call, and checks its result. */
bool bench_rival_check(const bench_rival *rival);

/* Each round is one lap of every rival, in an order that changes. Those that are all zeros sit out. */
bool bench_rivals_time(bench_rival *const *rivals, int count, const bench_pace *pace);

#endif
