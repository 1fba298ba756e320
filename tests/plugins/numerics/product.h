/* Runs a product whose answer is known on every kernel that takes it, directly or through the adapter: in each storage
 * order, with its scalars in memory too, and with k split in each way that a kernel's params offer. */
#ifndef GEMMUX_TESTS_PRODUCT_H
#define GEMMUX_TESTS_PRODUCT_H

#include "tests/plugins/numerics/array.h"
#include "tests/support/support.h"

/* How much of that a case gets, the largest being too slow for all. */
typedef enum product_effort {
    PRODUCT_IN_FULL,
    PRODUCT_TWO_ORDERS, /* NN and TN */
    PRODUCT_ONE_ORDER,  /* NN */
    PRODUCT_NO_PARAMS,  /* the same, with k split only as the kernel likes */
    PRODUCT_BY_PLUGIN,  /* the same, on the kernel that each plugin would choose */
} product_effort;

typedef struct product_case {
    const char *name;
    gemmux_type in, out;
    int64_t m, n, k, batches; /* a `batches` of 0 is 1 */
    array_fill a, b, c, bias; /* a bias of all zeros is none */
    array_fill want;          /* in the layout of C */
    bool want_is_computed;    /* from the real parts of the others, in f64 and with no activation */
    double tolerance;         /* relative */
    double alpha_less_one;    /* so that alpha is 1 unless a case says otherwise */
    double alpha_imag;
    gemmux_scalar beta;
    gemmux_activation activation;
    uint32_t a_flags, b_flags;
    bool same_bits; /* even the signs of zeros must be those wanted */
    bool needs_f32; /* TF32 would round its inputs, so no kernel gets leave to use that */
    product_effort effort;
} product_case;

#define SHAPE(from, to, rows, columns, depth)                                                                          \
    .in = GEMMUX_##from, .out = GEMMUX_##to, .m = (rows), .n = (columns), .k = (depth)
#define VALUES(of_a, of_b, result) .a.real = (of_a), .b.real = (of_b), .want.real = (result)
#define SMALL_INTEGERS .a.real_at = product_integer, .b.real_at = product_integer, .want_is_computed = true

/* Declares a function of an element's place. */
#define PATTERN(name, value)                                                                                           \
    static double name(int64_t row, int64_t column, int64_t matrix)                                                    \
    {                                                                                                                  \
        (void)row, (void)column, (void)matrix;                                                                         \
        return (value);                                                                                                \
    }

/* From -2 to 2, with no period. */
double product_integer(int64_t row, int64_t column, int64_t matrix);

/* Adds a test twice: for the CPU, and for a GPU if there is one. Its `_i` is the device. */
void product_add_test(TCase *tcase, const TTest *test);

/* Prints each wrong result, and returns how many there were. Fails the test if no kernel takes the case. */
int product_count_faults(const product_case *row, gemmux_device_kind device);

/* The same for a table. */
#define product_count_all_faults(table, device) product_count_faults_in(table, TEST_COUNT(table), device)
int product_count_faults_in(const product_case *rows, int count, gemmux_device_kind device);

#endif
