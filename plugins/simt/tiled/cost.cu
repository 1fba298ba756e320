#include "plugins/simt/tiled/cost.cuh"

#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/part.h"
#include "plugins/common/simt/call.cuh"
#include "plugins/common/split_k/partials.h"
#include "plugins/simt/kernels.cuh"

namespace
{

constexpr int MAX_SPLIT_WAVES = 16;

const TiledCosts &costs = fitted.tiled;

/* All of the estimate that does not depend on the split. */
struct Model {
    const TileShape &tile;
    int64_t tiles, processors;
    int slices;
    double step_cycles, epilogue_cycles, cycles_per_us;
    double start_us, memory_us, split_us;

    Model(const gemmux_query &query, const TileShape &tile)
        : tile(tile), tiles(gemmux_fill_tiles(query.problem, tile.m, tile.n) * gemmux_problem_batches(query.problem)),
          processors(query.device->processors), slices(int(ceil_div(query.problem->k, tile.depth))),
          cycles_per_us(1000 * query.device->clock_ghz)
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

    /* The busiest multiprocessor decides, unless memory does. */
    Choice with(int64_t most_splits) const
    {
        const int each = ceil_div(slices, int(std::clamp<int64_t>(most_splits, 1, slices)));
        const int splits = ceil_div(slices, each);
        const int64_t blocks = ceil_div(tiles * splits, processors);
        const bool ends_short = blocks > tile.resident && blocks % tile.resident != 0;
        const double steps = double(each) * tile.depth;
        const double block_cycles = steps * step_cycles + tile.costs.finish + (splits > 1 ? 0 : epilogue_cycles);
        const double cycles = blocks == 1
                                  ? block_cycles + steps * tile.costs.lone_step
                                  : (double(blocks) + (ends_short ? costs.short_wave_blocks : 0)) * block_cycles;
        const double kernel_us = soft_max<4>(cycles / cycles_per_us, memory_us / costs.bandwidth_share) +
                                 costs.exposed_memory_share * memory_us;
        const double reduction_us = splits > 1 ? costs.reduce_us + splits * split_us : 0;
        return { slices, each, splits, start_us + kernel_us + reduction_us };
    }
};

} // namespace

int64_t count_tiles(const gemmux_problem &problem, const TileShape &tile)
{
    return ceil_div(problem.m, tile.m) * ceil_div(problem.n, tile.n) * gemmux_problem_batches(&problem);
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
        return gemmux_partials_fit(query.problem, choice.splits, query.workspace_limit);
    };
    Choice best = model.with(1);
    if (query.params[0]) {
        const Choice wanted = model.with(query.params[0]);
        return fits(wanted) ? wanted : best;
    }
    if (gemmux_is_batch_invariant(query.problem))
        return best;

    /* Only a split that gives every multiprocessor nearly the same number of blocks can be the best. */
    int64_t tried = 1;
    for (int blocks = 1; blocks <= MAX_SPLIT_WAVES; blocks++) {
        const int64_t splits = std::min<int64_t>(blocks * model.processors / model.tiles, model.slices);
        if (splits <= tried)
            continue;
        tried = splits;
        const Choice choice = model.with(splits);
        if (choice.microseconds < best.microseconds && fits(choice))
            best = choice;
    }
    return best;
}
