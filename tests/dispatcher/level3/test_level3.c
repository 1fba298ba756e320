/* The level-3 routines of the native API. */
#include "bench/support/gpu.h"
#include "tests/dispatcher/level3/relay.h"
#include "tests/dispatcher/level3/trial.h"

#include <complex.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { ROWS = GEMMUX_ROW_MAJOR, COLUMNS = GEMMUX_COL_MAJOR, N = GEMMUX_OP_N, T = GEMMUX_OP_T, C = GEMMUX_OP_C };
enum { LEFT = GEMMUX_LEFT, RIGHT = GEMMUX_RIGHT, UPPER = GEMMUX_UPPER, LOWER = GEMMUX_LOWER };
enum { UNIT = GEMMUX_UNIT, NON_UNIT = GEMMUX_NON_UNIT, FIRST_ROUTINE = GEMMUX_GEMMT, ROUTINES = GEMMUX_TRSM + 1 };

static const gemmux_type types[] = { GEMMUX_F32, GEMMUX_F64, GEMMUX_C32, GEMMUX_C64 };

/* ---- Results */

static const struct {
    int64_t order, other; /* of the triangle, and the routine's other size */
    gemmux_scalar alpha, beta;
    int64_t padding;
} shapes[] = {
    { 1, 1, { 2, -1 }, { 3, 1 }, 0 },  { 1, 9, { 1, 0 }, { 0, 0 }, 0 },    { 9, 1, { -1, 2 }, { 1, 0 }, 0 },
    { 0, 3, { 1, 0 }, { 2, 0 }, 0 },   { 3, 0, { 1, 0 }, { 2, -1 }, 1 },   { 3, 0, { 1, 0 }, { 1, 0 }, 0 },
    { 70, 2, { 0, 0 }, { -2, 1 }, 1 }, { 5, 2, { 0, 0 }, { 0, 0 }, 1 },    { 5, 2, { 0, 0 }, { 1, 0 }, 1 },
    { 33, 67, { 2, 1 }, { 0, 0 }, 3 }, { 129, 1, { -2, 0 }, { 1, 0 }, 0 }, { 257, 5, { 1, -2 }, { 2, 3 }, 2 },
};

static void try_shapes(gemmux_routine routine, trial t)
{
    for (int i = 0; i < TEST_COUNT(types) * TEST_COUNT(shapes); i++) {
        const int shape = i / TEST_COUNT(types);
        t.call = (gemmux_routine_call){ routine, types[i % TEST_COUNT(types)], .m = shapes[shape].order,
                                        .n = shapes[shape].other };
        t.alpha = shapes[shape].alpha;
        t.beta = shapes[shape].beta;
        t.padding = shapes[shape].padding;
        trial_run_all_forms(t);
    }
}

/* One thread gets larger diagonal blocks than several. */
START_TEST(every_form_is_right_on_the_cpu)
{
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .threads = 1 });
    try_shapes(_i, (trial){ .ctx = ctx, .memory = GEMMUX_DEVICE_CPU });
    gemmux_context_destroy(ctx);
    trial_run_all_forms(
        (trial){ { _i, GEMMUX_C32, .m = 130, .n = 128 }, { 1, 1 }, { 2, 0 }, 1, .memory = GEMMUX_DEVICE_CPU });
    ctx = fixture_context((gemmux_context_options){ .threads = 4, .workspace_limit = GEMMUX_NO_WORKSPACE });
    trial_run_all_forms(
        (trial){ { _i, GEMMUX_C32, .m = 100, .n = 40 }, { 1, 1 }, { 2, 0 }, 1, ctx, .memory = GEMMUX_DEVICE_CPU });
    gemmux_context_destroy(ctx);
}
END_TEST

static void try_on_gpu(gemmux_routine routine)
{
    test_require(bench_gpu_open());
    trial_run_all_forms((trial){ { routine, GEMMUX_C64, .m = 150, .n = 4 },
                                 { 2, 1 },
                                 { 3, 0 },
                                 1,
                                 .memory = GEMMUX_DEVICE_CUDA,
                                 .is_captured = true });
}

