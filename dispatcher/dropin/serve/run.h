/* Running a drop-in's call in the context whose rules know the real library. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_RUN_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_RUN_H

#include "dispatcher/api/call_cache.h"
#include "dispatcher/dropin/serve/call.h"

/* For a call that the rules leave to a tuned BLAS. Other calls are offloaded by their own context. */
bool gemmux_dropin_may_offload(const gemmux_dropin_call *call);

/* After GEMMUX_ERROR_DECLINED the real library can still do the call. */
gemmux_status gemmux_dropin_run(const gemmux_dropin_call *call, gemmux_resolved_call *resolved);

#endif
