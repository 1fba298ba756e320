/* Holds a kernel that claims GEMMUX_FEATURE_BATCH_INVARIANT to its summation order. */
#ifndef GEMMUX_BENCH_INVARIANCE_H
#define GEMMUX_BENCH_INVARIANCE_H

#include "bench/conformance/case.h"

/* For each type of input: a token must keep its bits in other company, in other layouts, under other params, and in
 * another kernel of the same order. Adds its runs to *runs. */
bool bench_invariance_holds(const bench_tested_kernel *tested, bool quick, int *runs);

#endif