START_TEST(every_form_is_right_on_a_gpu_and_in_a_graph)
{
    for (int routine = FIRST_ROUTINE; routine < ROUTINES; routine++) {
        try_on_gpu(routine);
        try_shapes(routine, (trial){ .memory = GEMMUX_DEVICE_CUDA });
    }
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .workspace_limit = GEMMUX_NO_WORKSPACE });
    try_shapes(GEMMUX_HEMM, (trial){ .ctx = ctx, .memory = GEMMUX_DEVICE_CUDA });
    gemmux_context_destroy(ctx);
}
END_TEST

/* Few enough calls for compute-sanitizer. The order has a short last block. */
START_TEST(each_kind_of_step_is_right_on_a_gpu)
{
    static const gemmux_routine_call calls[] = {
        { GEMMUX_SYRK, .uplo = UPPER, .op_a = N, .n = 75, .k = 5 },
        { GEMMUX_SYMM, .side = LEFT, .uplo = LOWER, .m = 75, .n = 70 },
        { GEMMUX_TRMM, .side = LEFT, .uplo = UPPER, .op_a = N, .diag = NON_UNIT, .m = 75, .n = 70 },
        { GEMMUX_TRMM, .side = RIGHT, .uplo = UPPER, .op_a = T, .diag = UNIT, .m = 70, .n = 75 },
        { GEMMUX_TRSM, .side = LEFT, .uplo = LOWER, .op_a = N, .diag = NON_UNIT, .m = 75, .n = 70 },
        { GEMMUX_TRSM, .side = RIGHT, .uplo = LOWER, .op_a = T, .diag = UNIT, .m = 70, .n = 75 },
    };
    test_require(bench_gpu_open());
    for (int i = 0; i < TEST_COUNT(calls) * TEST_COUNT(types); i++) {
        trial t = { calls[i / TEST_COUNT(types)], { 2, 0 }, { 3, 0 }, 1, .memory = GEMMUX_DEVICE_CUDA };
        t.call.type = types[i % TEST_COUNT(types)];
        t.call.order = COLUMNS;
        trial_run(t);
    }
}
END_TEST

START_TEST(every_form_can_be_captured_on_a_simulated_gpu)
{
    relay_start();
    try_on_gpu(_i);
}
END_TEST

/* Each is cut in another way: into equal blocks, with a last block that is short, and with one that has no partner. */
static const int64_t cut_orders[] = { 65, 256, 300, 520 };

/* Returns the multiply-adds of one whole square. */
static int64_t update_both_triangles(int64_t n, gemmux_context_options options)
{
    const int64_t k = 3;
    relay_start();
    test_require(bench_gpu_open());
    gemmux_context *ctx = fixture_context(options);
    for (int uplo = UPPER; uplo <= LOWER; uplo++)
        trial_run((trial){ { GEMMUX_SYRK, GEMMUX_F32, COLUMNS, .uplo = uplo, .op_a = N, .n = n, .k = k },
                           { 2, 0 },
                           { 3, 0 },
                           .ctx = ctx,
                           .memory = GEMMUX_DEVICE_CUDA });
    gemmux_context_destroy(ctx);
    return n * n * k;
}

START_TEST(triangle_goes_to_the_fast_kernel_with_small_squares_on_its_diagonal)
{
    const int64_t n = cut_orders[_i], square = update_both_triangles(n, (gemmux_context_options){ 0 });
    ck_assert_int_eq(relay_slow_work, 0);
    ck_assert_int_le(relay_fast_work, square + square / n * 64);
}
END_TEST

START_TEST(without_workspace_a_slow_kernel_gets_only_small_blocks)
{
    const int64_t n = cut_orders[_i];
    const int64_t square = update_both_triangles(n, (gemmux_context_options){ .workspace_limit = GEMMUX_NO_WORKSPACE });
    ck_assert_int_le(relay_slow_work / 2, square / n * 64);
    ck_assert_int_eq(relay_fast_work + relay_slow_work / 2, square);
}
END_TEST

/* ---- Offload */

