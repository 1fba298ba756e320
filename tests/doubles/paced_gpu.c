/* Kernels for the simulated GPU that stand for ours, as simt.so, or for cuBLAS's, as cublas.so. Ours are far faster
 * unless PACED_VENDOR_WINS is set. */
#include "bench/support/clock.h"
#include "tests/doubles/flawed_gemm.h"
#include "tests/doubles/simulated_gpu.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef struct call {
    gemmux_problem problem;
    gemmux_args args;
    int dawdles;
} call;

static void execute(const void *data)
{
    const call *made = data;
    flawed_matrix(FLAW_none, &made->problem, &made->args, 0, 0);
    for (const double start = bench_seconds(); made->dawdles && bench_seconds() < start + 50e-6;)
        continue;
}

static const char *offer_all(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    (void)self, (void)query;
    offer->microseconds = 100;
    return NULL;
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    __typeof__(simulated_launch) *launch = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "simulated_launch");
    const call made = { *problem, *args,
                        (self->flags == GEMMUX_KERNEL_VENDOR) == (getenv("PACED_VENDOR_WINS") == NULL) };
    (void)state;
    return launch(args->stream, execute, &made, sizeof made) ? GEMMUX_ERROR_DEVICE : GEMMUX_OK;
}

#define KERNEL(name, its_flags)                                                                                        \
    (&(const gemmux_kernel){ sizeof(gemmux_kernel), name, "a naive product", GEMMUX_DEVICE_CUDA,                       \
                             .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_EMPTY_K,                     \
                             .flags = (its_flags), .supports = offer_all, .run = run })

static const gemmux_kernel *const kernels[] = { KERNEL("ours", 0), KERNEL("gemm_ex", GEMMUX_KERNEL_VENDOR), NULL };

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_plugin plugin = { sizeof plugin, "kernels with a known winner", kernels };
    (void)host;
    return &plugin;
}
