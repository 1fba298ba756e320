/* The steps that the routines are made of: products, and work on the diagonal blocks of a triangle. */
#ifndef GEMMUX_DISPATCHER_LEVEL3_STEP_H
#define GEMMUX_DISPATCHER_LEVEL3_STEP_H

#include "dispatcher/api/call.h"

/* One pass through a routine's steps. The first is a rehearsal, which finds each step's kernel and runs none, so that a
 * call is refused before it has written anything. */
typedef struct gemmux_level3_pass {
    gemmux_context *ctx;
    const gemmux_gpu *gpu;       /* the current CUDA context; NULL on the CPU */
    gemmux_call_options options; /* `only_offload` lasts until a product has run */
    gemmux_type type;
    gemmux_math math;
    uint64_t flags;
    const void *device_alpha, *device_beta; /* if not NULL, these are every product's */
    void *stream;
    void *workspace; /* on a GPU, what is left for the products of a lease that the routine holds */
    uint64_t workspace_size;
    bool is_rehearsal;
    double microseconds; /* the estimates of the products that have been rehearsed */
} gemmux_level3_pass;

/* Strides count elements. */
typedef struct gemmux_block {
    const void *first;
    int64_t row_stride, col_stride, batch_stride;
    bool is_conjugate;
} gemmux_block;

/* C = alpha * A B + beta * C, in C's triangle `fill`. */
typedef struct gemmux_product {
    int64_t m, n, k;
    gemmux_scalar alpha;
    gemmux_block a, b;
    gemmux_scalar beta;
    gemmux_block c;
    gemmux_fill fill;
    int64_t batch; /* 0 stands for 1 */
} gemmux_product;

#define GEMMUX_ONE ((gemmux_scalar){ 1, 0 })

/* The part of a block from that element on. */
static inline gemmux_block gemmux_block_at(const gemmux_level3_pass *pass, gemmux_block block, int64_t row,
                                           int64_t column)
{
    const int64_t offset = row * block.row_stride + column * block.col_stride;
    block.first = (const char *)block.first + offset * gemmux_type_size(pass->type);
    return block;
}

static inline gemmux_block gemmux_block_transposed(gemmux_block block, bool conjugates)
{
    return (gemmux_block){ block.first, block.col_stride, block.row_stride, block.batch_stride,
                           block.is_conjugate != conjugates };
}

static inline gemmux_fill gemmux_fill_transposed(gemmux_fill fill)
{
    return fill == GEMMUX_FILL_FULL ? fill : fill == GEMMUX_FILL_LOWER ? GEMMUX_FILL_UPPER : GEMMUX_FILL_LOWER;
}

static inline gemmux_product gemmux_product_transposed(gemmux_product product)
{
    return (gemmux_product){ product.n,
                             product.m,
                             product.k,
                             product.alpha,
                             gemmux_block_transposed(product.b, false),
                             gemmux_block_transposed(product.a, false),
                             product.beta,
                             gemmux_block_transposed(product.c, false),
                             gemmux_fill_transposed(product.fill),
                             product.batch };
}

/* The problem is not yet canonical. */
void gemmux_product_describe(const gemmux_level3_pass *pass, const gemmux_product *product, gemmux_problem *problem,
                             gemmux_args *args);

/* The product is not empty. */
gemmux_status gemmux_product_estimate(const gemmux_level3_pass *pass, const gemmux_product *product,
                                      gemmux_offer *offer);
gemmux_status gemmux_product_run(gemmux_level3_pass *pass, const gemmux_product *product);

#endif
