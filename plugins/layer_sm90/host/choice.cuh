/* How the layer kernel is run on a problem: the width of its tiles, the split of k, and how long that should take. */
#pragma once

#include "plugins/layer_sm90/params.cuh"

namespace layer
{

enum { WIDTH, CLUSTER_K, BLOCKS, RESIDENT };
extern const gemmux_param *const PARAMS[];

/* One entry of the table. */
enum Variant { PLAIN, GRADIENT, FP8, SWAPPED_FP8, NARROW };

inline Variant variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

Form form_of(Variant variant, const gemmux_problem &problem);

struct Choice {
    int width; /* the rows of Y in a stage: the most tokens of a tile, or if swapped its outputs */
    int ways, buffers, ring_offset, slots;
    int resident; /* blocks on a multiprocessor */
    int tile_m, tile_n;
    int clusters;
    int pieces; /* into which each tile of a last, short wave is cut */
    bool draws_tickets;
    double microseconds;

    int piece_width() const
    {
        return round_up(ceil_div(width, pieces), WIDTH_STEP);
    }
};

inline bool is_mirrored(const gemmux_problem &problem)
{
    return problem.features & GEMMUX_FEATURE_MIRROR;
}

/* Of a mirrored D. */
int64_t tiles_in_triangle(int64_t side, int width);

double estimate_us(Variant variant, const gemmux_query &query, const Choice &choice);

/* The quickest choice that the query's params allow. Its width is 0 if there is none. */
Choice choose(Variant variant, const gemmux_query &query);

/* Whether a scale or a bias runs along Y. */
bool has_column_terms(const Form &form, const gemmux_problem &problem);

/* Whether D has the kernel's usual type, and aligned columns. */
bool has_usual_d(const gemmux_problem &problem);

/* Whether two neighbours of f32 in C or D are one aligned access. */
bool has_pairs(const gemmux_problem &problem);

Finish finish_of(const Form &form, const gemmux_problem &problem, int width, int ways);

} // namespace layer
