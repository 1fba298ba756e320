#include "plugins/tensorop_sm90/lean/choice.cuh"

#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/last_choice.cuh"
#include "plugins/tensorop_sm90/lean/cost.cuh"

#include <math.h>

namespace hopper::lean
{
namespace
{

const int64_t widths[] = { 8,   16,  24,  32,  40,  48,  56,  64,  72,  80,  88,  96,  104, 112, 120, 128, 136,
                           144, 152, 160, 168, 176, 184, 192, 200, 208, 216, 224, 232, 240, 248, 256, 0 };
const int64_t sides[] = { 1, 2, 0 }, depths[] = { 1, 2, 3, 4, 6, 8, 0 }, rings[] = { 4, 6, 8, 0 },
              bands[] = { 1, 3, 8, 16, 0 };
const gemmux_param params[] = {
    { sizeof(gemmux_param), "width", "the tile's free side: a multiple of 8 up to 256", widths },
    { sizeof(gemmux_param), "cluster_m", "blocks along m that share their loads of B: 1 or 2", sides },
    { sizeof(gemmux_param), "cluster_n", "blocks along n that share their loads of A: 1 or 2", sides },
    { sizeof(gemmux_param), "cluster_k", "blocks that split k and add up through shared memory", depths },
    { sizeof(gemmux_param), "stages", "steps of k that shared memory holds", rings },
    { sizeof(gemmux_param), "band", "the width, in clusters, of the bands in which tiles are taken", bands },
    { sizeof(gemmux_param), "split_k", "ranges into which the last wave's k is cut, for idle blocks to take", depths },
};

constexpr int MAX_WAYS = 8;
constexpr int LEAST_STEPS_TO_SPLIT = 16; /* of a paced tile; with fewer the partials cost more than they save */
constexpr Cluster CLUSTERS[] = { { 1, 1, 1 }, { 2, 1, 1 }, { 1, 2, 1 }, { 2, 2, 1 }, { 1, 1, 2 },
                                 { 1, 1, 3 }, { 1, 1, 4 }, { 1, 1, 6 }, { 1, 1, 8 } };

Operand operand_of(const gemmux_problem &problem, bool is_b)
{
    const gemmux_operand &layout = is_b ? problem.b : problem.a;
    const gemmux_axis axis = is_b ? GEMMUX_PER_COLUMN : GEMMUX_PER_ROW;
    return { layout, is_b ? problem.n : problem.m, gemmux_operand_is_transposed(&layout) == is_b,
             problem.bias.axis == axis || (is_b ? problem.scale_b : problem.scale_a).axis == axis };
}

bool is_possible(const Product &product, const Choice &choice)
{
    return choice.cluster.k == 1 || (choice.cluster.k <= product.steps && choice.units(product) <= MAX_GRID_SIDE);
}

/* How many slots of those that `fit` are worth having. The smallest tiles need a long ring to hide memory's latency, if
 * all blocks start together and share their lines. Otherwise it lengthens memory's queues, or lets the readers of a
 * line drift so far apart that L2 serves each by itself, which costs up to half. */
int useful_slots(const TileModel &tile, const Cluster &cluster, int fit)
{
    constexpr int SHORT_RING = 2 * TILES_IN_FLIGHT; /* a tile takes two slots or more */
    const ProductModel &whole = tile.whole;
    const bool shares_lines = whole.across > 1 && tile.down > 1 && tile.tiles <= whole.processors && cluster.k == 1;
    return shares_lines && whole.product.steps > SHORT_RING && fit >= MAX_SLOTS ? MAX_SLOTS : std::min(fit, SHORT_RING);
}

/* In the time of so many steps a helper writes a partial, its flag arrives, and the owner adds it. */
constexpr int WRITE_STEPS = 3, FLAG_STEPS = 5, ADD_STEPS = 4;

/* Gives the helpers as many steps as they can finish before the owners need them. */
TailSplit balanced(int steps, int tiles, int idle, int partials_each)
{
    TailSplit tail{ tiles, idle, partials_each, 0, 0 };
    const int rounds = tail.rounds();
    tail.helpers = ceil_div(tail.partials(), rounds);
    tail.helper_steps = std::max((steps - rounds * WRITE_STEPS - FLAG_STEPS) / (rounds + partials_each), 1);
    tail.owner_steps = steps - partials_each * tail.helper_steps;
    return tail;
}

/* Branch and bound: takes the widths in the order of their floors, until none is left that could win. */
class Search
{
    const Product &product;
    const gemmux_query &query;
    const int64_t *const forced = query.params;
    const ProductModel model{ product, *query.device };
    double to_beat = query.microseconds_to_beat > 0 ? query.microseconds_to_beat : INFINITY;
    Choice best = {};

