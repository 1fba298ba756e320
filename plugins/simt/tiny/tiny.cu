/* The host's side of the tiny kernel: its variants, what it takes, and its launch. */
#include "plugins/common/span.h"
#include "plugins/simt/kernels.cuh"
#include "plugins/simt/tiny/choice.cuh"
#include "plugins/simt/tiny/kernel.cuh"

namespace tiny
{
namespace
{

constexpr int MAX_K = 256;
constexpr uint64_t PLAIN_FEATURES = GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH;

template <class Math>
constexpr Subtile SUBTILE_OF = { Math::M, Math::N, Math::DEPTH, Math::LANES, Math::RUN };

/* An SM has registers for RESIDENT blocks of MAX_THREADS. */
template <class Math, int RESIDENT>
Variant plain(const SubtileCosts &costs)
{
    return { reinterpret_cast<const void *>(gemm_plain<Math, RESIDENT>), SUBTILE_OF<Math>, RESIDENT * MAX_THREADS,
             &costs };
}

template <class T>
Variants plain_variants()
{
    const TinyCosts &costs = fitted.tiny;
    if constexpr (sizeof(T) == 2)
        return { plain<Fma<T, 2, 2>, 5>(costs.f16[0]), Variant{}, plain<Mma<T, 16, 16>, 4>(costs.f16[1]),
                 plain<Mma<T, 16, 32>, 3>(costs.f16[2]), plain<Mma<T, 32, 32>, 2>(costs.f16[3]) };
    else if constexpr (std::is_same_v<T, float>)
        return { plain<Fma<T, 2, 2>, 5>(costs.f32[0]), plain<Fma<T, 4, 4>, 2>(costs.f32[1]),
                 plain<Mma<T, 16, 8>, 4>(costs.f32[2]), plain<Mma<T, 16, 16>, 4>(costs.f32[3]),
                 plain<Mma<T, 16, 32>, 3>(costs.f32[4]) };
    else if constexpr (std::is_same_v<T, double>)
        return { plain<Fma<T, 2, 2>, 4>(costs.f64[0]), Variant{}, plain<Mma<T, 16, 8>, 4>(costs.f64[1]),
                 plain<Mma<T, 16, 16>, 4>(costs.f64[2]), plain<Mma<T, 16, 32>, 2>(costs.f64[3]) };
    else if constexpr (std::is_same_v<T, Complex<float>>)
        return { plain<Fma<T, 2, 2>, 3>(costs.c32[0]), Variant{}, plain<Mma<T, 16, 8>, 4>(costs.c32[1]),
                 plain<Mma<T, 16, 16>, 3>(costs.c32[2]) };
    else
        return { plain<Fma<T, 2, 2>, 3>(costs.c64[0]), Variant{}, plain<Mma<T, 16, 8>, 4>(costs.c64[1]),
                 plain<Mma<T, 16, 16>, 2>(costs.c64[2]) };
}

/* Of the full kernel a type has at most one variant, with the costs of its plain twin. */
template <class T>
Variants full_variants()
{
    Variants variants = {};
    if constexpr (sizeof(T) > 2) {
        using Math = std::conditional_t<sizeof(T) == 4, Fma<T, 4, 4>, Fma<T, 2, 2>>;
        constexpr int INDEX = (sizeof(T) == 4 ? FMA_LARGE : FMA_SMALL) - 1;
        variants[INDEX] = { reinterpret_cast<const void *>(gemm_full<Math>), SUBTILE_OF<Math>,
                            FULL_RESIDENT * MAX_THREADS, plain_variants<T>()[INDEX].costs };
    }
    return variants;
}

bool is_plain(const gemmux_problem &problem)
{
    return !(problem.features & (CALL_FEATURES | ACTIVATIONS) & ~PLAIN_FEATURES) &&
           !(problem.d.flags & GEMMUX_CONJUGATE);
}

Choice choose(const gemmux_query &query)
{
    const bool plain = is_plain(*query.problem);
    const Variants variants = with_element_type(query.problem->d.type, [&](auto element) {
        return plain ? plain_variants<decltype(element)>() : full_variants<decltype(element)>();
    });
    return choose(query, variants, plain);
}

const char *refusal(const gemmux_query &query)
{
    const gemmux_problem &problem = *query.problem;
    const int size = gemmux_type_size(problem.d.type);
    if (problem.k > MAX_K)
        return "needs k of at most 256";
    if (const char *reason = call_refusal(query))
        return reason;
    if (std::min(problem.a.align, problem.b.align) < size)
        return "needs A and B aligned to whole elements";
    if (size == 2 && !is_plain(problem))
        return "takes f16 and bf16 only with alpha and beta, in a strided batch";
    return leading_dimension_refusal(problem);
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    if (const char *reason = refusal(*query))
        return reason;
    offer->microseconds = choose(*query).microseconds;
    offer->summation_order = GEMMUX_ORDER_SIMT;
    return offer->microseconds < INFINITY ? nullptr : "no layout fits its params, its shared memory and its grid";
}

struct Plan {
    const void *kernel;
    Launch launch;
    Params params;
    int64_t spans[3]; /* the bytes of A, B and D */
    Call call;
};

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const Choice choice = choose(*query);
    Plan &plan = *static_cast<Plan *>(state);
    plan = { choice.variant.kernel,
             { dim3(unsigned(choice.layout.blocks)), choice.threads, choice.shared_bytes, 1,
               pdl_pays(*query->device, choice.microseconds) },
             choice.layout.params,
             { gemmux_span_bytes(&problem.a, problem.m, problem.k, problem.batch[0]),
               gemmux_span_bytes(&problem.b, problem.k, problem.n, problem.batch[0]),
               gemmux_span_bytes(&problem.d, problem.m, problem.n, problem.batch[0]) },
             describe_call(problem) };
    plan.params.reads_c = is_plain(problem) && problem.beta != GEMMUX_BETA_ZERO;
    if (is_plain(problem))
        plan.params.head_start = HeadStart<A_B_AND_C>::of(*query, plan.launch);
    return load_kernel(plan.kernel, MAX_SHARED_BYTES);
}

gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    if (!is_plain(*problem)) {
        const Call call = bind_call(plan.call, *problem, *args);
        return launch_kernel(plan.kernel, plan.launch, args->stream, { &plan.params, &call });
    }

    Params params = plan.params;
    const auto bind = [&](Tensor tensor, const void *address) {
        Operand &operand = params.operands[tensor];
        params.firsts[tensor] = operand.first = static_cast<char *>(const_cast<void *>(address));
        operand.end = operand.first + plan.spans[tensor];
    };
    bind(A, args->a);
    bind(B, args->b);
    bind(D, args->d);
    return launch_with_scalars(plan.kernel, plan.launch, *problem, *args, params);
}

} // namespace
} // namespace tiny

const gemmux_kernel tiny_kernel = cuda_kernel<tiny::Plan, tiny::supports, tiny::prepare, tiny::run>(
    "tiny", "batches of small matrices, and k of at most 256, at any alignment",
    ELEMENT_TYPES | CALL_FEATURES | ACTIVATIONS | GEMMUX_FEATURE_CONJUGATE | GEMMUX_FEATURE_BATCH_INVARIANT,
    { 16, 16, 16 }, tiny::knob_list);
