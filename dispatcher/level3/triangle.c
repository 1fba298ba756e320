/* The triangle is halved until a kernel takes it, which leaves nearly all the work to rectangular products:
 *
 *     | early         |   | early rows |      drawn for a lower triangle; in an upper one the late half is on top
 *     | between  late | * | late rows  |
 */
#include "dispatcher/level3/triangle.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "dispatcher/level3/expand.h"

enum {
    LEAST_BLOCK = 32,    /* which a kernel must take. Halves are cut at its multiples. */
    LARGEST_BLOCK = 128, /* for one thread. More threads gain by leaving more to the products, which use them all. */
};

typedef struct halves {
    gemmux_product early, late; /* with their diagonal blocks */
    gemmux_product between;     /* from the early rows of B to the late rows of C */
} halves;

static gemmux_product part_of(const gemmux_level3_pass *pass, const gemmux_product *whole, int64_t row, int64_t rows,
                              int64_t term, int64_t terms)
{
    gemmux_product part = *whole;
    part.m = rows;
    part.k = terms;
    part.a = gemmux_block_at(pass, whole->a, row, term);
    part.b = gemmux_block_at(pass, whole->b, term, 0);
    part.c = gemmux_block_at(pass, whole->c, row, 0);
    return part;
}

static halves halve(const gemmux_level3_pass *pass, gemmux_fill fill, const gemmux_product *whole)
{
    const int64_t top = gemmux_round_up(gemmux_ceil_div(whole->m, 2), LEAST_BLOCK), bottom = whole->m - top;
    const gemmux_product first = part_of(pass, whole, 0, top, 0, top),
                         second = part_of(pass, whole, top, bottom, top, bottom);
    return fill == GEMMUX_FILL_LOWER ? (halves){ first, second, part_of(pass, whole, top, bottom, 0, top) }
                                     : (halves){ second, first, part_of(pass, whole, 0, top, top, bottom) };
}

typedef struct recursion {
    gemmux_level3_pass *pass;
    gemmux_triangle triangle;
    gemmux_device device;
} recursion;

static gemmux_status run(const recursion *state, const gemmux_product *product);

/* Alpha is applied as each row is first touched. */
static gemmux_status solve(const recursion *state, halves *parts)
{
    parts->between.beta = parts->between.alpha;
    parts->between.alpha = (gemmux_scalar){ -1, 0 };
    parts->late.alpha = GEMMUX_ONE;
    TRY(run(state, &parts->early));
    TRY(gemmux_product_run(state->pass, &parts->between));
    return run(state, &parts->late);
}

/* C may be B, so its early rows are written last: the late ones need them. */
static gemmux_status multiply_triangular(const recursion *state, halves *parts)
{
    parts->between.beta = GEMMUX_ONE;
    TRY(run(state, &parts->late));
    TRY(gemmux_product_run(state->pass, &parts->between));
    return run(state, &parts->early);
}

static gemmux_status multiply_mirrored(const recursion *state, halves *parts)
{
    gemmux_product back = parts->early;
    back.k = parts->late.k;
    back.a = gemmux_block_transposed(parts->between.a, state->triangle.flags & GEMMUX_TRIANGLE_HERMITIAN);
    back.b = parts->late.b;
    parts->early.beta = parts->late.beta = GEMMUX_ONE;
    TRY(gemmux_product_run(state->pass, &parts->between));
    TRY(gemmux_product_run(state->pass, &back));
    TRY(run(state, &parts->early));
    return run(state, &parts->late);
}

static gemmux_status run(const recursion *state, const gemmux_product *product)
{
    const int32_t threads = state->pass->gpu ? 1 : state->device.processors;
    gemmux_status status;
    if (product->m <= gemmux_max(LEAST_BLOCK, LARGEST_BLOCK / threads) &&
        gemmux_diagonal_run(state->pass, &state->device, state->triangle, product, &status))
        return status;
    if (state->triangle.flags & GEMMUX_TRIANGLE_MIRRORED &&
        gemmux_expanded_run(state->pass, &state->device, state->triangle, product, &status))
        return status;
    if (product->m <= LEAST_BLOCK)
        return REFUSE_WITH(GEMMUX_ERROR_UNSUPPORTED,
                           "no kernel takes the diagonal blocks of a triangle of %s on the %s",
                           gemmux_type_name(state->pass->type), state->pass->gpu ? "GPU" : "CPU");
    halves parts = halve(state->pass, state->triangle.fill, product);
    if (state->triangle.operation == GEMMUX_OPERATION_SOLVE)
        return solve(state, &parts);
    return state->triangle.flags & GEMMUX_TRIANGLE_MIRRORED ? multiply_mirrored(state, &parts)
                                                            : multiply_triangular(state, &parts);
}

gemmux_status gemmux_triangle_run(gemmux_level3_pass *pass, gemmux_triangle triangle, const gemmux_product *product)
{
    recursion state = { pass, triangle, { 0 } };
    TRY(gemmux_context_device(pass->ctx, pass->gpu, pass->options.processors, &state.device));
    return run(&state, product);
}
