/* Making views, and making other views of them. */
#include "core/layout/internal.h"

#include <gemmux/view.h>

/* Every element's distance from `data`, in bytes, must fit 64 bits, so that no user of a view need check again. */
static gemmux_status check_reach(const gemmux_view *view)
{
    const gemmux_layout *layout = &view->layout;
    int64_t size = 0, reach = 0;
    TRY(gemmux_layout_size(layout, &size));
    if (gemmux_layout_is_swizzled(layout)) {
        const gemmux_layout linear = gemmux_layout_unswizzled(layout);
        TRY(gemmux_layout_cosize(&linear, &reach));
    } else {
        TRY(gemmux_layout_cosize(layout, &reach));
    }
    const gemmux_swizzle swizzle = layout->swizzle;
    const uint64_t swizzle_reach = (uint64_t)(swizzle.bits != 0)
                                   << (swizzle.bits + swizzle.base + (swizzle.shift < 0 ? -swizzle.shift : 0));
    if (__builtin_add_overflow(reach, gemmux_magnitude(layout->origin), &reach) ||
        __builtin_add_overflow(reach, swizzle_reach, &reach) ||
        __builtin_mul_overflow(reach, (gemmux_type_bits(view->type) + 7) / 8, &reach))
        return REFUSE_LAYOUT("the byte offsets of %s overflow 64 bits", LAYOUT_TEXT(layout));
    return GEMMUX_OK;
}

gemmux_status gemmux_view_check(const gemmux_view *view)
{
    TRY(require(view, "view"));
    if (gemmux_type_bits(view->type) == 0)
        return REFUSE("a view's type is %d, which is unknown", (int)view->type);
    if (view->flags & ~(uint32_t)GEMMUX_CONJUGATE)
        return REFUSE("a view's flags are %#x, but only GEMMUX_CONJUGATE applies", view->flags);
    if (view->reserved[0] || view->reserved[1])
        return REFUSE("a view's reserved fields are not zero");
    if (view->imag && !gemmux_type_is_planar(view->type))
        return REFUSE("a view of %s has no imaginary plane", gemmux_type_name(view->type));
    if (view->data && !view->imag && gemmux_type_is_planar(view->type))
        return REFUSE("a view of %s needs an imaginary plane: see gemmux_view_planar", gemmux_type_name(view->type));
    TRY(gemmux_layout_check(&view->layout));
    return check_reach(view);
}

static gemmux_status deliver_view(const gemmux_view *view, gemmux_view *result)
{
    TRY(gemmux_view_check(view));
    return DELIVER(result, *view);
}

gemmux_status gemmux_view_make(const void *data, gemmux_type type, const gemmux_layout *layout, gemmux_view *view)
{
    TRY(require(layout, "layout"));
    const gemmux_view made = { .data = (void *)data, .type = type, .layout = *layout };
    return deliver_view(&made, view);
}

gemmux_status gemmux_view_strided(const void *data, gemmux_type type, int rank, const int64_t *extents,
                                  const int64_t *strides, gemmux_view *view)
{
    gemmux_layout layout = gemmux_layout_leaf(1, 0);
    if (rank < 0 || rank > GEMMUX_MAX_LEAVES)
        return REFUSE("rank is %d, but must be from 0 to %d", rank, GEMMUX_MAX_LEAVES);
    if (rank > 0) {
        TRY(require(extents, "extents"));
        TRY(gemmux_tuple_flat(rank, extents, &layout.shape));
    }
    int64_t dense_stride = 1;
    for (int mode = rank - 1; mode >= 0; mode--) {
        layout.stride[mode] = strides ? strides[mode] : dense_stride;
        if (!strides && extents[mode] > 0)
            TRY(checked_multiply(dense_stride, extents[mode], &dense_stride));
    }
    return gemmux_view_make(data, type, &layout, view);
}

gemmux_status gemmux_view_planar(const gemmux_view *real, const void *imag, gemmux_view *result)
{
    TRY(gemmux_view_check(real));
    if (real->type < GEMMUX_F16 || real->type > GEMMUX_F64)
        return REFUSE("a plane is f16, bf16, f32 or f64, not %s", gemmux_type_name(real->type));
    gemmux_view planar = *real;
    planar.imag = (void *)imag;
    planar.type = real->type - GEMMUX_F16 + GEMMUX_PLANAR_F16;
    return deliver_view(&planar, result);
}

gemmux_status gemmux_view_conjugate(const gemmux_view *view, gemmux_view *result)
{
    TRY(gemmux_view_check(view));
    gemmux_view conjugate = *view;
    if (gemmux_type_is_complex(view->type))
        conjugate.flags ^= GEMMUX_CONJUGATE;
    return DELIVER(result, conjugate);
}

