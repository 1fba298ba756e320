#include "dispatcher/dropin/serve/verify.h"

#include "core/device/driver.h"
#include "core/problem/overlap.h"
#include "dispatcher/dropin/serve/difference.h"
#include "dispatcher/dropin/serve/findings.h"

#include <stdlib.h>
#include <string.h>

/* The copy is aligned as the output is up to this, so that the real library chooses as it would have. */
enum { KEPT_ALIGN = 256 };

struct gemmux_verification {
    const gemmux_dropin_call *call;
    gemmux_resolved_call *resolved;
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

static const char *why_unverifiable(const gemmux_dropin_call *call)
{
    if (!call->pass_on)
        return "there is no real library";
    if (call->problem.d.flags & GEMMUX_POINTER_ARRAY)
        return "the output is behind an array of pointers";
    if (call->device == GEMMUX_DEVICE_CUDA && is_capturing(call->args.stream))
        return "the stream was being captured";
    return NULL;
}

static char *output_of(const gemmux_verification *verification)
{
    return (char *)verification->call->args.d + verification->span.first;
}

static bool copy(const gemmux_verification *verification, void *to, const void *from)
{
    if (verification->on_gpu)
        return gemmux_cuda.copy(to, from, verification->size, verification->call->args.stream) == GEMMUX_CU_SUCCESS;
    memcpy(to, from, verification->size);
    return true;
}

static bool copy_output(gemmux_verification *verification)
{
    if (!verification->on_gpu)
        verification->memory = malloc(verification->size + KEPT_ALIGN);
    else if (gemmux_cuda.allocate(&verification->memory, verification->size + KEPT_ALIGN) != GEMMUX_CU_SUCCESS)
        verification->memory = NULL;
    if (!verification->memory)
        return false;
    verification->copy = (char *)verification->memory +
                         ((uintptr_t)output_of(verification) - (uintptr_t)verification->memory) % KEPT_ALIGN;
    return copy(verification, verification->copy, output_of(verification));
}

/* Of the canonical D. The other triangle may hold anything. */
static gemmux_fill written_part(const gemmux_verification *verification)
{
    const gemmux_routine_call *given = verification->call->level3;
    if (!given || GEMMUX_ROUTINE_HAS(given, side))
        return GEMMUX_FILL_FULL;
    return (given->uplo == GEMMUX_LOWER) != verification->resolved->transposed ? GEMMUX_FILL_LOWER : GEMMUX_FILL_UPPER;
}

static const char *compare(const gemmux_verification *verification, const char *ours, const char *theirs)
{
    const gemmux_problem *problem = &verification->resolved->problem;
    gemmux_findings_add(problem, gemmux_dropin_form(verification->call), verification->call->routine,
                        gemmux_difference(problem, written_part(verification), ours - verification->span.first,
                                          theirs - verification->span.first));
    return NULL;
}

/* Returns why not, or NULL. */
static const char *run_and_compare(const gemmux_verification *verification)
{
    const gemmux_dropin_call *call = verification->call;
    if (!verification->copy)
        return "there was no memory for a copy of the output";
    if (call->pass_on(call->original, verification->copy - verification->span.first) != 0)
        return "the real library refused the call";
    if (!verification->on_gpu)
        return compare(verification, output_of(verification), verification->copy);

    char *ours = malloc(verification->size), *theirs = malloc(verification->size);
    const bool fetched = ours && theirs && copy(verification, ours, output_of(verification)) &&
                         copy(verification, theirs, verification->copy);
    const bool finished = gemmux_driver_wait(call->args.stream) == GEMMUX_OK;
    const char *why_not =
        fetched && finished ? compare(verification, ours, theirs) : "the results could not be fetched";
    free(ours);
    free(theirs);
    return why_not;
}

/* Another thread may be capturing, which allocations and waits would otherwise spoil. */
static int relax(const gemmux_verification *verification)
{
    return verification->on_gpu ? gemmux_capture_relax() : 0;
}

static void restore(const gemmux_verification *verification, int mode)
{
    if (verification->on_gpu)
        gemmux_capture_restore(mode);
}

gemmux_verification *gemmux_verification_begin(const gemmux_dropin_call *call, gemmux_resolved_call *resolved)
{
    resolved->is_verified = gemmux_findings_cover(&resolved->problem, gemmux_dropin_form(call));
    if (resolved->is_verified || !call->args.d)
        return NULL;
    const char *why_not = why_unverifiable(call);
    gemmux_verification *verification = why_not ? NULL : malloc(sizeof *verification);
    if (!verification) {
        gemmux_findings_skip(&resolved->problem, gemmux_dropin_form(call), why_not ? why_not : "memory ran out");
        return NULL;
    }
    const gemmux_span span = gemmux_tensor_span(&resolved->problem, GEMMUX_D);
    *verification = (gemmux_verification){ call, resolved, call->device == GEMMUX_DEVICE_CUDA, span,
                                           .size = (size_t)(span.end - span.first) };
    const int mode = relax(verification);
    if (!copy_output(verification))
        verification->copy = NULL;
    restore(verification, mode);
    return verification;
}

void gemmux_verification_end(gemmux_verification *verification, bool has_run)
{
    const int mode = relax(verification);
    const char *why_not = has_run ? run_and_compare(verification) : NULL;
    if (why_not)
        gemmux_findings_skip(&verification->resolved->problem, gemmux_dropin_form(verification->call), why_not);
    verification->resolved->is_verified = has_run;
    if (!verification->on_gpu)
        free(verification->memory);
    else if (verification->memory)
        gemmux_cuda.release(verification->memory);
    restore(verification, mode);
    free(verification);
}
