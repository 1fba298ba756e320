#include "plugins/common/simt/call.cuh"

#include <algorithm>
#include <string.h>

namespace
{

Series series_of(const int64_t (&strides)[GEMMUX_BATCH_MODES], gemmux_type type, bool holds_pointers)
{
    Series series = { nullptr, {}, holds_pointers };
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        series.stride[mode] = strides[mode] * (holds_pointers ? int(sizeof(void *)) : gemmux_type_size(type));
    return series;
}

Series series_of(const gemmux_operand &operand)
{
    return series_of(operand.batch_stride, operand.type, operand.flags & GEMMUX_POINTER_ARRAY);
}

Input input_of(const gemmux_operand &operand, int64_t across, int64_t k, bool k_major)
{
    return { series_of(operand),
             gemmux_operand_ld(&operand),
             int(across),
             k_major,
             bool(operand.flags & GEMMUX_CONJUGATE),
             is_wide(operand, k_major ? k : across) };
}

Output output_of(const gemmux_operand &operand)
{
    return { series_of(operand), operand.col_stride, bool(operand.flags & GEMMUX_CONJUGATE) };
}

Vector vector_of(const gemmux_vector &vector)
{
    return { series_of(vector.batch_stride, vector.type, false), vector.type, vector.axis };
}

void store_scalar(char (&to)[16], gemmux_type type, gemmux_scalar value)
{
    const float narrow[] = { float(value.real), float(value.imag) };
    if (gemmux_type_real(type) == GEMMUX_F32)
        memcpy(to, narrow, sizeof narrow);
    else
        memcpy(to, &value, sizeof value);
}

} // namespace

const char *call_refusal(const gemmux_query &query)
{
    constexpr int64_t MAX_EXTENT = INT32_MAX - 1024; /* the last tile may reach past it */
    const gemmux_problem &problem = *query.problem;
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    const gemmux_type type = problem.d.type;

    if (query.device->sm < 80)
        return "needs SM 80 or later";
    if (problem.a.type != type || problem.b.type != type || c.type != type)
        return "needs one type for A, B, C and D";
    if (problem.bias.type != GEMMUX_NO_TYPE && problem.bias.type != type)
        return "needs a bias of D's type";
    if (std::min(c.align, problem.d.align) < gemmux_type_size(type))
        return "needs C and D aligned to whole elements";
    if (std::max({ problem.m, problem.n, problem.k, gemmux_problem_batches(&problem) }) > MAX_EXTENT)
        return "needs m, n, k and the batch well below 2^31";
    return nullptr;
}

Call describe_call(const gemmux_problem &problem)
{
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    Call call = {};
    call.a = input_of(problem.a, problem.m, problem.k, gemmux_operand_is_transposed(&problem.a));
    call.b = input_of(problem.b, problem.n, problem.k, !gemmux_operand_is_transposed(&problem.b));
    call.k = int(problem.k);
    call.batches = int(gemmux_problem_batches(&problem));
    for (int mode = 0; mode < GEMMUX_BATCH_MODES - 1; mode++)
        call.modes[mode] = Divisor::of(problem.batch[mode]);
    call.c = output_of(c);
    call.d = output_of(problem.d);
    call.wide = is_wide(c, problem.m) && is_wide(problem.d, problem.m);
    call.activation = problem.activation;
    call.fill = problem.fill;
    call.bias = vector_of(problem.bias);
    call.scale_a = vector_of(problem.scale_a);
    call.scale_b = vector_of(problem.scale_b);
    const bool has_bias = problem.features & GEMMUX_FEATURE_BIAS,
               activates = problem.activation != GEMMUX_NO_ACTIVATION;
    const bool has_other_bias =
        has_bias && (problem.bias.axis != GEMMUX_PER_ROW || gemmux_type_is_complex(problem.bias.type));
    call.linear =
        !has_other_bias && !(problem.features & GEMMUX_FEATURE_SCALES) && !call.c.conjugate && !call.d.conjugate;
    call.in_place = !has_bias && !activates && !(problem.features & GEMMUX_FEATURE_SEPARATE_C);
    return call;
}

Call bind_call(Call call, const gemmux_problem &problem, const gemmux_args &args)
{
    const bool on_device = problem.beta == GEMMUX_BETA_ON_DEVICE;
    call.a.series.first = args.a;
    call.b.series.first = args.b;
    call.c.series.first = args.c;
    call.d.series.first = args.d;
    call.bias.series.first = args.bias;
    call.scale_a.series.first = args.scale_a;
    call.scale_b.series.first = args.scale_b;
    call.device_alpha = on_device ? args.device_alpha : nullptr;
    call.device_beta = on_device ? args.device_beta : nullptr;
    store_scalar(call.alpha, problem.d.type, args.alpha);
    store_scalar(call.beta, problem.d.type, problem.beta == GEMMUX_BETA_ZERO ? gemmux_scalar{} : args.beta);
    return call;
}