static const struct {
    gemmux_routine_call call;
    gemmux_scalar beta;
    double share; /* of the multiply-adds of the GEMM that stands for it, at least */
} offloaded[] = {
    { { GEMMUX_SYRK, GEMMUX_F64, ROWS, .uplo = UPPER, .op_a = T, .n = 300, .k = 500 }, { 0, 0 }, 1 },
    { { GEMMUX_HERK, GEMMUX_C32, COLUMNS, .uplo = LOWER, .op_a = N, .n = 200, .k = 400 }, { 2, 0 }, 1 },
    { { GEMMUX_GEMMT, GEMMUX_F32, COLUMNS, 0, LOWER, N, T, .n = 2050, .k = 4 }, { 1, 0 }, 0.74 },
    { { GEMMUX_SYMM, GEMMUX_F64, COLUMNS, LEFT, UPPER, .m = 300, .n = 200 }, { 2, 0 }, 0.49 },
    { { GEMMUX_TRSM, GEMMUX_F64, COLUMNS, RIGHT, LOWER, T, 0, UNIT, .m = 200, .n = 300 }, { 0, 0 }, 0.24 },
};

START_TEST(offload_takes_the_products)
{
    const gemmux_routine_call gemm = gemmux_routine_as_gemm(&offloaded[_i].call);
    relay_start();
    relay_add_slow_cpu("slow");
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .kernel = "slow", .offload = 1 });
    trial_run((trial){ offloaded[_i].call, { -1, 0 }, offloaded[_i].beta, 1, ctx, .memory = GEMMUX_DEVICE_CPU });
    ck_assert_double_ge(relay_fast_work, offloaded[_i].share * gemm.m * gemm.n * gemm.k);
    gemmux_context_destroy(ctx);
}
END_TEST

START_TEST(what_offload_leaves_runs_on_the_cpu)
{
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .offload = 1 });
    trial_run((trial){ offloaded[_i].call, { -1, 0 }, offloaded[_i].beta, 1, ctx, .memory = GEMMUX_DEVICE_CPU });
    gemmux_context_destroy(ctx);
}
END_TEST

/* ---- Single values */

START_TEST(row_major_upper_triangle_is_the_one_written)
{
    const double a[] = { 1, 2, 3, 4 }, wanted[] = { 5, 11, 7, 25 };
    double by_syrk[] = { NAN, NAN, 7, NAN }, by_gemmt[] = { NAN, NAN, 7, NAN };
    assert_ok(gemmux_dsyrk(NULL, ROWS, UPPER, N, 2, 2, 1, a, 2, 0, by_syrk, 2, NULL));
    assert_ok(gemmux_dgemmt(NULL, ROWS, UPPER, N, T, 2, 2, 1, a, 2, a, 2, 0, by_gemmt, 2, NULL));
    for (int i = 0; i < TEST_COUNT(wanted); i++)
        ck_assert_msg(by_syrk[i] == wanted[i] && by_gemmt[i] == wanted[i], "%d: %g, %g", i, by_syrk[i], by_gemmt[i]);
}
END_TEST

START_TEST(hermitian_diagonal_becomes_real)
{
    double complex a = 1 + 2 * I, c = 1 + 5 * I;
    assert_ok(gemmux_zherk(NULL, COLUMNS, LOWER, N, 1, 1, 1, &a, 1, 1, &c, 1, NULL));
    ck_assert(c == 6);
    a = 0.1 + 0.7 * I; /* whose fused products do not cancel */
    assert_ok(gemmux_zherk(NULL, COLUMNS, LOWER, N, 1, 1, 1, &a, 1, 0, &c, 1, NULL));
    ck_assert(cimag(c) == 0);
}
END_TEST

