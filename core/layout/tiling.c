/* Divides and products, built from composition and complement, and their forms that work mode by mode. */
#include "core/layout/internal.h"

typedef gemmux_status operation(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result);

static gemmux_status make_pair(const gemmux_layout *first, const gemmux_layout *second, gemmux_layout *result)
{
    gemmux_layout pair = { 0 };
    TRY(gemmux_layout_append(&pair, first));
    TRY(gemmux_layout_append(&pair, second));
    return DELIVER(result, pair);
}

static gemmux_status append_mode(gemmux_layout *to, const gemmux_layout *from, int mode)
{
    const gemmux_layout part = gemmux_layout_extract(from, mode);
    return gemmux_layout_append(to, &part);
}

gemmux_status gemmux_layout_logical_divide(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result)
{
    int64_t size = 0;
    gemmux_layout tiles;
    TRY(gemmux_layout_check_map(a));
    TRY(gemmux_layout_size(a, &size));
    TRY(gemmux_layout_complement(b, size, &tiles));
    TRY(make_pair(b, &tiles, &tiles));
    return gemmux_layout_compose(a, &tiles, result);
}

/* Where the copies of `a` start, in the pattern of `b`. */
static gemmux_status place_repeats(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *repeats)
{
    int64_t size = 0, cosize = 0;
    TRY(gemmux_layout_check_linear(a));
    TRY(gemmux_layout_check_linear(b));
    TRY(gemmux_layout_size(a, &size));
    TRY(gemmux_layout_cosize(b, &cosize));
    TRY(checked_multiply(size, cosize, &size));
    TRY(gemmux_layout_complement(a, size, repeats));
    return gemmux_layout_compose(repeats, b, repeats);
}

gemmux_status gemmux_layout_logical_product(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result)
{
    gemmux_layout repeats;
    TRY(place_repeats(a, b, &repeats));
    return make_pair(a, &repeats, result);
}

gemmux_status gemmux_layout_blocked_product(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result)
{
    TRY(gemmux_layout_check_linear(a));
    TRY(gemmux_layout_check_linear(b));
    gemmux_layout pattern = { 0 }, repeats, product = { 0 };
    int rank = 0;
    for (; rank < 2 || rank < gemmux_layout_rank(a) || rank < gemmux_layout_rank(b); rank++)
        TRY(append_mode(&pattern, b, rank));
    TRY(place_repeats(a, &pattern, &repeats));
    for (int mode = 0; mode < rank; mode++) {
        gemmux_layout pair = { 0 };
        TRY(append_mode(&pair, a, mode));
        TRY(append_mode(&pair, &repeats, mode));
        TRY(gemmux_layout_append(&product, &pair));
    }
    return DELIVER(result, product);
}

static gemmux_status by_mode(operation *operate, bool keep_further_modes, const gemmux_layout *a,
                             const gemmux_layout *b, gemmux_layout *result)
{
    TRY(gemmux_layout_check_map(a));
    TRY(gemmux_layout_check_linear(b));
    const int rank_a = gemmux_layout_rank(a), rank_b = gemmux_layout_rank(b);
    if (rank_b > rank_a)
        return REFUSE_LAYOUT("cannot apply %d modes to %s, which has %d", rank_b, LAYOUT_TEXT(a), rank_a);
    gemmux_layout modes = { 0 };
    for (int mode = 0; mode < rank_b; mode++) {
        gemmux_layout part = gemmux_layout_extract(a, mode);
        const gemmux_layout tiler = gemmux_layout_extract(b, mode);
        TRY(operate(&part, &tiler, &part));
        TRY(gemmux_layout_append(&modes, &part));
    }
    for (int mode = rank_b; mode < rank_a && keep_further_modes; mode++)
        TRY(append_mode(&modes, a, mode));
    copy_swizzle(&modes, a);
    return DELIVER(result, modes);
}

gemmux_status gemmux_layout_compose_by_mode(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result)
{
    return by_mode(gemmux_layout_compose, false, a, b, result);
}

gemmux_status gemmux_layout_logical_divide_by_mode(const gemmux_layout *a, const gemmux_layout *b,
                                                   gemmux_layout *result)
{
    return by_mode(gemmux_layout_logical_divide, true, a, b, result);
}

gemmux_status gemmux_layout_logical_product_by_mode(const gemmux_layout *a, const gemmux_layout *b,
                                                    gemmux_layout *result)
{
    TRY(gemmux_layout_check_linear(a));
    return by_mode(gemmux_layout_logical_product, true, a, b, result);
}

gemmux_status gemmux_layout_zipped_divide(const gemmux_layout *a, const gemmux_layout *b, gemmux_layout *result)
{
    gemmux_layout divided, tile = { 0 }, rest = { 0 }, zipped;
    TRY(gemmux_layout_logical_divide_by_mode(a, b, &divided));
    for (int mode = 0; mode < gemmux_layout_rank(b); mode++) {
        const gemmux_layout pair = gemmux_layout_extract(&divided, mode);
        TRY(append_mode(&tile, &pair, 0));
        TRY(append_mode(&rest, &pair, 1));
    }
    for (int mode = gemmux_layout_rank(b); mode < gemmux_layout_rank(a); mode++)
        TRY(append_mode(&rest, a, mode));
    TRY(make_pair(&tile, &rest, &zipped));
    copy_swizzle(&zipped, a);
    return DELIVER(result, zipped);
}
