/* Choosing: the first rule that holds and has a candidate, and of its candidates the one with the lowest estimate. */
#ifndef GEMMUX_DISPATCHER_SELECT_CHOICE_H
#define GEMMUX_DISPATCHER_SELECT_CHOICE_H

#include "dispatcher/adapter/route.h"

/* Is told of each rule that is passed over, with no kernel, and of each kernel that is asked. A candidate has no
 * reason, and an estimate. The strings live only as long as the call. */
typedef struct gemmux_observer {
    void (*on_verdict)(void *user, const gemmux_rule *rule, const char *kernel, const char *reason,
                       double microseconds);
    void *user;
} gemmux_observer;

/* Gives the winning route, and the name of the rule that applies or else "". The route's kernel is NULL if no rule
 * finds one, which is not a failure, or if the rule declines. `observer` may be NULL. */
gemmux_status gemmux_choose(const gemmux_request *request, const gemmux_observer *observer, gemmux_route *route,
                            char rule[GEMMUX_RULE_NAME_SIZE]);

/* Fails with GEMMUX_ERROR_DECLINED and names the rule, or with GEMMUX_ERROR_UNSUPPORTED and says why each kernel
 * refuses the request. */
gemmux_status gemmux_choice_refuse(const gemmux_request *request);

/* The counter in GEMMUX_KERNEL's report for the runs of this request, or NULL if that variable has no say in it. */
_Atomic uint64_t *gemmux_choice_counter(const gemmux_request *request);

/* The summation order to which a batch-invariant request is held; 0 for any other request. */
gemmux_status gemmux_required_order(const gemmux_request *request, uint64_t *order);

/* A problem with only the k, types, math mode, epilogue and kinds of blocks, groups and fill of the given one, aligned
 * and contiguous along k. */
void gemmux_invariance_reference(const gemmux_problem *problem, gemmux_problem *reference);

#endif
