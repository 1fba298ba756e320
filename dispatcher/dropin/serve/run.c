#include "dispatcher/dropin/serve/run.h"

#include "core/base/error.h"
#include "core/device/threads.h"
#include "dispatcher/dropin/serve/asked.h"
#include "dispatcher/dropin/serve/settings.h"
#include "dispatcher/level3/call.h"

#include <math.h>

/* Of the calls that offload has taken from a tuned BLAS. */
static _Atomic double least_offloaded_intensity = INFINITY;

/* Multiply-adds for each element that crosses the bus. */
static double intensity(double m, double n, double k)
{
    return m * n * k / (m * n + m * k + k * n);
}

/* trmm and trsm overwrite B before they reach their largest product, and so cannot leave the verdict to that. They go
 * by the verdicts on earlier calls. */
static bool is_like_an_offloaded_call(const gemmux_dropin_problem *gemm)
{
    const double half = (double)gemm->k / 2, columns = (double)(gemm->m + gemm->n - gemm->k);
    return intensity(half, columns, half) >= least_offloaded_intensity;
}

static gemmux_status run_steps(gemmux_context *ctx, gemmux_call_options options, const gemmux_dropin_call *call,
                               const gemmux_problem *gemm)
{
    return gemmux_level3_call(ctx, (gemmux_level3_options){ options, gemm->math, gemm->flags }, call->level3,
                              call->args.stream);
}

/* The rules decline a routine if they decline the GEMM that stands for it. */
static gemmux_status run_level3(gemmux_context *ctx, gemmux_call_options options, const gemmux_dropin_call *call,
                                gemmux_resolved_call *resolved)
{
    if (call->device == GEMMUX_DEVICE_CUDA) {
        TRY(gemmux_dropin_check_asked(ctx, &resolved->problem));
        return run_steps(ctx, options, call, &resolved->problem);
    }
    if (options.only_offload && gemmux_routine_is_in_place(call->level3)) {
        if (!is_like_an_offloaded_call(&call->problem))
            return GEMMUX_ERROR_DECLINED;
        options.only_offload = false;
    }
    TRY(gemmux_call_part_estimate(ctx, NULL, &resolved->problem, &(gemmux_offer){ 0 }));
    gemmux_context *for_steps = gemmux_dropin_context(GEMMUX_PEER_REFERENCE_BLAS); /* without blas.json */
    return for_steps ? run_steps(for_steps, options, call, &resolved->problem)
                     : gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a context");
}

static gemmux_status run_in(gemmux_dropin_peer peer, gemmux_call_options options, const gemmux_dropin_call *call,
                            gemmux_resolved_call *resolved)
{
    gemmux_context *ctx = gemmux_dropin_context(peer);
    gemmux_args args = call->args;
    if (!ctx)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a context");
    if (!call->pass_on && !ctx->never_declines)
        ctx->never_declines = true;
    return call->level3 ? run_level3(ctx, options, call, resolved)
                        : gemmux_call_resolved(ctx, options, resolved, &args);
}

bool gemmux_dropin_may_offload(const gemmux_dropin_call *call)
{
    return call->is_tuned && gemmux_dropin_settings_get()->offload;
}

static gemmux_status offload(int32_t threads, const gemmux_dropin_call *call, gemmux_resolved_call *resolved)
{
    const gemmux_dropin_problem *gemm = &call->problem;
    TRY(run_in(GEMMUX_PEER_REFERENCE_BLAS, (gemmux_call_options){ threads, .only_offload = true }, call, resolved));
    least_offloaded_intensity =
        fmin(least_offloaded_intensity, intensity((double)gemm->m, (double)gemm->n, (double)gemm->k));
    return GEMMUX_OK;
}

gemmux_status gemmux_dropin_run(const gemmux_dropin_call *call, gemmux_resolved_call *resolved)
{
    if (call->device == GEMMUX_DEVICE_CUDA)
        return run_in(call->level3 ? GEMMUX_PEER_CUBLAS_LEVEL3 : GEMMUX_PEER_CUBLAS,
                      (gemmux_call_options){ .processors = call->processors }, call, resolved);
    const int32_t threads = call->pass_on ? gemmux_threads_in_place_of(call->processors) : 0;
    const gemmux_status offloaded =
        gemmux_dropin_may_offload(call) ? offload(threads, call, resolved) : GEMMUX_ERROR_DECLINED;
    if (offloaded != GEMMUX_ERROR_DECLINED)
        return offloaded;
    return run_in(call->is_tuned ? GEMMUX_PEER_TUNED_BLAS : GEMMUX_PEER_REFERENCE_BLAS,
                  (gemmux_call_options){ .processors = threads }, call, resolved);
}
