/* The cost model of the Hopper kernels. Its constants are fitted to races on an H100 over a few hundred shapes, most
 * of them random, so as to rank the choices for each shape first, and to predict their times second. */
#include "plugins/common/hopper/choice.cuh"

#include <algorithm>
#include <math.h>

namespace hopper
{
namespace
{

constexpr double LAUNCH_US = 1.40;
constexpr double CROWDED_US = 0.63; /* with over half of the GPU taken, the next launch cannot move in early */
constexpr double CLUSTER_US = 0.09;
constexpr double REDUCE_US = 2.24, REDUCE_BYTES_PER_US = 2.25e6;
constexpr double CYCLES_PER_US = 1710;

/* The cycles of a step, by what may bound it. */
constexpr double MACS_PER_CYCLE = 2048;     /* of 16-bit values; a step takes as long in any type */
constexpr double PROMOTED_IN_HALVES = 1.08; /* accurate FP8 sums on the widest tile */
constexpr double SHARING_X_ALONE = 1.043;   /* small tiles lose by it */
constexpr double LATENCY = 814, MULTICAST_LATENCY = 106;
constexpr double ISSUE = 118, ISSUE_BOX = 66;
constexpr double ROW = 1.32, MULTICAST_ROW = 0.58, ROW_PAST_EDGE = 5.01;
constexpr double L2_ROWS_PER_CYCLE = 63.4, L2_SPLIT_LOSS = 0.175;
constexpr double ALIGNED_TO_32 = 1.81, ALIGNED_TO_16 = 2.68, NARROW_BOXES = 1.77; /* what such a row costs L2 */

/* The cycles of a tile's end. */
constexpr double TILE = 404, STORED_BYTES_PER_CYCLE = 59.9, STORE_BETWEEN_TILES = 1.92;
constexpr double EXCHANGE = 786, EXCHANGED_BYTES_PER_CYCLE = 13.9;

/* Memory reaches these shares of its nominal speed. Clusters that read the same input cost a little each. */
constexpr double READ_SHARE = 0.846, WRITE_SHARE = 0.894, REREAD = 0.194;

/* The power limit: what a multiprocessor's cycle of products, and a row from L2, take of the whole GPU's time. */
constexpr double MMA_CYCLE_US = 3.57e-6, L2_ROW_US = 2.89e-6;

/* Bounds that are close all count, since the hardware never overlaps them perfectly. */
template <class... Bounds>
double soft_max(Bounds... bounds)
{
    return sqrt(sqrt(((bounds * bounds * bounds * bounds) + ...)));
}

/* A cluster lies within one processing cluster of the chip, and those differ in size. */
int usable_processors(const gemmux_device &device, int cluster)
{
    return device.processors * (cluster <= 2 ? 132 : cluster % 4 == 0 ? 120 : cluster == 3 ? 117 : 102) / 132;
}

/* X or Y, as one block loads it in each step. */
struct Input {
    double extent, clusters; /* of the whole problem, along its side */
    double l2_rows, port_cycles, boxes;

