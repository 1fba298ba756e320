/* The one lock of the slow paths: loading, choosing and caching. A repeated call never takes it.
 * It is held across fork, so that a child finds whatever it guards in one piece. */
#ifndef GEMMUX_CORE_BASE_LOCK_H
#define GEMMUX_CORE_BASE_LOCK_H

#include <gemmux/base.h>
#include <stdbool.h>

/* A plugin's entry and its `supports` run under the lock. It nests, so that they cannot deadlock by calling us. */
void gemmux_lock(void);
void gemmux_unlock(void);

bool gemmux_lock_is_held(void); /* by this thread */

/* Refuses such a call, for the functions that would change what the outer one is using. */
gemmux_status gemmux_refuse_reentry(void);

#endif
