/* triangular_cuda: the diagonal blocks of trsm, trmm, symm and hemm on a GPU. */
#include "plugins/common/launch.cuh"
#include "plugins/triangular_cuda/kernel.cuh"

namespace
{

struct Plan {
    void (*kernel)(gemmux_triangle_job);
    Launch launch;
};

constexpr int BLOCKS_PER_PROCESSOR = 6; /* which both 2 and 3 resident blocks divide */

Geometry geometry_of(const gemmux_problem &problem)
{
    return { int(problem.k), gemmux_type_is_complex(problem.d.type) ? 2 : 1 };
}

int shared_bytes(const gemmux_problem &problem)
{
    return gemmux_type_size(gemmux_type_real(problem.d.type)) * geometry_of(problem).size();
}

/* The estimate is a guess: a launch, and one multiply-add in each cycle for a warp on every multiprocessor. */
const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_device &device = *query->device;
    offer->microseconds = 3 + gemmux_triangle_work(query->problem) / (32 * device.processors * device.clock_ghz * 1e3);
    if (device.sm < 75)
        return "needs SM 75 or later";
    if (const char *reason = gemmux_triangle_refusal(self, query->problem))
        return reason;
    return shared_bytes(*query->problem) > device.shared_bytes ? "the triangle does not fit into shared memory"
                                                               : nullptr;
}

gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const gemmux_type type = problem.d.type;
    const gemmux_device &device = *query->device;
    const int64_t panels = ceil_div(problem.solve_flags & GEMMUX_SOLVE_RIGHT ? problem.m : problem.n, COLUMNS);
    Plan &plan = *static_cast<Plan *>(state);
    plan.kernel = type == GEMMUX_F32   ? triangle_kernel<float, 1>
                  : type == GEMMUX_F64 ? triangle_kernel<double, 1>
                  : type == GEMMUX_C32 ? triangle_kernel<float, 2>
                                       : triangle_kernel<double, 2>;
    plan.launch = { dim3(unsigned(std::min<int64_t>(panels, BLOCKS_PER_PROCESSOR * device.processors))),
                    geometry_of(problem).threads(), shared_bytes(problem), 1, device.sm >= 90 };
    return load_kernel(plan.kernel, device.shared_bytes);
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    return launch_kernel(plan.kernel, plan.launch, args->stream, gemmux_triangle_job_of(self, problem, args));
}

template <gemmux_operation OPERATION>
constexpr gemmux_kernel kernel_of(const char *name, const char *summary)
{
    return cuda_kernel<Plan, supports, prepare, run, OPERATION>(name, summary, GEMMUX_TRIANGLE_FEATURES,
                                                                { 0, 0, MAX_ORDER });
}

const gemmux_kernel solve = kernel_of<GEMMUX_OPERATION_SOLVE>("solve", "solves with a small triangle");
const gemmux_kernel product = kernel_of<GEMMUX_OPERATION_TRIANGLE_PRODUCT>("product", "multiplies by a small triangle");

} // namespace

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &solve, &product, nullptr };
    static const gemmux_plugin plugin = { sizeof plugin, "the diagonal blocks of level 3 on a GPU", kernels };
    plugin_host = host;
    return &plugin;
}