static gemmux_status check_mode(const gemmux_view *view, int mode)
{
    TRY(gemmux_view_check(view));
    if (mode < 0 || mode >= gemmux_layout_rank(&view->layout))
        return REFUSE("mode is %d, but the view's shape is %s", mode, TUPLE_TEXT(&view->layout.shape));
    return GEMMUX_OK;
}

/* Appends modes first..end-1 of `from`. */
static gemmux_status append_modes(gemmux_layout *to, const gemmux_layout *from, int first, int end)
{
    for (int mode = first; mode < end; mode++) {
        const gemmux_layout part = gemmux_layout_extract(from, mode);
        TRY(gemmux_layout_append(to, &part));
    }
    return GEMMUX_OK;
}

static void *advance(void *plane, int64_t bytes)
{
    return plane ? (char *)plane + bytes : NULL;
}

/* The view of the same data through `layout`, from `offset` on. A swizzled view keeps its address, from which the
 * swizzle counts. */
static gemmux_status rebase(const gemmux_view *view, const gemmux_layout *layout, int64_t offset, gemmux_view *result)
{
    gemmux_view moved = *view;
    moved.layout = *layout;
    copy_swizzle(&moved.layout, &view->layout);
    if (gemmux_layout_is_swizzled(&view->layout)) {
        TRY(checked_add(moved.layout.origin, offset, &moved.layout.origin));
    } else {
        const int32_t bits = gemmux_type_bits(view->type);
        int64_t bytes = offset / 2;
        if (bits >= 8)
            TRY(checked_multiply(offset, bits / 8, &bytes));
        else if (offset % 2 != 0)
            return REFUSE_LAYOUT("a view of %s cannot start in the middle of a byte", gemmux_type_name(view->type));
        moved.data = advance(view->data, bytes);
        moved.imag = advance(view->imag, bytes);
    }
    return deliver_view(&moved, result);
}

/* Puts `inserted` modes in the place of the `removed` ones from `first` on. */
static gemmux_status splice(const gemmux_view *view, int first, int removed, const gemmux_layout *modes, int inserted,
                            int64_t offset, gemmux_view *result)
{
    gemmux_layout layout = { 0 };
    TRY(append_modes(&layout, &view->layout, 0, first));
    for (int mode = 0; mode < inserted; mode++)
        TRY(gemmux_layout_append(&layout, &modes[mode]));
    TRY(append_modes(&layout, &view->layout, first + removed, gemmux_layout_rank(&view->layout)));
    if (layout.shape.leaves == 0)
        layout = gemmux_layout_leaf(1, 0);
    return rebase(view, &layout, offset, result);
}

gemmux_status gemmux_view_transpose(const gemmux_view *view, gemmux_view *result)
{
    TRY(gemmux_view_check(view));
    const gemmux_layout swapped[] = { gemmux_layout_extract(&view->layout, 1),
                                      gemmux_layout_extract(&view->layout, 0) };
    return splice(view, 0, 2, swapped, 2, 0, result);
}

gemmux_status gemmux_view_permute(const gemmux_view *view, int rank, const int *order, gemmux_view *result)
{
    TRY(gemmux_view_check(view));
    TRY(require(order, "order"));
    if (rank != gemmux_layout_rank(&view->layout))
        return REFUSE("rank is %d, but the view's shape is %s", rank, TUPLE_TEXT(&view->layout.shape));
    gemmux_layout layout = { 0 };
    bool named[GEMMUX_MAX_LEAVES] = { false };
    for (int place = 0; place < rank; place++) {
        const int mode = order[place];
        if (mode < 0 || mode >= rank || named[mode])
            return REFUSE("order[%d] is %d, but order must name each of 0..%d once", place, mode, rank - 1);
        named[mode] = true;
        TRY(append_modes(&layout, &view->layout, mode, mode + 1));
    }
    return rebase(view, &layout, 0, result);
}

gemmux_status gemmux_view_group(const gemmux_view *view, int first, int count, gemmux_view *result)
{
    TRY(gemmux_view_check(view));
    if (first < 0 || count < 1 || count > gemmux_layout_rank(&view->layout) - first)
        return REFUSE("first is %d and count is %d, but the view's shape is %s", first, count,
                      TUPLE_TEXT(&view->layout.shape));
    gemmux_layout group = { 0 };
    TRY(append_modes(&group, &view->layout, first, first + count));
    return splice(view, first, count, &group, 1, 0, result);
}

gemmux_status gemmux_view_broadcast(const gemmux_view *view, int mode, int64_t extent, gemmux_view *result)
{
    TRY(gemmux_view_check(view));
    if (mode != gemmux_layout_rank(&view->layout))
        TRY(check_mode(view, mode));
    if (extent < 0)
        return REFUSE("extent is %" PRId64 ", but must be at least 0", extent);
    const gemmux_layout repeats = gemmux_layout_leaf(extent, 0);
    return splice(view, mode, 0, &repeats, 1, 0, result);
}

