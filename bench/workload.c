#include "bench/workload.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_ROWS = 100000, MAX_LINES_ABOVE_HEADER = 100, MAX_ALIGN = 256, ABSENT = -1 };

/* No operand's size in bytes can overflow below this. */
static const double max_elements = 0x1p48;

static const char *const operations[] = { "gemm", "copy", NULL };

typedef enum cell_kind { TEXT, TYPE, CHOICE, TRANS, COUNT, REAL, FIELDS } cell_kind;

static const struct column {
    const char *name;
    size_t offset;
    cell_kind kind;
    const char *expected;
    const char *const *choices;
} columns[] = {
#define FIELD(name) #name, offsetof(bench_row, name)
#define A_TYPE TYPE, "a type such as bf16, f32 or planar_f16", NULL
#define A_COUNT COUNT, "clearly a whole number", NULL
    { FIELD(group), TEXT, NULL, NULL },
    { FIELD(name), TEXT, NULL, NULL },
    { FIELD(in), A_TYPE },
    { FIELD(out), A_TYPE },
    { FIELD(math), CHOICE, "default, tf32, fast_accum or split", gemmux_math_names },
    { FIELD(trans), TRANS, "two of the letters N, T and C", NULL },
    { FIELD(m), A_COUNT },
    { FIELD(n), A_COUNT },
    { FIELD(k), A_COUNT },
    { FIELD(batch), A_COUNT },
    { FIELD(epilogue), CHOICE, "none, bias, or relu, gelu, gelu_erf or silu, with or without bias_",
      gemmux_epilogue_names },
    { FIELD(op), CHOICE, "gemm or copy", operations },
    { FIELD(device), CHOICE, "cpu or cuda", gemmux_device_names },
    { FIELD(in_b), A_TYPE },
    { FIELD(lda), A_COUNT },
    { FIELD(ldb), A_COUNT },
    { FIELD(ldc), A_COUNT },
    { FIELD(stride_a), A_COUNT },
    { FIELD(stride_b), A_COUNT },
    { FIELD(stride_c), A_COUNT },
    { FIELD(align), A_COUNT },
    { FIELD(align_a), A_COUNT },
    { FIELD(align_b), A_COUNT },
    { FIELD(align_c), A_COUNT },
    { FIELD(beta), REAL, "a number", NULL },
    { FIELD(more), FIELDS, "fields of a problem, such as \"bias.axis=2 scale_a.type=3\"", NULL },
    { FIELD(calls), A_COUNT },
};
enum { COLUMN_COUNT = sizeof columns / sizeof *columns };

static bool parse_real(const char *cell, double *value)
{
    char text[BENCH_CSV_CELL_SIZE], *end = NULL;

    snprintf(text, sizeof text, "%s", cell);
    char *comma = strchr(text, ',');
    if (comma)
        *comma = '.';
    *value = strtod(text, &end);
    return *end == '\0' && isfinite(*value);
}

/* False unless the text is settings of fields, parted by spaces. */
static bool apply_more(const char *text, gemmux_problem *problem)
{
    while (*(text += strspn(text, " "))) {
        const size_t length = strcspn(text, "= ");
        gemmux_field field;
        char *end = NULL;
        int i = 0;

        do {
            if (text[length] != '=' || !gemmux_field_at(i++, &field))
                return false;
        } while (strlen(field.name) != length || strncmp(field.name, text, length) != 0);
        errno = 0;
        const int64_t value = strtoll(text + length + 1, &end, 10);
        if (errno || end == text + length + 1 || (*end && *end != ' ') || !gemmux_field_set(&field, problem, value))
            return false;
        text = end;
    }
    return true;
}

static bool parse_cell(const struct column *column, const char *cell, void *field)
{
    switch (column->kind) {
    case TEXT:
        snprintf(field, GEMMUX_ROW_LABEL_SIZE, "%.*s", GEMMUX_ROW_LABEL_SIZE - 1, cell);
        return true;
    case FIELDS:
        snprintf(field, GEMMUX_ROW_MORE_SIZE, "%s", cell);
        return apply_more(cell, &(gemmux_problem){ 0 });
    case TYPE:
        return (*(gemmux_type *)field = gemmux_type_parse(cell)) != GEMMUX_NO_TYPE;
    case CHOICE:
        for (int32_t *choice = field; column->choices[*choice]; ++*choice)
            if (strcasecmp(cell, column->choices[*choice]) == 0)
                return true;
        return false;
    case TRANS:
        snprintf(field, 3, "%c%c", toupper((unsigned char)cell[0]), toupper((unsigned char)cell[1]));
        return strlen(cell) == 2 && strspn(field, "NTC") == 2;
    case COUNT:
        return bench_csv_count(cell, field);
    default:
        return parse_real(cell, field);
    }
}

