/* A drop-in's call in the call cache, so that a repeated one is neither checked nor refused again. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_CALL_KEY_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_CALL_KEY_H

#include "dispatcher/api/call_cache.h"
#include "dispatcher/dropin/serve/call.h"

/* Takes a call that is not empty, and refuses an invalid one. *resolved stays valid until this thread's next call. */
gemmux_status gemmux_dropin_resolve(const gemmux_dropin_call *call, gemmux_resolved_call **resolved);

/* Tells apart the level-3 calls that one problem stands for. 0 for a GEMM. */
int16_t gemmux_dropin_form(const gemmux_dropin_call *call);

#endif
