#include "dispatcher/api/call.h"

#include "core/base/error.h"
#include "core/problem/problem.h"
#include "core/problem/training.h"
#include "dispatcher/api/locate.h"
#include "dispatcher/select/plan_cache.h"

#include <inttypes.h>

bool gemmux_call_changes_nothing(const gemmux_problem *problem, const gemmux_args *args)
{
    return gemmux_problem_is_empty(problem) ||
           (problem->beta == GEMMUX_BETA_NONZERO && (problem->k == 0 || gemmux_scalar_is(args->alpha, 0)) &&
            gemmux_scalar_is(args->beta, 1) && problem->c.type == GEMMUX_NO_TYPE &&
            problem->bias.type == GEMMUX_NO_TYPE && problem->activation == GEMMUX_NO_ACTIVATION &&
            !gemmux_has_training_epilogue(problem) && problem->epilogue == 0);
}

/* A call in canonical terms. */
typedef struct call {
    gemmux_context *ctx;
    const gemmux_gpu *gpu; /* NULL on the CPU */
    const gemmux_problem *problem;
    bool transposed;
    gemmux_args *args;
    gemmux_call_options options;
    gemmux_cache_hint *hint; /* may be NULL */
} call;

static __attribute__((noinline)) gemmux_status select_and_cache(const call *made, const gemmux_cache_key *key,
                                                                gemmux_executor **cached)
{
    gemmux_device device;
    gemmux_executor *executor = NULL;
    const gemmux_request request = { made->problem,
                                     &device,
                                     key->registry,
                                     key->workspace_limit,
                                     .sources = &made->ctx->sources,
                                     .never_declines = made->ctx->never_declines };
    gemmux_status status = gemmux_context_device(made->ctx, made->gpu, made->options.processors, &device);
    if (status == GEMMUX_OK)
        status = gemmux_select_prepared(&request, &executor);
    if (!executor)
        return status == GEMMUX_OK ? gemmux_choice_refuse(&request) : status;
    *cached = gemmux_cache_add(key, executor);
    return *cached ? GEMMUX_OK : gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a plan");
}

/* NULL after a failure. */
static GEMMUX_ALWAYS_INLINE gemmux_executor *find_executor(const call *made, uint64_t workspace_limit,
                                                           gemmux_status *status)
{
    const gemmux_cache_key key = { made->ctx->generation, made->gpu ? made->gpu->id : 0, workspace_limit,
                                   made->options.processors, gemmux_registry_get() };
    gemmux_executor *executor = gemmux_cache_find(&key, made->problem, made->hint);
    *status = executor ? GEMMUX_OK : select_and_cache(made, &key, &executor);
    return executor;
}

static gemmux_status run_in_lease(const call *made, const gemmux_executor *executor, gemmux_lease *lease)
{
    gemmux_args *args = made->args;
    if (executor->workspace_size <= args->workspace_size)
        return gemmux_executor_run(executor, args);
    TRY(gemmux_pool_lease(&made->ctx->pool, made->gpu, args->stream, executor->workspace_size, lease));
    args->workspace = lease->memory;
    args->workspace_size = executor->workspace_size;
    const gemmux_status status = gemmux_executor_run(executor, args);
    const gemmux_status ended = lease->end(lease->slot, args->stream);
    return status != GEMMUX_OK ? status : ended;
}

/* Against the estimate with all the workspace. Where we pack operands, cuBLAS too has only its slow kernels. */
#define SLOWDOWN_NOT_FELT 1.1
#define SLOWDOWN_OF_PACKING_STILL_AHEAD 2.5

/* A drop-in's call may come with a workspace, which is too small for *executor. Finds the one that keeps within it, if
 * that is about as fast. */
static gemmux_status prefer_callers_workspace(const call *made, gemmux_executor **executor)
{
    const uint64_t given = made->args->workspace_size;
    const double slowest_us = SLOWDOWN_NOT_FELT * (*executor)->route.microseconds;
    gemmux_status status;
    if ((*executor)->too_small == given)
        return GEMMUX_OK;
    *executor = find_executor(made, given, &status);
    if (*executor && (*executor)->route.microseconds <= slowest_us)
        return GEMMUX_OK;
    if ((*executor = find_executor(made, gemmux_context_limit(made->ctx, made->problem), &status)))
        (*executor)->too_small = given;
    return status;
}

static __attribute__((noinline)) gemmux_status run_with_workspace(const call *made, gemmux_executor *executor)
{
    if (made->args->workspace_size != 0)
        TRY(prefer_callers_workspace(made, &executor));
    gemmux_lease lease = { 0 };
    gemmux_status status = run_in_lease(made, executor, &lease);
    if (status != GEMMUX_ERROR_MEMORY || lease.end || executor->workspace_size <= made->args->workspace_size)
        return status;

    /* A caller's own fallback would not keep the order of summation. */
    const bool must_run = !made->ctx->caller_has_fallback || (made->problem->flags & GEMMUX_BATCH_INVARIANT);
    const uint64_t wanted = executor->workspace_size, given = made->args->workspace_size;
    const double slowest_us =
        executor->route.microseconds * (executor->direct ? SLOWDOWN_NOT_FELT : SLOWDOWN_OF_PACKING_STILL_AHEAD);
    const uint64_t at_hand = lease.available > given && lease.available < wanted ? lease.available : given;
    executor = find_executor(made, at_hand, &status);
    if (!executor)
        return gemmux_fail(GEMMUX_ERROR_MEMORY,
                           "out of memory for %" PRIu64 " bytes of workspace, and with %" PRIu64 ", %s", wanted,
                           at_hand, gemmux_last_error());
    if (!must_run && executor->route.microseconds > slowest_us)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for %" PRIu64 " bytes of workspace", wanted);
    gemmux_log("out of memory for %" PRIu64 " bytes of workspace: falling back on %s, whose last bits may differ",
               wanted, executor->route.kernel->info.name);
    return run_in_lease(made, executor, &lease);
}

