#include "dispatcher/adapter/steps.h"

#include "core/base/integer.h"
#include "core/problem/problem.h"
#include "dispatcher/adapter/panel.h"

#include <math.h>
#include <string.h>

static int64_t count_along(const gemmux_problem *problem, const gemmux_route *route, int edges, int axis)
{
    const int64_t size = gemmux_axis_size(problem, axis);
    if (size == route->panel[axis])
        return !(edges >> axis & 1);
    return edges >> axis & 1 ? size % route->panel[axis] != 0 : size / route->panel[axis];
}

int64_t gemmux_panel_count(const gemmux_problem *problem, const gemmux_route *route, int edges)
{
    int64_t count = 1;
    for (int axis = 0; axis < GEMMUX_AXES && count != 0; axis++)
        count *= count_along(problem, route, edges, axis);
    return count;
}

int gemmux_edges_end(const gemmux_problem *problem, const gemmux_route *route)
{
    int cut_axes = 0;
    for (int axis = 0; axis < GEMMUX_AXES; axis++)
        cut_axes |= (route->panel[axis] != gemmux_axis_size(problem, axis)) << axis;
    return cut_axes + 1;
}

int64_t gemmux_step_runs(const gemmux_problem *problem, const gemmux_route *route, int edges, int step)
{
    int64_t runs = gemmux_panel_count(problem, route, edges);
    for (int axis = 0; axis < GEMMUX_AXES && step <= GEMMUX_PACK_B && runs != 0; axis++) {
        if (route->panel[axis] == gemmux_axis_size(problem, axis))
            continue;
        if (gemmux_panel_varies(problem, step, axis))
            break;
        runs = edges >> axis & 1 ? 0 : runs / count_along(problem, route, edges, axis);
    }
    return runs;
}

gemmux_query gemmux_step_query(const gemmux_step *step, const gemmux_route *route, const gemmux_device *device)
{
    gemmux_query query = { sizeof query, &step->problem, device, .workspace_limit = step->workspace_limit };
    if (step->kernel == route->kernel)
        memcpy(query.params, route->params, sizeof query.params);
    return query;
}

static const char *order_fault(uint64_t required, uint64_t offered)
{
    if (offered == 0)
        return "keeps no order of summation, which batch invariance needs";
    if (required == GEMMUX_UNKNOWN_ORDER)
        return "has no order of summation to keep, since no shipped kernel sets one";
    return required && offered != required ? "sums in another order than batch invariance requires" : NULL;
}

gemmux_refusal gemmux_kernel_ask(const gemmux_request *request, const gemmux_loaded_kernel *kernel,
                                 const gemmux_query *query, gemmux_offer *offer)
{
    const uint64_t missing = query->problem->features & ~kernel->entry.features;
    if (missing)
        return gemmux_refusal_for(missing);
    if (kernel->epilogue != query->problem->epilogue)
        return kernel->epilogue ? (gemmux_refusal){ "applies the epilogue ", kernel->entry.epilogue }
                                : gemmux_refusal_for(GEMMUX_FEATURE_USER_EPILOGUE);
    *offer = (gemmux_offer){ .struct_size = sizeof *offer };
    const char *reason = kernel->entry.supports(kernel->info.kernel, query, offer);
    if (!reason && offer->workspace_size > query->workspace_limit)
        reason = "needs more workspace than the limit";
    if (!reason && !(isfinite(offer->microseconds) && offer->microseconds >= 0))
        reason = "gave an estimate that is not a time";
    if (!reason && query->problem->features & GEMMUX_FEATURE_BATCH_INVARIANT)
        reason = order_fault(request->order, offer->summation_order);
    return (gemmux_refusal){ reason, "" };
}

gemmux_refusal gemmux_step_ask(const gemmux_request *request, const gemmux_route *route, gemmux_step *step)
{
    const gemmux_query query = gemmux_step_query(step, route, request->device);
    return gemmux_kernel_ask(request, step->kernel, &query, &step->offer);
}

static bool is_packed(const gemmux_route *route, int operand)
{
    return route->packing[operand].type != GEMMUX_NO_TYPE;
}

static bool keeps_mirror(const gemmux_problem *problem, const gemmux_route *route)
{
    return route->kernel->entry.features & GEMMUX_FEATURE_MIRROR && route->panel[GEMMUX_AXIS_M] == problem->m &&
           route->panel[GEMMUX_AXIS_N] == problem->n;
}

static gemmux_refusal find_multiply(const gemmux_request *request, const gemmux_route *route, const int64_t *extents,
                                    uint64_t workspace_limit, gemmux_step *step)
{
    gemmux_panel_problem(request->problem, route, extents, &step->problem);
    for (int operand = 0; operand < GEMMUX_OPERANDS; operand++)
        if (is_packed(route, operand))
            gemmux_panel_packed(request->problem, route, extents, operand, gemmux_operand_of(&step->problem, operand));
    for (int tensor = GEMMUX_FIRST_BLOCKED; tensor < GEMMUX_TENSORS; tensor++)
        if (gemmux_route_dequantizes(route, gemmux_parent_of(tensor)))
            *gemmux_blocked_of(&step->problem, tensor) = (gemmux_tensor){ 0 };
    if (route->c_in_d)
        step->problem.c = (gemmux_operand){ 0 };
    if (step->problem.fill == GEMMUX_FILL_MIRRORED ? !keeps_mirror(request->problem, route)
                                                   : is_packed(route, GEMMUX_D))
        step->problem.fill = GEMMUX_FILL_FULL;
    step->transposed = gemmux_problem_canonicalize(&step->problem);
    step->kernel = route->kernel;
    step->workspace_limit = workspace_limit;
    return gemmux_step_ask(request, route, step);
}

