/* The cost model of the Hopper kernel. */
#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/hopper/host/fitted.cuh"
#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/soft_max.cuh"

#include <math.h>

namespace hopper
{
namespace
{

const HopperCosts &costs = hopper_costs;

constexpr double MACS_PER_CYCLE = 2048; /* of 16-bit values; a step takes as long in any type */

double start_us(double blocks, int cluster, int processors)
{
    return (2 * blocks > processors) * costs.crowded_us + (cluster > 1) * costs.cluster_us;
}

double waves_of(double blocks, int cluster, int processors)
{
    return ceil(blocks / usable_processors(processors, cluster));
}

bool varies_along_y(const Variant &variant, const gemmux_problem &problem)
{
    const gemmux_axis y = variant.swapped ? GEMMUX_PER_ROW : GEMMUX_PER_COLUMN;
    return problem.bias.axis == y || problem.scale_a.axis == y || problem.scale_b.axis == y;
}

} // namespace

Model::Input::Input(const gemmux_operand &operand, int64_t length, int64_t tiles, int rows, int planes, bool mn_major)
    : extent(double(length)), boxes(mn_major ? rows * gemmux_type_size(operand.type) / mn_major_span(rows) : 1)
{
    const int64_t pitch = gemmux_operand_ld(&operand) * gemmux_type_size(operand.type);
    has_short_lines = mn_major && pitch <= 32;
    const double inside = extent / double(tiles);
    const bool narrow = mn_major && mn_major_span(rows) < STEP_BYTES;
    const double row_cost = (pitch % 128 == 0  ? 1
                             : pitch % 32 == 0 ? costs.aligned_to_32
                                               : costs.aligned_to_16) *
                            (narrow ? costs.narrow_boxes : 1);
    for (const int side : { 1, 2, 4 }) {
        clusters[side / 2] = double(ceil_div(tiles, side));
        rereads[side / 2] = 1 + costs.reread * (1 - 1 / clusters[side / 2]);
        l2_rows[side / 2] = planes * inside * row_cost / side;
        port_cycles[side / 2] = planes * (rows * (costs.row + (side > 1) * costs.multicast_row) +
                                          costs.row_past_edge * (rows - inside) / side);
    }
}

Model::Model(const Variant &variant, const gemmux_query &query, const Tiling &tiling, int stages)
    : x(variant.for_x(query.problem->a, query.problem->b), variant.for_x(query.problem->m, query.problem->n), tiling.x,
        variant.shape.rows(), variant.shape.planes, variant.x_is_mn_major(*query.problem)),
      y(variant.for_y(query.problem->a, query.problem->b), variant.for_y(query.problem->m, query.problem->n), tiling.y,
        variant.shape.columns, variant.shape.planes, variant.y_is_mn_major(*query.problem)),
      processors(query.device->processors), is_small(variant.shape.rows() + variant.shape.columns <= 256),
      batches(double(tiling.batches)), tiles(batches * x.clusters[0] * y.clusters[0]), steps(double(tiling.steps))
{
    const gemmux_problem &problem = *query.problem;
    const TileShape &shape = variant.shape;
    const double planes = shape.planes, area = planes * shape.rows() * shape.columns;
    const double in_size = gemmux_type_size(problem.a.type), out_size = gemmux_type_size(problem.d.type);
    const double outputs = planes * batches * x.extent * y.extent, us_per_byte = 1e-3 / query.device->memory_gb_per_s;
    const bool adds_c = problem.beta != GEMMUX_BETA_ZERO;
    const bool promotes = in_size == 1 && problem.a.type != GEMMUX_I8 && problem.math != GEMMUX_MATH_FAST_ACCUM;
    const bool in_halves = promotes && shape.columns == 256;

    cycle_us = 1e-3 / (query.device->clock_ghz * costs.clock_share);
    per_resident = 1.0 / blocks_per_processor(shape, stages);
    mma = planes * area * MN_MAJOR_DEPTH / MACS_PER_CYCLE * (in_halves ? costs.promoted_in_halves : 1);
    energy = mma * costs.power_cycle * (promotes ? costs.power_promotion : 1);
    latency = per_resident / (stages - 1);
    issue = (costs.issue + costs.issue_box * planes * std::max(x.boxes, y.boxes)) * per_resident;
    const double sectors = problem.d.col_stride * gemmux_type_size(problem.d.type) % 32 == 16 ? costs.half_sectors : 1;
    const double without_tma = tma_can_reach(problem.d)     ? sectors
                               : shape.groups > STORE_WARPS ? costs.without_tma_shared
                               : shape.groups < STORE_WARPS ? costs.without_tma_alone
                                                            : costs.without_tma;
    store = area * out_size * std::max<double>(without_tma, varies_along_y(variant, problem) ? costs.gathering : 1) *
            (adds_c ? costs.with_c : 1) * (1 / costs.stored_bytes_per_cycle);
    partial_store = area * (4 / costs.stored_bytes_per_cycle);
    exchange = area * (4 / costs.exchanged_bytes_per_cycle);
    read_us = planes * batches * double(problem.k) * in_size * us_per_byte * (1 / costs.read_share);
    write_us = outputs * out_size * sectors * us_per_byte * (1 / costs.write_share) *
                   (shape.groups > STORE_WARPS ? costs.shared_store_warp : 1) +
               adds_c * outputs * out_size * us_per_byte * (1 / costs.c_share);
    reduce_us = outputs * (4 / (1e6 * costs.reduce_mb_per_us));

    const double port = std::min(x.port_cycles[0], x.port_cycles[1]) + std::min(y.port_cycles[0], y.port_cycles[1]);
    least_step = soft_max<4>(mma, port, costs.latency * latency, issue);
    least_flows = sum_of_powers<4>(power_us(tiles, x.l2_rows[1] + y.l2_rows[1]), memory_us(1, 1));
}

double Model::power_us(double all_tiles, double l2_rows) const
{
    return all_tiles * steps * (energy + l2_rows * costs.power_row) * cycle_us / processors;
}

double Model::memory_us(int along_x, int along_y) const
{
    return (x.extent * y.rereads[along_y] + y.extent * x.rereads[along_x]) * read_us + write_us;
}

double Model::Share::busy_us(double waves, double step) const
{
    return (waves * (steps * step + tile_cycles) + (waves - 1) * exchange_cycles) * cycle_us;
}

Model::Share Model::share_of(int cluster_k, int splits) const
{
    const double per_way = 1.0 / cluster_k, own_store = (splits > 1 ? partial_store : store) * per_way;
    const double own_exchange = cluster_k > 1 ? costs.exchange + exchange * (1 - per_way) : 0;
    return { ceil(steps / (double(cluster_k) * splits)),
             costs.tile * per_resident + own_store * costs.store_between_tiles * (1 + per_resident) / 2, own_exchange,
             costs.launch_us + (own_exchange + own_store) * cycle_us +
                 (splits > 1 ? costs.reduce_us + reduce_us * splits : 0),
             cycle_us };
}

bool Model::may_beat(int cluster_k, double to_beat) const
{
    const Share share = share_of(cluster_k, 1);
    const double blocks = tiles * cluster_k;
    const double left_us = to_beat - share.fixed_us - start_us(blocks, cluster_k, processors);
    return left_us > 0 &&
           sum_of_powers<4>(left_us) >
               sum_of_powers<4>(share.busy_us(waves_of(blocks, cluster_k, processors), least_step)) + least_flows;
}

bool Model::may_beat_by_split_k(double to_beat) const
{
    const double left_us = to_beat - (costs.launch_us + partial_store * cycle_us + costs.reduce_us + 2 * reduce_us);
    return left_us > 0 && sum_of_powers<4>(left_us) >
                              sum_of_powers<4>(tiles * steps / processors * least_step * cycle_us) + least_flows;
}

double Model::estimate(const Choice &choice, double to_beat) const
{
    const int along_x = choice.cluster_x / 2, along_y = choice.cluster_y / 2,
              multicast = choice.cluster_x * choice.cluster_y;
    const Share share = share_of(choice.cluster_k, choice.splits);
    const double ways = choice.cluster_k;
    const double all_tiles = x.clusters[along_x] * y.clusters[along_y] * batches * multicast,
                 blocks = all_tiles * ways * choice.splits;
    const double waves = waves_of(blocks, choice.cluster(), processors);
    const double fixed_us = share.fixed_us + start_us(blocks, choice.cluster(), processors);
    const double port = x.port_cycles[along_y] + y.port_cycles[along_x];
    if (fixed_us + share.busy_us(waves, std::max(mma, port)) >= to_beat)
        return to_beat;

    const double l2_rows = x.l2_rows[along_y] + y.l2_rows[along_x];
    const double step =
        (is_small && along_y > along_x ? costs.sharing_x_alone : 1) *
        soft_max<4>(mma, port,
                    blocks / waves * l2_rows * (1 / costs.l2_rows_per_cycle) * (1 + costs.l2_split_loss * (ways - 1)),
                    (costs.latency + (multicast > 1) * costs.multicast_latency) * latency, issue);
    return fixed_us +
           soft_max<4>(share.busy_us(waves, step), power_us(all_tiles, l2_rows), memory_us(along_x, along_y)) *
               (x.has_short_lines || y.has_short_lines ? costs.short_lines : 1);
}

} // namespace hopper
