/* From a canonical problem to the row that gives it back. */
#include "core/problem/row.h"
#include "core/problem/tensors.h"
#include "core/text/text.h"
#include "dispatcher/trace/trace.h"

#include <inttypes.h>
#include <stdio.h>

/* A problem knows no alignment above GEMMUX_MAX_ALIGN. Such a pointer is nearly always an allocator's, and a replay at
 * just 16 bytes would straddle cache lines, and take half as long again. */
static int64_t alignment_to_replay(const gemmux_operand *operand)
{
    enum { ALLOCATED = 256 };
    return operand->align == GEMMUX_MAX_ALIGN ? ALLOCATED : operand->align;
}

/* Where the columns cannot hold an operand's strides they get dense ones, and `more` gets the truth. */
static char describe_operand(const gemmux_problem *problem, int tensor, int64_t *ld, int64_t *stride)
{
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    const bool by_rows = tensor != GEMMUX_D && gemmux_operand_is_transposed(operand);
    const int64_t rows = gemmux_rows_of(problem, tensor), cols = gemmux_cols_of(problem, tensor);
    const int64_t run = by_rows ? cols : rows, runs = by_rows ? rows : cols;
    const bool is_plain = !(problem->features & (GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_SWIZZLED));
    const bool is_strided = is_plain && problem->batch[1] == 1 && !gemmux_is_pointer_array(problem, tensor);

    *ld = is_plain ? gemmux_operand_ld(operand) : run;
    *stride = operand->batch_stride[0];
    if (!is_strided && __builtin_mul_overflow(*ld, runs, stride))
        *stride = 0;
    return (char)(!by_rows ? 'N' : operand->flags & GEMMUX_CONJUGATE ? 'C' : 'T');
}

static void describe(const gemmux_problem *problem, gemmux_row *row)
{
    *row = (gemmux_row){
        .in = problem->a.type,
        .in_b = problem->b.type,
        .out = problem->d.type,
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
}

void gemmux_trace_format(const gemmux_problem *problem, char *text, size_t size)
{
    gemmux_row row;
    describe(problem, &row);
    const int64_t counts[] = { row.lda,      row.ldb,     row.ldc,     row.stride_a, row.stride_b,
                               row.stride_c, row.align_a, row.align_b, row.align_c,  row.beta != 0 };

    snprintf(text, size, "%strace,%" PRId64 "x%" PRId64 "x%" PRId64 ",%s,%s,%s,%s,",
             strlen(row.more) + 1 == sizeof row.more ? "#" : "", row.m, row.n, row.k, gemmux_type_name(row.in),
             gemmux_type_name(row.out), gemmux_math_names[row.math], row.trans);
    gemmux_append(text, size, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%s,%s,%s,", row.m, row.n, row.k,
                  row.batch, gemmux_epilogue_names[row.epilogue], gemmux_device_names[problem->device],
                  gemmux_type_name(row.in_b));
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        gemmux_append(text, size, "%" PRId64 ",", counts[i]);
    gemmux_append(text, size, "%s,%s,", gemmux_truth_names[row.invariant], row.more);
}
