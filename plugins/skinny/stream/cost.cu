/* How long a config takes. Three things can be the limit: memory, a multiprocessor's path for data, and the chain of
 * iterations that a block goes through one after another. The times are fitted to races on an H100, in microseconds. */
#include "plugins/skinny/stream/config.cuh"

#include "plugins/common/launch.cuh"

namespace skinny
{
namespace
{

constexpr float START = 1.8F;          /* from the end of one kernel to its data, and from the last data to the end */
constexpr float CROWDED_START = 0.22F; /* more, if the next launch finds no room beside this one */
constexpr float PAIRED_START = 0.45F;  /* more, for two blocks to a multiprocessor, which PDL places badly */
constexpr float CLUSTER = 0.27F, CLUSTER_PER_BLOCK = 0.027F;
constexpr float REDUCE = 2.5F, REDUCE_PER_MB = 0.75F;

constexpr float USABLE_BANDWIDTH = 0.95F;
constexpr float REREAD_WEIGHT = 0.1F; /* of a byte of the small operand that comes from L2 */
constexpr float WRITE_WEIGHT = 3;     /* a byte written among reads costs as much as so many read */
constexpr float LINE_WASTE = 6.6F, UNEVEN_LINE_WASTE = 18; /* bytes, for each visit to a line */

constexpr float LATENCY = 0.63F;
constexpr float ITERATION = 0.16F;
constexpr float ITERATION_PER_PRODUCT = 4.5F, ITERATION_PER_STEP = 0.59F;
constexpr float NEXT_WAVE = 3;
constexpr float SMALL_COPY_WEIGHT = 0.59F; /* L1 serves some */
constexpr float SHARED_READ = 0.0011F;     /* for each block that reads the same few lines of the small operand */

constexpr float WARP = 0.029F, WARP_PER_RUN = 0.019F; /* what a warp takes from its multiprocessor, beside its steps */
constexpr float FINISH_RUN = 0.08F, FINISH_K_WARP = 0.024F, UNALIGNED_RUN_WEIGHT = 1.31F;
constexpr float TERMS_RUN_WEIGHT = 4; /* not raced: its loops are like those of an unaligned run */

/* For lines that are shifted together. */
constexpr float SHIFTED_ITERATION = 0.97F,
                SMALL_SHIFTED_ITERATION = 0.55F; /* the latter if only the small panel's are */
constexpr float SHIFTED_COPY = 0.071F, SHIFTED_WARP = 0.021F, SMALL_SHIFT_WEIGHT = 0.58F;
constexpr float SHIFTED_CLUSTERS = 0.12F; /* the share lost where clusters lie unevenly on shared multiprocessors */

/* What a multiprocessor spends on multiplying a warp's step by one element of the short side. */
constexpr float HALF_PRODUCT = 0.00046F, FP8_PRODUCT = 0.0011F, TF32_PRODUCT = 0.00062F, F32_PRODUCT = 0.0043F;
constexpr float F64_PRODUCT = 0.00094F;

/* What it spends on copying the 2 KiB of a warp's step, from lines of this alignment. */
float copy_time(int align)
{
    return align >= 128 ? 0.027F : align >= 32 ? 0.035F : align >= CHUNK ? 0.049F : SHIFTED_COPY;
}

float product_time(const gemmux_problem &problem, int sm)
{
    switch (problem.a.type) {
    case GEMMUX_F32:
        return problem.math == GEMMUX_MATH_TF32 ? TF32_PRODUCT : F32_PRODUCT;
    case GEMMUX_F64:
        return has_fast_f64(sm) ? F64_PRODUCT : 0.07F;
    case GEMMUX_E4M3:
    case GEMMUX_E5M2:
        return sm >= 90 ? FP8_PRODUCT : 0.004F;
    default:
        return HALF_PRODUCT;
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
                         float(usable_processors(device, config.cluster)));
        resident = float(std::min(shared_bytes_per_processor(device) / block_bytes,
                                  geometry.variant->resident_warps / config.warps()));
        waves = ceiling(blocks / resident);
        rows = std::min(float(config.rows), x);
        warps = float(config.warps());
        iterations = ceiling(k_bytes / (k_shares * STEP_BYTES)) / float(config.k_warps);
        runs = rows * y / (RUN * 32 * warps);
        if (config.splits == 1)
            runs *= (geometry.runs_aligned ? 1 : UNALIGNED_RUN_WEIGHT) + (geometry.plain ? 0 : TERMS_RUN_WEIGHT);
    }
};

float memory_time(const gemmux_query &query, const Geometry &geometry, const Config &config, const Load &load,
                  int align)
{
    const float line = geometry.large.k_major ? float(config.k_warps * STEP_BYTES) : load.rows * float(geometry.size);
    const float waste = (align < 128 ? UNEVEN_LINE_WASTE : LINE_WASTE) / line + REREAD_WEIGHT * load.y / load.rows;
    const float output_weight = WRITE_WEIGHT + (query.problem->beta == GEMMUX_BETA_ZERO ? 0 : 1);
    const float bytes =
        (load.x * (1 + waste) + load.y) * load.k_bytes + load.x * load.y * output_weight * float(geometry.output_size);
    return bytes * float(geometry.batches) / (USABLE_BANDWIDTH * 1e3F * float(query.device->memory_gb_per_s));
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
float overhead(const gemmux_device &device, const Geometry &geometry, const Config &config, const Load &load)
{
    const float late = device.sm >= 90 ? 0 : WITHOUT_PDL, small_bytes = load.k_bytes * load.y;
    const float partial_bytes =
        load.x * load.y * float(geometry.batches * geometry.strips) * float(config.splits * geometry.accumulator_size);
    float time = START + late + SHARED_READ * load.tiles * std::min(small_bytes / 2048, 2048 / small_bytes);
    if (device.sm >= 90 && load.resident < 2 * load.blocks)
        time += CROWDED_START;
    if (device.sm >= 90 && load.blocks == 2 && load.waves == 1)
        time += PAIRED_START;
    return config.splits > 1 ? time + REDUCE + late + REDUCE_PER_MB * 1e-6F * partial_bytes : time;
}

} // namespace

int usable_processors(const gemmux_device &device, int cluster)
{
    const int covered = cluster % 4 == 0 ? device.processors * 10 / 11 : device.processors * 8 / 9;
    return cluster <= 2 ? device.processors : std::max(covered / cluster, 1) * cluster;
}

float estimate(const gemmux_query &query, const Geometry &geometry, const Config &config, int shared_bytes)
{
    const gemmux_device &device = *query.device;
    const Load load(device, geometry, config, shared_bytes);
    const int large_align =
        line_align(geometry, geometry.large, geometry.large.k_major ? 0 : config.rows * geometry.size);
    const int small_align = line_align(geometry, geometry.small, 0);

    const float product = product_time(*query.problem, device.sm) * float(geometry.variant->width);
    const float small_weight = geometry.small.whole_chunks ? SMALL_COPY_WEIGHT : SMALL_SHIFT_WEIGHT;
    const float copies =
        copy_time(large_align) * load.rows + small_weight * copy_time(small_align) * small_rows(geometry, config);
    const float step = copies / float(config.rows) + product;
    const float shifting = !geometry.large.whole_chunks ? SHIFTED_ITERATION
                           : geometry.shifts()          ? SMALL_SHIFTED_ITERATION
                                                        : 0;
    const float iteration =
        ITERATION + shifting + ITERATION_PER_PRODUCT * product + ITERATION_PER_STEP * load.warps * step;
    const float finish = FINISH_RUN * load.runs + FINISH_K_WARP * float(config.k_warps) +
                         (config.cluster > 1 ? CLUSTER + CLUSTER_PER_BLOCK * float(config.cluster) : 0);

    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    const float uneven = geometry.shifts() && config.cluster > 1 && load.blocks > 1 ? 1 + SHIFTED_CLUSTERS : 1;
    const float path =
        uneven * load.blocks * load.warps *
        (load.iterations * step + WARP + (geometry.shifts() ? SHIFTED_WARP : 0) + WARP_PER_RUN * load.runs);
    const float chain = load.waves * ceiling(load.iterations) * std::max(iteration, LATENCY / float(config.stages)) +
                        (load.waves - 1) * (NEXT_WAVE + finish);
    const float memory = memory_time(query, geometry, config, load, large_align);
    return soft_max(memory, slowdown * path, slowdown * chain) + slowdown * finish +
           overhead(device, geometry, config, load);
}

} // namespace skinny
