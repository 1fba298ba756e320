/* The search for a kernel's route. It makes no CUDA call. */
#ifndef GEMMUX_DISPATCHER_SEARCH_H
#define GEMMUX_DISPATCHER_SEARCH_H

#include "dispatcher/adapter/steps.h"

enum { GEMMUX_PRECEDENT_SHAPES = 4 };

enum { GEMMUX_FLIPS = 4 }; /* the pairs of major orders of A and B */

/* The problem with everything packed, as it was last put to a kernel. The next is likely to be asked the same. */
typedef struct gemmux_probe {
    gemmux_route route;
    gemmux_step step;
} gemmux_probe;

/* The latest route with packing that was found for a request. The tile sizes of a family refuse a problem for one
 * reason and are helped by one packing, so all but the first need only be asked their price. */
typedef struct gemmux_precedent {
    const char *cause; /* why its kernel refused the problem as it is; NULL if there is no precedent */
    gemmux_route route;
    double copy_microseconds;
    int shape_count;
    int64_t runs[GEMMUX_PRECEDENT_SHAPES];
    gemmux_step multiplies[GEMMUX_PRECEDENT_SHAPES];
    int probe_count;
    gemmux_probe probes[GEMMUX_FLIPS];
} gemmux_precedent;

/* It is too large to be zeroed for every rule. */
static inline void gemmux_precedent_clear(gemmux_precedent *precedent)
{
    precedent->cause = NULL;
    precedent->probe_count = 0;
}

/* The features of the problem that the kernel lacks, and for which the adapter cannot stand in. */
uint64_t gemmux_features_beyond_help(const gemmux_problem *problem, const gemmux_loaded_kernel *kernel);

/* Completes a route that has only its kernel and params, or gives a cause. Follows and renews the precedent.
 * Unless `to_beat` is 0, an estimate that is not below it may be too low. */
gemmux_refusal gemmux_route_find(const gemmux_request *request, gemmux_route *route, double to_beat,
                                 gemmux_precedent *precedent);

#endif
