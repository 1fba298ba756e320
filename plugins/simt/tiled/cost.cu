/* A wave is one block for each multiprocessor, which holds `resident` waves at a time. A whole tile takes all of k. */
#include "plugins/simt/tiled/cost.cuh"

#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/part.h"
#include "plugins/common/simt/call.cuh"
#include "plugins/common/split_k/partials.h"
#include "plugins/simt/kernels.cuh"

namespace
{

constexpr int MOST_BLOCKS_EACH = 16;

/* The speedup that a finer split of the last waves must bring, since it can take tens of MB. */
constexpr double WORTH_MORE_WORKSPACE = 1.005;

const TiledCosts &costs = fitted.tiled;

/* All of the estimate that does not depend on the split. */
struct Model {
    const TileShape &tile;
    int64_t n, tiles, tiles_m, processors;
    bool is_one_rectangle; /* D is neither a batch nor a triangle */
    int slices;
    double step_cycles, epilogue_cycles, cycles_per_us;
    double start_us, memory_us, split_us;

    Model(const gemmux_query &query, const TileShape &tile)
        : tile(tile), n(query.problem->n),
          tiles(gemmux_fill_tiles(query.problem, tile.m, tile.n) * gemmux_problem_batches(query.problem)),
          tiles_m(ceil_div(query.problem->m, tile.m)), processors(query.device->processors),
          is_one_rectangle(gemmux_problem_batches(query.problem) == 1 &&
                           !(query.problem->features & GEMMUX_FEATURE_FILL)),
          slices(int(ceil_div(query.problem->k, tile.depth))), cycles_per_us(1000 * query.device->clock_ghz)
    {
        const gemmux_problem &problem = *query.problem;
        const gemmux_type type = problem.d.type;
        const double area = tile.m * tile.n, words = gemmux_type_size(type) / 4;
        const double narrow_words = words * (tile.n + (has_wide_a(problem) ? 0 : tile.m));
        step_cycles =
            area * product_cycles(type, query.device->sm) + tile.costs.step + narrow_words * costs.narrow_copy;
        const bool reads_c = problem.beta != GEMMUX_BETA_ZERO;
        epilogue_cycles =
            area * ((is_wide(problem.d, problem.m) ? 0 : costs.narrow_store) + (reads_c ? costs.c_element : 0));
        start_us = costs.start_us + (tile.costs.latency + (reads_c ? costs.c_latency : 0)) / cycles_per_us;
        memory_us = moved_bytes(problem) / (1000 * query.device->memory_gb_per_s);
        split_us = double(problem.m) * double(problem.n) * double(gemmux_problem_batches(&problem)) * 4 * words /
                   (costs.reduce_bytes_per_cycle * double(processors) * cycles_per_us);
    }

    /* How many tiles along n can stay whole if so many last waves are split. */
    int64_t tiles_n_before(int64_t last_waves) const
    {
        const int64_t waves = is_one_rectangle ? ceil_div(tiles, processors) - last_waves : 0;
        return std::max<int64_t>(waves, 0) * processors / tiles_m;
    }

    double block_cycles(int length, bool finishes) const
    {
        return double(length) * tile.depth * step_cycles + tile.costs.finish + (finishes ? epilogue_cycles : 0);
    }

    double lone_cycles(int length) const
    {
        return double(length) * tile.depth * tile.costs.lone_step;
    }

    /* The blocks of the busiest multiprocessor. One whose resident blocks end together takes as many new ones, even if
     * that leaves none for the others. */
    double most_blocks(int64_t waves) const
    {
        const int64_t missing = round_up(waves, tile.resident) - waves;
        return double(waves) + (waves > tile.resident ? tile.costs.lockstep * double(missing) : 0);
    }

    /* Its time, if all blocks are alike. */
    double even_cycles(int each, int splits) const
    {
        const int64_t waves = ceil_div(tiles * splits, processors);
        return most_blocks(waves) * block_cycles(each, splits == 1) + (waves == 1) * lone_cycles(each);
    }

