/* The GEMV kernel's entries in the plugin's table: what they accept, prepare and launch. */
#include "plugins/common/capture.cuh"
#include "plugins/common/last_choice.cuh"
#include "plugins/common/streaming.cuh"
#include "plugins/skinny/gemv/config.cuh"
#include "plugins/skinny/kernels.cuh"

namespace skinny::gemv
{
namespace
{

constexpr int64_t MAX_EXTENT = 1 << 28; /* the kernel counts a line's bytes in 32 bits, and a little past its end */

struct State {
    Params params;
    Kernel kernel;
    Launch launch;
    Streaming streaming;
};

const char *refusal(const gemmux_query &query, const Geometry &geometry)
{
    const gemmux_problem &problem = *query.problem;
    const auto is_float = [](gemmux_type type) {
        return type == GEMMUX_F16 || type == GEMMUX_BF16 || type == GEMMUX_F32;
    };
    const auto has_whole_units = [&](const gemmux_operand &operand, int64_t line) {
        return gemmux_operand_align(&operand) == 16 && line * geometry.size % 16 == 0;
    };
    if (query.device->sm < 80)
        return "needs SM 80 or later";
    if (geometry.size == 1 && !geometry.k_major)
        return "8-bit operands must be contiguous along k";
    if (!has_variant(geometry))
        return "the short side must be at most 16; in f32 8, or 4 without TF32 if lines run along k";
    if (!is_float(problem.d.type) || (problem.bias.type != GEMMUX_NO_TYPE && !is_float(problem.bias.type)))
        return "D and the bias must be f16, bf16 or f32";
    if (problem.bias.batch_stride[0] || problem.scale_a.batch_stride[0] || problem.scale_b.batch_stride[0])
        return "a batch must share its bias and scales";
    if (problem.batch[0] > MAX_GRID_SIDE)
        return "the batch must be at most 65535";
    if (std::max({ problem.m, problem.n, problem.k, gemmux_operand_ld(&problem.a), gemmux_operand_ld(&problem.b),
                   problem.d.col_stride }) > MAX_EXTENT)
        return "sizes and leading dimensions must be at most 2^28";
    if (geometry.k_major && !(geometry.small_k_major && has_whole_units(geometry.large, problem.k) &&
                              has_whole_units(geometry.small, problem.k)))
        return "if the larger operand is contiguous along k, both must be, in whole units of 16 bytes";
    if (!geometry.k_major && geometry.size == 2 && !has_whole_units(geometry.large, geometry.extent))
        return "the larger 16-bit operand must lie in whole units of 16 bytes";
    return param_refusal(query);
}

Choice choice_for(const gemmux_kernel *self, const gemmux_query &query, const Geometry &geometry)
{
    return LastChoice<Choice>::recall_or(self, query, [&] { return choose(query, geometry); });
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Geometry geometry(*query->problem, x_is_m(self));
    if (const char *why = refusal(*query, geometry))
        return why;
    offer->microseconds = choice_for(self, *query, geometry).microseconds;
    return offer->microseconds == INFINITY ? "its params do not suit the problem, or the long side is too long"
                                           : nullptr;
}

Vector vector_of(const gemmux_vector &vector, bool x_is_m)
{
    const bool by_row = vector.axis == GEMMUX_PER_ROW, by_column = vector.axis == GEMMUX_PER_COLUMN;
    return { nullptr, x_is_m ? by_row : by_column, x_is_m ? by_column : by_row };
}

Output output_of(const Geometry &geometry)
{
    const gemmux_problem &problem = geometry.problem;
    const uint32_t ld = uint32_t(problem.d.col_stride);
    Output output = {};
    output.batch_stride = problem.d.batch_stride[0];
    output.x_stride = geometry.x_is_m ? 1 : ld;
    output.y_stride = geometry.x_is_m ? ld : 1;
    output.scale_a = vector_of(problem.scale_a, geometry.x_is_m);
    output.scale_b = vector_of(problem.scale_b, geometry.x_is_m);
    output.bias = vector_of(problem.bias, geometry.x_is_m);
    output.type = problem.d.type;
    output.bias_type = problem.bias.type;
    output.reads_d = problem.beta != GEMMUX_BETA_ZERO;
    output.has_terms = output.reads_d || problem.bias.type || problem.scale_a.type || problem.scale_b.type;
    return output;
}

Params params_of(const Geometry &geometry, const Config &config)
{
    const uint32_t size = geometry.size, small_ld = uint32_t(gemmux_operand_ld(&geometry.small)) * size;
    Params params = {};
    params.large_batch = geometry.large.batch_stride[0] * size;
    params.small_batch = geometry.small.batch_stride[0] * size;
    params.ld = uint32_t(gemmux_operand_ld(&geometry.large)) * size;
    params.small_y = geometry.small_k_major ? small_ld : size;
    params.small_k = geometry.small_k_major ? size : small_ld;
    params.extent = int(geometry.extent);
    params.width = int(geometry.width);
    params.k = int(geometry.problem.k);
    params.rows = config.rows;
    params.log_x_warps = log2_up(config.x_warps());
    params.k_warps = config.k_warps;
    params.cluster = config.cluster;
    params.log_fold = log2_up(config.variant->fold);
    params.column = Divisor::of(geometry.x_is_m ? config.rows : params.width);
    params.share = Divisor::of(config.share(geometry));
    params.x_is_m = geometry.x_is_m;
    params.output = output_of(geometry);
    return params;
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *memory)
{
    const Geometry geometry(*query->problem, x_is_m(self));
    const Config config = choice_for(self, *query, geometry).config;
    State &state = *static_cast<State *>(memory);
    state.params = params_of(geometry, config);
    state.streaming = Streaming::of(*query);
    state.kernel = config.variant->kernel;
    state.launch = { dim3(config.cluster, unsigned(ceil_div(geometry.extent, config.rows)),
                          unsigned(query->problem->batch[0])),
                     32 * config.warps(), config.shared_bytes(geometry), config.cluster, query->device->sm >= 90 };
    return load_kernel(state.kernel, query->device->shared_bytes - STATIC_SHARED_BYTES);
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *memory, const gemmux_args *args)
{
    const State &state = *static_cast<const State *>(memory);
    const auto address = [](const gemmux_vector &vector, const void *first) {
        return vector.type ? static_cast<const char *>(first) : nullptr;
    };
    Params params = state.params;
    params.large = static_cast<const char *>(x_is_m(self) ? args->a : args->b);
    params.eviction = x_is_m(self) ? state.streaming.of_a(*args) : state.streaming.of_b(*args);
    params.small = static_cast<const char *>(x_is_m(self) ? args->b : args->a);
    params.output.d = static_cast<char *>(args->d);
    params.output.scale_a.first = address(problem->scale_a, args->scale_a);
    params.output.scale_b.first = address(problem->scale_b, args->scale_b);
    params.output.bias.first = address(problem->bias, args->bias);
    params.output.alpha = float(args->alpha.real);
    params.output.beta = params.output.reads_d ? float(args->beta.real) : 0;
    return launch_with_pdl_if_it_gains(state.kernel, state.launch, args->stream, params);
}

const int64_t rows_values[] = { 3, 8, 16, 32, 64, 128, 256, 0 },
              k_warps_values[] = { 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 0 };
const int64_t cluster_values[] = { 1, 2, 3, 4, 8, 0 }, depth_values[] = { 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 0 };
const gemmux_param param_table[] = {
    { sizeof(gemmux_param), "tile", "a block's share of the long side", rows_values },
    { sizeof(gemmux_param), "warps_k", "a block's warps along k", k_warps_values },
    { sizeof(gemmux_param), "cluster_k", "blocks that share k and add their sums in a cluster; from SM 90",
      cluster_values },
    { sizeof(gemmux_param), "depth", "the k that a warp loads at once; a power of two", depth_values },
};
const gemmux_param *const param_list[] = { &param_table[0], &param_table[1], &param_table[2], &param_table[3],
                                           nullptr };

constexpr uint64_t FEATURES = GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) |
                              GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) | GEMMUX_FEATURE_BETA |
                              GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES;

template <bool X_IS_M>
constexpr gemmux_kernel kernel_of(const char *name, const char *summary)
{
    constexpr int LONG_TILE = 64, SHORT_TILE = 6, DEEP_TILE = 128;
    return cuda_kernel<State, supports, prepare, run>(
        name, summary, FEATURES, { X_IS_M ? LONG_TILE : SHORT_TILE, X_IS_M ? SHORT_TILE : LONG_TILE, DEEP_TILE },
        param_list, &std::bool_constant<X_IS_M>::value);
}

} // namespace
} // namespace skinny::gemv

const gemmux_kernel skinny::gemv_columns =
    gemv::kernel_of<true>("gemv_columns", "loads A straight into registers; n up to 16");
const gemmux_kernel skinny::gemv_rows =
    gemv::kernel_of<false>("gemv_rows", "loads B straight into registers; m up to 16");