/* Elements start, start + step, ... of a mode, which all exist, as a layout and the offset at which it starts. */
static gemmux_status pick(const gemmux_layout *mode, int64_t start, int64_t count, int64_t step, gemmux_layout *picked,
                          int64_t *offset)
{
    *picked = gemmux_layout_leaf(count, 0);
    *offset = 0;
    if (count == 0)
        return GEMMUX_OK;
    TRY(gemmux_layout_sum(mode, start, offset));
    if (count == 1)
        return GEMMUX_OK;
    /* Backwards is the same elements forwards, with every stride negated. */
    const int64_t lowest = step < 0 ? start + (count - 1) * step : start;
    const gemmux_layout forwards = gemmux_layout_leaf(count, imaxabs(step));
    if (gemmux_layout_compose_from(mode, lowest, &forwards, picked) != GEMMUX_OK)
        return REFUSE_LAYOUT("%" PRId64 " elements of the mode %s, from %" PRId64 " in steps of %" PRId64
                             ", cross its leaves unevenly",
                             count, LAYOUT_TEXT(mode), start, step);
    for (int leaf = 0; leaf < picked->shape.leaves && step < 0; leaf++)
        TRY(checked_multiply(picked->stride[leaf], -1, &picked->stride[leaf]));
    return GEMMUX_OK;
}

static gemmux_status take_mode(const gemmux_view *view, int mode, gemmux_layout *part, int64_t *size)
{
    TRY(check_mode(view, mode));
    *part = gemmux_layout_extract(&view->layout, mode);
    return gemmux_layout_size(part, size);
}

gemmux_status gemmux_view_slice(const gemmux_view *view, int mode, int64_t start, int64_t count, int64_t step,
                                gemmux_view *result)
{
    gemmux_layout part, picked;
    int64_t size = 0, offset = 0, last = start;
    TRY(take_mode(view, mode, &part, &size));
    if (count < 0 || step == 0)
        return REFUSE("count is %" PRId64 " and step is %" PRId64 ", but a slice needs a count of at least 0 "
                      "and a step other than 0",
                      count, step);
    const int64_t limit = count == 0 ? size : size - 1;
    if ((count > 0 && checked_accumulate(&last, count - 1, step) != GEMMUX_OK) || start < 0 || start > limit ||
        last < 0 || last > limit)
        return REFUSE("start is %" PRId64 ", count is %" PRId64 " and step is %" PRId64 ", but mode %d has %" PRId64
                      " elements",
                      start, count, step, mode, size);
    TRY(pick(&part, start, count, step, &picked, &offset));
    return splice(view, mode, 1, &picked, 1, offset, result);
}

gemmux_status gemmux_view_select(const gemmux_view *view, int mode, int64_t index, gemmux_view *result)
{
    gemmux_layout part;
    int64_t size = 0, offset = 0;
    TRY(take_mode(view, mode, &part, &size));
    if (index < 0 || index >= size)
        return REFUSE("index is %" PRId64 ", but mode %d has %" PRId64 " elements", index, mode, size);
    TRY(gemmux_layout_sum(&part, index, &offset));
    return splice(view, mode, 1, NULL, 0, offset, result);
}

gemmux_status gemmux_view_split(const gemmux_view *view, int mode, int64_t extent, gemmux_view *result)
{
    gemmux_layout part;
    int64_t size = 0;
    TRY(take_mode(view, mode, &part, &size));
    if (extent < 1 || size % extent != 0)
        return REFUSE("the %" PRId64 " elements of mode %d are no whole number of runs of %" PRId64, size, mode,
                      extent);
    gemmux_layout halves[] = { gemmux_layout_leaf(extent, 0), gemmux_layout_leaf(0, 0) };
    if (size != 0) {
        const gemmux_layout run = gemmux_layout_leaf(extent, 1);
        TRY(gemmux_layout_logical_divide(&part, &run, &part));
        halves[0] = gemmux_layout_extract(&part, 0);
        halves[1] = gemmux_layout_extract(&part, 1);
    }
    return splice(view, mode, 1, halves, 2, 0, result);
}

gemmux_status gemmux_view_tile(const gemmux_view *view, int64_t rows, int64_t columns, gemmux_view *result)
{
    gemmux_view split;
    TRY(gemmux_view_split(view, 1, columns, &split));
    TRY(gemmux_view_split(&split, 0, rows, &split));
    const gemmux_layout swapped[] = { gemmux_layout_extract(&split.layout, 2),
                                      gemmux_layout_extract(&split.layout, 1) };
    return splice(&split, 1, 2, swapped, 2, 0, result);
}
