#include "core/problem/row.h"

#include "core/base/integer.h"
#include "core/problem/tensors.h"
#include "core/text/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const operations[] = { "gemm", "copy", NULL };

const gemmux_column gemmux_columns[] = {
#define FIELD(name) #name, offsetof(gemmux_row, name)
#define A_TYPE GEMMUX_CELL_TYPE, "a type such as bf16, f32 or planar_f16", NULL
#define BLOCKS                                                                                                         \
    GEMMUX_CELL_BLOCKS, "a type of scales and a block, such as \"f32 128x128\" or \"bf16 1x128 zero_points\"", NULL
#define A_COUNT GEMMUX_CELL_COUNT, NULL, NULL
    { FIELD(group), GEMMUX_CELL_TEXT, NULL, NULL },
    { FIELD(name), GEMMUX_CELL_TEXT, NULL, NULL },
    { FIELD(in), A_TYPE },
    { FIELD(out), A_TYPE },
    { FIELD(math), GEMMUX_CELL_CHOICE, "default, tf32, fast_accum, split or emulate", gemmux_math_names },
    { FIELD(trans), GEMMUX_CELL_TRANS, "two of the letters N, T and C", NULL },
    { FIELD(m), A_COUNT },
    { FIELD(n), A_COUNT },
    { FIELD(k), A_COUNT },
    { FIELD(batch), A_COUNT },
    { FIELD(epilogue), GEMMUX_CELL_CHOICE, "none, bias, or relu, gelu, gelu_erf or silu, with or without bias_",
      gemmux_epilogue_names },
    { FIELD(op), GEMMUX_CELL_CHOICE, "gemm or copy", operations },
    { FIELD(device), GEMMUX_CELL_CHOICE, "cpu or cuda", gemmux_device_names },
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
    { FIELD(beta), GEMMUX_CELL_REAL, "a number", NULL },
    { FIELD(invariant), GEMMUX_CELL_CHOICE, "true or false", gemmux_truth_names },
    { FIELD(fill), GEMMUX_CELL_CHOICE, "full, lower, upper or mirrored", gemmux_fill_names },
    { FIELD(ragged), GEMMUX_CELL_CHOICE, "none, m, n or k", gemmux_ragged_names },
    { FIELD(gathered), GEMMUX_CELL_CHOICE, "none, a or b", gemmux_factor_names },
    { FIELD(gather_extent), A_COUNT },
    { FIELD(blocks_a), BLOCKS },
    { FIELD(blocks_b), BLOCKS },
    { FIELD(gated), GEMMUX_CELL_CHOICE, "none, a or b", gemmux_factor_names },
    { FIELD(aux), GEMMUX_CELL_CHOICE, "none, save, residual, derivative or gated_derivative", gemmux_aux_names },
    { FIELD(d_sum), GEMMUX_CELL_CHOICE, "none, d, a or b", gemmux_d_sum_names },
    { FIELD(user_epilogue), GEMMUX_CELL_TEXT, NULL, NULL },
    { FIELD(more), GEMMUX_CELL_FIELDS, "fields of a problem, such as \"bias.axis=2 scale_a.type=3\"", NULL },
    { FIELD(dropin), GEMMUX_CELL_CHOICE, "true or false", gemmux_truth_names },
    { FIELD(calls), A_COUNT },
};

static const char *format_blocks(const gemmux_row_blocks *blocks, char text[GEMMUX_NUMBER_SIZE])
{
    *text = '\0';
    if (blocks->scale != GEMMUX_NO_TYPE)
        gemmux_append(text, GEMMUX_NUMBER_SIZE, "%s ", gemmux_type_name(blocks->scale));
    if (blocks->scale != GEMMUX_NO_TYPE || blocks->has_zero_points)
        gemmux_append(text, GEMMUX_NUMBER_SIZE, "%dx%d%s", blocks->rows, blocks->cols,
                      blocks->has_zero_points ? " " GEMMUX_ROW_ZERO_POINTS : "");
    return text;
}

const char *gemmux_row_cell(const gemmux_row *row, const gemmux_column *column, char number[GEMMUX_NUMBER_SIZE])
{
    const void *field = (const char *)row + column->offset;
    switch (column->kind) {
    case GEMMUX_CELL_TYPE:
        return gemmux_type_name(*(const gemmux_type *)field);
    case GEMMUX_CELL_CHOICE:
        return column->choices[*(const int32_t *)field];
    case GEMMUX_CELL_COUNT:
        snprintf(number, GEMMUX_NUMBER_SIZE, "%" PRId64, *(const int64_t *)field);
        return number;
    case GEMMUX_CELL_REAL: /* with 15 digits, unless that would change the value */
        snprintf(number, GEMMUX_NUMBER_SIZE, "%.15g", *(const double *)field);
        if (strtod(number, NULL) != *(const double *)field)
            snprintf(number, GEMMUX_NUMBER_SIZE, "%.17g", *(const double *)field);
        return number;
    case GEMMUX_CELL_BLOCKS:
        return format_blocks(field, number);
    default:
        return field;
    }
}

