/* Adds addresses and scalars to a plan of the lean kernel, and launches it. */
#include "plugins/common/capture.cuh"
#include "plugins/common/epilogue/activation.h"
#include "plugins/common/layer/strips.cuh"
#include "plugins/tensorop_sm90/lean/plan.cuh"

namespace hopper::lean
{
namespace
{

Terms terms_of(const gemmux_problem &problem, const gemmux_args &args, bool swapped)
{
    Terms terms{ 0,
                 problem.activation,
                 float(args.alpha.real),
                 float(args.beta.real),
                 problem.bias.type,
                 Curve::of(problem.activation),
                 {},
                 {},
                 {},
                 1,
                 0 };
    if (problem.d.type == GEMMUX_I32) {
        terms.integer_alpha = args.alpha.real, terms.integer_beta = args.beta.real;
        return terms;
    }
    const auto side_of = [&](const gemmux_vector &vector) -> Side & {
        return (vector.axis == GEMMUX_PER_COLUMN) == swapped ? terms.x : terms.y;
    };
    const auto add_scale = [&](const gemmux_vector &vector, const void *values, const float *&if_per_tensor) {
        if (vector.type != GEMMUX_NO_TYPE)
            (vector.axis == GEMMUX_PER_TENSOR ? if_per_tensor : side_of(vector).scales) =
                static_cast<const float *>(values);
    };
    add_scale(problem.scale_a, args.scale_a, terms.tensor_scales[0]);
    add_scale(problem.scale_b, args.scale_b, terms.tensor_scales[1]);
    if (problem.bias.type != GEMMUX_NO_TYPE)
        side_of(problem.bias).bias = args.bias;

    terms.passes = (terms.y.scales || terms.y.bias ? ALONG_Y : 0) | (terms.x.bias     ? X_LAST
                                                                     : terms.x.scales ? X_FIRST
                                                                                      : 0);
    if (!terms.passes && (terms.alpha != 1 || terms.tensor_scales[0] || terms.tensor_scales[1]))
        terms.passes = swapped ? ALONG_Y : X_FIRST;
    return terms;
}

Form form_of(const Params &params)
{
    const Output &output = params.output;
    const int passes = params.terms.passes, across_columns = output.y_contiguous ? X_FIRST | X_LAST : ALONG_Y;
    const bool activates = params.terms.activation != GEMMUX_NO_ACTIVATION;
    const Finish finish = output.c_bytes > 0 ? WITH_C
                          : (passes || params.terms.integer_alpha != 1) && !(passes & across_columns) && !activates
                              ? WITH_TERMS
                              : BARE;
    const int left = finish == WITH_TERMS ? 0 : passes;
    /* A ring that D fills has no slot for it until the last step is done. */
    return { left || activates || params.schedule.ways > 1 || params.slots == output.parts, left,
             (output.type != GEMMUX_F32) * F32_FINISHES + 2 * finish + output.y_contiguous };
}

Form paced_form_of(const gemmux_problem &problem, const Params &params)
{
    const Terms &terms = params.terms;
    return { terms.passes || terms.activation || terms.integer_alpha != 1 || problem.aux_use ||
                 params.output.c_bytes > 0,
             terms.passes, 0 };
}

gemmux_status run_paced(const gemmux_problem &problem, const Plan &plan, const gemmux_args &args, Params &params)
{
    PacedParams own = plan.paced_params;
    own.unaligned_d = plan.stores_by_tma ? nullptr : static_cast<char *>(args.d);
    own.tail.workspace = static_cast<char *>(args.workspace);
    own.strip_sums = layer::sums_d(problem) ? static_cast<float *>(args.workspace) : nullptr;

    gemmux_status status = set_addresses(
        { { params.c_map, args.aux, bool(problem.aux_use) },
          { own.narrow_aux_map, args.aux, problem.aux_use == GEMMUX_AUX_SAVE && params.output.narrow_box >= 0 } });
    if (status == GEMMUX_OK)
        status = launch_with_pdl_if_it_gains(plan.kernels.paced, plan.launch, args.stream, params, own);
    if (status != GEMMUX_OK || !own.strip_sums)
        return status;
    const int strips = int(ceil_div(problem.n, params.width));
    return layer::add_strips({ own.strip_sums, strips, int(problem.m), args.d_sum, problem.d_sum.type }, args.stream);
}

} // namespace

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    const bool swapped = variant_of(self).swapped;
    Params params = plan.params;
    params.terms = terms_of(*problem, *args, swapped);
    params.form = variant_of(self).paced ? paced_form_of(*problem, params) : form_of(params);
    (swapped ? params.y_eviction : params.x_eviction) = plan.streaming.of_a(*args);
    (swapped ? params.x_eviction : params.y_eviction) = plan.streaming.of_b(*args);

    const void *x = swapped ? args->b : args->a, *y = swapped ? args->a : args->b;
    const gemmux_status status =
        set_addresses({ { params.x_map, x },
                        { params.y_maps[0], y },
                        { params.y_maps[1], y, params.y.last_map > 0 },
                        { params.d_maps[0], args->d, plan.stores_by_tma },
                        { params.d_maps[1], args->d, plan.stores_by_tma && params.output.narrow_box >= 0 },
                        { params.c_map, args->c, problem->beta != GEMMUX_BETA_ZERO } });
    if (status != GEMMUX_OK)
        return status;
    return variant_of(self).paced ? run_paced(*problem, plan, *args, params)
                                  : launch_with_pdl_if_it_gains(plan.kernels.plain, plan.launch, args->stream, params);
}

} // namespace hopper::lean
