/* An ordinary small kernel that runs before each timed call, as a norm or an activation does in a model. Without it a
 * product's start-up hides behind the previous product, through programmatic dependent launch (PDL). */
#ifndef GEMMUX_BENCH_SPACER_H
#define GEMMUX_BENCH_SPACER_H

#include "bench/support/buffer.h"

enum { BENCH_SPACER_REPEATS = 128 };

/* All zeros where calls are chained. */
typedef struct bench_spacer {
    void *function, *stream;
    bench_buffer floats;
    void *graph; /* of BENCH_SPACER_REPEATS launches, for timing the spacer alone */
    double us;   /* of one launch, in the latest race */
} bench_spacer;

/* Destroy it after a failure too. */
bool bench_spacer_create(bench_spacer *spacer, void *stream);
void bench_spacer_destroy(bench_spacer *spacer);

/* Does nothing where calls are chained. */
bool bench_spacer_launch(const bench_spacer *spacer);

#endif