static gemmux_operand plain_operand(const gemmux_row *row, gemmux_type type, char op, int64_t ld, int64_t stride,
                                    int64_t align)
{
    align = align > gemmux_type_size(type) ? align : gemmux_type_size(type);
    return (gemmux_operand){
        .type = type,
        .flags = op == 'C' && gemmux_type_is_complex(type) ? GEMMUX_CONJUGATE : 0,
        .align = (int32_t)(align < GEMMUX_MAX_ALIGN ? align : GEMMUX_MAX_ALIGN),
        .row_stride = op == 'N' ? 1 : ld,
        .col_stride = op == 'N' ? ld : 1,
        .batch_stride = { row->batch > 1 ? stride : 0 },
    };
}

/* Dense, and for each matrix if its factor is. It has that factor's major order, except that 4-bit zero points are
 * packed across k, as in checkpoints. */
static void add_blocked(gemmux_problem *problem, int tensor, gemmux_type type, const gemmux_row_blocks *blocks)
{
    const gemmux_operand *factor = gemmux_operand_of(problem, gemmux_parent_of(tensor));
    const bool by_rows = gemmux_type_bits(type) == 4 ? factor == &problem->b : gemmux_operand_is_transposed(factor);
    const int64_t rows = gemmux_rows_of(problem, tensor), cols = gemmux_cols_of(problem, tensor);
    const int64_t down = gemmux_block_count(rows, blocks->rows), across = gemmux_block_count(cols, blocks->cols);
    const int64_t ld = gemmux_round_up(by_rows ? across : down, gemmux_type_bits(type) == 4 ? 2 : 1);
    gemmux_tensor *blocked = gemmux_blocked_of(problem, tensor);

    *blocked = (gemmux_tensor){ type, .block_rows = blocks->rows, .block_cols = blocks->cols,
                                .row_stride = by_rows ? ld : 1, .col_stride = by_rows ? 1 : ld };
    if (factor->batch_stride[0] != 0)
        blocked->batch_stride[0] = gemmux_saturating_mul(ld, by_rows ? down : across);
    gemmux_blocked_tidy(blocked, rows, cols);
}

/* Like D, but of 16 bits at least. */
static void add_aux(gemmux_problem *problem, gemmux_aux_use use)
{
    const gemmux_operand *d = &problem->d;
    const bool is_narrow = gemmux_type_size(d->type) < 2;
    problem->aux_use = use;
    problem->aux = (gemmux_tensor){
        is_narrow ? GEMMUX_BF16 : d->type, is_narrow ? GEMMUX_MAX_ALIGN : d->align, 1, 1, .row_stride = 1,
        .col_stride = d->col_stride,       .batch_stride = { d->batch_stride[0] }
    };
    gemmux_blocked_tidy(&problem->aux, problem->m, problem->n);
}

/* D is summed over its tokens. */
static void add_d_sum(gemmux_problem *problem, gemmux_factor summed)
{
    const bool by_columns = summed != GEMMUX_NO_FACTOR ? summed == GEMMUX_FACTOR_B : problem->ragged == GEMMUX_RAGGED_M;
    const int64_t length = by_columns ? problem->n : problem->m;
    problem->summed = summed;
    problem->d_sum = (gemmux_vector){ problem->d.type == GEMMUX_F64 ? GEMMUX_F64 : GEMMUX_F32,
                                      by_columns ? GEMMUX_PER_COLUMN : GEMMUX_PER_ROW,
                                      { problem->batch[0] > 1 ? length : 0 } };
}

gemmux_problem gemmux_row_plain_problem(const gemmux_row *row, gemmux_device_kind device)
{
    gemmux_problem problem = {
        .struct_size = sizeof problem,
        .device = device,
        .math = row->math,
        .beta = row->beta != 0 ? GEMMUX_BETA_NONZERO : GEMMUX_BETA_ZERO,
        .m = row->m,
        .n = row->n,
        .k = row->k,
        .batch = { row->batch, 1, 1 },
        .a = plain_operand(row, row->in, row->trans[0], row->lda, row->stride_a, row->align_a),
        .b = plain_operand(row, row->in_b, row->trans[1], row->ldb, row->stride_b, row->align_b),
        .d = plain_operand(row, row->out, 'N', row->ldc, row->stride_c, row->align_c),
        .flags = row->invariant ? GEMMUX_BATCH_INVARIANT : 0,
        .fill = row->fill,
        .ragged = row->ragged,
        .gathered = row->gathered,
        .gather_extent = row->gather_extent,
        .gated = row->gated,
        .epilogue = gemmux_row_has_user_epilogue(row) ? gemmux_epilogue_id(row->user_epilogue) : 0,
    };
    for (int operand = 0; operand < GEMMUX_OPERANDS; operand++)
        if (gemmux_has_dim(operand, row->ragged))
            gemmux_operand_of(&problem, operand)->batch_stride[0] = 0;
    for (int factor = GEMMUX_A; factor <= GEMMUX_B; factor++) {
        const gemmux_row_blocks *blocks = factor == GEMMUX_A ? &row->blocks_a : &row->blocks_b;
        if (blocks->scale != GEMMUX_NO_TYPE)
            add_blocked(&problem, gemmux_block_scale_of(factor), blocks->scale, blocks);
        if (blocks->has_zero_points)
            add_blocked(&problem, gemmux_zero_point_of(factor), gemmux_type_of(&problem, factor), blocks);
    }
    if (row->aux != GEMMUX_NO_AUX)
        add_aux(&problem, row->aux);
    if (row->d_sum != 0)
        add_d_sum(&problem, row->d_sum - 1);
    gemmux_epilogue_set(&problem, row->epilogue);
    return problem;
}

