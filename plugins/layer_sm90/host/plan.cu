/* Turns a choice into the layer kernel's params, adds addresses and scalars to them, and launches it. */
#include "plugins/layer_sm90/host/plan.cuh"

#include "plugins/common/capture.cuh"
#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/layer_sm90/host/training.cuh"

namespace layer
{
namespace
{

/* Unlike cudaMemsetAsync, it lets the product start meanwhile. */
__global__ void clear_tickets(int *tickets)
{
    pdl_wait();
    *tickets = 0;
}

Kernel kernel_for(Variant variant, const gemmux_problem &problem, bool paired)
{
    if (variant == NARROW)
        return problem.b.type == GEMMUX_F16 ? narrow_f16_kernel(problem.a.type, paired)
                                            : narrow_bf16_kernel(problem.a.type, paired);
    if (is_for_training(problem))
        return variant == PLAIN ? training_kernel(problem.a.type, !gemmux_operand_is_transposed(&problem.a))
                                : summed_gradient_kernel(problem.a.type);
    return variant == PLAIN      ? plain_kernel(problem.a.type, !gemmux_operand_is_transposed(&problem.a))
           : variant == GRADIENT ? gradient_kernel(problem.a.type)
                                 : fp8_kernel(variant == SWAPPED_FP8);
}

/* For TMA, two 4-bit codes are one element. */
gemmux_operand in_bytes(const gemmux_operand &operand)
{
    gemmux_operand bytes = operand;
    if (gemmux_type_bits(operand.type) == 4) {
        bytes.type = GEMMUX_I8;
        bytes.row_stride /= 2;
        bytes.batch_stride[0] /= 2;
    }
    return bytes;
}

/* TMA fills rows past the edge more slowly than it loads others, so no box is taller than its matrix. */
int box_rows_of(const gemmux_problem &problem, const Form &form, const Choice &choice, bool is_a)
{
    if (is_a ? form.a_mn_major : form.b_mn_major)
        return hopper::MN_MAJOR_DEPTH;
    if (is_a)
        return problem.gated ? form.gate_rows : choice.tile_m;
    if (choice.pieces > 1)
        return choice.width % (2 * GROUPED_BOX_ROWS) == 0 ? 2 * GROUPED_BOX_ROWS : GROUPED_BOX_ROWS;
    const int grouped_rows = form.swapped ? GROUP_ROWS : std::min(choice.tile_n, GROUPED_BOX_ROWS);
    return int(std::min<int64_t>(problem.ragged == GEMMUX_RAGGED_N ? grouped_rows : choice.tile_n, problem.n));
}

gemmux_status prepare_input(const gemmux_problem &problem, const Form &form, const Choice &choice, bool is_a,
                            Input *input, CUtensorMap *map)
{
    const gemmux_operand operand = in_bytes(is_a ? problem.a : problem.b);
    const int64_t k = is_a && form.a_bits == 4 ? problem.k / 2 : problem.k;
    *input = { nullptr,
               EVICT_NORMAL,
               uint32_t(gemmux_operand_ld(&operand) * gemmux_type_size(operand.type)),
               box_rows_of(problem, form, choice, is_a),
               operand.batch_stride[0] != 0,
               problem.gathered == (is_a ? GEMMUX_FACTOR_A : GEMMUX_FACTOR_B) };
    hopper::TensorMapRecipe recipe(operand, is_a ? problem.m : k, is_a ? k : problem.n, problem.batch,
                                   is_a ? form.a_span() : STEP_BYTES, input->box_rows);
    recipe.dimensions = 3;
    /* Weights that are read about once come from memory faster if L2 fetches several steps at a time. */
    if (is_a && !form.a_mn_major && (problem.ragged || problem.n <= 2 * choice.tile_n))
        recipe.promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    return recipe.encode(map);
}

BlockScales block_scales_of(const gemmux_tensor &tensor, bool is_a)
{
    const int size = gemmux_type_bits(tensor.type) / 8, lines = is_a ? tensor.block_rows : tensor.block_cols;
    return { {},
             tensor.batch_stride[0] * size,
             (is_a ? tensor.row_stride : tensor.col_stride) * size,
             uint32_t((is_a ? tensor.col_stride : tensor.row_stride) * size),
             Divisor::of(std::max(lines, 1)),
             tensor.type };
}

/* Whether every step has 8 bytes of scales in each row, and one load can fetch them. */
bool has_scales_in_eights(const gemmux_problem &problem, const Form &form)
{
    const gemmux_tensor &scales = problem.block_scale_a;
    return scales.block_cols * 64 == form.step * gemmux_type_bits(scales.type) && scales.type != GEMMUX_NO_TYPE &&
           problem.k % form.step == 0 && row_alignment(scales) >= 8;
}

} // namespace

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const Variant variant = variant_of(self);
    const Form form = form_of(variant, problem);
    const Choice choice = choose(variant, *query);
    Plan &plan = *static_cast<Plan *>(state);
    Params &params = plan.params;

