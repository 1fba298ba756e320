/* Reads any factor: through its gather index, and from codes with their block scales and zero points. */
#ifndef GEMMUX_COMMON_FACTOR_H
#define GEMMUX_COMMON_FACTOR_H

#include "plugins/common/numeric/element.h"
#include "plugins/common/numeric/matrix.h"
#include "plugins/common/numeric/part.h"

/* What a kernel implements if it reads quantised factors through this header. */
#define GEMMUX_CODE_FEATURES                                                                                           \
    (GEMMUX_FEATURE_TYPE(GEMMUX_U4B8) | GEMMUX_FEATURE_TYPE(GEMMUX_E2M1) | GEMMUX_FEATURE_BLOCK_SCALES |               \
     GEMMUX_FEATURE_ZERO_POINTS)

GEMMUX_INLINE float gemmux_e2m1_to_f32(uint32_t code)
{
    const uint32_t doubled_magnitudes = 0xC8643210;
    const float magnitude = 0.5F * (float)(int32_t)(doubled_magnitudes >> 4 * (code & 7) & 15);
    return gemmux_f32_of_bits(gemmux_f32_bits(magnitude) | (code & 8) << 28);
}

GEMMUX_INLINE float gemmux_e8m0_to_f32(uint32_t code)
{
    return gemmux_f32_of_bits(code == 0 ? 1U << 22 : code == 0xFF ? 0x7FC00000 : code << 23);
}

/* gemmux_load_f32, and for the 4-bit types and e8m0 too. */
GEMMUX_INLINE float gemmux_load_code(gemmux_type type, const void *array, int64_t index)
{
    const uint8_t *bytes = (const uint8_t *)array;
    if (type == GEMMUX_U4B8 || type == GEMMUX_E2M1) {
        const uint32_t code = (uint32_t)bytes[index >> 1] >> 4 * (index & 1) & 15;
        return type == GEMMUX_U4B8 ? (float)((int32_t)code - 8) : gemmux_e2m1_to_f32(code);
    }
    return type == GEMMUX_E8M0 ? gemmux_e8m0_to_f32(bytes[index]) : gemmux_load_f32(type, array, index);
}

/* The block scales or zero points of one matrix of a batch. */
typedef struct gemmux_entries {
    const gemmux_tensor *tensor;
    void *data; /* NULL if the factor has none */
    int64_t origin;
} gemmux_entries;

GEMMUX_INLINE gemmux_entries gemmux_entries_at(const gemmux_problem *problem, const gemmux_tensor *tensor,
                                               const void *data, int64_t batch)
{
    const gemmux_entries entries = { tensor, tensor->type != GEMMUX_NO_TYPE ? (void *)data : NULL,
                                     gemmux_batch_offset(problem, tensor->batch_stride, batch) };
    return entries;
}

/* Of the entry for an element of the factor. */
GEMMUX_INLINE int64_t gemmux_entries_index(const gemmux_entries *entries, int64_t row, int64_t column)
{
    const gemmux_tensor *t = entries->tensor;
    return entries->origin + gemmux_block_offset(t->block_rows, t->row_run, t->row_stride, row) +
           gemmux_block_offset(t->block_cols, t->col_run, t->col_stride, column);
}

GEMMUX_INLINE float gemmux_entries_load(const gemmux_entries *entries, int64_t row, int64_t column, float absent)
{
    return entries->data
               ? gemmux_load_code(entries->tensor->type, entries->data, gemmux_entries_index(entries, row, column))
               : absent;
}

/* One matrix of A or B. */
typedef struct gemmux_factor_matrix {
    gemmux_matrix codes;
    gemmux_entries scales, zero_points;
    const int32_t *row_gather, *column_gather; /* NULL along an axis that is not gathered */
    int64_t gather_extent;
} gemmux_factor_matrix;

GEMMUX_INLINE gemmux_factor_matrix gemmux_factor_at(const gemmux_problem *problem, const gemmux_args *args,
                                                    gemmux_factor which, int64_t batch)
{
    const int is_a = which == GEMMUX_FACTOR_A, down = is_a != (problem->ragged == GEMMUX_RAGGED_K);
    const int32_t *gather = problem->gathered == which ? args->gather : NULL;
    const gemmux_factor_matrix factor = {
        gemmux_matrix_at(problem, is_a ? &problem->a : &problem->b, is_a ? args->a : args->b,
                         is_a ? args->a_imag : args->b_imag, batch),
        gemmux_entries_at(problem, is_a ? &problem->block_scale_a : &problem->block_scale_b,
                          is_a ? args->block_scale_a : args->block_scale_b, batch),
        gemmux_entries_at(problem, is_a ? &problem->zero_point_a : &problem->zero_point_b,
                          is_a ? args->zero_point_a : args->zero_point_b, batch),
        down ? gather : NULL,
        down ? NULL : gather,
        problem->gather_extent,
    };
    return factor;
}

/* These two turn the problem's indices into those of the factor in memory, which the rest of this header takes. */
GEMMUX_INLINE int64_t gemmux_factor_row(const gemmux_factor_matrix *factor, int64_t row)
{
    return factor->row_gather ? gemmux_gathered(factor->row_gather, factor->gather_extent, row) : row;
}

GEMMUX_INLINE int64_t gemmux_factor_column(const gemmux_factor_matrix *factor, int64_t column)
{
    return factor->column_gather ? gemmux_gathered(factor->column_gather, factor->gather_extent, column) : column;
}

/* The blocks of its scales and zero points, which are the same if it has both. */
GEMMUX_INLINE const gemmux_tensor *gemmux_factor_blocks(const gemmux_factor_matrix *factor)
{
    return factor->scales.data ? factor->scales.tensor : factor->zero_points.tensor;
}

/* Decodes `count` elements of a real factor, from (row, column) on, down a column or else along a row. They go `step`
 * floats apart. `type` is that of the codes, for callers that know it as a constant. */
GEMMUX_INLINE void gemmux_factor_decode(gemmux_type type, const gemmux_factor_matrix *factor, int64_t row,
                                        int64_t column, int down, int64_t count, float *to, int64_t step)
{
    const gemmux_operand *operand = factor->codes.operand;
    const int64_t block = down ? gemmux_factor_blocks(factor)->block_rows : gemmux_factor_blocks(factor)->block_cols;
    const int64_t stride = down ? operand->row_stride : operand->col_stride;
    const void *codes = factor->codes.real;

    while (count > 0) {
        const int64_t left_in_block = block == 0 ? count : block - (down ? row : column) % block;
        const int64_t length = gemmux_operand_is_strided(operand) ? gemmux_min(count, left_in_block) : 1;
        const int64_t first = gemmux_matrix_index(&factor->codes, row, column);
        const float scale = gemmux_entries_load(&factor->scales, row, column, 1);
        const float zero_point = gemmux_entries_load(&factor->zero_points, row, column, 0);
        for (int64_t i = 0; i < length; i++)
            to[i * step] = (gemmux_load_code(type, codes, first + i * stride) - zero_point) * scale;
        row += down ? length : 0;
        column += down ? 0 : length;
        count -= length;
        to += count > 0 ? length * step : 0;
    }
}

#endif