/* A problem does not record alignment above 16 bytes. Such a pointer nearly always comes from an allocator, so the row
 * says 256: a replay at just 16 bytes would straddle cache lines, and take half as long again. */
static int64_t alignment_to_replay(const gemmux_operand *operand)
{
    enum { ALLOCATED = 256 };
    return operand->align == GEMMUX_MAX_ALIGN ? ALLOCATED : operand->align;
}

/* Where the columns cannot hold an operand's strides they get dense ones, and `more` has the real ones. */
static char describe_operand(const gemmux_problem *problem, int tensor, int64_t *ld, int64_t *stride)
{
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    const bool by_rows = tensor != GEMMUX_D && gemmux_operand_is_transposed(operand);
    const int64_t rows = gemmux_rows_of(problem, tensor), cols = gemmux_cols_of(problem, tensor);
    const int64_t run = by_rows ? cols : rows, runs = by_rows ? rows : cols;
    const bool is_plain = !(problem->features & (GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_SWIZZLED));
    const bool is_strided = is_plain && problem->batch[1] == 1 && !gemmux_is_pointer_array(problem, tensor);

    *ld = is_plain ? gemmux_operand_ld(operand) : gemmux_round_up(run, gemmux_type_bits(operand->type) == 4 ? 2 : 1);
    *stride = operand->batch_stride[0];
    if (!is_strided && __builtin_mul_overflow(*ld, runs, stride))
        *stride = 0;
    return (char)(!by_rows ? 'N' : operand->flags & GEMMUX_CONJUGATE ? 'C' : 'T');
}

static gemmux_row_blocks describe_blocks(const gemmux_tensor *scale, const gemmux_tensor *zero_point)
{
    const gemmux_tensor *either = scale->type != GEMMUX_NO_TYPE ? scale : zero_point;
    return (gemmux_row_blocks){ scale->type, either->block_rows, either->block_cols,
                                zero_point->type != GEMMUX_NO_TYPE };
}

bool gemmux_row_describe(const gemmux_problem *problem, gemmux_row *row)
{
    *row = (gemmux_row){
        .in = problem->a.type,
        .in_b = problem->b.type,
        .out = problem->d.type,
        .device = problem->device,
        .math = problem->math,
        .m = problem->m,
        .n = problem->n,
        .k = problem->k,
        .batch = gemmux_problem_batches(problem),
        .epilogue = gemmux_epilogue_of(problem),
        .align_a = alignment_to_replay(&problem->a),
        .align_b = alignment_to_replay(&problem->b),
        .align_c = alignment_to_replay(&problem->d),
        .beta = problem->beta != GEMMUX_BETA_ZERO,
        .invariant = gemmux_invariant_of(problem),
        .fill = problem->fill,
        .ragged = problem->ragged,
        .gathered = problem->gathered,
        .gather_extent = problem->gather_extent,
        .blocks_a = describe_blocks(&problem->block_scale_a, &problem->zero_point_a),
        .blocks_b = describe_blocks(&problem->block_scale_b, &problem->zero_point_b),
        .gated = problem->gated,
        .aux = problem->aux_use,
        .d_sum = gemmux_d_sum_of(problem),
    };
    row->trans[0] = describe_operand(problem, GEMMUX_A, &row->lda, &row->stride_a);
    row->trans[1] = describe_operand(problem, GEMMUX_B, &row->ldb, &row->stride_b);
    describe_operand(problem, GEMMUX_D, &row->ldc, &row->stride_c);

    const gemmux_problem plain = gemmux_row_plain_problem(row, problem->device);
    gemmux_field field;
    for (int i = 0; gemmux_field_at(i, &field); i++)
        if (gemmux_field_get(&field, problem) != gemmux_field_get(&field, &plain))
            gemmux_append(row->more, sizeof row->more, "%s%s=%" PRId64, *row->more ? " " : "", field.name,
                          gemmux_field_get(&field, problem));
    return strlen(row->more) + 1 < sizeof row->more;
}