START_TEST(conjugated_input_may_be_read_only)
{
    const double complex a = 3 + 4 * I, one = 1, zero = 0;
    double complex c, *b = mmap(NULL, sizeof *b, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *b = 1 + 2 * I;
    ck_assert_int_eq(mprotect(b, sizeof *b, PROT_READ), 0);
    assert_ok(gemmux_zgemmt(NULL, COLUMNS, UPPER, N, C, 1, 1, &one, &a, 1, b, 1, &zero, &c, 1, NULL));
    ck_assert(c == 11 - 2 * I);
}
END_TEST

START_TEST(solve_heeds_its_diagonal)
{
    double b[] = { 1, 5 };
    assert_ok(gemmux_dtrsm(NULL, ROWS, LEFT, LOWER, N, UNIT, 2, 1, 1, (double[]){ NAN, NAN, 2, NAN }, 2, b, 1, NULL));
    ck_assert(b[0] == 1 && b[1] == 3);
    for (int op = N; op <= T; op++) {
        b[0] = 0;
        assert_ok(gemmux_dtrsm(NULL, COLUMNS, LEFT, LOWER, op, NON_UNIT, 1, 1, 1, &(double){ 0 }, 1, b, 1, NULL));
        ck_assert_double_nan(b[0]);
    }
}
END_TEST

/* The reciprocal of the first, and the squared modulus of the second, would overflow. */
START_TEST(solve_divides_by_tiny_and_huge_numbers)
{
    const double tiny = 0x1p-1070;
    const double complex huge = CMPLX(0x1p600, -0x1p601), one = 1;
    double b = 3 * tiny;
    double complex z = 3 * huge;
    assert_ok(gemmux_dtrsm(NULL, COLUMNS, LEFT, LOWER, N, NON_UNIT, 1, 1, 1, &tiny, 1, &b, 1, NULL));
    assert_ok(gemmux_ztrsm(NULL, COLUMNS, LEFT, LOWER, N, NON_UNIT, 1, 1, &one, &huge, 1, &z, 1, NULL));
    ck_assert(b == 3 && z == 3);
}
END_TEST

/* The zeros of the other triangle would turn it into NaNs. Programs may trap on the flags. */
START_TEST(infinity_in_the_last_row_stays_there)
{
    const double a[] = { 2, 1, NAN, 2 };
    double product[] = { 1, INFINITY }, solution[] = { 1, INFINITY };
    feclearexcept(FE_ALL_EXCEPT);
    assert_ok(gemmux_dtrmm(NULL, COLUMNS, LEFT, LOWER, N, NON_UNIT, 2, 1, 1, a, 2, product, 2, NULL));
    assert_ok(gemmux_dtrsm(NULL, COLUMNS, LEFT, LOWER, N, NON_UNIT, 2, 1, 1, a, 2, solution, 2, NULL));
    ck_assert_int_eq(fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW), 0);
    ck_assert(product[0] == 2 && product[1] == INFINITY && solution[0] == 0.5 && solution[1] == INFINITY);
}
END_TEST

/* The Cholesky factor of a Gaussian kernel matrix, as a Gaussian process has it. Multiplying by the inverses of its
 * diagonal blocks would leave hundreds of times the residual. */
START_TEST(solve_has_a_small_residual_on_an_ill_conditioned_factor)
{
    enum { ORDER = 300, SIDES = 5 };
    static double factor[ORDER][ORDER], b[ORDER][SIDES], x[ORDER][SIDES];
    for (int i = 0; i < ORDER; i++) {
        for (int j = 0; j <= i; j++) {
            long double rest = exp(-pow((i - j) / 40.0, 2)) + (i == j ? 1e-12 : 0);
            for (int l = 0; l < j; l++)
                rest -= (long double)factor[i][l] * factor[j][l];
            factor[i][j] = (double)(i == j ? sqrtl(rest) : rest / factor[j][j]);
        }
        for (int j = 0; j < SIDES; j++)
            x[i][j] = b[i][j] = cos(i / (25.0 + j));
    }
    assert_ok(gemmux_dtrsm(NULL, ROWS, LEFT, LOWER, N, NON_UNIT, ORDER, SIDES, 1, *factor, ORDER, *x, SIDES, NULL));
    for (int at = 0; at < ORDER * SIDES; at++) {
        const int i = at / SIDES, j = at % SIDES;
        long double residual = b[i][j], magnitude = 0;
        for (int l = 0; l <= i; l++) {
            residual -= (long double)factor[i][l] * x[l][j];
            magnitude += fabs(factor[i][l] * x[l][j]);
        }
        ck_assert_msg(fabsl(residual) <= 16 * DBL_EPSILON * magnitude, "row %d: %Lg of %Lg", i, residual, magnitude);
    }
}
END_TEST

