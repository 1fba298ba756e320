/* From indexes and coordinates to offsets, and back. */
#include "core/layout/internal.h"

gemmux_status gemmux_layout_sum(const gemmux_layout *layout, int64_t index, int64_t *offset)
{
    const int last = layout->shape.leaves - 1;
    *offset = 0;
    for (int leaf = 0; leaf < last; leaf++) {
        TRY(checked_accumulate(offset, index % layout->shape.value[leaf], layout->stride[leaf]));
        index /= layout->shape.value[leaf];
    }
    return checked_accumulate(offset, index, layout->stride[last]);
}

static gemmux_status apply_swizzle(const gemmux_layout *layout, int64_t sum, int64_t *offset)
{
    TRY(checked_add(layout->origin, sum, &sum));
    return DELIVER(offset, gemmux_swizzle_apply(layout->swizzle, sum));
}

gemmux_status gemmux_layout_at(const gemmux_layout *layout, int64_t index, int64_t *offset)
{
    int64_t sum = 0;
    TRY(gemmux_layout_check_map(layout));
    TRY(gemmux_layout_sum(layout, index, &sum));
    return apply_swizzle(layout, sum, offset);
}

typedef struct coord_walk {
    int64_t sum;
    gemmux_layout *kept; /* gathers the entries marked GEMMUX_ALL; NULL if that is a number like any other */
    bool in_range;       /* whether entries must lie inside the shape */
} coord_walk;

static gemmux_status visit_entry(const gemmux_layout *layout, int64_t index, coord_walk *walk)
{
    if (walk->kept && index == GEMMUX_ALL) {
        const gemmux_layout mode = gemmux_layout_unswizzled(layout);
        return gemmux_layout_append(walk->kept, &mode);
    }
    if (walk->in_range) {
        int64_t size = 0;
        TRY(gemmux_tuple_size(&layout->shape, &size));
        if (index < 0 || index >= size)
            return REFUSE_LAYOUT("%" PRId64 " is outside the shape %s", index, TUPLE_TEXT(&layout->shape));
    }
    int64_t offset = 0;
    TRY(gemmux_layout_sum(layout, index, &offset));
    return checked_add(walk->sum, offset, &walk->sum);
}

static gemmux_status visit(const gemmux_layout *layout, const gemmux_tuple *coord, coord_walk *walk)
{
    TRY(gemmux_tuple_check(coord));
    if (is_integer(coord))
        return visit_entry(layout, coord->value[0], walk);
    const int rank = gemmux_tuple_rank(coord);
    if (is_integer(&layout->shape) || gemmux_layout_rank(layout) != rank)
        return REFUSE_LAYOUT("the coordinate %s is not nested like the shape %s", TUPLE_TEXT(coord),
                             TUPLE_TEXT(&layout->shape));
    for (int mode = 0; mode < rank; mode++) {
        const gemmux_layout part = gemmux_layout_extract(layout, mode);
        gemmux_tuple entry;
        gemmux_tuple_extract(coord, mode, &entry);
        TRY(visit(&part, &entry, walk));
    }
    return GEMMUX_OK;
}

gemmux_status gemmux_layout_at_coord(const gemmux_layout *layout, const gemmux_tuple *coord, int64_t *offset)
{
    coord_walk walk = { 0 };
    TRY(gemmux_layout_check_map(layout));
    TRY(visit(layout, coord, &walk));
    return apply_swizzle(layout, walk.sum, offset);
}

gemmux_status gemmux_layout_slice(const gemmux_layout *layout, const gemmux_tuple *coord, int64_t *offset,
                                  gemmux_layout *result)
{
    gemmux_layout kept = { 0 };
    coord_walk walk = { .kept = &kept, .in_range = true };
    TRY(gemmux_layout_check_map(layout));
    TRY(require(result, "result"));
    TRY(visit(layout, coord, &walk));
    if (kept.shape.leaves == 0)
        kept = gemmux_layout_leaf(1, 0);
    copy_swizzle(&kept, layout);
    if (gemmux_layout_is_swizzled(layout)) {
        TRY(checked_add(kept.origin, walk.sum, &kept.origin));
        walk.sum = 0;
    }
    TRY(DELIVER(offset, walk.sum));
    *result = kept;
    return GEMMUX_OK;
}

gemmux_status gemmux_shape_coord(const gemmux_tuple *shape, int64_t index, gemmux_tuple *coord)
{
    TRY(gemmux_shape_check(shape));
    gemmux_tuple digits = *shape;
    int64_t rest = index;
    for (int leaf = 0; leaf < shape->leaves; leaf++) {
        digits.value[leaf] = rest % shape->value[leaf];
        rest /= shape->value[leaf];
    }
    if (index < 0 || rest != 0)
        return REFUSE_LAYOUT("%" PRId64 " is outside the shape %s", index, TUPLE_TEXT(shape));
    return DELIVER(coord, digits);
}

gemmux_status gemmux_shape_index(const gemmux_tuple *shape, const gemmux_tuple *coord, int64_t *index)
{
    gemmux_layout dense;
    coord_walk walk = { .in_range = true };
    TRY(gemmux_layout_col_major(shape, &dense));
    TRY(visit(&dense, coord, &walk));
    return DELIVER(index, walk.sum);
}

/* Takes the largest digit that fits from each leaf, greedily, longest stride first. A leaf of negative
 * stride counts down from its last element, so that all steps are upwards. */
gemmux_status gemmux_layout_hier_coord(const gemmux_layout *layout, int64_t offset, gemmux_tuple *coord)
{
    TRY(gemmux_layout_check_map(layout));
    const int64_t *extent = layout->shape.value, *stride = layout->stride;
    int64_t rest = gemmux_swizzle_apply(layout->swizzle, offset);
    TRY(checked_accumulate(&rest, layout->origin, -1));
    gemmux_tuple digits = layout->shape;
    for (int leaf = 0; leaf < digits.leaves; leaf++) {
        digits.value[leaf] = stride[leaf] < 0 ? extent[leaf] - 1 : 0;
        TRY(checked_accumulate(&rest, -digits.value[leaf], stride[leaf]));
    }
    int order[GEMMUX_MAX_LEAVES];
    for (int place = gemmux_layout_sort_leaves(layout, order) - 1; place >= 0 && rest > 0; place--) {
        const int leaf = order[place];
        const int64_t fits = (int64_t)((uint64_t)rest / gemmux_magnitude(stride[leaf]));
        const int64_t steps = gemmux_min(fits, extent[leaf] - 1);
        const int64_t change = stride[leaf] < 0 ? -steps : steps;
        digits.value[leaf] += change;
        rest -= change * stride[leaf];
    }
    if (rest != 0)
        return REFUSE_LAYOUT("found no coordinate of %s with the offset %" PRId64, LAYOUT_TEXT(layout), offset);
    return DELIVER(coord, digits);
}
