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
                                     const gemmux_witness *witness, gemmux_decision *decision)
{
    gemmux_footprint footprint;
    gemmux_choice choice = { 0 };
    gemmux_status status = gemmux_footprint_measure(request->problem, &footprint);
    if (status == GEMMUX_OK)
        status = gemmux_choose(chooser, request, witness, &choice);
    *decision = (gemmux_decision){ choice.rule, NULL };
    if (status == GEMMUX_OK && choice.route.kernel)
        status = gemmux_schedule_create(request, &choice.route, &footprint, &decision->schedule);
    return status;
}

static void log_decision(const gemmux_decision *decision)
{
    const gemmux_schedule *schedule = decision->schedule;
    char line[1024], action[128];
    gemmux_problem_format(&schedule->problem, line, sizeof line);
    gemmux_append(line, sizeof line, ": rule \"%s\", kernel %s", decision->rule, schedule->route.kernel->info.name);
    for (int step = 0; step < GEMMUX_STEPS && !schedule->direct; step++) {
        int64_t runs = 0;
        double microseconds = 0;
        if (gemmux_schedule_describe(schedule, step, action, sizeof action, &runs, &microseconds))
            gemmux_append(line, sizeof line, "; %s", action);
        if (runs > 1)
            gemmux_append(line, sizeof line, " (%" PRId64 " times)", runs);
    }
    if (schedule->workspace_size != 0)
        gemmux_append(line, sizeof line, "; %" PRIu64 " bytes of workspace", schedule->workspace_size);
    gemmux_log("%s", line);
}

/* Loading a kernel allocates, and the first call may well come while a graph is being captured. */
static gemmux_status prepare(gemmux_schedule *schedule, const gemmux_device *device)
{
    if (device->kind != GEMMUX_DEVICE_CUDA)
        return gemmux_schedule_prepare(schedule, device);
    const int mode = gemmux_capture_relax();
    const gemmux_status status = gemmux_schedule_prepare(schedule, device);
    gemmux_capture_restore(mode);
    return status;
}

gemmux_status gemmux_decision_make(const gemmux_chooser *chooser, const gemmux_request *request,
                                   gemmux_decision *decision)
{
    gemmux_status status = gemmux_decision_sketch(chooser, request, NULL, decision);
    if (status == GEMMUX_OK && decision->schedule)
        status = prepare(decision->schedule, request->device);
    if (status == GEMMUX_OK && decision->schedule)
        decision->schedule->tally = gemmux_account_tally(chooser, request);
    if (status != GEMMUX_OK)
        gemmux_decision_clear(decision);
    else if (decision->schedule && gemmux_log_enabled())
        log_decision(decision);
    return status;
}

void gemmux_decision_clear(gemmux_decision *decision)
{
    gemmux_schedule_destroy(decision->schedule);
    free(decision->rule);
    *decision = (gemmux_decision){ 0 };
}
