/* Looks for a smaller form of a case that has failed. */
#ifndef GEMMUX_BENCH_SHRINK_H
#define GEMMUX_BENCH_SHRINK_H

#include "bench/conformance/case.h"

/* Runs a trial, and says whether it fails too. */
typedef bool bench_trial(void *user, const bench_case *trial);

/* Tries smaller sizes with the same strides and all else. The last trial that fails is the smallest. */
void bench_case_shrink(bench_case test, bench_trial *fails, void *user);

#endif
