/* The BLAS-like calls, on the CPU. */
#include "tests/dispatcher/support/fixtures.h"

#include <complex.h>
#include <math.h>

enum { ROW = GEMMUX_ROW_MAJOR, COL = GEMMUX_COL_MAJOR, N = GEMMUX_OP_N, T = GEMMUX_OP_T, C = GEMMUX_OP_C };
enum { ROOM = 256, LD = 7, STRIDE = 64, BATCH = 3 };

static double complex element(const double complex *matrix, gemmux_order order, gemmux_op op, int64_t row,
                              int64_t column)
{
    const double complex value = (order == COL) == (op == N) ? matrix[row + LD * column] : matrix[row * LD + column];
    return op == C ? conj(value) : value;
}

/* _i counts through both orders and all nine pairs of ops. Sizes of 1 leave strides free, and so are the hard ones. */
START_TEST(every_order_and_op_means_what_blas_means)
{
    const gemmux_order order = ROW + _i % 2;
    const gemmux_op op_a = N + _i / 2 % 3, op_b = N + _i / 6;
    const double complex alpha = 2 + I, beta = 1 - I;
    for (int ones = 0; ones < 8; ones++) {
        const int64_t m = ones & 1 ? 1 : 3, n = ones & 2 ? 1 : 4, k = ones & 4 ? 1 : 5;
        double complex a[ROOM], b[ROOM], c[ROOM], expected[ROOM];
        for (int i = 0; i < ROOM; i++) {
            a[i] = CMPLX(fixture_random(5) - 2, fixture_random(5) - 2);
            b[i] = CMPLX(fixture_random(5) - 2, fixture_random(5) - 2);
            c[i] = expected[i] = CMPLX(i, 1);
        }
        for (int64_t i = 0; i < m * n * BATCH; i++) {
            const int64_t row = i % m, column = i / m % n, batch = i / m / n;
            double complex sum = 0,
                           *out = &expected[STRIDE * batch + (order == COL ? row + LD * column : row * LD + column)];
            for (int64_t l = 0; l < k; l++)
                sum += element(a + STRIDE * batch, order, op_a, row, l) * element(b, order, op_b, l, column);
            *out = alpha * sum + beta * *out;
        }
        assert_ok(gemmux_zgemm_batched(NULL, order, op_a, op_b, m, n, k, &alpha, a, LD, STRIDE, b, LD, 0, &beta, c, LD,
                                       STRIDE, BATCH, NULL));
        for (int i = 0; i < ROOM; i++)
            if (c[i] != expected[i])
                ck_abort_msg("%dx%dx%d: element %d is wrong", (int)m, (int)n, (int)k, i);
    }
}
END_TEST

START_TEST(each_precision_has_its_call)
{
    float s = 1;
    double d = 1;
    float complex c[2] = { 1, 1 };
    double complex z = 1;
    int32_t i = 1;
    assert_ok(gemmux_sgemm(NULL, COL, N, C, 1, 1, 1, 2, &(float){ 3 }, 1, &(float){ 5 }, 1, 7, &s, 1, NULL));
    assert_ok(gemmux_dgemm(NULL, ROW, T, N, 1, 1, 1, 2, &(double){ 3 }, 1, &(double){ 5 }, 1, 7, &d, 1, NULL));
    assert_ok(gemmux_cgemm(NULL, COL, C, N, 1, 1, 1, &(float complex){ 2 * I }, &(float complex){ 3 * I }, 1,
                           &(float complex){ 5 }, 1, &(float complex){ 7 * I }, c, 1, NULL));
    assert_ok(gemmux_zgemm(NULL, COL, N, N, 1, 1, 1, &(double complex){ 2 * I }, &(double complex){ 3 * I }, 1,
                           &(double complex){ 5 }, 1, &(double complex){ 7 * I }, &z, 1, NULL));
    assert_ok(gemmux_gemm(NULL, COL, N, N, GEMMUX_I8, GEMMUX_I32, 1, 1, 1, 2, &(int8_t){ 3 }, 1, &(int8_t){ -5 }, 1, 7,
                          &i, 1, NULL));
    ck_assert(s == 37 && d == 37 && c[0] == 30 + 7 * I && c[1] == 1 && z == -30 + 7 * I && i == -23);
}
END_TEST

