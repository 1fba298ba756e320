#include "plugins/layer_sm90/host/choice.cuh"

#include "plugins/common/orders.h"

namespace layer
{
namespace
{

const int64_t widths[] = { 8, 16, 32, 48, 64, 96, 128, 192, 256, 0 }, depths[] = { 1, 2, 3, 4, 6, 7, 8, 0 },
              grids[] = { 1, 3, 0 }, residents[] = { 1, 2, 0 };
const gemmux_param params[] = {
    { sizeof(gemmux_param), "width", "the most tokens in a tile; its outputs, where the name gives two numbers",
      widths },
    { sizeof(gemmux_param), "cluster_k", "blocks that split k and add up through shared memory", depths },
    { sizeof(gemmux_param), "blocks", "the most blocks to launch, which leaves the rest of the GPU to others", grids },
    { sizeof(gemmux_param), "resident", "blocks on a multiprocessor: 2 need 4-bit weights and a width up to 32",
      residents },
};

class Search
{
    const Variant variant;
    const gemmux_query &query;
    const gemmux_problem &problem = *query.problem;
    const int64_t *const forced = query.params;
    const Form form = form_of(variant, problem);
    const bool is_ragged = problem.ragged == GEMMUX_RAGGED_N;
    const bool has_tables = has_column_terms(form, problem) || (variant == GRADIENT && is_for_training(problem));
    Choice best = {};

    bool may_pair(int width) const
    {
        const int block = std::max(problem.block_scale_a.block_cols, problem.zero_point_a.block_cols);
        return form.a_bits == 4 && width <= PAIRED_WIDTH && (problem.a.type == GEMMUX_E2M1 || block % form.step == 0);
    }

    bool may_split(int ways) const
    {
        return problem.ragged != GEMMUX_RAGGED_K && !gemmux_is_batch_invariant(&problem) && !is_for_training(problem) &&
               !is_mirrored(problem) && !forced[BLOCKS] && ways <= ceil_div(problem.k, form.step);
    }

    /* Pieces come in boxes, as groups do. The sums of D go by whole strips. */
    int pieces_for(const Choice &choice, int64_t tiles) const
    {
        const int rest = int(tiles % choice.clusters);
        const bool may_cut = !form.swapped && !problem.ragged && !is_mirrored(problem) &&
                             choice.width % GROUPED_BOX_ROWS == 0 && !problem.d_sum.type;
        return may_cut && rest > 0 ? std::min(choice.clusters / rest, choice.width / GROUPED_BOX_ROWS) : 1;
    }

    /* The groups of an FP8 tile cannot hide each other's stores, so room for all its boxes is worth a stage. */
    int buffers_for(int width, int ways) const
    {
        if (is_mirrored(problem) || (variant == PLAIN && is_for_training(problem)))
            return 2;
        const Finish finish = finish_of(form, problem, width, ways);
        if (finish == SPLIT)
            return ceil_div(round_up(width / 8, ways) * QUAD_BYTES, STAGING_BYTES);
        if (!form.swapped || finish > BOTH_TERMS)
            return 1;
        if (variant == GRADIENT)
            return has_tables && width == MAX_WIDTH ? 1 : 2;
        return problem.n >= X_ROWS * problem.batch[0] ? width / BOX_OUTPUTS : 1;
    }

    bool allows(int param, int64_t value) const
    {
        return forced[param] == 0 || forced[param] == value;
    }

    void consider(int width, int ways, int resident)
    {
        const int shared_bytes =
            std::min(query.device->shared_bytes, resident == 2 ? hopper::HALF_SHARED_BYTES : hopper::MAX_SHARED_BYTES);
        Choice choice{};
        choice.width = width, choice.ways = ways, choice.resident = resident;
        if (!allows(CLUSTER_K, ways) || !allows(RESIDENT, resident))
            return;
        choice.buffers = buffers_for(width, ways);
        choice.ring_offset = BARRIER_BYTES + GROUPS * (choice.buffers * STAGING_BYTES + has_tables * TABLE_BYTES);
        choice.slots = std::min(MAX_STAGES, (shared_bytes - choice.ring_offset) / form.slot_bytes(width));
        choice.tile_m = form.swapped ? width : problem.gated ? X_ROWS / 2 : X_ROWS;
        choice.tile_n = form.swapped ? X_ROWS : width;

        const int64_t tiles_m = ceil_div(problem.m, choice.tile_m),
                      most = is_mirrored(problem) ? tiles_in_triangle(problem.m, width)
                                                  : tiles_m * Tiling::most_strips(problem, choice.tile_n);
        const int64_t room =
            forced[BLOCKS] > 0 ? std::min<int64_t>(forced[BLOCKS], MAX_GRID_SIDE) : query.device->processors * resident;
        const int sums_bytes = GROUPS * ceil_div(width, SUBTILE_COLUMNS) * hopper::SUBTILE_BYTES;
        const bool could_pay =
            forced[CLUSTER_K] || likely_strips(problem, choice.tile_n) * double(tiles_m * ways) < 4.0 * double(room);
        if (choice.slots < 2 ||
            (ways > 1 && (!could_pay || most > MAX_GRID_SIDE || sums_bytes > choice.slots * form.slot_bytes(width))))
            return;
        choice.clusters = int(ways > 1 ? most : std::min(most, room));
        choice.pieces = pieces_for(choice, most);

        /* With few tokens, all tiles take about as long. */
        const bool are_uneven = problem.ragged == GEMMUX_RAGGED_K || (is_ragged && problem.n > 32 * problem.batch[0]);
        choice.draws_tickets =
            are_uneven && most > 3 * int64_t(choice.clusters) && query.workspace_limit >= sizeof(int);
        choice.microseconds = estimate_us(variant, query, choice);
        if (best.width == 0 || choice.microseconds < best.microseconds)
            best = choice;
    }

