/* pack: copies between layouts, through which the dispatcher brings any operand to a fast kernel. */
#include "plugins/pack/pack.cuh"

const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &pack_lines,      &pack_transpose,      &pack_parts,
                                                    &pack_permute,    &pack_general,        &pack_quantize,
                                                    &pack_dequantize, &pack_quantize_lines, &pack_dequantize_lines,
                                                    nullptr };
    static const gemmux_plugin plugin = { sizeof plugin, "copies a view into another layout, quantises and dequantises",
                                          kernels };
    plugin_host = host;
    return &plugin;
}
