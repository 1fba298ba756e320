/* The cost model of the Hopper kernels. Its constants are fitted to races on an H100 over a few hundred problems, most
 * of them random, so as to rank the choices for each problem first, and to predict their times second. */
#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/hopper/host/tensor_map.cuh"

#include <math.h>

namespace hopper
{
namespace
{

constexpr double LAUNCH_US = 1.34;
constexpr double CROWDED_US = 0.685; /* with over half of the GPU taken, PDL finds no room for the next launch */
constexpr double CLUSTER_US = 0.108;
constexpr double REDUCE_US = 1.96, REDUCE_BYTES_PER_US = 2.01e6;
constexpr double CYCLE_US = 1.0 / 1720;

/* The cycles of a step, by what may bound it. */
constexpr double MACS_PER_CYCLE = 2048;     /* of 16-bit values; a step takes as long in any type */
constexpr double PROMOTED_IN_HALVES = 1.08; /* FP8 promotion on the widest tile */
constexpr double SHARING_X_ALONE = 1.1;     /* small tiles lose by it */
constexpr double LATENCY = 860, MULTICAST_LATENCY = 107;
constexpr double ISSUE = 108, ISSUE_BOX = 64.2;
constexpr double ROW = 1.27, MULTICAST_ROW = 0.452, ROW_PAST_EDGE = 6.32;
constexpr double L2_ROWS_PER_CYCLE = 63.5, L2_SPLIT_LOSS = 0.239;
constexpr double ALIGNED_TO_32 = 1.72, ALIGNED_TO_16 = 2.46, NARROW_BOXES = 1.69; /* what such a row costs L2 */

/* All blocks wait for the same few lines of L2 where an MN-major input has 32 bytes or fewer for each k. */
constexpr double SHORT_LINES = 1.7;

/* The cycles of a tile's end. */
constexpr double TILE = 446, STORED_BYTES_PER_CYCLE = 60.7, STORE_BETWEEN_TILES = 2.07;
constexpr double WITHOUT_TMA = 4.5,
                 WITHOUT_TMA_SHARED = 7.5; /* an unaligned D; the same where groups share a store warp */
constexpr double HALF_SECTORS = 1.5;       /* a D whose columns start on 16 bytes, but not on 32 */
constexpr double GATHERING = 6;            /* a bias or a scale that each subtile must fetch */
constexpr double EXCHANGE = 754, EXCHANGED_BYTES_PER_CYCLE = 12;

/* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
constexpr double READ_SHARE = 0.846, WRITE_SHARE = 0.816, REREAD = 0.333;
constexpr double SHARED_STORE_WARP = 1.15; /* writes take so much longer where three groups have two store warps */

/* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of the whole GPU's time. */
constexpr double MMA_CYCLE_US = 3.79e-6, L2_ROW_US = 2.73e-6;

double fourth(double x)
{
    return x * x * (x * x);
}

/* Bounds that are close all count, since the hardware never overlaps them perfectly. */
template <class... Bounds>
double soft_max(Bounds... bounds)
{
    return sqrt(sqrt((fourth(bounds) + ...)));
}

double start_us(double blocks, int cluster, int processors)
{
    return (2 * blocks > processors) * CROWDED_US + (cluster > 1) * CLUSTER_US;
}

double waves_of(double blocks, int cluster, int processors)
{
    return ceil(blocks / std::max(usable_processors(processors, cluster), 1));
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
                             : pitch % 32 == 0 ? ALIGNED_TO_32
                                               : ALIGNED_TO_16) *
                            (narrow ? NARROW_BOXES : 1);
    for (const int side : { 1, 2, 4 }) {
        clusters[side / 2] = double(ceil_div(tiles, side));
        rereads[side / 2] = 1 + REREAD * (1 - 1 / clusters[side / 2]);
        l2_rows[side / 2] = planes * inside * row_cost / side;
        port_cycles[side / 2] =
            planes * (rows * (ROW + (side > 1) * MULTICAST_ROW) + ROW_PAST_EDGE * (rows - inside) / side);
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
    const bool in_halves =
        shape.columns == 256 && in_size == 1 && problem.a.type != GEMMUX_I8 && problem.math != GEMMUX_MATH_FAST_ACCUM;

    per_resident = 1.0 / blocks_per_processor(shape, stages);
    mma = planes * area * MN_MAJOR_DEPTH / MACS_PER_CYCLE * (in_halves ? PROMOTED_IN_HALVES : 1);
    latency = per_resident / (stages - 1);
    issue = (ISSUE + ISSUE_BOX * planes * std::max(x.boxes, y.boxes)) * per_resident;
    const double sectors = problem.d.col_stride * gemmux_type_size(problem.d.type) % 32 == 16 ? HALF_SECTORS : 1;
    const double without_tma = tma_can_reach(problem.d)     ? sectors
                               : shape.groups > STORE_WARPS ? WITHOUT_TMA_SHARED
                                                            : WITHOUT_TMA;
    store = area * out_size * std::max(without_tma, varies_along_y(variant, problem) ? GATHERING : 1) *
            (1 / STORED_BYTES_PER_CYCLE);
    partial_store = area * (4 / STORED_BYTES_PER_CYCLE);
    exchange = area * (4 / EXCHANGED_BYTES_PER_CYCLE);
    read_us = planes * batches * double(problem.k) * in_size * us_per_byte * (1 / READ_SHARE);
    write_us = outputs * out_size * sectors * us_per_byte * (1 / WRITE_SHARE) *
               (shape.groups > STORE_WARPS ? SHARED_STORE_WARP : 1);
    reduce_us = outputs * (4 / REDUCE_BYTES_PER_US);

    const double port = std::min(x.port_cycles[0], x.port_cycles[1]) + std::min(y.port_cycles[0], y.port_cycles[1]);
    least_step = soft_max(mma, port, LATENCY * latency, issue);
    least_flows = fourth(power_us(tiles, x.l2_rows[1] + y.l2_rows[1])) + fourth(memory_us(1, 1));
}

double Model::power_us(double all_tiles, double l2_rows) const
{
    return all_tiles * steps * (mma * MMA_CYCLE_US + l2_rows * L2_ROW_US);
}

double Model::memory_us(int along_x, int along_y) const
{
    return (x.extent * y.rereads[along_y] + y.extent * x.rereads[along_x]) * read_us + write_us;
}

double Model::Share::busy_us(double waves, double step) const
{
    return (waves * (steps * step + tile_cycles) + (waves - 1) * exchange_cycles) * CYCLE_US;
}

Model::Share Model::share_of(int cluster_k, int splits) const
{
    const double per_way = 1.0 / cluster_k, own_store = (splits > 1 ? partial_store : store) * per_way;
    const double own_exchange = cluster_k > 1 ? EXCHANGE + exchange * (1 - per_way) : 0;
    return { ceil(steps / (double(cluster_k) * splits)),
             TILE * per_resident + own_store * STORE_BETWEEN_TILES * (1 + per_resident) / 2, own_exchange,
             LAUNCH_US + (own_exchange + own_store) * CYCLE_US + (splits > 1 ? REDUCE_US + reduce_us * splits : 0) };
}

bool Model::may_beat(int cluster_k, double to_beat) const
{
    const Share share = share_of(cluster_k, 1);
    const double blocks = tiles * cluster_k;
    const double left_us = to_beat - share.fixed_us - start_us(blocks, cluster_k, processors);
    return left_us > 0 &&
           fourth(left_us) > fourth(share.busy_us(waves_of(blocks, cluster_k, processors), least_step)) + least_flows;
}

bool Model::may_beat_by_split_k(double to_beat) const
{
    const double left_us = to_beat - (LAUNCH_US + partial_store * CYCLE_US + REDUCE_US + 2 * reduce_us);
    return left_us > 0 && fourth(left_us) > fourth(tiles * steps / processors * least_step * CYCLE_US) + least_flows;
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
        (is_small && along_y > along_x ? SHARING_X_ALONE : 1) *
        soft_max(mma, port, blocks / waves * l2_rows * (1 / L2_ROWS_PER_CYCLE) * (1 + L2_SPLIT_LOSS * (ways - 1)),
                 (LATENCY + (multicast > 1) * MULTICAST_LATENCY) * latency, issue);
    return fixed_us + soft_max(share.busy_us(waves, step), power_us(all_tiles, l2_rows), memory_us(along_x, along_y)) *
                          (x.has_short_lines || y.has_short_lines ? SHORT_LINES : 1);
}

} // namespace hopper
