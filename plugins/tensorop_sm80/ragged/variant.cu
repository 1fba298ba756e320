/* The three steps of the ABI for every ragged kernel. */
#include "plugins/tensorop_sm80/ragged/variant.cuh"

#include "plugins/common/capture.cuh"
#include "plugins/common/span.h"
#include "plugins/common/split_k/reduce.cuh"

namespace ragged
{
namespace
{

const int64_t split_values[] = { 1, 2, 5, 40, 0 }, share_values[] = { 1, 2, 4, 0 }, stage_values[] = { 2, 3, 5, 0 };
const gemmux_param split_k = { sizeof split_k, "split_k", "parts of k that a second kernel adds up in the workspace",
                               split_values };
const gemmux_param share = { sizeof share, "share", "splits k until each multiprocessor has so many blocks",
                             share_values };
const gemmux_param stages = { sizeof stages, "stages", "the most stages of the ring: 2, 3 or 5", stage_values };
const int64_t column_values[] = { 16, 24, 48, 0 };
const gemmux_param columns = { sizeof columns, "columns", "the most columns of a tile", column_values };
const gemmux_param *const PARAMS[] = { &split_k, &share, &stages, &columns, nullptr };

struct Plan {
    Params params;
    Launch launch;
    int64_t a_bytes, b_bytes, d_bytes; /* from the first element to the end of the last */
    ReduceKernel reducer;              /* NULL unless k is split */
    gemmux_partials partials;
};

const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

const char *refusal(const Variant &variant, const gemmux_problem &problem)
{
    const gemmux_type in = problem.a.type, out = problem.d.type;
    if (gemmux_type_size(in) != variant.size || (out != in && out != GEMMUX_F32))
        return "it has no loop for these types";
    if (in == GEMMUX_F32 && problem.math != GEMMUX_MATH_TF32)
        return "f32 needs the math mode tf32";
    if (problem.bias.type && (problem.bias.type != out || problem.bias.axis != GEMMUX_PER_ROW))
        return "a bias must have a value of D's type for each row";
    if (problem.d.flags & GEMMUX_CONJUGATE)
        return "D must not be conjugated";
    if (std::max({ problem.m, problem.n, problem.k }) > INT32_MAX - (1 << 16))
        return "a side is too long for 32-bit coordinates";
    if (problem.k > (INT32_MAX - 1024) / variant.size)
        return "k is too long for 32-bit offsets";
    for (const gemmux_operand *operand : { &problem.a, &problem.b, &problem.d }) {
        if (gemmux_operand_align(operand) < gemmux_type_size(operand->type))
            return "c64 must be aligned to 16 bytes";
        if (gemmux_operand_ld(operand) > INT32_MAX / gemmux_type_size(operand->type))
            return "a leading dimension is too long for 32 bits";
    }
    return nullptr;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Variant &variant = variant_of(self);
    if (query->device->sm < 80)
        return "it needs SM 80 or later";
    if (const char *reason = refusal(variant, *query->problem))
        return reason;
    if (const char *reason = param_refusal(variant, *query))
        return reason;

    const Choice choice = choose(variant, *query);
    if (choice.refusal)
        return choice.refusal;
    offer->microseconds = choice.microseconds;
    offer->workspace_size = gemmux_partials_bytes(query->problem, choice.splits);
    return nullptr;
}

Matrix matrix_of(gemmux_type type, int64_t ld, int64_t batch_stride)
{
    Matrix matrix = {};
    matrix.batch_stride = batch_stride * gemmux_type_size(type);
    matrix.ld = uint32_t(ld * gemmux_type_size(type));
    matrix.type = int16_t(type);
    return matrix;
}

Matrix matrix_of(const gemmux_operand &operand, bool k_major = false)
{
    Matrix matrix = matrix_of(operand.type, gemmux_operand_ld(&operand), operand.batch_stride[0]);
    matrix.k_major = k_major;
    matrix.conjugate = operand.flags & GEMMUX_CONJUGATE;
    return matrix;
}

Params params_of(const gemmux_problem &problem, const Choice &choice)
{
    Params params = {};
    params.n_is_inner = choice.across < choice.down;
    params.inner_tiles = Divisor::of(std::min(choice.down, choice.across));
    params.outer_tiles = Divisor::of(std::max(choice.down, choice.across));
    params.splits = Divisor::of(choice.splits);
    params.m = int(problem.m), params.n = int(problem.n), params.k = int(problem.k);
    params.split_depth = choice.split_depth;
    params.tile_m = choice.tile_m, params.tile_n = choice.tile_n;
    params.ahead = choice.ahead();
    params.a = matrix_of(problem.a, a_is_k_major(problem));
    params.b = matrix_of(problem.b, b_is_k_major(problem));
    params.d = matrix_of(problem.d);
    params.b_offset = choice.b_offset;
    params.stage_bytes = choice.stage_bytes;
    params.ring_bytes = choice.stages * choice.stage_bytes;
    params.output_offset = choice.output_offset;
    params.reads_c = problem.beta != GEMMUX_BETA_ZERO && choice.splits == 1;
    params.by_words = !has_whole_sectors(problem);
    params.bias_stride = problem.bias.batch_stride[0] * gemmux_type_size(problem.d.type);
    return params;
}

ReduceKernel reducer_for(const gemmux_problem &problem)
{
    return problem.a.type == GEMMUX_C64 ? reduce_partials<GEMMUX_C64> : reduce_kernel<GEMMUX_F32, GEMMUX_F64>(problem);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const Variant &variant = variant_of(self);
    const gemmux_problem &problem = *query->problem;
    const gemmux_device &device = *query->device;
    Plan *plan = static_cast<Plan *>(state);
    const Choice choice = choose(variant, *query);

    plan->params = params_of(problem, choice);
    plan->a_bytes = gemmux_span_bytes(&problem.a, problem.m, problem.k, problem.batch[0]);
    plan->b_bytes = gemmux_span_bytes(&problem.b, problem.k, problem.n, problem.batch[0]);
    plan->d_bytes = gemmux_span_bytes(&problem.d, problem.m, problem.n, problem.batch[0]);
    plan->launch = { dim3(unsigned(choice.blocks)), variant.threads(), choice.shared_bytes, 1, device.sm >= 90 };
    if (plan->launch.pdl && choice.resident < variant.resident)
        plan->launch.shared_bytes = shared_bytes_for_even_spread(device, choice.shared_bytes, choice.resident);

    const gemmux_status status = load_kernel(variant.function, device.shared_bytes);
    if (status != GEMMUX_OK || choice.splits == 1)
        return status;
    plan->reducer = reducer_for(problem);
    plan->partials = gemmux_partials_of(&problem, choice.splits);
    plan->params.d = matrix_of(gemmux_sum_type(&problem), plan->partials.ld, plan->partials.matrix);
    plan->params.split_stride = plan->partials.split * plan->partials.size;
    return load_kernel(plan->reducer);
}

void bind(Matrix *matrix, const void *first, int64_t bytes)
{
    matrix->first = static_cast<char *>(const_cast<void *>(first));
    matrix->safe_end = matrix->first + bytes - reinterpret_cast<uintptr_t>(matrix->first + bytes) % CHUNK_BYTES;
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Variant &variant = variant_of(self);
    const Plan &plan = *static_cast<const Plan *>(state);
    const gemmux_scalar alpha = plan.reducer ? gemmux_scalar{ 1, 0 } : args->alpha;
    Params params = plan.params;
    bind(&params.a, args->a, plan.a_bytes);
    bind(&params.b, args->b, plan.b_bytes);
    params.by_words |=
        (reinterpret_cast<uintptr_t>(args->a) | reinterpret_cast<uintptr_t>(args->b)) % SECTOR_BYTES != 0;
    if (plan.reducer) {
        params.d.first = static_cast<char *>(args->workspace);
    } else {
        bind(&params.d, args->d, plan.d_bytes);
        params.bias = problem->bias.type ? static_cast<const char *>(args->bias) : nullptr;
    }
    if (variant.size <= 4)
        params.narrow = { float(alpha.real), float(args->beta.real) };
    else
        params.wide = { alpha, args->beta };

    const gemmux_status status = launch_with_pdl_if_it_gains(variant.function, plan.launch, args->stream, params);
    if (status != GEMMUX_OK || !plan.reducer)
        return status;
    return launch_reduce(plan.reducer, *problem, *args, plan.partials, plan.launch.pdl);
}

} // namespace

const gemmux_kernel *Variant::listed(const char *name)
{
    constexpr uint64_t ALWAYS = GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BATCH;
    constexpr uint64_t NARROW = ALWAYS | GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_BIAS;
    const auto describe = [&](const char *summary, uint64_t features) {
        kernel =
            cuda_kernel<Plan, supports, prepare, run>(name, summary, features, { m, n, step_depth() }, PARAMS, this);
    };
    if (size == 2)
        describe("f16 and bf16 of any alignment, in short or thin products",
                 NARROW | GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16));
    else if (size == 4)
        describe("TF32 of any alignment, in short or thin products", NARROW);
    else if (size == 8)
        describe("f64 in short, thin or ragged products", ALWAYS | GEMMUX_FEATURE_TYPE(GEMMUX_F64));
    else
        describe("c64 in short, thin or ragged products",
                 ALWAYS | GEMMUX_FEATURE_TYPE(GEMMUX_C64) | GEMMUX_FEATURE_CONJUGATE);
    return &kernel;
}

} // namespace ragged