/* ---- Refusals */

static double memory[3][32];

#define SYRK GEMMUX_SYRK, GEMMUX_F64
#define SYMM GEMMUX_SYMM, GEMMUX_F64
#define TRSM GEMMUX_TRSM, GEMMUX_F64
#define MATRICES .a = memory[0], .b = memory[1], .c = memory[2]

/* After the routine come order, side, uplo, op_a, op_b, diag, m, n, k, lda, ldb and ldc. */
static const struct {
    gemmux_routine_call call;
    const char *message;
} refusals[] = {
    { { SYRK, 0, 0, LOWER, N, 0, 0, 0, 2, 2, 2, 0, 2, MATRICES },
      "order is 0, which is not a gemmux_order (argument 1 " },
    { { SYRK, ROWS, 0, 'L', N, 0, 0, 0, -2, 2, 2, 0, 2, MATRICES },
      "uplo is 76, which is not a gemmux_uplo (argument 2 " },
    { { SYRK, ROWS, 0, LOWER, 0, 0, 0, 0, 2, 2, 2, 0, 2, MATRICES }, "op is 0, which is not a gemmux_op (argument 3 " },
    { { SYRK, ROWS, 0, LOWER, N, 0, 0, 0, -1, 2, 2, 0, 2, MATRICES },
      "n is -1, but must not be negative (argument 4 " },
    { { SYRK, ROWS, 0, LOWER, N, 0, 0, 0, 2, 3, 2, 0, 2, MATRICES }, "lda is 2, but must be at least 3 (argument 8 " },
    { { SYRK, ROWS, 0, LOWER, N, 0, 0, 0, 0, 0, 1, 0, 0, MATRICES }, "at least 1 (argument 11 of cblas_dsyrk)" },
    { { GEMMUX_SYRK, GEMMUX_C64, ROWS, 0, LOWER, C, 0, 0, 0, 2, 2, 2, 0, 2, MATRICES },
      "a symmetric C needs _N or _T" },
    { { GEMMUX_HERK, GEMMUX_C64, ROWS, 0, LOWER, T, 0, 0, 0, 2, 2, 2, 0, 2, MATRICES }, "(argument 3 of cblas_zherk)" },
    { { GEMMUX_HER2K, GEMMUX_C32, COLUMNS, 0, LOWER, C, 0, 0, 0, 2, 3, 3, 2, 2, MATRICES },
      "ldb is 2, but must be at least 3 (argument 10 " },
    { { GEMMUX_GEMMT, GEMMUX_F32, COLUMNS, 0, LOWER, N, 7, 0, 0, 2, 2, 2, 2, 2, MATRICES },
      "op_b is 7, which is not a gemmux_op (argument 4 " },
    { { SYMM, COLUMNS, 0, LOWER, 0, 0, 0, 2, 3, 0, 3, 2, 2, MATRICES },
      "side is 0, which is not a gemmux_side (argument 2 " },
    { { SYMM, COLUMNS, RIGHT, LOWER, 0, 0, 0, 2, 3, 0, 2, 2, 2, MATRICES },
      "lda is 2, but must be at least 3 (argument 8 " },
    { { SYMM, ROWS, LEFT, LOWER, 0, 0, 0, 2, 3, 0, 2, 3, 2, MATRICES },
      "ldc is 2, but must be at least 3 (argument 13 " },
    { { TRSM, COLUMNS, LEFT, LOWER, N, 0, 1, 2, 3, 0, 2, 2, 0, MATRICES },
      "diag is 1, which is not a gemmux_diag (argument 5 " },
    { { TRSM, ROWS, RIGHT, LOWER, T, 0, UNIT, 2, 3, 0, 3, 2, 0, MATRICES },
      "ldb is 2, but must be at least 3 (argument 12 " },
    { { TRSM, ROWS, RIGHT, LOWER, T, 0, UNIT, 2, 2, 0, 2, 2, 0, .b = memory[1] }, "a is NULL (argument 9 " },
    { { TRSM, ROWS, RIGHT, LOWER, T, 0, UNIT, 2, 2, 0, 2, 2, 0, .a = memory[0] }, "b is NULL (argument 11 " },
    { { TRSM, ROWS, RIGHT, LOWER, T, 0, UNIT, 2, 2, 0, 2, 2, 0, .a = memory[1] + 3, .b = memory[1] },
      "a overlaps the output" },
    { { SYMM, ROWS, RIGHT, LOWER, 0, 0, 0, 2, 2, 0, 2, 2, 2, .a = memory[0], .b = memory[2], .c = memory[2] + 3 },
      "b overlaps the output" },
    { { SYRK, ROWS, 0, LOWER, N, 0, 0, 0, 2, 2, 2, 0, 2, .a = memory[0], .c = (char *)memory[2] + 4 },
      "c is not aligned" },
    { { SYRK, ROWS, 0, LOWER, N, 0, 0, 0, 2, 2, INT64_MAX, 0, 2, MATRICES }, "span more than" },
};