/* Each row is a call of 2 x 3 x 4. */
static const struct {
    const char *blames;
    gemmux_order order;
    gemmux_op op_a;
    int64_t m, lda, ldb, ldc, stride_c, batch;
} calls[] = {
    { NULL, ROW, N, 2, 4, 3, 3, 0, 1 },
    { NULL, ROW, T, 2, 2, 3, 3, 0, 1 },
    { NULL, COL, N, 2, 2, 4, 4, 2, 2 },
    { "lda is 3", ROW, N, 2, 3, 3, 3, 0, 1 },
    { "ldb is 2", ROW, N, 2, 4, 2, 3, 0, 1 },
    { "ldc is 2", ROW, N, 2, 4, 3, 2, 0, 1 },
    { "lda is 0", COL, N, 0, 0, 4, 1, 0, 1 },
    { "order is 0", 0, N, 2, 4, 4, 4, 0, 1 },
    { "op_a is 78", COL, 'N', 2, 4, 4, 4, 0, 1 },
    { "m is -1", COL, N, -1, 4, 4, 4, 0, 1 },
    { "batch is -1", COL, N, 2, 4, 4, 4, 0, -1 },
    { "stride_c is 0", COL, N, 2, 4, 4, 4, 0, 2 },
    { "overlaps itself", COL, N, 2, 4, 4, 4, 1, 2 },
    { "strides of a span", COL, N, 2, INT64_MAX, 4, 4, 0, 1 },
};

START_TEST(refused_call_names_the_argument_and_leaves_c_alone)
{
    float *ones = fixture_floats(ROOM, 1), *c = fixture_floats(ROOM, 7);
    const gemmux_status status =
        gemmux_sgemm_batched(NULL, calls[_i].order, calls[_i].op_a, N, calls[_i].m, 3, 4, 1, ones, calls[_i].lda, 0,
                             ones, calls[_i].ldb, 0, 0, c, calls[_i].ldc, calls[_i].stride_c, calls[_i].batch, NULL);
    if (calls[_i].blames) {
        assert_refused(calls[_i].blames, status, GEMMUX_ERROR_ARGUMENT, calls[_i].blames);
        fixture_expect_all(calls[_i].blames, c, ROOM, 7);
    } else {
        assert_ok(status);
        fixture_expect_all("accepted", c, 6, 4);
    }
}
END_TEST

enum { NOWHERE = -1 };

/* Byte offsets into one array, for matrices of 4 x 4 floats. */
static const struct {
    const char *blames;
    int a, b, c;
} addresses[] = {
    { "a is NULL", NOWHERE, 0, 64 },    { "b is NULL", 0, NOWHERE, 64 },    { "c is NULL", 0, 0, NOWHERE },
    { "a is aligned to 2", 2, 0, 128 }, { "c is aligned to 1", 0, 0, 129 }, { "overlaps a", 60, 256, 0 },
    { "overlaps b", 256, 0, 0 },
};

START_TEST(bad_address_is_named_in_either_order)
{
    float *floats = fixture_floats(ROOM, 7);
    const int offsets[] = { addresses[_i].a, addresses[_i].b, addresses[_i].c };
    void *at[3];
    for (int i = 0; i < 3; i++)
        at[i] = offsets[i] == NOWHERE ? NULL : (char *)floats + offsets[i];
    for (gemmux_order order = ROW; order <= COL; order++)
        assert_refused(addresses[_i].blames,
                       gemmux_sgemm(NULL, order, N, N, 4, 4, 4, 1, at[0], 4, at[1], 4, 0, at[2], 4, NULL),
                       GEMMUX_ERROR_ARGUMENT, addresses[_i].blames);
    fixture_expect_all(addresses[_i].blames, floats, ROOM, 7);
}
END_TEST

START_TEST(bad_types_and_scalars_are_named)
{
    double in[2] = { 0 }, out[2] = { 0 };
    assert_refused("in", gemmux_gemm(NULL, COL, N, N, 99, GEMMUX_F32, 1, 1, 1, 1, in, 1, in, 1, 0, out, 1, NULL),
                   GEMMUX_ERROR_ARGUMENT, "in is 99");
    assert_refused(
        "out", gemmux_gemm(NULL, COL, N, N, GEMMUX_C32, GEMMUX_PLANAR_F32, 1, 1, 1, 1, in, 1, in, 1, 0, out, 1, NULL),
        GEMMUX_ERROR_ARGUMENT, "out is planar_f32");
    assert_refused("alpha",
                   gemmux_gemm(NULL, COL, N, N, GEMMUX_I8, GEMMUX_I32, 1, 1, 1, 0.5, in, 1, in, 1, 0, out, 1, NULL),
                   GEMMUX_ERROR_ARGUMENT, "alpha is 0.5");
    assert_refused("beta", gemmux_zgemm(NULL, COL, N, N, 1, 1, 1, in, in, 1, in, 1, NULL, out, 1, NULL),
                   GEMMUX_ERROR_ARGUMENT, "beta is NULL");
}
END_TEST

