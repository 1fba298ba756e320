/* The search for one job's fastest kernel and params. It runs in a child process, and says on a board that its parent
 * can see what it is about to try, so that whatever brings it down is left out the next time. */
#ifndef GEMMUX_BENCH_TUNING_SEARCH_H
#define GEMMUX_BENCH_TUNING_SEARCH_H

#include "bench/tuning/job.h"

enum { BENCH_MAX_FAILURES = 256 };

typedef struct bench_candidate {
    const gemmux_kernel_info *kernel; /* NULL for the choice in force */
    int64_t values[GEMMUX_MAX_PARAMS];
} bench_candidate;

typedef struct bench_failure {
    bench_job *job;
    bench_candidate candidate;
    char why[BENCH_NAME_SIZE];
} bench_failure;

typedef struct bench_board {
    bench_job *job; /* in hand */
    bench_candidate suspect;
    _Atomic double patience_ends; /* by bench_seconds; 0 while nothing is being tried */
    _Atomic int failure_count;
    bench_failure failures[BENCH_MAX_FAILURES];
} bench_board;

typedef struct bench_search_terms {
    const char *kernels; /* patterns parted by commas, or NULL for all */
    bool allow_vendor;
    double share_ends, budget_ends; /* by bench_seconds: the first few candidates may overrun the job's share */
} bench_search_terms;

/* Settles board->job. Returns false after a failure, which is then on the board: the process is not to be trusted. */
bool bench_search(bench_stage *stage, bench_board *board, const bench_search_terms *terms);

/* Holds a failure against the suspect. If that is the choice in force, the job is skipped. */
void bench_board_blame(bench_board *board, const char *why);

#endif