START_TEST(refused_call_names_and_numbers_its_argument_and_writes_nothing)
{
    static const double scalar[] = { 1.5000001, 2 }; /* not 0 or 1 in any type */
    gemmux_routine_call call = refusals[_i].call;
    double before[3][32];
    call.alpha = call.beta = scalar;
    memcpy(before, memset(memory, 0x3F, sizeof memory), sizeof before);
    assert_refused(refusals[_i].message, trial_call(NULL, &call, NULL), GEMMUX_ERROR_ARGUMENT, refusals[_i].message);
    ck_assert_mem_eq(memory, before, sizeof before);
}
END_TEST

START_TEST(missing_scalar_is_refused)
{
    const double *a = memory[0];
    assert_refused("alpha", gemmux_ztrmm(NULL, ROWS, LEFT, LOWER, N, UNIT, 1, 1, NULL, a, 1, memory[1], 1, NULL),
                   GEMMUX_ERROR_ARGUMENT, "alpha is NULL");
    assert_refused("beta", gemmux_zsyrk(NULL, ROWS, LOWER, N, 1, 1, a, a, 1, NULL, memory[1], 1, NULL),
                   GEMMUX_ERROR_ARGUMENT, "beta is NULL");
}
END_TEST

/* As in LAPACK, where the rows of the two alternate in memory. */
START_TEST(triangle_and_output_may_be_parts_of_one_matrix)
{
    double matrix[2][3] = { { 2, NAN, 4 }, { 1, 4, 10 } };
    assert_ok(gemmux_dtrsm(NULL, ROWS, LEFT, LOWER, N, NON_UNIT, 2, 1, 1, *matrix, 3, *matrix + 2, 3, NULL));
    ck_assert(matrix[0][2] == 2 && matrix[1][2] == 2);
}
END_TEST

/* The rule declines only the largest product, which comes when half of B would have been solved for. */
START_TEST(call_is_refused_before_its_first_step)
{
    enum { ORDER = 512 };
    const char *rules = "{ \"rules\": [{ \"name\": \"deep\", \"when\": { \"k\": 256 }, \"use\": \"decline\" }] }";
    gemmux_context *ctx = fixture_context((gemmux_context_options){ .config = test_write_file("rules.json", rules) });
    float *a = fixture_floats((int64_t)ORDER * ORDER, 2), *b = fixture_floats(ORDER, 7);
    assert_refused("trsm", gemmux_strsm(ctx, COLUMNS, LEFT, LOWER, N, NON_UNIT, ORDER, 1, 1, a, ORDER, b, ORDER, NULL),
                   GEMMUX_ERROR_DECLINED, "\"deep\"");
    fixture_expect_all("B", b, ORDER, 7);
    gemmux_context_destroy(ctx);
}
END_TEST

