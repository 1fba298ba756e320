#include "plugins/skinny/stream/config.cuh"

#include "plugins/common/launch.cuh"

namespace skinny
{
namespace
{

constexpr int LOG_BOX_SPAN = 7; /* the 128 bytes that cover all banks */

int log_span(const Geometry &geometry, const Geometry::Input &input, int across)
{
    return input.k_major ? LOG_BOX_SPAN : std::min(log2_up(across * geometry.size), LOG_BOX_SPAN);
}

/* `across` is the room that it has along x or y. */
int panel_bytes(const Geometry &geometry, const Geometry::Input &input, int across, int k_warps)
{
    const int span = 1 << log_span(geometry, input, across);
    if (input.k_major)
        return across * k_warps * STEP_BYTES;
    return round_up(across * geometry.size, span) * k_warps * (STEP_BYTES / geometry.size);
}

/* The lines of an input that a block copies in each stage, and the room that they take. */
struct Lines {
    int quarter, span; /* as in Panel */
    int bytes;         /* of the panel */
    int staged_bytes;  /* in a stage: the panel, or the lines that are still to be shifted into it */
    int shifted_bytes; /* beside the ring */

    Lines(const Geometry &geometry, const Geometry::Input &input, int across, int tile, int k_warps)
    {
        const int used = int(std::min<int64_t>(tile, input.extent)), depth = k_warps * STEP_BYTES / geometry.size;
        quarter = ceil_div(input.k_major ? used : depth, PIECE_LINES);
        span = round_up((input.k_major ? depth : used) * geometry.size, CHUNK);
        bytes = panel_bytes(geometry, input, across, k_warps);
        staged_bytes = input.whole_chunks ? bytes : round_up(PIECE_LINES * quarter * (span + CHUNK), STEP_BYTES);
        shifted_bytes = input.whole_chunks ? 0 : bytes;
    }
};

/* The stages, and behind them the panels that are shifted together. */
struct Ring {
    Lines large, small;
    int stage_bytes, end_of_stages, bytes;

    Ring(const Geometry &geometry, const Config &config)
        : large(geometry, geometry.large, config.rows, config.rows, config.k_warps),
          small(geometry, geometry.small, geometry.variant->width, geometry.strip, config.k_warps),
          stage_bytes(large.staged_bytes + small.staged_bytes), end_of_stages(config.stages * stage_bytes),
          bytes(end_of_stages + large.shifted_bytes + small.shifted_bytes)
    {
    }
};

/* A tile's accumulators, by D's rows and columns. */
struct AccumulatorSize {
    int column_stride, warp_stride, column_runs, runs, share;

