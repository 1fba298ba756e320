/* One-shot calls, which find their own device, plan and workspace. */
#ifndef GEMMUX_DISPATCHER_CALL_H
#define GEMMUX_DISPATCHER_CALL_H

#include "core/args.h"

#include <gemmux/plan.h>

/* Both structs have this release's size, and are changed. The problem names no device, and its beta and alignments are
 * those of the arguments. */
gemmux_status gemmux_call(gemmux_context *ctx, gemmux_problem *problem, gemmux_args *args);

/* Whether D is empty, or is to stay as it is, down to the bits of its NaNs. */
bool gemmux_call_changes_nothing(const gemmux_problem *problem, const gemmux_args *args);

#endif
