/* The simt plugin: kernels for the CUDA cores, and for small products. */
#include "plugins/common/launch.cuh"
#include "plugins/simt/kernels.cuh"

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_kernel *kernels[TILED_KERNELS + 6];
    static const gemmux_plugin plugin = { sizeof plugin, "kernels for the CUDA cores of any GPU", kernels };

    const gemmux_kernel **next = kernels;
    for (const gemmux_kernel &tiled : tiled_kernels)
        *next++ = &tiled;
    *next++ = &tiny_kernel;
    *next++ = &gemv_kernel;
    *next++ = &shallow_kernel;
    *next++ = &general_kernel;
    *next = &extended_kernel;
    plugin_host = host;
    return &plugin;
}
