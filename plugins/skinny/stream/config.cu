#include "plugins/skinny/stream/config.cuh"

#include "plugins/common/launch.cuh"

namespace skinny
{
namespace
{

constexpr int LOG_BOX_SPAN = 7; /* the 128 bytes that cover all banks */

int log_span(const Shape &shape, const Shape::Input &input, int across)
{
    return input.k_major ? LOG_BOX_SPAN : std::min(log2_up(across * shape.size), LOG_BOX_SPAN);
}

/* `across` is the room that it has along x or y. */
int panel_bytes(const Shape &shape, const Shape::Input &input, int across, int k_warps)
{
    const int span = 1 << log_span(shape, input, across);
    if (input.k_major)
        return across * k_warps * STEP_BYTES;
    return round_up(across * shape.size, span) * k_warps * (STEP_BYTES / shape.size);
}

/* The lines of an input that a block copies in each stage, and the room that they take. */
struct Lines {
    int quarter, span; /* as in Panel */
    int bytes;         /* of the panel */
    int staged_bytes;  /* in a stage: the panel, or the lines that are still to be shifted into it */
    int shifted_bytes; /* beside the ring */

    Lines(const Shape &shape, const Shape::Input &input, int across, int tile, int k_warps)
    {
        const int used = int(std::min<int64_t>(tile, input.extent)), depth = k_warps * STEP_BYTES / shape.size;
        quarter = ceil_div(input.k_major ? used : depth, PIECE_LINES);
        span = round_up((input.k_major ? depth : used) * shape.size, CHUNK);
        bytes = panel_bytes(shape, input, across, k_warps);
        staged_bytes = input.whole_chunks ? bytes : round_up(PIECE_LINES * quarter * (span + CHUNK), STEP_BYTES);
        shifted_bytes = input.whole_chunks ? 0 : bytes;
    }
};

/* The stages, and behind them the panels that are shifted together. */
struct Ring {
    Lines large, small;
    int stage_bytes, end_of_stages, bytes;

    Ring(const Shape &shape, const Schedule &schedule)
        : large(shape, shape.large, schedule.rows, schedule.rows, schedule.k_warps),
          small(shape, shape.small, shape.variant->width, shape.strip, schedule.k_warps),
          stage_bytes(large.staged_bytes + small.staged_bytes), end_of_stages(schedule.stages * stage_bytes),
          bytes(end_of_stages + large.shifted_bytes + small.shifted_bytes)
    {
    }
};

/* A tile's sums, by D's rows and columns. */
struct SumsSize {
    int column_stride, warp_stride, column_runs, runs, share;

