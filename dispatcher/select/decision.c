#include "dispatcher/select/decision.h"

#include "core/base/error.h"
#include "core/device/device.h"
#include "core/problem/problem.h"
#include "core/text/text.h"
#include "dispatcher/api/context.h"

#include <inttypes.h>
#include <stdlib.h>

gemmux_status gemmux_decision_device(const gemmux_context *ctx, const gemmux_gpu *gpu, gemmux_device *device)
{
    if (gpu)
        return gemmux_device_of_gpu(gpu->index, device);
    gemmux_device_of_cpu(ctx->threads, device);
    return GEMMUX_OK;
}

gemmux_status gemmux_decision_sketch(const gemmux_chooser *chooser, const gemmux_request *request,
                                     const gemmux_observer *observer, gemmux_decision *decision)
{
    gemmux_footprint footprint;
    gemmux_choice choice = { 0 };
    gemmux_status status = gemmux_footprint_measure(request->problem, &footprint);
    if (status == GEMMUX_OK)
        status = gemmux_choose(chooser, request, observer, &choice);
    *decision = (gemmux_decision){ choice.rule, NULL };
    if (status == GEMMUX_OK && choice.route.kernel)
        status = gemmux_executor_create(request, &choice.route, &footprint, &decision->executor);
    return status;
}

static void log_decision(const gemmux_decision *decision)
{
    const gemmux_executor *executor = decision->executor;
    char line[1024], action[128];
    gemmux_problem_format(&executor->problem, line, sizeof line);
    gemmux_append(line, sizeof line, ": rule \"%s\", kernel %s", decision->rule, executor->route.kernel->info.name);
    for (int step = 0; step < GEMMUX_STEPS && !executor->direct; step++) {
        int64_t runs = 0;
        double microseconds = 0;
        if (gemmux_executor_describe(executor, step, action, sizeof action, &runs, &microseconds))
            gemmux_append(line, sizeof line, "; %s", action);
        if (runs > 1)
            gemmux_append(line, sizeof line, " (%" PRId64 " times)", runs);
    }
    if (executor->workspace_size != 0)
        gemmux_append(line, sizeof line, "; %" PRIu64 " bytes of workspace", executor->workspace_size);
    gemmux_log("%s", line);
}

/* Loading a kernel allocates, and the first call may well come while a graph is being captured. */
static gemmux_status prepare(gemmux_executor *executor, const gemmux_device *device)
{
    if (device->kind != GEMMUX_DEVICE_CUDA)
        return gemmux_executor_prepare(executor, device);
    const int mode = gemmux_capture_relax();
    const gemmux_status status = gemmux_executor_prepare(executor, device);
    gemmux_capture_restore(mode);
    return status;
}

gemmux_status gemmux_decision_make(const gemmux_chooser *chooser, const gemmux_request *request,
                                   gemmux_decision *decision)
{
    gemmux_status status = gemmux_decision_sketch(chooser, request, NULL, decision);
    if (status == GEMMUX_OK && decision->executor)
        status = prepare(decision->executor, request->device);
    if (status == GEMMUX_OK && decision->executor)
        decision->executor->counter = gemmux_forced_counter(chooser, request);
    if (status != GEMMUX_OK)
        gemmux_decision_clear(decision);
    else if (decision->executor && gemmux_log_enabled())
        log_decision(decision);
    return status;
}

void gemmux_decision_clear(gemmux_decision *decision)
{
    gemmux_executor_destroy(decision->executor);
    free(decision->rule);
    *decision = (gemmux_decision){ 0 };
}
