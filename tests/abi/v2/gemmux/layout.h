/* Layouts: maps from coordinates to offsets, such as (2,(3,4)):(1,(2,6)), and their algebra, which is CuTe's.
 *
 * Tuples, layouts and chains are values: nothing here allocates or keeps state. A result comes last, may be one of
 * the inputs, and is untouched after a failure. What does not exist, overflows 64 bits or is past a limit below gives
 * GEMMUX_ERROR_LAYOUT, and gemmux_last_error says why. */
#ifndef GEMMUX_LAYOUT_H
#define GEMMUX_LAYOUT_H

#include <gemmux/base.h>

#define GEMMUX_MAX_LEAVES 64
#define GEMMUX_MAX_DEPTH 16
#define GEMMUX_MAX_STAGES 16

/* Room for the text of any tuple or layout. */
#define GEMMUX_LAYOUT_TEXT_SIZE 8192

/* In a coordinate for gemmux_layout_slice: keep this entry whole. */
#define GEMMUX_ALL INT64_MIN

/* An integer or a nested tuple of them, kept as it is written: leaf i stands after `opens[i]` opening parentheses
 * and before `closes[i]` closing ones. */
typedef struct gemmux_tuple {
    int32_t leaves;
    int32_t reserved;
    uint8_t opens[GEMMUX_MAX_LEAVES], closes[GEMMUX_MAX_LEAVES];
    int64_t value[GEMMUX_MAX_LEAVES];
} gemmux_tuple;

/* The map i -> swizzle(origin + the sum of i's digits times their strides), with one digit for each leaf, first leaf
 * fastest. Strides may be zero or negative. Extents are at least 1, except in the layout of an empty view, which can
 * be measured, printed and rearranged, but not evaluated or composed. */
typedef struct gemmux_layout {
    gemmux_tuple shape;
    int64_t stride[GEMMUX_MAX_LEAVES]; /* one for each leaf of the shape */
    gemmux_swizzle swizzle;
    int64_t origin; /* 0 unless there is a swizzle */
    uint64_t reserved[2];
} gemmux_layout;

/* ---- Tuples ---- */

GEMMUX_API gemmux_tuple gemmux_tuple_integer(int64_t value);

/* (values[0],...,values[count - 1]) */
GEMMUX_API gemmux_status gemmux_tuple_flat(int count, const int64_t *values, gemmux_tuple *tuple);

/* Adds a last mode. To build a tuple mode by mode, start from all zeros. */
GEMMUX_API gemmux_status gemmux_tuple_append(gemmux_tuple *tuple, const gemmux_tuple *mode);

GEMMUX_API gemmux_status gemmux_tuple_parse(const char *text, gemmux_tuple *tuple);

/* Writes at most `size` bytes, ending in "..." if they are too few, and returns `text`. */
GEMMUX_API const char *gemmux_tuple_format(const gemmux_tuple *tuple, char *text, size_t size);

/* The number of modes, 1 for an integer; the levels of nesting, 0 for an integer. -1 if the tuple is malformed. */
GEMMUX_API int gemmux_tuple_rank(const gemmux_tuple *tuple);
GEMMUX_API int gemmux_tuple_depth(const gemmux_tuple *tuple);

/* The product of the leaves. */
GEMMUX_API gemmux_status gemmux_tuple_size(const gemmux_tuple *tuple, int64_t *size);
GEMMUX_API gemmux_status gemmux_tuple_mode(const gemmux_tuple *tuple, int mode, gemmux_tuple *result);
GEMMUX_API gemmux_status gemmux_tuple_flatten(const gemmux_tuple *tuple, gemmux_tuple *result);

/* ---- Coordinates ---- */

/* The coordinate number `index` of a shape, first leaf fastest, and back. Out of range is an error. */
GEMMUX_API gemmux_status gemmux_shape_coord(const gemmux_tuple *shape, int64_t index, gemmux_tuple *coord);
GEMMUX_API gemmux_status gemmux_shape_index(const gemmux_tuple *shape, const gemmux_tuple *coord, int64_t *index);

/* Set *less to 1 or 0. Dictionary order from the first entry, or from the last, in which the shorter tuple wins a
 * tie; or whether every entry of `a` is below its partner in `b`. An integer against a tuple is an error. */
