/* The kernel runs that make up one panel of a route. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_STEPS_H
#define GEMMUX_DISPATCHER_ADAPTER_STEPS_H

#include "core/problem/problem.h"
#include "dispatcher/adapter/route.h"

/* In the order in which they run. A step that packs has the number of its operand. */
enum { GEMMUX_PACK_A, GEMMUX_PACK_B, GEMMUX_PACK_C, GEMMUX_MULTIPLY, GEMMUX_UNPACK_D, GEMMUX_STEPS };

typedef struct gemmux_step {
    const gemmux_loaded_kernel *kernel; /* NULL for a step that the route does not need */
    gemmux_offer offer;
    uint64_t workspace_limit; /* under which the offer was made */
    bool transposed;          /* whether making the panel's problem canonical transposed it */
    gemmux_problem problem;
} gemmux_step;

/* The last panel along an axis may be short. A panel's `edges` has one bit for each axis along which it is. */
enum { GEMMUX_EDGE_MASKS = 1 << GEMMUX_AXES };

/* The number of the route's panels that have these edges, which is 0 for most masks. */
int64_t gemmux_panel_count(const gemmux_problem *problem, const gemmux_route *route, int edges);

/* No panel has this mask of edges or a larger one. It is 1 for the usual route, of a single panel. */
int gemmux_edges_end(const gemmux_problem *problem, const gemmux_route *route);

/* The query that a step's kernel accepted, for its `prepare`. */
gemmux_query gemmux_step_query(const gemmux_step *step, const gemmux_route *route, const gemmux_device *device);

static inline gemmux_refusal gemmux_refusal_for(uint64_t missing_features)
{
    return (gemmux_refusal){ "does not implement ", gemmux_feature_name(missing_features) };
}

/* Calls `supports` if the kernel knows the problem's features, and checks its offer against the query's limit and the
 * request's order. */
gemmux_refusal gemmux_kernel_ask(const gemmux_request *request, const gemmux_loaded_kernel *kernel,
                                 const gemmux_query *query, gemmux_offer *offer);

/* The same for a step's own kernel and problem. */
gemmux_refusal gemmux_step_ask(const gemmux_request *request, const gemmux_route *route, gemmux_step *step);

/* Asks the route's kernel whether it takes a whole panel, given all the workspace. */
gemmux_refusal gemmux_step_multiply(const gemmux_request *request, const gemmux_route *route, gemmux_step *step);

/* Gives its kernel to a step with the problem of an operation that no rule governs, such as a copy. Any plugin's
 * serves, and the lowest estimate wins. */
gemmux_refusal gemmux_step_choose(const gemmux_request *request, const gemmux_route *route, gemmux_operation operation,
                                  gemmux_step *step);

/* Finds all the steps for panels with these edges. */
gemmux_refusal gemmux_steps_find(const gemmux_request *request, const gemmux_route *route, int edges,
                                 gemmux_step steps[GEMMUX_STEPS]);

/* How often a step runs for panels with these edges. A packed input is reused until a loop that it depends on moves.
 */
int64_t gemmux_step_runs(const gemmux_problem *problem, const gemmux_route *route, int edges, int step);

/* The tensor that a packing step reads, and the one whose buffer it fills. Only C can differ in that. */
static inline int gemmux_pack_source(const gemmux_problem *problem, int step)
{
    return step == GEMMUX_PACK_C && problem->c.type == GEMMUX_NO_TYPE ? GEMMUX_D : step;
}

static inline int gemmux_pack_target(const gemmux_problem *problem, const gemmux_route *route, int step)
{
    return step == GEMMUX_PACK_C && route->c_in_d ? GEMMUX_D : gemmux_pack_source(problem, step);
}

#endif
