/* Where the tensors of a one-shot call lie, which decides where it runs. */
#ifndef GEMMUX_DISPATCHER_API_LOCATE_H
#define GEMMUX_DISPATCHER_API_LOCATE_H

#include "core/device/driver.h"
#include "core/problem/tensors.h"

/* Where the pointers seen so far lie, as gemmux_driver_locate says, and the one that showed it. */
typedef struct gemmux_location {
    const char *name;
    int place;
    bool in_capture; /* the stream is known to be captured */
} gemmux_location;

/* Adds the pointers of a canonical call to `known`, and refuses those that disagree. With `transposed`, messages use
 * the names that the tensors had before. A missing pointer is passed over, and named when the arguments are checked. */
gemmux_status gemmux_locate(const gemmux_problem *problem, bool transposed, const gemmux_args *args,
                            gemmux_location *known);

/* Makes current a context on the GPU that holds the pointers. Unless it fails, call gemmux_gpu_leave afterwards. */
gemmux_status gemmux_location_enter(gemmux_location pointers, gemmux_gpu *gpu);

#endif
