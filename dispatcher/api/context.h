#ifndef GEMMUX_DISPATCHER_API_CONTEXT_H
#define GEMMUX_DISPATCHER_API_CONTEXT_H

#include "dispatcher/offload/offload.h"
#include "dispatcher/rules/config.h"
#include "dispatcher/workspace/workspace.h"

#define GEMMUX_KERNEL_VARIABLE "GEMMUX_KERNEL"

struct gemmux_context {
    gemmux_device_kind device;
    int32_t threads;
    gemmux_math math;
    bool offload;
    uint64_t flags;
    bool has_cublas_behind;      /* it serves that drop-in, and so heeds dropin.json */
    _Atomic bool never_declines; /* it serves a drop-in that has no real library behind it */
    uint64_t workspace_limit;
    gemmux_pool pool;
    gemmux_offloader offloader;

    /* Names the context and its present rules in the plan cache. No number is used twice in a process. */
    _Atomic uint64_t generation;
    gemmux_forced forced;
    gemmux_config given, environment; /* under gemmux_lock */
};

gemmux_context *gemmux_context_or_default(gemmux_context *ctx);

/* The bytes that a limit in some options permits, given those that hold if it is 0. */
uint64_t gemmux_workspace_limit(uint64_t option, uint64_t otherwise);

#endif
