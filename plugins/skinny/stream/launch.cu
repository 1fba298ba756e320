/* The streaming kernel's entries in the plugin's table: what they accept, prepare and launch. */
#include "plugins/common/capture.cuh"
#include "plugins/common/split_k/reduce.cuh"
#include "plugins/skinny/kernels.cuh"
#include "plugins/skinny/stream/config.cuh"

namespace skinny
{
namespace
{

constexpr int64_t MAX_EXTENT = 1 << 30; /* the kernel counts in 32 bits, and a little past the ends */

/* Unaligned 8-bit and 16-bit inputs would have to be packed for other kernels. Strips save that, up to about here. */
constexpr int64_t MAX_UNALIGNED_SIDE = 1024;

struct State {
    Params params;
    Kernel kernel;
    Launch launch;
    ReduceKernel reduce; /* null unless the splits of k meet in the workspace */
    gemmux_partials partials;
};

const char *refusal(const gemmux_query &query, const Geometry &geometry)
{
    const gemmux_problem &problem = *query.problem;
    const auto is_fp8 = [](gemmux_type type) { return type == GEMMUX_E4M3 || type == GEMMUX_E5M2; };
    if (query.device->sm < 80)
        return "needs SM 80 or later";
    if (!geometry.variant)
        return "the inputs must be floating-point or i8";
    if (geometry.strips > 1 && (geometry.size > 2 || std::min(geometry.large.align, geometry.small.align) == CHUNK))
        return "the short side must be at most 96 for f16 and bf16, and 32 for other types";
    if (geometry.strips > 1 && geometry.small.extent > std::min(geometry.large.extent, MAX_UNALIGNED_SIDE))
        return "the short side must be the shorter one, and at most 1024";
    if (problem.a.type != problem.b.type && !(is_fp8(problem.a.type) && is_fp8(problem.b.type)))
        return "A and B must be of one type, or both FP8";
    if (problem.d.type == GEMMUX_F64 && problem.a.type != GEMMUX_F64)
        return "f64 output needs f64 input";
    if (geometry.size == 1 && !geometry.small.k_major)
        return "the smaller 8-bit operand must be contiguous along k";
    if (geometry.k > MAX_EXTENT || geometry.large.extent * geometry.batches > MAX_EXTENT)
        return "k, and the long side times the batch, must be at most 2^30";
    return param_refusal(query);
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Geometry geometry(*query->problem, x_is_m(self));
    if (const char *why = refusal(*query, geometry))
        return why;
    const Choice choice = choose(*query, geometry);
    if (choice.microseconds == INFINITY)
        return "its params do not suit the problem or the GPU";
    offer->microseconds = choice.microseconds;
    offer->workspace_size = gemmux_partials_bytes(query->problem, choice.config.splits);
    return nullptr;
}

Term term_of(const gemmux_operand &matrix)
{
    return { series_of(matrix.batch_stride, matrix.type, matrix.flags), matrix.col_stride, 1,
             gemmux_type_size(matrix.type), matrix.type };
}

Term term_of(const gemmux_vector &vector)
{
    return { series_of(vector.batch_stride, vector.type), vector.axis == GEMMUX_PER_COLUMN,
             vector.axis == GEMMUX_PER_ROW, gemmux_type_size(vector.type), vector.type };
}

Output output_to_d(const gemmux_problem &problem, const Geometry &geometry)
{
    Output output = {};
    output.terms[D] = term_of(problem.d);
    output.terms[C] = term_of(*gemmux_problem_c(&problem));
    output.terms[BIAS] = term_of(problem.bias);
    output.terms[SCALE_A] = term_of(problem.scale_a);
    output.terms[SCALE_B] = term_of(problem.scale_b);
    output.activation = problem.activation;
    output.runs_aligned = geometry.runs_aligned;
    output.plain = geometry.plain;
    output.in_place = gemmux_is_in_place(&problem);
    return output;
}

Output output_to_workspace(const gemmux_problem &problem, const gemmux_partials &partials)
{
    const gemmux_type type = gemmux_sum_type(&problem);
    const int64_t strides[] = { partials.matrix, partials.matrix * problem.batch[0],
                                partials.matrix * problem.batch[0] * problem.batch[1] };
    Output output = {};
    output.terms[D] = { series_of(strides, type), partials.ld, 1, gemmux_type_size(type), type };
    output.split_stride = partials.split * gemmux_type_size(type);
    output.runs_aligned = output.plain = true;
    return output;
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *memory)
{
    const gemmux_problem &problem = *query->problem;
    const Choice choice = choose(*query, Geometry(problem, x_is_m(self)));
    const Geometry &geometry = choice.geometry;
    const Config &config = choice.config;
    State &state = *static_cast<State *>(memory);

    state.kernel = geometry.variant->kernel;
    state.launch = { dim3(unsigned(count_blocks(geometry, config))), config.warps() * 32,
                     shared_bytes(geometry, config), config.cluster, query->device->sm >= 90 };
    state.params = lay_out(problem, geometry, config);
    gemmux_status status = load_kernel(state.kernel, query->device->shared_bytes - STATIC_SHARED_BYTES);
    if (config.splits == 1) {
        state.params.output = output_to_d(problem, geometry);
    } else if (status == GEMMUX_OK) {
        state.partials = gemmux_partials_of(&problem, config.splits);
        state.params.output = output_to_workspace(problem, state.partials);
        state.reduce = geometry.size == 8 ? reduce_partials<GEMMUX_F64> : reduce_kernel(problem);
        status = load_kernel(state.reduce);
    }
    state.params.output.scalar_type = gemmux_scalar_type(&problem);
    return status;
}

void bind(Params &params, const gemmux_problem &problem, const gemmux_args &args)
{
    Output &output = params.output;
    const auto point = [](Series &series, const void *first) { series.first = static_cast<const char *>(first); };
    point(params.large.series, params.x_is_m ? args.a : args.b);
    point(params.small.series, params.x_is_m ? args.b : args.a);

    const void *const terms[TERMS] = { output.split_stride ? args.workspace : args.d, args.c, args.bias, args.scale_a,
                                       args.scale_b };
    for (int which = 0; which < TERMS; which++)
        point(output.terms[which].series, output.terms[which].type != GEMMUX_NO_TYPE ? terms[which] : nullptr);

    output.alpha = args.alpha.real;
    output.beta = problem.beta == GEMMUX_BETA_ZERO ? 0 : args.beta.real;
    if (problem.beta == GEMMUX_BETA_ON_DEVICE) {
        output.device_alpha = args.device_alpha;
        output.device_beta = args.device_beta;
    }
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *memory, const gemmux_args *args)
{
    const State &state = *static_cast<const State *>(memory);
    Params params = state.params;
    bind(params, *problem, *args);
    const gemmux_status status = launch_with_pdl_if_it_gains(state.kernel, state.launch, args->stream, params);
    if (status != GEMMUX_OK || !state.reduce)
        return status;
    return launch_reduce(state.reduce, *problem, *args, state.partials, state.launch.pdl);
}

const int64_t rows_values[] = { 16, 32, 48, 64, 112, 128, 256, 0 }, k_warps_values[] = { 1, 2, 3, 4, 8, 16, 0 };
const int64_t stages_values[] = { 2, 3, 4, 0 }, cluster_values[] = { 1, 2, 3, 4, 8, 0 };
const int64_t split_values[] = { 1, 2, 8, 33, 0 };
const gemmux_param param_table[] = {
    { sizeof(gemmux_param), "tile", "a block's share of the long side: a multiple of 16", rows_values },
    { sizeof(gemmux_param), "warps_k", "a block's warps along k, each of which has 128 bytes of a stage",
      k_warps_values },
    { sizeof(gemmux_param), "stages", "the length of the ring in shared memory", stages_values },
    { sizeof(gemmux_param), "cluster_k", "blocks that share k and add their sums in a cluster; from SM 90",
      cluster_values },
    { sizeof(gemmux_param), "split_k", "parts of k whose sums meet in the workspace", split_values },
};
const gemmux_param *const param_list[] = { &param_table[0], &param_table[1], &param_table[2],
                                           &param_table[3], &param_table[4], nullptr };

constexpr uint64_t REAL_TYPES = GEMMUX_FEATURE_TYPE(GEMMUX_I32 + 1) - GEMMUX_FEATURE_TYPE(GEMMUX_F16);
constexpr uint64_t FEATURES = REAL_TYPES | GEMMUX_FEATURE_MIXED_INPUTS | GEMMUX_FEATURE_BETA |
                              GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS | GEMMUX_FEATURE_BATCH |
                              GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_POINTER_ARRAYS | GEMMUX_FEATURE_BIAS |
                              GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH |
                              GEMMUX_FEATURE_GELU_ERF | GEMMUX_FEATURE_SILU;

template <bool X_IS_M>
constexpr gemmux_kernel kernel_of(const char *name, const char *summary)
{
    constexpr int LONG_TILE = 128, SHORT_TILE = 24;
    return cuda_kernel<State, supports, prepare, run>(
        name, summary, FEATURES, { X_IS_M ? LONG_TILE : SHORT_TILE, X_IS_M ? SHORT_TILE : LONG_TILE, STEP_BYTES },
        param_list, &std::bool_constant<X_IS_M>::value);
}

} // namespace

const gemmux_kernel few_columns = kernel_of<true>("few_columns", "streams A once; n up to 32, or 96 for 16-bit types");
const gemmux_kernel few_rows = kernel_of<false>("few_rows", "streams B once; m up to 32, or 96 for 16-bit types");

} // namespace skinny
