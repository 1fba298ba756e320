/* The geometry of the adapter: how a problem is cut into panels, and where their packed operands lie. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_PANEL_H
#define GEMMUX_DISPATCHER_ADAPTER_PANEL_H

#include "dispatcher/adapter/route.h"

static inline int64_t gemmux_axis_size(const gemmux_problem *problem, int axis)
{
    return axis == GEMMUX_AXIS_N   ? problem->n
           : axis == GEMMUX_AXIS_M ? problem->m
                                   : problem->batch[axis - GEMMUX_AXIS_BATCH];
}

/* The bytes from a tensor's address to that of its part which starts at `index` along an axis. */
int64_t gemmux_panel_offset(const gemmux_problem *problem, int tensor, int axis, int64_t index);

/* Whether an operand's packed copy differs from one panel to the next along an axis. */
bool gemmux_panel_varies(const gemmux_problem *problem, int operand, int axis);

/* Whether every panel along an axis is the same problem at another address. */
bool gemmux_panel_can_cut(const gemmux_problem *problem, int axis);

/* The problem, not yet canonical, of a panel with these extents, wherever in the route's loops it lies. */
void gemmux_panel_problem(const gemmux_problem *problem, const gemmux_route *route, const int64_t *extents,
                          gemmux_problem *panel);

/* Describes an operand's packed copy in such a panel. Returns the bytes of one plane, which may be INT64_MAX. */
int64_t gemmux_panel_packed(const gemmux_problem *problem, const gemmux_route *route, const int64_t *extents,
                            int operand, gemmux_operand *packed);

/* The start of the workspace holds the packed operands. The rest is the kernel's own. */
typedef struct gemmux_buffers {
    int64_t real[GEMMUX_OPERANDS], imag[GEMMUX_OPERANDS];
    int64_t size;
} gemmux_buffers;

gemmux_buffers gemmux_panel_buffers(const gemmux_problem *problem, const gemmux_route *route);

/* Shrinks the route's panel until its buffers fit in `limit` bytes. Returns false if they cannot. */
bool gemmux_panel_fit(const gemmux_problem *problem, gemmux_route *route, int64_t limit);

#endif
