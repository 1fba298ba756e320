/* Worker threads, started when first needed and never stopped, so that they also serve exit handlers. */
#ifndef GEMMUX_CPU_POOL_H
#define GEMMUX_CPU_POOL_H

#include <stdint.h>

/* No two calls that run at once have the same `thread_id`, which is below the number of threads asked for. */
typedef void gemmux_cpu_work(const void *context, int64_t task, int thread_id);

/* Calls `work` for each task on up to `threads` threads, the caller's among them, and returns when all are done.
 * Callers may be concurrent, and share the workers. If none can be started, the caller does it all. */
void gemmux_cpu_pool_run(int threads, int64_t tasks, gemmux_cpu_work *work, const void *context);

#endif
