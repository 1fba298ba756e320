/* Nested tuples: their structure, and the three orders of coordinates. */
#include "core/layout/internal.h"

#include <string.h>

static gemmux_status check_leaves(int leaves)
{
    if (leaves < 1 || leaves > GEMMUX_MAX_LEAVES)
        return REFUSE_LAYOUT("a tuple has 1 to %d leaves, not %d", GEMMUX_MAX_LEAVES, leaves);
    return GEMMUX_OK;
}

gemmux_status gemmux_tuple_check(const gemmux_tuple *tuple)
{
    TRY(require(tuple, "a tuple"));
    TRY(check_leaves(tuple->leaves));
    if (tuple->reserved != 0)
        return REFUSE_LAYOUT("a tuple's reserved field is not zero");
    int level = 0;
    for (int leaf = 0; leaf < tuple->leaves; leaf++) {
        level += tuple->opens[leaf];
        if (level > GEMMUX_MAX_DEPTH)
            return REFUSE_LAYOUT("a tuple has at most %d levels of nesting", GEMMUX_MAX_DEPTH);
        level -= tuple->closes[leaf];
        if (leaf == tuple->leaves - 1 ? level != 0 : level < 1)
            return REFUSE_LAYOUT("a tuple's parentheses do not match");
    }
    return GEMMUX_OK;
}

gemmux_status gemmux_shape_check(const gemmux_tuple *shape)
{
    TRY(gemmux_tuple_check(shape));
    for (int leaf = 0; leaf < shape->leaves; leaf++)
        if (shape->value[leaf] < 1)
            return REFUSE_LAYOUT("the shape %s has an extent below 1", TUPLE_TEXT(shape));
    return GEMMUX_OK;
}

gemmux_tuple gemmux_tuple_integer(int64_t value)
{
    return (gemmux_tuple){ .leaves = 1, .value = { value } };
}

gemmux_status gemmux_tuple_flat(int count, const int64_t *values, gemmux_tuple *tuple)
{
    TRY(check_leaves(count));
    TRY(require(values, "values"));
    gemmux_tuple flat = { .leaves = count, .opens = { 1 } };
    flat.closes[count - 1] = 1;
    memcpy(flat.value, values, (size_t)count * sizeof *values);
    return DELIVER(tuple, flat);
}

static void copy_leaves(gemmux_tuple *to, const gemmux_tuple *from, int first, int count)
{
    for (int leaf = first; leaf < first + count; leaf++, to->leaves++) {
        to->opens[to->leaves] = from->opens[leaf];
        to->closes[to->leaves] = from->closes[leaf];
        to->value[to->leaves] = from->value[leaf];
    }
}

gemmux_status gemmux_tuple_append(gemmux_tuple *tuple, const gemmux_tuple *mode)
{
    TRY(require(tuple, "tuple"));
    TRY(gemmux_tuple_check(mode));
    gemmux_tuple longer = { 0 };
    if (tuple->leaves != 0) {
        TRY(gemmux_tuple_check(tuple));
        TRY(check_leaves(tuple->leaves + mode->leaves));
        copy_leaves(&longer, tuple, 0, tuple->leaves);
    }
    const bool reopens = tuple->leaves != 0 && !is_integer(tuple);
    copy_leaves(&longer, mode, 0, mode->leaves);
    if (reopens)
        longer.closes[tuple->leaves - 1]--;
    else
        longer.opens[0]++;
    longer.closes[longer.leaves - 1]++;
    TRY(gemmux_tuple_check(&longer));
    return DELIVER(tuple, longer);
}

/* The leaf after the last of the mode that starts at leaf `first`. */
static int end_of_mode(const gemmux_tuple *tuple, int first)
{
    int level = first == 0 ? 0 : 1;
    int leaf = first;
    do {
        level += tuple->opens[leaf] - tuple->closes[leaf];
        leaf++;
    } while (level > 1);
    return leaf;
}

int gemmux_tuple_rank(const gemmux_tuple *tuple)
{
    if (gemmux_tuple_check(tuple) != GEMMUX_OK)
        return -1;
    int rank = 0;
    for (int leaf = 0; leaf < tuple->leaves; leaf = end_of_mode(tuple, leaf))
        rank++;
    return rank;
}

int gemmux_tuple_depth(const gemmux_tuple *tuple)
{
    if (gemmux_tuple_check(tuple) != GEMMUX_OK)
        return -1;
    int depth = 0;
    for (int leaf = 0, level = 0; leaf < tuple->leaves; leaf++) {
        level += tuple->opens[leaf];
        depth = (int)gemmux_max(depth, level);
        level -= tuple->closes[leaf];
    }
    return depth;
}

