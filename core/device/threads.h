/* How many threads CPU kernels use. The environment and the limits are read once. */
#ifndef GEMMUX_CORE_DEVICE_THREADS_H
#define GEMMUX_CORE_DEVICE_THREADS_H

#include <stdint.h>

enum { GEMMUX_MAX_THREADS = 1024 };

/* The environment's number, or else all the processors that the affinity and the CPU quota allow, and never more. */
int32_t gemmux_threads_default(void);

/* For a call that the program's BLAS would have run on so many threads. If that does not say, with 0, it is taken to
 * use the environment's number, or else one thread, as BLIS and the reference do. */
int32_t gemmux_threads_in_place_of(int32_t blas_threads);

/* The processors' worth of time that the process's cgroups allow, rounded up, or 0 for no limit. `root` stands before
 * each path, and is "" outside tests. */
long gemmux_cpu_quota(const char *root);

#endif
