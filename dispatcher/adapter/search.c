/* A kernel says only yes or no, so the adapter learns what to pack by asking. It starts from the easiest problem, with
 * everything packed, which rules out an unfit kernel in a few queries, and then drops each packing that the
 * kernel can do without. */
#include "dispatcher/adapter/search.h"

#include "core/base/integer.h"
#include "core/problem/names.h"
#include "core/problem/quantized.h"
#include "dispatcher/adapter/panel.h"

#include <string.h>

/* The features that packing or a loop removes from a problem, or that a kernel can do without. */
#define ADAPTABLE_FEATURES                                                                                             \
    (GEMMUX_FEATURE_ANY_STRIDES | GEMMUX_FEATURE_NESTED | GEMMUX_FEATURE_SWIZZLED | GEMMUX_FEATURE_POINTER_ARRAYS |    \
     GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_MIXED_INPUTS |     \
     GEMMUX_FEATURE_MIRROR)

static bool implements(const gemmux_route *route, uint64_t features)
{
    return (features & ~route->kernel->entry.features) == 0;
}

static gemmux_type type_for_kernel(const gemmux_route *route, gemmux_type type)
{
    return implements(route, GEMMUX_FEATURE_TYPE(type)) ? type : gemmux_types[type].twin;
}

/* The type to which the adapter can dequantise the problem's codes, if any. */
static gemmux_type dequantized_type(const gemmux_problem *problem)
{
    const bool may_have_codes = problem->features & (GEMMUX_QUANTIZED_FEATURES | GEMMUX_FEATURE_MIXED_INPUTS);
    return may_have_codes && problem->k != 0 && !problem->gated ? gemmux_dequantized_type(problem) : GEMMUX_NO_TYPE;
}

/* A kernel without a fill computes all of a packed D, of which only the triangle is copied back. Whether D fits the
 * workspace depends on n, so under batch invariance that must not decide the kernel. */
static bool may_drop_fill(const gemmux_problem *problem)
{
    return gemmux_is_triangle(problem->fill) && !problem->ragged && !(problem->flags & GEMMUX_BATCH_INVARIANT);
}

uint64_t gemmux_features_missing(const gemmux_problem *problem, const gemmux_loaded_kernel *kernel)
{
    const uint64_t own = kernel->entry.features;
    uint64_t missing =
        problem->features & ~(own | ADAPTABLE_FEATURES | (may_drop_fill(problem) ? GEMMUX_FEATURE_FILL : 0));
    const gemmux_type dequantized = missing ? dequantized_type(problem) : GEMMUX_NO_TYPE;
    if (dequantized != GEMMUX_NO_TYPE && (own & GEMMUX_FEATURE_TYPE(dequantized))) {
        missing &= ~GEMMUX_QUANTIZED_FEATURES;
        for (int factor = GEMMUX_A; factor <= GEMMUX_B; factor++)
            if (gemmux_type_is_code(gemmux_type_of(problem, factor)))
                missing &= ~GEMMUX_FEATURE_TYPE(gemmux_type_of(problem, factor));
    }
    for (uint64_t types = missing & (GEMMUX_FEATURE_TYPE(GEMMUX_TYPES) - 1); types; types &= types - 1)
        if (own & GEMMUX_FEATURE_TYPE(gemmux_types[__builtin_ctzll(types)].twin))
            missing &= ~(types & -types);
    return missing;
}

static bool can_copy(const gemmux_request *request)
{
    for (int32_t i = 0; i < request->registry->copy_count; i++)
        if (request->registry->copies[i]->entry.device == request->device->kind)
            return true;
    return false;
}

/* Keeping the major order makes the copy quickest, and a vector takes the least room when it is contiguous. */
static bool prefers_rows(const gemmux_problem *problem, int tensor)
{
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    const int64_t rows = gemmux_rows_of(problem, tensor), cols = gemmux_cols_of(problem, tensor);
    if (gemmux_tensors[tensor].role != GEMMUX_FACTOR || cols == 1)
        return false;
    return rows == 1 || gemmux_magnitude(operand->col_stride) < gemmux_magnitude(operand->row_stride);
}

static bool can_join_c_and_d(const gemmux_problem *problem)
{
    return gemmux_type_real(problem->c.type) == gemmux_type_real(problem->d.type) &&
           ((problem->c.flags ^ problem->d.flags) & GEMMUX_CONJUGATE) == 0;
}

