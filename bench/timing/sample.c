#include "bench/timing/sample.h"

#include "bench/support/random.h"

#include <inttypes.h>
#include <stdlib.h>

/* A deep product gets fewer rows and columns, so that gathering them stays quick. */
enum { GATHERED_VALUES = 1 << 21, FEWEST_LINES = 3 };

/* Both ends, and one index from each of equal stretches between them. */
static bench_picks pick(int64_t extent, int64_t most, bench_random *random)
{
    bench_picks picks = { .count = (int)(extent < most ? extent : most) };

    for (int i = 1; i < picks.count - 1; i++) {
        const int64_t first = extent * i / picks.count, width = extent * (i + 1) / picks.count - first;
        picks.index[i] = first + (int64_t)(bench_random_next(random) % (uint64_t)width);
    }
    picks.index[picks.count - 1] = extent - 1;
    return picks;
}

/* Reads a row of A or a column of B into `values`, which has room for two parts. */
static bench_line gather(const bench_operands *operands, bench_role role, int64_t batch, int64_t index, double *values)
{
    const int64_t k = operands->problem.k;
    const bool complex = gemmux_type_is_complex(operands->regions[role].operand.type);
    const bench_line line = { { values, complex ? values + k : NULL } };

    for (int part = 0; part <= complex; part++)
        for (int64_t i = 0; i < k; i++)
            line.part[part][i] = role == BENCH_A ? bench_operands_value(operands, role, batch, index, i, part)
                                                 : bench_operands_value(operands, role, batch, i, index, part);
    return line;
}

static void sum_matrix(bench_sample *sample, const bench_operands *operands, int matrix, double *values)
{
    const int64_t batch = sample->matrices.index[matrix], room = 2 * operands->problem.k;
    bench_line columns[BENCH_SAMPLE_COLUMNS];

    for (int j = 0; j < sample->columns.count; j++)
        columns[j] = gather(operands, BENCH_B, batch, sample->columns.index[j], values + (j + 1) * room);
    for (int i = 0; i < sample->rows.count; i++) {
        const bench_line row = gather(operands, BENCH_A, batch, sample->rows.index[i], values);
        for (int j = 0; j < sample->columns.count; j++)
            for (int vendor = 0; vendor < 2; vendor++)
                sample->sums[vendor][matrix][j][i] = bench_sum_products(&sample->accuracy[vendor], row, columns[j]);
    }
}

bool bench_sample_create(bench_sample *sample, const bench_operands *operands)
{
    const gemmux_problem *problem = &operands->problem;
    const bool is_copy = operands->row->op == GEMMUX_OPERATION_COPY;
    const int64_t lines = FEWEST_LINES + GATHERED_VALUES / (problem->k + 1);
    bench_random random = { 2 };

    sample->matrices = pick(problem->batch[0], BENCH_SAMPLE_MATRICES, &random);
    sample->columns = pick(problem->n, lines < BENCH_SAMPLE_COLUMNS ? lines : BENCH_SAMPLE_COLUMNS, &random);
    sample->rows = pick(problem->m, lines < BENCH_SAMPLE_ROWS ? lines : BENCH_SAMPLE_ROWS, &random);
    sample->accuracy[0] = bench_accuracy_of(problem, is_copy ? BENCH_EXACT : BENCH_BOUNDED);
    sample->accuracy[1] = bench_accuracy_of(problem, is_copy ? BENCH_EXACT : BENCH_VENDOR);

    double *values = bench_allocate((size_t)(sample->columns.count + 1) * 2 * (size_t)problem->k, sizeof *values);
    if (!values)
        return false;
    for (int matrix = 0; matrix < sample->matrices.count; matrix++)
        sum_matrix(sample, operands, matrix, values);
    free(values);
    return true;
}

/* `values` has room for a column of D. */
static bool check_column(const bench_sample *sample, const bench_operands *operands, bool vendor, int matrix, int j,
                         int part, char *values)
{
    const bench_accuracy *accuracy = &sample->accuracy[vendor];
    const int64_t batch = sample->matrices.index[matrix], column = sample->columns.index[j];
    const int64_t size = gemmux_type_size(operands->problem.d.type);
    const size_t length = (size_t)((operands->problem.m - 1) * size + gemmux_type_size(accuracy->part));
    const bool is_copy = operands->row->op == GEMMUX_OPERATION_COPY;

    if (!bench_buffer_read(&operands->run->operands, bench_operands_locate(operands, BENCH_D, batch, 0, column, part),
                           values, length, operands->run->stream))
        return false;
    for (int i = 0; i < sample->rows.count; i++) {
        const int64_t row = sample->rows.index[i];
        /* A copy is an empty product, with A as C and a beta of 1. */
        bench_terms terms = { .alpha = { 1, 0 }, .beta = { is_copy ? 1 : operands->row->beta, 0 } };

        for (int p = 0; p < 2; p++) {
            terms.c[p] = bench_operands_value(operands, is_copy ? BENCH_A : BENCH_D, batch, row, column, p);
            terms.bias[p] = bench_operands_value(operands, BENCH_BIAS, batch, row, column, p);
        }
        for (bench_role scale = BENCH_SCALE_A; scale <= BENCH_SCALE_B; scale++)
            if (operands->regions[scale].set_size)
                terms.alpha.real *= bench_operands_value(operands, scale, batch, row, column, 0);
        const bench_expected expected = bench_expect(accuracy, &sample->sums[vendor][matrix][j][i], &terms, part);
        const double got = bench_number_load(accuracy->part, values + row * size);
        if (!bench_accepts(accuracy, expected, got))
            return bench_fail("wrong result: %s(%" PRId64 ", %" PRId64 ") of matrix %" PRId64
                              " is %.9g, not %.9g to within %.3g",
                              part ? "Im D" : "D", row, column, batch, got, expected.value, expected.bound);
    }
    return true;
}

bool bench_sample_check(const bench_sample *sample, const bench_operands *operands, bool vendor)
{
    char *values = bench_allocate((size_t)operands->problem.m, (size_t)gemmux_type_size(operands->problem.d.type));
    bool ok = values != NULL;

    for (int matrix = 0; matrix < sample->matrices.count; matrix++)
        for (int j = 0; j < sample->columns.count; j++)
            for (int part = 0; ok && part < sample->accuracy[0].parts; part++)
                ok = check_column(sample, operands, vendor, matrix, j, part, values);
    free(values);
    return ok;
}
