/* The table of tiled kernels. */
#include "plugins/common/numeric/convert.h"
#include "plugins/common/simt/tiled.cuh"
#include "plugins/common/split_k/partials.h"
#include "plugins/simt/kernels.cuh"
#include "plugins/simt/tiled/cost.cuh"
#include "plugins/simt/tiled/reduce.cuh"

namespace
{

template <class S, bool WIDE_A>
__global__ void __launch_bounds__(S::THREADS, S::RESIDENT)
    gemm_tiled(const __grid_constant__ Call call, const __grid_constant__ Grid grid)
{
    if constexpr (GEMMUX_COMPILED_SM >= 80)
        compute_tile<S, WIDE_A>(call, grid);
}

constexpr int MAX_PREFETCH_K = 1024; /* after more, C may have left L2 again, and hardly matters */

using TiledKernel = void (*)(Call, Grid);

struct Variant {
    TiledKernel any, wide_a;
    TileShape tile;
    uint64_t features;
    int threads, shared_bytes;
};

template <class S>
constexpr Variant variant(const TileCosts &costs)
{
    return { gemm_tiled<S, false>,
             gemm_tiled<S, !IS_COMPLEX<typename S::T>>,
             { S::M, S::N, S::DEPTH, S::RESIDENT, costs },
             FEATURES_OF<typename S::T> | GEMMUX_FEATURE_FILL | (S::TEAMS == 1 ? GEMMUX_FEATURE_BATCH_INVARIANT : 0),
             S::THREADS,
             S::SHARED_BYTES };
}

const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Variant &variant = variant_of(self);
    if (const char *reason = call_refusal(*query))
        return reason;
    if (query->params[SPLIT_K] < 0)
        return "split_k must not be negative";
    if (query->params[SPLIT_WAVES] < 0)
        return "split_waves must not be negative";
    if (count_tiles(*query->problem, variant.tile, query->problem->n) > INT32_MAX)
        return "needs fewer than 2^31 tiles";

    const Choice choice = choose_split(*query, variant.tile);
    offer->microseconds = choice.microseconds;
    offer->summation_order = choice.splits == 1 ? GEMMUX_ORDER_SIMT : 0;
    const gemmux_problem part = split_part(*query->problem, choice);
    offer->workspace_size = gemmux_partials_bytes(&part, choice.splits);
    return nullptr;
}

struct Plan {
    TiledKernel kernel;
    Launch launch;
    Call call;
    Grid grid;
    void (*reduce_typed)(Call, Splits); /* if k is split */
    Launch reduce_launch;
    Splits splits;
};

gemmux_status prepare_reduce(const gemmux_query &query, const Choice &choice, Plan &plan)
{
    const gemmux_problem problem = split_part(*query.problem, choice);
    const gemmux_partials partials = gemmux_partials_of(&problem, choice.splits);
    const int run = 16 / gemmux_type_size(problem.d.type);
    const int sharers_log2 = reduce_sharers_log2(partials.splits, 5); /* small tiles can have hundreds of splits */

    plan.grid.partials_ld = partials.ld;
    plan.grid.partials_matrix = partials.matrix;
    plan.reduce_typed = problem.d.type == GEMMUX_F32   ? reduce_typed<float>
                        : problem.d.type == GEMMUX_F64 ? reduce_typed<double>
                                                       : reduce_typed<Complex<float>>;
    plan.splits.count = int(partials.splits);
    plan.splits.stride = int(partials.split / run);
    plan.splits.runs = Divisor::of(partials.ld / run);
    plan.splits.columns = Divisor::of(problem.n);
    plan.splits.first_column = int(choice.whole_columns);
    plan.splits.sharers_log2 = sharers_log2;
    plan.reduce_launch = { dim3(unsigned(ceil_div(partials.split / run, REDUCE_THREADS >> sharers_log2))),
                           REDUCE_THREADS };
    plan.reduce_launch.pdl = query.device->sm >= 90;
    return load_kernel(plan.reduce_typed);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const Variant &variant = variant_of(self);
    const Choice choice = choose_split(*query, variant.tile);
    const int64_t other_columns = problem.n - choice.whole_columns;
    const int64_t blocks = count_tiles(problem, variant.tile, choice.whole_columns) +
                           count_tiles(problem, variant.tile, other_columns) * choice.splits;
    const gemmux_device &device = *query->device;
    Plan &plan = *static_cast<Plan *>(state);

    plan.call = describe_call(problem);
    plan.kernel = has_wide_a(problem) ? variant.wide_a : variant.any;
    plan.launch = { dim3(unsigned(blocks)), variant.threads, variant.shared_bytes, 1,
                    pdl_pays(device, choice.microseconds) };
    const int64_t share = ceil_div(blocks, device.processors);
    if (plan.launch.pdl && share < variant.tile.resident)
        plan.launch.shared_bytes = shared_bytes_for_even_spread(device, variant.shared_bytes, int(share));
    plan.grid = { Divisor::of(ceil_div(problem.m, variant.tile.m)),
                  Divisor::of(ceil_div(other_columns, variant.tile.n)),
                  Divisor::of(choice.splits),
                  choice.slices,
                  choice.slices_per_split,
                  int(choice.whole_columns / variant.tile.n) };
    plan.grid.prefetches_c = problem.beta != GEMMUX_BETA_ZERO && (choice.splits == 1 || choice.whole_columns > 0) &&
                             problem.k <= MAX_PREFETCH_K;
    const gemmux_status status = load_kernel(plan.kernel, device.shared_bytes);
    return status == GEMMUX_OK && choice.splits > 1 ? prepare_reduce(*query, choice, plan) : status;
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    const Call call = bind_call(plan.call, *problem, *args);
    Grid grid = plan.grid;
    Splits splits = plan.splits;
    splits.partials = grid.partials = args->workspace;
    const gemmux_status status = launch_kernel(plan.kernel, plan.launch, args->stream, call, grid);
    if (status != GEMMUX_OK || !plan.reduce_typed)
        return status;
    return launch_kernel(plan.reduce_typed, plan.reduce_launch, args->stream, call, splits);
}

