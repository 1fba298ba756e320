/* One host call on its way through the GPU, block by block. */
#ifndef GEMMUX_DISPATCHER_OFFLOAD_PIPELINE_H
#define GEMMUX_DISPATCHER_OFFLOAD_PIPELINE_H

#include "dispatcher/offload/link.h"

#include <gemmux/plan.h>

typedef struct gemmux_pipeline {
    gemmux_context *ctx;
    int32_t threads;               /* that copy; 0 for the default */
    const gemmux_problem *problem; /* canonical, on plain host matrices of one type */
    const gemmux_args *args;
    const char *cpu_kernel; /* that would have run it */
    gemmux_link *link;      /* entered */
    gemmux_tiling tiling;
} gemmux_pipeline;

/* The kernels' estimate for all the panels, without the copies. */
gemmux_status gemmux_pipeline_estimate(const gemmux_pipeline *pipeline, double *microseconds);

/* Runs the call, in link->memory. Returns the GPU's fault if it had one, in which case the CPU does what was left.
 * *outcome is the status of the call itself. */
gemmux_status gemmux_pipeline_run(const gemmux_pipeline *pipeline, gemmux_status *outcome);

#endif