START_TEST(what_is_not_needed_is_not_touched)
{
    assert_ok(gemmux_sgemm(NULL, COL, N, N, 0, 4, 4, 1, NULL, 1, NULL, 4, 0, NULL, 1, NULL));
    assert_ok(gemmux_sgemm(NULL, ROW, N, N, 4, 0, 4, 1, NULL, 4, NULL, 1, 0, NULL, 1, NULL));
    assert_ok(gemmux_sgemm_batched(NULL, COL, N, N, 4, 4, 4, 1, NULL, 4, 0, NULL, 4, 0, 0, NULL, 4, 0, 0, NULL));

    float *c = fixture_floats(20, NAN);
    assert_ok(gemmux_sgemm(NULL, COL, N, N, 5, 4, 0, 1, NULL, 5, NULL, 1, 0, c, 5, NULL));
    fixture_expect_all("k = 0", c, 20, 0);
    c = fixture_floats(20, 3);
    assert_ok(gemmux_sgemm(NULL, ROW, N, N, 5, 4, 9, 0, NULL, 9, NULL, 4, 2, c, 4, NULL));
    fixture_expect_all("alpha = 0", c, 20, 6);

    const uint32_t signalling_nan = 0x7F800001;
    memcpy(c, &signalling_nan, sizeof *c);
    assert_ok(gemmux_sgemm(NULL, COL, N, N, 5, 4, 9, 0, NULL, 5, NULL, 9, 1, c, 5, NULL));
    ck_assert(memcmp(c, &signalling_nan, sizeof *c) == 0);
}
END_TEST

START_TEST(lu_step_updates_a_block_of_its_own_matrix)
{
    float *matrix = fixture_floats(64, 1);
    assert_ok(gemmux_sgemm(NULL, COL, N, N, 6, 6, 2, -1, matrix + 2, 8, matrix + 16, 8, 1, matrix + 18, 8, NULL));
    for (int i = 0; i < 64; i++)
        ck_assert(matrix[i] == (i % 8 >= 2 && i / 8 >= 2 ? -1 : 1));
}
END_TEST

/* The matrices lie in no order, are aligned to no more than their type, and B is the same for all. */
START_TEST(pointers_reach_each_matrix_in_either_order)
{
    static const int places[BATCH] = { 129, 1, 66 };
    for (gemmux_order order = ROW; order <= COL; order++) {
        float *values = fixture_floats(ROOM, 0), *by_pointers = fixture_floats(ROOM, 7),
              *singly = fixture_floats(ROOM, 7);
        const float *a[BATCH], *b[BATCH];
        float *c[BATCH];
        for (int i = 0; i < ROOM; i++)
            values[i] = (float)fixture_random(9);
        for (int i = 0; i < BATCH; i++) {
            a[i] = values + places[i];
            b[i] = values + 3;
            c[i] = by_pointers + places[i];
            assert_ok(
                gemmux_sgemm(NULL, order, T, N, 3, 4, 5, 2, a[i], LD, b[i], LD, -1, singly + places[i], LD, NULL));
        }
        assert_ok(gemmux_sgemm_pointers(NULL, order, T, N, 3, 4, 5, 2, a, LD, b, LD, -1, c, LD, BATCH, NULL));
        ck_assert_mem_eq(by_pointers, singly, ROOM * sizeof(float));
    }
}
END_TEST

