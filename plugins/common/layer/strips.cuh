/* A bias gradient. A product leaves the sums of D's rows for each strip of its columns, and a second kernel adds those
 * up in order. */
#pragma once

#include <gemmux/plugin.h>

namespace layer
{

inline bool sums_d(const gemmux_problem &problem)
{
    return problem.d_sum.type != GEMMUX_NO_TYPE && !problem.summed;
}

struct StripSums {
    const float *values; /* `outputs` for each strip */
    int strips, outputs;
    void *d_sum;
    gemmux_type type;
};

gemmux_status load_add_strips();
gemmux_status add_strips(const StripSums &sums, void *stream);

} // namespace layer