/* The bits of `flips` say whether A and B get the major order that they do not prefer. Codes become `dequantized`, if
 * that is a type. No copy moves 4-bit codes, a gated factor, a D that gate_d is laid out as, or only the groups of
 * C and D. */
static void pack_everything(const gemmux_problem *problem, gemmux_route *route, int flips, gemmux_type dequantized)
{
    const bool drops_fill = may_drop_fill(problem) && !implements(route, GEMMUX_FEATURE_FILL);
    const bool d_stays =
        (gemmux_output_is_partial(problem) && !drops_fill) || problem->aux_use == GEMMUX_AUX_GATED_DERIVATIVE;
    route->c_in_d =
        !implements(route, problem->features & GEMMUX_FEATURE_SEPARATE_C) && can_join_c_and_d(problem) && !d_stays;
    GEMMUX_UNROLLED
    for (int operand = 0; operand < GEMMUX_OPERANDS; operand++) {
        const bool is_factor = gemmux_tensors[operand].role == GEMMUX_FACTOR;
        const gemmux_type own = gemmux_type_of(problem, operand);
        const bool dequantizes = is_factor && dequantized != GEMMUX_NO_TYPE && gemmux_type_is_code(own);
        const bool stays =
            !gemmux_is_used(problem, operand) || (operand == GEMMUX_C && route->c_in_d) ||
            (is_factor ? gemmux_type_bits(own) == 4 || gemmux_tensors[operand].factor == problem->gated : d_stays);
        route->packing[operand] =
            (gemmux_packing){ dequantizes ? dequantized
                              : stays     ? GEMMUX_NO_TYPE
                                          : type_for_kernel(route, own),
                              prefers_rows(problem, operand) != (flips >> operand & 1), dequantizes };
    }
    if (!implements(route, GEMMUX_FEATURE_MIXED_INPUTS) &&
        route->packing[GEMMUX_B].type == gemmux_types[route->packing[GEMMUX_A].type].twin)
        route->packing[GEMMUX_B].type = route->packing[GEMMUX_A].type;
}

/* Leaves in their own layout all the operands that the kernel can take so. D goes first, as packing it may cost two
 * copies. */
static void unpack_what_can_be(const gemmux_request *request, gemmux_route *route, gemmux_offer *offer)
{
    gemmux_step step;
    for (int operand = GEMMUX_D; operand >= 0; operand--) {
        const gemmux_packing packing = route->packing[operand];
        if (packing.type == GEMMUX_NO_TYPE || (operand == GEMMUX_D && route->c_in_d) ||
            (operand == GEMMUX_C && gemmux_is_triangle(request->problem->fill)))
            continue;
        route->packing[operand].type = GEMMUX_NO_TYPE;
        if (gemmux_step_multiply(request, route, &step).cause)
            route->packing[operand] = packing;
        else
            *offer = step.offer;
    }
}

static gemmux_refusal estimate(const gemmux_request *request, gemmux_route *route, gemmux_route_hint *hint)
{
    gemmux_step steps[GEMMUX_STEPS];
    route->microseconds = hint->copy_microseconds = 0;
    hint->pass_count = 0;
    for (int edges = 0, end = gemmux_edges_end(request->problem, route); edges < end; edges++) {
        const int64_t count = gemmux_panel_count(request->problem, route, edges);
        if (count == 0)
            continue;
        const gemmux_refusal refusal = gemmux_steps_find(request, route, edges, steps);
        if (refusal.cause) {
            hint->pass_count = 0;
            return refusal;
        }
        for (int step = 0; step < GEMMUX_STEPS; step++)
            if (steps[step].kernel && step != GEMMUX_MULTIPLY)
                hint->copy_microseconds +=
                    steps[step].offer.microseconds * (double)gemmux_step_runs(request->problem, route, edges, step);
        route->microseconds += steps[GEMMUX_MULTIPLY].offer.microseconds * (double)count;
        if (hint->pass_count++ < GEMMUX_HINT_EDGES) {
            hint->runs[hint->pass_count - 1] = count;
            hint->multiplies[hint->pass_count - 1] = steps[GEMMUX_MULTIPLY];
        }
    }
    route->microseconds += hint->copy_microseconds;
    return GEMMUX_ACCEPTED;
}

