/* What the split kernels accept, and the launches of a call:
 *
 *     reset the range check, then for each pass:  cut A and B --> tensor cores, if in range --> FP32, if not */
#include "plugins/tensorop_sm90/split/kernels.cuh"

#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/hopper/host/plan.cuh"
#include "plugins/tensorop_sm90/split/fallback.cuh"
#include "plugins/tensorop_sm90/split/passes.cuh"
#include "plugins/tensorop_sm90/split/pieces.cuh"

namespace split
{
namespace
{

/* In shorter sums FP32 rounds so seldom that the tensor core's truncation could double its error. */
constexpr int64_t SHORTEST_K = 256;

constexpr uint64_t LACKING = GEMMUX_FEATURE_POINTER_ARRAYS;
constexpr uint64_t REAL_FEATURES = FEATURES_OF<float> & ~LACKING;
constexpr uint64_t COMPLEX_FEATURES =
    FEATURES_OF<Complex<float>> & ~(LACKING | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES);

const char *refusal(const gemmux_query &query)
{
    const gemmux_problem &problem = *query.problem;
    if (query.device->sm != 90)
        return "it needs SM 90";
    if (problem.math != GEMMUX_MATH_SPLIT)
        return "it needs the math mode split";
    if (problem.k < SHORTEST_K)
        return "below a k of 256 it is not as accurate as FP32";
    if ((problem.c.flags | problem.d.flags) & GEMMUX_CONJUGATE)
        return "only A and B can be conjugated";
    return call_refusal(query);
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const hopper::Variant &variant = hopper::variant_of(self);
    Passes passes;
    if (const char *reason = refusal(*query))
        return reason;
    if (const char *reason = choose_passes(*query, &passes))
        return reason;

    /* All passes but the last are as long as the first. */
    for (const bool is_last : { false, true }) {
        if (!is_last && passes.count == 1)
            continue;
        const gemmux_problem pass = passes.problem_of(*query->problem, is_last ? passes.count - 1 : 0);
        const gemmux_problem product = product_of_pieces(pass);
        const gemmux_query of_product = query_for_product(variant, *query, product);
        hopper::Choice choice;
        if (const char *reason = hopper::choose(variant, of_product, &choice))
            return reason;
        offer->microseconds += double(is_last ? 1 : passes.count - 1) * estimate_pass(variant, pass, of_product);
    }
    offer->workspace_size = passes.workspace_size;
    return nullptr;
}

struct PassPlan {
    hopper::Plan tensor_cores;
    gemmux_problem problem, product;
    Call call;
    Cutting cutting;
    Fallback fallback;
};

struct Plan {
    PassPlan kinds[3]; /* the first pass, those between, and the last */
    Passes passes;

    int kind_of(int64_t pass) const
    {
        return pass == 0 ? 0 : pass < passes.count - 1 ? 1 : 2;
    }
};

gemmux_status prepare_pass(const gemmux_kernel *self, const gemmux_query &query, const gemmux_problem &problem,
                           PassPlan *plan)
{
    plan->problem = problem;
    plan->product = product_of_pieces(problem);
    plan->call = describe_call(problem);
    const gemmux_query of_product = query_for_product(hopper::variant_of(self), query, plan->product);
    gemmux_status status = prepare_cutting(problem, &plan->cutting);
    if (status == GEMMUX_OK)
        status = hopper::prepare(self, &of_product, &plan->tensor_cores);
    return status == GEMMUX_OK ? prepare_fallback(problem, &plan->fallback) : status;
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    Plan &plan = *static_cast<Plan *>(state);
    choose_passes(*query, &plan.passes);
    const int64_t last = plan.passes.count - 1;
    gemmux_status status = GEMMUX_OK;
    for (int64_t pass = 0; pass <= last && status == GEMMUX_OK; pass = pass == 1 && last > 1 ? last : pass + 1)
        status =
            prepare_pass(self, *query, plan.passes.problem_of(*query->problem, pass), &plan.kinds[plan.kind_of(pass)]);
    return status;
}

gemmux_status run_pass(const hopper::Variant &variant, const PassPlan &plan, const gemmux_args &args)
{
    const RangeCheck *range = static_cast<const RangeCheck *>(args.workspace);
    const Call call = bind_call(plan.call, plan.problem, args);
    gemmux_args of_product = args;
    of_product.a = static_cast<const char *>(args.workspace) + plan.cutting.a.offset;
    of_product.b = static_cast<const char *>(args.workspace) + plan.cutting.b.offset;

    gemmux_status status = cut(plan.cutting, call, plan.problem, args);
    if (status == GEMMUX_OK)
        status = hopper::enqueue(variant, plan.tensor_cores, &plan.product, &of_product, &range);
    if (status == GEMMUX_OK)
        status =
            launch_kernel(plan.fallback.kernel, plan.fallback.launch, args.stream, call, plan.fallback.grid, range);
    return status;
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    gemmux_status status = reset_range_check(*problem, *args);
    for (int64_t pass = 0; pass < plan.passes.count && status == GEMMUX_OK; pass++)
        status = run_pass(hopper::variant_of(self), plan.kinds[plan.kind_of(pass)],
                          plan.passes.args_of(*problem, *args, pass));
    return status;
}

const int64_t pass_counts[] = { 1, 2, 3, 5, 0 };
const gemmux_param passes_param = { sizeof passes_param, "passes",
                                    "the passes in which k is taken, or more if the workspace is short", pass_counts };
const gemmux_param *const params[] = { hopper::PARAMS[hopper::CLUSTER_M],
                                       hopper::PARAMS[hopper::CLUSTER_N],
                                       hopper::PARAMS[hopper::CLUSTER_K],
                                       hopper::PARAMS[hopper::BAND],
                                       &passes_param,
                                       nullptr };

} // namespace

gemmux_kernel describe(const char *name, const hopper::Variant &variant)
{
    const bool is_complex = variant.swapped;
    return cuda_kernel<Plan, supports, prepare, run>(
        name, is_complex ? "c32 as six products of bf16 pieces" : "f32 as six products of bf16 pieces",
        is_complex ? COMPLEX_FEATURES : REAL_FEATURES,
        { is_complex ? variant.shape.columns / 2 : variant.shape.rows(),
          is_complex ? variant.shape.rows() : variant.shape.columns, 2 * STEP_REALS },
        params, &variant);
}

} // namespace split
