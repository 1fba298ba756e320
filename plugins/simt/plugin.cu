/* The simt plugin: kernels for the CUDA cores. */
#include "plugins/common/launch.cuh"
#include "plugins/simt/general.cuh"

namespace
{

constexpr int SMALL_SIDE = 64, LARGE_SIDE = 128;
constexpr int64_t MAX_BLOCKS = 1 << 20;

struct Variant {
    void (*kernel)(gemmux_problem, gemmux_args);
    gemmux_type sum_type;
    int side;
    double efficiency; /* the share of its instructions that multiply */
};

template <class T>
constexpr Variant variant(gemmux_type sum_type, double efficiency)
{
    return { gemm_general<T>, sum_type, T::SIDE, efficiency };
}

const Variant variants[] = {
    variant<Tiling<float, 1, LARGE_SIDE, 8>>(GEMMUX_F32, 0.6),
    variant<Tiling<float, 1, SMALL_SIDE, 16>>(GEMMUX_F32, 0.4),
    variant<Tiling<float, 2, SMALL_SIDE, 16>>(GEMMUX_C32, 0.6),
    variant<Tiling<double, 1, SMALL_SIDE, 16>>(GEMMUX_F64, 0.5),
    variant<Tiling<double, 2, SMALL_SIDE, 8>>(GEMMUX_C64, 0.7),
    variant<Tiling<uint32_t, 1, SMALL_SIDE, 16>>(GEMMUX_I32, 0.6),
};

/* Multiply-adds that one multiprocessor starts in a cycle. */
double lanes(gemmux_type part, int sm)
{
    if (part == GEMMUX_F64)
        return sm == 80 ? 32 : sm == 90 || sm == 100 ? 64 : 2;
    return part == GEMMUX_I32 || sm <= 80 ? 64 : 128;
}

int64_t count_tiles(const gemmux_problem &problem, const Variant &variant)
{
    return ceil_div(problem.m, variant.side) * ceil_div(problem.n, variant.side) * gemmux_problem_batches(&problem);
}

/* A tile's time grows with its area, but a block that is alone on its multiprocessor waits for every load. */
double estimate_microseconds(const gemmux_query &query, const Variant &variant)
{
    constexpr double LAUNCH_US = 4, EPILOGUE_CYCLES = 1.2, TILE_CYCLES = 1500, LONE_STEP_CYCLES = 60;
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const double area = double(variant.side) * variant.side, k = double(problem.k);
    const double products = gemmux_type_is_complex(variant.sum_type) ? 4 : 1;
    const double step_cycles =
        area * products / lanes(gemmux_type_real(variant.sum_type), device.sm) / variant.efficiency;
    const double rounds = double(ceil_div(count_tiles(problem, variant), device.processors));
    const double cycles = rounds * (k * step_cycles + area * EPILOGUE_CYCLES + TILE_CYCLES) + k * LONE_STEP_CYCLES;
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
    offer->summation_order = 1; /* one chain of multiply-adds, in order of k */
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

const gemmux_kernel general = {
    .struct_size = sizeof general,
    .name = "general",
    .summary = "any problem, on the CUDA cores",
    .device = GEMMUX_DEVICE_CUDA,
    .operation = GEMMUX_OPERATION_GEMM,
    .features = GEMMUX_GENERAL_FEATURES,
    .flags = 0,
    .tile_m = LARGE_SIDE,
    .tile_n = LARGE_SIDE,
    .tile_k = TABLE_DEPTH,
    .params = params,
    .data = nullptr,
    .state_size = sizeof(Variant),
    .supports = supports,
    .prepare = prepare,
    .run = run,
    .release = nullptr,
};

const gemmux_kernel *const kernels[] = { &general, nullptr };
const gemmux_plugin plugin = { sizeof plugin, "kernels for the CUDA cores of any GPU", kernels };

} // namespace

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    plugin_host = host;
    return &plugin;
}
