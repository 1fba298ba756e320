/* GEMMUX_OPERATION_QUANTIZE and _DEQUANTIZE, in pieces that one thread of a CPU or the lanes of a warp can do. */
#ifndef GEMMUX_COMMON_QUANTIZE_H
#define GEMMUX_COMMON_QUANTIZE_H

#include "plugins/common/numeric/factor.h"

#include <float.h>

#define GEMMUX_CODING_FEATURES                                                                                         \
    (GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) | GEMMUX_FEATURE_TYPE(GEMMUX_F32) |            \
     GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) | GEMMUX_FEATURE_TYPE(GEMMUX_E5M2) | GEMMUX_FEATURE_TYPE(GEMMUX_I8) |            \
     GEMMUX_CODE_FEATURES | GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES |                \
     GEMMUX_FEATURE_POINTER_ARRAYS | GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_NESTED | GEMMUX_FEATURE_SWIZZLED)

/* One matrix of the batch. */
typedef struct gemmux_coding {
    const gemmux_problem *problem;
    gemmux_factor_matrix factor;
    gemmux_matrix values;
    const float *scale_a; /* or NULL */
} gemmux_coding;

GEMMUX_INLINE gemmux_coding gemmux_coding_at(const gemmux_problem *problem, const gemmux_args *args, int64_t batch)
{
    const gemmux_coding coding = { problem, gemmux_factor_at(problem, args, GEMMUX_FACTOR_A, batch),
                                   gemmux_matrix_at(problem, &problem->d, args->d, NULL, batch),
                                   (const float *)gemmux_vector_at(problem, &problem->scale_a, args->scale_a, batch) };
    return coding;
}

GEMMUX_INLINE float gemmux_coding_row_scale(const gemmux_coding *coding, int64_t row)
{
    return coding->scale_a ? coding->scale_a[gemmux_vector_index(&coding->problem->scale_a, row, 0)] : 1;
}

/* Whether the codes are best walked down their columns. Those that share a byte are neighbours in that direction. */
GEMMUX_INLINE int gemmux_codes_run_down(const gemmux_problem *problem)
{
    return problem->m > 1 && (problem->n == 1 || gemmux_operand_runs_down(&problem->a));
}

/* Dequantising goes by segments: so many neighbours along a line of the codes. */
GEMMUX_INLINE int64_t gemmux_segment_count(const gemmux_problem *problem, int64_t length)
{
    const int down = gemmux_codes_run_down(problem);
    return gemmux_divide_up(down ? problem->m : problem->n, length) * (down ? problem->n : problem->m);
}

/* `decoded` has room for `length` values. */
GEMMUX_INLINE void gemmux_segment_dequantize(const gemmux_coding *coding, int64_t segment, int64_t length,
                                             float *decoded)
{
    const gemmux_problem *problem = coding->problem;
    const int down = gemmux_codes_run_down(problem);
    const int64_t extent = down ? problem->m : problem->n, in_line = gemmux_divide_up(extent, length);
    const int64_t line = segment / in_line, first = segment % in_line * length,
                  count = gemmux_min(length, extent - first);

    gemmux_factor_decode(problem->a.type, &coding->factor, down ? first : line, down ? line : first, down, count,
                         decoded, 1);
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = down ? first + i : line, column = down ? line : first + i;
        gemmux_store_f32(problem->d.type, coding->values.real, gemmux_matrix_index(&coding->values, row, column),
                         decoded[i] * gemmux_coding_row_scale(coding, row));
    }
}

/* Rounds to nearest even, and saturates. A type without NaN takes it as 0. e8m0 takes only a power of two or NaN.
 * The other half of a byte stays as it is, so nobody else may be writing that. */
GEMMUX_INLINE void gemmux_store_code(gemmux_type type, void *array, int64_t index, float value)
{
    uint8_t *bytes = (uint8_t *)array;
    if (type == GEMMUX_U4B8 || type == GEMMUX_E2M1) {
        const float number = isnan(value) ? 0 : value;
        const uint32_t code = type == GEMMUX_U4B8
                                  ? (uint32_t)(8 + (int32_t)rintf(number < -8  ? -8
                                                                  : number > 7 ? 7
                                                                               : number))
                                  : (gemmux_f32_bits(number) >> 28 & 8) | gemmux_minifloat_narrow(number, 1, 1, 7);
        const int shift = 4 * (int)(index & 1);
        bytes[index >> 1] = (uint8_t)((bytes[index >> 1] & 0xF0U >> shift) | code << shift);
    } else if (type == GEMMUX_E8M0) {
        bytes[index] = (uint8_t)(gemmux_f32_bits(value) >> 23);
    } else {
        gemmux_store_f32(type, array, index, value);
    }
}

