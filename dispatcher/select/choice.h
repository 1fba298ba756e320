/* Choosing: the first rule that holds and has a candidate, and of its candidates the one with the lowest estimate. */
#ifndef GEMMUX_DISPATCHER_SELECT_CHOICE_H
#define GEMMUX_DISPATCHER_SELECT_CHOICE_H

#include "dispatcher/adapter/route.h"
#include "dispatcher/rules/rules.h"

/* What a choice is made from: a context's rules, or in their place a caller's pattern and params. */
typedef struct gemmux_chooser {
    gemmux_context *ctx;
    const char *pattern, *params;
    bool never_declines;
    bool own_order; /* batch invariance keeps to the order of the pattern's kernel */
} gemmux_chooser;

/* Hears of each rule that is passed over, with no kernel, and of each kernel that is asked. A candidate has no reason,
 * and an estimate. The strings live only as long as the call. */
typedef struct gemmux_observer {
    void (*on_verdict)(void *user, const gemmux_rule *rule, const char *kernel, const char *reason,
                       double microseconds);
    void *user;
} gemmux_observer;

typedef struct gemmux_choice {
    gemmux_route route; /* its kernel is NULL if no rule finds one, or if one declines */
    char *rule;         /* the name of the rule that applies, for the caller to free, or NULL */
} gemmux_choice;

/* `observer` may be NULL. Finding no kernel is not a failure. */
gemmux_status gemmux_choose(const gemmux_chooser *chooser, const gemmux_request *request,
                            const gemmux_observer *observer, gemmux_choice *choice);

/* By the shipped rules alone, or by `pattern` if there is one, and whatever the summation order. */
gemmux_status gemmux_choose_reference(const char *pattern, const gemmux_request *request, gemmux_choice *choice);

/* Fails with GEMMUX_ERROR_DECLINED and names the rule, or with GEMMUX_ERROR_UNSUPPORTED and says why each kernel
 * refuses the request. */
gemmux_status gemmux_choice_refuse(const gemmux_chooser *chooser, const gemmux_request *request);

#endif