    Input(const gemmux_operand &operand, int64_t length, int64_t tiles, int rows, bool mn_major, int cluster_side,
          int sharers)
        : extent(double(length)), clusters(ceil(double(tiles) / cluster_side))
    {
        const int64_t pitch = gemmux_operand_ld(&operand) * gemmux_type_size(operand.type);
        const double inside = extent / double(tiles);
        const bool narrow = mn_major && mn_major_span(rows) < STEP_BYTES;
        l2_rows = inside / sharers *
                  (pitch % 128 == 0  ? 1
                   : pitch % 32 == 0 ? ALIGNED_TO_32
                                     : ALIGNED_TO_16) *
                  (narrow ? NARROW_BOXES : 1);
        port_cycles = rows * (ROW + (sharers > 1) * MULTICAST_ROW) + ROW_PAST_EDGE * (rows - inside) / sharers;
        boxes = mn_major ? rows * 2 / mn_major_span(rows) : 1;
    }
};

} // namespace

double estimate(const Variant &variant, const gemmux_query &query, const Tiling &tiling, const Choice &choice)
{
    const gemmux_problem &problem = *query.problem;
    const Shape &shape = variant.shape;
    const Input x(variant.for_x(problem.a, problem.b), variant.for_x(problem.m, problem.n), tiling.x, shape.rows(),
                  variant.x_is_mn_major(problem), choice.cluster_x, choice.cluster_y);
    const Input y(variant.for_y(problem.a, problem.b), variant.for_y(problem.m, problem.n), tiling.y, shape.columns,
                  variant.y_is_mn_major(problem), choice.cluster_y, choice.cluster_x);
    const double planes = shape.planes, ways = choice.cluster_k, shares = ways * choice.parts;
    const double blocks = x.clusters * y.clusters * double(tiling.batches) * choice.parts * choice.cluster();
    const double waves = ceil(blocks / std::max(usable_processors(*query.device, choice.cluster()), 1));
    const double residents = shape.pairs_up() && shape.shared_bytes(choice.stages) <= HALF_SHARED_BYTES ? 2 : 1;

    const double area = planes * shape.rows() * shape.columns;
    const bool in_halves = shape.columns == 256 && gemmux_type_size(problem.a.type) == 1 &&
                           problem.a.type != GEMMUX_I8 && problem.math != GEMMUX_MATH_FAST_ACCUM;
    const bool shares_x_alone = choice.cluster_y > choice.cluster_x && shape.rows() + shape.columns <= 256;
    const double mma = planes * area * MN_MAJOR_DEPTH / MACS_PER_CYCLE * (in_halves ? PROMOTED_IN_HALVES : 1);
    const double l2_rows = planes * (x.l2_rows + y.l2_rows);
    const double step = (shares_x_alone ? SHARING_X_ALONE : 1) *
                        soft_max(mma, planes * (x.port_cycles + y.port_cycles),
                                 blocks / waves * l2_rows / L2_ROWS_PER_CYCLE * (1 + L2_SPLIT_LOSS * (ways - 1)),
                                 (LATENCY + (choice.cluster_x * choice.cluster_y > 1) * MULTICAST_LATENCY) /
                                     (choice.stages - 1) / residents,
                                 (ISSUE + ISSUE_BOX * planes * std::max(x.boxes, y.boxes)) / residents);
    const double out_size = gemmux_type_size(problem.d.type),
                 outputs = planes * double(tiling.batches) * x.extent * y.extent;
    const double store = area * (choice.parts > 1 ? 4 : out_size) / STORED_BYTES_PER_CYCLE / ways;
    const double exchange = ways > 1 ? EXCHANGE + area * 4 * (ways - 1) / ways / EXCHANGED_BYTES_PER_CYCLE : 0;
    const double tile = ceil(double(tiling.steps) / shares) * step + (TILE + store * STORE_BETWEEN_TILES) / residents;

    const double busy_us = (waves * tile + (waves - 1) * exchange) / CYCLES_PER_US;
    const double power_us = blocks / shares * double(tiling.steps) * (mma * MMA_CYCLE_US + l2_rows * L2_ROW_US);
    const double read =
        planes * double(tiling.batches) * double(problem.k) * gemmux_type_size(problem.a.type) *
        (x.extent * (1 + REREAD * (1 - 1 / y.clusters)) + y.extent * (1 + REREAD * (1 - 1 / x.clusters)));
    const double memory_us =
        (read / READ_SHARE + outputs * out_size / WRITE_SHARE) / (query.device->memory_gb_per_s * 1e3);

    return LAUNCH_US + (2 * blocks > query.device->processors) * CROWDED_US + (choice.cluster() > 1) * CLUSTER_US +
           soft_max(busy_us, power_us, memory_us) + (exchange + store) / CYCLES_PER_US +
           (choice.parts > 1 ? REDUCE_US + outputs * choice.parts * 4 / REDUCE_BYTES_PER_US : 0);
}

} // namespace hopper
