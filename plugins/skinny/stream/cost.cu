/* How long a schedule takes. Three things can be the limit: memory, a multiprocessor's path for data, and the chain of
 * laps that a block goes through one after another. The times are fitted to races on an H100, in microseconds. */
#include "plugins/skinny/stream/config.cuh"

#include "plugins/common/launch.cuh"

namespace skinny
{
namespace
{

constexpr float START = 1.8F;          /* from the end of one kernel to its data, and from the last data to the end */
constexpr float CROWDED_START = 0.22F; /* more, if the next launch finds no room beside this one */
constexpr float PAIRED_START = 0.45F;  /* more, for two blocks to a multiprocessor, which an early start places badly */
constexpr float CLUSTER = 0.27F, CLUSTER_PER_BLOCK = 0.027F;
constexpr float REDUCE = 2.5F, REDUCE_PER_MB = 0.75F;

constexpr float USABLE_BANDWIDTH = 0.95F;
constexpr float REREAD_WEIGHT = 0.1F; /* of a byte of the small operand that comes from L2 */
constexpr float WRITE_WEIGHT = 3;     /* a byte written among reads costs as much as so many read */
constexpr float LINE_WASTE = 6.6F, UNEVEN_LINE_WASTE = 18; /* bytes, for each visit to a line */

constexpr float LATENCY = 0.63F;
constexpr float LAP = 0.16F;
constexpr float LAP_PER_PRODUCT = 4.5F, LAP_PER_STEP = 0.59F;
constexpr float NEXT_WAVE = 3;
constexpr float SMALL_COPY_WEIGHT = 0.59F; /* L1 serves some */
constexpr float SHARED_READ = 0.0011F;     /* for each block that reads the same few lines of the small operand */

constexpr float WARP = 0.029F, WARP_PER_RUN = 0.019F; /* what a warp takes from its multiprocessor, beside its steps */
constexpr float FINISH_RUN = 0.08F, FINISH_K_WARP = 0.024F, UNALIGNED_RUN_WEIGHT = 1.31F;
constexpr float DECORATED_RUN_WEIGHT = 4; /* not raced: its loops are like those of an unaligned run */

/* For lines that are shifted together. */
constexpr float SHIFTED_LAP = 0.97F, SMALL_SHIFTED_LAP = 0.55F; /* the latter if only the small panel's are */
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
int line_align(const Shape &shape, const Shape::Input &input, int64_t further_distance)
{
    const int64_t distances = gemmux_operand_ld(input.operand) * shape.size | further_distance | 128;
    const bool one_line = (input.k_major ? input.extent : shape.k) == 1;
    return !input.whole_chunks ? 1 : one_line ? 128 : int(distances & -distances);
}

/* The work of the busiest multiprocessor. */
struct Load {
    float x, y, k_bytes, tiles; /* of one matrix */
    float blocks, resident, waves;
    float rows, warps, laps; /* of a block */
    float runs;              /* that a thread finishes, by their weight */