/* The least and the greatest of zero and a block's values. `most` is infinite if any value is not finite. */
typedef struct gemmux_extremes {
    float least, most;
} gemmux_extremes;

GEMMUX_INLINE float gemmux_largest_code(gemmux_type type)
{
    return type == GEMMUX_E4M3   ? 448.0F
           : type == GEMMUX_E5M2 ? 57344.0F
           : type == GEMMUX_I8   ? 127.0F
           : type == GEMMUX_U4B8 ? 7.0F
                                 : 6.0F;
}

/* The scale nearest to `ideal` that the type holds, or for e8m0 the next one up. It is neither 0 nor, as an f32,
 * subnormal, so that dividing by it is safe. */
GEMMUX_INLINE float gemmux_scale_round(gemmux_type type, float ideal)
{
    if (type == GEMMUX_F16)
        return gemmux_f16_to_f32(gemmux_f32_to_f16(fminf(fmaxf(ideal, 0x1p-24F), 65504)));
    if (type == GEMMUX_E4M3)
        return gemmux_e4m3_to_f32(gemmux_f32_to_e4m3(fmaxf(ideal, 0x1p-9F)));
    const float normal = fmaxf(ideal, FLT_MIN);
    if (type == GEMMUX_E8M0)
        return gemmux_f32_of_bits((gemmux_f32_bits(normal) + 0x7FFFFF) & 0x7F800000);
    return type == GEMMUX_BF16 ? gemmux_bf16_to_f32(gemmux_f32_to_bf16(normal)) : normal;
}

GEMMUX_INLINE float gemmux_scale_for(const gemmux_problem *problem, gemmux_extremes extremes)
{
    const float largest = gemmux_largest_code(problem->a.type);
    if (isinf(extremes.most))
        return NAN;
    if (extremes.least == extremes.most)
        return 1;
    const float ideal = problem->zero_point_a.type != GEMMUX_NO_TYPE
                            ? (float)(((double)extremes.most - extremes.least) / (2 * largest + 1))
                            : fmaxf(extremes.most, -extremes.least) / largest;
    return gemmux_scale_round(problem->block_scale_a.type, ideal);
}

/* A rectangle of the matrix: a block, or a cell. A cell is the blocks that one worker quantises in turn, since they
 * share bytes of codes or of zero points. */
typedef struct gemmux_patch {
    gemmux_range rows, columns;
} gemmux_patch;

GEMMUX_INLINE int64_t gemmux_block_side(const gemmux_problem *problem, int down)
{
    const int64_t block = down ? problem->block_scale_a.block_rows : problem->block_scale_a.block_cols;
    return block != 0 ? block : down ? problem->m : problem->n;
}

GEMMUX_INLINE int64_t gemmux_cell_side(const gemmux_problem *problem, int down)
{
    const gemmux_tensor *zero = &problem->zero_point_a;
    const int64_t block = gemmux_block_side(problem, down);
    const int shares_codes = block % 2 != 0 && (down ? problem->a.row_stride : problem->a.col_stride) == 1;
    const int shares_zero_points =
        down ? zero->row_run != 0 || zero->row_stride == 1 : zero->col_run != 0 || zero->col_stride == 1;
    return gemmux_type_bits(problem->a.type) == 4 && (shares_codes || shares_zero_points) ? 2 * block : block;
}

/* Cuts a patch into pieces of `height` x `width`, which count along its rows. */
GEMMUX_INLINE int64_t gemmux_piece_count(gemmux_patch whole, int64_t height, int64_t width)
{
    return gemmux_divide_up(whole.rows.end - whole.rows.first, height) *
           gemmux_divide_up(whole.columns.end - whole.columns.first, width);
}

GEMMUX_INLINE gemmux_patch gemmux_piece_at(gemmux_patch whole, int64_t height, int64_t width, int64_t index)
{
    const int64_t across = gemmux_divide_up(whole.columns.end - whole.columns.first, width);
    const int64_t top = whole.rows.first + index / across * height, left = whole.columns.first + index % across * width;
    const gemmux_patch piece = { { top, gemmux_min(top + height, whole.rows.end) },
                                 { left, gemmux_min(left + width, whole.columns.end) } };
    return piece;
}

GEMMUX_INLINE int64_t gemmux_cell_count(const gemmux_problem *problem)
{
    const gemmux_patch whole = { { 0, problem->m }, { 0, problem->n } };
    return gemmux_piece_count(whole, gemmux_cell_side(problem, 1), gemmux_cell_side(problem, 0));
}

