/* How long a config takes. Three things can be the limit: memory, a multiprocessor's path for data, and the chain of
 * iterations that a block goes through one after another. */
#include "plugins/skinny/stream/config.cuh"

#include "plugins/common/launch.cuh"

namespace skinny
{
namespace
{

const StreamCosts &costs = fitted.stream;

/* What a multiprocessor spends on copying the 2 KiB of a warp's step, from lines of this alignment. */
float copy_time(int align)
{
    return align >= 128     ? costs.line_copy
           : align >= 32    ? costs.sector_copy
           : align >= CHUNK ? costs.chunk_copy
                            : costs.shifted_copy;
}

float product_time(const gemmux_problem &problem, int sm)
{
    switch (problem.a.type) {
    case GEMMUX_F32:
        return problem.math == GEMMUX_MATH_TF32 ? costs.tf32_product : costs.f32_product;
    case GEMMUX_F64:
        return has_fast_f64(sm) ? costs.f64_product : 0.07F;
    case GEMMUX_E4M3:
    case GEMMUX_E5M2:
        return sm >= 90 ? costs.fp8_product : 0.004F;
    default:
        return costs.half_product;
    }
}

/* The largest power of two, up to 128, that divides the distances between lines, if those are whole chunks; else 1. */
int line_align(const Geometry &geometry, const Geometry::Input &input, int64_t further_distance)
{
    const int64_t distances = gemmux_operand_ld(input.operand) * geometry.size | further_distance | 128;
    const bool one_line = (input.k_major ? input.extent : geometry.k) == 1;
    return !input.whole_chunks ? 1 : one_line ? 128 : int(distances & -distances);
}

/* The work of the busiest multiprocessor. */
struct Load {
    float x, y, k_bytes, tiles; /* of one matrix */
    float blocks, resident, waves;
    float rows, warps, iterations; /* of a block */
    float runs;                    /* that a thread finishes, by their weight */

    Load(const gemmux_device &device, const Geometry &geometry, const Config &config, int shared_bytes)
        : x(float(geometry.large.extent)), y(float(geometry.strip)), k_bytes(float(geometry.k * geometry.size))
    {
        const int block_bytes = shared_bytes + STATIC_SHARED_BYTES + DRIVER_SHARED_BYTES;
        const float k_shares = float(config.k_shares());
        tiles = ceiling(x / float(config.rows));
        blocks = ceiling(tiles * float(geometry.batches * geometry.strips) * k_shares /
                         float(usable_processors(device.processors, config.cluster)));
        resident = float(std::min(shared_bytes_per_processor(device) / block_bytes,
                                  geometry.variant->resident_warps / config.warps()));
        waves = ceiling(blocks / resident);
        rows = std::min(float(config.rows), x);
        warps = float(config.warps());
        iterations = ceiling(k_bytes / (k_shares * STEP_BYTES)) / float(config.k_warps);
        runs = rows * y / (RUN * 32 * warps);
        if (config.splits == 1)
            runs *= (geometry.runs_aligned ? 1 : costs.unaligned_run_weight) +
                    (geometry.plain ? 0 : costs.terms_run_weight);
    }
};

float memory_time(const gemmux_query &query, const Geometry &geometry, const Config &config, const Load &load,
                  int align)
{
    const float line = geometry.large.k_major ? float(config.k_warps * STEP_BYTES) : load.rows * float(geometry.size);
    const float waste =
        (align < 128 ? costs.uneven_line_bytes : costs.line_bytes) / line + costs.reread_weight * load.y / load.rows;
    const float output_weight = costs.write_weight + (query.problem->beta == GEMMUX_BETA_ZERO ? 0 : 1);
    const float bytes =
        (load.x * (1 + waste) + load.y) * load.k_bytes + load.x * load.y * output_weight * float(geometry.output_size);
    return bytes * float(geometry.batches) / (costs.bandwidth_share * 1e3F * float(query.device->memory_gb_per_s));
}

/* The rows of the large panel that are as much work as the small one. Shifting goes by whole chunks and warps. */
float small_rows(const Geometry &geometry, const Config &config)
{
    if (geometry.small.whole_chunks)
        return float(geometry.strip);
    const int rows =
        geometry.small.k_major ? geometry.strip : round_up(geometry.strip * geometry.size, CHUNK) / geometry.size;
    return float(round_up(rows * config.k_warps, WARP_ROWS)) / float(config.k_warps);
}

/* All that nothing else overlaps. */
float overhead(const Geometry &geometry, const Config &config, const Load &load)
{
    const float small_bytes = load.k_bytes * load.y;
    const float partial_bytes =
        load.x * load.y * float(geometry.batches * geometry.strips) * float(config.splits * geometry.accumulator_size);
    const float start = costs.start + costs.shared_read * load.tiles * std::min(small_bytes / 2048, 2048 / small_bytes);
    if (config.splits > 1)
        return start + costs.reduce + costs.reduce_mb * 1e-6F * partial_bytes;
    return geometry.plain ? start : start + costs.terms;
}

} // namespace

float estimate(const gemmux_query &query, const Geometry &geometry, const Config &config, int shared_bytes)
{
    const gemmux_device &device = *query.device;
    const Load load(device, geometry, config, shared_bytes);
    const int large_align =
        line_align(geometry, geometry.large, geometry.large.k_major ? 0 : config.rows * geometry.size);
    const int small_align = line_align(geometry, geometry.small, 0);

    const float product = product_time(*query.problem, device.sm) * float(geometry.variant->width);
    const float small_weight = geometry.small.whole_chunks ? costs.small_copy_weight : costs.small_shift_weight;
    const float copies =
        copy_time(large_align) * load.rows + small_weight * copy_time(small_align) * small_rows(geometry, config);
    const float step = copies / float(config.rows) + product;
    const float shifting = !geometry.large.whole_chunks ? costs.shifted_iteration
                           : geometry.shifts()          ? costs.small_shifted_iteration
                                                        : 0;
    const float iteration =
        costs.iteration + shifting + costs.product_weight * product + costs.step_weight * load.warps * step;
    const float finish = costs.finish_run * load.runs + costs.finish_k_warp * float(config.k_warps) +
                         (config.cluster > 1 ? costs.cluster + costs.cluster_block * float(config.cluster) : 0);

    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    const float uneven =
        geometry.shifts() && config.cluster > 1 && load.blocks > 1 ? 1 + costs.shifted_clusters_share : 1;
    const float path = uneven * load.blocks * load.warps *
                       (load.iterations * step + costs.warp + (geometry.shifts() ? costs.shifted_warp : 0) +
                        costs.warp_run * load.runs);
    const float chain =
        load.waves * ceiling(load.iterations) * std::max(iteration, costs.latency / float(config.stages)) +
        (load.waves - 1) * (costs.next_wave + finish);
    const float memory = memory_time(query, geometry, config, load, large_align);
    return float(soft_max<4>(memory, slowdown * path, slowdown * chain)) + slowdown * finish +
           overhead(geometry, config, load);
}

} // namespace skinny