gemmux_refusal gemmux_step_multiply(const gemmux_request *request, const gemmux_route *route, gemmux_step *step)
{
    return find_multiply(request, route, route->panel, request->workspace_limit, step);
}

gemmux_refusal gemmux_step_choose(const gemmux_request *request, const gemmux_route *route, gemmux_operation operation,
                                  gemmux_step *step)
{
    const gemmux_registry *registry = request->registry;
    const bool copies = operation == GEMMUX_OPERATION_COPY;
    const gemmux_loaded_kernel *best = NULL;
    gemmux_offer best_offer = { 0 };
    for (int32_t i = 0; i < (copies ? registry->copy_count : registry->kernel_count); i++) {
        step->kernel = copies ? registry->copies[i] : registry->kernels[i];
        if (step->kernel->entry.operation == operation && step->kernel->entry.device == request->device->kind &&
            !gemmux_step_ask(request, route, step).cause &&
            (!best || step->offer.microseconds < best_offer.microseconds)) {
            best = step->kernel;
            best_offer = step->offer;
        }
    }
    step->kernel = best;
    step->offer = best_offer;
    return best ? GEMMUX_ACCEPTED
                : (gemmux_refusal){ "needs a packed operand that no kernel can ", copies ? "copy" : "dequantise" };
}

/* A copy moves bits: a conjugation stays a flag on the packed operand. */
static void describe_copy(const gemmux_problem *panel, int operand, const gemmux_operand *from,
                          const gemmux_operand *to, bool dequantizes, gemmux_problem *copy)
{
    *copy = (gemmux_problem){ sizeof *copy,
                              .device = panel->device,
                              .m = gemmux_rows_of(panel, operand),
                              .n = gemmux_cols_of(panel, operand),
                              .a = *from,
                              .d = *to,
                              .fill = operand >= GEMMUX_C && gemmux_is_triangle(panel->fill) ? panel->fill
                                                                                             : GEMMUX_FILL_FULL };
    copy->a.flags &= ~(uint32_t)GEMMUX_CONJUGATE;
    copy->d.flags &= ~(uint32_t)GEMMUX_CONJUGATE;
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        copy->batch[mode] = to->batch_stride[mode] != 0 ? panel->batch[mode] : 1;
    if (!dequantizes) {
        gemmux_copy_canonicalize(copy);
        return;
    }
    copy->k = copy->n;
    copy->block_scale_a = *gemmux_blocked_of(panel, gemmux_block_scale_of(operand));
    copy->zero_point_a = *gemmux_blocked_of(panel, gemmux_zero_point_of(operand));
    gemmux_coding_canonicalize(copy);
}

static gemmux_refusal find_copy(const gemmux_request *request, const gemmux_route *route, const int64_t *extents,
                                int index, gemmux_step *step)
{
    const gemmux_problem *problem = request->problem;
    const int outside = index == GEMMUX_UNPACK_D ? GEMMUX_D : gemmux_pack_source(problem, index);
    const int inside = index == GEMMUX_UNPACK_D ? GEMMUX_D : gemmux_pack_target(problem, route, index);
    step->kernel = NULL;
    if (!is_packed(route, inside) || (index == GEMMUX_PACK_C && problem->beta == GEMMUX_BETA_ZERO))
        return GEMMUX_ACCEPTED;

    gemmux_problem panel;
    gemmux_operand packed;
    const bool dequantizes = gemmux_route_dequantizes(route, inside);
    gemmux_panel_problem(problem, route, extents, &panel);
    gemmux_panel_packed(problem, route, extents, inside, &packed);
    if (index == GEMMUX_UNPACK_D)
        describe_copy(&panel, outside, &packed, &panel.d, false, &step->problem);
    else
        describe_copy(&panel, outside, gemmux_operand_of(&panel, outside), &packed, dequantizes, &step->problem);
    step->transposed = false;
    step->workspace_limit = 0;
    return gemmux_step_choose(request, route, dequantizes ? GEMMUX_OPERATION_DEQUANTIZE : GEMMUX_OPERATION_COPY, step);
}

gemmux_refusal gemmux_steps_find(const gemmux_request *request, const gemmux_route *route, int edges,
                                 gemmux_step steps[GEMMUX_STEPS])
{
    int64_t extents[GEMMUX_AXES];
    for (int axis = 0; axis < GEMMUX_AXES; axis++)
        extents[axis] =
            edges >> axis & 1 ? gemmux_axis_size(request->problem, axis) % route->panel[axis] : route->panel[axis];
    const uint64_t left = request->workspace_limit - (uint64_t)gemmux_panel_buffers(request->problem, route).size;
    gemmux_refusal refusal = GEMMUX_ACCEPTED;
    for (int index = 0; index < GEMMUX_STEPS && !refusal.cause; index++)
        refusal = index == GEMMUX_MULTIPLY ? find_multiply(request, route, extents, left, &steps[index])
                                           : find_copy(request, route, extents, index, &steps[index]);
    return refusal;
}
