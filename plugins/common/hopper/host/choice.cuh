/* How a kernel is run on a problem: clusters, splits and order, and how long that should take. */
#pragma once

#include "plugins/common/gpc.cuh"
#include "plugins/common/hopper/host/table.cuh"

namespace hopper
{

enum { CLUSTER_M, CLUSTER_N, CLUSTER_K, SPLIT_K, STAGES, BAND };
extern const gemmux_param *const PARAMS[];

struct Choice {
    int cluster_x, cluster_y, cluster_k;
    int splits; /* of k, which meet in the workspace */
    int stages;
    int band;      /* clusters' tiles along x; the order of work runs through one band after another */
    bool staggers; /* see StageReader::overlapped */
    double microseconds;

    int cluster() const
    {
        return cluster_x * cluster_y * cluster_k;
    }
};

/* A problem counted in one variant's tiles. */
struct Tiling {
    int64_t x, y, batches, steps;

    Tiling(const Variant &variant, const gemmux_problem &problem)
        : x(ceil_div(variant.for_x(problem.m, problem.n), variant.shape.rows())),
          y(ceil_div(variant.for_y(problem.m, problem.n), variant.shape.columns)),
          batches(gemmux_problem_batches(&problem)),
          steps(ceil_div(problem.k * gemmux_type_size(problem.a.type), variant.shape.depth * STEP_BYTES))
    {
    }

    int64_t units(const Choice &choice) const
    {
        return ceil_div(x, choice.cluster_x) * ceil_div(y, choice.cluster_y) * batches * choice.splits;
    }
};

inline int blocks_per_processor(const TileShape &shape, int stages)
{
    return shape.fits_twice() && shape.shared_bytes(stages) <= HALF_SHARED_BYTES ? 2 : 1;
}

/* Makes the quickest choice that the query's params and workspace allow, or says why there is none. */
const char *choose(const Variant &variant, const gemmux_query &query, Choice *best);

/* The cost model. A new problem asks it hundreds of times, so it works out once whatever its choices share. */
class Model
{
    /* X or Y, as one block loads it in each step. Arrays go by cluster_x or cluster_y, halved. */
    struct Input {
        double clusters[3], rereads[3];    /* along its own side */
        double l2_rows[3], port_cycles[3]; /* by the other side, whose blocks share it */
        double extent, boxes;
        bool has_short_lines;

        Input(const gemmux_operand &operand, int64_t length, int64_t tiles, int rows, int planes, bool mn_major);
    } x, y;
    int processors;
    bool is_small;
    double batches, tiles, steps, per_resident, cycle_us;
    double mma, energy, latency, issue, store, partial_store, exchange; /* cycles */
    double read_us, write_us, reduce_us; /* for each row of X or Y, for D, and for each split */

    /* No cluster of up to 2 x 2 has a shorter step, or a smaller sum of the fourth powers of power_us and memory_us. */
    double least_step, least_flows;

    /* What a block's share of a tile takes, whichever blocks it shares its loads with. */
    struct Share {
        double steps, tile_cycles, exchange_cycles, fixed_us, cycle_us;

        double busy_us(double waves, double step) const;
    };
    Share share_of(int cluster_k, int splits) const;
    double power_us(double all_tiles, double l2_rows) const;
    double memory_us(int along_x, int along_y) const;

  public:
    Model(const Variant &variant, const gemmux_query &query, const Tiling &tiling, int stages);

    /* Microseconds. For a choice that clearly cannot beat `to_beat`, any figure no less than that. */
    double estimate(const Choice &choice, double to_beat) const;

    /* False only if no cluster of up to 2 x 2 can: with this split of k, or with one through the workspace. */
    bool may_beat(int cluster_k, double to_beat) const;
    bool may_beat_by_split_k(double to_beat) const;
};

} // namespace hopper
