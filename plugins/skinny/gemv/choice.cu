/* Proposes the configs that leave few warps idle, and takes the one with the lowest estimate. */
#include "plugins/skinny/gemv/config.cuh"

namespace skinny::gemv
{
namespace
{

constexpr int MAX_ROWS = 2048, MAX_DEPTH = 2048;
constexpr int FEW_WARPS = 4; /* a block that has fewer along k may add some along x */

bool takes(const Variant &variant, const Geometry &geometry)
{
    const bool needs_all_bits = geometry.large.type == GEMMUX_F32 && geometry.problem.math != GEMMUX_MATH_TF32;
    return geometry.width <= variant.width && !(variant.tensor_cores && needs_all_bits);
}

class Chooser
{
    const gemmux_device &device;
    const Geometry &geometry;
    const Config given; /* 0 where the choice is open */
    const int extent, batches;

    void consider(const Config &config)
    {
        const int grain = geometry.k_major || !config.variant->tensor_cores ? 1 : 16 / geometry.size;
        if (config.warps() > MAX_WARPS || config.rows % grain != 0 || ceil_div(extent, config.rows) > MAX_GRID_SIDE ||
            config.shared_bytes(geometry) + STATIC_SHARED_BYTES > device.shared_bytes)
            return;
        const float microseconds = estimate(device, geometry, config);
        if (microseconds < best.microseconds)
            best = { config, microseconds };
    }

    /* Tiles grow where a block would have few warps, or the grid too many blocks, and shrink where it would have few.
     */
    void consider_tiles(Config config)
    {
        if (given.rows)
            return consider(config);
        const int warp_rows = config.variant->rows,
                  even_rows = int(ceil_div(int64_t(extent) * batches, device.processors));
        if (geometry.k_major && even_rows < warp_rows && config.cluster == 1) {
            config.rows = even_rows;
            consider(config);
        }
        config.rows = warp_rows;
        consider(config);
        while (config.rows < extent && config.cluster == 1 && config.warps() < MAX_WARPS &&
               (config.warps() < FEW_WARPS || ceil_div(extent, config.rows) > MAX_GRID_SIDE)) {
            config.rows *= 2;
            consider(config);
        }
    }

    /* For each number of turns along k, the fewest warps that need no more, and the next power of two: spare warps
     * help to finish the tile. */
    void consider_warps(const Variant &variant, int cluster)
    {
        if (given.k_warps)
            return consider_tiles({ &variant, given.rows, given.k_warps, cluster });
        const int chunks = ceil_div(int(geometry.problem.k), variant.depth * cluster);
        for (int most = MAX_WARPS; most > 0;) {
            const int k_warps = ceil_div(chunks, ceil_div(chunks, most));
            const int round_warps = 1 << log2_up(k_warps);
            consider_tiles({ &variant, given.rows, k_warps, cluster });
            if (round_warps > k_warps && round_warps <= most)
                consider_tiles({ &variant, given.rows, round_warps, cluster });
            most = k_warps - 1;
        }
    }

  public:
    Choice best = { {}, INFINITY };

    Chooser(const gemmux_query &query, const Geometry &geometry)
        : device(*query.device),
          geometry(geometry), given{ nullptr, int(query.params[ROWS_PARAM]), int(query.params[K_WARPS_PARAM]),
                                     int(query.params[CLUSTER_PARAM]) },
          extent(int(geometry.extent)), batches(int(geometry.problem.batch[0]))
    {
    }

    /* Clusters are for tiles that are too few to fill the GPU. */
    void consider_variant(const Variant &variant)
    {
        consider_warps(variant, std::max(given.cluster, 1));
        if (given.cluster || device.sm < 90)
            return;
        const int64_t tiles = int64_t(ceil_div(extent, given.rows ? given.rows : variant.rows)) * batches;
        for (int cluster = 2; cluster <= MAX_CLUSTER && tiles * cluster <= 3 * device.processors; cluster *= 2)
            consider_warps(variant, cluster);
    }
};

} // namespace

bool has_variant(const Geometry &geometry)
{
    const Variants variants = variants_for(geometry.large.type, geometry.k_major);
    return std::any_of(variants.begin(), variants.end(),
                       [&](const Variant &variant) { return takes(variant, geometry); });
}

const char *param_refusal(const gemmux_query &query)
{
    const auto exceeds = [&](int param, int most) { return query.params[param] < 0 || query.params[param] > most; };
    if (exceeds(ROWS_PARAM, MAX_ROWS))
        return "tile must be at most 2048";
    if (exceeds(K_WARPS_PARAM, MAX_WARPS))
        return "warps_k must be at most 16";
    if (exceeds(CLUSTER_PARAM, query.device->sm >= 90 ? MAX_CLUSTER : 1))
        return "cluster_k must be at most 8, and 1 before SM 90";
    return exceeds(DEPTH_PARAM, MAX_DEPTH) ? "depth must be at most 2048" : nullptr;
}

Choice choose(const gemmux_query &query, const Geometry &geometry)
{
    const int64_t given_depth = query.params[DEPTH_PARAM];
    Chooser chooser(query, geometry);
    int depths = 0; /* that a narrower variant has had; they are powers of two */
    for (const Variant &variant : variants_for(geometry.large.type, geometry.k_major)) {
        if (takes(variant, geometry) && !(depths & variant.depth) &&
            (given_depth == 0 || given_depth == variant.depth)) {
            chooser.consider_variant(variant);
            depths |= variant.depth;
        }
    }
    return chooser.best;
}

} // namespace skinny::gemv
