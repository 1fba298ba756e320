/* Adds addresses and scalars to a plan, and launches it. */
#include "plugins/common/capture.cuh"
#include "plugins/common/hopper/host/plan.cuh"
#include "plugins/common/orders.h"

namespace hopper
{
namespace
{

/* Puts a bias or a scale with the axis along which it varies. */
void add_vector(const Variant &variant, const gemmux_vector &vector, const void *values, Strided *along_x,
                Strided *along_y)
{
    if (vector.type == GEMMUX_NO_TYPE)
        return;
    Strided operand = strided(variant, vector);
    operand.planes[0] = values;
    *(operand.y_stride ? along_y : along_x) = operand;
}

/* For terms that are the same all along y. */
Form form_of(const gemmux_problem &problem, const gemmux_args &args)
{
    const gemmux_type out = gemmux_type_real(problem.d.type);
    if (problem.beta != GEMMUX_BETA_ZERO)
        return GENERAL;
    if (problem.activation != GEMMUX_NO_ACTIVATION && gemmux_is_batch_invariant(&problem))
        return GENERAL; /* the unrolled activations differ from these in the last bit */
    if (gemmux_sum_type(&problem) == GEMMUX_I32)
        return out == GEMMUX_I32 && args.alpha.real == 1 ? PLAIN_WORDS : GENERAL;
    if (out == GEMMUX_F32)
        return problem.activation == GEMMUX_NO_ACTIVATION ? PLAIN_WORDS : GENERAL;
    if (problem.activation == GEMMUX_GELU_TANH)
        return out == GEMMUX_F16 ? GELU_F16 : GELU_BF16;
    if (problem.activation == GEMMUX_NO_ACTIVATION || problem.activation == GEMMUX_RELU)
        return out == GEMMUX_F16 ? PLAIN_F16 : PLAIN_BF16;
    return GENERAL;
}

void set_terms(const Variant &variant, const gemmux_problem &problem, const gemmux_args &args, Params *params)
{
    Terms &terms = params->terms;
    terms.activation = problem.activation;
    terms.alpha[0] = float(args.alpha.real), terms.alpha[1] = float(args.alpha.imag);
    terms.exact_alpha = args.alpha.real;
    terms.imag_sign = variant.for_y(problem.a, problem.b).flags & GEMMUX_CONJUGATE ? -1 : 1;
    if (problem.beta != GEMMUX_BETA_ZERO) {
        terms.beta[0] = float(args.beta.real), terms.beta[1] = float(args.beta.imag);
        terms.exact_beta = args.beta.real;
        terms.c = strided(variant, *gemmux_problem_c(&problem));
        terms.c.planes[0] = args.c, terms.c.planes[1] = args.c_imag;
    }
    if (problem.beta == GEMMUX_BETA_ON_DEVICE)
        terms.device_alpha = args.device_alpha, terms.device_beta = args.device_beta;
    /* A bias along x is added before the scaled sum is rounded, and one along y after. */
    const bool is_scaled =
        args.alpha.real != 1 || problem.features & (GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_DEVICE_SCALARS);
    const bool adds_late = is_scaled && gemmux_is_batch_invariant(&problem);
    add_vector(variant, problem.bias, args.bias, adds_late ? &terms.y_bias : &terms.x_bias, &terms.y_bias);
    add_vector(variant, problem.scale_a, args.scale_a, &terms.x_scales[0], &terms.y_scale);
    add_vector(variant, problem.scale_b, args.scale_b, &terms.x_scales[1], &terms.y_scale);
    terms.reads_memory = problem.features & (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES) ? 1 : 0;

    const bool by_rows = (problem.beta == GEMMUX_BETA_ZERO || params->output.stages_c) && !terms.y_bias.planes[0] &&
                         !terms.y_scale.planes[0] && (variant.shape.planes == 1 || args.alpha.imag == 0);
    terms.by_rows = by_rows && !terms.integer_acc;
    terms.form = by_rows ? form_of(problem, args) : GENERAL;
}

} // namespace

gemmux_status enqueue(const Variant &variant, const Plan &plan, const gemmux_problem *problem, const gemmux_args *args,
                      const void *extra)
{
    const bool is_split = plan.partials.splits > 1;
    const void *a[] = { args->a, args->a_imag }, *b[] = { args->b, args->b_imag };
    const void *d[] = { is_split ? args->workspace : args->d, args->d_imag };

    Params params = plan.params;
    params.loads[variant.swapped].eviction = plan.streaming.of_a(*args);
    params.loads[!variant.swapped].eviction = plan.streaming.of_b(*args);
    if (problem->beta == GEMMUX_BETA_ON_DEVICE && gemmux_is_in_place(problem))
        params.in_place = { args->device_alpha, args->device_beta, gemmux_scalar_type(problem) };
    if (!is_split)
        set_terms(variant, *problem, *args, &params);
    gemmux_status status = GEMMUX_OK;
    for (int plane = 0; plane < variant.shape.planes && status == GEMMUX_OK; plane++) {
        params.output.d.planes[plane] = d[plane];
        status = set_addresses({ { params.input_maps[0][plane], variant.for_x(a, b)[plane] },
                                 { params.input_maps[1][plane], variant.for_y(a, b)[plane] },
                                 { params.d_maps[plane], d[plane], params.output.without_tma_from > 0 },
                                 { params.c_map, args->c, bool(params.output.stages_c) } });
    }
    if (status == GEMMUX_OK)
        status = launch_with_pdl_if_it_gains(variant.function, plan.launch, args->stream, { &params, extra });
    if (status != GEMMUX_OK || !is_split)
        return status;
    return plan.reduce ? launch_reduce(plan.reduce, *problem, *args, plan.partials, true) : plan.light.run(*args);
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    return enqueue(variant_of(self), *static_cast<const Plan *>(state), problem, args, nullptr);
}

} // namespace hopper