static void write_cell(const struct column *column, const void *field, FILE *file)
{
    if (column->kind == TYPE)
        fputs(gemmux_type_name(*(const gemmux_type *)field), file);
    else if (column->kind == CHOICE)
        fputs(column->choices[*(const int32_t *)field], file);
    else if (column->kind == COUNT)
        fprintf(file, "%" PRId64, *(const int64_t *)field);
    else if (column->kind == REAL)
        fprintf(file, "%.15g", *(const double *)field);
    else
        bench_csv_write(file, field);
}

/* Gives an operand, which is `rows` x `cols` after `op`, its defaults, and checks its strides. */
static bool complete_operand(const bench_row *row, char letter, char op, int64_t rows, int64_t cols, int64_t *ld,
                             int64_t *stride)
{
    const int64_t run = op == 'N' ? rows : cols, runs = op == 'N' ? cols : rows;

    if (*ld == ABSENT)
        *ld = run;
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
    for (int i = 0; i < 4; i++) {
        const int64_t align = *aligns[i] = *aligns[i] == ABSENT ? row->align : *aligns[i];
        if (align < 1 || align > MAX_ALIGN || (align & (align - 1)))
            return bench_fail("align is %" PRId64 ", but must be a power of two up to %d", align, MAX_ALIGN);
    }
    if (is_copy && (gemmux_type_real(row->in) != gemmux_type_real(row->out) || row->epilogue || row->beta != 0 ||
                    gemmux_type_is_complex(row->in) != gemmux_type_is_complex(row->out)))
        return bench_fail("a copy cannot convert values, or have an epilogue or a beta");
    return complete_operand(row, 'a', row->trans[0], row->m, row->k, &row->lda, &row->stride_a) &&
           complete_operand(row, 'b', row->trans[1], row->k, row->n, &row->ldb, &row->stride_b) &&
           complete_operand(row, 'c', 'N', row->m, row->n, &row->ldc, &row->stride_c);
}

/* `places` gives the place of each of our columns among the file's, or ABSENT. */
typedef struct header {
    char delimiter;
    int width;
    int places[COLUMN_COUNT];
    const char *repeated;
} header;

static bool parse_row(const header *head, const bench_csv_record *record, bench_row *row)
{
    *row = (bench_row){ .in = GEMMUX_F32, .trans = "NN", .batch = 1, .align = MAX_ALIGN, .calls = 1 };
    row->m = row->n = row->k = row->lda = row->ldb = row->ldc = ABSENT;
    row->stride_a = row->stride_b = row->stride_c = row->align_a = row->align_b = row->align_c = ABSENT;

    if (record->fault)
        return bench_fail("%s", record->fault);
    if (record->count > head->width)
        return bench_fail("%d cells under a header of %d; quote any that holds a delimiter", record->count,
                          head->width);
    for (int i = 0; i < COLUMN_COUNT; i++) {
        const int place = head->places[i];
        const char *cell = place != ABSENT && place < record->count ? record->cells[place] : "";
        if (*cell && !parse_cell(&columns[i], cell, (char *)row + columns[i].offset))
            return bench_fail("%s is \"%s\", which is not %s", columns[i].name, cell, columns[i].expected);
    }
    return complete_row(row);
}

static bool parse_header(const bench_csv_record *record, header *head)
{
    int sizes = 0;

    head->width = record->count;
    head->repeated = NULL;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        head->places[i] = ABSENT;
        for (int place = 0; place < record->count; place++) {
            if (strcasecmp(record->cells[place], columns[i].name) != 0)
                continue;
            if (head->places[i] != ABSENT)
                head->repeated = columns[i].name;
            head->places[i] = place;
        }
        sizes += head->places[i] != ABSENT && (!strcmp(columns[i].name, "m") || !strcmp(columns[i].name, "n"));
    }
    return sizes == 2 && !record->fault;
}

/* The header is the first line that names m and n, under whichever delimiter. */
static bool find_header(bench_csv_cursor *cursor, bench_csv_record *record, header *head)
{
    while (*cursor->next && cursor->line <= MAX_LINES_ABOVE_HEADER) {
        for (const char *delimiter = ",;\t"; *delimiter; delimiter++) {
            bench_csv_cursor after = *cursor;
            bench_csv_read(&after, *delimiter, record);
            head->delimiter = *delimiter;
            if (parse_header(record, head)) {
                *cursor = after;
                return true;
            }
        }
        cursor->next += strcspn(cursor->next, "\r\n");
        bench_csv_read(cursor, ',', record);
    }
    return false;
}

