#include "bench/workload/row.h"

#include "core/problem/tensors.h"
#include "core/text/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_ALIGN = 256, MAX_FIELDS = 320, ABSENT = -1 };

/* No operand's size in bytes can overflow below this. */
static const double max_elements = 0x1p48;

_Static_assert((int)GEMMUX_COLUMNS <= BENCH_MAX_COLUMNS, "a set of columns needs more bits");

int bench_column_find(const char *name)
{
    for (int i = 0; i < GEMMUX_COLUMNS; i++)
        if (gemmux_same_name(name, gemmux_columns[i].name))
            return i;
    return -1;
}

static bool parse_real(const char *cell, double *value)
{
    char text[GEMMUX_NUMBER_SIZE], *end = NULL;

    if (snprintf(text, sizeof text, "%s", cell) >= GEMMUX_NUMBER_SIZE)
        return false;
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    *value = strtod(text, &end);
    return *end == '\0' && isfinite(*value);
}

/* Working out the fields' names takes far longer than comparing them. An empty name ends the list. */
static gemmux_field fields[MAX_FIELDS + 1];

static void list_fields(void)
{
    for (int i = 0; i < MAX_FIELDS && gemmux_field_at(i, &fields[i]);)
        i++;
}

static const gemmux_field *find_field(const char *name, size_t length)
{
    static pthread_once_t listed = PTHREAD_ONCE_INIT;

    pthread_once(&listed, list_fields);
    for (const gemmux_field *field = fields; *field->name; field++)
        if (strncmp(field->name, name, length) == 0 && field->name[length] == '\0')
            return field;
    return NULL;
}

/* False unless the text is settings of fields, separated by spaces. */
static bool apply_more(const char *text, gemmux_problem *problem)
{
    while (*(text += strspn(text, " "))) {
        const size_t length = strcspn(text, "= ");
        const gemmux_field *field = find_field(text, length);
        char *end = NULL;

        if (!field || text[length] != '=')
            return false;
        errno = 0;
        const int64_t value = strtoll(text + length + 1, &end, 10);
        if (errno || end == text + length + 1 || (*end && *end != ' ') || !gemmux_field_set(field, problem, value))
            return false;
        text = end;
    }
    return true;
}

static bool parse_choice(const char *cell, const gemmux_column *column, int32_t *choice)
{
    const char *const *choices = column->choices;

    if (column->offset == offsetof(bench_row, device) && gemmux_same_name(cell, "gpu"))
        cell = "cuda";
    if ((column->offset == offsetof(bench_row, invariant) || column->offset == offsetof(bench_row, dropin)) &&
        (strcmp(cell, "0") == 0 || strcmp(cell, "1") == 0))
        cell = choices[*cell - '0'];
    for (*choice = 0; choices[*choice]; ++*choice)
        if (gemmux_same_name(cell, choices[*choice]))
            return true;
    return false;
}

static bool parse_side(const char **text, int32_t *side)
{
    char *end = NULL;
    const long long value = isdigit((unsigned char)**text) ? strtoll(*text, &end, 10) : -1;

    *side = (int32_t)value;
    *text = end;
    return value >= 0 && value <= INT32_MAX;
}

static bool parse_blocks(const char *cell, gemmux_row_blocks *blocks)
{
    char type[GEMMUX_NUMBER_SIZE];

    if (!isdigit((unsigned char)*cell)) {
        const size_t length = strcspn(cell, " ");
        snprintf(type, sizeof type, "%.*s", (int)length, cell);
        if ((blocks->scale = gemmux_type_parse(type)) == GEMMUX_NO_TYPE)
            return false;
        cell += length + strspn(cell + length, " ");
    }
    if (!parse_side(&cell, &blocks->rows) || *cell++ != 'x' || !parse_side(&cell, &blocks->cols))
        return false;
    cell += strspn(cell, " ");
    blocks->has_zero_points = gemmux_same_name(cell, GEMMUX_ROW_ZERO_POINTS);
    return blocks->has_zero_points || (!*cell && blocks->scale != GEMMUX_NO_TYPE);
}

static bool copy_text(const char *cell, char *field, int size)
{
    return snprintf(field, (size_t)size, "%s", cell) < size || bench_fail("is longer than %d bytes", size - 1);
}

static bool expected(const gemmux_column *column)
{
    return bench_fail("is not %s", column->expected);
}

