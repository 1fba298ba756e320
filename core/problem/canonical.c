/* The canonical form that <gemmux/problem.h> describes. Every call passes through here, so the usual problem, with
 * flat axes and no batch, takes no loop over leaves or modes. */
#include "core/base/integer.h"
#include "core/problem/names.h"
#include "core/problem/problem.h"
#include "core/problem/quantized.h"
#include "core/problem/training.h"

/* The leading dimension of a single row or column is free, and this many elements align it for every type. */
enum { FREE_LD_MULTIPLE = GEMMUX_MAX_ALIGN };

#define SWAP(x, y)                                                                                                     \
    do {                                                                                                               \
        const __typeof__(x) swapped = (x);                                                                             \
        (x) = (y);                                                                                                     \
        (y) = swapped;                                                                                                 \
    } while (0)

int gemmux_axis_leaves(int64_t size, int64_t stride, const gemmux_nest *nest, int tensor, gemmux_mode *leaves)
{
    for (int level = 0;; level++) {
        const bool last = level == GEMMUX_NEST_LEVELS || nest->extent[level] == 0;
        leaves[level] = (gemmux_mode){ .extent = last ? size : nest->extent[level] };
        leaves[level].stride[tensor] = stride;
        if (last)
            return level + 1;
        size /= nest->extent[level];
        stride = nest->stride[level];
    }
}

void gemmux_axis_from_leaves(const gemmux_mode *leaves, int count, int tensor, int64_t *stride, gemmux_nest *nest)
{
    *stride = count > 0 ? leaves[0].stride[tensor] : 0;
    *nest = (gemmux_nest){ 0 };
    for (int level = 0; level + 1 < count; level++) {
        nest->extent[level] = leaves[level].extent;
        nest->stride[level] = leaves[level + 1].stride[tensor];
    }
}

void gemmux_problem_set_batch(gemmux_problem *problem, const gemmux_mode *modes, int count)
{
    static const gemmux_mode unused = { .extent = 1 };
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++) {
        const gemmux_mode *from = mode < count ? &modes[mode] : &unused;
        problem->batch[mode] = from->extent;
        GEMMUX_UNROLLED
        for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++)
            gemmux_batch_strides_of(problem, tensor)[mode] = from->stride[tensor];
    }
}

/* Clears whatever cannot change the result, so that problems that mean the same are the same bytes. */
static void drop_unused(gemmux_problem *problem)
{
    if (problem->beta == GEMMUX_BETA_ZERO && problem->c.type != GEMMUX_NO_TYPE)
        problem->c = (gemmux_operand){ 0 };
    if (problem->k == 0) {
        problem->gathered = GEMMUX_NO_FACTOR;
        problem->gather_extent = 0;
        problem->ragged = problem->ragged == GEMMUX_RAGGED_K ? GEMMUX_NOT_GROUPED : problem->ragged;
    }
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++) {
        if (gemmux_is_used(problem, tensor))
            continue;
        if (tensor >= GEMMUX_FIRST_BLOCKED)
            *gemmux_blocked_of(problem, tensor) = (gemmux_tensor){ 0 };
        else if (tensor >= GEMMUX_OPERANDS)
            *gemmux_vector_of(problem, tensor) = (gemmux_vector){ 0 };
        else if (gemmux_tensors[tensor].role == GEMMUX_FACTOR)
            *gemmux_operand_of(problem, tensor) = (gemmux_operand){ gemmux_type_of(problem, tensor), .row_stride = 1 };
    }

    const uint64_t inputs =
        GEMMUX_FEATURE_TYPE(gemmux_type_real(problem->a.type)) | GEMMUX_FEATURE_TYPE(gemmux_type_real(problem->b.type));
    if (!(inputs & gemmux_math_inputs[problem->math]))
        problem->math = GEMMUX_MATH_DEFAULT;
}

static void coalesce_axis(int64_t size, int64_t *stride, gemmux_nest *nest)
{
    if (nest->extent[0] == 0)
        return;
    gemmux_mode leaves[GEMMUX_NEST_LEVELS + 1];
    const int count = gemmux_axis_leaves(size, *stride, nest, 0, leaves);
    gemmux_axis_from_leaves(leaves, gemmux_modes_coalesce(leaves, count), 0, stride, nest);
}

