/* How a problem is dealt out to blocks and warps. */
#pragma once

#include "plugins/skinny/cost.cuh"
#include "plugins/skinny/stream/variants.cuh"

#include <gemmux/plugin.h>

#include <algorithm>

namespace skinny
{

/* A problem, seen by its long side and its short one. */
struct Geometry {
    struct Input {
        const gemmux_operand *operand;
        int64_t extent;
        int align;
        bool k_major;
        bool whole_chunks; /* its lines start and end at multiples of a chunk */
    } large, small;
    gemmux_type type;
    gemmux_math math;
    int64_t k, batches;
    int64_t strips;                          /* that the short side is cut into */
    int strip;                               /* the width of each */
    int size, accumulator_size, output_size; /* of an element */
    bool x_is_m;
    bool runs_aligned;      /* a run of D can be stored as a vector */
    bool plain;             /* D is alpha times the product */
    const Variant *variant; /* null if none takes the type */

    Geometry(const gemmux_problem &problem, bool x_is_m);

    void cut_into_strips(int widest);

    bool shifts() const
    {
        return !large.whole_chunks || !small.whole_chunks;
    }
};

enum { ROWS_PARAM, K_WARPS_PARAM, STAGES_PARAM, CLUSTER_PARAM, SPLITS_PARAM };

struct Config {
    int rows, k_warps, stages, cluster, splits;

    int warps() const
    {
        return rows / WARP_ROWS * k_warps;
    }

    int k_shares() const
    {
        return cluster * splits;
    }
};

/* The bytes of a block's dynamic shared memory. */
int shared_bytes(const Geometry &geometry, const Config &config);

int64_t count_blocks(const Geometry &geometry, const Config &config);

/* All of Params but its `output` and the addresses. */
Params lay_out(const gemmux_problem &problem, const Geometry &geometry, const Config &config);

Series series_of(const int64_t (&strides)[GEMMUX_BATCH_MODES], gemmux_type type, uint32_t flags = 0);

float estimate(const gemmux_query &query, const Geometry &geometry, const Config &config, int shared_bytes);

struct Choice {
    Geometry geometry; /* as given, or with narrower strips */
    Config config;
    float microseconds; /* infinite if no config suits the query's params */
};

/* Why the query's params are out of range, or null. */
const char *param_refusal(const gemmux_query &query);

Choice choose(const gemmux_query &query, const Geometry &geometry);

} // namespace skinny
