/* A kernel that takes the product with its fill does it in one step. Where that would be slow, or would keep it from
 * being offloaded, the triangle is cut into diagonal blocks and the rectangles between them:
 *
 *     | 3          |      Rectangles of one size are one batched product, and the largest come first.
 *     | 2  3       |
 *     | 1  1  3    |
 *     | 1  1  2  3 |
 */
#include "dispatcher/level3/update.h"

#include "core/base/error.h"
#include "core/base/integer.h"

#include <math.h>

enum {
    SMALLEST_BLOCK = 64,
    BLOCK_FACTOR = 4,       /* the sizes that are tried */
    OFFLOADED_BLOCK = 2048, /* takes 64 MiB of workspace in c64 */
    BLOCK_MULTIPLE = 16,    /* keeps the blocks as aligned as the matrices */
};

/* Equal blocks of at most `most`, of which a power of two covers n. */
static int64_t block_size(int64_t n, int64_t most)
{
    while (n > most)
        n = gemmux_round_up(gemmux_ceil_div(n, 2), BLOCK_MULTIPLE);
    return n;
}

/* The `m` x `n` elements of C from (row, column), and as many more as make `batch`, each `step` further down the
 * diagonal. */
static gemmux_product part_of(const gemmux_level3_pass *pass, const gemmux_product *whole, int64_t row, int64_t column,
                              int64_t m, int64_t n, int64_t batch, int64_t step)
{
    gemmux_product part = *whole;
    part.m = m;
    part.n = n;
    part.batch = batch;
    part.fill = row == column ? whole->fill : GEMMUX_FILL_FULL;
    part.a = gemmux_block_at(pass, whole->a, row, 0);
    part.b = gemmux_block_at(pass, whole->b, 0, column);
    part.c = gemmux_block_at(pass, whole->c, row, column);
    part.a.batch_stride = step * whole->a.row_stride;
    part.b.batch_stride = step * whole->b.col_stride;
    part.c.batch_stride = step * (whole->c.row_stride + whole->c.col_stride);
    return part;
}

/* Those between a diagonal block of `size` from `start`, and the next one of `next_size`. */
static gemmux_status run_rectangles(gemmux_level3_pass *pass, const gemmux_product *whole, int64_t start, int64_t size,
                                    int64_t next_size, int64_t batch)
{
    const gemmux_product part = whole->fill == GEMMUX_FILL_LOWER
                                    ? part_of(pass, whole, start + size, start, next_size, size, batch, 2 * size)
                                    : part_of(pass, whole, start, start + size, size, next_size, batch, 2 * size);
    return gemmux_product_run(pass, &part);
}

static gemmux_status run_off_diagonal(gemmux_level3_pass *pass, const gemmux_product *whole, int64_t block)
{
    int64_t size = block;
    while (2 * size < whole->n)
        size *= 2;
    for (; size >= block; size /= 2) {
        const int64_t pairs = whole->n / (2 * size), rest = whole->n % (2 * size);
        if (pairs > 0)
            TRY(run_rectangles(pass, whole, 0, size, size, pairs));
        if (rest > size)
            TRY(run_rectangles(pass, whole, whole->n - rest, size, rest - size, 1));
    }
    return GEMMUX_OK;
}

static gemmux_status run_in_blocks(gemmux_level3_pass *pass, const gemmux_product *whole, int64_t most)
{
    const int64_t size = block_size(whole->n, most), rest = whole->n % size, end = whole->n - rest;
    TRY(run_off_diagonal(pass, whole, size));
    const gemmux_product blocks = part_of(pass, whole, 0, 0, size, size, whole->n / size, size);
    TRY(gemmux_product_run(pass, &blocks));
    if (rest == 0)
        return GEMMUX_OK;
    const gemmux_product last = part_of(pass, whole, end, end, rest, rest, 1, 0);
    return gemmux_product_run(pass, &last);
}

/* C += the triangle of a dense square, on the host. */
static void add_triangle(const gemmux_level3_pass *pass, const gemmux_product *to, gemmux_block square)
{
    const int parts = gemmux_type_is_complex(pass->type) ? 2 : 1;
    const bool is_lower = to->fill == GEMMUX_FILL_LOWER;
    for (int64_t column = 0; column < to->n; column++) {
        const int64_t top = is_lower ? column : 0, count = parts * (is_lower ? to->n - column : column + 1);
        const void *terms = gemmux_block_at(pass, square, top, column).first;
        void *sums = (void *)gemmux_block_at(pass, to->c, top, column).first;
        for (int64_t i = 0; i < count; i++) {
            if (gemmux_type_real(pass->type) == GEMMUX_F32)
                ((float *)sums)[i] += ((const float *)terms)[i];
            else
                ((double *)sums)[i] += ((const double *)terms)[i];
        }
    }
}