GEMMUX_API gemmux_status gemmux_tuple_lex_less(const gemmux_tuple *a, const gemmux_tuple *b, int *less);
GEMMUX_API gemmux_status gemmux_tuple_colex_less(const gemmux_tuple *a, const gemmux_tuple *b, int *less);
GEMMUX_API gemmux_status gemmux_tuple_elem_less(const gemmux_tuple *a, const gemmux_tuple *b, int *less);

/* `spans` is ((dimension,extent),...), and writes an index in mixed radix, last span fastest. Each entry of the
 * coordinate is the number that its dimension's digits form. Out of range is an error. */
GEMMUX_API gemmux_status gemmux_span_coord(const gemmux_tuple *spans, int64_t index, gemmux_tuple *coord);
GEMMUX_API gemmux_status gemmux_span_index(const gemmux_tuple *spans, const gemmux_tuple *coord, int64_t *index);

/* ---- Making layouts ---- */

GEMMUX_API gemmux_status gemmux_layout_make(const gemmux_tuple *shape, const gemmux_tuple *stride,
                                            gemmux_layout *layout);

/* Dense, with the first or the last leaf fastest. A leaf of extent 1 gets stride 0. */
GEMMUX_API gemmux_status gemmux_layout_col_major(const gemmux_tuple *shape, gemmux_layout *layout);
GEMMUX_API gemmux_status gemmux_layout_row_major(const gemmux_tuple *shape, gemmux_layout *layout);

/* Adds a last mode, which has no swizzle. To build a layout mode by mode, start from all zeros. */
GEMMUX_API gemmux_status gemmux_layout_append(gemmux_layout *layout, const gemmux_layout *mode);

/* Needs bits >= 0, base >= 0, |shift| >= bits, and all of it below the sign bit. */
GEMMUX_API gemmux_status gemmux_swizzle_make(int64_t bits, int64_t base, int64_t shift, gemmux_swizzle *swizzle);

/* i -> swizzle(origin + layout(i)), where `layout` has no swizzle yet. */
GEMMUX_API gemmux_status gemmux_layout_swizzle(gemmux_swizzle swizzle, int64_t origin, const gemmux_layout *layout,
                                               gemmux_layout *result);

/* CuTe's notation: "(8,(2,4)):(1,(8,16))" or "Sw<3,3,3> o 0 o (8,64):(64,1)". See gemmux_tuple_format. */
GEMMUX_API gemmux_status gemmux_layout_parse(const char *text, gemmux_layout *layout);
GEMMUX_API const char *gemmux_layout_format(const gemmux_layout *layout, char *text, size_t size);

/* ---- Reading layouts ---- */

GEMMUX_INLINE int gemmux_layout_is_swizzled(const gemmux_layout *layout)
{
    return layout->swizzle.bits || layout->swizzle.base || layout->swizzle.shift || layout->origin;
}

/* As for the tuple `layout->shape`. */
GEMMUX_API int gemmux_layout_rank(const gemmux_layout *layout);
GEMMUX_API int gemmux_layout_depth(const gemmux_layout *layout);
GEMMUX_API gemmux_status gemmux_layout_size(const gemmux_layout *layout, int64_t *size);

/* How many elements lie from the lowest offset to the highest. Not for a swizzled layout. */
GEMMUX_API gemmux_status gemmux_layout_cosize(const gemmux_layout *layout, int64_t *cosize);

/* The strides, nested like the shape. */
GEMMUX_API gemmux_status gemmux_layout_stride(const gemmux_layout *layout, gemmux_tuple *stride);

/* The offset of an index, or of a coordinate, in which an integer may stand for a whole nested mode. There is no range
 * check: the last leaf takes whatever is left. */
GEMMUX_API gemmux_status gemmux_layout_at(const gemmux_layout *layout, int64_t index, int64_t *offset);
GEMMUX_API gemmux_status gemmux_layout_at_coord(const gemmux_layout *layout, const gemmux_tuple *coord,
                                                int64_t *offset);

/* A coordinate inside the shape that has this offset. May miss one if the leaves overlap or interleave. */
GEMMUX_API gemmux_status gemmux_layout_hier_coord(const gemmux_layout *layout, int64_t offset, gemmux_tuple *coord);

/* ---- Rearranging layouts: all of these keep a swizzle ---- */

GEMMUX_API gemmux_status gemmux_layout_mode(const gemmux_layout *layout, int mode, gemmux_layout *result);

/* Fixes the entries of `coord` that are not GEMMUX_ALL. The others become the modes of `result`, which starts at
 * `offset`. A swizzled layout takes that into its origin, and gives an offset of 0. */
