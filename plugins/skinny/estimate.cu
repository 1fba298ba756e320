/* How long a schedule takes. Three things can be the limit: memory, a multiprocessor's path for data, and the chain of
 * laps that a block goes through one after another. The times are fitted to races on an H100, in microseconds. */
#include "plugins/skinny/schedule.cuh"

#include <math.h>

namespace skinny
{
namespace
{

constexpr float FITTED_GHZ = 1.98F;

constexpr float START = 1.8F;          /* from the end of one kernel to its data, and from the last data to the end */
constexpr float LATE_START = 2;        /* more, for each launch that cannot start early */
constexpr float CROWDED_START = 0.22F; /* more, if the next launch finds no room beside this one */
constexpr float PAIRED_START = 0.45F;  /* more, for two blocks to a multiprocessor, which an early start places badly */
constexpr float CLUSTER = 0.27F, CLUSTER_PER_BLOCK = 0.027F;
constexpr float REDUCE = 2.5F, REDUCE_PER_MB = 0.75F;

constexpr float USABLE_BANDWIDTH = 0.95F;
constexpr float REREAD_WEIGHT = 0.1F; /* of a byte of the small operand that comes from L2 */
constexpr float WRITE_WEIGHT = 3;     /* a byte written among reads costs as much as so many read */
constexpr float LINE_WASTE = 6.6F, UNEVEN_LINE_WASTE = 18; /* bytes, for each visit to a line */

constexpr float LATENCY = 0.63F;
constexpr float LAP = 0.16F, WORD_LAP = 0.5F, HALF_LAP = 1.27F; /* the last two add to the first */
constexpr float LAP_PER_PRODUCT = 4.5F, LAP_PER_STEP = 0.59F;
constexpr float NEXT_WAVE = 3;
constexpr float SMALL_COPY_WEIGHT = 0.59F; /* L1 serves some */
constexpr float SHARED_READ = 0.0011F;     /* for each block that reads the same few lines of the small operand */

constexpr float WARP = 0.029F, WARP_PER_RUN = 0.019F; /* what a warp takes from its multiprocessor, beside its steps */
constexpr float FINISH_RUN = 0.08F, FINISH_K_WARP = 0.024F, UNALIGNED_RUN_WEIGHT = 4.5F;
constexpr float DECORATED_RUN_WEIGHT = 4; /* not raced: its loops are like those of an unaligned run */

/* What a multiprocessor spends on copying the 2 KiB of a warp's step, from lines of this alignment. */
float copy_time(int align)
{
    return align >= 128 ? 0.027F : align >= 32 ? 0.035F : align >= 16 ? 0.049F : align >= 4 ? 0.09F : 0.118F;
}

/* What it spends on multiplying that step by one element of the short side. */
float product_time(gemmux_type type, int sm)
{
    switch (type) {
    case GEMMUX_F32:
        return 0.0046F;
    case GEMMUX_F64:
        return sm == 80 || sm == 90 || sm == 100 ? 0.0015F : 0.07F;
    case GEMMUX_E4M3:
    case GEMMUX_E5M2:
        return sm >= 90 ? 0.0011F : 0.004F;
    default:
        return 0.00046F;
    }
}

/* The largest power of two, up to 128, that divides the distances between lines, if those start at whole chunks. */
int line_align(const Shape &shape, const Shape::Input &input, int64_t further_distance)
{
    const int64_t distances = gemmux_operand_ld(input.operand) * shape.size | further_distance | 128;
    const bool one_line = (input.k_major ? input.extent : shape.k) == 1;
    return input.align < CHUNK ? input.align : one_line ? 128 : int(distances & -distances);
}

/* Rounds up. Quicker than ceilf, which is a call on a plain x86-64. */
float whole(float count)
{
    const float down = float(int64_t(count));
    return down < count ? down + 1 : down;
}

/* Close to the largest of the three, and more where another comes near it. */
float slowest(float first, float second, float third)
{
    const auto fourth_power = [](double x) { return x * x * (x * x); };
    return float(sqrt(sqrt(fourth_power(first) + fourth_power(second) + fourth_power(third))));
}

/* The work of the busiest multiprocessor. */
struct Load {
    float x, y, k_bytes, tiles; /* of one matrix */
    float blocks, resident, waves;
    float rows, warps, laps; /* of a block */
    float runs;              /* that a thread finishes, by their weight */

    Load(const gemmux_device &device, const Shape &shape, const Schedule &schedule, int shared_bytes)
        : x(float(shape.large.extent)), y(float(shape.small.extent)), k_bytes(float(shape.k * shape.size))
    {
        const int block_bytes = shared_bytes + STATIC_SHARED_BYTES + RESERVED_BYTES;
        const float splits = float(schedule.splits());
        tiles = whole(x / float(schedule.rows));
        blocks = whole(tiles * float(shape.batches) * splits / float(usable_processors(device, schedule.cluster)));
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

/* All that nothing else overlaps. */
float overhead(const gemmux_device &device, const Shape &shape, const Schedule &schedule, const Load &load)
{
    const float late = device.sm >= 90 ? 0 : LATE_START, small_bytes = load.k_bytes * load.y;
    const float sums = load.x * load.y * float(shape.batches) * float(schedule.parts * shape.sum_size);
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
    return cluster <= 2 ? device.processors : std::max(device.processors * 10 / 11 / cluster, 1) * cluster;
}

float estimate(const gemmux_query &query, const Shape &shape, const Schedule &schedule, int shared_bytes)
{
    const gemmux_device &device = *query.device;
    const Load load(device, shape, schedule, shared_bytes);
    const int large_align = line_align(shape, shape.large, shape.large.k_major ? 0 : schedule.rows * shape.size);
    const int small_align = line_align(shape, shape.small, 0), align = std::min(large_align, small_align);

    const float product = product_time(query.problem->a.type, device.sm) * float(shape.variant->width);
    const float copies = copy_time(large_align) * load.rows + SMALL_COPY_WEIGHT * copy_time(small_align) * load.y;
    const float step = copies / float(schedule.rows) + product;
    const float narrow_lap = align >= CHUNK ? 0 : align >= 4 ? WORD_LAP : HALF_LAP;
    const float lap = LAP + narrow_lap + LAP_PER_PRODUCT * product + LAP_PER_STEP * load.warps * step;
    const float finish = FINISH_RUN * load.runs + FINISH_K_WARP * float(schedule.k_warps) +
                         (schedule.cluster > 1 ? CLUSTER + CLUSTER_PER_BLOCK * float(schedule.cluster) : 0);

    const float slowdown = FITTED_GHZ / float(device.clock_ghz);
    const float path = load.blocks * load.warps * (load.laps * step + WARP + WARP_PER_RUN * load.runs);
    const float chain = load.waves * whole(load.laps) * std::max(lap, LATENCY / float(schedule.stages)) +
                        (load.waves - 1) * (NEXT_WAVE + finish);
    const float memory = memory_time(query, shape, schedule, load, large_align);
    return slowest(memory, slowdown * path, slowdown * chain) + slowdown * finish +
           overhead(device, shape, schedule, load);
}

} // namespace skinny
