/* How long a tiled kernel takes, and so how often it should split k. */
#pragma once

#include "plugins/simt/fitted.cuh"

#include <gemmux/plugin.h>

struct TileShape {
    int m, n, depth, resident;
    const TileCosts &costs;
};

enum { SPLIT_K, SPLIT_WAVES };

/* The tiles of D's first `whole_columns` take all of k, and the others split it. */
struct Choice {
    int slices, slices_per_split, splits;
    int64_t whole_columns;
    double microseconds;
};

/* Those that cover so many columns of D, in every member of the batch. */
int64_t count_tiles(const gemmux_problem &problem, const TileShape &tile, int64_t columns);

/* The columns whose k is split, as a problem of their own. */
gemmux_problem split_part(const gemmux_problem &problem, const Choice &choice);

/* Whether the WIDE_A kernels can take the problem. */
bool has_wide_a(const gemmux_problem &problem);

/* The nearest split to the query's params. Without a split_k, none under batch invariance, and else the quickest whose
 * partials fit the workspace. */
Choice choose_split(const gemmux_query &query, const TileShape &tile);
