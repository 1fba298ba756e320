/* The host's side of the kernel for short k: the tile, and how long it should take. */
#include "plugins/simt/kernels.cuh"
#include "plugins/simt/shallow.cuh"

namespace
{

constexpr int MAX_K = 32, MAX_TURNS = 4, MAX_SHARED_BYTES = 48 * 1024;

enum { TILE, TURNS };
const int64_t tiles[] = { 1, 2, 0 }, turns[] = { 1, 2, 4, 0 };
const gemmux_param params[] = {
    { sizeof(gemmux_param), "tile", "1 for a few sums in each thread, 2 for many", tiles },
    { sizeof(gemmux_param), "turns", "the sets of columns that each warp finishes", turns },
};
const gemmux_param *const PARAMS[] = { &params[TILE], &params[TURNS], nullptr };

/* A compiled kernel, and a lane's share of a turn. */
struct Variant {
    void (*function)(ShallowCall);
    int rows, columns;
};

template <class In, class Out = In>
Variant variant_for(bool large)
{
    constexpr int SIZE = sizeof(SumOf<In>), ROWS = SIZE == 16 ? 2 : 4, COLUMNS = SIZE == 4 ? 8 : 4;
    return large ? Variant{ gemm_shallow<In, Out, ROWS, COLUMNS>, ROWS, COLUMNS }
                 : Variant{ gemm_shallow<In, Out, 1, 2>, 1, 2 };
}

Variant variant_for(const gemmux_problem &problem, bool large)
{
    const bool widens = problem.d.type != problem.a.type;
    switch (problem.a.type) {
    case GEMMUX_F16:
        return widens ? variant_for<half, float>(large) : variant_for<half>(large);
    case GEMMUX_BF16:
        return widens ? variant_for<nv_bfloat16, float>(large) : variant_for<nv_bfloat16>(large);
    case GEMMUX_F32:
        return variant_for<float>(large);
    case GEMMUX_F64:
        return variant_for<double>(large);
    case GEMMUX_C32:
        return variant_for<Complex<float>>(large);
    default:
        return variant_for<Complex<double>>(large);
    }
}

struct Choice {
    Variant variant;
    int turns;
    int rows, columns; /* of a tile */
    int64_t tiles_m, tiles_n;
    double blocks;
    int shared_bytes;

