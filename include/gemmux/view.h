/* Tensor views: data as it lies. */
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

#endif
