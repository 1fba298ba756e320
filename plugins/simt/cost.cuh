/* How long a tiled kernel takes, and so how often it should split k. */
#pragma once

#include <gemmux/plugin.h>

struct TileCosts {
    int m, n, depth, resident;
    /* In cycles of a multiprocessor, measured on Hopper: */
    float step;      /* what a block's step along k takes beside its products and copies */
    float lone_step; /* and what more, if no other block hides its waits */
    float finish;    /* what a block takes beside its steps */
};

struct Choice {
    int slices, slices_per_split, splits;
    double microseconds;
};

int64_t count_tiles(const gemmux_problem &problem, const TileCosts &tile);

/* Whether the WIDE_A kernels can take the problem. */
bool has_wide_a(const gemmux_problem &problem);

/* The nearest split to the query's split_k. Without one, none under batch invariance, and else the quickest whose
 * partials fit the workspace. */
Choice choose_split(const gemmux_query &query, const TileCosts &tile);
