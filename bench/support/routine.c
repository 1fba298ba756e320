#include "bench/support/routine.h"

#include "bench/support/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { STATE_ALIGN = 128 };

/* Returns why the kernel does not take the copy, or NULL. */
static const char *ask_copy_kernel(const gemmux_kernel *kernel, const bench_choice *choice, gemmux_query *query,
                                   gemmux_offer *offer)
{
    if (query->problem->features & ~kernel->features)
        return "it lacks a feature";
    if (!bench_params_parse(kernel, choice->params, query->params))
        return "it takes no such params";
    const char *refusal = kernel->supports(kernel, query, offer);
    return !refusal && offer->workspace_size > query->workspace_limit ? "it needs too much workspace" : refusal;
}

static gemmux_status create_copy(bench_routine *routine, const bench_choice *choice, const gemmux_problem *problem)
{
    const char *refusal = "none is loaded";
    const gemmux_kernel_info *info, *best = NULL;
    gemmux_query accepted = { 0 };

    for (int32_t i = 0; (info = gemmux_kernel_at(i)); i++) {
        const uint64_t limit = choice->workspace_limit ? choice->workspace_limit : UINT64_MAX;
        gemmux_query query = { sizeof query, problem, choice->device, .workspace_limit = limit };
        gemmux_offer offer = { .struct_size = sizeof offer };

        if (info->kernel->operation != GEMMUX_OPERATION_COPY || info->kernel->device != problem->device ||
            !bench_kernel_is_selected(info, choice->kernel))
            continue;
        refusal = ask_copy_kernel(info->kernel, choice, &query, &offer);
        if (!refusal && (!best || offer.microseconds < routine->estimate)) {
            best = info;
            accepted = query;
            routine->estimate = offer.microseconds;
            routine->workspace_size = offer.workspace_size;
        }
    }
    if (!best) {
        bench_fail("no copy kernel takes the problem: %s", refusal);
        return GEMMUX_ERROR_UNSUPPORTED;
    }

    const size_t state_size = bench_round_up(best->kernel->state_size + 1, STATE_ALIGN);
    routine->name = best->name;
    routine->copy_state = aligned_alloc(STATE_ALIGN, state_size);
    routine->copy_problem = malloc(sizeof *problem);
    if (!routine->copy_state || !routine->copy_problem) {
        bench_fail("out of host memory");
        return GEMMUX_ERROR_MEMORY;
    }
    memset(routine->copy_state, 0, state_size);
    *routine->copy_problem = *problem;
    const gemmux_status status =
        best->kernel->prepare ? best->kernel->prepare(best->kernel, &accepted, routine->copy_state) : GEMMUX_OK;
    if (bench_ok(status))
        routine->copy = best->kernel;
    return status;
}

gemmux_plan_options bench_choice_options(const bench_choice *choice)
{
    return (gemmux_plan_options){
        .struct_size = sizeof(gemmux_plan_options),
        .kernel = choice->kernel,
        .params = choice->params && *choice->params ? choice->params : NULL,
        .workspace_limit = choice->workspace_limit,
        .flags = choice->flags,
    };
}

static gemmux_status create_plan(bench_routine *routine, const bench_choice *choice, const gemmux_problem *problem)
{
    const gemmux_plan_options options = bench_choice_options(choice);
    gemmux_problem asked = *problem;
    if (choice->is_peer)
        asked.flags &= ~(uint64_t)GEMMUX_BATCH_INVARIANT;
    const gemmux_status status = gemmux_plan_create_with(choice->ctx, &asked, &options, &routine->plan);

    if (bench_ok(status)) {
        routine->name = gemmux_plan_kernel(routine->plan);
        routine->workspace_size = gemmux_plan_workspace_size(routine->plan);
        routine->estimate = gemmux_plan_estimate(routine->plan);
    }
    return status;
}

gemmux_status bench_routine_create(bench_routine *routine, const bench_choice *choice, const gemmux_problem *problem)
{
    *routine = (bench_routine){ 0 };
    const gemmux_status status = choice->operation == GEMMUX_OPERATION_COPY ? create_copy(routine, choice, problem)
                                                                            : create_plan(routine, choice, problem);
    if (status != GEMMUX_OK)
        bench_routine_destroy(routine);
    return status;
}

void bench_routine_destroy(bench_routine *routine)
{
    if (routine->copy && routine->copy->release)
        routine->copy->release(routine->copy, routine->copy_state);
    free(routine->copy_state);
    free(routine->copy_problem);
    gemmux_plan_destroy(routine->plan);
    *routine = (bench_routine){ 0 };
}

bool bench_routine_run(const bench_routine *routine, const gemmux_args *args)
{
    if (routine->copy)
        return bench_ok(routine->copy->run(routine->copy, routine->copy_problem, routine->copy_state, args));
    return bench_ok(gemmux_plan_run(routine->plan, args));
}
