#include "plugins/skinny/schedule.cuh"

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

int stage_bytes(const Shape &shape, const Schedule &schedule)
{
    return panel_bytes(shape, shape.large, schedule.rows, schedule.k_warps) +
           panel_bytes(shape, shape.small, shape.variant->width, schedule.k_warps);
}

/* A tile's sums, by D's rows and columns. */
struct SumsSize {
    int column_stride, warp_stride, column_runs, runs, share;

    SumsSize(const Shape &shape, const Schedule &schedule)
    {
        const int width = shape.variant->width, x = int(std::min<int64_t>(schedule.rows, shape.large.extent));
        const int y = int(shape.small.extent);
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
    return std::max(schedule.stages * stage_bytes(shape, schedule),
                    schedule.k_warps * sums.warp_stride * shape.sum_size);
}

Panel panel_of(const Shape &shape, const Shape::Input &input, int across, int depth, int offset)
{
    const gemmux_operand &operand = *input.operand;
    const int used = int(std::min<int64_t>(across, input.extent));
    Panel panel = {};
    panel.series = series_of(operand.batch_stride, operand.type, operand.flags);
    panel.ld = gemmux_operand_ld(&operand) * shape.size;
    panel.quarter = ceil_div(input.k_major ? used : depth, PIECE_LINES);
    panel.quarter_k = input.k_major ? 0 : panel.quarter;
    panel.hop = panel.quarter * panel.ld;
    panel.leap = depth * (input.k_major ? shape.size : panel.ld) - (PIECE_LINES - 1) * panel.hop;
    panel.extent = int(input.extent);
    panel.align = input.align;
    panel.line_chunks = Divisor::of(ceil_div((input.k_major ? depth : used) * shape.size, CHUNK));
    panel.offset = offset;
    panel.log_span = log_span(shape, input, across);
    panel.box_bytes = (input.k_major ? across : depth) << panel.log_span;
    panel.swizzle_shift = std::max(panel.log_span + shape.variant->log_swizzle_lines, LOG_BOX_SPAN) - log2_up(CHUNK);
    panel.type = operand.type;
    panel.k_major = input.k_major;
    panel.whole_chunks = input.align == CHUNK && (input.k_major ? shape.k : input.extent) * shape.size % CHUNK == 0;
    return panel;
}

} // namespace

Shape::Shape(const gemmux_problem &problem, bool x_is_m)
    : k(problem.k), batches(gemmux_problem_batches(&problem)), size(gemmux_type_size(problem.a.type)),
      sum_size(std::max(size, 4)), output_size(gemmux_type_size(problem.d.type)), x_is_m(x_is_m)
{
    runs_aligned = gemmux_operand_align(&problem.d) >= std::min(RUN * output_size, GEMMUX_MAX_ALIGN);
    plain = !(problem.features & (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES)) &&
            problem.activation == GEMMUX_NO_ACTIVATION;
    const Input a = { &problem.a, problem.m, gemmux_operand_align(&problem.a),
                      bool(gemmux_operand_is_transposed(&problem.a)) };
    const Input b = { &problem.b, problem.n, gemmux_operand_align(&problem.b),
                      !gemmux_operand_is_transposed(&problem.b) };
    large = x_is_m ? a : b;
    small = x_is_m ? b : a;
    variant = find_variant(problem.a.type, small.extent);
}

int shared_bytes(const Shape &shape, const Schedule &schedule)
{
    const SumsSize sums(shape, schedule);
    const int inbox = schedule.cluster > 1 ? schedule.cluster * sums.share * RUN * shape.sum_size : 0;
    return inbox_offset(shape, schedule, sums) + inbox;
}

int64_t count_blocks(const Shape &shape, const Schedule &schedule)
{
    return ceil_div(shape.large.extent, schedule.rows) * shape.batches * schedule.splits();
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
    params.large = panel_of(shape, shape.large, schedule.rows, params.depth, 0);
    params.small = panel_of(shape, shape.small, shape.variant->width, params.depth,
                            panel_bytes(shape, shape.large, schedule.rows, schedule.k_warps));
    params.cluster = Divisor::of(schedule.cluster);
    params.tiles = Divisor::of(ceil_div(shape.large.extent, schedule.rows));
    params.parts = Divisor::of(schedule.parts);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES - 1; mode++)
        params.batch[mode] = Divisor::of(problem.batch[mode]);
    params.x_warps = Divisor::of(schedule.rows / WARP_ROWS);
    params.k_warps = schedule.k_warps;
    params.rows = schedule.rows;
    params.k = int(shape.k);
    params.block_k = int(round_up(ceil_div(shape.k, schedule.splits()), STEP_BYTES / shape.size));
    params.stages = schedule.stages;
    params.stage_bytes = stage_bytes(shape, schedule);
    params.last_stage = (schedule.stages - 1) * params.stage_bytes;
    params.whole_chunks = params.large.whole_chunks && params.small.whole_chunks;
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
