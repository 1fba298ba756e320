/* A route made ready to run: its steps for each shape of panel, prepared. */
#ifndef GEMMUX_DISPATCHER_SCHEDULE_H
#define GEMMUX_DISPATCHER_SCHEDULE_H

#include "core/problem/args.h"
#include "dispatcher/adapter/panel.h"
#include "dispatcher/adapter/steps.h"
#include "dispatcher/select/forced_report.h"

/* The steps for all the panels of one shape. */
typedef struct gemmux_pass {
    gemmux_step *steps[GEMMUX_STEPS]; /* NULL for one that the route does not need */
    void *states[GEMMUX_STEPS];       /* NULL until prepared */
    gemmux_step needed[];             /* and no others: fresh pages are a good part of what a new plan costs */
} gemmux_pass;

typedef struct gemmux_schedule {
    gemmux_problem problem;
    gemmux_footprint footprint;
    gemmux_route route;
    gemmux_buffers buffers;
    uint64_t workspace_size;
    bool direct;                        /* one run of one kernel */
    gemmux_pass *passes[GEMMUX_SHAPES]; /* NULL for a shape that no panel has */
    gemmux_tally *tally;                /* of its runs, or NULL */
} gemmux_schedule;

/* Takes a route that was found for this request. Makes no CUDA call. */
gemmux_status gemmux_schedule_create(const gemmux_request *request, const gemmux_route *route,
                                     const gemmux_footprint *footprint, gemmux_schedule **schedule);

gemmux_status gemmux_schedule_prepare(gemmux_schedule *schedule, const gemmux_device *device);

/* Does nothing for NULL. */
void gemmux_schedule_destroy(gemmux_schedule *schedule);

/* The arguments have been checked, the workspace among them. */
gemmux_status gemmux_schedule_run(const gemmux_schedule *schedule, const gemmux_args *args);

/* Chooses, prepares and runs the kernel for one copy in host memory, whose problem need not be canonical. */
gemmux_status gemmux_schedule_copy_once(const gemmux_device *cpu, const gemmux_problem *copy, const void *from,
                                        void *to);

/* What a step does, in words, and how often and for how long. Returns its kernel, or NULL if there is no such step. */
const char *gemmux_schedule_describe(const gemmux_schedule *schedule, int step, char *action, size_t size,
                                     int64_t *runs, double *microseconds);

#endif
