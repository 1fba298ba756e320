/* How the GEMV kernel deals a problem out to blocks and warps. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/skinny/cost.cuh"
#include "plugins/skinny/gemv/variants.cuh"

namespace skinny::gemv
{

/* A problem, seen by its long side and its short one. */
struct Geometry {
    const gemmux_problem &problem;
    const bool x_is_m;
    const gemmux_operand &large, &small;
    const int64_t extent, width; /* along x and y */
    const int size;              /* of an input's element */
    const bool k_major, small_k_major;

    Geometry(const gemmux_problem &problem, bool x_is_m)
        : problem(problem), x_is_m(x_is_m), large(x_is_m ? problem.a : problem.b),
          small(x_is_m ? problem.b : problem.a), extent(x_is_m ? problem.m : problem.n),
          width(x_is_m ? problem.n : problem.m), size(gemmux_type_size(large.type)),
          k_major(bool(gemmux_operand_is_transposed(&large)) == x_is_m),
          small_k_major(bool(gemmux_operand_is_transposed(&small)) != x_is_m)
    {
    }
};

enum { ROWS_PARAM, K_WARPS_PARAM, CLUSTER_PARAM, DEPTH_PARAM };

struct Config {
    const Variant *variant;
    int rows, k_warps, cluster;

    int x_warps() const
    {
        return 1 << log2_up(ceil_div(rows, variant->rows));
    }

    int warps() const
    {
        return x_warps() * k_warps;
    }

    /* The elements of a tile that each block of its cluster finishes. */
    int share(const Geometry &geometry) const
    {
        return ceil_div(rows * int(geometry.width), cluster);
    }

    int shared_bytes(const Geometry &geometry) const
    {
        return warps() * variant->slab_bytes + (cluster > 1 ? share(geometry) * INBOX_STRIDE * int(sizeof(float)) : 0);
    }
};

struct Choice {
    Config config;
    float microseconds; /* infinite if no config suits the query's params */
};

bool has_variant(const Geometry &geometry);

/* Why the query's params are out of range, or null. */
const char *param_refusal(const gemmux_query &query);

Choice choose(const gemmux_query &query, const Geometry &geometry);

float estimate(const gemmux_device &device, const Geometry &geometry, const Config &config);

} // namespace skinny::gemv