    AccumulatorSize(const Geometry &geometry, const Config &config)
    {
        const int width = geometry.variant->width, x = int(std::min<int64_t>(config.rows, geometry.large.extent));
        const int y = geometry.strip;
        column_stride = (geometry.x_is_m ? config.rows : width) + RUN; /* padded against bank conflicts */
        warp_stride = column_stride * (geometry.x_is_m ? width : config.rows);
        column_runs = ceil_div(geometry.x_is_m ? x : y, RUN);
        runs = column_runs * (geometry.x_is_m ? y : x);
        share = ceil_div(runs, config.cluster);
    }
};

/* The warps' accumulators take the place of the stages. The inbox cannot, since other blocks may finish sooner. */
int inbox_offset(const Geometry &geometry, const Config &config, const AccumulatorSize &acc)
{
    return std::max(Ring(geometry, config).bytes, config.k_warps * acc.warp_stride * geometry.accumulator_size);
}

/* The lines lie at `staged_offset` in a stage, and are shifted to `shifted_offset` if they need to be. */
Panel panel_of(const Geometry &geometry, const Geometry::Input &input, const Lines &lines, int across, int depth,
               int staged_offset, int shifted_offset)
{
    const gemmux_operand &operand = *input.operand;
    Panel panel = {};
    panel.series = series_of(operand.batch_stride, operand.type, operand.flags);
    panel.ld = gemmux_operand_ld(&operand) * geometry.size;
    panel.quarter = lines.quarter;
    panel.quarter_k = input.k_major ? 0 : panel.quarter;
    panel.hop = panel.quarter * panel.ld;
    panel.leap = depth * (input.k_major ? geometry.size : panel.ld) - (PIECE_LINES - 1) * panel.hop;
    panel.extent = int(input.extent);
    panel.line_chunks = Divisor::of(lines.span / CHUNK);
    panel.offset = input.whole_chunks ? staged_offset : shifted_offset;
    panel.log_span = log_span(geometry, input, across);
    panel.box_bytes = (input.k_major ? across : depth) << panel.log_span;
    panel.swizzle_shift = std::max(panel.log_span + geometry.variant->log_swizzle_lines, LOG_BOX_SPAN) - log2_up(CHUNK);
    panel.type = operand.type;
    panel.k_major = input.k_major;
    panel.whole_chunks = input.whole_chunks;
    panel.span = lines.span;
    panel.raw_offset = staged_offset;
    panel.raw_hop = lines.quarter * (lines.span + CHUNK);
    panel.matrix_bytes = ((input.k_major ? input.extent : geometry.k) - 1) * panel.ld +
                         (input.k_major ? geometry.k : input.extent) * geometry.size;
    return panel;
}

} // namespace

Geometry::Geometry(const gemmux_problem &problem, bool x_is_m)
    : type(problem.a.type), math(problem.math), k(problem.k), batches(gemmux_problem_batches(&problem)),
      size(gemmux_type_size(problem.a.type)), accumulator_size(std::max(size, 4)),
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

void Geometry::cut_into_strips(int widest)
{
    strips = ceil_div(small.extent, widest);
    strip = int(strips == 1 ? small.extent : round_up(ceil_div(small.extent, strips), 8));
    variant = find_variant(type, math, strip);
}

int shared_bytes(const Geometry &geometry, const Config &config)
{
    const AccumulatorSize acc(geometry, config);
    const int inbox = config.cluster > 1 ? config.cluster * acc.share * RUN * geometry.accumulator_size : 0;
    return inbox_offset(geometry, config, acc) + inbox;
}

int64_t count_blocks(const Geometry &geometry, const Config &config)
{
    return ceil_div(geometry.large.extent, config.rows) * geometry.strips * geometry.batches * config.k_shares();
}

Series series_of(const int64_t (&strides)[GEMMUX_BATCH_MODES], gemmux_type type, uint32_t flags)
{
    Series series = { nullptr, {}, bool(flags & GEMMUX_POINTER_ARRAY) };
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        series.stride[mode] = strides[mode] * (series.holds_pointers ? int(sizeof(void *)) : gemmux_type_size(type));
    return series;
}

Params lay_out(const gemmux_problem &problem, const Geometry &geometry, const Config &config)
{
    Params params = {};
    params.depth = config.k_warps * STEP_BYTES / geometry.size;
    const Ring ring(geometry, config);
    params.large = panel_of(geometry, geometry.large, ring.large, config.rows, params.depth, 0, ring.end_of_stages);
    params.small = panel_of(geometry, geometry.small, ring.small, geometry.variant->width, params.depth,
                            ring.large.staged_bytes, ring.end_of_stages + ring.large.shifted_bytes);
    params.cluster = Divisor::of(config.cluster);
    params.strips = Divisor::of(geometry.strips);
    params.tiles = Divisor::of(ceil_div(geometry.large.extent, config.rows));
    params.splits = Divisor::of(config.splits);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES - 1; mode++)
        params.batch[mode] = Divisor::of(problem.batch[mode]);
    params.x_warps = Divisor::of(config.rows / WARP_ROWS);
    params.k_warps = config.k_warps;
    params.rows = config.rows;
    params.strip = geometry.strip;
    params.k = int(geometry.k);
    params.block_k = int(round_up(ceil_div(geometry.k, config.k_shares()), STEP_BYTES / geometry.size));
    params.stages = config.stages;
    params.stage_bytes = ring.stage_bytes;
    params.last_stage = (config.stages - 1) * params.stage_bytes;
    params.whole_chunks = !geometry.shifts();
    params.x_is_m = geometry.x_is_m;
    params.indirect = problem.features & (GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_POINTER_ARRAYS);

    const AccumulatorSize acc(geometry, config);
    params.acc = { geometry.x_is_m ? 1 : acc.column_stride,
                   geometry.x_is_m ? acc.column_stride : 1,
                   acc.column_stride,
                   acc.warp_stride,
                   Divisor::of(acc.column_runs),
                   acc.runs,
                   Divisor::of(acc.share),
                   inbox_offset(geometry, config, acc) };
    return params;
}

} // namespace skinny
