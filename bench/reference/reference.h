/* What an element of D should be, and how far off it may be. docs/numerics.md derives the bound.
 * Arrays of two hold a real and an imaginary part. */
#ifndef GEMMUX_BENCH_REFERENCE_H
#define GEMMUX_BENCH_REFERENCE_H

#include "bench/reference/number.h"

#include <gemmux/problem.h>
#include <stdbool.h>

typedef enum bench_rigor {
    BENCH_BOUNDED, /* for random inputs of mean zero */
    BENCH_EXACT,   /* for inputs that make every order of summation exact */
    BENCH_VENDOR,  /* bounded, for a library that may round partial sums to the output type */
} bench_rigor;

typedef struct bench_accuracy {
    gemmux_type part; /* of D */
    gemmux_activation activation;
    int64_t k;
    int parts;
    bool wide;                   /* sums are f64, so the reference's have to be wider */
    double sum, epilogue, curve; /* the relative errors of the sum, the linear terms and the activation */
    bench_rounding output;
} bench_accuracy;

bench_accuracy bench_accuracy_of(const gemmux_problem *problem, bench_rigor rigor);

/* A row of A or a column of B: k values, conjugated if the operand is. part[1] is NULL if they are real. */
typedef struct bench_line {
    double *part[2];
} bench_line;

typedef struct bench_sum {
    double value[2], error[2];
} bench_sum;

bench_sum bench_sum_products(const bench_accuracy *accuracy, bench_line row, bench_line column);

typedef struct bench_terms {
    gemmux_scalar alpha; /* times the scales */
    gemmux_scalar beta;
    double c[2], bias[2];
} bench_terms;

typedef struct bench_expected {
    double value, bound;
} bench_expected;

bench_expected bench_expect(const bench_accuracy *accuracy, const bench_sum *sum, const bench_terms *terms, int part);

/* Whether `got` is within the bound, or is the true value rounded once. NaN is neither. */
bool bench_accepts(const bench_accuracy *accuracy, bench_expected expected, double got);

#endif
