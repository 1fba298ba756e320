#include "plugins/simt/cost.cuh"

#include "plugins/common/launch.cuh"
#include "plugins/common/simt/call.cuh"
#include "plugins/common/split_k/partials.h"
#include "plugins/simt/kernels.cuh"

namespace
{

/* Fitted to races on an H100, as are the costs of each tile. Cycles are those of one multiprocessor. */
constexpr double LAUNCH_US = 1.93;
constexpr double SHORT_WAVE_BLOCKS = 0.12;   /* the loss in a last wave that does not fill the multiprocessor */
constexpr double NARROW_STORE_CYCLES = 0.02; /* for an element of a D that is not wide */
constexpr double NARROW_COPY_CYCLES = 0.069; /* for four bytes of an input that is not copied in runs */
constexpr double BANDWIDTH_SHARE = 0.85, EXPOSED_MEMORY_SHARE = 0.23;
constexpr double REDUCE_US = 1.5, REDUCE_BYTES_PER_CYCLE = 8.5;

/* All of the estimate that does not depend on the split. */
struct Model {
    const TileCosts &tile;
    int64_t tiles, processors;
    int slices;
    double step_cycles, narrow_store_cycles, cycles_per_us;
    double memory_us, split_us;

    Model(const gemmux_query &query, const TileCosts &tile)
        : tile(tile), tiles(count_tiles(*query.problem, tile)), processors(query.device->processors),
          slices(int(ceil_div(query.problem->k, tile.depth))), cycles_per_us(1000 * query.device->clock_ghz)
    {
        const gemmux_problem &problem = *query.problem;
        const gemmux_type type = problem.d.type;
        const double area = tile.m * tile.n, words = gemmux_type_size(type) / 4;
        const double narrow_words = words * (tile.n + (has_wide_a(problem) ? 0 : tile.m));
        step_cycles = area * product_cycles(type, query.device->sm) + tile.step + narrow_words * NARROW_COPY_CYCLES;
        narrow_store_cycles = is_wide(problem.d, problem.m) ? 0 : area * NARROW_STORE_CYCLES;
        memory_us = moved_bytes(problem) / (1000 * query.device->memory_gb_per_s);
        split_us = double(problem.m) * double(problem.n) * double(gemmux_problem_batches(&problem)) * 4 * words /
                   (REDUCE_BYTES_PER_CYCLE * double(processors) * cycles_per_us);
    }

    /* The busiest multiprocessor decides, unless memory does. */
    Choice with(int64_t most_splits) const
    {
        const int each = ceil_div(slices, int(std::clamp<int64_t>(most_splits, 1, slices)));
        const int splits = ceil_div(slices, each);
        const int64_t blocks = ceil_div(tiles * splits, processors);
        const bool ends_short = blocks > tile.resident && blocks % tile.resident != 0;
        const double steps = double(each) * tile.depth;
        const double block_cycles = steps * step_cycles + tile.finish + (splits > 1 ? 0 : narrow_store_cycles);
        const double cycles = blocks == 1 ? block_cycles + steps * tile.lone_step
                                          : (double(blocks) + (ends_short ? SHORT_WAVE_BLOCKS : 0)) * block_cycles;
        const double kernel_us =
            overlapped(cycles / cycles_per_us, memory_us / BANDWIDTH_SHARE) + EXPOSED_MEMORY_SHARE * memory_us;
        const double reduction_us = splits > 1 ? REDUCE_US + splits * split_us : 0;
        return { slices, each, splits, LAUNCH_US + kernel_us + reduction_us };
    }
};

} // namespace

int64_t count_tiles(const gemmux_problem &problem, const TileCosts &tile)
{
    return ceil_div(problem.m, tile.m) * ceil_div(problem.n, tile.n) * gemmux_problem_batches(&problem);
}

bool has_wide_a(const gemmux_problem &problem)
{
    return !gemmux_type_is_complex(problem.a.type) && !gemmux_operand_is_transposed(&problem.a) &&
           is_wide(problem.a, problem.m);
}

Choice choose_split(const gemmux_query &query, const TileCosts &tile)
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
    for (const int blocks : { 1, 2, 3, 4, 6 }) {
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
