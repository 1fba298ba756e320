/* Quantising and dequantising. Both are described as a product's A and D are, with the codes as A, and messages use
 * those names. */
#include "core/base/error.h"
#include "core/problem/args.h"
#include "core/problem/lower.h"
#include "core/problem/problem.h"
#include "core/problem/quantized.h"
#include "dispatcher/adapter/executor.h"
#include "dispatcher/api/context.h"
#include "dispatcher/api/locate.h"

#include <inttypes.h>

static const int written_by_quantizing[] = { GEMMUX_A, GEMMUX_BLOCK_SCALE_A, GEMMUX_ZERO_POINT_A };

enum { WRITTEN = sizeof written_by_quantizing / sizeof *written_by_quantizing };

static gemmux_status check_types(const gemmux_view *codes, const gemmux_view *values)
{
    if (!gemmux_type_is_code(codes->type))
        return REFUSE("codes is %s, but must be e4m3, e5m2, i8, u4b8 or e2m1", gemmux_type_name(codes->type));
    if (values->type != GEMMUX_F16 && values->type != GEMMUX_BF16 && values->type != GEMMUX_F32)
        return REFUSE("values is %s, but must be f16, bf16 or f32", gemmux_type_name(values->type));
    return GEMMUX_OK;
}

static gemmux_status describe(const gemmux_view *const views[GEMMUX_TENSORS], const gemmux_blocks *blocks,
                              gemmux_problem *problem, gemmux_args *args)
{
    int64_t slices = 0;
    TRY(gemmux_views_check(views));
    TRY(check_types(views[GEMMUX_A], views[GEMMUX_D]));
    gemmux_blocks_adopt(problem, GEMMUX_A, blocks);
    TRY(gemmux_lower(views, 0, &slices, problem, args));
    if (problem->k != problem->n)
        return REFUSE("codes has %" PRId64 " columns, but values has %" PRId64, problem->k, problem->n);
    if (slices > 1)
        return REFUSE_WITH(GEMMUX_ERROR_UNSUPPORTED, "the views' batch modes do not come down to %d",
                           GEMMUX_BATCH_MODES);
    gemmux_problem product = *problem;
    product.b.type = problem->d.type;
    return gemmux_problem_check(&product);
}

/* The values, as D, have been held against every other tensor already. */
static gemmux_status check_outputs_of_quantizing(const gemmux_problem *problem, const gemmux_footprint *footprint,
                                                 const gemmux_args *args)
{
    for (int i = 0; i < WRITTEN; i++) {
        const int output = written_by_quantizing[i];
        if (!gemmux_is_used(problem, output))
            continue;
        if (gemmux_tensor_overlaps_itself(problem, output))
            return REFUSE("%s overlaps itself: its strides give two entries one address", gemmux_tensors[output].name);
        for (int other = 0; other < GEMMUX_TENSORS; other++) {
            const int64_t distance = (int64_t)((uintptr_t)gemmux_planes_of(args, other).real -
                                               (uintptr_t)gemmux_planes_of(args, output).real);
            if (other != output && gemmux_is_used(problem, other) &&
                gemmux_spans_meet(footprint->span[output], footprint->span[other], distance) &&
                gemmux_tensors_overlap(problem, output, other, distance))
                return REFUSE("%s overlaps %s", gemmux_tensors[output].name, gemmux_tensors[other].name);
        }
    }
    return GEMMUX_OK;
}

static gemmux_status check_tensors(gemmux_operation operation, const gemmux_problem *problem, gemmux_args *args)
{
    gemmux_footprint footprint;
    if (operation == GEMMUX_OPERATION_DEQUANTIZE) {
        TRY(gemmux_footprint_measure(problem, &footprint));
        return gemmux_args_check_tensors(problem, &footprint, false, args);
    }
    gemmux_footprint_span(problem, &footprint);
    TRY(gemmux_args_check_tensors(problem, &footprint, false, args));
    return check_outputs_of_quantizing(problem, &footprint, args);
}

static gemmux_status run(const gemmux_context *ctx, gemmux_operation operation, gemmux_problem *problem,
                         const gemmux_args *args)
{
    gemmux_location pointers = { .place = GEMMUX_ON_HOST };
    gemmux_gpu gpu = { 0 };
    gemmux_device device;
    problem->device = ctx->device;
    if (problem->device == GEMMUX_DEVICE_AUTO) {
        TRY(gemmux_locate(problem, false, args, &pointers));
        problem->device = pointers.place == GEMMUX_ON_HOST ? GEMMUX_DEVICE_CPU : GEMMUX_DEVICE_CUDA;
    }
    const bool on_gpu = problem->device == GEMMUX_DEVICE_CUDA;
    if (on_gpu)
        TRY(gemmux_location_enter(pointers, &gpu));
    else if (args->stream)
        TRY(gemmux_driver_wait(args->stream));
    gemmux_status status = gemmux_context_device(ctx, on_gpu ? &gpu : NULL, 0, &device);
    if (status == GEMMUX_OK)
        status = gemmux_executor_run_once(&device, operation, problem, args);
    gemmux_gpu_leave(&gpu);
    return status;
}

static gemmux_status convert(gemmux_context *ctx, gemmux_operation operation, const gemmux_view *codes,
                             const gemmux_blocks *blocks, const gemmux_view *scale, const gemmux_view *values,
                             void *stream)
{
    const gemmux_view *const views[GEMMUX_TENSORS] = { [GEMMUX_A] = codes,
                                                       [GEMMUX_D] = values,
                                                       [GEMMUX_SCALE_A] = scale,
                                                       [GEMMUX_BLOCK_SCALE_A] = blocks->scales,
                                                       [GEMMUX_ZERO_POINT_A] = blocks->zero_points };
    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { sizeof args, .alpha = { 1, 0 }, .stream = stream };
    if (!codes || !values)
        return REFUSE("the view %s is NULL", codes ? "values" : "codes");

    gemmux_status status = describe(views, blocks, &problem, &args);
    if (status == GEMMUX_OK && gemmux_problem_is_empty(&problem))
        return GEMMUX_OK;
    if (status == GEMMUX_OK) {
        gemmux_coding_canonicalize(&problem);
        status = check_tensors(operation, &problem, &args);
    }
    if (status != GEMMUX_OK)
        return gemmux_fail(status, "cannot %s, with the codes as a and the values as d: %s",
                           gemmux_operation_names[operation], gemmux_last_error());
    return run(gemmux_context_or_default(ctx), operation, &problem, &args);
}

gemmux_status gemmux_quantize(gemmux_context *ctx, const gemmux_view *values, const gemmux_view *codes,
                              const gemmux_blocks *blocks, const gemmux_view *scale, void *stream)
{
    if (!blocks || !blocks->scales)
        return REFUSE("quantising needs blocks with a view for their scales");
    return convert(ctx, GEMMUX_OPERATION_QUANTIZE, codes, blocks, scale, values, stream);
}

gemmux_status gemmux_dequantize(gemmux_context *ctx, const gemmux_view *codes, const gemmux_blocks *blocks,
                                const gemmux_view *scale, const gemmux_view *values, void *stream)
{
    static const gemmux_blocks none;
    return convert(ctx, GEMMUX_OPERATION_DEQUANTIZE, codes, blocks ? blocks : &none, scale, values, stream);
}
