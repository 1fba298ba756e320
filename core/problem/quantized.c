#include "core/problem/quantized.h"

#include "core/base/error.h"

#include <inttypes.h>

static const char *name_of(gemmux_type type)
{
    return gemmux_type_name(type) ? gemmux_type_name(type) : "of an unknown type";
}

/* Only neighbours may share a byte. */
static gemmux_status check_nibble_stride(int tensor, const char *which, int64_t extent, int64_t stride, bool may_be_one)
{
    if (extent <= 1 || stride % 2 == 0 || (stride == 1 && may_be_one))
        return GEMMUX_OK;
    return REFUSE("the %s stride of %s is %" PRId64 ", but that of a 4-bit type must be %seven", which,
                  gemmux_tensors[tensor].name, stride, may_be_one ? "1 or " : "");
}

static gemmux_status check_nibble_batch(const gemmux_problem *problem, int tensor)
{
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        TRY(check_nibble_stride(tensor, "batch", problem->batch[mode], gemmux_batch_strides_of(problem, tensor)[mode],
                                false));
    return GEMMUX_OK;
}

static gemmux_status check_nibble_codes(const gemmux_problem *problem, int factor)
{
    const gemmux_operand *codes = gemmux_operand_of(problem, factor);
    if (codes->row_nest.extent[0] != 0 || codes->col_nest.extent[0] != 0 || codes->swizzle.bits != 0 ||
        (codes->flags & GEMMUX_POINTER_ARRAY))
        return REFUSE("%s has 4 bits, and so cannot be nested, swizzled or given by pointers",
                      gemmux_tensors[factor].name);
    TRY(check_nibble_stride(factor, "row", gemmux_rows_of(problem, factor), codes->row_stride, true));
    TRY(check_nibble_stride(factor, "column", gemmux_cols_of(problem, factor), codes->col_stride, true));
    return check_nibble_batch(problem, factor);
}

static gemmux_status check_nibble_axis(int tensor, const char *which, int64_t entries, int32_t run, int64_t stride)
{
    if (run % 2 != 0)
        return REFUSE("%s has runs of %d, but those of a 4-bit type must be even", gemmux_tensors[tensor].name, run);
    return check_nibble_stride(tensor, which, run ? gemmux_block_count(entries, run) : entries, stride, run == 0);
}

static gemmux_status check_blocked(const gemmux_problem *problem, int tensor)
{
    const gemmux_tensor *blocked = gemmux_blocked_of(problem, tensor);
    const char *name = gemmux_tensors[tensor].name;
    const int parent = gemmux_parent_of(tensor);
    if (!gemmux_type_is_code(gemmux_type_of(problem, parent)))
        return REFUSE("%s is set, but %s is %s: only a factor of 8 or 4 bits has blocks", name,
                      gemmux_tensors[parent].name, name_of(gemmux_type_of(problem, parent)));
    if ((blocked->block_rows | blocked->block_cols | blocked->row_run | blocked->col_run) < 0)
        return REFUSE("%s has a negative block or run", name);
    if (gemmux_type_bits(blocked->type) != 4)
        return GEMMUX_OK;
    TRY(check_nibble_axis(tensor, "row", gemmux_block_count(gemmux_rows_of(problem, tensor), blocked->block_rows),
                          blocked->row_run, blocked->row_stride));
    TRY(check_nibble_axis(tensor, "column", gemmux_block_count(gemmux_cols_of(problem, tensor), blocked->block_cols),
                          blocked->col_run, blocked->col_stride));
    return check_nibble_batch(problem, tensor);
}

static bool is_scale_type(gemmux_type type)
{
    return type == GEMMUX_F32 || type == GEMMUX_F16 || type == GEMMUX_BF16 || type == GEMMUX_E4M3 ||
           type == GEMMUX_E8M0;
}

gemmux_status gemmux_quantized_check(const gemmux_problem *problem, int factor)
{
    const int scales = gemmux_block_scale_of(factor), zero_points = gemmux_zero_point_of(factor);
    const gemmux_tensor *scale = gemmux_blocked_of(problem, scales), *zero = gemmux_blocked_of(problem, zero_points);
    const gemmux_type type = gemmux_type_of(problem, factor);
    if (gemmux_type_bits(type) == 4)
        TRY(check_nibble_codes(problem, factor));
    if (scale->type != GEMMUX_NO_TYPE) {
        if (!is_scale_type(scale->type))
            return REFUSE("%s is %s, but block scales are f32, f16, bf16, e4m3 or e8m0", gemmux_tensors[scales].name,
                          name_of(scale->type));
        TRY(check_blocked(problem, scales));
    }
    if (zero->type == GEMMUX_NO_TYPE)
        return GEMMUX_OK;
    if (zero->type != type || (type != GEMMUX_U4B8 && type != GEMMUX_I8))
        return REFUSE("%s is %s and %s is %s, but both must be u4b8 or both i8", gemmux_tensors[zero_points].name,
                      name_of(zero->type), gemmux_tensors[factor].name, name_of(type));
    if (scale->type != GEMMUX_NO_TYPE &&
        (zero->block_rows != scale->block_rows || zero->block_cols != scale->block_cols))
        return REFUSE("%s has other blocks than %s", gemmux_tensors[zero_points].name, gemmux_tensors[scales].name);
    return check_blocked(problem, zero_points);
}
