/* A triangular D. The conformance suite has its layouts, types and epilogues. */
#include "tests/dispatcher/support/resident.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

START_TEST(upper_triangle_of_a_row_major_gram_matrix)
{
    resident_start(_i);
    resident *x = resident_create(GEMMUX_F64, 2, 2, 1, 0), *d = resident_create(GEMMUX_F64, 2, 2, 1, NAN);
    gemmux_matmul_options options = gemmux_matmul_defaults();
    memcpy(x->values, (double[]){ 1, 2, 3, 4 }, 4 * sizeof(double));
    d->values[2] = 7;
    options.fill = GEMMUX_FILL_UPPER;
    assert_ok(gemmux_matmul(NULL, resident_view(x), resident_transpose(x), resident_view(d), &options, NULL));
    for (int i = 0; i < 4; i++)
        resident_expect("D", d, i, 1, ((double[]){ 5, 11, 7, 25 })[i]);
}
END_TEST

START_TEST(other_triangle_stays_past_a_tile)
{
    enum { N = 257, K = 300 };
    resident_start(_i);
    for (int variant = 0; variant < 8; variant++) {
        const bool by_rows = variant & 1;
        resident *x = resident_create(GEMMUX_F32, N, K, 1, 1), *d = resident_create(GEMMUX_F32, N, N, 1, 7);
        gemmux_matmul_options options = gemmux_matmul_defaults();
        options.fill = variant & 2 ? GEMMUX_FILL_LOWER : GEMMUX_FILL_UPPER;
        options.beta.real = variant & 4 ? 2 : 0;
        assert_ok(gemmux_matmul(NULL, resident_view(x), resident_transpose(x),
                                by_rows ? resident_view(d) : resident_transpose(d), &options, NULL));
        const double *got = resident_load(d);
        for (int i = 0; i < N * N; i++) {
            const int row = by_rows ? i / N : i % N, column = by_rows ? i % N : i / N;
            const bool is_filled = options.fill == GEMMUX_FILL_LOWER ? row >= column : row <= column;
            if (got[i] != (is_filled ? K + 7 * options.beta.real : 7))
                ck_abort_msg("variant %d: D(%d, %d) is %g", variant, row, column, got[i]);
        }
    }
}
END_TEST

/* X has three ones in each row, so every sum is exact. The odd variants are mirrored because they ask for it. */
START_TEST(gram_matrix_has_both_triangles)
{
    enum { N = 456, K = 72 };
    resident_start(_i);
    for (int variant = 0; variant < 4; variant++) {
        const bool by_rows = variant & 2;
        resident *x = resident_create(GEMMUX_BF16, by_rows ? N : K, by_rows ? K : N, 1, 0);
        resident *d = resident_create(GEMMUX_BF16, N, N, 1, 7);
        const int row_step = by_rows ? K : 1, step = by_rows ? 1 : N;
        for (int i = 0; i < 3 * N; i++)
            x->values[i / 3 * row_step + i * i % 71 * step] = 1;
        gemmux_matmul_options options = gemmux_matmul_defaults();
        options.fill = variant & 1 ? GEMMUX_FILL_MIRRORED : GEMMUX_FILL_FULL;
        options.beta.real = variant & 1 ? 2 : 0;
        assert_ok(gemmux_matmul(NULL, by_rows ? resident_view(x) : resident_transpose(x),
                                by_rows ? resident_transpose(x) : resident_view(x), resident_view(d), &options, NULL));
        const double *got = resident_load(d);
        for (int i = 0; i < N * N; i++) {
            double sum = 7 * options.beta.real;
            for (int term = 0; term < K; term++)
                sum += x->values[i / N * row_step + term * step] * x->values[i % N * row_step + term * step];
            if (got[i] != sum)
                ck_abort_msg("variant %d: D(%d, %d) is %g, not %g", variant, i / N, i % N, got[i], sum);
        }
    }
}
END_TEST

/* Each column has a page for its part of the lower triangle, and the page before that is unmapped. */
START_TEST(other_triangle_is_not_even_read)
{
    enum { N = 100, K = 5 };
    const int64_t page = sysconf(_SC_PAGESIZE) / (int64_t)sizeof(float), ld = 2 * page - 1;
    float *memory = mmap(NULL, (size_t)(2 * page * N) * sizeof(float), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    gemmux_matmul_options options = gemmux_matmul_defaults();
    gemmux_view d;
    for (int64_t column = 0; column < N; column++)
        ck_assert_int_eq(
            mprotect(memory + (2 * column + 1) * page, (size_t)page * sizeof(float), PROT_READ | PROT_WRITE), 0);
    resident *x = resident_create(GEMMUX_F32, N, K, 1, 1);
    assert_ok(gemmux_view_strided(memory + page, GEMMUX_F32, 2, (int64_t[]){ N, N }, (int64_t[]){ 1, ld }, &d));
    options.fill = GEMMUX_FILL_LOWER;
    options.beta.real = 1;
    options.activation = _i;
    assert_ok(gemmux_matmul(NULL, resident_view(x), resident_transpose(x), &d, &options, NULL));
    for (int64_t column = 0; column < N; column++)
        fixture_expect_all("a column", memory + (2 * column + 1) * page, N - column, K);
}
END_TEST

START_TEST(unknown_fill_is_refused)
{
    gemmux_problem problem = fixture_problem(2, 2, 2);
    gemmux_plan *plan = NULL;
    problem.fill = 4;
    assert_refused("fill", gemmux_plan_create(NULL, &problem, &plan), GEMMUX_ERROR_ARGUMENT, "fill is 4");
    problem = fixture_problem(2, 3, 2);
    problem.fill = GEMMUX_FILL_MIRRORED;
    assert_refused("mirror", gemmux_plan_create(NULL, &problem, &plan), GEMMUX_ERROR_ARGUMENT, "must be square");
}
END_TEST

Suite *fill_suite(void)
{
    Suite *suite = suite_create("fill");
    TCase *tcase = test_case(suite, "fill");
    resident_add(tcase, upper_triangle_of_a_row_major_gram_matrix);
    resident_add(tcase, other_triangle_stays_past_a_tile);
    resident_add(tcase, gram_matrix_has_both_triangles);
    tcase_add_loop_test(tcase, other_triangle_is_not_even_read, GEMMUX_NO_ACTIVATION, GEMMUX_RELU + 1);
    tcase_add_test(tcase, unknown_fill_is_refused);
    return suite;
}
