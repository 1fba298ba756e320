/* How long a tiled kernel takes, and so how often it should split k. */
#pragma once

#include "plugins/simt/fitted.cuh"

#include <gemmux/plugin.h>

struct TileShape {
    int m, n, depth, resident;
    const TileCosts &costs;
};

struct Choice {
    int slices, slices_per_split, splits;
    double microseconds;
};

int64_t count_tiles(const gemmux_problem &problem, const TileShape &tile);

/* Whether the WIDE_A kernels can take the problem. */
bool has_wide_a(const gemmux_problem &problem);

/* The nearest split to the query's split_k. Without one, none under batch invariance, and else the quickest whose
 * partials fit the workspace. */
Choice choose_split(const gemmux_query &query, const TileShape &tile);