/* A failure's message is what follows "which". */
static bool parse_cell(const gemmux_column *column, const char *cell, char delimiter, void *field)
{
    switch (column->kind) {
    case GEMMUX_CELL_TEXT:
        return copy_text(cell, field, GEMMUX_ROW_LABEL_SIZE);
    case GEMMUX_CELL_FIELDS:
        return copy_text(cell, field, GEMMUX_ROW_MORE_SIZE) &&
               (apply_more(cell, &(gemmux_problem){ 0 }) || expected(column));
    case GEMMUX_CELL_TYPE:
        return (*(gemmux_type *)field = gemmux_type_parse(cell)) != GEMMUX_NO_TYPE || expected(column);
    case GEMMUX_CELL_CHOICE:
        return parse_choice(cell, column, field) || expected(column);
    case GEMMUX_CELL_TRANS:
        snprintf(field, 3, "%c%c", toupper((unsigned char)cell[0]), toupper((unsigned char)cell[1]));
        return (strlen(cell) == 2 && strspn(field, "NTC") == 2) || expected(column);
    case GEMMUX_CELL_BLOCKS:
        return parse_blocks(cell, field) || expected(column);
    case GEMMUX_CELL_COUNT:
        return bench_csv_count(cell, delimiter, field);
    default:
        return parse_real(cell, field) || expected(column);
    }
}

/* Gives an operand its defaults, and checks its strides. */
static bool complete_operand(const bench_row *row, int tensor, gemmux_type type, char op, int64_t *ld, int64_t *stride)
{
    const gemmux_problem sizes = { .m = row->m,
                                   .n = row->n,
                                   .k = row->k,
                                   .ragged = row->ragged,
                                   .gathered = row->gathered,
                                   .gather_extent = row->gather_extent };
    const int64_t rows = gemmux_rows_of(&sizes, tensor), cols = gemmux_cols_of(&sizes, tensor);
    const int letter = tensor == GEMMUX_D ? 'c' : 'a' + tensor;
    const int64_t run = op == 'N' ? rows : cols, runs = op == 'N' ? cols : rows;

    if (*ld == ABSENT)
        *ld = run + (gemmux_type_bits(type) == 4 && run % 2 != 0 && run < INT64_MAX);
    if (*ld < run)
        return bench_fail("ld%c is %" PRId64 ", but must be at least %" PRId64, letter, *ld, run);
    if (fmax((double)*ld * (double)runs, (double)*stride) * (double)row->batch > max_elements)
        return bench_fail("%c spans more than 2^48 elements", toupper(letter));
    if (*stride == ABSENT)
        *stride = *ld * runs;
    return true;
}

static bool complete_row(bench_row *row)
{
    const bool is_copy = row->op == GEMMUX_OPERATION_COPY;

    if (is_copy)
        row->k = row->n;
    const int64_t sizes[] = { row->m, row->n, row->k, row->batch };
    const char *const names[] = { "m", "n", "k", "batch" };
    for (int i = 0; i < 4; i++)
        if (sizes[i] < 1)
            return bench_fail("%s is %s", names[i], sizes[i] == ABSENT ? "missing" : "0, so there is nothing to time");
    row->out = row->out ? row->out : row->in;
    row->in_b = row->in_b ? row->in_b : row->in;
    int64_t *const aligns[] = { &row->align, &row->align_a, &row->align_b, &row->align_c };
    const char *const align_names[] = { "align", "align_a", "align_b", "align_c" };
    for (int i = 0; i < 4; i++) {
        const int64_t align = *aligns[i] = *aligns[i] == ABSENT ? row->align : *aligns[i];
        if (align < 1 || align > MAX_ALIGN || (align & (align - 1)))
            return bench_fail("%s is %" PRId64 ", but must be a power of two up to %d", align_names[i], align,
                              MAX_ALIGN);
    }
    if (is_copy && (gemmux_type_real(row->in) != gemmux_type_real(row->out) || row->epilogue ||
                    gemmux_row_has_user_epilogue(row) || row->beta != 0 ||
                    gemmux_type_is_complex(row->in) != gemmux_type_is_complex(row->out)))
        return bench_fail("a copy cannot convert values, or have an epilogue or a beta");
    if (is_copy && (gemmux_type_size(row->in) == 0 || row->fill || row->ragged || row->gathered || row->gated ||
                    row->aux || row->d_sum || row->blocks_a.scale || row->blocks_a.has_zero_points))
        return bench_fail("a copy has no triangle, groups, gate, aux, sums or blocks, and no type of 4 bits or e8m0");
    if (row->gathered && row->gather_extent == 0)
        row->gather_extent = gemmux_dim_pick(row->ragged, row->m, row->n, row->k);
    return complete_operand(row, GEMMUX_A, row->in, row->trans[0], &row->lda, &row->stride_a) &&
           complete_operand(row, GEMMUX_B, row->in_b, row->trans[1], &row->ldb, &row->stride_b) &&
           complete_operand(row, GEMMUX_D, row->out, 'N', &row->ldc, &row->stride_c);
}

