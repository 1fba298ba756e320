/* The one lock of the slow paths: loading, choosing and caching. A repeated call never takes it.
 * It is held across fork, so that a child finds whatever it guards in one piece. */
#ifndef GEMMUX_CORE_BASE_LOCK_H
#define GEMMUX_CORE_BASE_LOCK_H

void gemmux_lock(void);
void gemmux_unlock(void);

#endif
