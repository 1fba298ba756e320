#include "dispatcher/dropin/serve/verify.h"

#include "core/device/driver.h"
#include "core/problem/overlap.h"
#include "dispatcher/dropin/serve/difference.h"
#include "dispatcher/dropin/serve/findings.h"

#include <math.h>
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

static bool copy(const gemmux_verification *verification, void *to, const void *from, size_t size)
{
    if (verification->on_gpu)
        return gemmux_cuda.copy(to, from, size, verification->call->args.stream) == GEMMUX_CU_SUCCESS;
    memcpy(to, from, size);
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
    return copy(verification, verification->copy, output_of(verification), verification->size);
}

/* Of the canonical D. The other triangle may hold anything. */
static gemmux_fill written_part(const gemmux_verification *verification)
{
    const gemmux_routine_call *given = verification->call->level3;
    if (!given || GEMMUX_ROUTINE_HAS(given, side))
        return GEMMUX_FILL_FULL;
    return (given->uplo == GEMMUX_LOWER) != verification->resolved->transposed ? GEMMUX_FILL_LOWER : GEMMUX_FILL_UPPER;
}

static double difference_in(const gemmux_verification *verification, int tensor, const char *ours, const char *theirs)
{
    const gemmux_problem *problem = &verification->resolved->problem;
    const int64_t first = gemmux_tensor_span(problem, tensor).first;
    return gemmux_difference(problem, tensor, written_part(verification), ours - first, theirs - first);
}

/* Returns why not, or NULL. */
static const char *run_real_library(const gemmux_verification *verification)
{
    const gemmux_dropin_call *call = verification->call;
    return call->pass_on(call->original, verification->copy - verification->span.first) != 0
               ? "the real library refused the call"
               : NULL;
}

/* BLAS has no output but D. */
static const char *compare_on_host(const gemmux_verification *verification, double *difference)
{
    const char *why_not = run_real_library(verification);
    if (!why_not)
        *difference = difference_in(verification, GEMMUX_D, output_of(verification), verification->copy);
    return why_not;
}

/* An output on the GPU, and both results of it on the host. */
typedef struct fetched_output {
    int tensor;
    char *address;
    size_t size;
    char *ours, *theirs;
} fetched_output;

/* Only the elements, since another stream may own the gaps between them. These outputs have no batch. */
static bool put_back(const gemmux_verification *verification, const fetched_output *output)
{
    const gemmux_problem *problem = &verification->resolved->problem;
    const gemmux_output_layout layout = gemmux_output_layout_of(problem, output->tensor);
    const int64_t unit = gemmux_batch_unit(problem, output->tensor), run = layout.row_stride == 1 ? layout.rows : 1;
    for (int64_t column = 0; column < layout.cols; column++)
        for (int64_t row = 0; row < layout.rows; row += run) {
            const int64_t at = (column * layout.col_stride + row * layout.row_stride) * unit;
            if (!copy(verification, output->address + at, output->ours + at, (size_t)(run * unit)))
                return false;
        }
    return true;
}

static bool fetch_ours(const gemmux_verification *verification, int tensor, fetched_output *output)
{
    const gemmux_span span = gemmux_tensor_span(&verification->resolved->problem, tensor);
    const size_t size = (size_t)(span.end - span.first);
    *output = (fetched_output){ tensor, gemmux_planes_of(&verification->call->args, tensor).real + span.first, size,
                                malloc(size), malloc(size) };
    return output->ours && output->theirs && copy(verification, output->ours, output->address, size);
}

/* Only D has a stand-in. The real library finds the other outputs in the caller's descriptor, and overwrites ours. */
static bool fetch_theirs(const gemmux_verification *verification, const fetched_output *output)
{
    if (output->tensor == GEMMUX_D)
        return copy(verification, output->theirs, verification->copy, output->size);
    return copy(verification, output->theirs, output->address, output->size) && put_back(verification, output);
}

static const char *compare_on_gpu(const gemmux_verification *verification, double *difference)
{
    const gemmux_problem *problem = &verification->resolved->problem;
    fetched_output outputs[GEMMUX_TENSORS], *end = outputs;
    bool fetched = true;
    for (int tensor = 0; tensor < GEMMUX_TENSORS && fetched; tensor++)
        if (gemmux_is_used(problem, tensor) && gemmux_is_written(problem, tensor))
            fetched = fetch_ours(verification, tensor, end++);

    const char *why_not = fetched ? run_real_library(verification) : NULL;
    for (const fetched_output *each = outputs; each < end && fetched; each++)
        fetched = fetch_theirs(verification, each);
    if (gemmux_driver_wait(verification->call->args.stream) != GEMMUX_OK || !fetched)
        why_not = "the results could not be fetched";

    for (const fetched_output *each = outputs; each < end; each++) {
        if (!why_not)
            *difference = fmax(*difference, difference_in(verification, each->tensor, each->ours, each->theirs));
        free(each->ours);
        free(each->theirs);
    }
    return why_not;
}

static void run_and_compare(const gemmux_verification *verification)
{
    const gemmux_problem *problem = &verification->resolved->problem;
    const int form = gemmux_dropin_form(verification->call);
    double difference = 0;
    const char *why_not = !verification->copy    ? "there was no memory for a copy of the output"
                          : verification->on_gpu ? compare_on_gpu(verification, &difference)
                                                 : compare_on_host(verification, &difference);
    if (why_not)
        gemmux_findings_skip(problem, form, why_not);
    else
        gemmux_findings_add(problem, form, verification->call->routine, difference);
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
    if (has_run)
        run_and_compare(verification);
    verification->resolved->is_verified = has_run;
    if (!verification->on_gpu)
        free(verification->memory);
    else if (verification->memory)
        gemmux_cuda.release(verification->memory);
    restore(verification, mode);
    free(verification);
}