static void free_strides(gemmux_operand *operand, int64_t rows, int64_t cols)
{
    const int64_t column_length = gemmux_round_up(gemmux_max(rows, 1), FREE_LD_MULTIPLE);
    if (rows <= 1 && cols <= 1)
        operand->row_stride = 1;
    if (cols <= 1 || rows == 0)
        operand->col_stride = operand->row_stride == 1 ? column_length : 1;
    else if (rows == 1)
        operand->row_stride = operand->col_stride == 1 ? gemmux_round_up(cols, FREE_LD_MULTIPLE) : 1;
}

static void tidy_operand(gemmux_operand *operand, int64_t rows, int64_t cols)
{
    coalesce_axis(rows, &operand->row_stride, &operand->row_nest);
    coalesce_axis(cols, &operand->col_stride, &operand->col_nest);
    if (operand->align == 0 || operand->align > GEMMUX_MAX_ALIGN)
        operand->align = GEMMUX_MAX_ALIGN;
    if (!gemmux_type_is_complex(operand->type))
        operand->flags &= ~(uint32_t)GEMMUX_CONJUGATE;
    if (operand->swizzle.bits == 0)
        operand->swizzle = (gemmux_swizzle){ 0 };
}

static void coalesce_batch(gemmux_problem *problem)
{
    gemmux_mode modes[GEMMUX_BATCH_MODES];
    int count = 0;
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++) {
        if (problem->batch[mode] <= 1)
            continue;
        modes[count].extent = problem->batch[mode];
        for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++)
            modes[count].stride[tensor] = gemmux_batch_strides_of(problem, tensor)[mode];
        count++;
    }
    if (count > 1) {
        gemmux_modes_sort(modes, count, GEMMUX_D);
        count = gemmux_modes_coalesce(modes, count);
    }
    gemmux_problem_set_batch(problem, modes, count);
}

/* A single row is row-major if it is contiguous, and a single column if it is not. */
static bool output_is_row_major(const gemmux_problem *problem)
{
    const uint64_t row_step = gemmux_magnitude(problem->d.row_stride),
                   col_step = gemmux_magnitude(problem->d.col_stride);
    if (problem->m == 1)
        return problem->n > 1 && col_step == 1;
    return problem->n == 1 ? row_step > 1 : col_step < row_step;
}

static void transpose_operand(gemmux_operand *operand)
{
    SWAP(operand->row_stride, operand->col_stride);
    if (operand->row_nest.extent[0] != 0 || operand->col_nest.extent[0] != 0)
        SWAP(operand->row_nest, operand->col_nest);
}

static void transpose_blocks(gemmux_problem *problem)
{
    for (int tensor = GEMMUX_FIRST_BLOCKED; tensor < GEMMUX_TENSORS; tensor++) {
        gemmux_tensor *blocked = gemmux_blocked_of(problem, tensor);
        if (gemmux_tensors[tensor].twin > tensor)
            SWAP(*blocked, *gemmux_blocked_of(problem, gemmux_tensors[tensor].twin));
        SWAP(blocked->block_rows, blocked->block_cols);
        SWAP(blocked->row_run, blocked->col_run);
        SWAP(blocked->row_stride, blocked->col_stride);
    }
}

/* Transposing exchanges the values 1 and 2 of an axis, a fill, a ragged axis and a factor. */
static int32_t flipped(int32_t value)
{
    return value == 1 ? 2 : value == 2 ? 1 : value;
}

