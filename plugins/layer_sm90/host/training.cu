#include "plugins/layer_sm90/host/training.cuh"

#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/common/layer/strips.cuh"

namespace layer
{

const char *training_refusal(Variant variant, const gemmux_problem &problem)
{
    if (!is_for_training(problem))
        return nullptr;
    if (problem.beta != GEMMUX_BETA_ZERO || has_column_terms(form_of(variant, problem), problem))
        return "beside aux or sums it takes no C, and vectors only along the tile's short side";
    if (problem.d_sum.type == GEMMUX_F64)
        return "its sums are f16, bf16 or f32";
    if (variant == GRADIENT)
        return problem.summed == GEMMUX_FACTOR_B ? nullptr : "it sums only the columns of B";
    if (problem.d_sum.type != GEMMUX_NO_TYPE &&
        (problem.summed || problem.d_sum.axis != GEMMUX_PER_ROW || problem.ragged || problem.gated))
        return "it sums only the rows of a D without groups or a gate";
    if (!has_usual_d(problem) || (problem.aux_use && !hopper::tma_can_reach_aux(problem)))
        return "D and aux must have the inputs' type, and columns that start and end on 16 bytes";
    return nullptr;
}

uint64_t strip_sums_bytes(const gemmux_problem &problem, const Choice &choice)
{
    return sums_d(problem) ? ceil_div(problem.n, choice.tile_n) * problem.m * sizeof(float) : 0;
}

gemmux_status prepare_training(const gemmux_problem &problem, const Tiling &tiling, Training *training)
{
    const int size = gemmux_type_size(problem.d_sum.type);
    *training = { Aux::of(problem),
                  Curve::of(problem.activation),
                  { nullptr, problem.d_sum.batch_stride[0] * size, 0, problem.d_sum.type, size },
                  nullptr,
                  Divisor::of(tiling.strip_width(tiling.n, tiling.strips.value)) };
    return sums_d(problem) ? load_add_strips() : GEMMUX_OK;
}

void bind_training(const gemmux_problem &problem, const gemmux_args &args, Training *training)
{
    training->aux.bind(args);
    training->d_sum.data = static_cast<char *>(args.d_sum);
    training->strip_sums = sums_d(problem) ? static_cast<float *>(args.workspace) : nullptr;
}

gemmux_status add_up_strips(const Params &params, void *stream)
{
    const Training &training = params.training;
    if (!training.strip_sums)
        return GEMMUX_OK;
    return add_strips({ training.strip_sums, int(params.tiling.strips.value), params.tiling.m, training.d_sum.data,
                        training.d_sum.type },
                      stream);
}

} // namespace layer
