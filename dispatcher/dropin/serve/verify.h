/* GEMMUX_VERIFY: the first call of each distinct problem also runs in the real library, on a copy of its output. The
 * worst differences are reported at exit. */
#ifndef GEMMUX_DISPATCHER_DROPIN_SERVE_VERIFY_H
#define GEMMUX_DISPATCHER_DROPIN_SERVE_VERIFY_H

#include "dispatcher/dropin/serve/call_key.h"

typedef struct gemmux_verification gemmux_verification;

/* Copies the output before gemmux writes it. NULL if the problem has been verified, or if this call cannot be. */
gemmux_verification *gemmux_verification_begin(const gemmux_dropin_call *call, gemmux_resolved_call *resolved);

/* If gemmux has run the call, runs the real library, waits for both and compares. Frees it. */
void gemmux_verification_end(gemmux_verification *verification, bool has_run);

#endif
