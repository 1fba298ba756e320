/* The complement and the two inverses, which all read a layout's leaves in order of stride. */
#include "core/layout/internal.h"

gemmux_status gemmux_layout_complement(const gemmux_layout *layout, int64_t size, gemmux_layout *result)
{
    TRY(gemmux_layout_check_linear(layout));
    if (size < 1)
        return REFUSE_LAYOUT("a complement fills a size of at least 1, not %" PRId64, size);
    int order[GEMMUX_MAX_LEAVES];
    const int count = gemmux_layout_sort_leaves(layout, order);
    gemmux_layout gaps = gemmux_layout_leaf(1, 0);
    int64_t covered = 1;
    for (int place = 0; place < count; place++) {
        const int64_t extent = layout->shape.value[order[place]], stride = layout->stride[order[place]];
        if (stride < covered)
            return REFUSE_LAYOUT("%s has no complement: %s", LAYOUT_TEXT(layout),
                                 stride < 0 ? "it has a negative stride" : "its leaves overlap or interleave");
        TRY(gemmux_layout_extend(&gaps, stride / covered, covered));
        TRY(checked_multiply(extent, stride, &covered));
    }
    TRY(gemmux_layout_extend(&gaps, gemmux_ceil_div(size, covered), covered));
    return DELIVER(result, gaps);
}

/* How far the index moves with one step of a leaf. */
static gemmux_status index_stride(const gemmux_layout *layout, int leaf, int64_t *stride)
{
    *stride = 1;
    for (int before = 0; before < leaf; before++)
        TRY(checked_multiply(*stride, layout->shape.value[before], stride));
    return GEMMUX_OK;
}

gemmux_status gemmux_layout_right_inverse(const gemmux_layout *layout, gemmux_layout *result)
{
    gemmux_layout simple;
    TRY(gemmux_layout_check_linear(layout));
    TRY(gemmux_layout_coalesce(layout, &simple));
    int order[GEMMUX_MAX_LEAVES];
    const int count = gemmux_layout_sort_leaves(&simple, order);
    gemmux_layout inverse = gemmux_layout_leaf(1, 0);
    int64_t covered = 1;
    for (int place = 0; place < count; place++) {
        const int leaf = order[place];
        if (simple.stride[leaf] != covered)
            continue;
        int64_t stride = 0;
        TRY(index_stride(&simple, leaf, &stride));
        TRY(gemmux_layout_extend(&inverse, simple.shape.value[leaf], stride));
        TRY(checked_multiply(covered, simple.shape.value[leaf], &covered));
    }
    return DELIVER(result, inverse);
}

/* The inverse reads an offset in the mixed radix that the sorted strides form, and sends each digit back to its leaf.
 * The digit below the smallest stride is always 0. Negative strides work because L(-i) = -L(i). */
gemmux_status gemmux_layout_left_inverse(const gemmux_layout *layout, gemmux_layout *result)
{
    TRY(gemmux_layout_check_linear(layout));
    int order[GEMMUX_MAX_LEAVES];
    const int count = gemmux_layout_sort_leaves(layout, order);
    const int64_t sign = count > 0 && layout->stride[order[0]] < 0 ? -1 : 1;
    gemmux_layout inverse = gemmux_layout_leaf(1, 0);
    int64_t previous_extent = 1, previous_stride = 1, previous_index_stride = 0;
    for (int place = 0; place < count; place++) {
        const int leaf = order[place];
        int64_t stride = 0;
        TRY(checked_multiply(sign, layout->stride[leaf], &stride));
        if (stride < 0)
            return REFUSE_LAYOUT("cannot invert %s: it mixes positive and negative strides", LAYOUT_TEXT(layout));
        if (stride / previous_stride < previous_extent)
            return REFUSE_LAYOUT("cannot invert %s: its leaves overlap or interleave", LAYOUT_TEXT(layout));
        if (stride % previous_stride != 0)
            return REFUSE_LAYOUT("cannot invert %s: a stride is no multiple of the next smaller", LAYOUT_TEXT(layout));
        TRY(gemmux_layout_extend(&inverse, stride / previous_stride, sign * previous_index_stride));
        TRY(index_stride(layout, leaf, &previous_index_stride));
        previous_extent = layout->shape.value[leaf];
        previous_stride = stride;
    }
    TRY(gemmux_layout_extend(&inverse, previous_extent, sign * previous_index_stride));
    return DELIVER(result, inverse);
}
