/* Checks a large result on a grid of elements that includes the first and last row, column and matrix, or those of each
 * group that it picks. */
#ifndef GEMMUX_BENCH_SAMPLE_H
#define GEMMUX_BENCH_SAMPLE_H

#include "bench/reference/reference.h"

enum { BENCH_SAMPLE_MATRICES = 3, BENCH_SAMPLE_COLUMNS = 8, BENCH_SAMPLE_ROWS = 32 };

typedef struct bench_picks {
    int count;
    int64_t index[BENCH_SAMPLE_ROWS];
} bench_picks;

typedef struct bench_sample {
    const bench_operands *operands;
    bench_picks matrices, columns[BENCH_SAMPLE_MATRICES], rows[BENCH_SAMPLE_MATRICES];
    bench_sum sums[BENCH_SAMPLE_MATRICES][BENCH_SAMPLE_COLUMNS][BENCH_SAMPLE_ROWS][2]; /* [1] is a gate's */
} bench_sample;

/* Both ends, and one index from each of equal stretches between them. */
bench_picks bench_pick(int64_t extent, int64_t most, bench_random *random);

/* The operands must be filled, and must outlive the sample. */
bool bench_sample_create(bench_sample *sample, const bench_operands *operands);

/* Whether the block at the start of `buffer` holds the result of one run. If not, names the first wrong element. */
bool bench_sample_check(const bench_sample *sample, const bench_buffer *buffer, bool vendor, void *stream);

#endif
