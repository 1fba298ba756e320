/* The host's side of the direct kernel: how many lanes share a sum, and how long that takes. */
#include "plugins/skinny/direct/kernel.cuh"

#include "plugins/common/capture.cuh"
#include "plugins/skinny/cost.cuh"
#include "plugins/skinny/kernels.cuh"
#include "plugins/skinny/offsets.cuh"

namespace skinny
{
namespace
{

constexpr double MAX_PRODUCTS = 1 << 27; /* far past where other kernels are quicker */

struct State {
    Launch launch;
    DirectConfig config;
    HeadStart<A_AND_B> head_start;
    gemmux_status (*run)(const State &, const gemmux_problem &, const gemmux_args &);
};

template <gemmux_type PART, int PARTS, int COLUMNS>
gemmux_status launch(const State &state, const gemmux_problem &problem, const gemmux_args &args)
{
    using Real = typename Arithmetic<PART, PARTS>::Real;
    const gemmux_operand &a = problem.a, &b = problem.b, &d = problem.d;
    const auto sign = [](const gemmux_operand &operand) { return Real(operand.flags & GEMMUX_CONJUGATE ? -1 : 1); };
    const DirectParams<Real> params = {
        .head_start = state.head_start,
        .a = args.a,
        .b = args.b,
        .d = args.d,
        .a_row = uint32_t(a.row_stride),
        .a_k = uint32_t(a.col_stride),
        .b_column = uint32_t(b.col_stride),
        .b_k = uint32_t(b.row_stride),
        .d_column = uint32_t(d.col_stride),
        .a_batch = uint32_t(a.batch_stride[0]),
        .b_batch = uint32_t(b.batch_stride[0]),
        .d_batch = uint32_t(d.batch_stride[0]),
        .m = Divisor::of(problem.m),
        .n = int(problem.n),
        .k = int(problem.k),
        .log_group = log2_up(state.config.group),
        .log_lanes = log2_up(state.config.lanes),
        .alpha = { Real(args.alpha.real), Real(args.alpha.imag) },
        .beta = { Real(args.beta.real), Real(args.beta.imag) },
        .a_sign = sign(a),
        .b_sign = sign(b),
        .d_size = uint8_t(gemmux_type_size(d.type)),
        .reads_d = problem.beta != GEMMUX_BETA_ZERO,
    };
    return launch_with_pdl_if_it_gains(multiply_directly<PART, PARTS, COLUMNS>, state.launch, args.stream, params);
}

template <gemmux_type PART, int PARTS = 1>
gemmux_status load(State &state)
{
    const bool single = state.config.columns == 1;
    state.run = single ? launch<PART, PARTS, 1> : launch<PART, PARTS, DIRECT_COLUMNS>;
    return load_kernel(single ? multiply_directly<PART, PARTS, 1> : multiply_directly<PART, PARTS, DIRECT_COLUMNS>);
}

const char *refusal(const gemmux_query &query)
{
    const gemmux_problem &problem = *query.problem;
    const double m = double(problem.m), n = double(problem.n), k = double(problem.k);
    const double batches = double(problem.batch[0]);
    const bool widens = gemmux_type_size(problem.a.type) == 2 && problem.d.type == GEMMUX_F32;
    if (query.device->sm < 80)
        return "needs SM 80 or later";
    if (m * n * k * batches > MAX_PRODUCTS || batches > MAX_GRID_SIDE)
        return "m x n x k x batch must be at most 2^27, and the batch at most 65535";
    if (problem.d.type != problem.a.type && !widens)
        return "D must be of the inputs' type, or f32 for 16-bit inputs";
    if (problem.d.flags & GEMMUX_CONJUGATE)
        return "D must not be conjugated";
    return refusal_of_long_offsets(problem);
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    if (const char *why = refusal(*query))
        return why;
    offer->microseconds = choose_direct(*query).microseconds;
    return offer->microseconds == INFINITY ? "its params do not suit the problem" : nullptr;
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *memory)
{
    const gemmux_problem &problem = *query->problem;
    State &state = *static_cast<State *>(memory);
    state.config = choose_direct(*query);
    state.launch = { dim3(state.config.blocks, unsigned(problem.batch[0])), state.config.threads, 0, 1,
                     query->device->sm >= 90 };
    state.head_start = HeadStart<A_AND_B>::of(*query, state.launch);
    switch (problem.a.type) {
    case GEMMUX_F16:
        return load<GEMMUX_F16>(state);
    case GEMMUX_BF16:
        return load<GEMMUX_BF16>(state);
    case GEMMUX_F32:
        return load<GEMMUX_F32>(state);
    case GEMMUX_F64:
        return load<GEMMUX_F64>(state);
    case GEMMUX_C32:
        return load<GEMMUX_F32, 2>(state);
    default:
        return load<GEMMUX_F64, 2>(state);
    }
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *memory, const gemmux_args *args)
{
    const State &state = *static_cast<const State *>(memory);
    return state.run(state, *problem, *args);
}

const int64_t columns_values[] = { 1, DIRECT_COLUMNS, 0 }, lanes_values[] = { 1, 2, 4, 8, 16, 32, 64, 128, 512, 0 };
const int64_t group_values[] = { 1, 8, 32, 0 };
const gemmux_param param_table[] = {
    { sizeof(gemmux_param), "columns", "of D, that a thread works on: 1 or 4", columns_values },
    { sizeof(gemmux_param), "lanes_k", "threads that share a sum: a power of two up to 512", lanes_values },
    { sizeof(gemmux_param), "group", "neighbouring threads that have the same k: a power of two up to 32",
      group_values },
};
const gemmux_param *const param_list[] = { &param_table[0], &param_table[1], &param_table[2], nullptr };

} // namespace

const gemmux_kernel direct = cuda_kernel<State, supports, prepare, run>(
    "direct", "very small products, straight from global memory",
    GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) | GEMMUX_FEATURE_TYPE(GEMMUX_F32) |
        GEMMUX_FEATURE_TYPE(GEMMUX_F64) | GEMMUX_FEATURE_TYPE(GEMMUX_C32) | GEMMUX_FEATURE_TYPE(GEMMUX_C64) |
        GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_CONJUGATE,
    { 32, DIRECT_COLUMNS, TERMS_IN_FLIGHT<1> }, param_list);

} // namespace skinny
