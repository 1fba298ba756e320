#include "bench/reference/sample.h"

#include "core/problem/training.h"

#include <inttypes.h>
#include <stdlib.h>

/* A deep product gets fewer rows and columns, so that gathering them stays quick. */
enum { GATHERED_VALUES = 1 << 21, FEWEST_LINES = 3 };

bench_picks bench_pick(int64_t extent, int64_t most, bench_random *random)
{
    bench_picks picks = { .count = (int)(extent < most ? extent : most) };

    for (int i = 1; i < picks.count - 1; i++) {
        const int64_t first = extent * i / picks.count, width = extent * (i + 1) / picks.count - first;
        picks.index[i] = first + (int64_t)(bench_random_next(random) % (uint64_t)width);
    }
    picks.index[picks.count - 1] = extent - 1;
    return picks;
}

static bench_picks pick_within(bench_interval part, int64_t most, bench_random *random)
{
    bench_picks picks = part.first < part.end ? bench_pick(part.end - part.first, most, random) : (bench_picks){ 0 };

    for (int i = 0; i < picks.count; i++)
        picks.index[i] += part.first;
    return picks;
}

static void sum_matrix(bench_sample *sample, const bench_operands *operands, int side, int matrix, double *values)
{
    const bench_accuracy accuracy = bench_accuracy_of(&operands->problem, BENCH_BOUNDED);
    const int64_t batch = sample->matrices.index[matrix], room = 2 * operands->problem.k;
    bench_line columns[BENCH_SAMPLE_COLUMNS];

    for (int j = 0; j < sample->columns[matrix].count; j++)
        columns[j] =
            bench_line_load(operands, GEMMUX_B, batch, sample->columns[matrix].index[j], values + (j + 1) * room);
    for (int i = 0; i < sample->rows[matrix].count; i++) {
        const bench_line row = bench_line_load(operands, GEMMUX_A, batch, sample->rows[matrix].index[i], values);
        for (int j = 0; j < sample->columns[matrix].count; j++)
            sample->sums[matrix][j][i][side] = bench_sum_products(&accuracy, row, columns[j]);
    }
}

bool bench_sample_create(bench_sample *sample, const bench_operands *operands)
{
    const gemmux_problem *problem = &operands->problem;
    const int64_t lines = FEWEST_LINES + GATHERED_VALUES / (problem->k + 1);
    const int64_t most_columns = lines < BENCH_SAMPLE_COLUMNS ? lines : BENCH_SAMPLE_COLUMNS;
    bench_random random = { 2 };

    sample->operands = operands;
    sample->matrices = bench_pick(problem->batch[0], BENCH_SAMPLE_MATRICES, &random);
    for (int matrix = 0; matrix < sample->matrices.count; matrix++) {
        const int64_t batch = sample->matrices.index[matrix];
        sample->columns[matrix] =
            pick_within(bench_operands_part(operands, GEMMUX_DIM_N, batch), most_columns, &random);
        sample->rows[matrix] = pick_within(bench_operands_part(operands, GEMMUX_DIM_M, batch),
                                           lines < BENCH_SAMPLE_ROWS ? lines : BENCH_SAMPLE_ROWS, &random);
        if (problem->fill == GEMMUX_FILL_MIRRORED)
            sample->rows[matrix] = sample->columns[matrix];
    }

    double *values = bench_allocate((size_t)(most_columns + 1) * 2 * (size_t)problem->k, sizeof *values);
    if (!values)
        return false;
    const bench_operands gate = bench_operands_of_gate(operands);
    for (int matrix = 0; matrix < sample->matrices.count; matrix++) {
        sum_matrix(sample, operands, 0, matrix, values);
        if (problem->gated)
            sum_matrix(sample, &gate, 1, matrix, values);
    }
    free(values);
    return true;
}

/* The reading of one output after a run. */
typedef struct reading {
    const bench_sample *sample;
    const bench_buffer *buffer;
    void *stream;
    int output;
    bench_accuracy accuracy;
} reading;

static bool check_element(const reading *from, int64_t batch, int64_t row, int64_t column, int part,
                          bench_expected expected, const char *stored)
{
    const double got = bench_number_load(from->accuracy.part, stored);

    return bench_accepts(&from->accuracy, expected, got) ||
           bench_fail("wrong result: %s%s(%" PRId64 ", %" PRId64 ") of matrix %" PRId64
                      " is %.9g, not %.9g to within %.3g",
                      part ? "Im " : "", bench_tensor_name(from->output), row, column, batch, got, expected.value,
                      expected.bound);
}

