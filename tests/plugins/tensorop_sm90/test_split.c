/* The arithmetic of split FP32 on a Hopper GPU: its error beside cuBLAS's, and the values that it leaves to FP32. */
#include "bench/support/buffer.h"
#include "bench/support/gpu.h"
#include "bench/support/random.h"
#include "bench/support/routine.h"
#include "tests/support/support.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(call) ck_assert_msg(call, "%s", bench_error())

static const char SPLIT[] = "tensorop_sm90/split_*";

typedef enum data_kind { NORMAL, POSITIVE, WIDE_RANGE, DATA_KINDS } data_kind;

/* A is transposed, so that both operands are lines along k. */
typedef struct product {
    int parts;
    int64_t m, n, k;
    float *a, *b;
} product;

static float *draw(int64_t count, data_kind kind, bench_random *random)
{
    float *values = bench_allocate((size_t)count, sizeof *values);
    REQUIRE(values);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = bench_random_next(random);
        const float fraction = (float)(bits >> 40) * 0x1p-24F, signed_one = bits & 1 ? 1 : -1;
        values[i] = kind == NORMAL     ? (float)bench_random_normal(random)
                    : kind == POSITIVE ? fraction
                                       : ldexpf(signed_one * (1 + fraction), (int)((uint32_t)bits / 2 % 120) - 60);
    }
    return values;
}

static product make_product(int parts, int64_t m, int64_t n, int64_t k, data_kind kind)
{
    bench_random random = { (uint64_t)(m + k) };
    float *a = draw(parts * m * k, kind, &random);
    return (product){ parts, m, n, k, a, draw(parts * n * k, kind, &random) };
}

static void destroy_product(product *p)
{
    free(p->a);
    free(p->b);
}

static bench_buffer on_gpu(const float *values, int64_t count)
{
    bench_buffer buffer;
    REQUIRE(bench_buffer_create(&buffer, GEMMUX_DEVICE_CUDA, (size_t)count * sizeof *values));
    REQUIRE(!values || bench_buffer_write(&buffer, 0, values, buffer.size, NULL));
    return buffer;
}

/* The caller frees the result. */
static float *multiply(const product *p, const char *kernel, const char *params)
{
    const gemmux_type type = p->parts == 1 ? GEMMUX_F32 : GEMMUX_C32;
    const gemmux_problem problem = {
        .struct_size = sizeof problem,
        .device = GEMMUX_DEVICE_CUDA,
        .math = GEMMUX_MATH_SPLIT,
        .m = p->m,
        .n = p->n,
        .k = p->k,
        .a = { type, .row_stride = p->k, .col_stride = 1 },
        .b = { type, .row_stride = 1, .col_stride = p->k },
        .d = { type, .row_stride = 1, .col_stride = p->m },
    };
    bench_routine routine;
    REQUIRE(bench_routine_create(&routine, &(bench_choice){ .kernel = kernel, .params = params }, &problem) ==
            GEMMUX_OK);
    bench_buffer buffers[] = { on_gpu(p->a, p->parts * p->m * p->k), on_gpu(p->b, p->parts * p->n * p->k),
                               on_gpu(NULL, p->parts * p->m * p->n),
                               on_gpu(NULL, (int64_t)routine.workspace_size / 4 + 1) };
    const gemmux_args args = {
        .struct_size = sizeof args,
        .a = buffers[0].data,
        .b = buffers[1].data,
        .d = buffers[2].data,
        .alpha.real = 1,
        .workspace = buffers[3].data,
        .workspace_size = buffers[3].size,
    };
    float *d = bench_allocate(buffers[2].size, 1);
    REQUIRE(d && bench_routine_run(&routine, &args) && bench_buffer_read(&buffers[2], 0, d, buffers[2].size, NULL));
    bench_routine_destroy(&routine);
    for (int i = 0; i < TEST_COUNT(buffers); i++)
        bench_buffer_destroy(&buffers[i]);
    return d;
}

