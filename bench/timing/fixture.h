/* A row's operands: enough sets of them to outgrow the cache. Each operand repeats a pool of random values, so the
 * device fills it at its own speed, and the host knows any element without reading it back. */
#ifndef GEMMUX_BENCH_OPERANDS_H
#define GEMMUX_BENCH_OPERANDS_H

#include "bench/timing/timing_run.h"
#include "bench/workload/workload.h"

typedef enum bench_role { BENCH_A, BENCH_B, BENCH_D, BENCH_BIAS, BENCH_SCALE_A, BENCH_SCALE_B, BENCH_ROLES } bench_role;

/* All sets of one operand. Sizes and offsets are in bytes. */
typedef struct bench_region {
    gemmux_operand operand;
    size_t start; /* in the run's buffer */
    size_t skew;  /* from the start of a set to its first element */
    size_t imag;  /* from a real part to its imaginary part */
    size_t part_size, set_size;
} bench_region;

typedef struct bench_operands {
    bench_timing_run *run;
    const bench_row *row;
    gemmux_problem problem;
    int64_t sets;
    bench_region regions[BENCH_ROLES];
} bench_operands;

/* They last until the run is given the next row's. */
bool bench_operands_create(bench_operands *operands, bench_timing_run *run, const bench_row *row);

/* All but the workspace. */
gemmux_args bench_operands_args(const bench_operands *operands, int64_t set);

/* Gives D of set 0 the values that bench_operands_value tells. */
bool bench_operands_restore(const bench_operands *operands);

/* Where a part of an element of set 0 lies in the run's buffer. */
size_t bench_operands_locate(const bench_operands *operands, bench_role role, int64_t batch, int64_t row,
                             int64_t column, int part);

/* That part's value before any run, conjugated if the operand is. 0 if the problem has no such operand or part. */
double bench_operands_value(const bench_operands *operands, bench_role role, int64_t batch, int64_t row, int64_t column,
                            int part);

#endif
