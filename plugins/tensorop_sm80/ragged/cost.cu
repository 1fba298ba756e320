/* Estimates a ragged kernel's time. Blocks that share a multiprocessor add up their work, and overlap their waits. */
#include "plugins/common/ampere/variant.cuh"
#include "plugins/common/split_k/reduce.cuh"
#include "plugins/tensorop_sm80/ragged/variant.cuh"

RaggedCosts ragged_costs;

namespace ragged
{
namespace
{

const RaggedCosts &fitted = ragged_costs;

/* Two things that overlap, but get in each other's way by `contention` when they take equally long. */
double overlapped(double x, double y, double contention)
{
    const double longer = std::max(x, y), shorter = std::min(x, y);
    return longer + contention * shorter * shorter / longer;
}

class Model
{
    const Variant &variant;
    const gemmux_problem &problem;
    const gemmux_device &device;
    const Choice &choice;
    const TypeCosts &type = variant.size == 2   ? fitted.f16
                            : variant.size == 4 ? fitted.tf32
                            : variant.size == 8 ? fitted.f64
                                                : fitted.c64;
    const double m = double(problem.m), n = double(problem.n), batches = double(problem.batch[0]);
    const double rows = m / double(choice.down), columns = n / double(choice.across); /* of the average tile */
    const TileCosts &tile = variant.costs;
    const bool reads_c = problem.beta != GEMMUX_BETA_ZERO && choice.splits == 1;
    const int out_size = choice.splits > 1 ? std::max(variant.size, 4) : gemmux_type_size(problem.d.type);
    const bool cuts_sectors = choice.splits == 1 && (problem.d.col_stride | problem.m) * out_size % SECTOR_BYTES;

    /* What a byte of an input costs beyond an aligned one. */
    double unaligned_cycles(const gemmux_operand &input, bool k_major) const
    {
        if (variant.size > 4) {
            const double full = double(choice.resident * choice.shared_bytes) / device.shared_bytes;
            return has_whole_sectors(problem) ? 0 : type.word_byte + type.crowded_byte * full * full;
        }
        const int align = gemmux_operand_align(&input);
        if (align == CHUNK_BYTES)
            return 0;
        if (variant.size == 2 && align > 2)
            return align == WORD_BYTES ? type.word_byte : type.pair_byte;
        return type.skewed_byte[k_major];
    }

    /* Of one block. */
    const double steps = double(choice.split_depth) / variant.step_depth();
    const double column_cycles = double(variant.m) * variant.step_depth() * (variant.size == 16 ? 4 : 1) /
                                 ampere::tensor_rate(gemmux_type_real(problem.a.type), device.sm);
    const double tensor_cycles =
        steps * (double(round_up(problem.n, variant.turn_n())) / double(choice.across)) * column_cycles;
    const double unaligned = (rows * unaligned_cycles(problem.a, a_is_k_major(problem)) +
                              columns * unaligned_cycles(problem.b, b_is_k_major(problem))) *
                             variant.step_bytes;

    /* What a block takes up of its multiprocessor, if its store takes so much. */
    double work_with(double store) const
    {
        const double copy = (rows + columns) * variant.step_bytes * type.byte + unaligned;
        return overlapped(tensor_cycles * tile.product, tile.block + store + steps * (tile.step + copy),
                          type.contention);
    }

    /* For a multiprocessor's blocks, if it has `turns` of them. */
    double cycles(int64_t turns) const
    {
        const double store = rows * columns * out_size * (type.out_byte + (reads_c ? type.c_byte : 0)) +
                             (cuts_sectors ? columns * type.column_ends : 0);
        const double work = work_with(store) * (choice.stages == 2 && choice.steps > 2 ? type.short_ring : 1);

        const double step = tile.step_latency + choice.tile_n * column_cycles * tile.product_latency +
                            unaligned * type.unaligned_latency;
        const double fetch = choice.stages < choice.steps ? fitted.trip / (choice.stages - 1) : 0;
        const double wait = tile.block_latency + choice.ahead() * type.issue_latency + store * type.store_latency +
                            steps * step +
                            (choice.steps - 1) * (overlapped(step, fetch, fitted.trip_contention) - step);

        const auto round = [&](int64_t blocks) {
            return blocks ? overlapped(double(blocks) * work, wait, type.round_contention) : 0;
        };
        const int64_t later = turns - choice.resident;
        const double whole = round(choice.resident), last = round(later % choice.resident);
        const double in_step = double(later / choice.resident) * whole + last;
        const double at_will = double(later) / choice.resident * whole;
        return std::max(whole + type.later_share * (at_will + fitted.lockstep * (in_step - at_will)),
                        double(turns) * tensor_cycles * fitted.least_slowdown);
    }