    /* The same if split blocks follow `whole` tiles, and first fill the last wave of those. If both kinds start at
     * once, the GPU spreads the whole tiles evenly only while the split blocks add less than a wave. */
    double mixed_cycles(int64_t whole, int each, int splits) const
    {
        const int64_t waves = ceil_div(whole, processors), blocks = whole + (tiles - whole) * splits;
        const double of_whole = block_cycles(slices, true), of_split = block_cycles(each, false);
        const bool start_together = waves < tile.resident;
        if (start_together && blocks < (waves + 1) * processors)
            return double(waves) * of_whole + of_split + (waves == 1) * lone_cycles(slices - each);
        const int64_t late_waves = ceil_div(std::max<int64_t>(tiles - waves * processors, 0) * splits, processors);
        const double most_whole = start_together ? double(waves + 1) : most_blocks(waves);
        return std::max(double(waves) * of_whole + double(late_waves) * of_split, most_whole * of_whole) +
               costs.trailing_blocks * of_split;
    }

    /* The busiest multiprocessor decides, unless memory does. */
    Choice with(int64_t most_splits, int64_t whole_tiles_n) const
    {
        const int each = ceil_div(slices, int(std::clamp<int64_t>(most_splits, 1, slices)));
        const int splits = ceil_div(slices, each);
        const int64_t whole_columns = splits == 1 ? 0 : whole_tiles_n * tile.n;
        const double cycles = splits > 1 && whole_tiles_n > 0 ? mixed_cycles(whole_tiles_n * tiles_m, each, splits)
                                                              : even_cycles(each, splits);
        const double kernel_us = soft_max<4>(cycles / cycles_per_us, memory_us / costs.bandwidth_share) +
                                 costs.exposed_memory_share * memory_us;
        const double reduction_us =
            splits > 1 ? costs.reduce_us + splits * split_us * double(n - whole_columns) / double(n) : 0;
        return { slices, each, splits, whole_columns, start_us + kernel_us + reduction_us };
    }
};

} // namespace

int64_t count_tiles(const gemmux_problem &problem, const TileShape &tile, int64_t columns)
{
    return ceil_div(problem.m, tile.m) * ceil_div(columns, tile.n) * gemmux_problem_batches(&problem);
}

gemmux_problem split_part(const gemmux_problem &problem, const Choice &choice)
{
    gemmux_problem part = problem;
    part.n -= choice.whole_columns;
    return part;
}

bool has_wide_a(const gemmux_problem &problem)
{
    return !gemmux_type_is_complex(problem.a.type) && !gemmux_operand_is_transposed(&problem.a) &&
           is_wide(problem.a, problem.m);
}

Choice choose_split(const gemmux_query &query, const TileShape &tile)
{
    const Model model(query, tile);
    const auto fits = [&](const Choice &choice) {
        const gemmux_problem part = split_part(*query.problem, choice);
        return gemmux_partials_fit(&part, choice.splits, query.workspace_limit);
    };
    const int64_t given_waves = query.params[SPLIT_WAVES];
    const int64_t given_tiles_n = given_waves ? model.tiles_n_before(given_waves) : 0;
    Choice best = model.with(1, 0);
    if (query.params[SPLIT_K]) {
        const Choice wanted = model.with(query.params[SPLIT_K], given_tiles_n);
        return fits(wanted) ? wanted : best;
    }
    if (gemmux_is_batch_invariant(query.problem))
        return best;

    const auto consider = [&](const Choice &choice, double least_gain) {
        if (choice.microseconds * least_gain < best.microseconds && fits(choice))
            best = choice;
    };
    const auto consider_last_tiles = [&](int64_t whole_tiles_n) {
        for (const int splits : { 2, 3, 4, 5, 6, 8, 12, 16 })
            if (whole_tiles_n > 0)
                consider(model.with(splits, whole_tiles_n), WORTH_MORE_WORKSPACE);
    };
    consider_last_tiles(given_waves ? given_tiles_n : model.tiles_n_before(1));
    consider_last_tiles(given_waves ? 0 : model.tiles_n_before(2));

    /* Only a split of all tiles that gives every multiprocessor nearly the same number of blocks can be the best. */
    int64_t tried = 1;
    for (int blocks = 1; blocks <= MOST_BLOCKS_EACH && given_tiles_n == 0; blocks++) {
        const int64_t splits = std::min<int64_t>(blocks * model.processors / model.tiles, model.slices);
        if (splits > tried)
            consider(model.with(tried = splits, 0), 1);
    }
    return best;
}