    /* The sums of D's rows have the workspace to themselves. */
    const bool may_split_tail = product.paced && !product.problem.d_sum.type &&
                                (forced[SPLIT_K] ? forced[SPLIT_K] > 1 : product.steps >= LEAST_STEPS_TO_SPLIT);

    /* Even a kernel that loses must find out whether it could run. */
    bool rules_out(double floor) const
    {
        return best.width != 0 && floor >= to_beat;
    }

    /* Blocks that split k do not persist, and never pay in more than one wave. */
    int most_ways(const TileModel &tile) const
    {
        if (tile.width > MAX_SPLIT_WIDTH || product.paced)
            return 1;
        return forced[CLUSTER_K] ? MAX_WAYS : int(std::clamp<int64_t>(model.processors / tile.tiles, 1, MAX_WAYS));
    }

    bool allows(const Cluster &cluster) const
    {
        const auto fits = [&](int param, int value) { return forced[param] == 0 || forced[param] == value; };
        return fits(CLUSTER_M, product.swapped ? cluster.y : cluster.x) &&
               fits(CLUSTER_N, product.swapped ? cluster.x : cluster.y) && fits(CLUSTER_K, cluster.k);
    }

    /* Leaves the choice as it is unless some split is allowed. Of those it takes the one whose owners end first. */
    void split_tail(Choice &choice) const
    {
        const int resident = choice.resident_clusters(model.processors), tiles = int(choice.units(product) % resident);
        const auto duration = [](const TailSplit &tail) { return tail.owner_steps + tail.partials_each * ADD_STEPS; };
        for (int ways = 2; tiles > 0 && ways <= std::min<int64_t>(MAX_WAYS, product.steps); ways++) {
            Choice split = choice;
            split.tail = balanced(int(product.steps), tiles, resident - tiles, ways - 1);
            if ((!forced[SPLIT_K] || forced[SPLIT_K] == ways) && split.tail_bytes() <= query.workspace_limit &&
                (choice.tail.partials_each == 0 || duration(split.tail) < duration(choice.tail)))
                choice = split;
        }
    }

    void consider(const TileModel &tile, const Cluster &cluster, bool splits_tail)
    {
        Choice choice{ tile.width, cluster, 0, 0, {} };
        if (splits_tail)
            split_tail(choice);
        if (splits_tail && choice.tail.partials_each == 0)
            return;
        const Memory memory(product, choice);
        const int shared_bytes = std::min(query.device->shared_bytes, MAX_SHARED_BYTES);
        const int most = useful_slots(tile, cluster, (shared_bytes - memory.bytes(0)) / memory.slot_bytes);
        choice.slots = forced[STAGES] ? int(std::min<int64_t>(forced[STAGES], most + 1)) : most;
        if (choice.slots > most || choice.slots < std::max(product.parts, 2) || !is_possible(product, choice))
            return;
        choice.microseconds = tile.estimate_us(choice);
        const bool wins_tie = choice.microseconds == best.microseconds && choice.width > best.width;
        if (best.width == 0 || choice.microseconds < best.microseconds || wins_tie)
            best = choice;
        to_beat = std::min(to_beat, choice.microseconds);
    }

  public:
    Search(const Product &product, const gemmux_query &query) : product(product), query(query)
    {
    }

