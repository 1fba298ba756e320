/* One canonical problem, decided: the rule that applied, and the executor of the kernel that won. */
#ifndef GEMMUX_DISPATCHER_SELECT_DECISION_H
#define GEMMUX_DISPATCHER_SELECT_DECISION_H

#include "core/device/driver.h"
#include "dispatcher/adapter/executor.h"
#include "dispatcher/select/choice.h"

typedef struct gemmux_decision {
    char *rule;
    gemmux_executor *executor; /* NULL if no rule finds a kernel, or if `rule` declines */
} gemmux_decision;

/* The CPU with the context's threads if `gpu` is NULL, and else that GPU. */
gemmux_status gemmux_decision_device(const gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_device *device);

/* Chooses, but prepares nothing. `observer` may be NULL. Clear the decision afterwards, whether or not this fails. */
gemmux_status gemmux_decision_sketch(const gemmux_chooser *chooser, const gemmux_request *request,
                                     const gemmux_observer *observer, gemmux_decision *decision);

/* Chooses, prepares in the current CUDA context, and logs. Finding no kernel is not a failure. */
gemmux_status gemmux_decision_make(const gemmux_chooser *chooser, const gemmux_request *request,
                                   gemmux_decision *decision);

void gemmux_decision_clear(gemmux_decision *decision);

#endif
