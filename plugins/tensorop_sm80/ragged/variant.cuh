/* A ragged kernel as the host sees it. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/tensorop_sm80/ragged/fitted.cuh"
#include "plugins/tensorop_sm80/ragged/params.cuh"

namespace ragged
{

/* The plugin's entry in its table, which `kernel.data` leads back to. */
struct Variant {
    void (*function)(Params);
    int size; /* of an element of A or B */
    int m, n, warps_m, warps_n, warps_k, step_bytes;
    int resident; /* blocks for which a multiprocessor has registers */
    const TileCosts &costs;
    gemmux_kernel kernel;

    int threads() const
    {
        return 32 * warps_m * warps_n * warps_k;
    }

    int step_depth() const
    {
        return step_bytes / size;
    }

    /* The columns of one fragment for each warp. */
    int turn_n() const
    {
        return warps_n * 8;
    }

    /* Completes `kernel`, for a variant that stays where it is. */
    const gemmux_kernel *listed(const char *name);
};

/* How a problem is cut into blocks, and what each keeps in shared memory. */
struct Choice {
    int tile_m, tile_n, split_depth, splits, steps;
    int64_t down, across, blocks;
    int stages, b_offset, stage_bytes, output_offset, shared_bytes;
    int resident; /* blocks on each multiprocessor */
    double microseconds;
    const char *refusal; /* why there is no choice, or NULL */

    /* The steps in flight. A ring that holds all of them needs no stage to be free. */
    int ahead() const
    {
        return stages == steps ? std::min(stages, MOST_STAGES - 1) : stages - 1;
    }
};

/* The order of a kernel's params. */
enum { SPLIT_K, SHARE, STAGES, COLUMNS };

/* Why the query's params cannot be met, or NULL. */
const char *param_refusal(const Variant &variant, const gemmux_query &query);

Choice choose(const Variant &variant, const gemmux_query &query);

double estimate(const Variant &variant, const gemmux_query &query, const Choice &choice);

/* A lower bound for all choices that do not split k into single steps. `coarsest` has the widest tiles, and no split.
 */
double floor_us(const Variant &variant, const gemmux_query &query, const Choice &coarsest);

inline bool a_is_k_major(const gemmux_problem &problem)
{
    return gemmux_operand_is_transposed(&problem.a);
}

inline bool b_is_k_major(const gemmux_problem &problem)
{
    return !gemmux_operand_is_transposed(&problem.b);
}

/* For f64 and c64, as far as the problem tells: every line of A and B starts a sector, and ends a chunk. */
inline bool has_whole_sectors(const gemmux_problem &problem)
{
    const auto is_whole = [](const gemmux_operand &input, int64_t length) {
        const int64_t size = gemmux_type_size(input.type);
        return input.align == GEMMUX_MAX_ALIGN && length * size % CHUNK_BYTES == 0 &&
               (gemmux_operand_ld(&input) | input.batch_stride[0]) * size % SECTOR_BYTES == 0;
    };
    return is_whole(problem.a, a_is_k_major(problem) ? problem.k : problem.m) &&
           is_whole(problem.b, b_is_k_major(problem) ? problem.k : problem.n);
}

} // namespace ragged
