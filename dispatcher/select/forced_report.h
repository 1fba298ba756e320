/* The account that GEMMUX_KERNEL gives at exit: how many calls its kernels took, and why not the others. */
#ifndef GEMMUX_DISPATCHER_ACCOUNT_H
#define GEMMUX_DISPATCHER_ACCOUNT_H

#include "dispatcher/select/choice.h"

#include <stdatomic.h>

/* Counts the calls that went one way. It lives as long as the process. */
typedef _Atomic uint64_t gemmux_tally;

/* The tally for a request that has been decided, or NULL if GEMMUX_KERNEL had no say in it. */
gemmux_tally *gemmux_account_tally(const gemmux_chooser *chooser, const gemmux_request *request);

static inline void gemmux_account_count(gemmux_tally *tally)
{
    if (tally)
        atomic_fetch_add_explicit(tally, 1, memory_order_relaxed);
}

#endif
