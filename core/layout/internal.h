/* What the files of the layout algebra and of the views share. Only the checks accept unchecked arguments. */
#ifndef GEMMUX_CORE_LAYOUT_INTERNAL_H
#define GEMMUX_CORE_LAYOUT_INTERNAL_H

#include "core/base/error.h"
#include "core/base/integer.h"

#include <gemmux/layout.h>
#include <inttypes.h>

/* For messages: the text lasts until the end of the enclosing block. */
enum { QUOTE_SIZE = 200 };
#define TUPLE_TEXT(tuple) gemmux_tuple_format(tuple, (char[QUOTE_SIZE]){ 0 }, QUOTE_SIZE)
#define LAYOUT_TEXT(layout) gemmux_layout_format(layout, (char[QUOTE_SIZE]){ 0 }, QUOTE_SIZE)

static inline gemmux_status require(const void *pointer, const char *name)
{
    return pointer ? GEMMUX_OK : REFUSE("%s is NULL", name);
}

/* Delivers a public function's result, once nothing else can fail. */
#define DELIVER(result, value) ((result) ? (*(result) = (value), GEMMUX_OK) : REFUSE(#result " is NULL"))

static inline gemmux_status checked_add(int64_t a, int64_t b, int64_t *sum)
{
    if (__builtin_add_overflow(a, b, sum))
        return REFUSE_LAYOUT("%" PRId64 " + %" PRId64 " overflows 64 bits", a, b);
    return GEMMUX_OK;
}

static inline gemmux_status checked_multiply(int64_t a, int64_t b, int64_t *product)
{
    if (__builtin_mul_overflow(a, b, product))
        return REFUSE_LAYOUT("%" PRId64 " * %" PRId64 " overflows 64 bits", a, b);
    return GEMMUX_OK;
}

/* *sum += a * b */
static inline gemmux_status checked_accumulate(int64_t *sum, int64_t a, int64_t b)
{
    int64_t product = 0;
    TRY(checked_multiply(a, b, &product));
    return checked_add(*sum, product, sum);
}

static inline bool is_integer(const gemmux_tuple *tuple)
{
    return tuple->opens[0] == 0;
}

gemmux_status gemmux_tuple_check(const gemmux_tuple *tuple);

/* A tuple whose leaves are all at least 1. */
gemmux_status gemmux_shape_check(const gemmux_tuple *shape);

/* Copies out a mode that exists, and returns the position of its first leaf in `tuple`. */
int gemmux_tuple_extract(const gemmux_tuple *tuple, int mode, gemmux_tuple *result);

/* Each check is stricter than the one before: well formed; not empty either; not swizzled either. */
gemmux_status gemmux_layout_check(const gemmux_layout *layout);
gemmux_status gemmux_layout_check_map(const gemmux_layout *layout);
gemmux_status gemmux_layout_check_linear(const gemmux_layout *layout);

/* extent:stride */
gemmux_layout gemmux_layout_leaf(int64_t extent, int64_t stride);

/* A mode without the swizzle. Past the last mode, 1:0. */
gemmux_layout gemmux_layout_extract(const gemmux_layout *layout, int mode);

gemmux_layout gemmux_layout_unswizzled(const gemmux_layout *layout);

static inline void copy_swizzle(gemmux_layout *to, const gemmux_layout *from)
{
    to->swizzle = from->swizzle;
    to->origin = from->origin;
}

/* The offset of an index before the origin and the swizzle. */
gemmux_status gemmux_layout_sum(const gemmux_layout *layout, int64_t index, int64_t *offset);

/* Adds a last leaf to a coalesced layout, such as 1:0, and keeps it coalesced. */
gemmux_status gemmux_layout_extend(gemmux_layout *coalesced, int64_t extent, int64_t stride);

/* Lists the leaves that move the offset, smallest |stride| first, and returns their number. */
int gemmux_layout_sort_leaves(const gemmux_layout *layout, int order[GEMMUX_MAX_LEAVES]);

/* i -> a(start + b(i)) - a(start), for linear layouts. A `start` above 0 needs strides of at least 0 in `b`. */
gemmux_status gemmux_layout_compose_from(const gemmux_layout *a, int64_t start, const gemmux_layout *b,
                                         gemmux_layout *result);

#endif