/* A kernel that takes one pair of major orders refuses the other three alike, so its odd answer is the real reason. */
static gemmux_refusal rarest(const gemmux_refusal answers[GEMMUX_FLIPS])
{
    for (int i = 0; i < GEMMUX_FLIPS; i++) {
        int alike = 0;
        for (int j = 0; j < GEMMUX_FLIPS; j++)
            alike += answers[j].cause == answers[i].cause;
        if (alike == 1)
            return answers[i];
    }
    return answers[0];
}

static bool packs_alike(const gemmux_route *one, const gemmux_route *other)
{
    for (int operand = 0; operand < GEMMUX_OPERANDS; operand++)
        if (one->packing[operand].type != other->packing[operand].type ||
            one->packing[operand].by_rows != other->packing[operand].by_rows)
            return false;
    return one->c_in_d == other->c_in_d && memcmp(one->panel, other->panel, sizeof one->panel) == 0;
}

/* Leaves the offer in the probe. Making a problem takes far longer than most refusals do. */
static gemmux_refusal probe(const gemmux_request *request, gemmux_route *route, int flips, gemmux_type dequantized,
                            gemmux_route_hint *hint)
{
    gemmux_probe *last = &hint->probes[flips];
    pack_everything(request->problem, route, flips, dequantized);
    if (flips < hint->probe_count && packs_alike(route, &last->route)) {
        last->step.kernel = route->kernel;
        return gemmux_step_ask(request, route, &last->step);
    }
    hint->probe_count += flips == hint->probe_count;
    last->route = *route;
    return gemmux_step_multiply(request, route, &last->step);
}

static gemmux_refusal try_packing_as(const gemmux_request *request, gemmux_route *route, gemmux_type dequantized,
                                     gemmux_route_hint *hint)
{
    gemmux_refusal answers[GEMMUX_FLIPS];
    int flips = 0;
    while ((answers[flips] = probe(request, route, flips, dequantized, hint)).cause)
        if (++flips == GEMMUX_FLIPS)
            return rarest(answers);
    gemmux_offer offer = hint->probes[flips].step.offer;
    unpack_what_can_be(request, route, &offer);

    /* The kernel gets the workspace that it asked for, as far as that leaves half for the packed operands. */
    const int64_t limit = (int64_t)request->workspace_limit;
    if (!gemmux_panel_fit(request->problem, route, limit - gemmux_min((int64_t)offer.workspace_size, limit / 2)))
        return (gemmux_refusal){ "needs more workspace than the limit to pack its operands", "" };
    return estimate(request, route, hint);
}

/* Codes are dequantised only for a kernel that cannot take them in any layout. */
static gemmux_refusal try_packing(const gemmux_request *request, gemmux_route *route, gemmux_route_hint *hint)
{
    const gemmux_type dequantized = dequantized_type(request->problem);
    if (dequantized == GEMMUX_NO_TYPE || !implements(route, GEMMUX_FEATURE_TYPE(dequantized)))
        return try_packing_as(request, route, GEMMUX_NO_TYPE, hint);
    gemmux_route copying = *route;
    if (implements(route, request->problem->features & GEMMUX_QUANTIZED_FEATURES) &&
        !try_packing_as(request, &copying, GEMMUX_NO_TYPE, hint).cause) {
        *route = copying;
        return GEMMUX_ACCEPTED;
    }
    return try_packing_as(request, route, dequantized, hint);
}

/* Gives the kernel the `kept` longest batch modes, and loops over the others. */
static bool keep_modes(const gemmux_problem *problem, gemmux_route *route, int kept)
{
    for (int axis = 0; axis < GEMMUX_AXES; axis++)
        route->panel[axis] = gemmux_axis_size(problem, axis);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++) {
        int longer = 0;
        for (int other = 0; other < GEMMUX_BATCH_MODES; other++)
            longer += problem->batch[other] > problem->batch[mode] ||
                      (problem->batch[other] == problem->batch[mode] && other < mode);
        if (longer < kept || problem->batch[mode] == 1)
            continue;
        if (!gemmux_panel_can_cut(problem, GEMMUX_AXIS_BATCH + mode))
            return false;
        route->panel[GEMMUX_AXIS_BATCH + mode] = 1;
    }
    return true;
}

static gemmux_refusal try_unpacked(const gemmux_request *request, gemmux_route *route)
{
    gemmux_step step;
    memset(route->packing, 0, sizeof route->packing);
    route->c_in_d = false;
    const gemmux_refusal refusal = gemmux_step_multiply(request, route, &step);
    if (!refusal.cause)
        route->microseconds = step.offer.microseconds * (double)gemmux_panel_count(request->problem, route, 0);
    return refusal;
}

