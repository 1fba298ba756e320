/* Chains of layouts, and the inverses of swizzled layouts. A swizzle is its own inverse, so Sw o L is undone by the
 * swizzle first and the inverse of L after it. */
#include "core/layout/internal.h"

static gemmux_status check_stages(int stages)
{
    if (stages < 1 || stages > GEMMUX_MAX_STAGES)
        return REFUSE_LAYOUT("a chain has 1 to %d stages, not %d", GEMMUX_MAX_STAGES, stages);
    return GEMMUX_OK;
}

static gemmux_status check_chain(const gemmux_chain *chain)
{
    TRY(require(chain, "a chain"));
    if (chain->reserved != 0)
        return REFUSE_LAYOUT("a chain's reserved field is not zero");
    return check_stages(chain->stages);
}

gemmux_status gemmux_chain_make(const gemmux_layout *layout, gemmux_chain *chain)
{
    TRY(gemmux_layout_check_map(layout));
    const gemmux_chain made = { .stages = 1, .stage = { *layout } };
    return DELIVER(chain, made);
}

gemmux_status gemmux_chain_compose(const gemmux_chain *a, const gemmux_chain *b, gemmux_chain *result)
{
    TRY(check_chain(a));
    TRY(check_chain(b));
    TRY(check_stages(a->stages + b->stages));
    gemmux_chain both = *b;
    for (int stage = 0; stage < a->stages; stage++)
        both.stage[both.stages++] = a->stage[stage];
    return DELIVER(result, both);
}

gemmux_status gemmux_chain_size(const gemmux_chain *chain, int64_t *size)
{
    TRY(check_chain(chain));
    return gemmux_layout_size(&chain->stage[0], size);
}

gemmux_status gemmux_chain_at(const gemmux_chain *chain, int64_t index, int64_t *offset)
{
    TRY(check_chain(chain));
    for (int stage = 0; stage < chain->stages; stage++)
        TRY(gemmux_layout_at(&chain->stage[stage], index, &index));
    return DELIVER(offset, index);
}

/* The largest image of the 2^bits values from `start`, a multiple of that. A swizzle only ties bits together in
 * separate pairs, so trying each free bit once, highest first, finds it. */
static int64_t largest_image(gemmux_swizzle swizzle, int64_t start, int bits)
{
    int64_t best = start | ((INT64_C(1) << bits) - 1);
    for (int bit = bits - 1; bit >= 0; bit--) {
        const int64_t flipped = best ^ (INT64_C(1) << bit);
        if (gemmux_swizzle_apply(swizzle, flipped) > gemmux_swizzle_apply(swizzle, best))
            best = flipped;
    }
    return gemmux_swizzle_apply(swizzle, best);
}

/* 0..size-1 is one aligned block for each set bit of the size. */
static bool permutes(gemmux_swizzle swizzle, int64_t size)
{
    for (int64_t end = size; end != 0; end &= end - 1)
        if (largest_image(swizzle, end & (end - 1), __builtin_ctzll((uint64_t)end)) >= size)
            return false;
    return true;
}

static gemmux_status invert(const gemmux_layout *layout, bool on_the_right, gemmux_chain *result)
{
    TRY(gemmux_layout_check_map(layout));
    if (layout->origin != 0)
        return REFUSE_LAYOUT("cannot invert %s: its origin is not 0", LAYOUT_TEXT(layout));
    gemmux_layout inverse = gemmux_layout_unswizzled(layout);
    TRY(on_the_right ? gemmux_layout_right_inverse(&inverse, &inverse)
                     : gemmux_layout_left_inverse(&inverse, &inverse));
    if (!gemmux_layout_is_swizzled(layout))
        return gemmux_chain_make(&inverse, result);
    int64_t size = 0;
    TRY(gemmux_layout_size(&inverse, &size));
    if (on_the_right && !permutes(layout->swizzle, size))
        return REFUSE_LAYOUT("cannot invert %s: its swizzle does not permute 0..%" PRId64, LAYOUT_TEXT(layout),
                             size - 1);
    gemmux_chain chain = { .stages = 2, .stage = { gemmux_layout_leaf(size, 1), inverse } };
    copy_swizzle(&chain.stage[0], layout);
    return DELIVER(result, chain);
}

gemmux_status gemmux_chain_left_inverse(const gemmux_layout *layout, gemmux_chain *result)
{
    return invert(layout, false, result);
}

gemmux_status gemmux_chain_right_inverse(const gemmux_layout *layout, gemmux_chain *result)
{
    return invert(layout, true, result);
}
