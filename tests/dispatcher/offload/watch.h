/* Stand-ins for the driver's functions that offload uses, in front of any driver, for one thread at a time. */
#ifndef GEMMUX_TESTS_DISPATCHER_WATCH_H
#define GEMMUX_TESTS_DISPATCHER_WATCH_H

#include <stddef.h>

typedef struct watch {
    /* For a test to set. */
    int calls_to_failure; /* counts down, and fails the call that brings it to 0 */
    int kernel_lag;       /* extra waits before each kernel, each of which takes a turn of the simulated streams */

    /* For a test to read. */
    int held; /* allocations, streams and events */
    size_t largest_allocation;
    int allocating_gpu;
} watch;

extern watch watched;

/* Starts the driver. */
void watch_start(void);
void watch_stop(void);

#endif
