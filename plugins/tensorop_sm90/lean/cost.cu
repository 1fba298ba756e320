/* A call is a start, waves of tiles that each wait for the slowest of several bounds, and an end. */
#include "plugins/tensorop_sm90/lean/cost.cuh"

#include "plugins/common/soft_max.cuh"
#include "plugins/tensorop_sm90/lean/fitted.cuh"

#include <math.h>

namespace hopper::lean
{
namespace
{

const LeanCosts &costs = lean_costs;

constexpr int LEAST_USABLE_CLUSTER = 6; /* the size that leaves the most SMs idle */
constexpr int DRIFTING_STEPS = 256;     /* after which the readers of a line drift no further apart */
constexpr int HIDING_STEPS = 32;        /* beyond which k hides no more of a paced kernel's change of tiles */

/* How much of the power limit's bound is left if only such a share of the processors is active. */
double power_share(double active)
{
    return costs.idle_power + (1 - costs.idle_power) * active;
}

/* The consumers' bounds on a step, as eighth powers. */
double multiplying(const Product &product, double width)
{
    const double groups = product.groups, pieces = product.promotes && width > MAX_PROMOTED_AT_ONCE ? 2 : 1;
    const double tensor_cores =
        groups * 2 * width * (groups == 1 ? costs.one_group : 1) * (product.promotes ? costs.promotion : 1);
    const double shared = groups * (pieces * GROUP_ROWS + width) * costs.shared_read;
    const double path = costs.loop + (product.promotes ? pieces * costs.promoted_piece + width * costs.promoted_column
                                                       : width * costs.loop_column);
    return sum_of_powers<8>(tensor_cores, shared, path);
}

double epilogue_column(const Product &product)
{
    const gemmux_problem &problem = product.problem;
    const bool has_row_terms =
        product.x.has_vector || (problem.features & GEMMUX_FEATURE_SCALES && !product.y.has_vector);
    const double column = costs.column + (gemmux_type_size(problem.d.type) == 4) * costs.f32_column +
                          has_row_terms * costs.row_terms + product.y.has_vector * costs.column_terms +
                          product.reads_c() * costs.c_column + (problem.activation > GEMMUX_RELU) * costs.gate_column;
    return column * (1 + (product.groups - 1) * costs.second_epilogue);
}

double matrices(const Product &product, const Operand &operand)
{
    return operand.layout.batch_stride[0] ? double(product.batches) : 1;
}

double input_bytes(const Product &product, const Operand &operand)
{
    return matrices(product, operand) * double(operand.extent) * double(product.problem.k) * product.size;
}

/* The whole product's time in memory. */
double memory(const ProductModel &whole, int width, int slots, double sector_loss)
{
    const Product &product = whole.product;
    const auto reads = [](const Operand &operand, int rows) {
        const double narrowness = operand.mn_major && rows < operand.extent ? double(WIDTH_STEP) / rows : 0;
        return 1 + costs.narrow_reads * narrowness;
    };
    const double read = whole.x_bytes * reads(product.x, product.rows()) + whole.y_bytes * reads(product.y, width);
    const double loads_ahead = slots - 1, starving = 1 + costs.short_ring / (loads_ahead * loads_ahead);
    const double written = whole.d_bytes * sector_loss;
    return (read * starving / costs.read_share +
            written * written / (written + 1e6 * costs.unwritten_mb) / costs.write_share +
            (product.reads_c() || product.problem.aux_use) * written / costs.c_share) /
           whole.bytes_per_cycle;
}

/* From a tile's last wgmma until the store of so many of its columns has started. */
double finishing(const ProductModel &whole, int share)
{
    const Product &product = whole.product;
    const double box_lines =
        product.swapped ? whole.x.lines * ceil_div(share * whole.d_size, 128) : product.parts * share;
    return round_up(share, SUBTILE_COLUMNS) * whole.column + box_lines * costs.box_line;
}

double aux_column(const gemmux_problem &problem)
{
    return (problem.aux_use == GEMMUX_AUX_SAVE) * costs.saved_column +
           (problem.aux_use == GEMMUX_AUX_DERIVATIVE) * costs.derivative_column;
}

/* What a paced kernel's next tile sees of the last one. A long k hides some of it. */
double paced_change(const ProductModel &whole, int width)
{
    const Product &product = whole.product;
    const double unheld = whole.d_size == 4 ? std::max(width - HELD_BOXES * SUBTILE_COLUMNS, 0) : 0;
    const double column = whole.column * costs.paced_epilogue + !product.has_aligned_d * costs.unaligned_column;
    const double hidden = costs.hidden_share * std::min(double(product.steps) / HIDING_STEPS, 1.0);
    return (costs.paced_tile + unheld * costs.unheld_column + width * column) * (1 - hidden) +
           width * aux_column(product.problem);
}

double exchange(const Product &product, double share, double ways)
{
    const double sent_bytes = product.rows() * 4.0 * share * (ways - 1);
    return costs.exchange + (product.groups - 1) * costs.second_exchange + ways * costs.sender +
           sent_bytes * costs.exchanged_byte;
}

/* A step's time in the SM's port, without the lines outside the matrices. */
double port(const Load &x, const Load &y, const Cluster &cluster)
{
    const double unicast = cluster.x == cluster.y ? 0 : cluster.y == 1 ? x.lines : y.lines;
    return x.port[cluster.y - 1] + y.port[cluster.x - 1] + unicast * costs.unicast_in_cluster;
}

/* What those add, in the mean of so many tiles. */
double past_edge(const Load &load, int64_t tiles)
{
    return (double(tiles) * load.rows - load.extent) / double(tiles) * load.past_edge;
}

/* The lines that a block takes from L2 in a step, if so many `readers` of its GPC take the same at the same time. */
double own_lines(const Load &load, int sharers, const Cluster &cluster, double readers)
{
    const double coalescing = cluster.has_runs() ? costs.coalescing : costs.dealt_coalescing;
    const double others = std::clamp<double>(readers, 1, costs.most_readers) - 1;
    return load.l2_lines[sharers - 1] / (1 + coalescing * (load.is_aligned ? 1 : costs.unaligned_coalescing) * others);
}

/* The same of X and Y together, with the most readers. No cluster takes fewer than one of 2 x 2. */
inline double fewest_lines(const Load &x, const Load &y, const Cluster &cluster)
{
    return own_lines(x, cluster.y, cluster, GPC_PROCESSORS) + own_lines(y, cluster.x, cluster, GPC_PROCESSORS);
}

class ChoiceModel
{
    const TileModel &tile;
    const Choice &choice;
    const ProductModel &whole = tile.whole;
    const Product &product = whole.product;
    const Load &x = whole.x, &y = tile.y;
    const int64_t across = ceil_div(whole.across, choice.cluster.x), down = ceil_div(tile.down, choice.cluster.y);
    const bool splits = choice.cluster.k > 1, multicasts = choice.cluster.blocks() > 1 && !splits;
    const int share = choice.share_width(), band = choice.band(product);