static gemmux_status run(const call *made)
{
    gemmux_args *args = made->args;
    gemmux_status status;
    gemmux_executor *executor = find_executor(made, gemmux_context_limit(made->ctx, made->problem), &status);
    if (!executor)
        return status;
    TRY(gemmux_args_check_tensors(made->problem, &executor->footprint, made->transposed, args));
    if (!made->gpu && args->stream)
        TRY(gemmux_driver_wait(args->stream));
    if (!made->gpu && made->ctx->offloader) {
        const int32_t threads = made->options.processors ? made->options.processors : made->ctx->threads;
        if (made->ctx->offloader->run(made->ctx, threads, made->problem, &executor->route, args, &status))
            return status;
        if (made->options.only_offload)
            return GEMMUX_ERROR_DECLINED;
        if (!(executor = find_executor(made, gemmux_context_limit(made->ctx, made->problem), &status)))
            return status;
    }
    return executor->workspace_size <= args->workspace_size ? gemmux_executor_run(executor, args)
                                                            : run_with_workspace(made, executor);
}

static gemmux_status run_on_gpu(call made, gemmux_location pointers)
{
    gemmux_gpu gpu;
    TRY(gemmux_location_enter(pointers, &gpu));
    made.gpu = &gpu;
    const gemmux_status status = run(&made);
    gemmux_gpu_leave(&gpu);
    return status;
}

static gemmux_status locate_and_run(gemmux_context *ctx, gemmux_call_options options, gemmux_problem *problem,
                                    bool transposed, gemmux_cache_hint *hint, gemmux_args *args)
{
    gemmux_location pointers = { .place = GEMMUX_ON_HOST };
    if (transposed)
        gemmux_args_transpose(args);
    ctx = gemmux_context_or_default(ctx);
    problem->device = ctx->device;
    if (problem->device == GEMMUX_DEVICE_AUTO) {
        TRY(gemmux_locate(problem, transposed, args, &pointers));
        problem->device = pointers.place == GEMMUX_ON_HOST ? GEMMUX_DEVICE_CPU : GEMMUX_DEVICE_CUDA;
    }
    const call made = { ctx, NULL, problem, transposed, args, options, hint };
    return problem->device == GEMMUX_DEVICE_CUDA ? run_on_gpu(made, pointers) : run(&made);
}

gemmux_status gemmux_call_canonical(gemmux_context *ctx, gemmux_call_options options, gemmux_problem *problem,
                                    bool transposed, gemmux_args *args)
{
    return locate_and_run(ctx, options, problem, transposed, NULL, args);
}

gemmux_status gemmux_call_resolved(gemmux_context *ctx, gemmux_call_options options, gemmux_resolved_call *resolved,
                                   gemmux_args *args)
{
    return locate_and_run(ctx, options, &resolved->problem, resolved->transposed, &resolved->plan, args);
}

gemmux_status gemmux_call(gemmux_context *ctx, gemmux_problem *problem, gemmux_args *args)
{
    TRY(gemmux_problem_check(problem));
    TRY(gemmux_args_check_scalars(problem, args));
    if (gemmux_call_changes_nothing(problem, args))
        return GEMMUX_OK;
    gemmux_call_drop_product(problem, args);
    return gemmux_call_canonical(ctx, (gemmux_call_options){ 0 }, problem, gemmux_problem_canonicalize(problem), args);
}

gemmux_status gemmux_call_part(gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_problem *problem, gemmux_args *args)
{
    const bool transposed = gemmux_problem_canonicalize(problem);
    if (transposed)
        gemmux_args_transpose(args);
    const call made = { .ctx = ctx, .gpu = gpu, .problem = problem, .transposed = transposed, .args = args };
    if (!args->workspace)
        return run(&made);
    gemmux_status status;
    const gemmux_executor *executor = find_executor(&made, args->workspace_size, &status);
    return executor ? gemmux_executor_run(executor, args) : status;
}

gemmux_status gemmux_call_part_estimate(gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_problem *problem,
                                        gemmux_offer *offer)
{
    gemmux_status status;
    gemmux_problem_canonicalize(problem);
    const call made = { .ctx = ctx, .gpu = gpu, .problem = problem };
    const gemmux_executor *executor = find_executor(&made, gemmux_context_limit(ctx, problem), &status);
    *offer = (gemmux_offer){ sizeof *offer, .microseconds = executor ? executor->route.microseconds : 0,
                             .workspace_size = executor ? executor->workspace_size : 0 };
    return status;
}
