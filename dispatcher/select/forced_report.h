/* The account that GEMMUX_KERNEL gives at exit: how many calls its kernels took, and why not the others. */
#ifndef GEMMUX_DISPATCHER_SELECT_FORCED_REPORT_H
#define GEMMUX_DISPATCHER_SELECT_FORCED_REPORT_H

#include "dispatcher/select/choice.h"

#include <stdatomic.h>

/* Counts the calls that went one way. It lives as long as the process. */
typedef _Atomic uint64_t gemmux_counter;

/* The counter for a request that has been decided, or NULL if GEMMUX_KERNEL had no say in it. */
gemmux_counter *gemmux_forced_counter(const gemmux_chooser *chooser, const gemmux_request *request);

static inline void gemmux_account_count(gemmux_counter *counter)
{
    if (counter)
        atomic_fetch_add_explicit(counter, 1, memory_order_relaxed);
}

#endif
