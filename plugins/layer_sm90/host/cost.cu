/* A call is a start and waves of tiles, whose steps each wait for the slowest of several bounds. The sizes of groups
 * are unknown here, so they are taken to be those of a router without favourites. */
#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/soft_max.cuh"
#include "plugins/layer_sm90/host/choice.cuh"
#include "plugins/layer_sm90/host/fitted.cuh"

#include <math.h>

namespace layer
{
namespace
{

const LayerCosts &costs = layer_costs;

LayerCosts::Loop loop_of(Variant variant, gemmux_type weights)
{
    if (variant != NARROW)
        return variant == FP8 ? costs.fp8 : variant == SWAPPED_FP8 ? costs.swapped_fp8 : costs.plain;
    return weights == GEMMUX_U4B8   ? costs.int4
           : weights == GEMMUX_E2M1 ? costs.fp4
           : weights == GEMMUX_I8   ? costs.int8
                                    : costs.e4m3;
}

double finished_column(const Form &form, const gemmux_problem &problem)
{
    return is_for_training(problem) && !form.swapped          ? costs.training_column
           : finish_of(form, problem, MAX_WIDTH, 1) >= ADDING ? costs.looped_column
                                                              : costs.straight_column;
}

/* What an ungated aux adds to that, where another tile follows. */
double aux_column(const gemmux_problem &problem)
{
    if (problem.aux_use == GEMMUX_AUX_DERIVATIVE)
        return costs.derivative_column;
    const bool saves = problem.aux_use == GEMMUX_AUX_SAVE && !problem.gated;
    return saves * (problem.bias.type ? costs.saved_biased_column : costs.saved_column);
}

/* Each input once, and D. */
double bytes_moved(const gemmux_problem &problem, const Form &form)
{
    const double m = double(problem.m), n = double(problem.n), k = double(problem.k), groups = likely_groups(problem);
    const bool is_ragged = problem.ragged == GEMMUX_RAGGED_N;
    const double weights = m * k * form.a_bits / 8 * (problem.gated ? 2 : 1) * (is_ragged ? groups : 1);
    const double d = m * n * gemmux_type_size(problem.d.type) * (is_ragged ? 1 : groups) * (problem.beta ? 2 : 1);
    return weights + n * k * form.b_bits / 8 + d;
}

/* What a block does in a step of a tile with so many tokens. */
struct Step {
    double columns, lines;
    double path, power, gathering; /* cycles */
};

Step step_of(Variant variant, const gemmux_problem &problem, const Choice &choice, double tokens)
{
    const Form form = form_of(variant, problem);
    const double columns = form.swapped ? choice.width : tokens, token_lines = tokens * form.b_depth();
    const double weight_lines = form.swapped ? choice.width : form.x_bytes() / STEP_BYTES;
    const double lines = weight_lines + token_lines;

    const LayerCosts::Loop loop = loop_of(variant, problem.a.type);
    const double path = (loop.step + columns * loop.column) *
                        (choice.resident == 2 && problem.a.type == GEMMUX_U4B8 ? costs.paired_int4 : 1);
    const double busy_groups = form.swapped ? std::min(1.0, (tokens + GROUP_ROWS / 2) / X_ROWS) : 1;
    const double column = variant == NARROW ? costs.narrow_column : form.a_bits == 8 ? costs.fp8_column : costs.column;
    return { columns, lines, path, columns * busy_groups * column + lines * costs.line_power,
             bool(problem.gathered) * token_lines * costs.gathered_line };
}

} // namespace

double estimate_us(Variant variant, const gemmux_query &query, const Choice &choice)
{
    const gemmux_problem &problem = *query.problem;
    const gemmux_device &device = *query.device;
    const Form form = form_of(variant, problem);
    const double cycle_us = 1e-3 / device.clock_ghz, groups = double(problem.batch[0]);
    const bool splits = choice.ways > 1, is_ragged = problem.ragged == GEMMUX_RAGGED_N;

    const bool sends = finish_of(form, problem, choice.width, choice.ways) == SPLIT;

    const double strips = likely_strips(problem, choice.tile_n);
    const double blocks = is_mirrored(problem) ? double(tiles_in_triangle(problem.m, choice.width))
                                               : strips * double(ceil_div(problem.m, choice.tile_m)) * choice.ways;
    const double steps = problem.ragged == GEMMUX_RAGGED_K ? double(problem.k) / groups / form.step + 0.5
                                                           : double(ceil_div(problem.k, form.step * choice.ways));
    const double usual_tokens = std::min<double>(
        double(problem.n) * (is_ragged ? 1 : groups) / strips + is_ragged * WIDTH_STEP / 2, choice.tile_n);
    const double memory =
        bytes_moved(problem, form) / (1e3 * device.memory_gb_per_s * costs.read_share * cycle_us) / blocks;

    /* Clusters crowd onto a multiprocessor before all have a block. */
    const double alone = usable_processors(device.processors, choice.ways), usable = alone * choice.resident;
    const auto wave = [&](double tiles, int pieces, bool is_last) {
        const double tokens = pieces > 1 ? choice.piece_width() : usual_tokens, active = tiles * pieces;
        const double crowding = active / device.processors, neighbours = active > alone ? 2 : 1;
        const Step step = step_of(variant, problem, choice, tokens);
        const double loading =
            step.lines * std::max(neighbours * costs.line, crowding * costs.crowded_line) + step.gathering;
        const double heat = costs.cool + (1 - costs.cool) * std::min(crowding, 1.0);
        const double finish = sends    ? costs.sent + step.columns * costs.sent_column
                              : splits ? costs.exchange + step.columns * costs.exchanged_column
                                       : costs.tile + step.columns * finished_column(form, problem);
        /* The ring goes on filling while a tile is finished. */
        const double hidden = is_last || splits ? 0 : finish;
        return soft_max<8>(steps * step.path * (neighbours > 1 ? costs.sharing : 1) + hidden,
                           steps * step.power * neighbours * heat + hidden, steps * loading, tiles * memory) +
               finish - hidden + !is_last * step.columns * aux_column(problem);
    };
    const double whole_waves = ceil(blocks / usable) - 1;
    const double cycles = whole_waves * (wave(usable, 1, false) + splits * costs.restart) +
                          wave(blocks - whole_waves * usable, choice.pieces, true);
    return costs.start_us + bool(problem.ragged) * costs.offsets_us + choice.draws_tickets * costs.tickets_us +
           cycles * cycle_us;
}

} // namespace layer
