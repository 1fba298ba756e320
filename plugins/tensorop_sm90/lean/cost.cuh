/* The lean kernel's cost model. A new problem has hundreds of choices, so what they share is worked out once: first
 * for the product, and then for each width. Times are cycles unless a name says otherwise. */
#pragma once

#include "plugins/tensorop_sm90/lean/choice.cuh"

namespace hopper::lean
{

/* What one block's load of X or Y takes in each step. Arrays go by the other blocks that share it: none or one. */
struct Load {
    int rows;
    double extent, lines;
    bool is_aligned;
    double crowding;    /* for each block that waits for the same few lines of L2, if an MN-major input is narrow */
    double hot_spot;    /* the same where a short k packs the whole input into a few lines, which all blocks read */
    double l2_lines[2]; /* weighed by their alignment */
    double port[2];     /* of the SM, for the lines inside the matrix */
    double past_edge;   /* the same for each line outside it */
    double issue[2];    /* of the producer */

    Load(const Product &product, const Operand &operand, int rows);
};

struct ProductModel {
    const Product &product;
    int processors, d_size;
    double cycle_us, bytes_per_cycle;
    Load x;
    int64_t across;
    double x_bytes, y_bytes, d_bytes;
    double start;        /* as far as the tile does not matter */
    double column;       /* of a tile, in its epilogue */
    float power;         /* what a cycle of the tensor cores takes of the power limit */
    double l2_filled;    /* by the inputs, from 0 to 1 */
    double least_memory; /* with the widest tile and the longest ring */

    ProductModel(const Product &product, const gemmux_device &device);
};

class TileModel
{
    /* No cluster gets below these. `active` counts the blocks of the mean wave. */
    struct {
        double waves, active, start, step, between_tiles, end;
        double full_step; /* of a paced tile, if all processors are active */
    } least;

    double least_step(const Cluster &cluster) const;
    double least_us(double step, int ways, double overhead) const;

  public:
    const ProductModel &whole;
    const int width;
    const Load y;
    const int64_t down, tiles;
    const double consumers; /* their bounds on a step, as eighth powers */
    const double energy;    /* the tensor cores' part of the power limit in a step */

    TileModel(const ProductModel &whole, int width);

    double estimate_us(const Choice &choice) const;

    /* Lower bounds, which rule out most choices for a fraction of an estimate's cost. The first holds for one cluster,
     * and the second for all that split k at most so many ways. */
    double floor_us(const Cluster &cluster) const;
    double floor_us(int most_ways) const;

    /* The same for all that split a paced kernel's tail. */
    double split_tail_floor_us() const;
};

} // namespace hopper::lean