    double input_bytes() const
    {
        return ((problem.a.batch_stride[0] ? batches : 1) * m + (problem.b.batch_stride[0] ? batches : 1) * n) *
               double(problem.k) * variant.size;
    }

    /* Blocks go along the shorter side first. Its operand is read again by each wave, unless it stays in L2. */
    double memory_bytes() const
    {
        const double line = double(problem.k) * variant.size, shorter = std::min(m, n) * line / choice.splits;
        const double waves = double(choice.down * choice.across) / (choice.resident * device.processors);
        const double again = 2 * shorter > double(device.l2_bytes) && waves > 1 ? shorter * (waves - 1) * batches : 0;
        const double out = m * n * batches * out_size * choice.splits;
        return input_bytes() + again + out * ((cuts_sectors ? type.cut_write_weight : fitted.write_weight) + reads_c);
    }

    double reduction_us() const
    {
        if (choice.splits == 1)
            return 0;
        const bool is_plain = variant.size > 4 || !(problem.features & ~REDUCE_PLAIN_FEATURES);
        const double sums = m * n * batches, per_processor = sums / device.processors;
        const int rounds = ceil_div(choice.splits, REDUCE_IN_FLIGHT << reduce_sharers_log2(choice.splits));
        return (is_plain ? fitted.reduce_us : fitted.general_reduce_us) +
               (rounds * fitted.reduce_round +
                per_processor * out_size * (fitted.sum_byte + choice.splits * fitted.term_byte)) *
                   1e-3 / device.clock_ghz;
    }

    double start_us() const
    {
        return type.start_us + (choice.steps > 1 ? type.loop_us : 0);
    }

    double overlapped_us(double cycles, double bytes) const
    {
        const double memory_us = bytes * 1e-3 / device.memory_gb_per_s * fitted.memory_slowdown;
        return overlapped(cycles * 1e-3 / device.clock_ghz, memory_us + fitted.memory_us, fitted.memory_contention);
    }

  public:
    Model(const Variant &variant, const gemmux_query &query, const Choice &choice)
        : variant(variant), problem(*query.problem), device(*query.device), choice(choice)
    {
    }

    double microseconds() const
    {
        return start_us() + overlapped_us(cycles(ceil_div(choice.blocks, device.processors)), memory_bytes()) +
               reduction_us();
    }

    /* More blocks only add to the work and the waits of all, which at best are spread evenly over full rounds. */
    double floor_us() const
    {
        const double work = work_with(rows * columns * out_size * type.out_byte) * std::min(type.short_ring, 1.0F);
        const double first_wait = tile.block_latency + type.issue_latency;
        const double wait = first_wait + steps * (tile.step_latency + unaligned * type.unaligned_latency) +
                            tensor_cycles * tile.product_latency;
        const double spread = overlapped(work, wait / variant.resident, type.round_contention) *
                              std::min(type.later_share, 1.0F) * double(choice.blocks) / device.processors;
        const double bytes =
            input_bytes() + m * n * batches * out_size * std::min(type.cut_write_weight, fitted.write_weight);

        const double unsplit = overlapped_us(std::max(spread, first_wait + steps * tile.step_latency), bytes);
        const double split = overlapped_us(std::max(spread, first_wait + tile.step_latency), bytes) + fitted.reduce_us +
                             fitted.reduce_round * 1e-3 / device.clock_ghz;
        return start_us() + std::min(unsplit, split);
    }
};

} // namespace

double estimate(const Variant &variant, const gemmux_query &query, const Choice &choice)
{
    return Model(variant, query, choice).microseconds();
}

double floor_us(const Variant &variant, const gemmux_query &query, const Choice &coarsest)
{
    return Model(variant, query, coarsest).floor_us();
}

} // namespace ragged
