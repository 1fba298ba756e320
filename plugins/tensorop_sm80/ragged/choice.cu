/* Cuts a problem into tiles and splits of k, and lays out shared memory. */
#include "plugins/common/last_choice.cuh"
#include "plugins/common/split_k/partials.h"
#include "plugins/tensorop_sm80/ragged/variant.cuh"

#include <array>

namespace ragged
{
namespace
{

constexpr int64_t MOST_BLOCKS = INT32_MAX;
constexpr std::array RINGS = { MOST_STAGES, 3, 2 }; /* the stages for which the kernel can wait */

/* As few tiles as can be, and then as small. */
int even_tile(int64_t extent, int most, int turn)
{
    return round_up(int(ceil_div(extent, ceil_div(extent, most))), turn);
}

int panel_bytes(const Variant &variant, bool k_major, int rows, int depth)
{
    const int lines = std::min(variant.step_depth(), round_up(depth, SLAB_BYTES / variant.size));
    return k_major ? rows * k_major_pitch(variant.step_bytes, variant.size)
                   : lines * mn_major_pitch(rows, variant.size);
}

/* With up to `splits`, each of which has some of k. */
Choice cut(const Variant &variant, const gemmux_problem &problem, int columns, int64_t splits)
{
    Choice choice = {};
    choice.tile_m = even_tile(problem.m, variant.m, 16);
    choice.tile_n = even_tile(problem.n, columns, variant.turn_n());
    choice.down = ceil_div(problem.m, choice.tile_m);
    choice.across = ceil_div(problem.n, choice.tile_n);
    choice.split_depth = round_up(int(ceil_div(problem.k, splits)), SLAB_BYTES / variant.size);
    choice.splits = int(ceil_div(problem.k, choice.split_depth));
    choice.steps = ceil_div(choice.split_depth, variant.step_depth());
    choice.blocks = choice.down * choice.across * gemmux_problem_batches(&problem) * choice.splits;
    choice.b_offset = panel_bytes(variant, a_is_k_major(problem), variant.m, choice.split_depth);
    choice.stage_bytes = choice.b_offset + panel_bytes(variant, b_is_k_major(problem), variant.n, choice.split_depth);
    return choice;
}

/* The ring is free at the end, when the warps along k exchange their sums, and D is staged. C is staged beside it. */
void lay_out(const Variant &variant, const gemmux_query &query, int stages, Choice *choice)
{
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const int sum_size = std::max(variant.size, 4);
    const int out_size = choice->splits > 1 ? sum_size : gemmux_type_size(problem.d.type);
    const int exchange = (variant.warps_k - 1) * variant.m * variant.n * sum_size, ring = stages * choice->stage_bytes;
    const int output = variant.size <= 4 ? choice->tile_n * output_pitch(variant.m, out_size) : 0;
    const bool reads_c = problem.beta != GEMMUX_BETA_ZERO && choice->splits == 1;

    choice->stages = stages;
    choice->output_offset = reads_c ? std::max(ring, exchange) : exchange;
    choice->shared_bytes = std::max(ring, choice->output_offset + output);
    const int fitting = shared_bytes_per_processor(device) / (choice->shared_bytes + DRIVER_SHARED_BYTES);
    choice->resident =
        int(std::min<int64_t>({ variant.resident, fitting, ceil_div(choice->blocks, device.processors) }));
}

struct Search {
    const Variant &variant;
    const gemmux_query &query;
    Choice best = {};
    const char *reason = nullptr; /* why the last candidate failed */

    /* A longer ring hides more of a trip to memory, but starts later and leaves room for fewer blocks. */
    void try_rings(Choice choice)
    {
        reason = "its sums do not fit the workspace";
        if (choice.splits > 1 && !gemmux_partials_fit(query.problem, choice.splits, query.workspace_limit))
            return;
        reason = "the GPU has too little shared memory for this tile";
        for (int stages : RINGS) {
            if (query.params[STAGES] && query.params[STAGES] != stages)
                continue;
            lay_out(variant, query, std::min(stages, choice.steps), &choice);
            if (choice.resident == 0)
                continue;
            choice.microseconds = estimate(variant, query, choice);
            if (!best.resident || choice.microseconds < best.microseconds)
                best = choice;
        }
    }

    /* k is worth splitting only so that every multiprocessor has an equal share of blocks. */
    void try_splits(int columns)
    {
        const gemmux_problem &problem = *query.problem;
        const Choice whole = cut(variant, problem, columns, 1);
        const auto splits_for = [&](int64_t share) {
            const int64_t blocks = std::min(share, MOST_BLOCKS) * query.device->processors;
            return std::max<int64_t>(std::min<int64_t>(blocks / whole.blocks, whole.steps / 2), 1);
        };
        reason = "there are too many tiles for one grid";
        if (whole.blocks > MOST_BLOCKS)
            return;
        if (const int64_t given = query.params[SHARE] ? splits_for(query.params[SHARE]) : query.params[SPLIT_K])
            return try_rings(cut(variant, problem, columns, given));
        try_rings(whole);
        for (int64_t share = 1, splits = 1; share <= variant.resident; share++)
            if (splits_for(share) > splits)
                try_rings(cut(variant, problem, columns, splits = splits_for(share)));
    }

    /* Narrower tiles are more, and so may fill the last wave. */
    Choice run()
    {
        const int64_t given = query.params[COLUMNS];
        const int turn = variant.turn_n();
        const int widest = given ? round_up(int(std::min<int64_t>(given, variant.n)), turn) : variant.n;
        const int narrowest = given ? widest : variant.n / 2;
        if (query.microseconds_to_beat > 0 && !query.params[SPLIT_K]) {
            best = cut(variant, *query.problem, widest, 1);
            best.microseconds = floor_us(variant, query, best);
            if (best.microseconds >= query.microseconds_to_beat)
                return best;
        }
        for (int columns = widest; columns >= narrowest; columns = even_tile(query.problem->n, columns, turn) - turn)
            try_splits(columns);
        best.refusal = best.resident ? nullptr : reason;
        return best;
    }
};

} // namespace

const char *param_refusal(const Variant &variant, const gemmux_query &query)
{
    const int64_t *params = query.params;
    if (std::min({ params[SPLIT_K], params[SHARE], params[STAGES], params[COLUMNS] }) < 0)
        return "no param may be negative";
    if (params[STAGES] && std::count(RINGS.begin(), RINGS.end(), params[STAGES]) == 0)
        return "stages must be 2, 3 or 5";
    if (params[SPLIT_K] && params[SHARE])
        return "split_k and share exclude each other";
    const int64_t steps = ceil_div(query.problem->k, variant.step_depth());
    return params[SPLIT_K] > steps ? "split_k must not exceed the steps of k" : nullptr;
}

Choice choose(const Variant &variant, const gemmux_query &query)
{
    return LastChoice<Choice>::recall_or(&variant.kernel, query, [&] { return Search{ variant, query }.run(); });
}

} // namespace ragged
