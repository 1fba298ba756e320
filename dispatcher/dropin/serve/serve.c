/* Runs a call that a drop-in has caught, or passes it on to the real library. */
#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/base/sized.h"
#include "dispatcher/adapter/executor.h"
#include "dispatcher/api/call.h"
#include "dispatcher/api/context.h"
#include "dispatcher/dropin/serve/call_key.h"
#include "dispatcher/dropin/serve/run.h"
#include "dispatcher/dropin/serve/settings.h"
#include "dispatcher/dropin/serve/verify.h"
#include "dispatcher/trace/trace.h"

#include <errno.h>
#include <string.h>

static const gemmux_dropin_result done = { GEMMUX_OK, 0 };

/* Whether the message with this hash is new. It replaces another only once the table is nearly full. */
static bool is_news(uint64_t hash)
{
    enum { SLOTS = 1024, PROBES = 32 };
    static _Atomic uint64_t said[SLOTS];
    const uint64_t first = gemmux_hash(&(int64_t){ (int64_t)hash }, 1);
    for (uint64_t slot = first; slot < first + PROBES; slot++) {
        uint64_t held = said[slot % SLOTS];
        if (held == 0 && atomic_compare_exchange_strong(&said[slot % SLOTS], &held, hash))
            return true;
        if (held == hash)
            return false;
    }
    return atomic_exchange(&said[first % SLOTS], hash) != hash;
}

static uint64_t hash_of_text(const char *routine, const char *text)
{
    uint64_t hash = (uintptr_t)routine;
    while (*text)
        hash = hash * 131 + (unsigned char)*text++;
    return hash;
}

static gemmux_dropin_result fail(const gemmux_dropin_call *call, gemmux_status status, const char *cause)
{
    if (is_news(~hash_of_text(call->routine, cause)))
        gemmux_warn("%s fails%s: %s", call->routine,
                    gemmux_dropin_settings_get()->flags ? " under GEMMUX_BATCH_INVARIANT" : "", cause);
    return (gemmux_dropin_result){ status, 0 };
}

static gemmux_dropin_result pass_on(const gemmux_dropin_call *call)
{
    return (gemmux_dropin_result){ GEMMUX_OK, call->pass_on(call->original, NULL) };
}

/* The real library promises no order of summation. Batch invariance is a promise about GEMM, so it fails no other
 * routine. */
static bool may_pass_on(const gemmux_dropin_call *call)
{
    return call->pass_on && (call->level3 || !(gemmux_dropin_settings_get()->flags & GEMMUX_BATCH_INVARIANT));
}

static gemmux_dropin_result pass_on_unsupported(gemmux_dropin_call *call, const char *unsupported)
{
    call->fate = GEMMUX_FATE_NOT_UNDERSTOOD;
    if (!may_pass_on(call))
        return fail(call, GEMMUX_ERROR_UNSUPPORTED, unsupported);
    if (is_news((uintptr_t)call->routine * 8191 + (uintptr_t)unsupported))
        gemmux_log("%s is passed on: %s", call->routine, unsupported);
    gemmux_trace_remark(call->routine, unsupported);
    return pass_on(call);
}

/* `resolved` is NULL for a call that makes no problem. */
static gemmux_dropin_result pass_on_after_error(gemmux_dropin_call *call, const gemmux_resolved_call *resolved,
                                                gemmux_status status)
{
    const char *cause = gemmux_last_error();
    call->fate = resolved ? GEMMUX_FATE_DECLINED : GEMMUX_FATE_NOT_UNDERSTOOD;
    if (!may_pass_on(call))
        return fail(call, status, cause);
    if (is_news(hash_of_text(call->routine, cause)))
        gemmux_log("%s is passed on: %s", call->routine, cause);
    if (resolved)
        gemmux_trace_call(&resolved->problem, gemmux_trace_refusal(status));
    else
        gemmux_trace_remark(call->routine, "gemmux refuses its arguments");
    return pass_on(call);
}

/* Threads may move between GPUs, and rules tell GPUs apart. */
static const void *current_context(const gemmux_dropin_call *call)
{
    void *context = NULL;
    if (call->device == GEMMUX_DEVICE_CUDA && gemmux_driver_start() == GEMMUX_OK)
        gemmux_cuda.context_current(&context);
    return context;
}

static gemmux_status run_and_verify(gemmux_dropin_call *call, gemmux_resolved_call *resolved)
{
    gemmux_verification *verification = gemmux_dropin_settings_get()->verify && !resolved->is_verified
                                            ? gemmux_verification_begin(call, resolved)
                                            : NULL;
    const gemmux_status status = gemmux_dropin_run(call, resolved);
    if (verification)
        gemmux_verification_end(verification, status == GEMMUX_OK);
    return status;
}