static void transpose(gemmux_problem *problem)
{
    SWAP(problem->m, problem->n);
    problem->epilogue_transposed ^= problem->epilogue != 0;
    if (problem->fill | problem->ragged | problem->gated | problem->summed) {
        problem->fill = flipped(problem->fill);
        problem->ragged = flipped(problem->ragged);
        problem->gathered = flipped(problem->gathered);
        problem->gated = flipped(problem->gated);
        problem->summed = flipped(problem->summed);
    }
    if (gemmux_has_blocks(problem) || problem->aux_use != GEMMUX_NO_AUX)
        transpose_blocks(problem);
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        const int twin = gemmux_tensors[tensor].twin;
        if (twin > tensor && tensor < GEMMUX_OPERANDS)
            SWAP(*gemmux_operand_of(problem, tensor), *gemmux_operand_of(problem, twin));
        else if (twin > tensor)
            SWAP(*gemmux_vector_of(problem, tensor), *gemmux_vector_of(problem, twin));
    }
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++)
        transpose_operand(gemmux_operand_of(problem, tensor));
    GEMMUX_UNROLLED
    for (int tensor = GEMMUX_OPERANDS; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        gemmux_vector *vector = gemmux_vector_of(problem, tensor);
        if (vector->axis != GEMMUX_PER_TENSOR)
            vector->axis = flipped(vector->axis);
    }
}

static bool has_negative_stride(const int64_t *batch_strides)
{
    return (batch_strides[0] | batch_strides[1] | batch_strides[2]) < 0;
}

static uint64_t layout_features(const gemmux_operand *operand, int64_t rows, int64_t cols, bool may_be_transposed)
{
    const bool nested = operand->row_nest.extent[0] != 0 || operand->col_nest.extent[0] != 0;
    const bool by_columns = operand->row_stride == 1 && operand->col_stride >= gemmux_max(rows, 2);
    const bool by_rows = operand->col_stride == 1 && operand->row_stride >= gemmux_max(cols, 2);
    uint64_t features = GEMMUX_FEATURE_TYPE(operand->type);
    if (nested || !(by_columns || (by_rows && may_be_transposed)) || has_negative_stride(operand->batch_stride))
        features |= GEMMUX_FEATURE_ANY_STRIDES;
    if (nested)
        features |= GEMMUX_FEATURE_NESTED;
    if (operand->swizzle.bits != 0)
        features |= GEMMUX_FEATURE_SWIZZLED;
    if (operand->flags & GEMMUX_CONJUGATE)
        features |= GEMMUX_FEATURE_CONJUGATE;
    if (operand->flags & GEMMUX_POINTER_ARRAY)
        features |= GEMMUX_FEATURE_POINTER_ARRAYS;
    return features;
}

static inline uint64_t operand_features(const gemmux_problem *problem, int tensor)
{
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    if (operand->type == GEMMUX_NO_TYPE)
        return 0;
    return layout_features(operand, gemmux_rows_of(problem, tensor), gemmux_cols_of(problem, tensor),
                           gemmux_tensors[tensor].role == GEMMUX_FACTOR) |
           gemmux_tensors[tensor].feature;
}

static uint64_t batch_features(const gemmux_problem *problem)
{
    return (problem->batch[0] > 1 ? GEMMUX_FEATURE_BATCH : 0) |
           (problem->batch[1] > 1 ? GEMMUX_FEATURE_BATCH_MODES : 0);
}

static uint64_t features_beside_operands(const gemmux_problem *problem)
{
    uint64_t features = 0;
    GEMMUX_UNROLLED
    for (int tensor = GEMMUX_OPERANDS; tensor < GEMMUX_TENSORS; tensor++) {
        if (gemmux_type_of(problem, tensor) == GEMMUX_NO_TYPE)
            continue;
        features |= gemmux_tensors[tensor].feature;
        if (has_negative_stride(gemmux_batch_strides_of(problem, tensor)))
            features |= GEMMUX_FEATURE_ANY_STRIDES;
    }
    return features;
}

