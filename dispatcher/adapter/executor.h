/* A route made ready to run: its steps for each size of panel, prepared. */
#ifndef GEMMUX_DISPATCHER_ADAPTER_EXECUTOR_H
#define GEMMUX_DISPATCHER_ADAPTER_EXECUTOR_H

#include "core/problem/args.h"
#include "dispatcher/adapter/panel.h"
#include "dispatcher/adapter/steps.h"

/* The steps for all the panels with the same edges. */
typedef struct gemmux_pass {
    gemmux_step *steps[GEMMUX_STEPS]; /* NULL for one that the route does not need */
    void *states[GEMMUX_STEPS];       /* NULL until prepared */
    gemmux_step needed[];             /* only these are stored: page faults are much of what a new plan costs */
} gemmux_pass;

typedef struct gemmux_executor {
    gemmux_problem problem;
    gemmux_footprint footprint;
    gemmux_route route;
    gemmux_buffers buffers;
    uint64_t workspace_size;
    bool direct;                            /* one run of one kernel */
    gemmux_pass *passes[GEMMUX_EDGE_MASKS]; /* NULL for edges that no panel has */
    _Atomic uint64_t *counter;              /* of its runs, or NULL */
    _Atomic uint64_t too_small;             /* a workspace within which the problem is known to run slower */
    char rule[GEMMUX_RULE_NAME_SIZE];       /* that chose the route */
} gemmux_executor;

/* How deep a thread is inside gemmux. Kernels and real libraries may call the very functions that the drop-ins catch,
 * and such calls must not come back in. */
typedef struct gemmux_nesting {
    int depth;    /* of executors that run, and of calls that the drop-ins serve */
    bool has_run; /* set as an executor starts: from then on a failure may leave the output half written */
} gemmux_nesting;

extern _Thread_local gemmux_nesting gemmux_thread_nesting __attribute__((visibility("hidden")));

/* Takes a route that was found for this request. Makes no CUDA call. */
gemmux_status gemmux_executor_create(const gemmux_request *request, const gemmux_route *route,
                                     const gemmux_footprint *footprint, gemmux_executor **executor);

gemmux_status gemmux_executor_prepare(gemmux_executor *executor, const gemmux_device *device);

/* Does nothing for NULL. */
void gemmux_executor_destroy(gemmux_executor *executor);

/* The arguments have been checked, the workspace among them. */
gemmux_status gemmux_executor_run(const gemmux_executor *executor, const gemmux_args *args);

/* Chooses, prepares and runs a kernel, with no workspace, for an operation that no rule governs. The problem is
 * canonical, the arguments have been checked, and a GPU's context is current. */
gemmux_status gemmux_executor_run_once(const gemmux_device *device, gemmux_operation operation,
                                       const gemmux_problem *problem, const gemmux_args *args);

/* The same for a copy in host memory, whose problem need not be canonical. */
gemmux_status gemmux_executor_copy_once(const gemmux_device *cpu, const gemmux_problem *copy, const void *from,
                                        void *to);

/* What a step does, in words, and how often and for how long. Returns its kernel, or NULL if there is no such step. */
const char *gemmux_executor_describe(const gemmux_executor *executor, int step, char *action, size_t size,
                                     int64_t *runs, double *microseconds);

#endif
