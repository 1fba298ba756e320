/* A route is the way in which a problem reaches one kernel: as it is, or through the adapter, which packs the operands
 * that the kernel cannot take into workspace, and loops over panels of the problem. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_ROUTE_H
#define GEMMUX_DISPATCHER_ADAPTER_ROUTE_H

#include "core/problem/tensors.h"
#include "dispatcher/rules/config.h"
#include "dispatcher/workspace/workspace.h"

/* The summation order of a batch-invariant problem for which no shipped kernel has one. No order's name encodes to it.
 */
#define GEMMUX_UNKNOWN_ORDER UINT64_MAX

/* What is to be planned, and by which rules. */
typedef struct gemmux_request {
    const gemmux_problem *problem; /* canonical */
    const gemmux_device *device;
    const gemmux_registry *registry;
    uint64_t workspace_limit;
    bool direct;    /* no adapter */
    uint64_t order; /* the only summation order to accept; 0 for any. gemmux_choose sets it. */

    gemmux_sources *sources;
    const char *pattern, *params; /* a caller's, in place of all rules */
    bool never_declines;
    bool own_order; /* batch invariance keeps to the order of the pattern's kernel */
} gemmux_request;

/* The axes along which a problem is cut, innermost loop first. Never k: that would round the partial sums. */
enum { GEMMUX_AXIS_N, GEMMUX_AXIS_M, GEMMUX_AXIS_BATCH, GEMMUX_AXES = GEMMUX_AXIS_BATCH + GEMMUX_BATCH_MODES };

typedef struct gemmux_packing {
    gemmux_type type; /* of the packed copy; GEMMUX_NO_TYPE for an operand that is used in its own layout */
    bool by_rows;
    bool dequantizes; /* instead of copying, so that the kernel sees neither codes nor blocks */
} gemmux_packing;

typedef struct gemmux_route {
    const gemmux_loaded_kernel *kernel;
    int64_t params[GEMMUX_MAX_PARAMS];
    gemmux_packing packing[GEMMUX_OPERANDS];
    bool c_in_d;                /* C is copied into the packed D, where the kernel works in place */
    int64_t panel[GEMMUX_AXES]; /* the extents of one panel */
    double microseconds;
} gemmux_route;

static inline bool gemmux_route_dequantizes(const gemmux_route *route, int operand)
{
    return route->packing[operand].type != GEMMUX_NO_TYPE && route->packing[operand].dequantizes;
}

/* Why a kernel has no route, as two strings that are never freed, to be printed one after the other. */
typedef struct gemmux_refusal {
    const char *cause, *detail;
} gemmux_refusal;

#define GEMMUX_ACCEPTED ((gemmux_refusal){ NULL, "" })

#endif