static gemmux_dropin_result take(gemmux_dropin_call *call, gemmux_resolved_call *resolved, gemmux_nesting *nesting)
{
    nesting->has_run = false;
    gemmux_status status = gemmux_args_check_scalars(&resolved->problem, &call->args);
    if (status == GEMMUX_OK)
        status = run_and_verify(call, resolved);
    if (status == GEMMUX_OK)
        return done;
    /* The real library can start again unless we may have overwritten the C, or the B, that it needs. */
    const bool is_in_place = call->level3 && gemmux_routine_is_in_place(call->level3);
    if (nesting->has_run && status != GEMMUX_ERROR_DECLINED &&
        (resolved->problem.beta != GEMMUX_BETA_ZERO || is_in_place))
        return fail(call, status, gemmux_last_error());
    const gemmux_dropin_result result = pass_on_after_error(call, resolved, status);
    /* Addresses, free memory and whether the GPU is worth starting differ from call to call; any other cause stays. */
    if (status != GEMMUX_ERROR_ARGUMENT && status != GEMMUX_ERROR_MEMORY && !nesting->has_run &&
        !gemmux_dropin_may_offload(call)) {
        resolved->refusal = status;
        resolved->refused_in = current_context(call);
    }
    return result;
}

static gemmux_dropin_result serve(gemmux_dropin_call *call, gemmux_nesting *nesting)
{
    const gemmux_dropin_problem *problem = &call->problem;
    if (call->unsupported)
        return pass_on_unsupported(call, call->unsupported);
    if (call->is_tuned && (double)problem->m * (double)problem->n * (double)problem->k < call->least_work) {
        call->fate = GEMMUX_FATE_DECLINED;
        return pass_on(call);
    }
    /* Not knowing their alignment, we would have to pack the matrices, and be slower. */
    if ((problem->d.flags & GEMMUX_POINTER_ARRAY) && may_pass_on(call))
        return pass_on_unsupported(call, "its matrices are behind arrays of pointers");

    gemmux_resolved_call *resolved = NULL;
    const bool is_empty = problem->m == 0 || problem->n == 0 || problem->batch == 0;
    const gemmux_status status = is_empty ? GEMMUX_OK : gemmux_dropin_resolve(call, &resolved);
    if (status != GEMMUX_OK)
        return pass_on_after_error(call, NULL, status);
    if (resolved && resolved->refusal != GEMMUX_OK && resolved->refused_in == current_context(call) &&
        may_pass_on(call)) {
        call->fate = GEMMUX_FATE_DECLINED;
        gemmux_trace_call(&resolved->problem, gemmux_trace_refusal(resolved->refusal));
        return pass_on(call);
    }
    const char *unsupported = call->confirm ? call->confirm(call->original) : NULL;
    if (unsupported)
        return pass_on_unsupported(call, unsupported);
    return !resolved || gemmux_call_changes_nothing(&resolved->problem, &call->args) ? done
                                                                                     : take(call, resolved, nesting);
}

gemmux_dropin_result gemmux_private_dropin_2(gemmux_dropin_call *call)
{
    gemmux_nesting *nesting = &gemmux_thread_nesting;
    call->fate = nesting->depth > 0 ? GEMMUX_FATE_NESTED : GEMMUX_FATE_TAKEN;
    if (nesting->depth > 0)
        return call->pass_on ? pass_on(call) : fail(call, GEMMUX_ERROR_PLUGIN, "a kernel needs the real library");
    const int callers_errno = errno;
    nesting->depth++;
    if (call->is_tuned)
        call->least_work = gemmux_dropin_least_work();
    if (call->is_tuned || call->device == GEMMUX_DEVICE_CUDA)
        gemmux_trace_dropin = call->device;
    const gemmux_dropin_result result = serve(call, nesting);
    gemmux_trace_dropin = GEMMUX_DEVICE_AUTO;
    nesting->depth--;
    errno = callers_errno;
    return result;
}

gemmux_dropin_result gemmux_private_dropin_1(const void *first_call)
{
    const struct {
        const char *routine, *unsupported;
        gemmux_device_kind device;
        _Alignas(int64_t) char problem[offsetof(gemmux_dropin_problem, block_scale_a)], args[GEMMUX_FIRST_ARGS_SIZE];
        gemmux_dropin_pass_on *pass_on;
        const char *(*confirm)(const void *original);
        const void *original;
    } *first = first_call;
    _Static_assert(sizeof *first == 432, "the first release's problem and args must begin today's");
    gemmux_dropin_call call = { first->routine,
                                first->unsupported,
                                first->device,
                                .pass_on = first->pass_on,
                                .confirm = first->confirm,
                                .original = first->original };
    memcpy(&call.problem, first->problem, sizeof first->problem);
    memcpy(&call.args, first->args, sizeof first->args);
    call.args.struct_size = sizeof call.args;
    return gemmux_private_dropin_2(&call);
}
