#include "plugins/simt/tiny/choice.cuh"

#include "plugins/common/last_choice.cuh"
#include "plugins/common/ptx/cp_async.cuh"
#include "plugins/simt/kernels.cuh"

namespace tiny
{
namespace
{

enum { SUBTILE, ITEMS, THREADS, STORES };
enum { STAGED = 1, DIRECT };
const int64_t subtile_values[] = { FMA_SMALL, FMA_LARGE, MMA_SMALL, MMA_MIDDLE, MMA_LARGE, 0 };
const int64_t items_values[] = { 32, 64, 128, 256, 512, 1024, 0 };
const int64_t threads_values[] = { MIN_THREADS, 128, MAX_THREADS, 0 };
const int64_t stores_values[] = { STAGED, DIRECT, 0 };
const gemmux_param knobs[] = {
    { sizeof(gemmux_param), "subtile", "1 and 2: ever more of D in a thread; 3 to 5: in a warp on the tensor cores",
      subtile_values },
    { sizeof(gemmux_param), "items", "a block's work, as the threads that could do it in one turn", items_values },
    { sizeof(gemmux_param), "threads", "the most in a block", threads_values },
    { sizeof(gemmux_param), "stores", "1: D goes through shared memory; 2: straight from registers", stores_values },
};

const TinyCosts &costs = fitted.tiny;

double d_elements(const gemmux_problem &problem)
{
    return double(problem.m) * double(problem.n) * double(gemmux_problem_batches(&problem));
}

/* Cycles that something takes of the SM's schedulers and of its path to L1, and that a warp waits for it. */
struct Cost {
    double issue, l1, latency;

    Cost operator+(const Cost &other) const
    {
        return { issue + other.issue, l1 + other.l1, latency + other.latency };
    }
};

/* Of a block's copy of one operand, in either direction. */
Cost copy_cost(const Layout &layout, Tensor tensor)
{
    const Operand &operand = layout.params.operands[tensor];
    const Traffic &traffic = layout.traffic[tensor];
    const double chunks = layout.params.members * traffic.chunks, segments = layout.params.members * traffic.segments;
    const double slots = ceil_div(operand.slots, operand.threads), steps = std::ceil(chunks / operand.slots - 0.01);
    return { ceil_div(operand.slots, 32) * (costs.slot + steps * costs.step),
             chunks * costs.chunk + segments * (operand.is_wide ? costs.segment : costs.cut_segment),
             slots * (costs.slot_latency + steps * costs.step_latency) };
}

/* Of a block's work from its inputs in shared memory to its stores. */
Cost multiply_cost(const gemmux_query &query, const Choice &choice)
{
    const Layout &layout = choice.layout;
    const Params &params = layout.params;
    const Subtile &subtile = choice.variant.subtile;
    const SubtileCosts &own = *choice.variant.costs;
    const gemmux_type type = query.problem->d.type;
    const bool reads_c = query.problem->beta != GEMMUX_BETA_ZERO;

    const double k = round_up(params.k, subtile.depth), products = subtile.m * subtile.n * (32 / subtile.lanes);
    const double step =
        has_slow_f64(type, query.device->sm) ? products * product_cycles(type, query.device->sm) : own.step;
    const double loads = costs.bank * (layout.traffic[A].bank_cycles + layout.traffic[B].bank_cycles);
    const double sector = subtile.lanes > 1 ? costs.mma_sector : costs.fma_sector;
    const double stores =
        (1 + reads_c) * (params.stages_d ? costs.bank * layout.traffic[D].bank_cycles : sector * layout.direct_sectors);
    const double warp_turns = ceil_div(params.items, 32), turns = ceil_div(params.items, choice.threads);
    const double c_latency = reads_c && !params.stages_d ? costs.direct_c_latency : 0;
    return { warp_turns * (own.turn + k * step), warp_turns * (loads + stores),
             turns * (own.turn_latency + k * own.step_latency + costs.load_latency * loads +
                      costs.store_latency * stores + c_latency) };
}

Cost block_cost(const gemmux_query &query, const Choice &choice, bool is_plain)
{
    const Params &params = choice.layout.params;
    const Cost a = copy_cost(choice.layout, A), b = copy_cost(choice.layout, B);
    Cost cost =
        Cost{ a.issue + b.issue + choice.threads / 32 * costs.warp, a.l1 + b.l1, std::max(a.latency, b.latency) } +
        multiply_cost(query, choice);
    if (params.stages_d) {
        const Cost d = copy_cost(choice.layout, D);
        cost = cost + d + Cost{ 0, 0, costs.staging_latency };
        if (query.problem->beta != GEMMUX_BETA_ZERO)
            cost = cost + d;
    }
    if (!is_plain) {
        const double elements = params.members * params.tile_m * params.tile_n;
        cost =
            cost + Cost{ elements * costs.full_element, 0, std::ceil(elements / choice.threads) * costs.full_latency };
    }
    return cost;
}

/* The time to move the operands, in cycles, if D is written well. */
struct Transfers {
    double reads, writes;