/* A kernel may also refuse a batch for its strides, and still take the matrices one mode or one matrix at a time. */
static gemmux_refusal adapt(const gemmux_request *request, gemmux_route *route, gemmux_refusal direct,
                            gemmux_route_hint *hint)
{
    const gemmux_problem *problem = request->problem;
    const gemmux_refusal no_loop = { "cannot loop over ",
                                     problem->ragged ? "groups" : "the batches of a swizzled operand" };
    const int modes = (problem->batch[0] > 1) + (problem->batch[1] > 1) + (problem->batch[2] > 1);
    const int most = !implements(route, GEMMUX_FEATURE_BATCH)         ? 0
                     : !implements(route, GEMMUX_FEATURE_BATCH_MODES) ? 1
                                                                      : GEMMUX_BATCH_MODES;
    gemmux_refusal first = GEMMUX_ACCEPTED;
    for (int kept = modes < most ? modes : most; kept >= 0; kept = kept > 1 ? 1 : kept - 1) {
        const bool can_loop = keep_modes(problem, route, kept);
        const bool is_as_given = kept == modes && implements(route, problem->features & GEMMUX_FEATURE_MIRROR);
        gemmux_refusal refusal = !can_loop ? no_loop : is_as_given ? direct : try_unpacked(request, route);
        if (refusal.cause && can_loop && can_copy(request))
            refusal = try_packing(request, route, hint);
        if (!refusal.cause)
            return refusal;
        if (!first.cause)
            first = refusal;
    }
    return first;
}

static gemmux_refusal try_direct(const gemmux_request *request, gemmux_route *route, double to_beat)
{
    gemmux_query query = { sizeof query, request->problem, request->device, request->workspace_limit,
                           .microseconds_to_beat = to_beat };
    gemmux_offer offer = { 0 };
    memcpy(query.params, route->params, sizeof query.params);
    for (int axis = 0; axis < GEMMUX_AXES; axis++)
        route->panel[axis] = gemmux_axis_size(request->problem, axis);
    const gemmux_refusal refusal = gemmux_kernel_ask(request, route->kernel, &query, &offer);
    route->microseconds = offer.microseconds;
    return refusal;
}

static bool try_hint(const gemmux_request *request, gemmux_route *route, const char *cause, double to_beat,
                     gemmux_route_hint *hint)
{
    if (hint->cause != cause || hint->route.kernel->info.plugin != route->kernel->info.plugin ||
        hint->route.kernel->entry.features != route->kernel->entry.features)
        return false;
    double microseconds = 0;
    for (int i = 0; i < hint->pass_count; i++) {
        gemmux_step *step = &hint->multiplies[i];
        step->kernel = route->kernel;
        gemmux_query query = gemmux_step_query(step, route, request->device);
        query.microseconds_to_beat = to_beat > hint->copy_microseconds ? to_beat - hint->copy_microseconds : 0;
        if (gemmux_kernel_ask(request, step->kernel, &query, &step->offer).cause)
            return false;
        microseconds += step->offer.microseconds * (double)hint->runs[i];
    }
    memcpy(route->packing, hint->route.packing, sizeof route->packing);
    memcpy(route->panel, hint->route.panel, sizeof route->panel);
    route->c_in_d = hint->route.c_in_d;
    route->microseconds = microseconds + hint->copy_microseconds;
    return true;
}

gemmux_refusal gemmux_route_find(const gemmux_request *request, gemmux_route *route, double to_beat,
                                 gemmux_route_hint *hint)
{
    const gemmux_refusal direct = try_direct(request, route, to_beat);
    if (!direct.cause || request->direct)
        return direct;
    const uint64_t missing = gemmux_features_missing(request->problem, route->kernel);
    if (missing)
        return gemmux_refusal_for(missing);
    if (try_hint(request, route, direct.cause, to_beat, hint))
        return GEMMUX_ACCEPTED;

    hint->pass_count = 0;
    const gemmux_refusal refusal = adapt(request, route, direct, hint);
    const bool recorded = hint->pass_count > 0 && hint->pass_count <= GEMMUX_HINT_EDGES;
    hint->cause = recorded ? direct.cause : NULL;
    hint->route = *route;
    return refusal;
}
