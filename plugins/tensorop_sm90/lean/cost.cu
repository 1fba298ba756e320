/* The lean kernel's cost model: a start, waves of tiles that each wait for the slowest of several bounds, and an end.
 */
#include "plugins/tensorop_sm90/lean/choice.cuh"
#include "plugins/tensorop_sm90/lean/fitted.cuh"

#include <math.h>

namespace hopper::lean
{
namespace
{

const LeanCosts &costs = lean_costs;

/* Bounds that are close all count, since the hardware never overlaps them perfectly. */
template <class... Bounds>
double soft_max(Bounds... bounds)
{
    const auto eighth_power = [](double x) { return x *= x, x *= x, x * x; };
    return sqrt(sqrt(sqrt((eighth_power(bounds) + ...))));
}

/* What one block's load of X or Y takes in each step. */
struct Load {
    double lines, l2_lines; /* the latter weighed by their alignment */
    double cycles;          /* of the SM's port */
    double issue;           /* cycles of the producer */
    bool is_aligned, has_short_lines;

    Load(const Product &product, const Operand &operand, int rows, int sharers, int64_t tiles)
    {
        const int64_t pitch = gemmux_operand_ld(&operand.layout) * gemmux_type_size(operand.layout.type);
        const int span = operand.mn_major ? mn_major_span(rows) : STEP_BYTES;
        const double extent = double(operand.extent);
        lines = std::min<double>(rows, extent);
        is_aligned = pitch % 128 == 0 && span == STEP_BYTES;
        has_short_lines = operand.mn_major && pitch < 128;
        issue = costs.issue + costs.issue_box * (operand.mn_major ? 2.0 * rows / span : 1) / sharers;

        const bool has_short_k = product.problem.k * gemmux_type_size(operand.layout.type) < STEP_BYTES;
        const double alignment = pitch % 128 == 0 ? 1 : pitch % 32 == 0 ? costs.aligned_to_32 : costs.aligned_to_16;
        l2_lines = lines * alignment * (span < STEP_BYTES ? costs.narrow_boxes : 1) / sharers;
        const bool all_inside = operand.extent < rows ? !operand.mn_major : product.may_overlap(operand);
        const double past_edge = all_inside ? 0 : (double(tiles) * rows - extent) / double(tiles);
        cycles = lines * (costs.line + (sharers > 1) * costs.multicast_line + !is_aligned * costs.unaligned_line +
                          has_short_k * costs.short_k_line) +
                 past_edge * (operand.mn_major ? costs.column_past_edge : costs.line_past_edge) / sharers;
    }
};

/* Cycles of the consumers for a step that brings so many lines. */
double multiplying(const Product &product, double width, double lines)
{
    const double groups = product.groups, pieces = product.promotes && width > MAX_PROMOTED_AT_ONCE ? 2 : 1;
    const double tensor_cores =
        groups * 2 * width * (groups == 1 ? costs.one_group : 1) * (product.promotes ? costs.promotion : 1);
    const double shared = groups * (pieces * GROUP_ROWS + width) * costs.shared_read + lines * costs.shared_write;
    const double path = costs.loop + (product.promotes ? pieces * costs.promoted_piece + width * costs.promoted_column
                                                       : width * costs.loop_column);
    return soft_max(tensor_cores, shared, path);
}

/* The tensor cores' part of the power limit in a step, as cycles. */
double energy(const Product &product, int width)
{
    const int size = gemmux_type_size(product.problem.a.type);
    return product.groups * 2 * width * (size == 1 ? costs.power_fp8 : size == 4 ? costs.power_tf32 : costs.power_16);
}

/* All figures are cycles. */
class Model
{
    const Product &product;
    const Choice &choice;
    const int64_t across, down;
    const Load x, y;
    const bool multicasts, splits;
    const int share, d_size;

    /* What D costs in memory and L2 relative to its size, for the sectors that two blocks share. */
    double sector_loss() const
    {
        return (product.problem.d.col_stride | (product.swapped ? share : 0)) * d_size % 32 ? costs.split_sectors : 1;
    }

    double share_bytes() const
    {
        return x.lines * std::min<double>(share, y.lines) * d_size * sector_loss();
    }