/* Offload takes only whole products, so the GPU computes the square into workspace. GEMMUX_ERROR_DECLINED if it will
 * not. */
static gemmux_status offload_square(gemmux_level3_pass *pass, const gemmux_product *block)
{
    const uint64_t bytes = (uint64_t)(block->n * block->n * gemmux_type_size(pass->type));
    gemmux_lease lease = { 0 };
    if (bytes > pass->ctx->workspace_limit ||
        gemmux_pool_lease(&pass->ctx->pool, NULL, NULL, bytes, &lease) != GEMMUX_OK)
        return GEMMUX_ERROR_DECLINED;
    gemmux_level3_pass offloaded = *pass;
    offloaded.options.only_offload = true;
    const gemmux_product square = { block->n,
                                    block->n,
                                    block->k,
                                    block->alpha,
                                    block->a,
                                    block->b,
                                    .c = { lease.memory, .row_stride = 1, .col_stride = block->n } };
    gemmux_product scaling = *block;
    scaling.k = 0;
    gemmux_status status = gemmux_product_run(&offloaded, &square);
    if (status == GEMMUX_OK && !gemmux_scalar_is(block->beta, 1))
        status = gemmux_product_run(&offloaded, &scaling);
    if (status == GEMMUX_OK) {
        add_triangle(pass, block, square.c);
        pass->options.only_offload = false;
    }
    lease.end(lease.slot, NULL);
    return status;
}

static gemmux_status run_with_offload(gemmux_level3_pass *pass, const gemmux_product *whole)
{
    const int64_t size = block_size(whole->n, OFFLOADED_BLOCK);
    TRY(run_off_diagonal(pass, whole, size));
    for (int64_t start = 0; start < whole->n; start += size) {
        const int64_t n = gemmux_min(size, whole->n - start);
        const gemmux_product block = part_of(pass, whole, start, start, n, n, 1, 0);
        const gemmux_status status = pass->is_rehearsal ? GEMMUX_ERROR_DECLINED : offload_square(pass, &block);
        TRY(status == GEMMUX_ERROR_DECLINED ? gemmux_product_run(pass, &block) : status);
    }
    return GEMMUX_OK;
}

/* The CPU's kernels always skip the other triangle well. On a GPU the tiles may be too few, or the best kernel for the
 * square may take no fill. */
static bool is_quick_in_one_step(const gemmux_level3_pass *pass, const gemmux_product *triangle)
{
    const double most = pass->gpu ? 0.6 : 1; /* of the square's time */
    gemmux_product square = *triangle;
    gemmux_offer for_triangle, for_square;
    square.fill = GEMMUX_FILL_FULL;
    return gemmux_product_estimate(pass, triangle, &for_triangle) == GEMMUX_OK &&
           (gemmux_product_estimate(pass, &square, &for_square) != GEMMUX_OK ||
            for_triangle.microseconds <= most * for_square.microseconds);
}

/* Small blocks waste the least on their other triangles, and large ones read A and B the fewest times. */
static int64_t quickest_block(const gemmux_level3_pass *pass, const gemmux_product *whole)
{
    int64_t best = SMALLEST_BLOCK;
    double least = INFINITY;
    for (int64_t most = SMALLEST_BLOCK; most / BLOCK_FACTOR < whole->n; most *= BLOCK_FACTOR) {
        gemmux_level3_pass trial = *pass;
        trial.is_rehearsal = true;
        trial.microseconds = 0;
        if (run_in_blocks(&trial, whole, most) == GEMMUX_OK && trial.microseconds < least) {
            best = most;
            least = trial.microseconds;
        }
    }
    return best;
}

gemmux_status gemmux_update(gemmux_level3_pass *pass, const gemmux_product *product)
{
    if (product->k > 0 && !pass->gpu && pass->ctx->offloader)
        return run_with_offload(pass, product);
    if (product->k == 0 || product->n <= SMALLEST_BLOCK || is_quick_in_one_step(pass, product))
        return gemmux_product_run(pass, product);
    return run_in_blocks(pass, product, quickest_block(pass, product));
}

/* They are a strided real vector, which a product of nothing clears. */
gemmux_status gemmux_update_make_diagonal_real(const gemmux_level3_pass *pass, const gemmux_product *product)
{
    gemmux_level3_pass real = *pass;
    real.type = gemmux_type_real(pass->type);
    real.options.only_offload = false;
    const gemmux_block parts = { (const char *)product->c.first + gemmux_type_size(real.type), .row_stride = 1,
                                 .col_stride = 2 * (product->c.row_stride + product->c.col_stride) };
    return gemmux_product_run(&real, &(gemmux_product){ 1, product->n, 0, .c = parts });
}