    explicit Transfers(const gemmux_query &query)
    {
        const gemmux_problem &problem = *query.problem;
        const double bytes_per_cycle = query.device->memory_gb_per_s / query.device->clock_ghz;
        const double d_bytes = d_elements(problem) * gemmux_type_size(problem.d.type);
        reads = (moved_bytes(problem) - d_bytes) / (bytes_per_cycle * costs.read_share);
        writes = d_bytes / (bytes_per_cycle * costs.write_share);
    }
};

/* Blocks count along m first, so each further column of tiles reads A again, and a large A has left L2 by then. */
double rereading_cycles(const gemmux_query &query, const Params &params)
{
    const gemmux_device &device = *query.device;
    const double bytes = double(params.m) * params.k * gemmux_type_size(query.problem->a.type);
    const double size = std::min(bytes / (costs.kept_l2 * double(device.l2_bytes)), 1.0), missed = size * size;
    return missed * bytes * params.batches * (params.tiles_n.value - 1) * device.clock_ghz / device.memory_gb_per_s;
}

/* Of memory and L2. */
double memory_cycles(const gemmux_query &query, const Choice &choice, const Transfers &transfers)
{
    const Layout &layout = choice.layout;
    const Params &params = layout.params;
    const Subtile &subtile = choice.variant.subtile;
    const bool reads_c = query.problem->beta != GEMMUX_BETA_ZERO;
    const double share = (1.0 + reads_c) / query.device->processors; /* of the passes over D, for one SM */
    const double cut_lines =
        params.tiles_m.value > 1 ? double(layout.blocks) * params.members * layout.traffic[D].segments : 0;
    const double staged =
        transfers.reads + transfers.writes + share * cut_lines * costs.cut_line + rereading_cycles(query, params);
    if (params.stages_d)
        return staged;

    /* A sector that two turns share may leave L2 between them. */
    const bool turns_cut_columns =
        int(params.items) > choice.threads && choice.threads / subtile.lanes % params.subtiles_m.value != 0;
    const bool has_late_sectors = subtile.lanes > 1 && turns_cut_columns && params.operands[D].ld % SECTOR_BYTES != 0;
    const double loss = has_late_sectors * costs.late_sectors_loss + reads_c * costs.direct_c_loss;
    const double partial_sectors = d_elements(*query.problem) / (subtile.m * subtile.n) * layout.partial_sectors;
    return soft_max<4>(staged + loss * transfers.writes, share * partial_sectors * costs.partial_sector);
}

/* Blocks that read the same tile of A or B queue up for it in L2. */
double sharing_latency(const Layout &layout, double running_blocks)
{
    const Params &params = layout.params;
    const bool shares_b = params.tiles_m.value > params.tiles_n.value;
    const double sharers = std::min<double>(shares_b ? params.tiles_m.value : params.tiles_n.value, running_blocks);
    const double chunks = params.members * layout.traffic[shares_b ? B : A].chunks;
    return sharers * costs.sharer * std::min(chunks / costs.shared_chunks, 1.0);
}

double total_microseconds(const gemmux_device &device, double cycles)
{
    return costs.start_us + cycles / (1000 * device.clock_ghz);
}

/* A block's own latency comes on top of whichever limit is the tightest: memory, the SMs, or blocks that must wait for
 * room. */
double estimate_microseconds(const gemmux_query &query, const Choice &choice, bool is_plain, const Transfers &transfers)
{
    const gemmux_device &device = *query.device;
    const Cost cost = block_cost(query, choice, is_plain);
    const double busy = soft_max<4>(cost.issue, cost.l1, costs.least_block);

    const int room = shared_bytes_per_processor(device) / (choice.shared_bytes + DRIVER_SHARED_BYTES);
    const double resident = std::min({ room, choice.variant.resident_threads / choice.threads, 32 });
    const double blocks = double(ceil_div(choice.layout.blocks, device.processors));
    const double waiting = (std::ceil(blocks / resident) - 1) * (costs.next_wave + costs.wave_share * cost.latency);
    const double latency = cost.latency + sharing_latency(choice.layout, resident * device.processors) +
                           costs.exposed_share * busy * std::min(blocks, resident);
    return total_microseconds(device,
                              latency + soft_max<4>(memory_cycles(query, choice, transfers), blocks * busy, waiting));
}

/* The tensor cores have an order of summation of their own, and take f32 as f64. */
bool may_use_tensor_cores(const gemmux_query &query)
{
    const bool widens = gemmux_type_real(query.problem->d.type) == GEMMUX_F32;
    return !gemmux_is_batch_invariant(query.problem) && !(widens && has_slow_f64(GEMMUX_F64, query.device->sm));
}

/* Not if each thread would write sectors of its own, or a warp would wait for C again and again. */
bool suits_direct_stores(const gemmux_problem &problem, const Choice &choice, int64_t subtile)
{
    const bool takes_turns = int(choice.layout.params.items) > choice.threads;
    return subtile != FMA_LARGE && !(takes_turns && problem.beta != GEMMUX_BETA_ZERO);
}

/* A lower bound for all choices with these blocks: no conflicts in the banks, no padding, and no waiting for room. */
double floor_microseconds(const gemmux_query &query, const Choice &choice, const Transfers &transfers)
{
    const gemmux_problem &problem = *query.problem;
    const Params &params = choice.layout.params;
    const Subtile &subtile = choice.variant.subtile;
    const SubtileCosts &own = *choice.variant.costs;
    const auto chunks_of = [&](const gemmux_operand &input, int lines) {
        return double(input.batch_stride[0] ? params.members : 1) * lines * params.k * gemmux_type_size(input.type) /
               CHUNK_BYTES;
    };
    const double chunks = chunks_of(problem.a, params.tile_m) + chunks_of(problem.b, params.tile_n);
    const double loads = costs.bank * params.k * (subtile.m + subtile.n) / (subtile.lanes > 1 ? 32 : subtile.run);
    const double warp_turns = ceil_div(params.items, 32), turns = ceil_div(params.items, MAX_THREADS);
    const double issue =
        warp_turns * (own.turn + params.k * own.step) + MIN_THREADS / 32 * costs.warp + chunks / 32 * costs.step;
    const double busy = soft_max<4>(issue, chunks * costs.chunk + warp_turns * loads, costs.least_block);
    const double latency = costs.slot_latency + chunks / MAX_THREADS * costs.step_latency +
                           turns * (own.turn_latency + params.k * own.step_latency + costs.load_latency * loads);
    const double blocks = double(ceil_div(choice.layout.blocks, query.device->processors));
    return total_microseconds(*query.device, latency + costs.exposed_share * busy +
                                                 soft_max<4>(transfers.reads + transfers.writes, blocks * busy));
}

Choice search(const gemmux_query &query, const Variants &variants, bool is_plain)
{
    const gemmux_problem &problem = *query.problem;
    const Transfers transfers(query);
    Choice best, choice = {};
    const auto try_layout = [&](int64_t subtile, int64_t items) {
        Params &params = choice.layout.params;
        for_each_value(query, knobs, THREADS, [&](int64_t threads) {
            const int wanted = round_up(int(ceil_div(params.items * threads, items)), 32);
            choice.threads = std::clamp(wanted, MIN_THREADS, int(threads));
            assign_slots(choice.layout, choice.threads);
            for_each_value(query, knobs, STORES, [&](int64_t stores) {
                params.stages_d = stores == STAGED;
                choice.shared_bytes =
                    int(params.operands[D].offset) + (params.stages_d ? choice.layout.traffic[D].shared_bytes : 0);
                const bool may_be_direct =
                    is_plain && (query.params[STORES] || suits_direct_stores(problem, choice, subtile));
                if (choice.shared_bytes > MAX_SHARED_BYTES || !(params.stages_d || may_be_direct))
                    return;
                choice.microseconds = estimate_microseconds(query, choice, is_plain, transfers);
                if (choice.microseconds < best.microseconds)
                    best = choice;
            });
        });
    };

    for_each_value(query, knobs, SUBTILE, [&](int64_t subtile) {
        choice.variant = variants[subtile - 1];
        if (!choice.variant.kernel || (choice.variant.subtile.lanes > 1 && !may_use_tensor_cores(query)))
            return;
        for_each_value(query, knobs, ITEMS, [&](int64_t items) {
            cut_into_blocks(problem, choice.variant.subtile, int(items), choice.layout);
            const double floor = floor_microseconds(query, choice, transfers);
            if (query.microseconds_to_beat > 0 && floor >= query.microseconds_to_beat)
                best.microseconds = std::min(best.microseconds, floor);
            if (floor >= best.microseconds || choice.layout.blocks > INT32_MAX)
                return;
            lay_out(problem, choice.variant.subtile, is_plain, choice.layout);
            if (choice.layout.params.operands[D].offset <= MAX_SHARED_BYTES)
                try_layout(subtile, items);
        });
    });
    return best;
}

} // namespace

const gemmux_param *const knob_list[] = { &knobs[SUBTILE], &knobs[ITEMS], &knobs[THREADS], &knobs[STORES], nullptr };

Choice choose(const gemmux_query &query, const Variants &variants, bool is_plain)
{
    return LastChoice<Choice>::recall_or(&tiny_kernel, query, [&] { return search(query, variants, is_plain); });
}

} // namespace tiny
