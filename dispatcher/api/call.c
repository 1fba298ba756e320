#include "dispatcher/api/call.h"

#include "core/base/error.h"
#include "core/problem/problem.h"
#include "dispatcher/api/locate.h"
#include "dispatcher/select/plan_cache.h"

#include <inttypes.h>

bool gemmux_call_changes_nothing(const gemmux_problem *problem, const gemmux_args *args)
{
    return gemmux_problem_is_empty(problem) ||
           (problem->beta == GEMMUX_BETA_NONZERO && (problem->k == 0 || gemmux_scalar_is(args->alpha, 0)) &&
            gemmux_scalar_is(args->beta, 1) && problem->c.type == GEMMUX_NO_TYPE &&
            problem->bias.type == GEMMUX_NO_TYPE && problem->activation == GEMMUX_NO_ACTIVATION);
}

/* A call in canonical terms. */
typedef struct call {
    gemmux_context *ctx;
    const gemmux_gpu *gpu; /* NULL on the CPU */
    const gemmux_problem *problem;
    bool transposed;
    gemmux_args *args;
    gemmux_call_options options;
} call;

static gemmux_status select_and_cache(const call *made, const gemmux_cache_key *key, const gemmux_executor **cached)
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
static const gemmux_executor *find_executor(const call *made, uint64_t workspace_limit, gemmux_status *status)
{
    const gemmux_cache_key key = { made->ctx->generation, made->gpu ? made->gpu->id : 0, workspace_limit,
                                   made->options.processors, gemmux_registry_get() };
    const gemmux_executor *executor = gemmux_cache_find(&key, made->problem);
    *status = executor ? GEMMUX_OK : select_and_cache(made, &key, &executor);
    return executor;
}

static gemmux_status run_without_workspace(const call *made, uint64_t wanted)
{
    gemmux_status status;
    const gemmux_executor *executor = find_executor(made, 0, &status);
    if (!executor)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for %" PRIu64 " bytes of workspace, and without any, %s",
                           wanted, gemmux_last_error());
    gemmux_log("out of memory for %" PRIu64 " bytes of workspace: falling back on %s, whose last bits may differ",
               wanted, executor->route.kernel->info.name);
    return gemmux_executor_run(executor, made->args);
}

static gemmux_status run(const call *made)
{
    gemmux_args *args = made->args;
    gemmux_status status;
    const gemmux_executor *executor = find_executor(made, made->ctx->workspace_limit, &status);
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
        if (!(executor = find_executor(made, made->ctx->workspace_limit, &status)))
            return status;
    }
    /* Of one-shot calls, only those of a drop-in may come with a workspace. */
    if (executor->workspace_size <= args->workspace_size)
        return gemmux_executor_run(executor, args);

    gemmux_lease lease;
    status = gemmux_pool_lease(&made->ctx->pool, made->gpu, args->stream, executor->workspace_size, &lease);
    /* A caller's own fallback would not keep the order of summation. */
    if (status == GEMMUX_ERROR_MEMORY &&
        (!made->ctx->caller_has_fallback || (made->problem->flags & GEMMUX_BATCH_INVARIANT)))
        return run_without_workspace(made, executor->workspace_size);
    if (status != GEMMUX_OK)
        return status;
    args->workspace = lease.memory;
    args->workspace_size = executor->workspace_size;
    status = gemmux_executor_run(executor, args);
    const gemmux_status ended = lease.end(lease.slot, args->stream);
    return status != GEMMUX_OK ? status : ended;
}

static gemmux_status run_on_gpu(call made, gemmux_location pointers)
{
    gemmux_gpu gpu;
    gemmux_status status;
    TRY(gemmux_gpu_enter(pointers.place >= 0 ? pointers.place : 0, &gpu));
    made.gpu = &gpu;
    if (pointers.place >= 0 && pointers.place != gpu.index)
        status = REFUSE("%s is on GPU %d, but the current CUDA context is on GPU %d", pointers.name, pointers.place,
                        gpu.index);
    else
        status = run(&made);
    gemmux_gpu_leave(&gpu);
    return status;
}

gemmux_status gemmux_call_canonical(gemmux_context *ctx, gemmux_call_options options, gemmux_problem *problem,
                                    bool transposed, gemmux_args *args)
{
    gemmux_location pointers = { NULL, GEMMUX_ON_HOST };
    if (transposed)
        gemmux_args_transpose(args);
    ctx = gemmux_context_or_default(ctx);
    problem->device = ctx->device;
    if (problem->device == GEMMUX_DEVICE_AUTO) {
        TRY(gemmux_locate(problem, transposed, args, &pointers));
        problem->device = pointers.place == GEMMUX_ON_HOST ? GEMMUX_DEVICE_CPU : GEMMUX_DEVICE_CUDA;
    }
    const call made = { ctx, NULL, problem, transposed, args, options };
    return problem->device == GEMMUX_DEVICE_CUDA ? run_on_gpu(made, pointers) : run(&made);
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
    return run(&(call){ .ctx = ctx, .gpu = gpu, .problem = problem, .transposed = transposed, .args = args });
}

gemmux_status gemmux_call_part_estimate(gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_problem *problem,
                                        double *microseconds)
{
    gemmux_status status;
    gemmux_problem_canonicalize(problem);
    const call made = { .ctx = ctx, .gpu = gpu, .problem = problem };
    const gemmux_executor *executor = find_executor(&made, ctx->workspace_limit, &status);
    *microseconds = executor ? executor->route.microseconds : 0;
    return status;
}