static uint64_t product_features(const gemmux_problem *problem)
{
    static const uint64_t of_beta[] = { 0, GEMMUX_FEATURE_BETA, GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_DEVICE_SCALARS };
    uint64_t features =
        batch_features(problem) | gemmux_activation_features[problem->activation] | of_beta[problem->beta];
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++)
        features |= operand_features(problem, tensor);
    features |= features_beside_operands(problem);
    if (problem->a.type != problem->b.type) {
        const bool has_i8 = problem->a.type == GEMMUX_I8 || problem->b.type == GEMMUX_I8;
        features |= GEMMUX_FEATURE_MIXED_INPUTS | (has_i8 ? GEMMUX_FEATURE_MIXED_I8 : 0);
    }
    if (problem->fill != GEMMUX_FILL_FULL)
        features |= gemmux_is_triangle(problem->fill) ? GEMMUX_FEATURE_FILL : GEMMUX_FEATURE_MIRROR;
    if (problem->ragged != GEMMUX_NOT_GROUPED)
        features |= GEMMUX_FEATURE_GROUPED | (problem->gathered ? GEMMUX_FEATURE_GATHER : 0);
    if (problem->gated != GEMMUX_NO_FACTOR)
        features |= GEMMUX_FEATURE_GATE;
    if (problem->epilogue != 0)
        features |= GEMMUX_FEATURE_USER_EPILOGUE;
    if (problem->flags & GEMMUX_BATCH_INVARIANT)
        features |= GEMMUX_FEATURE_BATCH_INVARIANT;
    return problem->k == 0 ? features | GEMMUX_FEATURE_EMPTY_K : features;
}

static void tidy_blocks(gemmux_problem *problem)
{
    for (int tensor = GEMMUX_FIRST_BLOCKED; tensor < GEMMUX_TENSORS; tensor++)
        if (gemmux_type_of(problem, tensor) != GEMMUX_NO_TYPE)
            gemmux_blocked_tidy(gemmux_blocked_of(problem, tensor), gemmux_rows_of(problem, tensor),
                                gemmux_cols_of(problem, tensor));
}

bool gemmux_problem_canonicalize(gemmux_problem *problem)
{
    if (problem->d_sum.type != GEMMUX_NO_TYPE)
        problem->d_sum.axis = gemmux_d_sum_axis(problem);
    tidy_operand(&problem->d, problem->m, problem->n);
    const bool transposed = output_is_row_major(problem);
    if (transposed)
        transpose(problem);
    drop_unused(problem);
    if (problem->fill == GEMMUX_FILL_MIRRORED && problem->flags & GEMMUX_BATCH_INVARIANT)
        problem->fill = GEMMUX_FILL_FULL; /* each token is computed for itself */
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++) {
        gemmux_operand *operand = gemmux_operand_of(problem, tensor);
        const int64_t rows = gemmux_rows_of(problem, tensor), cols = gemmux_cols_of(problem, tensor);
        if (operand->type == GEMMUX_NO_TYPE)
            continue;
        if (tensor != GEMMUX_D)
            tidy_operand(operand, rows, cols);
        free_strides(operand, rows, cols);
    }
    if (gemmux_has_blocks(problem) || problem->aux_use != GEMMUX_NO_AUX)
        tidy_blocks(problem);
    coalesce_batch(problem);
    problem->features = product_features(problem);
    return transposed;
}

/* For an operation between an A and a D that are both m x n. */
static void finish_elementwise(gemmux_problem *problem)
{
    free_strides(&problem->a, problem->m, problem->n);
    free_strides(&problem->d, problem->m, problem->n);
    coalesce_batch(problem);
    problem->features = batch_features(problem) | layout_features(&problem->a, problem->m, problem->n, true) |
                        layout_features(&problem->d, problem->m, problem->n, false);
}

void gemmux_coding_canonicalize(gemmux_problem *problem)
{
    tidy_operand(&problem->a, problem->m, problem->n);
    tidy_operand(&problem->d, problem->m, problem->n);
    tidy_blocks(problem);
    finish_elementwise(problem);
    problem->features |= features_beside_operands(problem);
}

void gemmux_copy_canonicalize(gemmux_problem *problem)
{
    tidy_operand(&problem->a, problem->m, problem->n);
    tidy_operand(&problem->d, problem->m, problem->n);
    if (output_is_row_major(problem)) {
        SWAP(problem->m, problem->n);
        transpose_operand(&problem->a);
        transpose_operand(&problem->d);
        problem->fill = flipped(problem->fill);
    }
    finish_elementwise(problem);
    if (problem->fill != GEMMUX_FILL_FULL)
        problem->features |= GEMMUX_FEATURE_FILL;
}
