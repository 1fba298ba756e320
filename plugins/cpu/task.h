/* One block of D, computed by one thread. */
#ifndef GEMMUX_CPU_TASK_H
#define GEMMUX_CPU_TASK_H

#include "plugins/cpu/blocking.h"

/* Runs task number `index` in `scratch`: the blocking's scratch_bytes, aligned to a cache line. */
void gemmux_cpu_task_run(const gemmux_cpu_blocking *blocking, const gemmux_problem *problem, const gemmux_args *args,
                         int64_t index, char *scratch);

/* The whole of a problem whose method is GEMMUX_CPU_SMALL. */
void gemmux_cpu_small_run(const gemmux_cpu_blocking *blocking, const gemmux_problem *problem, const gemmux_args *args);

#endif
