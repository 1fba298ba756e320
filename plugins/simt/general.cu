/* The variants of the general kernel, and the choice among them. */
#include "plugins/common/launch.cuh"
#include "plugins/simt/general.cuh"
#include "plugins/simt/kernels.cuh"

namespace
{

constexpr int SMALL_SIDE = 64, LARGE_SIDE = 128;
constexpr int64_t MAX_BLOCKS = 1 << 20;

struct Variant {
    void (*kernel)(gemmux_problem, gemmux_args);
    gemmux_type sum_type;
    int side;
    double step_cycles, element_cycles; /* beside the products of a step along k; to finish an element of D */
};

template <class T>
constexpr Variant variant(gemmux_type sum_type, double step_cycles, double element_cycles)
{
    return { gemm_general<T>, sum_type, T::SIDE, step_cycles, element_cycles };
}

const Variant variants[] = {
    variant<Tiling<float, 1, LARGE_SIDE, 8>>(GEMMUX_F32, 169, 3.5),
    variant<Tiling<float, 1, SMALL_SIDE, 16>>(GEMMUX_F32, 61, 2.5),
    variant<Tiling<float, 2, SMALL_SIDE, 16>>(GEMMUX_C32, 138, 4.9),
    variant<Tiling<double, 1, SMALL_SIDE, 16>>(GEMMUX_F64, 126, 4),
    variant<Tiling<double, 2, SMALL_SIDE, 8>>(GEMMUX_C64, 150, 5.5),
    variant<Tiling<uint32_t, 1, SMALL_SIDE, 16>>(GEMMUX_I32, 61, 3),
};

int64_t count_tiles(const gemmux_problem &problem, const Variant &variant)
{
    return ceil_div(problem.m, variant.side) * ceil_div(problem.n, variant.side) * gemmux_problem_batches(&problem);
}

double estimate_microseconds(const gemmux_query &query, const Variant &variant)
{
    constexpr double LAUNCH_US = 3, LONE_STEP_CYCLES = 136; /* a step of a block that has to wait for every load */
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const double area = double(variant.side) * variant.side;
    const double step_cycles = area * product_cycles(variant.sum_type, device.sm) + variant.step_cycles;
    const double rounds = double(ceil_div(count_tiles(problem, variant), device.processors));
    const double cycles =
        double(problem.k) * std::max(rounds * step_cycles, LONE_STEP_CYCLES) + rounds * area * variant.element_cycles;
    return LAUNCH_US + cycles / (1000 * device.clock_ghz);
}

const Variant *choose_variant(const gemmux_query &query)
{
    const Variant *best = nullptr;
    for (const Variant &variant : variants) {
        const bool wanted = variant.side <= (query.params[0] ? query.params[0] : LARGE_SIDE);
        if (variant.sum_type != gemmux_sum_type(query.problem) || !wanted)
            continue;
        if (query.params[0])
            return &variant;
        if (!best || estimate_microseconds(query, variant) < estimate_microseconds(query, *best))
            best = &variant;
    }
    return best;
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    if (query->device->sm < 75)
        return "needs SM 75 or later";
    if (query->params[0] != 0 && query->params[0] != SMALL_SIDE && query->params[0] != LARGE_SIDE)
        return "tile must be 64 or 128";
    offer->microseconds = estimate_microseconds(*query, *choose_variant(*query));
    offer->summation_order = GEMMUX_ORDER_SIMT;
    return nullptr;
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    Variant &chosen = *static_cast<Variant *>(state);
    chosen = *choose_variant(*query);
    return load_kernel(chosen.kernel);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Variant &chosen = *static_cast<const Variant *>(state);
    const dim3 grid(unsigned(gemmux_min(count_tiles(*problem, chosen), MAX_BLOCKS)));
    return launch_kernel(chosen.kernel, { grid, THREADS }, args->stream, *problem, *args);
}

const int64_t tile_values[] = { SMALL_SIDE, LARGE_SIDE, 0 };
const gemmux_param tile = { sizeof tile, "tile", "the side of a block's tile of D; only f32 sums have 128",
                            tile_values };
const gemmux_param *const params[] = { &tile, nullptr };

} // namespace

const gemmux_kernel general_kernel = cuda_kernel<Variant, supports, prepare, run>(
    "general", "any problem, on the CUDA cores", GEMMUX_GENERAL_FEATURES | GEMMUX_FEATURE_BATCH_INVARIANT,
    { LARGE_SIDE, LARGE_SIDE, TABLE_DEPTH }, params);