    Load(const gemmux_device &device, const Shape &shape, const Schedule &schedule, int shared_bytes)
        : x(float(shape.large.extent)), y(float(shape.strip)), k_bytes(float(shape.k * shape.size))
    {
        const int block_bytes = shared_bytes + STATIC_SHARED_BYTES + RESERVED_BYTES;
        const float splits = float(schedule.splits());
        tiles = whole(x / float(schedule.rows));
        blocks = whole(tiles * float(shape.batches * shape.strips) * splits /
                       float(usable_processors(device, schedule.cluster)));
        resident = float(std::min((device.shared_bytes + RESERVED_BYTES) / block_bytes,
                                  shape.variant->resident_warps / schedule.warps()));
        waves = whole(blocks / resident);
        rows = std::min(float(schedule.rows), x);
        warps = float(schedule.warps());
        laps = whole(k_bytes / (splits * STEP_BYTES)) / float(schedule.k_warps);
        runs = rows * y / (RUN * 32 * warps);
        if (schedule.parts == 1)
            runs *= (shape.runs_aligned ? 1 : UNALIGNED_RUN_WEIGHT) + (shape.plain ? 0 : DECORATED_RUN_WEIGHT);
    }
};

float memory_time(const gemmux_query &query, const Shape &shape, const Schedule &schedule, const Load &load, int align)
{
    const float line = shape.large.k_major ? float(schedule.k_warps * STEP_BYTES) : load.rows * float(shape.size);
    const float waste = (align < 128 ? UNEVEN_LINE_WASTE : LINE_WASTE) / line + REREAD_WEIGHT * load.y / load.rows;
    const float output_weight = WRITE_WEIGHT + (query.problem->beta == GEMMUX_BETA_ZERO ? 0 : 1);
    const float bytes =
        (load.x * (1 + waste) + load.y) * load.k_bytes + load.x * load.y * output_weight * float(shape.output_size);
    return bytes * float(shape.batches) / (USABLE_BANDWIDTH * 1e3F * float(query.device->memory_gb_per_s));
}

/* The rows of the large panel that are as much work as the small one. Shifting goes by whole chunks and warps. */
float small_rows(const Shape &shape, const Schedule &schedule)
{
    if (shape.small.whole_chunks)
        return float(shape.strip);
    const int rows = shape.small.k_major ? shape.strip : round_up(shape.strip * shape.size, CHUNK) / shape.size;
    return float(round_up(rows * schedule.k_warps, WARP_ROWS)) / float(schedule.k_warps);
}

/* All that nothing else overlaps. */
float overhead(const gemmux_device &device, const Shape &shape, const Schedule &schedule, const Load &load)
{
    const float late = device.sm >= 90 ? 0 : LATE_START, small_bytes = load.k_bytes * load.y;
    const float sums = load.x * load.y * float(shape.batches * shape.strips) * float(schedule.parts * shape.sum_size);
    float time = START + late + SHARED_READ * load.tiles * std::min(small_bytes / 2048, 2048 / small_bytes);
    if (device.sm >= 90 && load.resident < 2 * load.blocks)
        time += CROWDED_START;
    if (device.sm >= 90 && load.blocks == 2 && load.waves == 1)
        time += PAIRED_START;
    return schedule.parts > 1 ? time + REDUCE + late + REDUCE_PER_MB * 1e-6F * sums : time;
}

} // namespace

int usable_processors(const gemmux_device &device, int cluster)
{
    const int covered = cluster % 4 == 0 ? device.processors * 10 / 11 : device.processors * 8 / 9;
    return cluster <= 2 ? device.processors : std::max(covered / cluster, 1) * cluster;
}

float estimate(const gemmux_query &query, const Shape &shape, const Schedule &schedule, int shared_bytes)
{
    const gemmux_device &device = *query.device;
    const Load load(device, shape, schedule, shared_bytes);
    const int large_align = line_align(shape, shape.large, shape.large.k_major ? 0 : schedule.rows * shape.size);
    const int small_align = line_align(shape, shape.small, 0);

    const float product = product_time(*query.problem, device.sm) * float(shape.variant->width);
    const float small_weight = shape.small.whole_chunks ? SMALL_COPY_WEIGHT : SMALL_SHIFT_WEIGHT;
    const float copies =
        copy_time(large_align) * load.rows + small_weight * copy_time(small_align) * small_rows(shape, schedule);
    const float step = copies / float(schedule.rows) + product;
    const float shifting = !shape.large.whole_chunks ? SHIFTED_LAP : shape.shifts() ? SMALL_SHIFTED_LAP : 0;
    const float lap = LAP + shifting + LAP_PER_PRODUCT * product + LAP_PER_STEP * load.warps * step;
    const float finish = FINISH_RUN * load.runs + FINISH_K_WARP * float(schedule.k_warps) +
                         (schedule.cluster > 1 ? CLUSTER + CLUSTER_PER_BLOCK * float(schedule.cluster) : 0);

    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    const float uneven = shape.shifts() && schedule.cluster > 1 && load.blocks > 1 ? 1 + SHIFTED_CLUSTERS : 1;
    const float path = uneven * load.blocks * load.warps *
                       (load.laps * step + WARP + (shape.shifts() ? SHIFTED_WARP : 0) + WARP_PER_RUN * load.runs);
    const float chain = load.waves * whole(load.laps) * std::max(lap, LATENCY / float(schedule.stages)) +
                        (load.waves - 1) * (NEXT_WAVE + finish);
    const float memory = memory_time(query, shape, schedule, load, large_align);
    return slowest(memory, slowdown * path, slowdown * chain) + slowdown * finish +
           overhead(device, shape, schedule, load);
}

} // namespace skinny
