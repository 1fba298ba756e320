/* The host's side of the direct kernel. */
#include "plugins/common/capture.cuh"
#include "plugins/common/soft_max.cuh"
#include "plugins/common/streaming.cuh"
#include "plugins/layer_sm80/direct/fitted.cuh"
#include "plugins/layer_sm80/direct/kernel.cuh"
#include "plugins/layer_sm80/kernels.cuh"

#include <math.h>

namespace layer::direct
{
namespace
{

const DirectLayerCosts &costs = direct_layer_costs;

enum { ROWS, TOKENS, WARPS };
const int64_t row_counts[] = { 16, 32, 0 }, token_counts[] = { 8, 16, 0 }, warp_counts[] = { 1, 2, 4, 8, 16, 0 };
const gemmux_param params[] = {
    { sizeof(gemmux_param), "rows", "of the weights in a block", row_counts },
    { sizeof(gemmux_param), "tokens", "in a block; 16 need 32 rows", token_counts },
    { sizeof(gemmux_param), "warps", "in a block, which split k; 16 need 32 rows and 8 tokens", warp_counts },
};
const gemmux_param *const PARAMS[] = { &params[0], &params[1], &params[2], nullptr };

struct Choice {
    int rows, tokens, warps;
    double microseconds;

    int outputs(const gemmux_problem &problem) const
    {
        return problem.gated ? rows / 2 : rows;
    }
};

int64_t row_bytes(const gemmux_problem &problem)
{
    return problem.k * gemmux_type_bits(problem.a.type) / 8;
}

double line_cycles(gemmux_type codes)
{
    return codes == GEMMUX_U4B8   ? costs.int4_line
           : codes == GEMMUX_E2M1 ? costs.fp4_line
           : codes == GEMMUX_I8   ? costs.int8_line
           : codes == GEMMUX_E4M3 ? costs.e4m3_line
                                  : costs.plain_line;
}

/* The slowest of memory, the multiprocessors' work, and the waits of the blocks that follow each other. */
double estimate_us(const gemmux_problem &problem, const gemmux_device &device, const Choice &choice)
{
    const double n = double(problem.n), groups = likely_groups(problem), cycle_us = 1e-3 / device.clock_ghz;
    const double strips = likely_strips(problem, choice.tokens);
    const double blocks = strips * double(ceil_div(problem.m, choice.outputs(problem))) / device.processors;
    const int64_t lines = ceil_div(row_bytes(problem), LINE_BYTES);

    const double bytes = groups * double(problem.m) * double(row_bytes(problem)) * (problem.gated ? 2 : 1);
    const double memory = bytes / (1e3 * device.memory_gb_per_s * costs.read_share * cycle_us);
    const double token_lines = n / strips * 16 / gemmux_type_bits(problem.a.type);
    const double line = choice.rows / 16 * line_cycles(problem.a.type) + token_lines * costs.token_line;
    const double work = ceil(blocks) * double(lines) * line;

    /* The warps that the registers have room for. */
    const double room = choice.rows == 16 ? 24 : choice.tokens == 16 && problem.a.type == GEMMUX_U4B8 ? 12 : 16;
    const double rounds = ceil(blocks / floor(room / choice.warps));
    const double own_line = costs.latency + token_lines * costs.token_latency + line * costs.own_share;
    const double waits = rounds * (double(ceil_div(lines, choice.warps)) * own_line + costs.block +
                                   choice.warps * costs.warp + bool(problem.ragged) * costs.grouped_block);
    return costs.start_us + bool(problem.ragged) * costs.offsets_us + soft_max<4>(memory, work, waits) * cycle_us;
}

/* It has no rows if the query's params allow none. */
Choice choose(const gemmux_query &query)
{
    const auto fits = [&](int param, int64_t value) {
        return query.params[param] == 0 || query.params[param] == value;
    };
    Choice best{};
    for (Choice choice : { Choice{ 16, 8, 0, 0 }, Choice{ 32, 8, 0, 0 }, Choice{ 32, 16, 0, 0 } }) {
        for (const int64_t *warps = warp_counts; *warps; warps++) {
            choice.warps = int(*warps);
            if (choice.warps > max_warps(choice.rows, choice.tokens) || !fits(ROWS, choice.rows) ||
                !fits(TOKENS, choice.tokens) || !fits(WARPS, choice.warps))
                continue;
            choice.microseconds = estimate_us(*query.problem, *query.device, choice);
            if (best.rows == 0 || choice.microseconds < best.microseconds)
                best = choice;
        }
    }
    return best;
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    if (query->device->sm < 80)
        return "it needs SM 80 or later";
    const bool is_plain = problem.a.type == problem.b.type && is_16_bit(problem.a.type);
    if (const char *reason = is_plain ? nullptr : codes_refusal(problem))
        return reason;
    if (const char *reason = epilogue_refusal(problem))
        return reason;
    if (problem.aux_use && !(is_plain && is_float(problem.aux.type) && problem.aux.row_stride == 1))
        return "aux needs 16-bit weights, contiguous columns, and the type f16, bf16 or f32";
    if (const char *reason = tiling_refusal(problem))
        return reason;
    if (!gemmux_operand_is_transposed(&problem.a) || gemmux_operand_is_transposed(&problem.b) ||
        problem.ragged == GEMMUX_RAGGED_K)
        return "A and B must be contiguous along k, which groups may not divide";
    if (const char *reason = alignment_refusal(problem))
        return reason;
    const Choice choice = choose(*query);
    offer->microseconds = choice.microseconds;
    return choice.rows ? nullptr : "its params ask for a block that it does not have";
}

struct Plan {
    Params params;
    Kernel kernel;
    Launch launch;
    Streaming streaming;
};

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const Choice choice = choose(*query);
    const int bits = gemmux_type_bits(problem.a.type);
    Plan &plan = *static_cast<Plan *>(state);
    plan.params = { Tiling::of(problem, choice.outputs(problem), choice.tokens, choice.tokens),
                    {},
                    nullptr,
                    EVICT_NORMAL,
                    problem.a.batch_stride[0] * bits / 8,
                    uint32_t(problem.a.row_stride * bits / 8),
                    uint32_t(problem.b.col_stride * 2),
                    int(row_bytes(problem)),
                    GroupScales::of(problem),
                    Epilogue::of(problem, GroupScales::are_of_rows(problem)),
                    Aux::of(problem) };
    plan.kernel = (problem.b.type == GEMMUX_F16 ? kernel_for<GEMMUX_F16>
                                                : kernel_for<GEMMUX_BF16>)(problem.a.type, choice.rows, choice.tokens);
    plan.streaming = Streaming::of(*query);
    const int warp_bytes = choice.tokens * sums_pitch(choice.rows) * int(sizeof(float));
    plan.launch = { dim3(plan.params.tiling.most_tiles), 32 * choice.warps, choice.warps * warp_bytes, 1,
                    query->device->sm >= 90 };
    return load_kernel(plan.kernel, max_warps(choice.rows, choice.tokens) * warp_bytes);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    Params params = plan.params;
    params.tiling.bind(*problem, *args);
    params.groups.bind(*problem, *args);
    params.epilogue.bind(*problem, *args, shortfall_of(problem->a.type, problem->b.type));
    if (problem->aux_use)
        params.aux.bind(*args);
    point(params.a, *problem, args->a, args->gate);
    params.eviction = plan.streaming.of_a(*args);
    params.b = static_cast<const char *>(args->b);
    return launch_with_pdl_if_it_gains(plan.kernel, plan.launch, args->stream, params);
}

} // namespace
} // namespace layer::direct

using namespace layer;

const gemmux_kernel direct_kernel = cuda_kernel<direct::Plan, direct::supports, direct::prepare, direct::run>(
    "direct", "few tokens: 4-bit to 16-bit weights, grouped or gated",
    SHARED_FEATURES | NARROW_FEATURES | GEMMUX_FEATURE_GATE | GEMMUX_FEATURE_AUX, { 32, 16, 128 }, direct::PARAMS);
