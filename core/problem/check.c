/* What makes a problem valid. */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/base/sized.h"
#include "core/problem/gate.h"
#include "core/problem/groups.h"
#include "core/problem/names.h"
#include "core/problem/problem.h"
#include "core/problem/quantized.h"
#include "core/problem/training.h"

#include <inttypes.h>
#include <string.h>

/* Leaves room to add a few spans of bytes without overflow, and is still far beyond any memory. */
#define LARGEST_SPAN (INT64_C(1) << 60)

static gemmux_status check_choice(const char *name, int32_t value, int32_t last)
{
    return value >= 0 && value <= last ? GEMMUX_OK : REFUSE("%s is %d, which is not one of its values", name, value);
}

gemmux_status gemmux_numerics_check(gemmux_math math, uint64_t flags)
{
    if (flags & ~(uint64_t)GEMMUX_BATCH_INVARIANT)
        return REFUSE("flags is %#" PRIx64 ", which has an unknown flag set", flags);
    return check_choice("math", math, GEMMUX_MATHS - 1);
}

static gemmux_status check_choices(const gemmux_problem *problem)
{
    TRY(check_choice("device", problem->device, GEMMUX_DEVICE_CUDA));
    TRY(gemmux_numerics_check(problem->math, problem->flags));
    TRY(check_choice("beta", problem->beta, GEMMUX_BETA_ON_DEVICE));
    TRY(check_choice("fill", problem->fill, GEMMUX_FILL_MIRRORED));
    if (problem->fill == GEMMUX_FILL_MIRRORED && (problem->m != problem->n || problem->ragged))
        return REFUSE("a mirrored D must be square, and without groups");
    if (problem->epilogue != 0 && problem->activation != GEMMUX_NO_ACTIVATION)
        return REFUSE("a user's epilogue takes the place of the activation, but both are set");
    return check_choice("activation", problem->activation, GEMMUX_SILU);
}

static gemmux_status check_sizes(const gemmux_problem *problem)
{
    static const char *const names[] = { "m", "n", "k", "batch[0]", "batch[1]", "batch[2]" };
    const int64_t sizes[] = { problem->m,        problem->n,        problem->k,
                              problem->batch[0], problem->batch[1], problem->batch[2] };
    int64_t outputs = 1;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (sizes[i] < 0 || sizes[i] > LARGEST_SPAN)
            return REFUSE("%s is %" PRId64 ", but must be from 0 to 2^60", names[i], sizes[i]);
        if (i != 2)
            outputs = gemmux_saturating_mul(outputs, gemmux_max(sizes[i], 1));
    }
    return outputs <= LARGEST_SPAN ? GEMMUX_OK : REFUSE("m x n x batch is more than 2^60 elements");
}

static int64_t add_span(int64_t span, int64_t extent, int64_t stride)
{
    if (extent <= 1)
        return span;
    const int64_t step = stride == INT64_MIN ? INT64_MAX : (int64_t)gemmux_magnitude(stride);
    return gemmux_saturating_add(span, gemmux_saturating_mul(extent - 1, step));
}

/* Adds the axis to `span`. Returns false if the nest does not divide the axis. */
static bool measure_axis(int64_t size, int64_t stride, const gemmux_nest *nest, int64_t *span)
{
    for (int level = 0; level < GEMMUX_NEST_LEVELS && nest->extent[level] != 0; level++) {
        if (nest->extent[level] < 0 || size % nest->extent[level] != 0)
            return false;
        *span = add_span(*span, nest->extent[level], stride);
        size /= nest->extent[level];
        stride = nest->stride[level];
    }
    *span = add_span(*span, size, stride);
    return true;
}

static gemmux_status check_span(const gemmux_problem *problem, int tensor, int64_t span)
{
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        span = add_span(span, problem->batch[mode], gemmux_batch_strides_of(problem, tensor)[mode]);
    const int64_t unit =
        gemmux_max(gemmux_element_bytes(gemmux_type_of(problem, tensor)), gemmux_batch_unit(problem, tensor));
    if (gemmux_saturating_mul(span, unit) > LARGEST_SPAN)
        return REFUSE("the sizes and strides of %s span more than 2^60 bytes", gemmux_tensors[tensor].name);
    return GEMMUX_OK;
}

static bool swizzle_is_valid(gemmux_swizzle swizzle)
{
    const int64_t distance = (int64_t)gemmux_magnitude(swizzle.shift);
    if (swizzle.reserved != 0 || swizzle.bits < 0 || swizzle.base < 0)
        return false;
    return swizzle.bits == 0 || (distance >= swizzle.bits && distance + swizzle.bits + swizzle.base <= 56);
}

