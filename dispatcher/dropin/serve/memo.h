/* What each thread's latest distinct calls came to, so that a repeated one is neither checked nor refused again. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_MEMO_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_MEMO_H

#include "dispatcher/dropin/serve/call.h"

#include <stdbool.h>

typedef struct gemmux_memo {
    gemmux_problem problem; /* canonical */
    bool transposed, is_verified;
    /* GEMMUX_OK, or why gemmux does not take it in that CUDA context, which is NULL for the CPU. */
    gemmux_status refusal;
    const void *refused_in;
} gemmux_memo;

/* Fails for a call that means nothing. The call is not empty. *memo stays valid until this thread's next call. */
gemmux_status gemmux_memo_find(const gemmux_dropin_call *call, gemmux_memo **memo);

#endif
