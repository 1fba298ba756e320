#include "bench/conformance/verify.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAP_ROWS = 12, MAP_COLUMNS = 64 };

typedef struct mismatches {
    int64_t wrong, wrong_matrices, last_matrix;
    int64_t cell_rows, cell_columns;
    int64_t cells[MAP_ROWS][MAP_COLUMNS]; /* the wrong values in each block of the first wrong matrix */
    char first[256];
} mismatches;

static void count_wrong(mismatches *t, int output, int64_t batch, int64_t row, int64_t column, int part,
                        bench_expected expected, double got)
{
    if (t->wrong++ == 0)
        snprintf(t->first, sizeof t->first,
                 "%s%s(%" PRId64 ", %" PRId64 ") of matrix %" PRId64 " is %.9g, not %.9g to within %.3g",
                 part ? "Im " : "", bench_tensor_name(output), row, column, batch, got, expected.value, expected.bound);
    t->wrong_matrices += batch != t->last_matrix;
    t->last_matrix = batch;
    t->cells[row / t->cell_rows][column / t->cell_columns] += t->wrong_matrices == 1;
}

/* The products of cases are not symmetric, so a mirrored D, which is real, may hold either of two values. */
static bool is_mirror_image(const bench_image *image, const bench_values *values, const bench_epilogue *epilogue,
                            int64_t batch, int64_t row, int64_t column, double got)
{
    const int64_t first = batch * image->test->problem.m, other_row = column, other_column = row;
    if (image->test->problem.fill != GEMMUX_FILL_MIRRORED)
        return false;
    const bench_sum *sum =
        &values->sums[values->column_lines[first + other_column]][values->row_lines[first + other_row]];
    return bench_accepts(&values->accuracy,
                         bench_expect_at(&values->accuracy, epilogue, sum, GEMMUX_D, other_row, other_column, 0), got);
}

static void verify_matrix(const bench_image *image, const bench_values *values, int64_t batch, const char *before,
                          char *after, mismatches *t)
{
    const int64_t m = image->test->problem.m, n = image->test->problem.n;
    const bench_epilogue epilogue = bench_epilogue_of(&image->operands, batch);
    const bench_matrix d = bench_operands_matrix(&image->operands, GEMMUX_D, batch);
    const uint8_t *row_lines = values->row_lines + batch * m;

    for (int64_t i = 0; i < n * d.parts; i++) {
        const int64_t column = i / d.parts;
        const int part = (int)(i % d.parts);
        const bench_sum *sums = values->sums[values->column_lines[batch * n + column]];
        /* Where only the sum varies, bits that were right for a line are right for each row that has it. */
        uint64_t right[BENCH_A_LINES], known = 0;

        for (int64_t row = 0; row < m; row++) {
            const int64_t at = d.origin[part] + bench_matrix_locate(&d, row, column);
            const int line = row_lines[row];
            uint64_t bits = 0;

            if (!bench_is_in_fill(image->test->problem.fill, row, column))
                continue;
            bench_copy_part(&bits, after + at, d.part_size);
            if (!(known >> line & 1) || bits != right[line]) {
                const bench_expected expected =
                    bench_expect_at(&values->accuracy, &epilogue, &sums[line], GEMMUX_D, row, column, part);
                const double got = d.sign[part] * bench_number_load(d.part, after + at);

                if (!bench_accepts(&values->accuracy, expected, got)) {
                    if (!is_mirror_image(image, values, &epilogue, batch, row, column, got))
                        count_wrong(t, GEMMUX_D, batch, row, column, part, expected, got);
                } else if (!epilogue.varies) {
                    right[line] = bits;
                    known |= UINT64_C(1) << line;
                }
            }
            bench_copy_part(after + at, before + at, d.part_size);
        }
    }
}

/* A product, or the gate of one. */
typedef struct side {
    bench_operands operands;
    double *storage;     /* for a row of A, and then the columns of B */
    bench_line *columns; /* of B */
} side;

static void load_columns(side *s, int64_t batch, bench_interval columns)
{
    for (int64_t j = columns.first; j < columns.end; j++)
        s->columns[j] =
            bench_line_load(&s->operands, GEMMUX_B, batch, j, s->storage + (j + 1) * 2 * s->operands.problem.k);
}

/* One matrix of an output that has D's shape. */
typedef struct output {
    int tensor;
    bench_matrix matrix;
    bench_accuracy accuracy;
} output;

