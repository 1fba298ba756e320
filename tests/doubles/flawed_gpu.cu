/* Two GPU kernels that ask to start early. One waits for the kernel before it, and the other forgets to. */
#include "plugins/common/launch.cuh"

namespace
{

constexpr int THREADS = 128;

template <bool WAITS>
__global__ void multiply(const gemmux_problem problem, const gemmux_args args)
{
    if (WAITS)
        pdl_wait();
    const int64_t index = int64_t(blockIdx.x) * THREADS + threadIdx.x, i = index % problem.m, j = index / problem.m;
    const float *a = static_cast<const float *>(args.a), *b = static_cast<const float *>(args.b);
    float sum = 0;

    if (j >= problem.n)
        return;
    for (int64_t l = 0; l < problem.k; l++)
        sum += a[i * problem.a.row_stride + l * problem.a.col_stride] *
               b[l * problem.b.row_stride + j * problem.b.col_stride];
    static_cast<float *>(args.d)[i + j * problem.d.col_stride] = float(args.alpha.real) * sum;
}

const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    offer->microseconds = 1;
    return query->device->sm >= 90 ? nullptr : "it needs SM 90";
}

template <bool WAITS>
gemmux_status prepare(const gemmux_kernel *, const gemmux_query *, void *)
{
    return load_kernel(multiply<WAITS>);
}

template <bool WAITS>
gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *, const gemmux_args *args)
{
    Launch launch = { dim3(unsigned(ceil_div(problem->m * problem->n, THREADS))), THREADS };

    launch.pdl = true;
    return launch_kernel(multiply<WAITS>, launch, args->stream, *problem, *args);
}

template <bool WAITS>
constexpr gemmux_kernel describe(const char *name)
{
    gemmux_kernel kernel = {};

    kernel.struct_size = sizeof kernel;
    kernel.name = name;
    kernel.summary = "a naive product";
    kernel.device = GEMMUX_DEVICE_CUDA;
    kernel.features = GEMMUX_FEATURE_TYPE(GEMMUX_F32);
    kernel.supports = supports;
    kernel.prepare = prepare<WAITS>;
    kernel.run = run<WAITS>;
    return kernel;
}

const gemmux_kernel waits = describe<true>("waits"), starts_early = describe<false>("starts_early");
const gemmux_kernel *const kernels[] = { &waits, &starts_early, nullptr };
const gemmux_plugin plugin = { sizeof plugin, "a GPU kernel that is wrong on purpose, and its right twin", kernels };

} // namespace

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    plugin_host = host;
    return &plugin;
}
