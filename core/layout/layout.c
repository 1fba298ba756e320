/* Making, checking, measuring and simplifying layouts. */
#include "core/layout/internal.h"

#include <string.h>

enum { VALUE_BITS = 63 };

gemmux_status gemmux_swizzle_make(int64_t bits, int64_t base, int64_t shift, gemmux_swizzle *swizzle)
{
    const char *fault = NULL;
    if (bits < 0 || base < 0 || gemmux_magnitude(shift) < (uint64_t)bits)
        fault = "needs bits >= 0, base >= 0 and |shift| >= bits";
    else if (base > VALUE_BITS || gemmux_magnitude(shift) > VALUE_BITS || bits + base + imaxabs(shift) > VALUE_BITS)
        fault = "reaches past the 63 bits of an offset";
    if (fault)
        return REFUSE_LAYOUT("the swizzle Sw<%" PRId64 ",%" PRId64 ",%" PRId64 "> %s", bits, base, shift, fault);
    const gemmux_swizzle made = { .bits = (int32_t)bits, .base = (int32_t)base, .shift = (int32_t)shift };
    return DELIVER(swizzle, made);
}

gemmux_status gemmux_layout_check(const gemmux_layout *layout)
{
    TRY(require(layout, "a layout"));
    TRY(gemmux_tuple_check(&layout->shape));
    for (int leaf = 0; leaf < layout->shape.leaves; leaf++)
        if (layout->shape.value[leaf] < 0)
            return REFUSE_LAYOUT("the shape %s has a negative extent", TUPLE_TEXT(&layout->shape));
    if (layout->reserved[0] || layout->reserved[1] || layout->swizzle.reserved)
        return REFUSE_LAYOUT("a layout's reserved fields are not zero");
    gemmux_swizzle swizzle = layout->swizzle;
    return gemmux_swizzle_make(swizzle.bits, swizzle.base, swizzle.shift, &swizzle);
}

gemmux_status gemmux_layout_check_map(const gemmux_layout *layout)
{
    TRY(gemmux_layout_check(layout));
    return gemmux_shape_check(&layout->shape);
}

static gemmux_status check_unswizzled(const gemmux_layout *layout)
{
    if (gemmux_layout_is_swizzled(layout))
        return REFUSE_LAYOUT("a layout without a swizzle is needed, not %s", LAYOUT_TEXT(layout));
    return GEMMUX_OK;
}

gemmux_status gemmux_layout_check_linear(const gemmux_layout *layout)
{
    TRY(gemmux_layout_check_map(layout));
    return check_unswizzled(layout);
}

gemmux_layout gemmux_layout_leaf(int64_t extent, int64_t stride)
{
    return (gemmux_layout){ .shape = { .leaves = 1, .value = { extent } }, .stride = { stride } };
}

gemmux_status gemmux_layout_make(const gemmux_tuple *shape, const gemmux_tuple *stride, gemmux_layout *layout)
{
    TRY(gemmux_shape_check(shape));
    TRY(gemmux_tuple_check(stride));
    const size_t leaves = (size_t)shape->leaves;
    if (stride->leaves != shape->leaves || memcmp(shape->opens, stride->opens, leaves) != 0 ||
        memcmp(shape->closes, stride->closes, leaves) != 0)
        return REFUSE_LAYOUT("the shape %s and the stride %s are not nested alike", TUPLE_TEXT(shape),
                             TUPLE_TEXT(stride));
    gemmux_layout made = { .shape = *shape };
    memcpy(made.stride, stride->value, leaves * sizeof *made.stride);
    return DELIVER(layout, made);
}

static gemmux_status make_dense(const gemmux_tuple *shape, bool last_fastest, gemmux_layout *layout)
{
    TRY(gemmux_shape_check(shape));
    gemmux_layout dense = { .shape = *shape };
    int64_t stride = 1, previous_extent = 1;
    for (int step = 0; step < shape->leaves; step++) {
        const int leaf = last_fastest ? shape->leaves - 1 - step : step;
        if (shape->value[leaf] == 1)
            continue;
        TRY(checked_multiply(stride, previous_extent, &stride));
        dense.stride[leaf] = stride;
        previous_extent = shape->value[leaf];
    }
    return DELIVER(layout, dense);
}

gemmux_status gemmux_layout_col_major(const gemmux_tuple *shape, gemmux_layout *layout)
{
    return make_dense(shape, false, layout);
}

gemmux_status gemmux_layout_row_major(const gemmux_tuple *shape, gemmux_layout *layout)
{
    return make_dense(shape, true, layout);
}

gemmux_status gemmux_layout_append(gemmux_layout *layout, const gemmux_layout *mode)
{
    TRY(require(layout, "layout"));
    TRY(gemmux_layout_check(mode));
    TRY(check_unswizzled(mode));
    const int first = layout->shape.leaves, count = mode->shape.leaves;
    TRY(gemmux_tuple_append(&layout->shape, &mode->shape));
    memcpy(layout->stride + first, mode->stride, (size_t)count * sizeof *mode->stride);
    return GEMMUX_OK;
}

gemmux_status gemmux_layout_swizzle(gemmux_swizzle swizzle, int64_t origin, const gemmux_layout *layout,
                                    gemmux_layout *result)
{
    TRY(gemmux_layout_check_linear(layout));
    gemmux_layout swizzled = *layout;
    swizzled.swizzle = swizzle;
    swizzled.origin = origin;
    TRY(gemmux_layout_check(&swizzled));
    return DELIVER(result, swizzled);
}

