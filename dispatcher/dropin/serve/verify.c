#include "dispatcher/dropin/serve/verify.h"

#include "core/device/driver.h"
#include "core/problem/overlap.h"
#include "dispatcher/dropin/serve/difference.h"
#include "dispatcher/dropin/serve/findings.h"

#include <stdlib.h>
#include <string.h>

/* The copy is aligned as the output is up to this, so that the real library chooses as it would have. */
enum { KEPT_ALIGN = 256 };

struct gemmux_trial {
    const gemmux_dropin_call *call;
    gemmux_memo *memo;
    bool on_gpu;
    gemmux_span span; /* of D */
    size_t size;
    void *memory;
    char *copy; /* of the span's bytes */
};

static bool is_capturing(void *stream)
{
    int capture = 0;
    uint64_t id = 0;
    void *graph = NULL;
    return gemmux_driver_start() != GEMMUX_OK ||
           gemmux_cuda.stream_capture(stream, &capture, &id, &graph, NULL, NULL) != GEMMUX_CU_SUCCESS || capture != 0;
}

static const char *obstacle_to(const gemmux_dropin_call *call)
{
    if (!call->pass_on)
        return "there is no real library";
    if (call->shape.d.flags & GEMMUX_POINTER_ARRAY)
        return "the output is behind an array of pointers";
    if (call->device == GEMMUX_DEVICE_CUDA && is_capturing(call->args.stream))
        return "the stream was being captured";
    return NULL;
}

static char *output_of(const gemmux_trial *trial)
{
    return (char *)trial->call->args.d + trial->span.first;
}

static bool copy(const gemmux_trial *trial, void *to, const void *from)
{
    if (trial->on_gpu)
        return gemmux_cuda.copy(to, from, trial->size, trial->call->args.stream) == GEMMUX_CU_SUCCESS;
    memcpy(to, from, trial->size);
    return true;
}

static bool copy_output(gemmux_trial *trial)
{
    if (!trial->on_gpu)
        trial->memory = malloc(trial->size + KEPT_ALIGN);
    else if (gemmux_cuda.allocate(&trial->memory, trial->size + KEPT_ALIGN) != GEMMUX_CU_SUCCESS)
        trial->memory = NULL;
    if (!trial->memory)
        return false;
    trial->copy = (char *)trial->memory + ((uintptr_t)output_of(trial) - (uintptr_t)trial->memory) % KEPT_ALIGN;
    return copy(trial, trial->copy, output_of(trial));
}

static const char *compare(const gemmux_trial *trial, const char *ours, const char *theirs)
{
    const gemmux_problem *problem = &trial->memo->problem;
    gemmux_findings_add(problem, trial->call->routine,
                        gemmux_difference(problem, ours - trial->span.first, theirs - trial->span.first));
    return NULL;
}

/* Returns why not, or NULL. */
static const char *run_and_compare(const gemmux_trial *trial)
{
    const gemmux_dropin_call *call = trial->call;
    if (!trial->copy)
        return "there was no memory for a copy of the output";
    if (call->pass_on(call->original, trial->copy - trial->span.first) != 0)
        return "the real library refused the call";
    if (!trial->on_gpu)
        return compare(trial, output_of(trial), trial->copy);

    char *ours = malloc(trial->size), *theirs = malloc(trial->size);
    const bool fetched = ours && theirs && copy(trial, ours, output_of(trial)) && copy(trial, theirs, trial->copy);
    const bool finished = gemmux_driver_wait(call->args.stream) == GEMMUX_OK;
    const char *obstacle = fetched && finished ? compare(trial, ours, theirs) : "the results could not be fetched";
    free(ours);
    free(theirs);
    return obstacle;
}

/* Another thread may be capturing, which allocations and waits would otherwise spoil. */
static int relax(const gemmux_trial *trial)
{
    return trial->on_gpu ? gemmux_capture_relax() : 0;
}

static void restore(const gemmux_trial *trial, int mode)
{
    if (trial->on_gpu)
        gemmux_capture_restore(mode);
}

gemmux_trial *gemmux_trial_begin(const gemmux_dropin_call *call, gemmux_memo *memo)
{
    memo->is_verified = gemmux_findings_cover(&memo->problem);
    if (memo->is_verified || !call->args.d)
        return NULL;
    const char *obstacle = obstacle_to(call);
    gemmux_trial *trial = obstacle ? NULL : malloc(sizeof *trial);
    if (!trial) {
        gemmux_findings_skip(&memo->problem, obstacle ? obstacle : "memory ran out");
        return NULL;
    }
    const gemmux_span span = gemmux_tensor_span(&memo->problem, GEMMUX_D);
    *trial =
        (gemmux_trial){ call, memo, call->device == GEMMUX_DEVICE_CUDA, span, .size = (size_t)(span.end - span.first) };
    const int mode = relax(trial);
    if (!copy_output(trial))
        trial->copy = NULL;
    restore(trial, mode);
    return trial;
}

void gemmux_trial_end(gemmux_trial *trial, bool has_run)
{
    const int mode = relax(trial);
    const char *obstacle = has_run ? run_and_compare(trial) : NULL;
    if (obstacle)
        gemmux_findings_skip(&trial->memo->problem, obstacle);
    trial->memo->is_verified = has_run;
    if (!trial->on_gpu)
        free(trial->memory);
    else if (trial->memory)
        gemmux_cuda.release(trial->memory);
    restore(trial, mode);
    free(trial);
}
