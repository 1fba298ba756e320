/* Estimates a kernel's time, and so chooses how to split k. */
#include "plugins/common/ampere/variant.cuh"
#include "plugins/common/numeric/part.h"

AmpereCosts ampere_costs;

namespace ampere
{
namespace
{

const AmpereCosts &fitted = ampere_costs;
constexpr int RACED_SM = 90; /* the cycles that a step loses there do not grow where tensor cores are slower */

ReduceCosts reduce_costs(const gemmux_problem &problem)
{
    const gemmux_type in = problem.a.type;
    const uint64_t lean =
        gemmux_type_real(in) == GEMMUX_F64 ? REDUCE_WIDE_FEATURES | GEMMUX_FEATURE_TYPE(in) : REDUCE_PLAIN_FEATURES;
    return problem.features & ~lean || in == GEMMUX_I8 ? fitted.general_reduce : fitted.plain_reduce;
}

int64_t element_bytes(gemmux_type type)
{
    return gemmux_type_size(type) << gemmux_type_is_planar(type);
}

/* cp.async past L1 is slower where every other line starts in the middle of a sector. */
bool has_half_sectors(const gemmux_operand &input)
{
    return gemmux_operand_ld(&input) * gemmux_type_size(input.type) % 32 == 16;
}

/* What a byte of an input costs. */
double read_weight(const gemmux_operand &input)
{
    return has_half_sectors(input) ? fitted.half_sector_slowdown : 1;
}

class Model
{
    const Costs &costs;
    const ReduceCosts reduce;
    const gemmux_problem &problem;
    const int tile_n;
    const uint32_t processors;
    const double cycle_us, byte_us;
    double step_cycles, block_cycles, c_cycles, memory_us, column_sums, sum_bytes;

    /* For so many blocks of so many steps each. */
    double cycles(uint32_t blocks, uint32_t length) const
    {
        const uint32_t turns = ceil_div(blocks, processors), rounds = ceil_div(turns, resident);
        return turns * (length * step_cycles + block_cycles) +
               rounds * (length * costs.step_cycles + costs.round_cycles) +
               (turns % resident == 1 ? length * fitted.lone_step_cycles : 0);
    }

  public:
    uint32_t columns, column_tiles, tiles, steps, resident, slots;

    Model(const Variant &variant, const gemmux_problem &problem, const gemmux_device &device, int64_t tiles_in_column)
        : costs(variant.costs), reduce(reduce_costs(problem)), problem(problem), tile_n(variant.shape.n),
          processors(device.processors), cycle_us(1e-3 / device.clock_ghz), byte_us(1e-3 / device.memory_gb_per_s)
    {
        const TileShape &shape = variant.shape;
        const gemmux_type in = problem.a.type;
        const double m = double(problem.m), n = double(problem.n), k = double(problem.k);
        const double batches = double(gemmux_problem_batches(&problem));

        columns = ceil_div(uint32_t(problem.n), shape.n);
        column_tiles = uint32_t(tiles_in_column);
        tiles = uint32_t(gemmux_fill_tiles(&problem, shape.m, shape.n) * gemmux_problem_batches(&problem));
        const double all_tiles = double(columns) * column_tiles;
        steps = uint32_t(count_steps(problem, shape));
        resident =
            std::min(shape.resident, shared_bytes_per_processor(device) / (shape.shared_bytes + DRIVER_SHARED_BYTES));
        slots = resident * processors;

        const double products =
            shape.m * shape.n * (gemmux_type_is_complex(in) ? 4 : 1) * (shape.step_bytes / gemmux_type_size(in));
        const double slowdown = costs.slowdown * (in == GEMMUX_F32 ? fitted.tf32_slowdown : 1);
        const gemmux_type part = gemmux_type_real(in);
        step_cycles = products / tensor_rate(part, device.sm) + (slowdown - 1) * products / tensor_rate(part, RACED_SM);
        const int step_bytes = (shape.m + shape.n) * shape.step_bytes;
        if (!is_aligned(problem))
            step_cycles += step_bytes * fitted.word_byte_cycles;
        else if (!shape.through_l1 && (has_half_sectors(problem.a) || has_half_sectors(problem.b)))
            step_cycles += step_bytes * fitted.half_sector_byte_cycles;
        const double filled = m * n * batches / (all_tiles * shape.m * shape.n);
        block_cycles = costs.block_cycles * filled;
        c_cycles = costs.c_cycles * filled * (problem.d.type == GEMMUX_I32 ? fitted.i32_c_slowdown : 1);
        if (resident > 1 && tiles > slots) /* the other blocks' products hide some of the wait for C */
            c_cycles *= c_cycles / (c_cycles + fitted.c_overlap * steps * step_cycles);

        const double passes_over_d = problem.beta == GEMMUX_BETA_ZERO ? 1 : 2;
        memory_us = byte_us * fitted.memory_slowdown * batches *
                    ((m * read_weight(problem.a) + n * read_weight(problem.b)) * k * element_bytes(in) +
                     m * n * element_bytes(problem.d.type) * passes_over_d * fitted.d_weight * tiles / all_tiles);
        column_sums = double(gemmux_partials_ld(&problem)) * batches;
        sum_bytes = gemmux_type_size(gemmux_sum_type(&problem));
    }

