/* The decisions of one-shot calls. Each thread has a small table of its own in front of the process's larger one, so a
 * repeated call takes no lock and writes no shared memory. Both are bounded, and drop what was least recently used. */
#ifndef GEMMUX_DISPATCHER_SELECT_PLAN_CACHE_H
#define GEMMUX_DISPATCHER_SELECT_PLAN_CACHE_H

#include "dispatcher/select/decision.h"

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
