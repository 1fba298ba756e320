/* GEMMUX_TRACE: each distinct problem of the process as a row of a workload, with its calls and its kernel. */
#ifndef GEMMUX_DISPATCHER_TRACE_TRACE_H
#define GEMMUX_DISPATCHER_TRACE_TRACE_H

#include <gemmux/problem.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { GEMMUX_TRACE_MAX_ROWS = 10000 };

/* The first call sets it if GEMMUX_TRACE is unset. */
extern __attribute__((visibility("hidden"))) atomic_bool gemmux_trace_is_off;

/* While a drop-in serves this thread's call, the device of the library that gemmux has to beat; else
 * GEMMUX_DEVICE_AUTO. */
extern __attribute__((visibility("hidden"))) _Thread_local gemmux_device_kind gemmux_trace_dropin;

void gemmux_trace_record(const gemmux_problem *problem, const char *kernel) __attribute__((cold));

/* Counts one call of a canonical problem. The kernel's name must live as long as the process. */
static inline void gemmux_trace_call(const gemmux_problem *problem, const char *kernel)
{
    if (!atomic_load_explicit(&gemmux_trace_is_off, memory_order_relaxed))
        gemmux_trace_record(problem, kernel);
}

/* What stands for the kernel of a problem that a drop-in passes on, given the status with which gemmux refused it. */
const char *gemmux_trace_refusal(gemmux_status status);

/* Counts a call that a drop-in passes on, and that makes no problem, in a comment. Neither string is ever freed. */
void gemmux_trace_remark(const char *routine, const char *cause);

#endif