/* Whether `d` is, bit for bit, what one chain of FP32 multiply-adds gives. */
static bool is_plain_fp32(const product *p, const float *d)
{
    float *chain = multiply(p, p->parts == 1 ? "simt/f32_128x64" : "simt/c32_64x64", "split_k=1");
    const bool same = memcmp(d, chain, (size_t)(p->parts * p->m * p->n) * sizeof *d) == 0;
    free(chain);
    return same;
}

/* The root mean square over a sample of D. Each error is relative to its sum and the root of its squared products. */
static double error_of(const product *p, const float *d)
{
    enum { SIDE = 32 };
    double total = 0;
    for (int i = 0; i < SIDE * SIDE * p->parts; i++) {
        const int64_t row = i % SIDE * p->m / SIDE, column = i / SIDE % SIDE * p->n / SIDE, part = i / SIDE / SIDE;
        const float *a = p->a + row * p->k * p->parts, *b = p->b + column * p->k * p->parts;
        double sum = 0, squares = 0;
        for (int64_t l = 0; l < p->k * p->parts; l++) {
            const double term = (double)a[l] * b[l ^ part] * (p->parts == 2 && !part && l % 2 ? -1 : 1);
            sum += term;
            squares += term * term;
        }
        total += pow((d[(row + column * p->m) * p->parts + part] - sum) / (fabs(sum) + sqrt(squares)), 2);
    }
    return sqrt(total / (SIDE * SIDE * p->parts));
}

/* cuBLAS is at its most accurate where it splits k, and FP32 where k is short. */
static const struct {
    int parts;
    int64_t m, n, k;
} shapes[] = {
    { 1, 32, 32, 256 },      { 1, 256, 256, 256 }, { 1, 2048, 2048, 256 }, { 1, 128, 128, 1024 },
    { 1, 2048, 2048, 2048 }, { 1, 32, 32, 65536 }, { 1, 128, 128, 65536 }, { 2, 256, 256, 256 },
    { 2, 1024, 1024, 1024 }, { 2, 32, 32, 65536 },
};

START_TEST(error_is_within_twice_that_of_cublas)
{
    int faults = 0;

    REQUIRE(bench_gpu_open());
    for (int i = 0; i < TEST_COUNT(shapes) * DATA_KINDS; i++) {
        const int row = i / DATA_KINDS;
        product p = make_product(shapes[row].parts, shapes[row].m, shapes[row].n, shapes[row].k, i % DATA_KINDS);
        float *ours = multiply(&p, SPLIT, NULL), *theirs = multiply(&p, "cublas/gemm_ex", NULL);
        const double our_error = error_of(&p, ours), their_error = error_of(&p, theirs);
        const bool fell_back = is_plain_fp32(&p, ours), is_faulty = fell_back || !(our_error <= 2 * their_error);
        if (is_faulty)
            fprintf(stderr, "shape %d, data %d: an error of %.3g beside %.3g%s\n", row, i % DATA_KINDS, our_error,
                    their_error, fell_back ? ", and not on the tensor cores" : "");
        faults += is_faulty;
        free(ours);
        free(theirs);
        destroy_product(&p);
    }
    ck_assert_int_eq(faults, 0);
}
END_TEST

/* Every row of A and every column of B is a value with all 24 bits, times a power of two, at one place along k. */
static const struct {
    int a_exponent, b_exponent;
} corners[] = { { 0, 0 }, { -60, -60 }, { 60, 60 }, { 126, -103 }, { -103, 126 }, { -103, -17 }, { 126, -6 } };