    /* The readers of a line drift apart with each step, and without multicast also with each miss in L2. */
    const double miss_share = multicasts ? 0 : whole.l2_filled;
    const double drift =
        (1 + costs.drift * double(std::min<int64_t>(product.steps / choice.cluster.k, DRIFTING_STEPS))) *
        (1 + costs.drift_by_misses * miss_share);

    /* What D costs in memory and L2 relative to its size, for the sectors that two stores share: at the ends of a
     * block's run in a column, and between all its boxes where the columns themselves start within a sector. */
    const int run_bytes = !product.swapped ? product.rows() * whole.d_size : product.paced ? 128 : share * whole.d_size;
    const double sector_loss = product.problem.d.col_stride * whole.d_size % 32
                                   ? costs.split_columns + costs.split_run_bytes / run_bytes
                                   : 1 + (run_bytes % 32 != 0) * costs.split_run_bytes / run_bytes;
    const double share_bytes = x.lines * std::min<double>(share, y.lines) * whole.d_size * sector_loss;
    const double outside = past_edge(x, across *choice.cluster.x) / choice.cluster.y +
                           past_edge(y, down *choice.cluster.y) / choice.cluster.x;

    double l2_lines(double active) const
    {
        const Cluster &cluster = choice.cluster;
        const double in_gpc = std::max(std::min<double>(GPC_PROCESSORS, active / GPCS) / choice.cluster.blocks(), 1.0);
        const Patch patch =
            cluster.has_runs() ? Patch::of_run(in_gpc, band, across, down) : Patch::of_rounds(in_gpc, across, down);
        return drift * (own_lines(x, cluster.y, cluster, in_gpc / patch.x) +
                        own_lines(y, cluster.x, cluster, in_gpc / patch.y));
    }

