/* Span lists: an index in mixed radix, whose digits are assigned to the dimensions of a coordinate. */
#include "core/layout/internal.h"

typedef struct span_list {
    int count, rank;
    int64_t size;
    struct {
        int dimension;
        int64_t extent;
    } span[GEMMUX_MAX_LEAVES / 2]; /* fastest first */
} span_list;

static gemmux_status read_spans(const gemmux_tuple *spans, span_list *list)
{
    TRY(gemmux_tuple_check(spans));
    *list = (span_list){ .size = 1 };
    for (int mode = gemmux_tuple_rank(spans) - 1; mode >= 0; mode--) {
        gemmux_tuple pair;
        gemmux_tuple_extract(spans, mode, &pair);
        if (pair.leaves != 2 || gemmux_tuple_depth(&pair) != 1)
            return REFUSE_LAYOUT("a span is (dimension,extent), not %s", TUPLE_TEXT(&pair));
        const int64_t dimension = pair.value[0], extent = pair.value[1];
        if (dimension < 0 || dimension >= GEMMUX_MAX_LEAVES || extent < 1)
            return REFUSE_LAYOUT("the span %s needs a dimension from 0 to %d and an extent of at least 1",
                                 TUPLE_TEXT(&pair), GEMMUX_MAX_LEAVES - 1);
        TRY(checked_multiply(list->size, extent, &list->size));
        list->span[list->count].dimension = (int)dimension;
        list->span[list->count++].extent = extent;
        if (dimension >= list->rank)
            list->rank = (int)dimension + 1;
    }
    return GEMMUX_OK;
}

gemmux_status gemmux_span_coord(const gemmux_tuple *spans, int64_t index, gemmux_tuple *coord)
{
    span_list list;
    TRY(read_spans(spans, &list));
    if (index < 0 || index >= list.size)
        return REFUSE_LAYOUT("%" PRId64 " is outside the spans %s", index, TUPLE_TEXT(spans));
    int64_t entry[GEMMUX_MAX_LEAVES] = { 0 }, weight = list.size;
    for (int place = list.count - 1; place >= 0; place--) {
        const int64_t extent = list.span[place].extent;
        int64_t *number = &entry[list.span[place].dimension];
        weight /= extent;
        *number = *number * extent + index / weight % extent;
    }
    return gemmux_tuple_flat(list.rank, entry, coord);
}

gemmux_status gemmux_span_index(const gemmux_tuple *spans, const gemmux_tuple *coord, int64_t *index)
{
    span_list list;
    TRY(read_spans(spans, &list));
    TRY(gemmux_tuple_check(coord));
    if (gemmux_tuple_depth(coord) != 1 || coord->leaves != list.rank)
        return REFUSE_LAYOUT("the spans %s need a flat coordinate of rank %d, not %s", TUPLE_TEXT(spans), list.rank,
                             TUPLE_TEXT(coord));
    gemmux_tuple rest = *coord;
    int64_t sum = 0, weight = 1;
    for (int place = 0; place < list.count; place++) {
        const int64_t extent = list.span[place].extent;
        int64_t *number = &rest.value[list.span[place].dimension];
        sum += *number % extent * weight;
        *number /= extent;
        weight *= extent;
    }
    for (int dimension = 0; dimension < list.rank; dimension++)
        if (coord->value[dimension] < 0 || rest.value[dimension] != 0)
            return REFUSE_LAYOUT("%s is outside the spans %s", TUPLE_TEXT(coord), TUPLE_TEXT(spans));
    return DELIVER(index, sum);
}