static int find_outputs(const bench_operands *operands, const bench_accuracy *accuracy, int64_t batch,
                        output found[BENCH_TENSORS])
{
    int count = 0;

    for (int tensor = 0; tensor < BENCH_TENSORS; tensor++) {
        if (tensor != GEMMUX_D_SUM && bench_is_output(operands, tensor)) {
            const bench_matrix matrix = bench_operands_matrix(operands, tensor, batch);
            found[count++] = (output){ tensor, matrix, bench_accuracy_in(accuracy, matrix.part) };
        }
    }
    return count;
}

/* Comes before D's elements are put back. */
static void verify_d_sum(const bench_operands *operands, const bench_accuracy *of_d, int64_t batch, const char *before,
                         char *after, mismatches *t)
{
    if (!bench_is_output(operands, GEMMUX_D_SUM))
        return;
    const bench_matrix sums = bench_operands_matrix(operands, GEMMUX_D_SUM, batch);
    const bench_accuracy accuracy = bench_accuracy_in(of_d, sums.part);

    for (int64_t entry = 0; entry < sums.place->rows * sums.place->columns; entry++) {
        const int64_t row = entry % sums.place->rows, column = entry / sums.place->rows;
        const int64_t at = sums.origin[0] + bench_matrix_locate(&sums, row, column);
        const bench_expected expected =
            bench_expect_d_sum(&accuracy, operands, batch, entry, after + operands->places[GEMMUX_D].begin);
        const double got = bench_number_load(sums.part, after + at);

        if (!bench_accepts(&accuracy, expected, got))
            count_wrong(t, GEMMUX_D_SUM, batch, row, column, 0, expected, got);
        bench_copy_part(after + at, before + at, sums.part_size);
    }
}

/* The same as verify_matrix, for factors that are not made of lines. */
static void verify_elements(side *sides, int count, const bench_accuracy *accuracy, int64_t batch, const char *before,
                            char *after, mismatches *t)
{
    const bench_operands *operands = &sides[0].operands;
    const bench_interval rows = bench_operands_part(operands, GEMMUX_DIM_M, batch);
    const bench_interval columns = bench_operands_part(operands, GEMMUX_DIM_N, batch);
    output outputs[BENCH_TENSORS];
    const output *const end = outputs + find_outputs(operands, accuracy, batch, outputs);
    bench_epilogue epilogues[2];
    bench_line lines[2];
    bench_sum sums[2];

    for (int i = 0; i < count; i++) {
        epilogues[i] = bench_epilogue_of(&sides[i].operands, batch);
        load_columns(&sides[i], batch, columns);
    }
    for (int64_t row = rows.first; row < rows.end && columns.first < columns.end; row++) {
        for (int i = 0; i < count; i++)
            lines[i] = bench_line_load(&sides[i].operands, GEMMUX_A, batch, row, sides[i].storage);
        for (int64_t column = columns.first; column < columns.end; column++) {
            if (!bench_is_in_fill(operands->problem.fill, row, column))
                continue;
            for (int i = 0; i < count; i++)
                sums[i] = bench_sum_products(accuracy, lines[i], sides[i].columns[column]);
            for (const output *each = outputs; each < end; each++) {
                const bench_matrix *d = &each->matrix;
                for (int part = 0; part < d->parts; part++) {
                    const int64_t at = d->origin[part] + bench_matrix_locate(d, row, column);
                    const bench_expected expected =
                        bench_expect_at(&each->accuracy, epilogues, sums, each->tensor, row, column, part);
                    const double got = d->sign[part] * bench_number_load(d->part, after + at);
                    if (!bench_accepts(&each->accuracy, expected, got))
                        count_wrong(t, each->tensor, batch, row, column, part, expected, got);
                    bench_copy_part(after + at, before + at, d->part_size);
                }
            }
        }
    }
}

static bool verify_all_elements(const bench_image *image, const bench_accuracy *accuracy, const char *before,
                                char *after, mismatches *t)
{
    const gemmux_problem *p = &image->test->problem;
    const size_t count = p->gated ? 2 : 1, n = (size_t)p->n, room = (n + 1) * 2 * (size_t)p->k;
    double *storage = bench_allocate(count * room, sizeof *storage);
    bench_line *lines = bench_allocate(count * n, sizeof *lines);
    const bool ok = storage && lines;

    if (ok) {
        side sides[] = { { image->operands, storage, lines },
                         { bench_operands_of_gate(&image->operands), storage + room, lines + n } };
        for (int64_t batch = 0; batch < gemmux_problem_batches(p); batch++) {
            verify_d_sum(&image->operands, accuracy, batch, before, after, t);
            verify_elements(sides, (int)count, accuracy, batch, before, after, t);
        }
    }
    free(storage);
    free(lines);
    return ok;
}

