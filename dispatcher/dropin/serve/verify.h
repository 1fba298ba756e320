/* GEMMUX_VERIFY: the first call of each distinct problem also runs in the real library, on a copy of its output. The
 * worst differences are reported at exit. */
#ifndef GEMMUX_DISPATCHER_DROPIN_VERIFY_H
#define GEMMUX_DISPATCHER_DROPIN_VERIFY_H

#include "dispatcher/dropin/serve/memo.h"

typedef struct gemmux_trial gemmux_trial;

/* Copies the output before gemmux writes it. NULL if the problem has had its trial, or if this call cannot have one. */
gemmux_trial *gemmux_trial_begin(const gemmux_dropin_call *call, gemmux_memo *memo);

/* If gemmux has run the call, runs the real library, waits for both and compares. Frees the trial. */
void gemmux_trial_end(gemmux_trial *trial, bool has_run);

#endif
