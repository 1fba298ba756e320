/* Batch invariance: the one summation order to which all problems of a kind are held. */
#ifndef GEMMUX_DISPATCHER_SELECT_INVARIANCE_H
#define GEMMUX_DISPATCHER_SELECT_INVARIANCE_H

#include "dispatcher/select/choice.h"

/* What a problem is held to if no shipped kernel has an order for it. No name comes to this. */
#define GEMMUX_UNKNOWN_ORDER UINT64_MAX

/* The order of the kernel that the shipped rules choose for a reference problem, in which nothing is left of the
 * request's but k, the types, the math mode and the epilogue. With `own_order`, that of the pattern for the problem
 * itself. 0 unless the problem is batch invariant. */
gemmux_status gemmux_required_order(const gemmux_chooser *chooser, const gemmux_request *request, uint64_t *order);

#endif
