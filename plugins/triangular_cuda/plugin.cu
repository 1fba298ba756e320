/* triangular_cuda: the diagonal blocks of trsm, trmm, symm and hemm on a GPU. */
#include "plugins/common/launch.cuh"
#include "plugins/triangular_cuda/kernel.cuh"

namespace
{

struct Plan {
    void (*kernel)(gemmux_triangle_job);
    Launch launch;
};

int64_t block_count(const gemmux_problem &problem)
{
    return ceil_div(problem.solve_flags & GEMMUX_SOLVE_RIGHT ? problem.m : problem.n, COLUMNS);
}

/* The estimate is a guess: a launch, and one multiply-add in each cycle for a warp on every multiprocessor. */
const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_device &device = *query->device;
    offer->microseconds =
        3 + gemmux_triangle_work(query->problem) / (COLUMNS * device.processors * device.clock_ghz * 1e3);
    if (device.sm < 75)
        return "needs SM 75 or later";
    return block_count(*query->problem) > INT32_MAX ? "has too many blocks for one launch"
                                                    : gemmux_triangle_refusal(self, query->problem);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const gemmux_type type = problem.d.type;
    const int parts = gemmux_type_is_complex(type) ? 2 : 1, real_bytes = gemmux_type_size(gemmux_type_real(type));
    Plan &plan = *static_cast<Plan *>(state);
    plan.kernel = type == GEMMUX_F32   ? triangle_kernel<float, 1>
                  : type == GEMMUX_F64 ? triangle_kernel<double, 1>
                  : type == GEMMUX_C32 ? triangle_kernel<float, 2>
                                       : triangle_kernel<double, 2>;
    plan.launch = { dim3(unsigned(block_count(problem))), COLUMNS,
                    real_bytes * shared_reals(int(problem.k), parts, self->operation == GEMMUX_OPERATION_SOLVE) };
    return load_kernel(plan.kernel, real_bytes * shared_reals(MAX_ORDER, parts, false));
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