static int count_inexact(int a_exponent, int b_exponent, bool a_is_full)
{
    enum { SIDE = 256 };
    product p = make_product(1, SIDE, SIDE, SIDE, POSITIVE);
    float *full = a_is_full ? p.a : p.b, *diagonal = a_is_full ? p.b : p.a;
    for (int i = 0; i < SIDE * SIDE; i++) {
        full[i] = ldexpf(1 + fminf(full[i], 1 - FLT_EPSILON), a_is_full ? a_exponent : b_exponent);
        diagonal[i] = i % (SIDE + 1) ? 0 : ldexpf(1, a_is_full ? b_exponent : a_exponent);
    }
    float *d = multiply(&p, SPLIT, NULL);
    int inexact = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        inexact += d[i] != full[a_is_full ? i % SIDE * SIDE + i / SIDE : i] * diagonal[0];
    free(d);
    destroy_product(&p);
    return inexact;
}

START_TEST(pieces_hold_every_bit_to_the_ends_of_their_range)
{
    REQUIRE(bench_gpu_open());
    for (int i = 0; i < 2 * TEST_COUNT(corners); i++) {
        const int inexact = count_inexact(corners[i / 2].a_exponent, corners[i / 2].b_exponent, i % 2);
        ck_assert_msg(inexact == 0, "corner %d, side %d: %d values are inexact", i / 2, i % 2, inexact);
    }
}
END_TEST

/* Two elements that meet, among normal values. */
static const struct {
    const char *name;
    float one, other;
} specials[] = {
    { "infinity", INFINITY, 1 },
    { "infinity by zero", -INFINITY, 0 },
    { "NaN", NAN, 1 },
    { "the largest float", FLT_MAX, 0x1p-10F },
    { "a product that overflows", 0x1p70F, 0x1p70F },
    { "the smallest subnormal", FLT_TRUE_MIN, 0x1p100F },
    { "a low piece that is subnormal", 0x1.000002p-110F, 1 },
    { "a subnormal product", 0x1.8p-75F, 0x1p-74F },
};

/* Passes add up in another order than one chain does, so there only the finite values may differ, and by little. */
static bool agree(const product *p, const float *one, const float *other)
{
    for (int64_t i = 0; i < p->parts * p->m * p->n; i++)
        if (!(one[i] == other[i] || (isnan(one[i]) && isnan(other[i])) ||
              fabsf(one[i] - other[i]) / (100 + fabsf(other[i])) < 1e-5F))
            return false;
    return true;
}

START_TEST(special_values_come_out_as_in_fp32)
{
    REQUIRE(bench_gpu_open());
    for (int i = 0; i < 4 * TEST_COUNT(specials); i++) {
        const int parts = 1 + i % 2, in_b = i / 2 % 2, row = i / 4;
        product p = make_product(parts, 150, 70, 333, NORMAL);
        const int64_t from_end = 1 + (int64_t)row * 41 * parts;
        p.a[parts * p.m * p.k - from_end] = in_b ? specials[row].other : specials[row].one;
        p.b[parts * p.n * p.k - from_end] = in_b ? specials[row].one : specials[row].other;
        float *whole = multiply(&p, SPLIT, NULL), *in_passes = multiply(&p, SPLIT, "passes=3");
        ck_assert_msg(is_plain_fp32(&p, whole), "%s, variant %d", specials[row].name, i % 4);
        ck_assert_msg(agree(&p, in_passes, whole), "%s, variant %d, in passes", specials[row].name, i % 4);
        free(whole);
        free(in_passes);
        destroy_product(&p);
    }
}
END_TEST

Suite *split_suite(void)
{
    Suite *suite = suite_create("split");
    TCase *tcase = test_case(suite, "split");
    const bool is_hopper = test_gpu_sm() == 90;
    test_add_if(is_hopper, "a GPU of SM 90", tcase, error_is_within_twice_that_of_cublas, 1);
    test_add_if(is_hopper, "a GPU of SM 90", tcase, pieces_hold_every_bit_to_the_ends_of_their_range, 1);
    test_add_if(is_hopper, "a GPU of SM 90", tcase, special_values_come_out_as_in_fp32, 1);
    return suite;
}