    /* The lines that a block takes from L2 in a step, less those that others of its GPC take at the same time. */
    double l2_lines(double active) const
    {
        const bool in_clusters = choice.cluster() > 1;
        const double in_gpc = std::min<double>(GPC_PROCESSORS, active / GPCS) / choice.cluster();
        const double band = in_clusters && across >= GPCS ? 1 : choice.band(product);
        const double same_x = std::clamp<double>(in_gpc / band, 1, double(down));
        const double same_y = std::clamp<double>(in_gpc / same_x, 1, double(across));
        const auto own = [&](const Load &load, double sharers) {
            const double coalescing = (in_clusters ? costs.cluster_coalescing : costs.coalescing) *
                                      (load.is_aligned ? 1 : costs.unaligned_coalescing);
            return load.l2_lines / (1 + coalescing * (sharers - 1));
        };
        return own(x, same_x) + own(y, same_y);
    }

    /* From a tile's last wgmma until its store has started. */
    double finishing() const
    {
        const gemmux_problem &problem = product.problem;
        const bool has_row_terms =
            product.x.has_vector || (problem.features & GEMMUX_FEATURE_SCALES && !product.y.has_vector);
        const double column = costs.column + (d_size == 4) * costs.f32_column + has_row_terms * costs.row_terms +
                              product.y.has_vector * costs.column_terms +
                              (problem.beta != GEMMUX_BETA_ZERO) * costs.c_column +
                              (problem.activation > GEMMUX_RELU) * costs.gate_column;
        const double box_lines = product.swapped ? x.lines * ceil_div(share * d_size, 128) : product.parts * share;
        return round_up(share, SUBTILE_COLUMNS) * column * (1 + (product.groups - 1) * costs.second_epilogue) +
               box_lines * costs.box_line;
    }

  public:
    Model(const Product &product, const Choice &choice, int64_t across, int64_t down)
        : product(product), choice(choice), across(across), down(down),
          x(product, product.x, product.rows(), choice.cluster_y, across * choice.cluster_x),
          y(product, product.y, choice.width, choice.cluster_x, down * choice.cluster_y),
          multicasts(choice.cluster_x * choice.cluster_y > 1), splits(choice.cluster_k > 1),
          share(choice.share_width()), d_size(gemmux_type_size(product.problem.d.type))
    {
    }

    double start(double blocks) const
    {
        const uint64_t features = product.problem.features;
        return blocks * costs.block + (product.groups - 1) * costs.second_group + multicasts * costs.multicast_start +
               (x.lines + y.lines) * costs.first_line + bool(features & GEMMUX_FEATURE_BETA) * costs.first_c +
               bool(features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES)) * costs.first_terms;
    }

    /* Of the last tiles, of which `active` end at once. */
    double end(double active) const
    {
        const double ways = choice.cluster_k, sent_bytes = product.rows() * 4.0 * share * (ways - 1);
        const double exchange = splits ? costs.exchange + ways * costs.sender + sent_bytes * costs.exchanged_byte : 0;
        return exchange + finishing() + share_bytes() * (costs.last_byte + active / ways * costs.last_byte_of_all);
    }

    /* Blocks that split k do not persist. */
    double between_tiles(double active) const
    {
        return splits ? end(active) + costs.latency
                      : costs.tile + finishing() + share_bytes() * costs.stored_byte +
                            costs.drained_ring * product.parts / choice.slots;
    }

    /* A step while `active` of the GPU's `processors` work. The power limit counts too. */
    double step(double active, double processors) const
    {
        const double unicast = multicasts * ((choice.cluster_y == 1) * x.lines + (choice.cluster_x == 1) * y.lines);
        const double lines = l2_lines(active);
        /* All blocks wait for the same few lines of L2 where an MN-major input has little for each k. */
        const double hot_lines =
            (x.has_short_lines || y.has_short_lines) * active * costs.short_lines / choice.cluster();
        return soft_max(multiplying(product, choice.width, x.lines + y.lines),
                        x.cycles + y.cycles + unicast * costs.unicast_in_cluster, std::max(x.issue, y.issue),
                        (costs.latency + multicasts * costs.multicast_latency) / (choice.slots - 1),
                        active * lines * (splits ? costs.l2_split : 1) / costs.l2_lines_per_cycle, hot_lines,
                        active / processors * (energy(product, choice.width) + lines * costs.power_line));
    }