    /* Those of one split of so many last columns of tiles. */
    double partial_sums(uint32_t split_columns) const
    {
        return split_columns ? column_sums * double(problem.n - int64_t(columns - split_columns) * tile_n) : 0;
    }

    /* The splits first fill up the last wave of whole tiles, and then make waves of their own. */
    Choice with(uint32_t split_columns, uint32_t splits) const
    {
        const uint32_t whole = tiles - std::min(split_columns * column_tiles, tiles),
                       early = std::min(round_up(whole, slots), tiles);
        double busy = cycles(early, steps) + cycles((tiles - early) * splits, ceil_div(steps, splits));
        busy += double(early - whole) * (splits - 1) / processors * (block_cycles + costs.round_cycles / resident);
        if (problem.beta != GEMMUX_BETA_ZERO && whole)
            busy += c_cycles * std::max(whole, processors) / processors;

        const double longer = std::max(busy * cycle_us, memory_us), shorter = std::min(busy * cycle_us, memory_us);
        double us = fitted.start_us + longer + fitted.contention * shorter * shorter / longer;
        const double bytes = partial_sums(split_columns) * splits * sum_bytes;
        if (split_columns)
            us += reduce.us + bytes * byte_us +
                  partial_sums(split_columns) * reduce.cycles_per_sum / processors * cycle_us;
        const uint32_t blocks = whole + (tiles - whole) * splits;
        return { columns - split_columns,
                 split_columns,
                 splits,
                 uint64_t(bytes),
                 int(std::min(resident, ceil_div(blocks, processors))),
                 us };
    }
};

} // namespace

/* Only SM 90's figures were measured. */
double tensor_rate(gemmux_type part, int sm)
{
    const bool data_centre = sm == 80 || sm == 90 || sm == 100;
    if (part == GEMMUX_F64)
        return sm == 90 ? 128 : data_centre ? 64 : 2;
    const double half_rate = sm == 80 ? 1024 : data_centre ? 1280 : 512;
    const bool widens = sm == 90 && (part == GEMMUX_E4M3 || part == GEMMUX_E5M2);
    return widens ? half_rate : half_rate * 2 / gemmux_type_size(part);
}

const char *choose(const Variant &variant, const gemmux_query &query, Choice *choice)
{
    constexpr int64_t MAX_TILES = 1 << 30; /* which leaves room in the grid for the splits that fit a workspace */
    const gemmux_problem &problem = *query.problem;
    const int64_t column_tiles = ceil_div(problem.m, variant.shape.m) * gemmux_problem_batches(&problem);
    if (column_tiles * ceil_div(problem.n, variant.shape.n) > MAX_TILES)
        return "there are too many tiles for one grid";
    const Model model(variant, problem, *query.device, column_tiles);
    const int64_t given_splits = query.params[SPLIT_K], given_columns = query.params[SPLIT_COLUMNS];
    const bool finishes = variant.finishes(problem);
    /* The reduction is told where its columns start by their addresses. Pointer arrays do not give those, and a
     * triangle's diagonal would not move along. */
    const bool splits_all =
        (problem.c.flags | problem.d.flags) & GEMMUX_POINTER_ARRAY || problem.features & GEMMUX_FEATURE_FILL;
    if (given_splits > model.steps)
        return "split_k must not exceed the steps of k";

    choice->splits = 0;
    const auto consider = [&](uint32_t columns, uint32_t splits) {
        if (given_columns)
            columns = uint32_t(std::min<int64_t>(given_columns, model.columns));
        if (splits == 1 && finishes)
            columns = 0;
        if (columns && (!finishes || splits_all))
            columns = model.columns;
        if (model.partial_sums(columns) * splits >= 0x1p31)
            return;
        const Choice other = model.with(columns, splits);
        if (other.workspace_size <= query.workspace_limit &&
            (!choice->splits || other.microseconds < choice->microseconds))
            *choice = other;
    };

    /* Only the tiles of the last wave are worth splitting, and only so that their splits just fill some waves. */
    const uint32_t late = (model.tiles - 1) % model.slots + 1, late_columns = ceil_div(late, model.column_tiles);
    consider(late_columns, given_splits ? uint32_t(given_splits) : 1);
    const bool is_free = !given_splits && !gemmux_is_batch_invariant(&problem);
    for (uint32_t turns = 1, previous = 1; is_free && turns <= 4; turns++) {
        const uint32_t splits = std::min(turns * query.device->processors / late, model.steps / 2);
        if (splits > previous)
            consider(late_columns, previous = splits);
    }
    return choice->splits ? nullptr : "its sums do not fit the workspace";
}

} // namespace ampere