GEMMUX_API gemmux_status gemmux_layout_slice(const gemmux_layout *layout, const gemmux_tuple *coord, int64_t *offset,
                                             gemmux_layout *result);

GEMMUX_API gemmux_status gemmux_layout_flatten(const gemmux_layout *layout, gemmux_layout *result);

/* The same map with the fewest leaves. To filter is to drop the leaves of stride 0 first. */
GEMMUX_API gemmux_status gemmux_layout_coalesce(const gemmux_layout *layout, gemmux_layout *result);
GEMMUX_API gemmux_status gemmux_layout_filter(const gemmux_layout *layout, gemmux_layout *result);

/* ---- The algebra: only the `a` of a composition or a divide may be swizzled; chains serve for the rest ---- */

/* i -> a(b(i)), nested like `b`. */
GEMMUX_API gemmux_status gemmux_layout_compose(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result);

/* The increasing offsets at which copies of `layout` fill 0..size-1 without meeting. */
GEMMUX_API gemmux_status gemmux_layout_complement(const gemmux_layout *layout, int64_t size, gemmux_layout *result);

/* layout(result(i)) = i, as far as the offsets 0, 1, 2, ... run without a gap. */
GEMMUX_API gemmux_status gemmux_layout_right_inverse(const gemmux_layout *layout, gemmux_layout *result);

/* layout(result(layout(i))) = layout(i). Needs strides of one sign, each a multiple of the next smaller. */
GEMMUX_API gemmux_status gemmux_layout_left_inverse(const gemmux_layout *layout, gemmux_layout *result);

/* (tile, rest): `a` cut into tiles like `b`. A ragged last tile runs past the end of `a`. */
GEMMUX_API gemmux_status gemmux_layout_logical_divide(const gemmux_layout *a, const gemmux_layout *b,
                                                      gemmux_layout *result);

/* (block, repeats): `a` repeated in the pattern of `b`. */
GEMMUX_API gemmux_status gemmux_layout_logical_product(const gemmux_layout *a, const gemmux_layout *b,
                                                       gemmux_layout *result);

/* The logical product, with mode k of the block and of the repeats paired as mode k. Its rank is at least 2. */
GEMMUX_API gemmux_status gemmux_layout_blocked_product(const gemmux_layout *a, const gemmux_layout *b,
                                                       gemmux_layout *result);

/* These apply mode k of `b` to mode k of `a`. Composition drops the further modes of `a`; the others keep them. */
GEMMUX_API gemmux_status gemmux_layout_compose_by_mode(const gemmux_layout *a, const gemmux_layout *b,
                                                       gemmux_layout *result);
GEMMUX_API gemmux_status gemmux_layout_logical_divide_by_mode(const gemmux_layout *a, const gemmux_layout *b,
                                                              gemmux_layout *result);
GEMMUX_API gemmux_status gemmux_layout_logical_product_by_mode(const gemmux_layout *a, const gemmux_layout *b,
                                                               gemmux_layout *result);

/* The divide by mode, regrouped as ((tile 0, tile 1, ...), (rest 0, rest 1, ..., further modes of `a`)). */
GEMMUX_API gemmux_status gemmux_layout_zipped_divide(const gemmux_layout *a, const gemmux_layout *b,
                                                     gemmux_layout *result);

/* ---- Chains ---- */

/* Layouts applied one after another, stage 0 first: the form of a map with a swizzle anywhere but at its end. */
typedef struct gemmux_chain {
    int32_t stages;
    int32_t reserved;
    gemmux_layout stage[GEMMUX_MAX_STAGES];
} gemmux_chain;

GEMMUX_API gemmux_status gemmux_chain_make(const gemmux_layout *layout, gemmux_chain *chain);

/* i -> a(b(i)) */
GEMMUX_API gemmux_status gemmux_chain_compose(const gemmux_chain *a, const gemmux_chain *b, gemmux_chain *result);

/* The inverses of a layout that may be swizzled, with an origin of 0. */
GEMMUX_API gemmux_status gemmux_chain_left_inverse(const gemmux_layout *layout, gemmux_chain *result);
GEMMUX_API gemmux_status gemmux_chain_right_inverse(const gemmux_layout *layout, gemmux_chain *result);

GEMMUX_API gemmux_status gemmux_chain_size(const gemmux_chain *chain, int64_t *size);
GEMMUX_API gemmux_status gemmux_chain_at(const gemmux_chain *chain, int64_t index, int64_t *offset);

#endif
