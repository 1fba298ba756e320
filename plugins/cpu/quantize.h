#ifndef GEMMUX_CPU_QUANTIZE_H
#define GEMMUX_CPU_QUANTIZE_H

#include <gemmux/plugin.h>

extern const gemmux_kernel gemmux_cpu_quantize, gemmux_cpu_dequantize;

#endif