GEMMUX_INLINE float gemmux_coding_value(const gemmux_coding *coding, int64_t row, int64_t column)
{
    const gemmux_matrix *values = &coding->values;
    const float value = gemmux_load_f32(values->part, values->real, gemmux_matrix_index(values, row, column));
    return coding->scale_a ? value / gemmux_coding_row_scale(coding, row) : value;
}

/* The workers of a cell: a warp, or a single thread. */
#ifdef __CUDA_ARCH__
#define GEMMUX_CELL_LANES 32
#else
#define GEMMUX_CELL_LANES 1
#endif

/* Returns the extremes of the whole block to every lane, once all have written the block before. */
GEMMUX_INLINE gemmux_extremes gemmux_block_measure(const gemmux_coding *coding, gemmux_patch block, int lane)
{
    const int down = gemmux_codes_run_down(coding->problem);
    const gemmux_range lines = down ? block.columns : block.rows, along = down ? block.rows : block.columns;
    gemmux_extremes extremes = { 0, 0 };

    for (int64_t line = lines.first; line < lines.end; line++) {
        for (int64_t i = along.first + lane; i < along.end; i += GEMMUX_CELL_LANES) {
            const float value = gemmux_coding_value(coding, down ? i : line, down ? line : i);
            extremes.least = value < extremes.least ? value : extremes.least;
            extremes.most = !isfinite(value) ? INFINITY : value > extremes.most ? value : extremes.most;
        }
    }
#ifdef __CUDA_ARCH__
    for (int distance = GEMMUX_CELL_LANES / 2; distance > 0; distance /= 2) {
        extremes.least = fminf(extremes.least, __shfl_xor_sync(~0U, extremes.least, distance));
        extremes.most = fmaxf(extremes.most, __shfl_xor_sync(~0U, extremes.most, distance));
    }
    __syncwarp();
#endif
    return extremes;
}

/* A lane writes both codes of a byte. */
GEMMUX_INLINE void gemmux_block_quantize(const gemmux_coding *coding, gemmux_patch block, int lane)
{
    const gemmux_factor_matrix *factor = &coding->factor;
    const gemmux_type type = factor->codes.part;
    const int down = gemmux_codes_run_down(coding->problem);
    const gemmux_range lines = down ? block.columns : block.rows, along = down ? block.rows : block.columns;
    const gemmux_extremes extremes = gemmux_block_measure(coding, block, lane);
    const float scale = gemmux_scale_for(coding->problem, extremes), largest = gemmux_largest_code(type);
    const int has_zero_point = factor->zero_points.data != NULL;
    const float zero_point = has_zero_point ? fminf(rintf(-extremes.least / scale) - largest - 1, largest) : 0;

    if (lane == 0 && factor->scales.data)
        gemmux_store_code(factor->scales.tensor->type, factor->scales.data,
                          gemmux_entries_index(&factor->scales, block.rows.first, block.columns.first), scale);
    if (lane == 0 && has_zero_point)
        gemmux_store_code(type, factor->zero_points.data,
                          gemmux_entries_index(&factor->zero_points, block.rows.first, block.columns.first),
                          zero_point);
    for (int64_t line = lines.first; line < lines.end; line++) {
        for (int64_t pair = along.first / 2 + lane; 2 * pair < along.end; pair += GEMMUX_CELL_LANES) {
            for (int64_t i = gemmux_max(2 * pair, along.first); i < gemmux_min(2 * pair + 2, along.end); i++) {
                const int64_t row = down ? i : line, column = down ? line : i;
                const float steps = gemmux_coding_value(coding, row, column) / scale;
                gemmux_store_code(type, factor->codes.real, gemmux_matrix_index(&factor->codes, row, column),
                                  has_zero_point ? rintf(steps) + zero_point : steps);
            }
        }
    }
}

GEMMUX_INLINE void gemmux_cell_quantize(const gemmux_coding *coding, int64_t index, int lane)
{
    const gemmux_problem *problem = coding->problem;
    const gemmux_patch whole = { { 0, problem->m }, { 0, problem->n } };
    const gemmux_patch cell = gemmux_piece_at(whole, gemmux_cell_side(problem, 1), gemmux_cell_side(problem, 0), index);
    const int64_t height = gemmux_block_side(problem, 1), width = gemmux_block_side(problem, 0);

    for (int64_t block = 0; block < gemmux_piece_count(cell, height, width); block++)
        gemmux_block_quantize(coding, gemmux_piece_at(cell, height, width, block), lane);
}

#endif
