/* Checks a benchmark's result on a grid of elements that includes the first and last row, column and matrix. */
#ifndef GEMMUX_BENCH_SAMPLE_H
#define GEMMUX_BENCH_SAMPLE_H

#include "bench/reference/reference.h"
#include "bench/timing/fixture.h"

enum { BENCH_SAMPLE_MATRICES = 3, BENCH_SAMPLE_COLUMNS = 8, BENCH_SAMPLE_ROWS = 32 };

typedef struct bench_picks {
    int count;
    int64_t index[BENCH_SAMPLE_ROWS];
} bench_picks;

typedef struct bench_sample {
    bench_picks matrices, columns, rows;
    /* What our kernels are held to, and what vendors' are. */
    bench_accuracy accuracy[2];
    bench_sum sums[2][BENCH_SAMPLE_MATRICES][BENCH_SAMPLE_COLUMNS][BENCH_SAMPLE_ROWS];
} bench_sample;

bool bench_sample_create(bench_sample *sample, const bench_operands *operands);

/* Whether D of set 0 holds the result of one run since it was restored. If not, names the first wrong element. */
bool bench_sample_check(const bench_sample *sample, const bench_operands *operands, bool vendor);

#endif
