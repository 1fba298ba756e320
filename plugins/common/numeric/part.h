/* The part of a problem that one matrix of its batch covers: all of it, unless it is grouped or triangular. */
#ifndef GEMMUX_COMMON_PART_H
#define GEMMUX_COMMON_PART_H

#include "plugins/common/numeric/integer.h"

#include <gemmux/problem.h>

/* The indices from `first` to before `end`. */
typedef struct gemmux_range {
    int64_t first, end;
} gemmux_range;

GEMMUX_INLINE int64_t gemmux_clamp(int64_t value, int64_t least, int64_t most)
{
    return gemmux_min(gemmux_max(value, least), most);
}

GEMMUX_INLINE gemmux_range gemmux_range_within(gemmux_range range, gemmux_range bounds)
{
    const int64_t first = gemmux_clamp(range.first, bounds.first, bounds.end);
    const gemmux_range common = { first, gemmux_clamp(range.end, first, bounds.end) };
    return common;
}

/* What matrix number `batch` covers of m, n or k, named as a gemmux_ragged. It lies within the axis, whatever the
 * offsets hold. */
GEMMUX_INLINE gemmux_range gemmux_part_along(const gemmux_problem *problem, const gemmux_args *args, gemmux_ragged axis,
                                             int64_t batch)
{
    const gemmux_range whole = { 0, axis == GEMMUX_RAGGED_M   ? problem->m
                                    : axis == GEMMUX_RAGGED_N ? problem->n
                                                              : problem->k };
    if (problem->ragged != axis)
        return whole;
    const gemmux_range group = { batch == 0 ? 0 : args->offsets[batch - 1], args->offsets[batch] };
    return gemmux_range_within(group, whole);
}

/* Whether the groups share out the rows or the columns of a single D. */
GEMMUX_INLINE int gemmux_groups_share_d(const gemmux_problem *problem)
{
    return problem->ragged == GEMMUX_RAGGED_M || problem->ragged == GEMMUX_RAGGED_N;
}

/* Those of `rows` that a fill has in some column of `columns`, which is not empty. */
GEMMUX_INLINE gemmux_range gemmux_fill_rows(gemmux_fill fill, gemmux_range rows, gemmux_range columns)
{
    const gemmux_range filled = { fill == GEMMUX_FILL_LOWER ? columns.first : rows.first,
                                  fill == GEMMUX_FILL_UPPER ? columns.end : rows.end };
    return gemmux_range_within(filled, rows);
}

GEMMUX_INLINE int gemmux_fill_has(gemmux_fill fill, int64_t row, int64_t column)
{
    return fill == GEMMUX_FILL_LOWER ? row >= column : fill != GEMMUX_FILL_UPPER || row <= column;
}

/* Whether a fill has some element of the block of `rows` x `columns` that starts at (row, column). */
GEMMUX_INLINE int gemmux_fill_meets(gemmux_fill fill, int64_t row, int64_t column, int rows, int columns)
{
    return fill == GEMMUX_FILL_LOWER ? row + rows > column : fill != GEMMUX_FILL_UPPER || row < column + columns;
}

/* Whether it has all of them. */
GEMMUX_INLINE int gemmux_fill_covers(gemmux_fill fill, int64_t row, int64_t column, int rows, int columns)
{
    return gemmux_fill_has(fill, row, column + columns - 1) && gemmux_fill_has(fill, row + rows - 1, column);
}

/* About how many of one matrix's tiles its fill meets. */
GEMMUX_INLINE int64_t gemmux_fill_tiles(const gemmux_problem *problem, int tile_m, int tile_n)
{
    const int64_t down = (problem->m + tile_m - 1) / tile_m, across = (problem->n + tile_n - 1) / tile_n;
    if (!(problem->features & GEMMUX_FEATURE_FILL))
        return down * across;
    const int64_t m = down * tile_m, n = across * tile_n, diagonal = m < n ? m : n;
    const int64_t length = (problem->fill == GEMMUX_FILL_LOWER ? m : n) + (tile_m > tile_n ? tile_m : tile_n) / 2;
    return gemmux_clamp(diagonal * (length - diagonal / 2) / tile_m / tile_n, 1, down * across);
}

/* Where token `index` lies in the gathered factor. It lies within it, whatever the index holds. */
GEMMUX_INLINE int64_t gemmux_gathered(const int32_t *gather, int64_t extent, int64_t index)
{
    return gemmux_clamp(gather[index], 0, extent - 1);
}

#endif