    Choice() = default;
    Choice(const gemmux_problem &problem, bool large, int turns)
        : variant(variant_for(problem, large)), turns(turns), rows(32 * variant.rows),
          columns(SHALLOW_WARPS * variant.columns * turns), tiles_m(ceil_div(problem.m, rows)),
          tiles_n(ceil_div(problem.n, columns)), blocks(double(tiles_m * tiles_n) * double(problem.batch[0])),
          shared_bytes((rows + columns) * round_up(int(problem.k), SHALLOW_FETCH) *
                       gemmux_type_size(gemmux_scalar_type(&problem)))
    {
    }
};

double estimate_microseconds(const gemmux_query &query, const Choice &choice)
{
    const ShallowCosts &costs = fitted.shallow;
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const Variant &variant = choice.variant;
    const gemmux_type sum_type = gemmux_scalar_type(&problem);

    const int k = int(problem.k), sums = variant.rows * variant.columns;
    const int warp_turns = ceil_div(int(std::min<int64_t>(problem.n, choice.columns)), variant.columns);
    const double step = 32 * sums * product_cycles(sum_type, device.sm) +
                        (variant.rows + 1) * gemmux_type_size(sum_type) / 4.0 * costs.read;
    const double block = costs.block + (choice.rows + choice.columns) * round_up(k, SHALLOW_FETCH) * costs.fetch +
                         warp_turns * (k * step + sums * costs.store);
    const double cycles = std::ceil(choice.blocks / device.processors) * block;
    const double latency =
        ceil_div(warp_turns, SHALLOW_WARPS) * (k * costs.step_latency + sums * costs.store_latency +
                                               (problem.beta == GEMMUX_BETA_ZERO ? 0 : costs.c_latency));

    const bool whole_sectors = problem.d.col_stride * gemmux_type_size(problem.d.type) % 32 == 0;
    const double loss =
        (whole_sectors ? costs.whole_sectors_loss : costs.split_sectors_loss) * choice.turns * variant.columns / 8;
    const double memory_ns = moved_bytes(problem) * (1 + loss) / (device.memory_gb_per_s * costs.bandwidth_share);
    return costs.start_us + (latency / device.clock_ghz + soft_max<4>(cycles / device.clock_ghz, memory_ns)) / 1000;
}

/* Returns the estimate, or 0 if nothing fits. */
double choose(const gemmux_query &query, Choice *best)
{
    const int64_t forced_tile = query.params[TILE], forced_turns = query.params[TURNS];
    double least = 0;
    for (const int tile : { 1, 2 }) {
        for (int turns = 1; turns <= MAX_TURNS; turns *= 2) {
            if ((forced_tile && forced_tile != tile) || (forced_turns && forced_turns != turns))
                continue;
            const Choice choice(*query.problem, tile == 2, turns);
            if (choice.blocks > INT32_MAX || choice.shared_bytes > MAX_SHARED_BYTES)
                continue;
            const double microseconds = estimate_microseconds(query, choice);
            if (least == 0 || microseconds < least)
                least = microseconds, *best = choice;
        }
    }
    return least;
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    const gemmux_type in = problem.a.type, out = problem.d.type;
    if (problem.k > MAX_K)
        return "needs k of at most 32";
    if (query->device->sm < 80)
        return "needs SM 80 or later";
    if (out != in && !(gemmux_type_size(in) == 2 && out == GEMMUX_F32))
        return "needs a D of the inputs' type, or of f32 for 16-bit inputs";
    if (problem.d.flags & GEMMUX_CONJUGATE)
        return "cannot conjugate D";
    if (std::min(problem.a.align, problem.b.align) < gemmux_type_size(in) || problem.d.align < gemmux_type_size(out))
        return "needs operands aligned to whole elements";
    if (std::max(problem.m, problem.n) > INT32_MAX - 1024)
        return "needs m and n well below 2^31";
    Choice choice;
    offer->microseconds = choose(*query, &choice);
    return offer->microseconds > 0 ? nullptr : "no tile fits its params, its shared memory and its grid";
}

struct Plan {
    void (*kernel)(ShallowCall);
    Launch launch;
    ShallowCall call;
};

Lines lines_of(const gemmux_operand &operand, int64_t line_stride, int64_t k_stride, int64_t count)
{
    const int size = gemmux_type_size(operand.type);
    return { nullptr,         line_stride * size,
             k_stride * size, operand.batch_stride[0] * size,
             int(count),      int(operand.flags & GEMMUX_CONJUGATE) };
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    Plan &plan = *static_cast<Plan *>(state);
    Choice choice;
    const double microseconds = choose(*query, &choice);

    plan.kernel = choice.variant.function;
    plan.launch = { dim3(unsigned(choice.blocks)), SHALLOW_THREADS, choice.shared_bytes };
    plan.launch.pdl = pdl_pays(*query->device, microseconds);
    ShallowCall &call = plan.call;
    call.inputs[0] = lines_of(problem.a, problem.a.row_stride, problem.a.col_stride, problem.m);
    call.inputs[1] = lines_of(problem.b, problem.b.col_stride, problem.b.row_stride, problem.n);
    call.head_start = HeadStart<A_B_AND_C>::of(*query, plan.launch);
    call.ld = problem.d.col_stride;
    call.batch_stride = problem.d.batch_stride[0];
    call.tiles_m = Divisor::of(choice.tiles_m);
    call.tiles_n = Divisor::of(choice.tiles_n);
    call.tile_lines = Divisor::of(choice.rows + choice.columns);
    call.k = int(problem.k);
    call.fetches = (choice.rows + choice.columns) * ceil_div(call.k, SHALLOW_FETCH);
    call.reads_c = problem.beta != GEMMUX_BETA_ZERO;
    return load_kernel(plan.kernel, MAX_SHARED_BYTES);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    ShallowCall call = plan.call;
    call.inputs[0].first = static_cast<const char *>(args->a);
    call.inputs[1].first = static_cast<const char *>(args->b);
    call.d = args->d;
    call.alpha = args->alpha;
    call.beta = args->beta;
    return launch_kernel(plan.kernel, plan.launch, args->stream, call);
}

} // namespace

const gemmux_kernel shallow_kernel = cuda_kernel<Plan, supports, prepare, run>(
    "shallow", "k of at most 32, at any alignment",
    ELEMENT_TYPES | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE, { 128, 64, SHALLOW_FETCH },
    PARAMS);