/* `values` has one part of each element of the column. */
static bool check_column(const reading *from, int matrix, int j, int part, const char *values)
{
    const bench_sample *sample = from->sample;
    const int64_t batch = sample->matrices.index[matrix], column = sample->columns[matrix].index[j];
    const int64_t size = gemmux_type_size(sample->operands->places[from->output].operand.type);
    const bench_operands gate = bench_operands_of_gate(sample->operands);
    const bench_epilogue epilogues[] = { bench_epilogue_of(sample->operands, batch), bench_epilogue_of(&gate, batch) };

    for (int i = 0; i < sample->rows[matrix].count; i++) {
        const int64_t row = sample->rows[matrix].index[i];
        const bench_expected expected =
            bench_expect_at(&from->accuracy, epilogues, sample->sums[matrix][j][i], from->output, row, column, part);

        /* These products are not symmetric, so a mirrored D may hold either of two values. */
        const int64_t other_row = column, other_column = row;
        if (sample->operands->problem.fill == GEMMUX_FILL_MIRRORED &&
            bench_accepts(&from->accuracy,
                          bench_expect_at(&from->accuracy, epilogues, sample->sums[matrix][i][j], from->output,
                                          other_row, other_column, part),
                          bench_number_load(from->accuracy.part, values + row * size)))
            continue;
        if (bench_is_in_fill(sample->operands->problem.fill, row, column) &&
            !check_element(from, batch, row, column, part, expected, values + row * size))
            return false;
    }
    return true;
}

static bool check_columns(const reading *from)
{
    const bench_sample *sample = from->sample;
    const gemmux_type type = sample->operands->places[from->output].operand.type;
    const size_t length = (size_t)((sample->operands->problem.m - 1) * gemmux_type_size(type) + bench_part_size(type));
    char *values = bench_allocate(length, 1);
    bool ok = values != NULL;

    for (int matrix = 0; matrix < sample->matrices.count; matrix++) {
        const bench_matrix d = bench_operands_matrix(sample->operands, from->output, sample->matrices.index[matrix]);
        for (int j = 0; j < sample->columns[matrix].count; j++) {
            const int64_t column = bench_matrix_locate(&d, 0, sample->columns[matrix].index[j]);
            for (int part = 0; ok && part < d.parts; part++)
                ok = bench_buffer_read(from->buffer, (size_t)(d.origin[part] + column), values, length, from->stream) &&
                     check_column(from, matrix, j, part, values);
        }
    }
    free(values);
    return ok;
}

static bool check_d_sum(const reading *from)
{
    const bench_sample *sample = from->sample;
    const bench_place *d = &sample->operands->places[GEMMUX_D];
    const bool by_rows = gemmux_d_sum_axis(&sample->operands->problem) == GEMMUX_PER_ROW;
    const size_t size = sample->operands->problem.summed ? 1 : (size_t)(d->end - d->begin);
    char *d_bytes = bench_allocate(size, 1);
    bool ok = d_bytes && bench_buffer_read(from->buffer, (size_t)d->begin, d_bytes, size, from->stream);

    for (int matrix = 0; matrix < sample->matrices.count; matrix++) {
        const int64_t batch = sample->matrices.index[matrix];
        const bench_matrix sums = bench_operands_matrix(sample->operands, GEMMUX_D_SUM, batch);
        const bench_picks *entries = by_rows ? &sample->rows[matrix] : &sample->columns[matrix];

        for (int i = 0; ok && i < entries->count; i++) {
            const int64_t entry = entries->index[i], row = by_rows ? entry : 0, column = by_rows ? 0 : entry;
            const bench_expected expected =
                bench_expect_d_sum(&from->accuracy, sample->operands, batch, entry, d_bytes);
            bench_stored stored;
            ok = bench_buffer_read(from->buffer, (size_t)(sums.origin[0] + bench_matrix_locate(&sums, row, column)),
                                   &stored, (size_t)sums.part_size, from->stream) &&
                 check_element(from, batch, row, column, 0, expected, (const char *)&stored);
        }
    }
    free(d_bytes);
    return ok;
}

bool bench_sample_check(const bench_sample *sample, const bench_buffer *buffer, bool vendor, void *stream)
{
    const gemmux_problem *p = &sample->operands->problem;
    const bench_accuracy accuracy = bench_accuracy_of(p, !p->b.type ? BENCH_EXACT
                                                         : vendor   ? BENCH_VENDOR
                                                                    : BENCH_BOUNDED);

    for (int output = 0; output < BENCH_TENSORS; output++) {
        if (!bench_is_output(sample->operands, output))
            continue;
        const gemmux_type part = gemmux_type_real(sample->operands->places[output].operand.type);
        const reading from = { sample, buffer, stream, output, bench_accuracy_in(&accuracy, part) };
        if (!(output == GEMMUX_D_SUM ? check_d_sum(&from) : check_columns(&from)))
            return false;
    }
    return true;
}