gemmux_status gemmux_tuple_size(const gemmux_tuple *tuple, int64_t *size)
{
    TRY(gemmux_tuple_check(tuple));
    int64_t product = 1;
    for (int leaf = 0; leaf < tuple->leaves; leaf++)
        if (tuple->value[leaf] == 0)
            return DELIVER(size, 0);
    for (int leaf = 0; leaf < tuple->leaves; leaf++)
        if (__builtin_mul_overflow(product, tuple->value[leaf], &product))
            return REFUSE_LAYOUT("the size of %s overflows 64 bits", TUPLE_TEXT(tuple));
    return DELIVER(size, product);
}

int gemmux_tuple_extract(const gemmux_tuple *tuple, int mode, gemmux_tuple *result)
{
    int first = 0;
    for (int skipped = 0; skipped < mode; skipped++)
        first = end_of_mode(tuple, first);
    const int end = end_of_mode(tuple, first);
    gemmux_tuple part = { 0 };
    copy_leaves(&part, tuple, first, end - first);
    if (!is_integer(tuple)) {
        part.opens[0] -= first == 0;
        part.closes[part.leaves - 1] -= end == tuple->leaves;
    }
    *result = part;
    return first;
}

gemmux_status gemmux_tuple_mode(const gemmux_tuple *tuple, int mode, gemmux_tuple *result)
{
    TRY(gemmux_tuple_check(tuple));
    TRY(require(result, "result"));
    if (mode < 0 || mode >= gemmux_tuple_rank(tuple))
        return REFUSE_LAYOUT("%s has no mode %d", TUPLE_TEXT(tuple), mode);
    gemmux_tuple_extract(tuple, mode, result);
    return GEMMUX_OK;
}

gemmux_status gemmux_tuple_flatten(const gemmux_tuple *tuple, gemmux_tuple *result)
{
    TRY(gemmux_tuple_check(tuple));
    return is_integer(tuple) ? DELIVER(result, *tuple) : gemmux_tuple_flat(tuple->leaves, tuple->value, result);
}

typedef enum { LEX, COLEX, ELEMENTWISE } ordering;

/* Sets *sign below 0 if a < b. Visits every pair of entries, so that a mismatch is an error whatever the values. */
static gemmux_status compare(ordering order, const gemmux_tuple *a, const gemmux_tuple *b, int *sign)
{
    if (is_integer(a) != is_integer(b))
        return REFUSE_LAYOUT("cannot compare %s with %s: only one is a tuple", TUPLE_TEXT(a), TUPLE_TEXT(b));
    if (is_integer(a)) {
        *sign = (a->value[0] > b->value[0]) - (a->value[0] < b->value[0]);
        return GEMMUX_OK;
    }
    const int rank_a = gemmux_tuple_rank(a), rank_b = gemmux_tuple_rank(b);
    int first_difference = 0;
    bool all_less = rank_a <= rank_b;
    for (int pair = 0; pair < rank_a && pair < rank_b; pair++) {
        gemmux_tuple entry_a, entry_b;
        int entry_sign = 0;
        gemmux_tuple_extract(a, order == COLEX ? rank_a - 1 - pair : pair, &entry_a);
        gemmux_tuple_extract(b, order == COLEX ? rank_b - 1 - pair : pair, &entry_b);
        TRY(compare(order, &entry_a, &entry_b, &entry_sign));
        all_less = all_less && entry_sign < 0;
        if (first_difference == 0)
            first_difference = entry_sign;
    }
    if (order == ELEMENTWISE)
        *sign = all_less ? -1 : 1;
    else
        *sign = first_difference != 0 ? first_difference : rank_a - rank_b;
    return GEMMUX_OK;
}

static gemmux_status is_less(ordering order, const gemmux_tuple *a, const gemmux_tuple *b, int *less)
{
    int sign = 0;
    TRY(gemmux_tuple_check(a));
    TRY(gemmux_tuple_check(b));
    TRY(compare(order, a, b, &sign));
    return DELIVER(less, sign < 0);
}

gemmux_status gemmux_tuple_lex_less(const gemmux_tuple *a, const gemmux_tuple *b, int *less)
{
    return is_less(LEX, a, b, less);
}

gemmux_status gemmux_tuple_colex_less(const gemmux_tuple *a, const gemmux_tuple *b, int *less)
{
    return is_less(COLEX, a, b, less);
}

gemmux_status gemmux_tuple_elem_less(const gemmux_tuple *a, const gemmux_tuple *b, int *less)
{
    return is_less(ELEMENTWISE, a, b, less);
}