static bench_row *append_row(bench_workload *workload)
{
    const size_t count = workload->count;

    if (count == MAX_ROWS) {
        bench_fail("there are more than %d rows", MAX_ROWS);
        return NULL;
    }
    if ((count & (count - 1)) == 0) {
        bench_row *rows = realloc(workload->rows, (2 * count + 1) * sizeof *rows);
        if (!rows) {
            bench_fail("out of host memory");
            return NULL;
        }
        workload->rows = rows;
    }
    return &workload->rows[workload->count++];
}

static bool parse_workload(const char *path, const char *text, bench_csv_record *record, bench_workload *workload)
{
    bench_csv_cursor cursor = { text, 1 };
    header head;

    if (!find_header(&cursor, record, &head))
        return bench_fail("%s: no header line with the columns m, n and k", path);
    if (head.repeated)
        return bench_fail("%s:%" PRId64 ": the column %s appears twice", path, cursor.line - 1, head.repeated);
    for (int i = 0; i < COLUMN_COUNT; i++)
        workload->columns |= (uint32_t)(head.places[i] != ABSENT) << i;
    while (*cursor.next) {
        const int64_t line = cursor.line;
        bench_csv_read(&cursor, head.delimiter, record);
        if (record->count == 0 && !record->fault)
            continue;
        bench_row *row = append_row(workload);
        if (!row || !parse_row(&head, record, row))
            return bench_fail("%s:%" PRId64 ": %s", path, line, bench_error());
    }
    return workload->count > 0 || bench_fail("%s: no rows under the header", path);
}

bool bench_workload_load(const char *path, bench_workload *workload)
{
    char *text = bench_csv_load(path);
    bench_csv_record *record = text ? bench_allocate(1, sizeof *record) : NULL;

    *workload = (bench_workload){ 0 };
    const bool ok = record && parse_workload(path, text, record, workload);
    if (!ok)
        bench_workload_destroy(workload);
    free(record);
    free(text);
    return ok;
}

void bench_workload_destroy(bench_workload *workload)
{
    free(workload->rows);
    *workload = (bench_workload){ 0 };
}

bool bench_workload_join(bench_workload *workload, bench_workload *from)
{
    bench_row *rows = realloc(workload->rows, (workload->count + from->count) * sizeof *rows);

    if (rows) {
        memcpy(rows + workload->count, from->rows, from->count * sizeof *rows);
        *workload = (bench_workload){ rows, workload->count + from->count, workload->columns | from->columns };
    }
    bench_workload_destroy(from);
    return rows || bench_fail("out of host memory");
}

gemmux_device_kind bench_workload_settle_device(bench_workload *workload, gemmux_device_kind device)
{
    bool named[GEMMUX_DEVICE_CUDA + 1] = { false };
    size_t kept = 0;

    for (size_t i = 0; i < workload->count; i++)
        named[workload->rows[i].device] = true;
    if (device == GEMMUX_DEVICE_AUTO && (named[GEMMUX_DEVICE_CPU] || named[GEMMUX_DEVICE_CUDA]))
        device = named[GEMMUX_DEVICE_CUDA] ? GEMMUX_DEVICE_CUDA : GEMMUX_DEVICE_CPU;
    if (!named[GEMMUX_DEVICE_CPU] || !named[GEMMUX_DEVICE_CUDA])
        return device;
    for (size_t i = 0; i < workload->count; i++)
        if (workload->rows[i].device == device || workload->rows[i].device == GEMMUX_DEVICE_AUTO)
            workload->rows[kept++] = workload->rows[i];
    workload->count = kept;
    return device;
}

static bool is_written(const bench_workload *workload, int column)
{
    return columns[column].offset < offsetof(bench_row, op) || (workload->columns >> column & 1);
}

void bench_workload_write_header(const bench_workload *workload, FILE *file)
{
    for (int i = 0; i < COLUMN_COUNT; i++)
        if (is_written(workload, i))
            fprintf(file, "%s,", columns[i].name);
}

void bench_workload_write_row(const bench_workload *workload, const bench_row *row, FILE *file)
{
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (is_written(workload, i)) {
            write_cell(&columns[i], (const char *)row + columns[i].offset, file);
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
    for (int tensor = GEMMUX_OPERANDS; tensor < GEMMUX_TENSORS; tensor++) {
        const gemmux_vector *vector = gemmux_vector_of(&whole, tensor);
        *gemmux_vector_of(&problem, tensor) = (gemmux_vector){ .type = vector->type, .axis = vector->axis };
    }
    return problem;
}
