/* The error of a product against a far more precise one, on sampled elements. docs/numerics.md gives the method. */
#ifndef GEMMUX_BENCH_ACCURACY_H
#define GEMMUX_BENCH_ACCURACY_H

#include "bench/reference/number.h"
#include "bench/support/routine.h"

typedef struct bench_experiment {
    gemmux_device_kind device;
    gemmux_type in;
    gemmux_math math;
    bench_data data;
    int64_t m, n, k;
} bench_experiment;

/* One way to multiply, and how it fared. */
typedef struct bench_attempt {
    bench_choice choice;
    uint64_t flags;     /* of the problem */
    const char *kernel; /* NULL if the choice has none for the problem */
    double rms, worst;  /* of the errors, each relative to its element's scale */
} bench_attempt;

/* Gives all attempts the same operands, and a result as wide as the sums. A GPU needs bench_gpu_open first. */
bool bench_experiment_run(const bench_experiment *experiment, bench_attempt *attempts, int count);

#endif
