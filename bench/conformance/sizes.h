#ifndef GEMMUX_BENCH_SIZES_H
#define GEMMUX_BENCH_SIZES_H

#include "bench/conformance/case.h"

/* Draws m, n, k and the batch, in terms of the kernel's tiles, to suit the problem's features. */
void bench_draw_sizes(gemmux_problem *problem, const bench_tested_kernel *tested, const bench_recipe *recipe,
                      bench_random *random);

#endif
