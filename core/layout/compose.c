/* Composition.
 *
 * The outer layout reads its argument as digits, one for each leaf. Every leaf of the inner layout is followed through
 * those digits on its own, which is right only if their contributions never carry when added. So the largest digit
 * that each can put in each place is summed, and a sum that could carry is refused. */
#include "core/layout/internal.h"

typedef struct composition {
    const gemmux_layout *a, *b;
    gemmux_layout outer;
    int64_t largest_digit[GEMMUX_MAX_LEAVES];
} composition;

static gemmux_status refuse(const composition *c, const char *cause)
{
    return REFUSE_LAYOUT("cannot compose %s with %s: %s", LAYOUT_TEXT(c->a), LAYOUT_TEXT(c->b), cause);
}

/* The last leaf takes what lies past the size, so its stride matters even where its extent is 1. It is coalesced
 * with an extent of 2 in that case, which changes nothing else, since the last extent is never read. */
static gemmux_status coalesce_outer(const gemmux_layout *a, gemmux_layout *outer)
{
    *outer = *a;
    int64_t *last_extent = &outer->shape.value[outer->shape.leaves - 1];
    if (*last_extent == 1)
        *last_extent = 2;
    return gemmux_layout_coalesce(outer, outer);
}

static bool mixes_signs(const gemmux_layout *layout)
{
    bool rises = false, falls = false;
    for (int leaf = 0; leaf < layout->shape.leaves; leaf++) {
        rises |= layout->shape.value[leaf] > 1 && layout->stride[leaf] > 0;
        falls |= layout->shape.value[leaf] > 1 && layout->stride[leaf] < 0;
    }
    return rises && falls;
}

static gemmux_status emit(gemmux_layout *image, int64_t extent, int64_t step, int64_t outer_stride)
{
    int64_t stride = 0;
    TRY(checked_multiply(step, outer_stride, &stride));
    return gemmux_layout_extend(image, extent, stride);
}

/* The coalesced layout of i -> outer(i * step), for i < extent. */
static gemmux_status follow_leaf(composition *c, int64_t extent, int64_t step, gemmux_layout *image)
{
    const int last = c->outer.shape.leaves - 1;
    *image = gemmux_layout_leaf(1, 0);
    for (int leaf = 0; leaf < last && extent > 1; leaf++) {
        const int64_t radix = c->outer.shape.value[leaf];
        if (step % radix == 0) {
            step /= radix;
            continue;
        }
        const int64_t distance = imaxabs(gemmux_max(step, -INT64_MAX));
        const int64_t taken = gemmux_min(extent, gemmux_ceil_div(radix, distance));
        if (taken < extent && (radix % step != 0 || extent % taken != 0))
            return refuse(c, "a leaf of the second crosses the leaves of the first unevenly");
        if ((taken - 1) * distance >= radix - c->largest_digit[leaf])
            return refuse(c, "together the steps of the second carry from one leaf of the first into the next");
        c->largest_digit[leaf] += (taken - 1) * distance;
        TRY(emit(image, taken, step, c->outer.stride[leaf]));
        extent /= taken;
        step = step < 0 ? -1 : 1;
    }
    return extent > 1 ? emit(image, extent, step, c->outer.stride[last]) : GEMMUX_OK;
}

/* Builds the result with the nesting of `inner`, a part of the second layout. */
static gemmux_status follow(composition *c, const gemmux_layout *inner, gemmux_layout *image)
{
    if (is_integer(&inner->shape))
        return follow_leaf(c, inner->shape.value[0], inner->stride[0], image);
    *image = (gemmux_layout){ 0 };
    for (int mode = 0; mode < gemmux_layout_rank(inner); mode++) {
        const gemmux_layout part = gemmux_layout_extract(inner, mode);
        gemmux_layout part_image;
        TRY(follow(c, &part, &part_image));
        TRY(gemmux_layout_append(image, &part_image));
    }
    return GEMMUX_OK;
}

gemmux_status gemmux_layout_compose_from(const gemmux_layout *a, int64_t start, const gemmux_layout *b,
                                         gemmux_layout *result)
{
    composition c = { .a = a, .b = b };
    TRY(coalesce_outer(a, &c.outer));
    if (c.outer.shape.leaves > 1 && mixes_signs(b))
        return refuse(&c, "the second mixes positive and negative strides");
    for (int leaf = 0; leaf < c.outer.shape.leaves; leaf++) {
        c.largest_digit[leaf] = start % c.outer.shape.value[leaf];
        start /= c.outer.shape.value[leaf];
    }
    gemmux_layout image;
    TRY(follow(&c, b, &image));
    copy_swizzle(&image, a);
    return DELIVER(result, image);
}

gemmux_status gemmux_layout_compose(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result)
{
    TRY(gemmux_layout_check_map(a));
    TRY(gemmux_layout_check_linear(b));
    return gemmux_layout_compose_from(a, 0, b, result);
}