    bool is_possible(int64_t width) const
    {
        if (form.swapped)
            return width == MAX_WIDTH || width == MAX_WIDTH / 2 ||
                   width == (variant == GRADIENT ? 3 : 1) * MAX_WIDTH / 4;
        const int step = is_ragged && width > GROUPED_BOX_ROWS ? GROUPED_BOX_ROWS : WIDTH_STEP;
        return width == LEAST_WIDTH || (width > 0 && width % step == 0 && width <= form.max_width);
    }

    void consider(int64_t width)
    {
        if (!is_possible(width))
            return;
        for (const int64_t *ways = depths; *ways; ways++)
            for (int resident = 1; resident <= 1 + may_pair(int(width)); resident++)
                if (*ways == 1 || may_split(int(*ways)))
                    consider(int(width), int(*ways), resident);
    }

    /* A wide stage costs small groups nothing but stages, so it has room for one of several times the mean. */
    int width_for_groups() const
    {
        const int64_t wanted = std::min(problem.n, 6 * problem.n / problem.batch[0] + WIDTH_STEP);
        int width = LEAST_WIDTH;
        while (width < wanted && width < form.max_width)
            width *= 2;
        return std::min(width, form.max_width);
    }

  public:
    Search(Variant variant, const gemmux_query &query) : variant(variant), query(query)
    {
    }

    Choice run()
    {
        if (forced[WIDTH]) {
            consider(forced[WIDTH]);
        } else if (!form.swapped && (is_ragged || problem.n <= LEAST_WIDTH)) {
            consider(width_for_groups());
        } else {
            /* Only the narrowest width for each count of strips. */
            for (int width = WIDTH_STEP; width <= form.max_width; width += WIDTH_STEP)
                if (form.swapped || is_mirrored(problem) || width == WIDTH_STEP ||
                    ceil_div(problem.n, width) < ceil_div(problem.n, width - WIDTH_STEP))
                    consider(width);
        }
        return best;
    }
};

} // namespace

const gemmux_param *const PARAMS[] = { &params[0], &params[1], &params[2], &params[3], nullptr };

int64_t tiles_in_triangle(int64_t side, int width)
{
    int64_t tiles = 0;
    for (int64_t x = 0; x < side; x += X_ROWS)
        tiles += ceil_div(std::min(x + X_ROWS, side), width);
    return tiles;
}

Form form_of(Variant variant, const gemmux_problem &problem)
{
    return variant == PLAIN      ? plain_form(!gemmux_operand_is_transposed(&problem.a))
           : variant == GRADIENT ? GRADIENT_FORM
           : variant == NARROW   ? narrow_form(gemmux_type_bits(problem.a.type))
                                 : fp8_form(variant == SWAPPED_FP8);
}

bool has_column_terms(const Form &form, const gemmux_problem &problem)
{
    const bool has_bias =
        problem.bias.type != GEMMUX_NO_TYPE && (problem.bias.axis == GEMMUX_PER_COLUMN) != form.swapped;
    return has_bias || (form.swapped ? problem.scale_a : problem.scale_b).type != GEMMUX_NO_TYPE;
}

bool has_usual_d(const gemmux_problem &problem)
{
    const gemmux_type usual_type = is_16_bit(problem.b.type) ? problem.b.type : GEMMUX_BF16;
    return problem.d.type == usual_type && gemmux_operand_align(&problem.d) >= 16 && problem.m % 8 == 0;
}

bool has_pairs(const gemmux_problem &problem)
{
    return problem.m % 2 == 0 && gemmux_operand_align(&problem.d) >= 8 &&
           gemmux_operand_align(gemmux_problem_c(&problem)) >= 8;
}

Finish finish_of(const Form &form, const gemmux_problem &problem, int width, int ways)
{
    if (is_mirrored(problem))
        return MIRRORED;
    const bool has_only_row_terms = !problem.gated && !problem.activation && !has_column_terms(form, problem);
    if (problem.beta != GEMMUX_BETA_ZERO) {
        const bool is_f32 = problem.d.type == GEMMUX_F32 && gemmux_problem_c(&problem)->type == GEMMUX_F32;
        const bool suits = form.swapped ? form.b_mn_major && has_pairs(problem) : form.b_bits == 8;
        return is_f32 && suits && has_only_row_terms && ways == 1 ? ADDING : GENERAL;
    }
    if (!has_usual_d(problem))
        return GENERAL;
    if (ways > 1)
        return has_only_row_terms && !form.swapped && width <= MAX_SENT_WIDTH ? SPLIT : GENERAL;
    if (problem.gated)
        return problem.activation == GEMMUX_SILU && !has_column_terms(form, problem) ? SWIGLU : GENERAL;
    return problem.activation != GEMMUX_NO_ACTIVATION ? GENERAL
           : has_column_terms(form, problem)          ? BOTH_TERMS
                                                      : ROW_TERMS;
}

Choice choose(Variant variant, const gemmux_query &query)
{
    return Search(variant, query).run();
}

} // namespace layer
