/* The pieces take one and a half times the room of A and B, so k is taken in passes that fit the workspace. Each pass
 * is a product in its own right: the first has the caller's beta and bias, later ones add to D, and the last has the
 * activation. */
#pragma once

#include "plugins/common/hopper/host/table.cuh"

namespace split
{

enum { CLUSTER_M, CLUSTER_N, CLUSTER_K, BAND, PASSES }; /* the params */

struct Passes {
    int64_t count;
    int64_t length; /* along k; the last may be shorter */
    uint64_t workspace_size;

    gemmux_problem problem_of(gemmux_problem problem, int64_t pass) const;
    gemmux_args args_of(const gemmux_problem &problem, gemmux_args args, int64_t pass) const;
};

/* As few as the workspace and the query's params allow, or why there can be none. */
const char *choose_passes(const gemmux_query &query, Passes *passes);

/* What to ask of the Hopper kernel for the `product` of one pass, with its clusters chosen. */
gemmux_query query_for_product(const hopper::Variant &variant, const gemmux_query &query,
                               const gemmux_problem &product);

/* The microseconds of one pass, given that query. */
double estimate_pass(const hopper::Variant &variant, const gemmux_problem &pass, const gemmux_query &of_product);

} // namespace split