    params.tiling = Tiling::of(problem, choice.tile_m, choice.tile_n, form.swapped ? GROUP_ROWS : WIDTH_STEP);
    params.whole_tiles = choice.pieces > 1 ? params.tiling.most_tiles / choice.clusters * choice.clusters : INT_MAX;
    params.piece_width = choice.piece_width();
    params.pieces = Divisor::of(choice.pieces);
    params.prefetches = !problem.ragged && !form.a_mn_major && problem.n <= choice.tile_n;
    /* With fewer slots than producer warps, one of these could get a whole lap ahead. */
    params.takes_turns =
        choice.width < SCALE_BLOCK && !problem.ragged && !problem.gathered && choice.slots >= PRODUCER_WARPS;
    params.buffers = choice.buffers;
    params.ring_offset = choice.ring_offset;
    params.slots = choice.slots;
    params.slot_bytes = form.slot_bytes(choice.width);
    params.y_rows = choice.width;
    params.ways = choice.ways;
    params.clusters = choice.clusters;
    params.share_steps = int(ceil_div(problem.k, form.step) / choice.ways);
    params.longer_shares = int(ceil_div(problem.k, form.step) % choice.ways);
    params.finish = finish_of(form, problem, choice.width, choice.ways);
    params.stores_boxes = params.finish == MIRRORED || (form.swapped && params.finish <= BOTH_TERMS);
    params.has_column_terms = has_column_terms(form, problem);
    params.has_pairs = has_pairs(problem);
    params.epilogue = Epilogue::of(problem, variant == NARROW && GroupScales::are_of_rows(problem));
    if (variant == NARROW) {
        params.groups = GroupScales::of(problem);
        params.scales_in_eights = has_scales_in_eights(problem, form);
    } else if (form.a_bits == 8) {
        params.blocks[0] = block_scales_of(problem.block_scale_a, true);
        params.blocks[1] = block_scales_of(problem.block_scale_b, false);
    }
    plan.kernel = kernel_for(variant, problem, choice.resident == 2);
    plan.launch = { dim3(choice.ways, choice.clusters), THREADS, choice.ring_offset + choice.slots * params.slot_bytes,
                    choice.ways, true };
    plan.draws_tickets = choice.draws_tickets;
    plan.streaming = Streaming::of(*query);
    params.d_eviction = plan.streaming.of_d();

    gemmux_status status = load_kernel(plan.kernel, hopper::MAX_SHARED_BYTES);
    if (status == GEMMUX_OK)
        status = load_kernel(clear_tickets);
    if (status == GEMMUX_OK && is_for_training(problem))
        status = prepare_training(problem, params.tiling, &params.training);
    if (status == GEMMUX_OK && params.stores_boxes) {
        hopper::TensorMapRecipe recipe(problem.d, problem.m, problem.n, problem.batch, 2 * BOX_OUTPUTS, BOX_TOKENS);
        recipe.dimensions = 3;
        status = recipe.encode(&params.d_map);
    }
    if (status == GEMMUX_OK)
        status = prepare_input(problem, form, choice, true, &params.a, &params.a_maps[0]);
    params.a_maps[1] = params.a_maps[0];
    return status == GEMMUX_OK ? prepare_input(problem, form, choice, false, &params.b, &params.b_map) : status;
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    Params params = plan.params;
    params.tiling.bind(*problem, *args);
    params.epilogue.bind(*problem, *args, shortfall_of(problem->a.type, problem->b.type));
    params.a.data = static_cast<const char *>(args->a);
    params.b.data = static_cast<const char *>(args->b);
    params.a.eviction = plan.streaming.of_a(*args);
    params.b.eviction = plan.streaming.of_b(*args);
    if (variant_of(self) == NARROW) {
        params.groups.bind(*problem, *args);
    } else if (is_for_training(*problem)) {
        bind_training(*problem, *args, &params.training);
    } else {
        point(params.blocks[0].data, *problem, args->block_scale_a, args->gate_block_scale);
        params.blocks[1].data[0] = static_cast<const char *>(args->block_scale_b);
    }

    gemmux_status status = hopper::set_addresses({ { params.a_maps[0], args->a },
                                                   { params.a_maps[1], args->gate, bool(problem->gated) },
                                                   { params.b_map, args->b },
                                                   { params.d_map, args->d, bool(params.stores_boxes) } });
    if (status == GEMMUX_OK && plan.draws_tickets) {
        params.tickets = static_cast<int *>(args->workspace);
        status = launch_with_pdl_if_it_gains(clear_tickets, { 1, 1, 0, 1, true }, args->stream, params.tickets);
    }
    if (status == GEMMUX_OK)
        status = launch_with_pdl_if_it_gains(plan.kernel, plan.launch, args->stream, params);
    return status == GEMMUX_OK && is_for_training(*problem) ? add_up_strips(params, args->stream) : status;
}

} // namespace layer