    double start(double blocks) const
    {
        return whole.start + (x.lines + y.lines) * costs.first_line + blocks * costs.block +
               multicasts * costs.multicast_start +
               product.reads_c() * share_bytes * blocks * costs.short_c_runs / run_bytes;
    }

    /* A group has one box on its way at a time. */
    double through_outboxes() const
    {
        const bool has_c = product.reads_c();
        return product.paced * ceil_div(share * whole.d_size, 128) *
               (costs.outbox + has_c * costs.outbox_c + !product.has_aligned_d * costs.unaligned_outbox);
    }

    /* Of the last tile. */
    double end() const
    {
        return (splits ? exchange(product, share, choice.cluster.k) : 0) + finishing(whole, share) +
               share_bytes * costs.last_byte +
               product.paced *
                   (costs.paced_end + through_outboxes() * costs.last_outbox + share * aux_column(product.problem)) +
               bool(product.problem.d_sum.type) * costs.adding_strips;
    }

    /* Blocks that split k do not persist. */
    double between_tiles() const
    {
        if (product.paced)
            return paced_change(whole, share);
        if (splits)
            return end() + costs.latency;
        /* A lone group has no other to multiply during its epilogue. */
        const double exposed = product.reads_c() * costs.lone_c_column + product.has_terms() * costs.lone_terms_column;
        return costs.tile + finishing(whole, share) + (product.groups == 1) * share * exposed +
               share_bytes * costs.stored_byte + costs.drained_ring * product.parts / choice.slots;
    }

    /* A step while so many blocks are `active`. The power limit counts too. */
    double step(double active) const
    {
        const double lines = l2_lines(active);
        const double hot_lines = active * (std::max(x.crowding, y.crowding) / choice.cluster.blocks() +
                                           std::max(x.hot_spot / choice.cluster.y, y.hot_spot / choice.cluster.x));
        const double in_port = port(x, y, choice.cluster) * (1 + splits * costs.split_port);
        const double stalls = product.promotes * miss_share * (x.lines + y.lines) * costs.promoted_miss;
        return stalls +
               root<8>(tile.consumers +
                       sum_of_powers<8>(
                           in_port + outside, std::max(x.issue[choice.cluster.y - 1], y.issue[choice.cluster.x - 1]),
                           (costs.latency + multicasts * costs.multicast_latency) / (choice.slots - 1),
                           active * lines * (splits ? costs.l2_split : 1) / costs.l2_lines_per_cycle, hot_lines,
                           power_share(active / whole.processors) * (tile.energy + lines * costs.power_line)));
    }

    /* The steps of a last wave of so many `owners`, if helpers share them. The owners end last. */
    double split_tail(double owners, double memory) const
    {
        const TailSplit &tail = choice.tail;
        const double active = owners * double(product.steps) / tail.owner_steps;
        const double column = tail.partials_each * (costs.added_column + owners * costs.written_column);
        return soft_max<4>(tail.owner_steps * step(active), memory) + costs.tail + tile.width * column;
    }

  public:
    ChoiceModel(const TileModel &tile, const Choice &choice) : tile(tile), choice(choice)
    {
    }

