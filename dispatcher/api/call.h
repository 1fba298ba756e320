/* One-shot calls, which find their own device, plan and workspace. */
#ifndef GEMMUX_DISPATCHER_API_CALL_H
#define GEMMUX_DISPATCHER_API_CALL_H

#include "core/problem/args.h"
#include "dispatcher/api/call_cache.h"
#include "dispatcher/api/context.h"

/* Both structs have this release's size, and are changed. The problem names no device, and its beta and alignments are
 * those of the arguments. */
gemmux_status gemmux_call(gemmux_context *ctx, gemmux_problem *problem, gemmux_args *args);

/* What a drop-in asks of one call. */
typedef struct gemmux_call_options {
    int32_t processors; /* threads or multiprocessors, in place of the context's; 0 for those */
    bool only_offload;  /* a call that would stay on the CPU fails with GEMMUX_ERROR_DECLINED, and no message */
} gemmux_call_options;

/* The rest of such a call, for a canonical problem whose scalars have been checked. The arguments are still the
 * caller's, and of the problem only the device is changed. */
gemmux_status gemmux_call_canonical(gemmux_context *ctx, gemmux_call_options options, gemmux_problem *problem,
                                    bool transposed, gemmux_args *args);

/* The same for a problem in the call cache, which remembers its plan. */
gemmux_status gemmux_call_resolved(gemmux_context *ctx, gemmux_call_options options, gemmux_resolved_call *resolved,
                                   gemmux_args *args);

/* Runs, or only estimates, a part of a larger call in `gpu`, the current CUDA context. The problem is valid and not
 * empty, and is made canonical. A part that comes with a workspace keeps within it, and takes no lease. */
gemmux_status gemmux_call_part(gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_problem *problem, gemmux_args *args);
gemmux_status gemmux_call_part_estimate(gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_problem *problem,
                                        gemmux_offer *offer);

/* Whether D is empty, or is to stay as it is, down to the bits of its NaNs. */
bool gemmux_call_changes_nothing(const gemmux_problem *problem, const gemmux_args *args);

/* An alpha of zero leaves the problem that a k of zero does, in which A and B are not read. */
static inline void gemmux_call_drop_product(gemmux_problem *problem, const gemmux_args *args)
{
    if (problem->beta != GEMMUX_BETA_ON_DEVICE && gemmux_scalar_is(args->alpha, 0))
        problem->k = 0;
}

#endif
