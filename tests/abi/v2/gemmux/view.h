/* Tensor views: data in its own layout.
 *
 * No function here touches the data, which may be on the host or on a device. A result comes last, may be the input,
 * and is untouched after a failure. Modes count from 0, and strides count elements. */
#ifndef GEMMUX_VIEW_H
#define GEMMUX_VIEW_H

#include <gemmux/layout.h>
#include <gemmux/problem.h>

/* A view owns nothing. To the matmul, mode 0 is the rows, mode 1 the columns, and any further modes are batches. */
typedef struct gemmux_view {
    void *data;
    void *imag; /* the imaginary plane of a planar type, else NULL */
    gemmux_type type;
    uint32_t flags; /* GEMMUX_CONJUGATE */
    uint64_t reserved[2];
    gemmux_layout layout;
} gemmux_view;

/* `data` is the address of offset 0. It is const so that inputs need no cast; an output's must be writable. */
GEMMUX_API gemmux_status gemmux_view_make(const void *data, gemmux_type type, const gemmux_layout *layout,
                                          gemmux_view *view);

/* One mode for each extent, which may be 0. NULL `strides` are those of a C array: dense, last mode fastest. */
GEMMUX_API gemmux_status gemmux_view_strided(const void *data, gemmux_type type, int rank, const int64_t *extents,
                                             const int64_t *strides, gemmux_view *view);

/* The planar complex view with these real parts, and with imaginary parts laid out alike from `imag`. */
GEMMUX_API gemmux_status gemmux_view_planar(const gemmux_view *real, const void *imag, gemmux_view *result);

/* Checks a view whose fields were set by hand, as every function that takes one does. */
GEMMUX_API gemmux_status gemmux_view_check(const gemmux_view *view);

/* The complex conjugate. A real view is its own. */
GEMMUX_API gemmux_status gemmux_view_conjugate(const gemmux_view *view, gemmux_view *result);

/* Swaps modes 0 and 1. A vector, which is a column, becomes a row. */
GEMMUX_API gemmux_status gemmux_view_transpose(const gemmux_view *view, gemmux_view *result);

/* Mode k of the result is mode order[k] of `view`. `rank` is the length of `order`, which names each mode once. */
GEMMUX_API gemmux_status gemmux_view_permute(const gemmux_view *view, int rank, const int *order, gemmux_view *result);

/* Makes one mode of `count` neighbours, of which `first` runs fastest. */
GEMMUX_API gemmux_status gemmux_view_group(const gemmux_view *view, int first, int count, gemmux_view *result);

/* Makes two modes of one: a run of `extent` elements, which must divide its size, and the number of the run. */
GEMMUX_API gemmux_status gemmux_view_split(const gemmux_view *view, int mode, int64_t extent, gemmux_view *result);

/* Cuts each matrix into whole tiles: (m, n, ...) becomes (rows, columns, m / rows, n / columns, ...). */
GEMMUX_API gemmux_status gemmux_view_tile(const gemmux_view *view, int64_t rows, int64_t columns, gemmux_view *result);

/* Keeps `count` elements of a mode: start, start + step, and so on. The step may be negative. In a grouped mode they
 * must form a layout: whole runs, or a part of one. */
GEMMUX_API gemmux_status gemmux_view_slice(const gemmux_view *view, int mode, int64_t start, int64_t count,
                                           int64_t step, gemmux_view *result);

/* Keeps one element of a mode, and drops the mode. */
GEMMUX_API gemmux_status gemmux_view_select(const gemmux_view *view, int mode, int64_t index, gemmux_view *result);

/* Inserts a new mode at position `mode`, along which the data repeats `extent` times. */
GEMMUX_API gemmux_status gemmux_view_broadcast(const gemmux_view *view, int mode, int64_t extent, gemmux_view *result);

/* Rearranges the three tensors of a contraction such as "akbl,lck->abc", in place, into the matrices of D = A B. Each
 * letter labels one mode, as in NumPy's einsum: a label that D lacks is summed over, one that an input repeats takes
 * its diagonal, and an input's mode of size 1 is broadcast. D's rows are then the labels that it has from A alone, its
 * columns those from B alone, and its batch modes those from both. In each the last label runs fastest. */
GEMMUX_API gemmux_status gemmux_einsum_arrange(const char *subscripts, gemmux_view *a, gemmux_view *b, gemmux_view *d);

#endif