    double cycles() const
    {
        const int64_t usable = usable_processors(whole.processors, choice.cluster.blocks());
        const int64_t blocks = across * down * product.batches * choice.cluster.blocks(),
                      whole_waves = (blocks - 1) / usable;
        const double wave = double(std::min(blocks, usable)), last_wave = double(blocks - whole_waves * usable);
        const double lockstep = 1 + (choice.cluster.sharers() == 4) * costs.quad_step;
        const double steps = double(ceil_div(product.steps, choice.cluster.k)) * lockstep;
        const double block_memory = memory(whole, tile.width, choice.slots, sector_loss) / double(blocks);

        const double last_steps = choice.tail.partials_each > 0
                                      ? split_tail(last_wave, last_wave * block_memory)
                                      : soft_max<4>(steps * step(last_wave), last_wave * block_memory);
        const double first_wave =
            std::min<double>(wave + choice.tail.helpers * choice.cluster.blocks(), double(usable));
        double cycles = start(first_wave) + last_steps + end();
        if (whole_waves > 0) {
            const double busy = steps * step(wave) + between_tiles(), memory = wave * block_memory;
            /* Few steps leave a paced kernel no main loop to spread its stores over. */
            const double unspread = product.paced * memory * costs.few_steps / double(product.steps);
            cycles += double(whole_waves) * (soft_max<4>(busy, memory, through_outboxes()) + unspread);
        }
        return cycles;
    }
};

} // namespace

Load::Load(const Product &product, const Operand &operand, int rows)
    : rows(rows), extent(double(operand.extent)), lines(std::min<double>(rows, extent))
{
    const int64_t pitch = gemmux_operand_ld(&operand.layout) * product.size;
    const int loaded = operand.loaded_rows(rows, &operand == &product.y);
    const int64_t starts = pitch | (operand.mn_major && rows < operand.extent ? rows * product.size : 0); /* of lines */
    is_aligned = starts % 128 == 0;
    crowding = !operand.mn_major || pitch >= 128 ? 0 : pitch >= 64 ? costs.half_lines : costs.short_lines;
    hot_spot = operand.mn_major || pitch >= 128
                   ? 0
                   : costs.hot_spot * lines / (matrices(product, operand) * extent * double(pitch) / 128);

    const bool has_short_k = product.problem.k * product.size < STEP_BYTES;
    const double alignment = pitch % 128 == 0  ? (is_aligned ? 1 : costs.straddling_boxes)
                             : pitch % 32 == 0 ? costs.aligned_to_32
                                               : costs.aligned_to_16;
    const double misalignment = is_aligned ? 0 : starts % 64 == 0 ? costs.half_aligned_line : costs.unaligned_line;
    const int boxes = operand.mn_major ? ceil_div(loaded, BOX_ROWS) : 1;
    const double missing = operand.mn_major ? boxes * BOX_ROWS - loaded : 0; /* lines, in a narrow box */
    for (const int sharers : { 1, 2 }) {
        l2_lines[sharers - 1] = (lines + missing * costs.missing_in_l2) * alignment / sharers;
        port[sharers - 1] = missing * costs.missing_line + lines * (costs.line + (sharers > 1) * costs.multicast_line +
                                                                    misalignment + has_short_k * costs.short_k_line);
        issue[sharers - 1] = costs.issue + costs.issue_box * boxes / sharers;
    }
    const bool all_inside = operand.extent < rows ? loaded == operand.extent : product.may_overlap(operand);
    past_edge = all_inside ? 0 : operand.mn_major ? costs.column_past_edge : costs.line_past_edge;
}

ProductModel::ProductModel(const Product &product, const gemmux_device &device)
    : product(product), processors(device.processors), d_size(gemmux_type_size(product.problem.d.type)),
      cycle_us(1e-3 / device.clock_ghz), bytes_per_cycle(1e3 * device.memory_gb_per_s * cycle_us),
      x(product, product.x, product.rows()), across(ceil_div(product.x.extent, product.rows())),
      x_bytes(input_bytes(product, product.x)), y_bytes(input_bytes(product, product.y)),
      d_bytes(double(product.batches) * x.extent * double(product.y.extent) * d_size), column(epilogue_column(product))
{
    const uint64_t features = product.problem.features;
    power = product.problem.a.type == GEMMUX_I8 ? costs.power_i8
            : product.size == 1                 ? costs.power_fp8
            : product.size == 4                 ? costs.power_tf32
                                                : costs.power_16;
    /* The longer k is, the less of the inputs stays in L2 from one wave to the next. */
    power += costs.power_memory * std::min(float(product.steps) / costs.resident_steps, 1.0F);
    start = double((product.groups - 1) * costs.second_group) + bool(features & GEMMUX_FEATURE_BETA) * costs.first_c +
            product.has_terms() * costs.first_terms;
    l2_filled = std::min((x_bytes + y_bytes) / double(device.l2_bytes), 1.0);
    least_memory = memory(*this, MAX_WIDTH, MAX_SLOTS, 1);
}

TileModel::TileModel(const ProductModel &whole, int width)
    : whole(whole), width(width), y(whole.product, whole.product.y, width),
      down(ceil_div(whole.product.y.extent, width)), tiles(whole.across * down * whole.product.batches),
      consumers(multiplying(whole.product, width)), energy(whole.product.groups * 2 * width * whole.power)
{
    const Load &x = whole.x;
    const double bytes = x.lines * y.lines * whole.d_size, finish = width * whole.column;
    const double first_wave =
        double(std::min<int64_t>(tiles, usable_processors(whole.processors, LEAST_USABLE_CLUSTER)));
    const double lines = fewest_lines(x, y, { 2, 2, 1 });
    least.waves = double(ceil_div(tiles, whole.processors));
    least.active = double(tiles) / least.waves;
    const double own =
        consumers + sum_of_powers<8>(port(x, y, { 1, 1, 1 }), y.issue[1], costs.latency / (MAX_SLOTS - 1));
    const auto least_step_of = [&](double active) {
        return root<8>(own +
                       sum_of_powers<8>(active * lines / costs.l2_lines_per_cycle,
                                        power_share(active / whole.processors) * (energy + lines * costs.power_line)));
    };
    least.step = least_step_of(least.active);
    least.full_step = whole.product.paced ? least_step_of(whole.processors) : 0;
    least.start = whole.start + (x.lines + y.lines) * costs.first_line + first_wave * costs.block;
    least.between_tiles =
        whole.product.paced ? paced_change(whole, width) : costs.tile + finish + bytes * costs.stored_byte;
    least.end = finish + bytes * costs.last_byte;
}

double TileModel::estimate_us(const Choice &choice) const
{
    return costs.start_us + ChoiceModel(*this, choice).cycles() * whole.cycle_us;
}

inline double TileModel::least_step(const Cluster &cluster) const
{
    const Load &x = whole.x;
    const Cluster with_runs{ cluster.x, cluster.y, 1 }; /* which no split of k undercuts */
    const double l2 = least.active * fewest_lines(x, y, with_runs) / costs.l2_lines_per_cycle;
    return std::max(std::max(least.step, cluster.k > 1 ? l2 * cluster.k * costs.l2_split : l2),
                    std::max(port(x, y, cluster), std::max(x.issue[cluster.y - 1], y.issue[cluster.x - 1])));
}

/* A sum of soft maxima is at least the soft maximum of the sums, so the waves can be taken as equal. */
inline double TileModel::least_us(double step, int ways, double overhead) const
{
    const double steps = least.waves * double(whole.product.steps) * step;
    const double busy = ways > 1 ? steps / ways : steps + (least.waves - 1) * least.between_tiles;
    return costs.start_us +
           (least.start + std::max(busy, whole.least_memory) + least.end / ways + overhead) * whole.cycle_us;
}

double TileModel::floor_us(const Cluster &cluster) const
{
    return least_us(least_step(cluster), cluster.k,
                    cluster.k > 1 ? exchange(whole.product, double(width) / cluster.k, cluster.k)
                                  : (cluster.sharers() > 1) * costs.multicast_start);
}

double TileModel::floor_us(int most_ways) const
{
    const double unsplit =
        std::min(least_us(least_step({ 1, 1, 1 }), 1, 0), least_us(least.step, 1, costs.multicast_start));
    if (most_ways == 1)
        return unsplit;
    return std::min(unsplit,
                    least_us(least_step({ 1, 1, most_ways }), most_ways, exchange(whole.product, width / 2, 2)));
}

/* The steps are at best spread evenly. And an owner with n ways takes an n-th of them, and adds n - 1 partials. */
double TileModel::split_tail_floor_us() const
{
    const double steps = double(whole.product.steps), partial = width * (costs.added_column + costs.written_column);
    const double spread =
        double(tiles) / whole.processors * steps * least.full_step + (least.waves - 1) * least.between_tiles;
    const double multiplied = steps * whole.product.groups * 2 * width;
    const double owner = 2 * sqrt(multiplied * partial) - partial;
    const double busy = std::max(std::max(spread, whole.least_memory) + partial, owner);
    return costs.start_us + (least.start + busy + costs.tail + least.end + costs.paced_end) * whole.cycle_us;
}

} // namespace hopper::lean
