/* An Ampere kernel as the host sees it. */
#pragma once

#include "plugins/common/ampere/fitted.cuh"
#include "plugins/common/ampere/params.cuh"
#include "plugins/common/orders.h"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/common/split_k/reduce.cuh"

namespace ampere
{

/* The plugin's entry in its table, which `kernel.data` leads back to. */
struct Variant {
    void (*function)(Params);
    TileShape shape;
    const Costs &costs;
    int least_sm;
    const char *(*refuses)(const gemmux_problem &problem); /* for its inputs' types and major orders */
    bool (*finishes)(const gemmux_problem &problem);       /* without the workspace */
    ReduceKernel (*reducer)(const gemmux_problem &problem);
    gemmux_kernel kernel;

    /* Completes `kernel`, for a variant that stays where it is. */
    const gemmux_kernel *listed(const char *name, const char *summary, uint64_t features, int tile_k);
};

/* The first columns of tiles are finished by one block each. The others go through the workspace, in `splits` of k. */
struct Choice {
    int64_t whole_columns, split_columns, splits;
    uint64_t workspace_size;
    int resident; /* blocks on each multiprocessor */
    double microseconds;
};

/* The order of a kernel's params. */
enum { SPLIT_K, SPLIT_COLUMNS, BAND };

/* Returns why not, or NULL. */
const char *choose(const Variant &variant, const gemmux_query &query, Choice *choice);

/* Real multiply-adds that one multiprocessor's mma.sync completes in a cycle. */
double tensor_rate(gemmux_type part, int sm);

inline bool is_aligned(const gemmux_problem &problem)
{
    return gemmux_operand_align(&problem.a) >= CHUNK_BYTES && gemmux_operand_align(&problem.b) >= CHUNK_BYTES;
}

inline int64_t count_steps(const gemmux_problem &problem, const TileShape &shape)
{
    return ceil_div(problem.k * gemmux_type_size(problem.a.type), shape.step_bytes);
}

} // namespace ampere