static gemmux_status refuse_type(const char *name, gemmux_type type)
{
    if (gemmux_type_bits(type) == 0)
        return REFUSE("the type of %s is %d, which is not a gemmux_type", name, type);
    return REFUSE("%s is %s, which is only for %s", name, gemmux_type_name(type),
                  type == GEMMUX_E8M0 ? "block scales" : "factors and their zero points");
}

static GEMMUX_ALWAYS_INLINE gemmux_status check_align(const char *name, gemmux_type type, int32_t align, int32_t least)
{
    if (align < 0 || (align & (align - 1)) != 0)
        return REFUSE("%s.align is %d, which is not a power of two", name, align);
    if (align != 0 && align < least)
        return REFUSE("%s is aligned to %d bytes, but %s needs %d", name, align, gemmux_type_name(type), least);
    return GEMMUX_OK;
}

static gemmux_status check_operand(const gemmux_problem *problem, int tensor)
{
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    const char *name = gemmux_tensors[tensor].name;
    const int32_t part_size = gemmux_type_size(gemmux_type_real(operand->type));
    if (part_size == 0 && !(gemmux_tensors[tensor].role == GEMMUX_FACTOR && gemmux_type_is_code(operand->type)))
        return refuse_type(name, operand->type);
    if ((operand->flags & ~(uint32_t)(GEMMUX_CONJUGATE | GEMMUX_POINTER_ARRAY)) != 0 || operand->reserved != 0)
        return REFUSE("%s has an unknown flag or a reserved field set", name);
    TRY(check_align(name, operand->type, operand->align, part_size));
    if (!swizzle_is_valid(operand->swizzle))
        return REFUSE("the swizzle of %s, <%d,%d,%d>, is not valid", name, operand->swizzle.bits, operand->swizzle.base,
                      operand->swizzle.shift);
    if (operand->swizzle.bits == 0 && operand->swizzle_origin != 0)
        return REFUSE("%s has a swizzle's origin, but no swizzle", name);

    int64_t span = add_span(1, 2, operand->swizzle_origin);
    if (!measure_axis(gemmux_rows_of(problem, tensor), operand->row_stride, &operand->row_nest, &span))
        return REFUSE("the extents of %s.row_nest do not divide the number of rows", name);
    if (!measure_axis(gemmux_cols_of(problem, tensor), operand->col_stride, &operand->col_nest, &span))
        return REFUSE("the extents of %s.col_nest do not divide the number of columns", name);
    return check_span(problem, tensor, span);
}

static gemmux_status check_vector(const gemmux_problem *problem, int tensor)
{
    const gemmux_vector *vector = gemmux_vector_of(problem, tensor);
    const gemmux_tensor_spec *spec = &gemmux_tensors[tensor];
    const char *name = spec->name;
    if (gemmux_type_size(vector->type) == 0)
        return refuse_type(name, vector->type);
    if (vector->axis < GEMMUX_PER_TENSOR || vector->axis > GEMMUX_PER_COLUMN)
        return REFUSE("%s.axis is %d, which is not a gemmux_axis", name, vector->axis);
    if (spec->feature == GEMMUX_FEATURE_SCALES && vector->type != GEMMUX_F32)
        return REFUSE("%s is %s, but scales are f32", name, gemmux_type_name(vector->type));
    if (vector->axis != GEMMUX_PER_TENSOR && vector->axis != spec->rows && vector->axis != spec->cols)
        return REFUSE("%s is per %s, but must be per tensor or per %s", name, spec->rows ? "column" : "row",
                      spec->rows ? "row" : "column");
    return check_span(problem, tensor, gemmux_length_of(problem, tensor));
}

static gemmux_status check_blocked(const gemmux_problem *problem)
{
    for (int tensor = GEMMUX_FIRST_BLOCKED; tensor < GEMMUX_TENSORS; tensor++) {
        const gemmux_tensor *blocked = gemmux_blocked_of(problem, tensor);
        if (blocked->type == GEMMUX_NO_TYPE)
            continue;
        const int64_t rows = gemmux_block_count(gemmux_rows_of(problem, tensor), blocked->block_rows);
        const int64_t cols = gemmux_block_count(gemmux_cols_of(problem, tensor), blocked->block_cols);
        const int64_t runs = (int64_t)1 + blocked->row_run + blocked->col_run;
        TRY(check_align(gemmux_tensors[tensor].name, blocked->type, blocked->align,
                        gemmux_element_bytes(blocked->type)));
        TRY(check_span(problem, tensor,
                       add_span(add_span(runs, rows, blocked->row_stride), cols, blocked->col_stride)));
    }
    return GEMMUX_OK;
}