const int64_t split_values[] = { 1, 2, 3, 4, 8, 32, 0 }, wave_values[] = { 1, 2, 1000, 0 };
const gemmux_param split_k = { sizeof split_k, "split_k", "the most parts into which k is cut; they meet in workspace",
                               split_values };
const gemmux_param split_waves = { sizeof split_waves, "split_waves",
                                   "splits k only in the columns that so many last waves of tiles reach", wave_values };
const gemmux_param *const params[] = { &split_k, &split_waves, nullptr };

constexpr gemmux_kernel tiled(const char *name, const char *summary, const Variant &variant)
{
    return cuda_kernel<Plan, supports, prepare, run>(
        name, summary, variant.features, { variant.tile.m, variant.tile.n, variant.tile.depth }, params, &variant);
}

/* In turn: the tile; a thread's share of it; teams, steps, stages and resident blocks. */
constexpr Variant f32_256x128 = variant<TileConfig<float, 256, 128, 8, 16, 1, 8, 4, 1>>(fitted.tiled.f32_256x128);
constexpr Variant f32_128x128 = variant<TileConfig<float, 128, 128, 8, 16, 1, 8, 4, 2>>(fitted.tiled.f32_128x128);
constexpr Variant f32_128x64 = variant<TileConfig<float, 128, 64, 8, 8, 1, 8, 4, 3>>(fitted.tiled.f32_128x64);
constexpr Variant f32_128x64_teams =
    variant<TileConfig<float, 128, 64, 8, 8, 2, 8, 4, 1>>(fitted.tiled.f32_128x64_teams);
constexpr Variant f32_64x64 = variant<TileConfig<float, 64, 64, 8, 8, 2, 8, 4, 3>>(fitted.tiled.f32_64x64);
constexpr Variant f32_128x32 = variant<TileConfig<float, 128, 32, 8, 8, 2, 8, 4, 3>>(fitted.tiled.f32_128x32);
constexpr Variant f32_32x128 = variant<TileConfig<float, 32, 128, 4, 16, 2, 8, 4, 3>>(fitted.tiled.f32_32x128);
constexpr Variant f32_64x32 = variant<TileConfig<float, 64, 32, 8, 4, 4, 8, 4, 2>>(fitted.tiled.f32_64x32);
constexpr Variant f32_32x32 = variant<TileConfig<float, 32, 32, 4, 8, 4, 8, 4, 4>>(fitted.tiled.f32_32x32);
constexpr Variant c32_128x128 =
    variant<TileConfig<Complex<float>, 128, 128, 8, 8, 1, 4, 4, 1>>(fitted.tiled.c32_128x128);
constexpr Variant c32_64x64 = variant<TileConfig<Complex<float>, 64, 64, 8, 4, 1, 8, 3, 3>>(fitted.tiled.c32_64x64);
constexpr Variant c32_64x32 = variant<TileConfig<Complex<float>, 64, 32, 8, 4, 2, 4, 4, 3>>(fitted.tiled.c32_64x32);
constexpr Variant c32_32x32 = variant<TileConfig<Complex<float>, 32, 32, 4, 4, 2, 8, 3, 4>>(fitted.tiled.c32_32x32);
constexpr Variant f64_64x64 = variant<TileConfig<double, 64, 64, 4, 4, 1, 8, 3, 2>>(fitted.tiled.f64_64x64);

} // namespace

const gemmux_kernel tiled_kernels[] = {
    tiled("f32_256x128", "large f32 products", f32_256x128),
    tiled("f32_128x128", "f32, two blocks to an SM", f32_128x128),
    tiled("f32_128x64", "f32, three blocks to an SM", f32_128x64),
    tiled("f32_128x64_teams", "f32, one block to an SM", f32_128x64_teams),
    tiled("f32_64x64", "f32 products of middle size", f32_64x64),
    tiled("f32_128x32", "long f32 products of few columns", f32_128x32),
    tiled("f32_32x128", "long f32 products of few rows", f32_32x128),
    tiled("f32_64x32", "small or narrow f32 products", f32_64x32),
    tiled("f32_32x32", "the smallest f32 products", f32_32x32),
    tiled("c32_128x128", "large c32 products", c32_128x128),
    tiled("c32_64x64", "c32 products of middle size", c32_64x64),
    tiled("c32_64x32", "small or narrow c32 products", c32_64x32),
    tiled("c32_32x32", "the smallest c32 products", c32_32x32),
    tiled("f64_64x64", "f64, for GPUs without FP64 tensor cores", f64_64x64),
};
