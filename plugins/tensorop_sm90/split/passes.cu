#include "plugins/tensorop_sm90/split/passes.cuh"

#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/tensorop_sm90/split/pieces.cuh"
#include "plugins/tensorop_sm90/split/range_check.cuh"

#include <math.h>

namespace split
{
namespace
{

/* Shorter passes would spend their time on D. In longer ones the roundings of one sum would add up to more than those
 * of an FP32 kernel that splits k. */
constexpr int FEWEST_STEPS = 4, MOST_STEPS = 512;
constexpr double MOST_BYTES = 0x1p39; /* which keeps the count of blocks and TMA's coordinates within 31 bits */

/* Fitted to races on an H100. Cycles are those of a multiprocessor. */
constexpr double PASS_US = 5, CUTTING_SHARE = 0.79; /* of memory's nominal speed */
constexpr double CYCLES_PER_US = 1750, MACS_PER_CYCLE = 2048, PRODUCTS = 6;
constexpr double STEP = 56, EXCHANGE = 6900;
constexpr double STORE = 0.29, UNALIGNED_STORE = 0.32; /* for an element of D; and what more, if TMA cannot reach it */

double product_us(const hopper::Variant &variant, const gemmux_query &of_product, int sharers, int cluster_k)
{
    const hopper::Tiling tiling(variant, *of_product.problem);
    const int processors = usable_processors(of_product.device->processors, sharers * cluster_k);
    const double area = variant.shape.rows() * variant.shape.columns;
    const double blocks = double(tiling.x) * double(tiling.y) * double(tiling.batches) * cluster_k;
    const double step = PRODUCTS * area * STEP_REALS / MACS_PER_CYCLE + STEP;
    const double store = STORE + (hopper::tma_can_reach(of_product.problem->d) ? 0 : UNALIGNED_STORE / cluster_k);
    const double tile = double(ceil_div(tiling.steps, cluster_k)) * step + area * store + (cluster_k > 1) * EXCHANGE;
    return ceil(blocks / std::max(processors, 1)) * tile / CYCLES_PER_US;
}

int sharers_of(const gemmux_query &of_product)
{
    return int(std::clamp<int64_t>(of_product.params[hopper::CLUSTER_M], 1, 4) *
               std::clamp<int64_t>(of_product.params[hopper::CLUSTER_N], 1, 4));
}

} // namespace

const char *choose_passes(const gemmux_query &query, Passes *passes)
{
    const gemmux_problem &problem = *query.problem;
    const int64_t steps = steps_of(problem);
    const double room = std::min(double(query.workspace_limit), MOST_BYTES) - sizeof(RangeCheck);
    const int64_t fitting = int64_t(std::min<double>(room / bytes_per_step(problem), MOST_STEPS));
    if (fitting < FEWEST_STEPS)
        return "the workspace cannot hold the pieces of 256 reals along k";
    if (query.params[PASSES] < 0)
        return "a param is out of range";

    const int64_t each = ceil_div(steps, std::clamp(query.params[PASSES], ceil_div(steps, fitting), steps));
    *passes = { ceil_div(steps, each), each * STEP_REALS / parts_of(problem),
                sizeof(RangeCheck) + uint64_t(bytes_per_step(problem)) * each };
    return nullptr;
}

gemmux_problem Passes::problem_of(gemmux_problem problem, int64_t pass) const
{
    problem.k = std::min(length, problem.k - pass * length);
    if (pass > 0) {
        problem.features &= ~(GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_BIAS);
        problem.features |= GEMMUX_FEATURE_BETA;
        problem.beta = problem.beta == GEMMUX_BETA_ON_DEVICE ? GEMMUX_BETA_ON_DEVICE : GEMMUX_BETA_NONZERO;
        problem.c = {};
        problem.bias = {};
    }
    if (pass < count - 1) {
        problem.features &= ~ACTIVATIONS;
        problem.activation = GEMMUX_NO_ACTIVATION;
    }
    return problem;
}

gemmux_args Passes::args_of(const gemmux_problem &problem, gemmux_args args, int64_t pass) const
{
    if (pass == 0)
        return args;
    const int64_t skipped_bytes = pass * length * gemmux_type_size(problem.a.type);
    args.a = static_cast<const char *>(args.a) + skipped_bytes * problem.a.col_stride;
    args.b = static_cast<const char *>(args.b) + skipped_bytes * problem.b.row_stride;
    args.c = args.d;
    args.beta = { 1, 0 };
    args.device_beta = static_cast<const RangeCheck *>(args.workspace)->one;
    return args;
}

gemmux_query query_for_product(const hopper::Variant &variant, const gemmux_query &query, const gemmux_problem &product)
{
    const hopper::Tiling tiling(variant, product);
    gemmux_query inner{ sizeof inner, &product, query.device, 0, {}, 0 };
    inner.params[hopper::CLUSTER_M] = query.params[CLUSTER_M];
    inner.params[hopper::CLUSTER_N] = query.params[CLUSTER_N];
    inner.params[hopper::BAND] = query.params[BAND];
    inner.params[hopper::SPLIT_K] = 1; /* the split-k reduction has no range check */

    int64_t &cluster_k = inner.params[hopper::CLUSTER_K] = query.params[CLUSTER_K];
    const int sharers = sharers_of(inner);
    double least = INFINITY;
    for (const int ways : { 1, 2, 3, 4, 8 }) {
        if (query.params[CLUSTER_K] || ways > tiling.steps || (ways > 1 && ways * sharers > 8))
            break;
        const double us = product_us(variant, inner, sharers, ways);
        if (us < least)
            least = us, cluster_k = ways;
    }

    /* Pairs that share their loads spare L2, but lose time unless the tiles pair up. */
    int64_t &along_x = inner.params[variant.for_x(hopper::CLUSTER_M, hopper::CLUSTER_N)];
    int64_t &along_y = inner.params[variant.for_y(hopper::CLUSTER_M, hopper::CLUSTER_N)];
    if (!along_x && !along_y && cluster_k == 1)
        (tiling.x % 2 == 0 ? along_x : along_y) = tiling.x * tiling.y % 2 == 0 ? 2 : 1;
    along_x = along_x ? along_x : 1;
    along_y = along_y ? along_y : 1;
    return inner;
}

double estimate_pass(const hopper::Variant &variant, const gemmux_problem &pass, const gemmux_query &of_product)
{
    const gemmux_problem &product = *of_product.problem;
    const double lines = double(product.m + product.n);
    const double read_share = 2.0 / 3 * double(pass.m + pass.n) / lines; /* four bytes for the six of a line's real */
    const double cut_bytes = bytes_per_step(pass) * double(steps_of(pass)) * (1 + read_share);
    return PASS_US + cut_bytes / (1000 * CUTTING_SHARE * of_product.device->memory_gb_per_s) +
           product_us(variant, of_product, sharers_of(of_product), int(of_product.params[hopper::CLUSTER_K]));
}

} // namespace split
