/* The matmul on views. */
#include "core/base/error.h"
#include "core/base/sized.h"
#include "core/problem/lower.h"
#include "core/problem/problem.h"
#include "dispatcher/api/call.h"
#include "dispatcher/api/context.h"

#include <gemmux/gemmux.h>

typedef struct matmul {
    const gemmux_view *views[GEMMUX_TENSORS];
    gemmux_matmul_options options;
} matmul;

static gemmux_status refuse_reserved(const gemmux_matmul_options *options)
{
    static const gemmux_matmul_options none;
    const size_t first = offsetof(gemmux_matmul_options, fill);
    if (memcmp((const char *)options + first, (const char *)&none + first, sizeof none - first) == 0)
        return GEMMUX_OK;
    return REFUSE_WITH(GEMMUX_ERROR_UNSUPPORTED,
                       "the options set a field after `flags`, which no kernel implements yet");
}

static gemmux_status read_matmul(const gemmux_view *a, const gemmux_view *b, const gemmux_view *d,
                                 const gemmux_matmul_options *options, matmul *call)
{
    gemmux_matmul_options ours = gemmux_matmul_defaults();
    if (options)
        TRY(gemmux_sized_read("options", &ours, sizeof ours, options,
                              GEMMUX_SIZE_THROUGH(gemmux_matmul_options, flags)));
    *call = (matmul){ { a, b, ours.c, d, ours.bias, ours.scale_a, ours.scale_b }, ours };
    TRY(refuse_reserved(&ours));
    if (!a || !b || !d)
        return REFUSE("the view %s is NULL", !a ? "a" : !b ? "b" : "d");
    if (!ours.device_alpha != !ours.device_beta)
        return REFUSE("device_alpha and device_beta must be given together");
    for (int tensor = 0; tensor < GEMMUX_TENSORS; tensor++) {
        const gemmux_status status = call->views[tensor] ? gemmux_view_check(call->views[tensor]) : GEMMUX_OK;
        if (status != GEMMUX_OK)
            return gemmux_fail(status, "%s: %s", gemmux_tensors[tensor].name, gemmux_last_error());
    }
    return GEMMUX_OK;
}

static gemmux_status describe(const matmul *call, int64_t slice, int64_t *slices, gemmux_problem *problem,
                              gemmux_args *args)
{
    const gemmux_matmul_options *options = &call->options;
    *problem =
        (gemmux_problem){ sizeof *problem, .math = options->math, .flags = options->flags,
                          .activation = options->activation,
                          .beta = options->device_beta ? GEMMUX_BETA_ON_DEVICE : gemmux_beta_kind_of(options->beta) };
    *args = (gemmux_args){ sizeof *args, .alpha = options->alpha, .beta = options->beta,
                           .device_alpha = options->device_alpha, .device_beta = options->device_beta };
    return gemmux_lower(call->views, slice, slices, problem, args);
}

/* A call of several slices must find its faults before the first of them writes. */
static gemmux_status check_slice(const matmul *call, int64_t slice)
{
    gemmux_problem problem;
    gemmux_args args;
    gemmux_footprint footprint;
    int64_t slices = 0;
    TRY(describe(call, slice, &slices, &problem, &args));
    TRY(gemmux_problem_check(&problem));
    gemmux_call_drop_product(&problem, &args);
    const bool transposed = gemmux_problem_canonicalize(&problem);
    if (transposed)
        gemmux_args_transpose(&args);
    TRY(gemmux_footprint_measure(&problem, &footprint));
    return gemmux_args_check_tensors(&problem, &footprint, transposed, &args);
}

gemmux_status gemmux_matmul(gemmux_context *ctx, const gemmux_view *a, const gemmux_view *b, const gemmux_view *d,
                            const gemmux_matmul_options *options, void *stream)
{
    matmul call;
    gemmux_status status = read_matmul(a, b, d, options, &call);
    ctx = gemmux_context_or_default(ctx);
    call.options.flags |= ctx->flags;
    for (int64_t slice = 0, slices = 1; slice < slices && status == GEMMUX_OK; slice++) {
        gemmux_problem problem;
        gemmux_args args;
        status = describe(&call, slice, &slices, &problem, &args);
        for (int64_t later = 1; slice == 0 && later < slices && status == GEMMUX_OK; later++)
            status = check_slice(&call, later);
        args.stream = stream;
        if (status == GEMMUX_OK)
            status = gemmux_call(ctx, &problem, &args);
    }
    return status;
}

gemmux_status gemmux_matmul_describe(const gemmux_view *a, const gemmux_view *b, const gemmux_view *d,
                                     const gemmux_matmul_options *options, gemmux_problem *problem, gemmux_args *args)
{
    matmul call;
    gemmux_problem our_problem;
    gemmux_args our_args;
    int64_t slices = 0;
    TRY(gemmux_sized_check("problem", problem, GEMMUX_FIRST_PROBLEM_SIZE));
    TRY(gemmux_sized_check("args", args, GEMMUX_FIRST_ARGS_SIZE));
    TRY(read_matmul(a, b, d, options, &call));
    TRY(describe(&call, 0, &slices, &our_problem, &our_args));
    TRY(gemmux_problem_check(&our_problem));
    if (slices > 1)
        return gemmux_fail(GEMMUX_ERROR_UNSUPPORTED,
                           "the views' batch modes do not come down to %d, as a plan needs; gemmux_matmul takes them",
                           GEMMUX_BATCH_MODES);
    gemmux_sized_write(problem, &our_problem, sizeof our_problem);
    gemmux_sized_write(args, &our_args, sizeof our_args);
    return GEMMUX_OK;
}
