/* The skinny plugin: products with few columns or few rows, where memory bandwidth is the limit. */
#include "plugins/common/launch.cuh"
#include "plugins/skinny/kernels.cuh"

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &skinny::few_columns,
                                                    &skinny::few_rows,
                                                    &skinny::gemv_columns,
                                                    &skinny::gemv_rows,
                                                    &skinny::direct,
                                                    &skinny::direct_mma,
                                                    nullptr };
    static const gemmux_plugin plugin = { sizeof plugin,
                                          "few columns or few rows, at the speed of memory, for SM 80 and later",
                                          kernels };
    plugin_host = host;
    return &plugin;
}