START_TEST(missing_kernel_is_named)
{
    double a = 2, b = 7;
    relay_add_slow_cpu("triangular"); /* which hides the real one */
    assert_refused("trsm", gemmux_dtrsm(NULL, COLUMNS, LEFT, LOWER, N, NON_UNIT, 1, 1, 1, &a, 1, &b, 1, NULL),
                   GEMMUX_ERROR_UNSUPPORTED, "no kernel takes the diagonal blocks of a triangle of f64");
    ck_assert(b == 7);
}
END_TEST

START_TEST(matrices_on_host_and_device_are_refused)
{
    double b = 7;
    void *a = NULL;
    relay_start();
    test_require(bench_gpu_open() && bench_gpu_allocate(sizeof b, &a));
    assert_refused("trmm", gemmux_dtrmm(NULL, COLUMNS, RIGHT, LOWER, N, NON_UNIT, 1, 1, 1, a, 1, &b, 1, NULL),
                   GEMMUX_ERROR_ARGUMENT, "b is in host memory, but a is in device memory");
    bench_gpu_free(a);
}
END_TEST

START_TEST(every_routine_shows_in_the_trace)
{
    static const char *const names[] = { "zgemmt", "zsyrk", "zherk", "zsyr2k", "zher2k",
                                         "zsymm",  "zhemm", "ztrmm", "ztrsm" };
    setenv("GEMMUX_TRACE", test_temp_path("trace.csv"), 1);
    for (int i = 0; i < TEST_COUNT(names); i++) {
        trial_run_all_forms(
            (trial){ { FIRST_ROUTINE + i, GEMMUX_C64, .m = 3, .n = 2 }, { 1, 0 }, .memory = GEMMUX_DEVICE_CPU });
        test_assert_contains(names[i], test_read_file(test_temp_path("trace.csv"), NULL),
                             test_format(",level3/%s\n", names[i]));
    }
}
END_TEST

Suite *level3_suite(void)
{
    Suite *suite = suite_create("level3");
    TCase *results = test_case(suite, "results"), *simulated = test_case(suite, "simulated");
    TCase *values = test_case(suite, "values"), *refused = test_case(suite, "refusals");
    tcase_add_loop_test(results, every_form_is_right_on_the_cpu, FIRST_ROUTINE, ROUTINES);
    test_add_gpu(test_case(suite, "gpu"), every_form_is_right_on_a_gpu_and_in_a_graph);
    test_add_gpu(test_case(suite, "once"), each_kind_of_step_is_right_on_a_gpu);
    test_add_table(results, what_offload_leaves_runs_on_the_cpu, offloaded);
    tcase_add_loop_test(simulated, every_form_can_be_captured_on_a_simulated_gpu, FIRST_ROUTINE, ROUTINES);
    test_add_table(simulated, triangle_goes_to_the_fast_kernel_with_small_squares_on_its_diagonal, cut_orders);
    test_add_table(simulated, without_workspace_a_slow_kernel_gets_only_small_blocks, cut_orders);
    test_add_table(simulated, offload_takes_the_products, offloaded);
    tcase_add_test(values, row_major_upper_triangle_is_the_one_written);
    tcase_add_test(values, hermitian_diagonal_becomes_real);
    tcase_add_test(values, conjugated_input_may_be_read_only);
    tcase_add_test(values, solve_heeds_its_diagonal);
    tcase_add_test(values, solve_divides_by_tiny_and_huge_numbers);
    tcase_add_test(values, infinity_in_the_last_row_stays_there);
    tcase_add_test(values, solve_has_a_small_residual_on_an_ill_conditioned_factor);
    tcase_add_test(values, triangle_and_output_may_be_parts_of_one_matrix);
    tcase_add_test(values, every_routine_shows_in_the_trace);
    test_add_table(refused, refused_call_names_and_numbers_its_argument_and_writes_nothing, refusals);
    tcase_add_test(refused, missing_scalar_is_refused);
    tcase_add_test(refused, call_is_refused_before_its_first_step);
    tcase_add_test(refused, missing_kernel_is_named);
    tcase_add_test(refused, matrices_on_host_and_device_are_refused);
    return suite;
}
