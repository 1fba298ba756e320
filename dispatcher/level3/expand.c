#include "dispatcher/level3/expand.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/problem/problem.h"
#include "dispatcher/adapter/executor.h"
#include "dispatcher/level3/update.h"

enum {
    LARGEST_ORDER = 2048,     /* beyond which the halves' products are long enough to hide their passes over C */
    FEWEST_CPU_COLUMNS = 128, /* that pay for copying there */
    LD_MULTIPLE = 64,
};

static gemmux_status copy_triangle(const gemmux_level3_pass *pass, const gemmux_device *device, int64_t order,
                                   gemmux_block from, gemmux_block to, gemmux_fill fill)
{
    gemmux_problem problem;
    gemmux_args args;
    gemmux_product_describe(pass, &(gemmux_product){ order, order, .a = from, .c = to }, &problem, &args);
    problem = (gemmux_problem){ sizeof problem,       .device = problem.device, .m = order,     .n = order,
                                .batch = { 1, 1, 1 }, .a = problem.a,           .d = problem.d, .fill = fill };
    gemmux_copy_canonicalize(&problem);
    return gemmux_executor_run_once(device, GEMMUX_OPERATION_COPY, &problem, &args);
}

static gemmux_status expand(const gemmux_level3_pass *pass, const gemmux_device *device, gemmux_triangle triangle,
                            const gemmux_product *product, gemmux_block square)
{
    const bool is_hermitian = triangle.flags & GEMMUX_TRIANGLE_HERMITIAN;
    TRY(copy_triangle(pass, device, product->m, product->a, square, triangle.fill));
    TRY(copy_triangle(pass, device, product->m, gemmux_block_transposed(product->a, is_hermitian), square,
                      gemmux_fill_transposed(triangle.fill)));
    return is_hermitian ? gemmux_update_make_diagonal_real(pass, &(gemmux_product){ .n = product->m, .c = square })
                        : GEMMUX_OK;
}

bool gemmux_expanded_run(gemmux_level3_pass *pass, const gemmux_device *device, gemmux_triangle triangle,
                         const gemmux_product *product, gemmux_status *status)
{
    if (pass->is_rehearsal || product->m > LARGEST_ORDER || (!pass->gpu && product->n < FEWEST_CPU_COLUMNS))
        return false;
    gemmux_product whole = *product;
    whole.a = (gemmux_block){ .row_stride = 1, .col_stride = gemmux_round_up(product->m, LD_MULTIPLE) };
    gemmux_offer offer;
    gemmux_lease lease;
    if (gemmux_product_estimate(pass, &whole, &offer) != GEMMUX_OK)
        return false;

    /* A stream has one lease at a time, so this one holds the product's workspace too. */
    const uint64_t square_size = (uint64_t)(whole.a.col_stride * whole.m * gemmux_type_size(pass->type)),
                   size = square_size + (pass->gpu ? offer.workspace_size : 0);
    if (size > pass->ctx->workspace_limit ||
        gemmux_pool_lease(&pass->ctx->pool, pass->gpu, pass->stream, size, &lease) != GEMMUX_OK)
        return false;
    gemmux_level3_pass within = *pass;
    within.workspace = pass->gpu ? (char *)lease.memory + square_size : NULL;
    within.workspace_size = size - square_size;
    whole.a.first = lease.memory;

    const bool is_expanded = expand(&within, device, triangle, product, whole.a) == GEMMUX_OK;
    *status = is_expanded ? gemmux_product_run(&within, &whole) : GEMMUX_OK;
    const gemmux_status ended = lease.end(lease.slot, pass->stream);
    *status = *status != GEMMUX_OK ? *status : ended;
    pass->options = within.options;
    return is_expanded;
}
