/* The search for a kernel's route. It makes no CUDA call. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_SEARCH_H
#define GEMMUX_DISPATCHER_ADAPTER_SEARCH_H

#include "dispatcher/adapter/steps.h"

enum { GEMMUX_HINT_EDGES = 4 };

enum { GEMMUX_FLIPS = 4 }; /* the pairs of major orders of A and B */

/* The problem with everything packed, as in the latest query. The next kernel's is likely the same. */
typedef struct gemmux_probe {
    gemmux_route route;
    gemmux_step step;
} gemmux_probe;

/* The latest route with packing that was found for a request. The tile sizes of a family refuse a problem for one
 * reason and are helped by one packing, so all but the first need only be asked for their estimate. */
typedef struct gemmux_route_hint {
    const char *cause; /* why its kernel refused the problem as it is; NULL if there is no hint */
    gemmux_route route;
    double copy_microseconds;
    int pass_count;
    int64_t runs[GEMMUX_HINT_EDGES];
    gemmux_step multiplies[GEMMUX_HINT_EDGES];
    int probe_count;
    gemmux_probe probes[GEMMUX_FLIPS];
} gemmux_route_hint;

/* It is too large to be zeroed for every rule. */
static inline void gemmux_route_hint_clear(gemmux_route_hint *hint)
{
    hint->cause = NULL;
    hint->probe_count = 0;
}

/* The features of the problem that the kernel lacks, and that the adapter cannot remove. */
uint64_t gemmux_features_missing(const gemmux_problem *problem, const gemmux_loaded_kernel *kernel);

/* Completes a route that has only its kernel and params, or gives a cause. Tries the hint first, and updates it.
 * Unless `to_beat` is 0, an estimate that is not below it may be too low. */
gemmux_refusal gemmux_route_find(const gemmux_request *request, gemmux_route *route, double to_beat,
                                 gemmux_route_hint *hint);

#endif
