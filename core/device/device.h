/* What kernels are told about the CPU and the GPUs. */
#ifndef GEMMUX_CORE_DEVICE_DEVICE_H
#define GEMMUX_CORE_DEVICE_DEVICE_H

#include <gemmux/plugin.h>

/* `threads` may be 0 for the default: the environment's number, within the processors that the process may use. */
void gemmux_device_of_cpu(int32_t threads, gemmux_device *device);

gemmux_status gemmux_device_of_gpu(int32_t index, gemmux_device *device);

#endif
