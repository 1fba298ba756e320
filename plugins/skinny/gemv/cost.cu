/* How long a config of the GEMV kernel takes. Three things can be the limit: memory, a multiprocessor's path for data,
 * and the chain of trips to memory that its blocks make one after another. Each one's queue lengthens the others. */
#include "plugins/skinny/gemv/config.cuh"

namespace skinny::gemv
{
namespace
{

const GemvCosts &costs = fitted.gemv;

const GemvProductCosts &costs_of(const Geometry &geometry, const Variant &variant)
{
    if (!geometry.k_major)
        return variant.tensor_cores ? costs.x_major_mma : costs.x_major_fma;
    return !variant.tensor_cores ? costs.k_major_fma : geometry.size == 1 ? costs.k_major_fp8 : costs.k_major_mma;
}

/* The times of one block. */
struct Block {
    float rows;
    float start, trips, finish; /* one after another */
    float path;                 /* what it takes of its multiprocessor */

    Block(const Geometry &geometry, const Config &config, const GemvProductCosts &product)
        : rows(float(std::min<int64_t>(config.rows, geometry.extent)))
    {
        const Variant &variant = *config.variant;
        const float y = float(geometry.width), k = float(geometry.problem.k), element_kb = 1e-3F * float(geometry.size);
        const float warps = float(config.warps()), cluster = float(config.cluster),
                    depth = std::min(float(variant.depth), k);
        const float line_kb = k / cluster * element_kb * (variant.whole_lines ? 1 : costs.half_line_weight);
        const float chunk_kb = depth * element_kb * (std::min(rows, float(variant.rows)) + y);
        const float passes = ceiling(rows * y / (32 * warps)) + ceiling(rows * y / (32 * warps * cluster));

        start = costs.first_warp * warps + costs.first_small_kb * y * line_kb;
        trips =
            ceiling(k / (depth * cluster * float(config.k_warps))) * (product.turn + product.turn_per_kb * chunk_kb);
        finish = product.pass * passes + product.slab_kb * 1e-3F * warps * float(variant.slab_bytes) +
                 (config.cluster > 1 ? costs.cluster + costs.cluster_block * cluster : 0);
        path = costs.block + costs.warp * warps +
               (product.large_kb * rows + product.small_kb * y * float(config.x_warps())) * line_kb;
    }
};

int resident_blocks(const gemmux_device &device, const Geometry &geometry, const Config &config)
{
    constexpr int MAX_BLOCKS = 32;
    const int block_bytes = config.shared_bytes(geometry) + STATIC_SHARED_BYTES + DRIVER_SHARED_BYTES;
    return std::min({ config.variant->resident_warps / config.warps(), shared_bytes_per_processor(device) / block_bytes,
                      MAX_BLOCKS });
}

/* Memory loses some on each piece of a row that a turn reads. */
float memory_bytes(const Geometry &geometry, const Config &config)
{
    const gemmux_problem &problem = geometry.problem;
    const float x = float(geometry.extent), y = float(geometry.width), k = float(problem.k);
    const float pieces =
        geometry.k_major ? ceiling(k / float(config.variant->depth * config.k_warps * config.cluster)) - 1 : 0;
    const float outputs = x * y * float(gemmux_type_size(problem.d.type)) * (problem.beta == GEMMUX_BETA_ZERO ? 1 : 2);
    return float(problem.batch[0]) * ((x + y) * k * float(geometry.size) + x * pieces * costs.piece_bytes + outputs);
}

} // namespace

float estimate(const gemmux_device &device, const Geometry &geometry, const Config &config)
{
    const GemvProductCosts &product = costs_of(geometry, *config.variant);
    const Block block(geometry, config, product);
    const float blocks =
        ceiling(ceiling(float(geometry.extent) / block.rows) * float(geometry.problem.batch[0] * config.cluster) /
                float(usable_processors(device.processors, config.cluster)));
    const float resident = float(resident_blocks(device, geometry, config)), waves = ceiling(blocks / resident);

    /* While a block gives way to the next, only the others on its multiprocessor have loads in flight. */
    const float changes = (waves - 1) * (costs.next_wave + block.finish);
    const float chain = waves * block.trips + (resident > 1 ? changes : 0), path = blocks * block.path;
    const float alone = block.start + block.finish + (resident > 1 ? 0 : changes) +
                        (waves > 1 ? costs.last_wave_share * block.trips : 0);

    const float memory =
        memory_bytes(geometry, config) / (product.bandwidth_share * 1e3F * float(device.memory_gb_per_s));
    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    return product.start + slowdown * alone +
           sqrtf(memory * memory + slowdown * slowdown * (path * path + chain * chain));
}

} // namespace skinny::gemv
