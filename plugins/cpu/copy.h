/* The kernel with which the adapter packs operands on the CPU. */
#ifndef GEMMUX_CPU_COPY_H
#define GEMMUX_CPU_COPY_H

#include <gemmux/plugin.h>

extern const gemmux_kernel gemmux_cpu_copy;

#endif