    SumsSize(const Shape &shape, const Schedule &schedule)
    {
        const int width = shape.variant->width, x = int(std::min<int64_t>(schedule.rows, shape.large.extent));
        const int y = shape.strip;
        column_stride = (shape.x_is_m ? schedule.rows : width) + RUN; /* padded against bank conflicts */
        warp_stride = column_stride * (shape.x_is_m ? width : schedule.rows);
        column_runs = ceil_div(shape.x_is_m ? x : y, RUN);
        runs = column_runs * (shape.x_is_m ? y : x);
        share = ceil_div(runs, schedule.cluster);
    }
};

/* The warps' sums take the place of the stages. The inbox cannot, since other blocks may finish sooner. */
int inbox_offset(const Shape &shape, const Schedule &schedule, const SumsSize &sums)
{
    return std::max(Ring(shape, schedule).bytes, schedule.k_warps * sums.warp_stride * shape.sum_size);
}

/* The lines lie at `staged_offset` in a stage, and are shifted to `shifted_offset` if they need to be. */
Panel panel_of(const Shape &shape, const Shape::Input &input, const Lines &lines, int across, int depth,
               int staged_offset, int shifted_offset)
{
    const gemmux_operand &operand = *input.operand;
    Panel panel = {};
    panel.series = series_of(operand.batch_stride, operand.type, operand.flags);
    panel.ld = gemmux_operand_ld(&operand) * shape.size;
    panel.quarter = lines.quarter;
    panel.quarter_k = input.k_major ? 0 : panel.quarter;
    panel.hop = panel.quarter * panel.ld;
    panel.leap = depth * (input.k_major ? shape.size : panel.ld) - (PIECE_LINES - 1) * panel.hop;
    panel.extent = int(input.extent);
    panel.line_chunks = Divisor::of(lines.span / CHUNK);
    panel.offset = input.whole_chunks ? staged_offset : shifted_offset;
    panel.log_span = log_span(shape, input, across);
    panel.box_bytes = (input.k_major ? across : depth) << panel.log_span;
    panel.swizzle_shift = std::max(panel.log_span + shape.variant->log_swizzle_lines, LOG_BOX_SPAN) - log2_up(CHUNK);
    panel.type = operand.type;
    panel.k_major = input.k_major;
    panel.whole_chunks = input.whole_chunks;
    panel.span = lines.span;
    panel.raw_offset = staged_offset;
    panel.raw_hop = lines.quarter * (lines.span + CHUNK);
    panel.matrix_bytes = ((input.k_major ? input.extent : shape.k) - 1) * panel.ld +
                         (input.k_major ? shape.k : input.extent) * shape.size;
    return panel;
}

} // namespace

Shape::Shape(const gemmux_problem &problem, bool x_is_m)
    : type(problem.a.type), math(problem.math), k(problem.k), batches(gemmux_problem_batches(&problem)),
      size(gemmux_type_size(problem.a.type)), sum_size(std::max(size, 4)),
      output_size(gemmux_type_size(problem.d.type)), x_is_m(x_is_m)
{
    runs_aligned = gemmux_operand_align(&problem.d) >= std::min(RUN * output_size, GEMMUX_MAX_ALIGN);
    plain = !(problem.features & (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES)) &&
            problem.activation == GEMMUX_NO_ACTIVATION;
    const auto input_of = [&](const gemmux_operand &operand, int64_t extent, bool k_major) {
        const int align = gemmux_operand_align(&operand);
        return Input{ &operand, extent, align, k_major, align == CHUNK && (k_major ? k : extent) * size % CHUNK == 0 };
    };
    const Input a = input_of(problem.a, problem.m, gemmux_operand_is_transposed(&problem.a));
    const Input b = input_of(problem.b, problem.n, !gemmux_operand_is_transposed(&problem.b));
    large = x_is_m ? a : b;
    small = x_is_m ? b : a;
    cut_into_strips(widest_variant(size));
}

void Shape::cut_into_strips(int widest)
{
    strips = ceil_div(small.extent, widest);
    strip = int(strips == 1 ? small.extent : round_up(ceil_div(small.extent, strips), 8));
    variant = find_variant(type, math, strip);
}

int shared_bytes(const Shape &shape, const Schedule &schedule)
{
    const SumsSize sums(shape, schedule);
    const int inbox = schedule.cluster > 1 ? schedule.cluster * sums.share * RUN * shape.sum_size : 0;
    return inbox_offset(shape, schedule, sums) + inbox;
}

int64_t count_blocks(const Shape &shape, const Schedule &schedule)
{
    return ceil_div(shape.large.extent, schedule.rows) * shape.strips * shape.batches * schedule.splits();
}

Series series_of(const int64_t (&strides)[GEMMUX_BATCH_MODES], gemmux_type type, uint32_t flags)
{
    Series series = { nullptr, {}, bool(flags & GEMMUX_POINTER_ARRAY) };
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        series.stride[mode] = strides[mode] * (series.holds_pointers ? int(sizeof(void *)) : gemmux_type_size(type));
    return series;
}

Params lay_out(const gemmux_problem &problem, const Shape &shape, const Schedule &schedule)
{
    Params params = {};
    params.depth = schedule.k_warps * STEP_BYTES / shape.size;
    const Ring ring(shape, schedule);
    params.large = panel_of(shape, shape.large, ring.large, schedule.rows, params.depth, 0, ring.end_of_stages);
    params.small = panel_of(shape, shape.small, ring.small, shape.variant->width, params.depth, ring.large.staged_bytes,
                            ring.end_of_stages + ring.large.shifted_bytes);
    params.cluster = Divisor::of(schedule.cluster);
    params.strips = Divisor::of(shape.strips);
    params.tiles = Divisor::of(ceil_div(shape.large.extent, schedule.rows));
    params.parts = Divisor::of(schedule.parts);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES - 1; mode++)
        params.batch[mode] = Divisor::of(problem.batch[mode]);
    params.x_warps = Divisor::of(schedule.rows / WARP_ROWS);
    params.k_warps = schedule.k_warps;
    params.rows = schedule.rows;
    params.strip = shape.strip;
    params.k = int(shape.k);
    params.block_k = int(round_up(ceil_div(shape.k, schedule.splits()), STEP_BYTES / shape.size));
    params.stages = schedule.stages;
    params.stage_bytes = ring.stage_bytes;
    params.last_stage = (schedule.stages - 1) * params.stage_bytes;
    params.whole_chunks = !shape.shifts();
    params.x_is_m = shape.x_is_m;
    params.indirect = problem.features & (GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_POINTER_ARRAYS);

    const SumsSize sums(shape, schedule);
    params.sums = { shape.x_is_m ? 1 : sums.column_stride,
                    shape.x_is_m ? sums.column_stride : 1,
                    sums.column_stride,
                    sums.warp_stride,
                    Divisor::of(sums.column_runs),
                    sums.runs,
                    Divisor::of(sums.share),
                    inbox_offset(shape, schedule, sums) };
    return params;
}

} // namespace skinny
