/* A row of a workload, which the library's trace writes and the command reads. docs/testing.md describes the columns.
 * What the plain ones cannot say is in `more`, in the terms of core/problem/tensors.h. */
#ifndef GEMMUX_CORE_ROW_H
#define GEMMUX_CORE_ROW_H

#include "core/problem/names.h"

#include <gemmux/plugin.h>
#include <stdbool.h>

enum { GEMMUX_ROW_LABEL_SIZE = 256, GEMMUX_ROW_MORE_SIZE = 1024 };

/* One field for each column. Those from `op` on are optional in results too. */
typedef struct gemmux_row {
    char group[GEMMUX_ROW_LABEL_SIZE], name[GEMMUX_ROW_LABEL_SIZE];
    gemmux_type in, out;
    gemmux_math math;
    char trans[3];
    int64_t m, n, k, batch;
    int32_t epilogue;
    gemmux_operation op;
    gemmux_device_kind device;
    gemmux_type in_b;
    int64_t lda, ldb, ldc, stride_a, stride_b, stride_c, align, align_a, align_b, align_c;
    double beta;
    int32_t invariant;
    char more[GEMMUX_ROW_MORE_SIZE];
    int64_t calls;
    bool was_declined; /* as a trace says in its `kernel` */
} gemmux_row;

static inline gemmux_operand gemmux_row_operand(const gemmux_row *row, gemmux_type type, char op, int64_t ld,
                                                int64_t stride, int64_t align)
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

/* The product that the row describes without its `more`. */
static inline gemmux_problem gemmux_row_plain_problem(const gemmux_row *row, gemmux_device_kind device)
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
        .a = gemmux_row_operand(row, row->in, row->trans[0], row->lda, row->stride_a, row->align_a),
        .b = gemmux_row_operand(row, row->in_b, row->trans[1], row->ldb, row->stride_b, row->align_b),
        .d = gemmux_row_operand(row, row->out, 'N', row->ldc, row->stride_c, row->align_c),
        .flags = row->invariant ? GEMMUX_BATCH_INVARIANT : 0,
    };
    gemmux_epilogue_set(&problem, row->epilogue);
    return problem;
}

#endif