START_TEST(each_precision_has_its_call_by_pointers)
{
    double d = 1;
    float complex c = 1;
    double complex z = 1;
    int32_t i = 1;
#define IN(type, value)                                                                                                \
    (const void *[])                                                                                                   \
    {                                                                                                                  \
        &(type)                                                                                                        \
        {                                                                                                              \
            value                                                                                                      \
        }                                                                                                              \
    }
    assert_ok(gemmux_dgemm_pointers(NULL, ROW, T, N, 1, 1, 1, 2, (const double *[]){ &(double){ 3 } }, 1,
                                    (const double *[]){ &(double){ 5 } }, 1, 7, (double *[]){ &d }, 1, 1, NULL));
    assert_ok(gemmux_cgemm_pointers(NULL, COL, C, N, 1, 1, 1, &(float complex){ 2 * I }, IN(float complex, 3 * I), 1,
                                    IN(float complex, 5), 1, &(float complex){ 7 * I }, (void *[]){ &c }, 1, 1, NULL));
    assert_ok(gemmux_zgemm_pointers(NULL, COL, N, N, 1, 1, 1, &(double complex){ 2 * I }, IN(double complex, 3 * I), 1,
                                    IN(double complex, 5), 1, &(double complex){ 7 * I }, (void *[]){ &z }, 1, 1,
                                    NULL));
    assert_ok(gemmux_gemm_pointers(NULL, COL, N, N, GEMMUX_I8, GEMMUX_I32, 1, 1, 1, 2, IN(int8_t, 3), 1, IN(int8_t, -5),
                                   1, 7, (void *[]){ &i }, 1, 1, NULL));
#undef IN
    ck_assert(d == 37 && c == 30 + 7 * I && z == -30 + 7 * I && i == -23);
    assert_refused(
        "a", gemmux_dgemm_pointers(NULL, COL, N, N, 1, 1, 1, 1, NULL, 1, NULL, 1, 0, (double *[]){ &d }, 1, 1, NULL),
        GEMMUX_ERROR_ARGUMENT, "a is NULL");
    assert_ok(gemmux_dgemm_pointers(NULL, COL, N, N, 1, 1, 1, 1, NULL, 1, NULL, 1, 0, NULL, 1, 0, NULL));
}
END_TEST

static const struct {
    gemmux_type in, out;
    const char *message;
} combinations[] = {
    { GEMMUX_F32, GEMMUX_C32, "f32 x f32 -> c32 is not supported: the operands must be all real or all complex" },
    { GEMMUX_I32, GEMMUX_I32, "i32 x i32 -> i32 is not supported: i32 is not an input type" },
    { GEMMUX_E4M3, GEMMUX_I32, "e4m3 x e4m3 -> i32 is not supported: i32 output needs i8 input" },
};

START_TEST(unsupported_combination_is_named_every_time)
{
    const double in[2] = { 0 };
    double out[2] = { 0 };
    for (int call = 0; call < 2; call++)
        assert_refused("types",
                       gemmux_gemm(NULL, COL, N, N, combinations[_i].in, combinations[_i].out, 1, 1, 1, 1, in, 1, in, 1,
                                   0, out, 1, NULL),
                       GEMMUX_ERROR_UNSUPPORTED, combinations[_i].message);
}
END_TEST

/* A call is remembered by its signature, which leaves out the addresses and the scalars' values. */
START_TEST(repeated_call_is_still_checked)
{
    const int8_t in[16] __attribute__((aligned(16))) = { 1 };
    int32_t out[4] __attribute__((aligned(16))) = { 0 };
#define CALL(alpha, a, beta, c)                                                                                        \
    gemmux_gemm(NULL, COL, N, N, GEMMUX_I8, GEMMUX_I32, 1, 1, 1, alpha, a, 1, in, 1, beta, c, 1, NULL)
    assert_ok(CALL(2, in, 3, out));
    assert_refused("alpha", CALL(0.5, in, 3, out), GEMMUX_ERROR_ARGUMENT, "alpha is 0.5");
    assert_refused("a", CALL(2, NULL, 3, out), GEMMUX_ERROR_ARGUMENT, "a is NULL");
    assert_refused("c", CALL(2, in, 3, NULL), GEMMUX_ERROR_ARGUMENT, "c is NULL");
    assert_refused("overlap", CALL(2, out, 3, out), GEMMUX_ERROR_ARGUMENT, "overlaps a");
    assert_ok(CALL(0, NULL, 5, out));
    assert_ok(CALL(4, in, 7, out));
#undef CALL
    ck_assert_int_eq(out[0], 4 + 7 * 5 * 2);
}
END_TEST

Suite *blas_calls_suite(void)
{
    Suite *suite = suite_create("blas_calls");
    TCase *tcase = test_case(suite, "blas_calls");
    tcase_add_loop_test(tcase, every_order_and_op_means_what_blas_means, 0, 18);
    tcase_add_test(tcase, each_precision_has_its_call);
    test_add_table(tcase, refused_call_names_the_argument_and_leaves_c_alone, calls);
    test_add_table(tcase, bad_address_is_named_in_either_order, addresses);
    tcase_add_test(tcase, bad_types_and_scalars_are_named);
    tcase_add_test(tcase, what_is_not_needed_is_not_touched);
    tcase_add_test(tcase, lu_step_updates_a_block_of_its_own_matrix);
    tcase_add_test(tcase, pointers_reach_each_matrix_in_either_order);
    tcase_add_test(tcase, each_precision_has_its_call_by_pointers);
    test_add_table(tcase, unsupported_combination_is_named_every_time, combinations);
    tcase_add_test(tcase, repeated_call_is_still_checked);
    return suite;
}