    /* What the whole product moves to and from memory, in bytes at its nominal speed. */
    double traffic() const
    {
        const gemmux_problem &problem = product.problem;
        const auto reads = [&](const Operand &operand, int rows, int64_t readers) {
            const double matrices = operand.layout.batch_stride[0] ? double(product.batches) : 1;
            const double narrowness = operand.mn_major && rows < operand.extent ? double(WIDTH_STEP) / rows : 0;
            return matrices * double(operand.extent) * double(problem.k) * gemmux_type_size(problem.a.type) *
                   (1 + costs.reread * (1 - 1 / double(readers)) + costs.narrow_reads * narrowness);
        };
        const double d_bytes = double(product.batches) * double(problem.m) * double(problem.n) * d_size * sector_loss();
        return (reads(product.x, product.rows(), down) + reads(product.y, choice.width, across)) / costs.read_share +
               d_bytes * d_bytes / (d_bytes + 1e6 * costs.unwritten_mb) / costs.write_share +
               (problem.beta != GEMMUX_BETA_ZERO) * d_bytes / costs.c_share;
    }
};

} // namespace

Floor::Floor(const Product &product, const gemmux_device &device, int width, int64_t tiles)
    : cycle_us(1e-3 / device.clock_ghz), all_steps(double(product.steps)),
      waves(double(ceil_div(tiles, device.processors))),
      rows(double(std::min<int64_t>(product.rows(), product.x.extent))),
      columns(double(std::min<int64_t>(width, product.y.extent)))
{
    const double bytes = rows * columns * gemmux_type_size(product.problem.d.type);
    const double finishing = width * costs.column * (1 + (product.groups - 1) * costs.second_epilogue);
    const double between =
        costs.tile + finishing + bytes * costs.stored_byte + costs.drained_ring * product.parts / MAX_SLOTS;
    step = soft_max(multiplying(product, width, rows + columns), (rows + columns) * costs.line,
                    costs.latency / (MAX_SLOTS - 1.0));
    all_tiles = soft_max(waves * step, double(tiles) / device.processors * energy(product, width)) * all_steps;
    ends = (waves - 1) * between + finishing + bytes * costs.last_byte;
}

double Floor::microseconds(int cluster_x, int cluster_y, int cluster_k) const
{
    if (cluster_k > 1)
        return costs.start_us + (all_steps / cluster_k * step + costs.exchange + cluster_k * costs.sender) * cycle_us;
    const bool multicasts = cluster_x * cluster_y > 1;
    const double shared = (cluster_y > 1) * rows + (cluster_x > 1) * columns, lines = rows + columns;
    const double port =
        lines * costs.line + shared * costs.multicast_line + multicasts * (lines - shared) * costs.unicast_in_cluster;
    return costs.start_us +
           (std::max(all_tiles, waves * all_steps * port) + ends + multicasts * costs.multicast_start) * cycle_us;
}

double estimate(const Product &product, const gemmux_device &device, const Choice &choice)
{
    const int64_t across = choice.across(product), down = choice.down(product);
    const double cycle_us = 1e-3 / device.clock_ghz, processors = device.processors;
    const double usable = std::max(usable_processors(device.processors, choice.cluster()), 1);
    const double blocks = double(across * down * product.batches) * choice.cluster();
    const double whole_waves = ceil(blocks / usable) - 1, last_wave = blocks - whole_waves * usable;
    const double steps = ceil(double(product.steps) / choice.cluster_k);

    const Model model(product, choice, across, down);
    const double block_memory = model.traffic() / blocks / (1e3 * device.memory_gb_per_s * cycle_us);
    double cycles = model.start(std::min(blocks, usable)) +
                    soft_max(steps * model.step(last_wave, processors), last_wave * block_memory) +
                    model.end(last_wave);
    if (whole_waves > 0)
        cycles += whole_waves *
                  soft_max(steps * model.step(usable, processors) + model.between_tiles(usable), usable * block_memory);
    return costs.start_us + cycles * cycle_us;
}

} // namespace hopper::lean