bool bench_row_read(const char *const cells[BENCH_MAX_COLUMNS], char delimiter, bench_row *row)
{
    *row = (bench_row){ .in = GEMMUX_F32, .trans = "NN", .batch = 1, .align = MAX_ALIGN, .calls = 1 };
    row->m = row->n = row->k = row->lda = row->ldb = row->ldc = ABSENT;
    row->stride_a = row->stride_b = row->stride_c = row->align_a = row->align_b = row->align_c = ABSENT;

    for (int i = 0; i < GEMMUX_COLUMNS; i++)
        if (cells[i] && *cells[i] &&
            !parse_cell(&gemmux_columns[i], cells[i], delimiter, (char *)row + gemmux_columns[i].offset))
            return bench_fail("%s is \"%.100s\", which %s", gemmux_columns[i].name, cells[i], bench_error());
    return complete_row(row);
}

bool bench_row_amend(bench_row *row, const char *settings)
{
    char *copy = strdup(settings), *rest = copy;
    bool ok = copy || bench_fail("out of memory");
    while (ok && rest) {
        char *value = strsep(&rest, ",");
        const char *name = strsep(&value, "=");
        const int i = bench_column_find(name);
        if (i < 0 || !value)
            ok = bench_fail("\"%.100s\" is not a workload's column followed by = and a value", name);
        else if (!parse_cell(&gemmux_columns[i], value, ',', (char *)row + gemmux_columns[i].offset))
            ok = bench_fail("%s is \"%.100s\", which %s", name, value, bench_error());
    }
    free(copy);
    return ok && complete_row(row);
}

static bool is_written(uint64_t set, int column)
{
    return gemmux_columns[column].offset < offsetof(bench_row, op) || (set >> column & 1);
}

void bench_columns_write(uint64_t set, FILE *file)
{
    for (int i = 0; i < GEMMUX_COLUMNS; i++)
        if (is_written(set, i))
            fprintf(file, "%s,", gemmux_columns[i].name);
}

void bench_row_write(const bench_row *row, uint64_t set, FILE *file)
{
    for (int i = 0; i < GEMMUX_COLUMNS; i++) {
        if (is_written(set, i)) {
            char number[GEMMUX_NUMBER_SIZE];
            const char *cell = gemmux_row_cell(row, &gemmux_columns[i], number);
            if (cell == number)
                fputs(cell, file);
            else
                bench_csv_write(file, cell);
            fputc(',', file);
        }
    }
}

gemmux_problem bench_row_problem(const bench_row *row, gemmux_device_kind device)
{
    gemmux_problem problem = gemmux_row_plain_problem(row, device);

    if (row->op == GEMMUX_OPERATION_GEMM) {
        apply_more(row->more, &problem);
        return problem;
    }
    return (gemmux_problem){
        .struct_size = sizeof problem,
        .features = GEMMUX_FEATURE_TYPE(row->in) | GEMMUX_FEATURE_TYPE(row->out) |
                    (row->batch > 1 ? GEMMUX_FEATURE_BATCH : 0) | (problem.a.flags ? GEMMUX_FEATURE_CONJUGATE : 0) |
                    (row->lda == 1 || row->ldc == 1 ? GEMMUX_FEATURE_ANY_STRIDES : 0),
        .device = device,
        .m = row->m,
        .n = row->n,
        .batch = { row->batch, 1, 1 },
        .a = problem.a,
        .d = problem.d,
    };
}

gemmux_problem bench_row_timed_problem(const bench_row *row, gemmux_device_kind device)
{
    const gemmux_problem whole = bench_row_problem(row, device);
    if (row->op == GEMMUX_OPERATION_COPY)
        return whole;

    gemmux_problem problem = gemmux_row_plain_problem(row, device);
    for (int tensor = GEMMUX_OPERANDS; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        const gemmux_vector *vector = gemmux_vector_of(&whole, tensor);
        *gemmux_vector_of(&problem, tensor) = (gemmux_vector){ .type = vector->type, .axis = vector->axis };
    }
    if (problem.d_sum.type != GEMMUX_NO_TYPE && row->batch > 1)
        problem.d_sum.batch_stride[0] = gemmux_length_of(&problem, GEMMUX_D_SUM);
    return problem;
}
