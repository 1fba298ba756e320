/* NVIDIA's library as gemmux kernels: the benchmark's baselines, and there for a user's own rules. */
#include "plugins/cublas/library.h"

const gemmux_host *gemmux_cublas_host;

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &gemmux_cublas_gemm_ex, &gemmux_cublas_lt, &gemmux_cublas_four_real,
                                                    NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "cuBLAS and cuBLASLt, opened when first used", kernels };

    gemmux_cublas_host = host;
    return &plugin;
}
