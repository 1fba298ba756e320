/* A row of a workload, which the library's trace writes and the command reads. docs/testing.md describes the columns.
 * What the plain ones cannot say is in `more`, as fields of gemmux_problem: "bias.axis=2 a.batch_stride1=4096". */
#ifndef GEMMUX_CORE_ROW_H
#define GEMMUX_CORE_ROW_H

#include "core/names.h"
#include "core/tensor.h"

#include <gemmux/plugin.h>
#include <stdio.h>
#include <string.h>

enum { GEMMUX_ROW_LABEL_SIZE = 256, GEMMUX_ROW_MORE_SIZE = 1024, GEMMUX_FIELD_NAME_SIZE = 32 };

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

/* One number in a gemmux_problem. */
typedef struct gemmux_field {
    char name[GEMMUX_FIELD_NAME_SIZE];
    size_t offset, size;
} gemmux_field;

/* Finds field number `index` of those that `more` can name. False past the last. */
static inline bool gemmux_field_at(int index, gemmux_field *field)
{
#define GEMMUX_ONE(type, member)                                                                                       \
    {                                                                                                                  \
#member, offsetof(type, member), sizeof((type *)0)->member, 1                                                  \
    }
#define GEMMUX_MANY(type, member, count)                                                                               \
    {                                                                                                                  \
#member, offsetof(type, member), sizeof(int64_t), count                                                        \
    }
    static const struct gemmux_member {
        const char *name;
        size_t offset, size;
        int count;
    } of_problem[] = { GEMMUX_ONE(gemmux_problem, beta),
                       GEMMUX_MANY(gemmux_problem, batch, GEMMUX_BATCH_MODES),
                       { 0 } },
      of_vector[] = { GEMMUX_ONE(gemmux_vector, type),
                      GEMMUX_ONE(gemmux_vector, axis),
                      GEMMUX_MANY(gemmux_vector, batch_stride, GEMMUX_BATCH_MODES),
                      { 0 } },
      of_operand[] = { GEMMUX_ONE(gemmux_operand, type),
                       GEMMUX_ONE(gemmux_operand, flags),
                       GEMMUX_ONE(gemmux_operand, align),
                       GEMMUX_ONE(gemmux_operand, row_stride),
                       GEMMUX_ONE(gemmux_operand, col_stride),
                       GEMMUX_MANY(gemmux_operand, batch_stride, GEMMUX_BATCH_MODES),
                       GEMMUX_MANY(gemmux_operand, row_nest.extent, GEMMUX_NEST_LEVELS),
                       GEMMUX_MANY(gemmux_operand, row_nest.stride, GEMMUX_NEST_LEVELS),
                       GEMMUX_MANY(gemmux_operand, col_nest.extent, GEMMUX_NEST_LEVELS),
                       GEMMUX_MANY(gemmux_operand, col_nest.stride, GEMMUX_NEST_LEVELS),
                       GEMMUX_ONE(gemmux_operand, swizzle.bits),
                       GEMMUX_ONE(gemmux_operand, swizzle.base),
                       GEMMUX_ONE(gemmux_operand, swizzle.shift),
                       GEMMUX_ONE(gemmux_operand, swizzle_origin),
                       { 0 } };
#undef GEMMUX_ONE
#undef GEMMUX_MANY
    static const size_t starts[GEMMUX_TENSORS] = { offsetof(gemmux_problem, a),      offsetof(gemmux_problem, b),
                                                   offsetof(gemmux_problem, c),      offsetof(gemmux_problem, d),
                                                   offsetof(gemmux_problem, bias),   offsetof(gemmux_problem, scale_a),
                                                   offsetof(gemmux_problem, scale_b) };

    for (int tensor = -1; tensor < GEMMUX_TENSORS; tensor++) {
        const struct gemmux_member *member = tensor < 0                 ? of_problem
                                             : tensor < GEMMUX_OPERANDS ? of_operand
                                                                        : of_vector;
        for (; member->name && index >= member->count; member++)
            index -= member->count;
        if (!member->name)
            continue;
        const char digit[] = { (char)(member->count > 1 ? '0' + index : 0), 0 };
        snprintf(field->name, sizeof field->name, "%s%s%s%s", tensor < 0 ? "" : gemmux_tensor_name(tensor),
                 tensor < 0 ? "" : ".", member->name, digit);
        field->offset = (tensor < 0 ? 0 : starts[tensor]) + member->offset + (size_t)index * member->size;
        field->size = member->size;
        return true;
    }
    return false;
}

static inline int64_t gemmux_field_get(const gemmux_field *field, const gemmux_problem *problem)
{
    const void *place = (const char *)problem + field->offset;
    return field->size == sizeof(int64_t) ? *(const int64_t *)place : *(const int32_t *)place;
}

/* False if the value does not fit. */
static inline bool gemmux_field_set(const gemmux_field *field, gemmux_problem *problem, int64_t value)
{
    void *place = (char *)problem + field->offset;
    if (field->size == sizeof(int64_t))
        *(int64_t *)place = value;
    else
        *(int32_t *)place = (int32_t)value;
    return gemmux_field_get(field, problem) == value;
}

#endif
