/* The host's side of the direct_mma kernel. */
#include "plugins/skinny/direct_mma/kernel.cuh"

#include "plugins/common/capture.cuh"
#include "plugins/skinny/cost.cuh"
#include "plugins/skinny/kernels.cuh"
#include "plugins/skinny/offsets.cuh"

namespace skinny
{
namespace mma_tiles
{
namespace
{

using Kernel = void (*)(Params);

struct State {
    Kernel kernel;
    Launch launch;
    Params params;
};

template <gemmux_type TYPE, bool A_MN, bool B_MN>
Kernel kernel_for(const Config &config)
{
    const Kernel kernels[MAX_CHUNKS][2] = {
        { multiply<TYPE, A_MN, B_MN, 1, false>, multiply<TYPE, A_MN, B_MN, 1, true> },
        { multiply<TYPE, A_MN, B_MN, 2, false>, multiply<TYPE, A_MN, B_MN, 2, true> },
        { multiply<TYPE, A_MN, B_MN, 3, false>, multiply<TYPE, A_MN, B_MN, 3, true> },
        { multiply<TYPE, A_MN, B_MN, 4, false>, multiply<TYPE, A_MN, B_MN, 4, true> },
    };
    return kernels[config.chunks - 1][config.warps_k > 1];
}

template <gemmux_type TYPE>
Kernel kernel_for(const gemmux_problem &problem, const Config &config)
{
    const bool b_mn_major = gemmux_operand_is_transposed(&problem.b);
    if (gemmux_operand_is_transposed(&problem.a))
        return b_mn_major ? kernel_for<TYPE, false, true>(config) : kernel_for<TYPE, false, false>(config);
    return b_mn_major ? kernel_for<TYPE, true, true>(config) : kernel_for<TYPE, true, false>(config);
}

/* Whether every line of a matrix of these sides starts and ends on 16 bytes. */
bool has_whole_runs(const gemmux_operand &operand, int64_t rows, int64_t columns)
{
    const int64_t length = gemmux_operand_is_transposed(&operand) ? columns : rows;
    return operand.align >= 16 && (length | gemmux_operand_ld(&operand) | operand.batch_stride[0]) % RUN == 0;
}

const char *refusal(const gemmux_query &query)
{
    const gemmux_problem &problem = *query.problem;
    const int64_t m = problem.m, n = problem.n, k = problem.k;
    const gemmux_vector &bias = problem.bias;
    if (query.device->sm < 80)
        return "needs SM 80 or later";
    if (problem.d.type != problem.a.type)
        return "D must be of the inputs' type";
    if (bias.type && (bias.type != problem.d.type || bias.axis != GEMMUX_PER_ROW || bias.batch_stride[0]))
        return "a bias must have a value of D's type for each row, which a batch shares";
    if (!has_whole_runs(problem.a, m, k) || !has_whole_runs(problem.b, k, n) || !has_whole_runs(problem.d, m, n))
        return "the lines of A, B and D must start and end on 16 bytes";
    if (k > MAX_K)
        return "k must be at most 1024";
    if (n > MAX_GRID_SIDE * SIDE / 2 || problem.batch[0] > MAX_GRID_SIDE)
        return "n must be at most 1048560, and the batch at most 65535";
    return refusal_of_long_offsets(problem);
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    if (const char *why = refusal(*query))
        return why;
    offer->microseconds = choose(*query).microseconds;
    return offer->microseconds == INFINITY ? "its params do not suit the problem" : nullptr;
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *memory)
{
    const gemmux_problem &problem = *query->problem;
    const Config config = choose(*query);
    const auto matrix = [](const gemmux_operand &operand) {
        return Matrix{ nullptr, uint32_t(2 * gemmux_operand_ld(&operand)), uint32_t(2 * operand.batch_stride[0]) };
    };
    State &state = *static_cast<State *>(memory);
    Params &params = state.params;
    params.a = matrix(problem.a), params.b = matrix(problem.b), params.d = matrix(problem.d);
    params.m = int(problem.m), params.n = int(problem.n), params.k = int(problem.k);
    params.tile_m = config.tile_m, params.tile_n = config.tile_n, params.tiles_m = uint8_t(config.tiles_m());
    params.reads_d = problem.beta != GEMMUX_BETA_ZERO;

    const dim3 grid(ceil_div(problem.m, config.tile_m * config.tiles_m()),
                    ceil_div(problem.n, config.tile_n * config.tiles_n()), problem.batch[0]);
    state.launch = { grid, 32 * config.tiles * config.warps_k, config.warps_k > 1 ? config.warps_k * SHARE_BYTES : 0, 1,
                     query->device->sm >= 90 };
    params.head_start = HeadStart<A_B_AND_C>::of(*query, state.launch);
    state.kernel = problem.a.type == GEMMUX_F16 ? kernel_for<GEMMUX_F16>(problem, config)
                                                : kernel_for<GEMMUX_BF16>(problem, config);
    return load_kernel(state.kernel, MAX_WARPS * SHARE_BYTES);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *memory, const gemmux_args *args)
{
    const State &state = *static_cast<const State *>(memory);
    Params params = state.params;
    params.a.first = static_cast<char *>(const_cast<void *>(args->a));
    params.b.first = static_cast<char *>(const_cast<void *>(args->b));
    params.d.first = static_cast<char *>(args->d);
    params.bias = problem->bias.type ? static_cast<const char *>(args->bias) : nullptr;
    params.alpha = float(args->alpha.real);
    params.beta = params.reads_d ? float(args->beta.real) : -0.0F;
    return launch_with_pdl_if_it_gains(state.kernel, state.launch, args->stream, params);
}

} // namespace
} // namespace mma_tiles

const gemmux_kernel direct_mma = cuda_kernel<mma_tiles::State, mma_tiles::supports, mma_tiles::prepare, mma_tiles::run>(
    "direct_mma", "small aligned 16-bit products, from global memory straight into the tensor cores",
    GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH |
        GEMMUX_FEATURE_BIAS,
    { mma_tiles::SIDE, mma_tiles::SIDE, mma_tiles::SIDE }, mma_tiles::PARAMS);

} // namespace skinny
