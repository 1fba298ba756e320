/* Runs a product whose answer is known in closed form, on every kernel that takes it. */
#ifndef GEMMUX_TESTS_PRODUCT_H
#define GEMMUX_TESTS_PRODUCT_H

#include <gemmux/problem.h>

/* A matrix of one value, unless `real_at` gives the real parts. */
typedef struct product_fill {
    double real, imag;
    double (*real_at)(int64_t row, int64_t column);
} product_fill;

typedef struct product_case {
    const char *name;
    gemmux_type in, out;
    int64_t m, n, k;
    product_fill a, b, want;
    product_fill c;
    double alpha_less_one; /* so that alpha is 1 unless a case says otherwise */
    gemmux_scalar beta;
    double alpha_imag, bias; /* a bias of 0 is none */
    gemmux_activation activation;
    uint32_t a_flags, b_flags;
    double tolerance;                /* relative */
    int64_t batches, a_batch_stride; /* 0 for one matrix, and for dense batches */
    const char *only;                /* for a large case: a pattern of kernels, which get one storage order */
} product_case;

/* Tries several storage orders, and scalars in memory too. Prints each wrong result, and returns how many there were.
 * Fails the test if no kernel takes the case. */
int product_count_faults(const product_case *row, gemmux_device_kind device);

#endif
