/* How the lean kernel is run on a problem: the tile's width, the cluster, and how long that should take. */
#pragma once

#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/tensorop_sm90/lean/kernels.cuh"
#include "plugins/tensorop_sm90/lean/placement.cuh"

namespace hopper::lean
{

enum { WIDTH, CLUSTER_M, CLUSTER_N, CLUSTER_K, STAGES, BAND, SPLIT_K };
extern const gemmux_param *const PARAMS[], *const PACED_PARAMS[];

/* Whether TMA can store D. It writes whole units of 16 bytes, and so would overrun the end of a ragged column. */
bool has_aligned_d(const gemmux_problem &problem);

/* One entry of the table. */
struct Variant {
    int groups;
    bool swapped; /* X is B, and Y is A */
    bool paced;
};

/* A or B, as X or Y. */
struct Operand {
    const gemmux_operand &layout;
    int64_t extent; /* m or n */
    bool mn_major;
    bool has_vector; /* a bias or scales run along its side */

    /* Of a tile's `rows`. TMA fills those past the edge more slowly than it loads others, and what a slot holds there
     * is never stored. */
    int loaded_rows(int rows, bool is_y) const
    {
        const int64_t wanted = !mn_major ? extent : round_up(extent, is_y || extent < BOX_ROWS ? 8 : BOX_ROWS);
        return int(std::min<int64_t>(rows, wanted));
    }
};

/* A problem as one variant sees it. */
struct Product {
    const gemmux_problem &problem;
    int groups;
    bool swapped, paced;
    Operand x, y;
    int size; /* of their elements */
    int64_t batches, steps;
    int parts; /* of a tile of D, in the ring */
    bool promotes, has_aligned_d;

    Product(const Variant &variant, const gemmux_problem &problem);

    int rows() const
    {
        return groups * GROUP_ROWS;
    }
    int width_step() const
    {
        return lean::width_step(y.mn_major, promotes, problem.a.type == GEMMUX_I8);
    }

    int least_width() const
    {
        return paced ? LEAST_PACED_WIDTH : width_step();
    }

    bool has_terms() const
    {
        return problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES);
    }
    bool reads_c() const
    {
        return problem.beta != GEMMUX_BETA_ZERO || problem.aux_use == GEMMUX_AUX_DERIVATIVE;
    }

    /* A last tile may move back over its neighbour, unless both would add to the same C or the same sums, or TMA could
     * not start there. */
    bool may_overlap(const Operand &operand) const
    {
        return !reads_c() && !problem.d_sum.type && (!operand.mn_major || operand.extent % 8 == 0);
    }
};

/* How a paced kernel splits the k of its last wave: see paced/block.cuh. Tiles and helpers count whole clusters. */
struct TailSplit {
    int tiles, helpers;
    int partials_each; /* of a tile; 0 if nothing is split */
    int owner_steps, helper_steps;

    int partials() const
    {
        return tiles * partials_each;
    }
    /* The most partials that one helper takes. */
    int rounds() const
    {
        return ceil_div(partials(), helpers);
    }
};

struct Choice {
    int width;
    Cluster cluster;
    int slots;
    double microseconds;
    TailSplit tail;

    int64_t across(const Product &product) const
    {
        return ceil_div(product.x.extent, product.rows() * cluster.x);
    }
    int64_t down(const Product &product) const
    {
        return ceil_div(product.y.extent, width * cluster.y);
    }

    int64_t units(const Product &product) const
    {
        return across(product) * down(product) * product.batches;
    }
    int resident_clusters(int processors) const
    {
        return usable_processors(processors, cluster.blocks()) / cluster.blocks();
    }
    uint64_t tail_bytes() const
    {
        return uint64_t(tail.partials()) * cluster.blocks() * MAX_GROUPS * partial_bytes(width);
    }

    /* The width of the bands in which tiles are taken, in clusters. */
    int band(const Product &product) const;

    /* The narrowest share that divides the tile among at most cluster.k owners. */
    int share_width() const
    {
        int share = round_up(ceil_div(width, cluster.k), WIDTH_STEP);
        while (width % share != 0)
            share += WIDTH_STEP;
        return share;
    }
};

/* Where things lie in shared memory. */
struct Memory {
    int slot_bytes, table_bytes, inbox_bytes, outbox_bytes;

    Memory(const Product &product, const Choice &choice);

    int bytes(int slots) const
    {
        return BARRIER_BYTES + slots * slot_bytes + table_bytes + inbox_bytes + outbox_bytes;
    }
};

/* Why there can be no choice, or NULL. */
const char *choice_refusal(const Product &product, const gemmux_query &query);

/* The quickest choice that the query's params allow. Its width is 0 if there is none. */
Choice choose(const gemmux_kernel *kernel, const Product &product, const gemmux_query &query);

} // namespace hopper::lean
