/* tensorop_sm80: mma.sync kernels for SM 80 and later. They are plugins/common/ampere/kernel.cuh and ragged/kernel.cuh.
 */
#include "plugins/common/launch.cuh"
#include "plugins/tensorop_sm80/kernels.cuh"

#include <initializer_list>

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    using namespace ampere;
    static const gemmux_kernel *kernels[48];
    static const gemmux_plugin plugin = { sizeof plugin, "tensor cores from Ampere on: cp.async and mma.sync",
                                          kernels };
    plugin_host = host;
    int count = 0;
    for (Kernels family : { narrow_kernels(), fp8_kernels(), f64_kernels(), c64_kernels(), ragged::f16_kernels(),
                            ragged::tf32_kernels(), ragged::f64_kernels(), ragged::c64_kernels() })
        while (*family)
            kernels[count++] = *family++;
    return &plugin;
}