    Choice run()
    {
        const int step = product.width_step();
        const int least = product.least_width();
        const int widest =
            forced[WIDTH] ? forced[WIDTH] : std::clamp<int64_t>(round_up(product.y.extent, step), least, MAX_WIDTH);
        const int count = forced[WIDTH] ? 1 : (widest - least) / step + 1;
        double floors[MAX_WIDTH / WIDTH_STEP];
        for (int i = 0; i < count; i++) {
            const TileModel tile(model, widest - i * step);
            floors[i] = tile.floor_us(most_ways(tile));
            if (may_split_tail)
                floors[i] = std::min(floors[i], tile.split_tail_floor_us());
        }
        for (;;) {
            double *lowest = std::min_element(floors, floors + count);
            if (*lowest == INFINITY || rules_out(*lowest))
                return best;
            *lowest = INFINITY;
            const TileModel tile(model, widest - int(lowest - floors) * step);
            const int ways = most_ways(tile);
            const double split_floor = may_split_tail ? tile.split_tail_floor_us() : 0;
            for (const Cluster &cluster : CLUSTERS) {
                if (cluster.k > ways || !allows(cluster))
                    continue;
                if (forced[SPLIT_K] <= 1 && !rules_out(tile.floor_us(cluster)))
                    consider(tile, cluster, false);
                if (may_split_tail && !rules_out(split_floor))
                    consider(tile, cluster, true);
            }
        }
    }
};

} // namespace

const gemmux_param *const PARAMS[] = {
    &params[0], &params[1], &params[2], &params[3], &params[4], &params[5], nullptr
};

const gemmux_param *const PACED_PARAMS[] = { &params[0], &params[1], &params[2], &params[3],
                                             &params[4], &params[5], &params[6], nullptr };

bool has_aligned_d(const gemmux_problem &problem)
{
    return tma_can_reach(problem.d) && problem.m * gemmux_type_size(problem.d.type) % 16 == 0;
}

Product::Product(const Variant &variant, const gemmux_problem &problem)
    : problem(problem), groups(variant.groups), swapped(variant.swapped), paced(variant.paced),
      x(operand_of(problem, swapped)), y(operand_of(problem, !swapped)), size(gemmux_type_size(problem.a.type)),
      batches(problem.batch[0]), steps(ceil_div(problem.k * size, STEP_BYTES)),
      parts(paced ? 0 : groups * gemmux_type_size(problem.d.type) / 2),
      promotes(problem.a.type == GEMMUX_E4M3 && problem.math != GEMMUX_MATH_FAST_ACCUM),
      has_aligned_d(lean::has_aligned_d(problem))
{
}

int Choice::band(const Product &product) const
{
    const int64_t tiles_x = across(product), tiles_y = down(product);
    if (!cluster.has_runs()) /* a GPC then gets the same tile of X in each of the first rounds */
        return int(std::min<int64_t>(GPCS, tiles_x));
    if (cluster.k > 1) {
        const auto lines = [&](int64_t band) {
            const Patch patch = Patch::of_run(std::max(double(units(product)) / GPCS, 1.0), band, tiles_x, tiles_y);
            return patch.x * product.rows() + patch.y * width;
        };
        return int(std::min<int64_t>({ 1, std::min<int64_t>(2, tiles_x), tiles_x },
                                     [&](int64_t one, int64_t other) { return lines(one) < lines(other); }));
    }
    if (tiles_y <= 4) /* X streams from memory, and its readers keep step best as neighbours */
        return 1;
    if (product.swapped && !product.paced && product.steps <= 2) /* D is most of the bytes, and lies along y */
        return 1;
    /* Over several waves, wider bands also read Y from memory less often. */
    const bool is_one_wave = tiles_x * tiles_y <= GPCS * (GPC_PROCESSORS + 1);
    const double wanted = is_one_wave ? sqrt(double(GPC_PROCESSORS) * width / product.rows()) : 8;
    return int(ceil_div(tiles_x, std::max<int64_t>(llround(double(tiles_x) / wanted), 1))); /* so that none is narrow */
}

/* Any call may bring an alpha, so there is always room for the tables. */
Memory::Memory(const Product &product, const Choice &choice)
    : slot_bytes((product.rows() + round_up(choice.width, product.y.mn_major ? BOX_ROWS : 1)) * STEP_BYTES),
      table_bytes(product.groups * TABLE_BYTES),
      inbox_bytes(choice.cluster.k > 1 ? product.groups * lean::inbox_bytes(choice.cluster.k, choice.share_width())
                                       : 0),
      outbox_bytes(product.paced * product.groups * OUTBOX_BYTES)
{
}

const char *choice_refusal(const Product &product, const gemmux_query &query)
{
    const int64_t *forced = query.params;
    if (forced[WIDTH] < 0 || forced[WIDTH] > MAX_WIDTH || forced[WIDTH] % product.width_step() != 0)
        return "the width must be a multiple of 8 up to 256; of 16 for i8, accurate FP8 sums or an MN-major operand";
    if (forced[WIDTH] && forced[WIDTH] < product.least_width())
        return "a paced tile's width is at least 128";
    if (product.paced && product.promotes)
        return "it has no registers left for accurate FP8 sums";
    if (product.paced && product.problem.beta != GEMMUX_BETA_ZERO && gemmux_type_size(product.problem.d.type) == 4)
        return "it has no registers for a C of 32 bits";
    if (forced[STAGES] < 0 || forced[BAND] < 0 || forced[SPLIT_K] < 0)
        return "a param is out of range";
    const double most_tiles = double(ceil_div(product.x.extent, GROUP_ROWS)) *
                              double(ceil_div(product.y.extent, WIDTH_STEP)) * double(product.batches);
    return most_tiles > 1 << 30 ? "it has too many tiles" : nullptr;
}

Choice choose(const gemmux_kernel *kernel, const Product &product, const gemmux_query &query)
{
    return LastChoice<Choice>::recall_or(kernel, query, [&] { return Search(product, query).run(); });
}

} // namespace hopper::lean