/* The smallest power of two that cuts `extent` into at most `cells`, so that cells line up with tiles. */
static int64_t cell_size(int64_t extent, int cells)
{
    int64_t size = 1;
    while (size * cells < extent)
        size *= 2;
    return size;
}

static int64_t cell_extent(int64_t extent, int64_t size, int64_t cell)
{
    return extent - cell * size < size ? extent - cell * size : size;
}

static bool report_wrong(const mismatches *t, const gemmux_problem *p, int parts)
{
    char map[MAP_ROWS * (MAP_COLUMNS + 8) + 1], *next = map;

    for (int64_t i = 0; i * t->cell_rows < p->m; i++) {
        next = stpcpy(next, "\n      ");
        for (int64_t j = 0; j * t->cell_columns < p->n; j++) {
            const int64_t all = parts * cell_extent(p->m, t->cell_rows, i) * cell_extent(p->n, t->cell_columns, j);
            *next++ = (char)(t->cells[i][j] == 0 ? '.' : 2 * t->cells[i][j] > all ? '#' : '+');
        }
    }
    *next = '\0';
    return bench_fail("%s\n    %" PRId64 " of %" PRId64 " values are wrong, in %" PRId64 " of %" PRId64
                      " matrices. That matrix in blocks of %" PRId64 " x %" PRId64 " (# most wrong, + some):%s",
                      t->first, t->wrong, parts * p->m * p->n * gemmux_problem_batches(p), t->wrong_matrices,
                      gemmux_problem_batches(p), t->cell_rows, t->cell_columns, map);
}

/* Says in words which tensor a byte of the image is nearest to. */
static void name_byte(const bench_image *image, size_t byte, char *text, size_t size)
{
    const int64_t at = (int64_t)byte;
    int64_t nearest = at - (int64_t)image->first;

    snprintf(text, size, "%lld bytes past the end of the workspace", (long long)nearest);
    for (int tensor = 0; tensor < BENCH_TENSORS; tensor++) {
        const bench_place *place = &image->operands.places[tensor];
        const int64_t distance = at < place->begin ? place->begin - at : at >= place->end ? at - place->end : -1;

        if (place->operand.type == GEMMUX_NO_TYPE || distance >= nearest)
            continue;
        const int later = place->origin[1] > place->origin[0];
        const int plane = gemmux_type_is_planar(place->operand.type) && (at >= place->origin[later] ? later : !later);
        nearest = distance;
        snprintf(text, size, "at element offset %lld of %s%s",
                 (long long)floor(8.0 * (double)(at - place->origin[plane]) / gemmux_type_bits(place->operand.type)),
                 plane ? "the imaginary plane of " : "", bench_tensor_name(tensor));
    }
}

static bool report_stray(const bench_image *image, const char *before, const char *after)
{
    size_t changed = 0, first = 0;
    char where[128];

    for (size_t i = image->operands.size; i-- > image->first;) {
        changed += before[i] != after[i];
        first = before[i] != after[i] ? i : first;
    }
    name_byte(image, first, where, sizeof where);
    return bench_fail("a stray write changed %zu bytes outside D's elements, the first %s", changed, where);
}

bool bench_verify(const bench_image *image, const bench_values *values, const char *before, char *after)
{
    const gemmux_problem *p = &image->test->problem;
    mismatches t = { .last_matrix = -1,
                     .cell_rows = cell_size(p->m, MAP_ROWS),
                     .cell_columns = cell_size(p->n, MAP_COLUMNS) };

    for (int64_t batch = 0; bench_has_lines(p) && batch < gemmux_problem_batches(p); batch++)
        verify_matrix(image, values, batch, before, after, &t);
    if (!bench_has_lines(p) && !verify_all_elements(image, &values->accuracy, before, after, &t))
        return false;
    if (t.wrong)
        return report_wrong(&t, p, values->accuracy.parts);
    return memcmp(before + image->first, after + image->first, image->operands.size - image->first) == 0 ||
           report_stray(image, before, after);
}
