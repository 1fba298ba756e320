/* The decisions of one-shot calls. Each thread has a small table of its own in front of the process's larger one, so a
 * repeated call takes no lock and writes no shared memory. Both are bounded, and drop what was least recently used. */
#ifndef GEMMUX_DISPATCHER_SELECT_PLAN_CACHE_H
#define GEMMUX_DISPATCHER_SELECT_PLAN_CACHE_H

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

/* All that a decision depends on, beside its problem. */
typedef struct gemmux_cache_key {
    uint64_t generation; /* of the context */
    uint64_t gpu_id;
    uint64_t workspace_limit;
    const gemmux_registry *registry;
} gemmux_cache_key;

/* NULL if there is none. The result of these two stays valid until this thread next uses the cache. */
const gemmux_executor *gemmux_cache_find(const gemmux_cache_key *key, const gemmux_problem *problem);

/* Takes over a decision that has an executor, even if memory runs out, in which case it returns NULL. */
const gemmux_executor *gemmux_cache_add(const gemmux_cache_key *key, gemmux_decision *decision);

/* Drops the decisions of one generation. Other threads let go of theirs as they need the room, or end. */
void gemmux_cache_forget(uint64_t generation);

#endif