/* Why the types cannot be combined, or NULL. Each kernel decides which of the other combinations it takes. */
static const char *type_conflict(const gemmux_problem *problem)
{
    const gemmux_type a = problem->a.type, b = problem->b.type, d = problem->d.type, bias = problem->bias.type;
    const int is_complex = gemmux_type_is_complex(d);
    if (gemmux_type_is_complex(a) != is_complex || gemmux_type_is_complex(b) != is_complex ||
        gemmux_type_is_complex(gemmux_problem_c(problem)->type) != is_complex)
        return "the operands must be all real or all complex";
    if (a == GEMMUX_I32 || b == GEMMUX_I32)
        return "i32 is not an input type";
    if (gemmux_is_quantized(problem) && gemmux_scalar_type(problem) != GEMMUX_F32)
        return "quantised factors are summed in f32, and go with neither f64 nor i32";
    if (d == GEMMUX_I32 && a != GEMMUX_I8)
        return "i32 output needs i8 input";
    if (d == GEMMUX_I32 && (problem->scale_a.type || problem->scale_b.type || problem->activation > GEMMUX_RELU))
        return "i32 output takes no scales, and no activation but ReLU";
    if (is_complex && problem->activation != GEMMUX_NO_ACTIVATION)
        return "complex output takes no activation";
    if (gemmux_type_is_planar(bias) || (!is_complex && gemmux_type_is_complex(bias)))
        return "a complex bias must be interleaved, and needs complex output";
    return NULL;
}

gemmux_status gemmux_problem_check(const gemmux_problem *problem)
{
    TRY(check_choices(problem));
    TRY(check_sizes(problem));
    if (problem->ragged != GEMMUX_NOT_GROUPED || problem->gathered != GEMMUX_NO_FACTOR || problem->gather_extent != 0)
        TRY(gemmux_groups_check(problem));
    for (int tensor = 0; tensor < GEMMUX_FIRST_BLOCKED; tensor++) {
        const bool optional = gemmux_tensors[tensor].feature != 0;
        if (!optional || gemmux_type_of(problem, tensor) != GEMMUX_NO_TYPE)
            TRY(tensor < GEMMUX_OPERANDS ? check_operand(problem, tensor) : check_vector(problem, tensor));
    }
    if (gemmux_is_quantized(problem)) {
        TRY(gemmux_quantized_check(problem, GEMMUX_A));
        TRY(gemmux_quantized_check(problem, GEMMUX_B));
    }
    if (gemmux_has_training_epilogue(problem))
        TRY(gemmux_training_check(problem));
    if (gemmux_has_blocks(problem) || problem->aux_use != GEMMUX_NO_AUX)
        TRY(check_blocked(problem));
    if (problem->gated != GEMMUX_NO_FACTOR)
        TRY(gemmux_gate_check(problem));
    const char *conflict = type_conflict(problem);
    if (conflict)
        return gemmux_fail(GEMMUX_ERROR_UNSUPPORTED, "%s x %s -> %s is not supported: %s",
                           gemmux_type_name(problem->a.type), gemmux_type_name(problem->b.type),
                           gemmux_type_name(problem->d.type), conflict);
    return GEMMUX_OK;
}

/* Whatever follows the end of a nest's list is unused. */
static void clear_if_flat(gemmux_nest *nest)
{
    if (nest->extent[0] == 0)
        *nest = (gemmux_nest){ 0 };
}

gemmux_status gemmux_problem_read(gemmux_problem *ours, const gemmux_problem *theirs)
{
    static const gemmux_operand absent;
    TRY(gemmux_sized_read("problem", ours, sizeof *ours, theirs, GEMMUX_FIRST_PROBLEM_SIZE));
    if (ours->solve_flags != 0)
        return REFUSE("solve_flags is set, but the problem is a product");
    ours->epilogue_transposed = 0;
    if (ours->c.type == GEMMUX_NO_TYPE && memcmp(&ours->c, &absent, sizeof absent) != 0)
        return REFUSE("c has a layout, but no type");
    GEMMUX_UNROLLED
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++) {
        clear_if_flat(&gemmux_operand_of(ours, tensor)->row_nest);
        clear_if_flat(&gemmux_operand_of(ours, tensor)->col_nest);
    }
    return gemmux_problem_check(ours);
}
