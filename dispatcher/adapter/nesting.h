/* How deep a thread is inside gemmux. Kernels and real libraries may call the very functions that the drop-ins catch,
 * and such calls must not come back in. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_NESTING_H
#define GEMMUX_DISPATCHER_ADAPTER_NESTING_H

#include <stdbool.h>

typedef struct gemmux_nesting {
    int depth;    /* of executors that run, and of calls that the drop-ins serve */
    bool has_run; /* set as an executor starts: from then on a failure may leave the output half written */
} gemmux_nesting;

extern _Thread_local gemmux_nesting gemmux_thread_nesting __attribute__((visibility("hidden")));

#endif
