#include "plugins/layer_sm90/host/training.cuh"

#include "plugins/common/capture.cuh"

namespace layer
{
namespace
{

constexpr int ADDING_THREADS = 64;

struct StripSums {
    const float *values;
    int strips, outputs;
    Matrix d_sum;
};

__global__ void add_strips(const StripSums sums)
{
    const int output = blockIdx.x * ADDING_THREADS + threadIdx.x;
    pdl_wait();
    if (output >= sums.outputs)
        return;
    float sum = 0;
#pragma unroll 16
    for (int strip = 0; strip < sums.strips; strip++)
        sum += sums.values[int64_t(strip) * sums.outputs + output];
    store_float(sums.d_sum.type, sums.d_sum.at(0, output, 0), sum);
}

bool sums_d(const gemmux_problem &problem)
{
    return problem.d_sum.type != GEMMUX_NO_TYPE && !problem.summed;
}

bool has_aligned_lines(const gemmux_tensor &aux)
{
    return aux.row_stride == 1 && (aux.col_stride | aux.batch_stride[0]) % 8 == 0 && aux.align % 16 == 0;
}

} // namespace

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
    if (!has_usual_d(problem) ||
        (problem.aux_use && (problem.aux.type != problem.d.type || !has_aligned_lines(problem.aux))))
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
    return sums_d(problem) ? load_kernel(add_strips) : GEMMUX_OK;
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
    const Launch launch{ dim3(ceil_div(params.tiling.m, ADDING_THREADS)), ADDING_THREADS, 0, 1, true };
    const StripSums sums{ training.strip_sums, int(params.tiling.strips.value), params.tiling.m, training.d_sum };
    return launch_with_pdl_if_it_gains(add_strips, launch, stream, sums);
}

} // namespace layer