gemmux_layout gemmux_layout_unswizzled(const gemmux_layout *layout)
{
    gemmux_layout linear = *layout;
    linear.swizzle = (gemmux_swizzle){ 0 };
    linear.origin = 0;
    return linear;
}

int gemmux_layout_rank(const gemmux_layout *layout)
{
    return gemmux_layout_check(layout) == GEMMUX_OK ? gemmux_tuple_rank(&layout->shape) : -1;
}

int gemmux_layout_depth(const gemmux_layout *layout)
{
    return gemmux_layout_check(layout) == GEMMUX_OK ? gemmux_tuple_depth(&layout->shape) : -1;
}

gemmux_status gemmux_layout_size(const gemmux_layout *layout, int64_t *size)
{
    TRY(gemmux_layout_check(layout));
    return gemmux_tuple_size(&layout->shape, size);
}

static bool is_empty(const gemmux_layout *layout)
{
    for (int leaf = 0; leaf < layout->shape.leaves; leaf++)
        if (layout->shape.value[leaf] == 0)
            return true;
    return false;
}

gemmux_status gemmux_layout_cosize(const gemmux_layout *layout, int64_t *cosize)
{
    TRY(gemmux_layout_check(layout));
    TRY(check_unswizzled(layout));
    if (is_empty(layout))
        return DELIVER(cosize, 0);
    int64_t span = 1;
    for (int leaf = 0; leaf < layout->shape.leaves; leaf++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(layout->shape.value[leaf] - 1, gemmux_magnitude(layout->stride[leaf]), &reach) ||
            __builtin_add_overflow(span, reach, &span))
            return REFUSE_LAYOUT("the cosize of %s overflows 64 bits", LAYOUT_TEXT(layout));
    }
    return DELIVER(cosize, span);
}

gemmux_status gemmux_layout_stride(const gemmux_layout *layout, gemmux_tuple *stride)
{
    TRY(gemmux_layout_check(layout));
    gemmux_tuple nested = layout->shape;
    memcpy(nested.value, layout->stride, sizeof nested.value);
    return DELIVER(stride, nested);
}

gemmux_layout gemmux_layout_extract(const gemmux_layout *layout, int mode)
{
    gemmux_layout part = gemmux_layout_leaf(1, 0);
    if (mode < gemmux_tuple_rank(&layout->shape)) {
        const int first = gemmux_tuple_extract(&layout->shape, mode, &part.shape);
        memcpy(part.stride, layout->stride + first, (size_t)part.shape.leaves * sizeof *part.stride);
    }
    return part;
}

gemmux_status gemmux_layout_mode(const gemmux_layout *layout, int mode, gemmux_layout *result)
{
    TRY(gemmux_layout_check(layout));
    if (mode < 0 || mode >= gemmux_tuple_rank(&layout->shape))
        return REFUSE_LAYOUT("%s has no mode %d", LAYOUT_TEXT(layout), mode);
    gemmux_layout part = gemmux_layout_extract(layout, mode);
    copy_swizzle(&part, layout);
    return DELIVER(result, part);
}

gemmux_status gemmux_layout_flatten(const gemmux_layout *layout, gemmux_layout *result)
{
    TRY(gemmux_layout_check(layout));
    gemmux_layout flat = *layout;
    TRY(gemmux_tuple_flatten(&flat.shape, &flat.shape));
    return DELIVER(result, flat);
}

gemmux_status gemmux_layout_extend(gemmux_layout *coalesced, int64_t extent, int64_t stride)
{
    if (extent == 1)
        return GEMMUX_OK;
    const int last = coalesced->shape.leaves - 1;
    int64_t *last_extent = &coalesced->shape.value[last];
    if (*last_extent == 1) {
        *last_extent = extent;
        coalesced->stride[last] = stride;
        return GEMMUX_OK;
    }
    int64_t continuation = 0;
    if (!__builtin_mul_overflow(*last_extent, coalesced->stride[last], &continuation) && continuation == stride)
        return checked_multiply(*last_extent, extent, last_extent);
    const gemmux_layout leaf = gemmux_layout_leaf(extent, stride);
    return gemmux_layout_append(coalesced, &leaf);
}

static gemmux_status simplify(const gemmux_layout *layout, bool drop_broadcasts, gemmux_layout *result)
{
    TRY(gemmux_layout_check(layout));
    const bool empty = is_empty(layout);
    gemmux_layout simple = gemmux_layout_leaf(empty ? 0 : 1, 0);
    for (int leaf = 0; leaf < layout->shape.leaves && !empty; leaf++)
        if (layout->stride[leaf] != 0 || !drop_broadcasts)
            TRY(gemmux_layout_extend(&simple, layout->shape.value[leaf], layout->stride[leaf]));
    copy_swizzle(&simple, layout);
    return DELIVER(result, simple);
}

gemmux_status gemmux_layout_coalesce(const gemmux_layout *layout, gemmux_layout *result)
{
    return simplify(layout, false, result);
}

gemmux_status gemmux_layout_filter(const gemmux_layout *layout, gemmux_layout *result)
{
    return simplify(layout, true, result);
}

int gemmux_layout_sort_leaves(const gemmux_layout *layout, int order[GEMMUX_MAX_LEAVES])
{
    int count = 0;
    for (int leaf = 0; leaf < layout->shape.leaves; leaf++) {
        if (layout->shape.value[leaf] == 1 || layout->stride[leaf] == 0)
            continue;
        int place = count++;
        for (; place > 0 && gemmux_magnitude(layout->stride[order[place - 1]]) > gemmux_magnitude(layout->stride[leaf]);
             place--)
            order[place] = order[place - 1];
        order[place] = leaf;
    }
    return count;
}
