/* What the simulated driver offers beyond the real one's functions. */
#ifndef GEMMUX_TESTS_PLUGINS_SIMULATED_GPU_H
#define GEMMUX_TESTS_PLUGINS_SIMULATED_GPU_H

#include <stddef.h>

enum { SIMULATED_GPUS = 2 };

/* Launches a host function on a stream as if it were a kernel, with a copy of `data`. Returns a CUresult. */
int simulated_launch(void *on, void (*run)(const void *data), const void *data, size_t size);

#endif
