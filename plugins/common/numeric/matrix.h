/* Finds the elements of any operand: nested, swizzled, batched by strides or by pointers, planar or interleaved. */
#ifndef GEMMUX_COMMON_MATRIX_H
#define GEMMUX_COMMON_MATRIX_H

#include <gemmux/problem.h>

/* One matrix of a batch, as planes of a real type. Interleaved parts are two planes that lie one part apart. */
typedef struct gemmux_matrix {
    const gemmux_operand *operand;
    void *real, *imag; /* `imag` is NULL if the type is real */
    int64_t origin;
    gemmux_type part;
    int32_t parts_per_step; /* 2 if interleaved, else 1 */
} gemmux_matrix;

/* Matrix number `batch` of the operand whose addresses, as gemmux_args gives them, are `real` and `imag`. */
GEMMUX_INLINE gemmux_matrix gemmux_matrix_at(const gemmux_problem *problem, const gemmux_operand *operand,
                                             const void *real, const void *imag, int64_t batch)
{
    const gemmux_type part = gemmux_type_real(operand->type);
    const int interleaved = gemmux_type_is_interleaved(operand->type);
    int64_t offset = gemmux_batch_offset(problem, operand->batch_stride, batch);

    if (!gemmux_type_is_planar(operand->type))
        imag = NULL;
    if (operand->flags & GEMMUX_POINTER_ARRAY) {
        real = ((const void *const *)real)[offset];
        imag = imag ? ((const void *const *)imag)[offset] : NULL;
        offset = 0;
    }
    if (interleaved)
        imag = (const char *)real + gemmux_type_size(part);
    const gemmux_matrix matrix = { operand, (void *)real,   (void *)imag, operand->swizzle_origin + offset,
                                   part,    1 + interleaved };
    return matrix;
}

GEMMUX_INLINE int64_t gemmux_matrix_row(const gemmux_matrix *matrix, int64_t row)
{
    return gemmux_axis_offset(matrix->operand->row_stride, &matrix->operand->row_nest, row);
}

GEMMUX_INLINE int64_t gemmux_matrix_column(const gemmux_matrix *matrix, int64_t column)
{
    return gemmux_axis_offset(matrix->operand->col_stride, &matrix->operand->col_nest, column);
}

/* Turns the sum of a row's and a column's offsets into an index of both planes. */
GEMMUX_INLINE int64_t gemmux_matrix_locate(const gemmux_matrix *matrix, int64_t offset)
{
    offset += matrix->origin;
    if (matrix->operand->swizzle.bits != 0)
        offset = gemmux_swizzle_apply(matrix->operand->swizzle, offset);
    return offset * matrix->parts_per_step;
}

GEMMUX_INLINE int64_t gemmux_matrix_index(const gemmux_matrix *matrix, int64_t row, int64_t column)
{
    return gemmux_matrix_locate(matrix, gemmux_matrix_row(matrix, row) + gemmux_matrix_column(matrix, column));
}

GEMMUX_INLINE int gemmux_matrix_is_conjugate(const gemmux_matrix *matrix)
{
    return (matrix->operand->flags & GEMMUX_CONJUGATE) != 0;
}

/* Whether two strides alone place the operand's elements. */
GEMMUX_INLINE int gemmux_operand_is_strided(const gemmux_operand *operand)
{
    return operand->row_nest.extent[0] == 0 && operand->col_nest.extent[0] == 0 && operand->swizzle.bits == 0;
}

/* Whether neighbours in a column lie closer together than neighbours in a row. */
GEMMUX_INLINE int gemmux_operand_runs_down(const gemmux_operand *operand)
{
    const int64_t down = operand->row_stride, across = operand->col_stride;
    return (down < 0 ? -down : down) <= (across < 0 ? -across : across);
}

/* The values of a bias or a scale that belong to matrix number `batch`; NULL if the problem has none. */
GEMMUX_INLINE const void *gemmux_vector_at(const gemmux_problem *problem, const gemmux_vector *vector,
                                           const void *values, int64_t batch)
{
    if (vector->type == GEMMUX_NO_TYPE)
        return NULL;
    return (const char *)values +
           gemmux_batch_offset(problem, vector->batch_stride, batch) * gemmux_type_size(vector->type);
}

GEMMUX_INLINE int64_t gemmux_vector_index(const gemmux_vector *vector, int64_t row, int64_t column)
{
    return vector->axis == GEMMUX_PER_ROW ? row : vector->axis == GEMMUX_PER_COLUMN ? column : 0;
}

#endif
