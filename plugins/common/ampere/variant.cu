/* The three steps of the ABI for every Ampere kernel. */
#include "plugins/common/ampere/variant.cuh"

#include "plugins/common/capture.cuh"

namespace ampere
{
namespace
{

constexpr uint64_t FEATURES = GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_DEVICE_SCALARS |
                              GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BATCH_MODES | GEMMUX_FEATURE_POINTER_ARRAYS |
                              GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_BATCH_INVARIANT |
                              GEMMUX_FEATURE_FILL;
constexpr uint64_t ACTIVATIONS =
    GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH | GEMMUX_FEATURE_GELU_ERF | GEMMUX_FEATURE_SILU;
constexpr uint64_t COMPLEX_TYPES = GEMMUX_FEATURE_TYPE(GEMMUX_PLANAR_F64 + 1) - GEMMUX_FEATURE_TYPE(GEMMUX_C16);

const int64_t split_values[] = { 1, 2, 5, 40, 0 }, columns[] = { 1, 3, 0 }, bands[] = { 3, 0 };
const gemmux_param split_k = { sizeof split_k, "split_k", "parts of k that a second kernel adds up in the workspace",
                               split_values };
const gemmux_param split_columns = { sizeof split_columns, "split_columns",
                                     "splits k only in so many last columns of tiles", columns };
const gemmux_param band = { sizeof band, "band", "the height, in tiles, of the bands in which tiles are taken", bands };
const gemmux_param *const PARAMS[] = { &split_k, &split_columns, &band, nullptr };

struct Plan {
    Params params;
    Launch launch;
    ReduceKernel reducer; /* NULL if the kernel finishes D itself */
    gemmux_problem split; /* the columns that it finishes, as a problem of their own */
    gemmux_partials partials;
};

const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

int shared_bytes_for(const TileShape &shape, const gemmux_problem &problem)
{
    return problem.fill == GEMMUX_FILL_UPPER ? shape.upper_shared_bytes : shape.shared_bytes;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Variant &variant = variant_of(self);
    const gemmux_problem &problem = *query->problem;
    if (query->device->sm < variant.least_sm)
        return variant.least_sm == 89 ? "it needs SM 89 or later" : "it needs SM 80 or later";
    if (query->device->shared_bytes < shared_bytes_for(variant.shape, problem))
        return "the GPU has too little shared memory for this tile";
    if (const char *reason = variant.refuses(problem))
        return reason;
    if (!is_aligned(problem) && gemmux_type_real(problem.a.type) != GEMMUX_F64)
        return "A and B must be aligned to 16 bytes, strides too";
    if (std::max({ problem.m, problem.n, problem.k }) > INT32_MAX - 1024)
        return "a side is too long for 32-bit coordinates";
    if (std::min({ query->params[SPLIT_K], query->params[SPLIT_COLUMNS], query->params[BAND] }) < 0)
        return "no param may be negative";

    Choice choice;
    if (const char *reason = choose(variant, *query, &choice))
        return reason;
    offer->microseconds = choice.microseconds;
    offer->workspace_size = choice.workspace_size;
    if (choice.splits == 1)
        offer->summation_order = variant.shape.step_bytes == 128 ? GEMMUX_ORDER_MMA_128 : GEMMUX_ORDER_MMA_256;
    return nullptr;
}

/* For `across` columns of tiles, from number `first` on. */
Schedule schedule_of(const gemmux_query &query, const TileShape &shape, int64_t first, int64_t across, int64_t splits)
{
    constexpr int BAND_ROWS = 1024;
    const gemmux_problem &problem = *query.problem;
    const int64_t down = ceil_div(problem.m, shape.m), steps = count_steps(problem, shape);
    const int64_t height = std::min(down, query.params[BAND] ? query.params[BAND] : BAND_ROWS / shape.m);
    Schedule schedule;
    schedule.tiles = Divisor::of(down * across);
    schedule.splits = Divisor::of(splits);
    schedule.batch[0] = Divisor::of(problem.batch[0]);
    schedule.batch[1] = Divisor::of(problem.batch[1]);
    schedule.band_tiles = Divisor::of(height * across);
    schedule.band_height = Divisor::of(height);
    schedule.first_column = int(first * shape.n);
    schedule.last_band = int((down - 1) / height);
    schedule.last_band_height = Divisor::of(down - schedule.last_band * height);
    schedule.steps = int(steps / splits);
    schedule.longer_splits = int(steps % splits);
    return schedule;
}

Tensor tensor_of(gemmux_type type, uint32_t flags, int64_t row_stride, int64_t col_stride, const int64_t *batch_stride)
{
    const bool pointers = flags & GEMMUX_POINTER_ARRAY;
    const int64_t size = gemmux_type_size(type), unit = pointers ? int64_t(sizeof(void *)) : size;
    return { {},
             row_stride * size,
             col_stride * size,
             { batch_stride[0] * unit, batch_stride[1] * unit, batch_stride[2] * unit },
             type,
             pointers || batch_stride[0] || batch_stride[1] || batch_stride[2],
             pointers,
             bool(flags & GEMMUX_CONJUGATE) };
}

Tensor tensor_of(const gemmux_operand &operand)
{
    return tensor_of(operand.type, operand.flags, operand.row_stride, operand.col_stride, operand.batch_stride);
}

Tensor tensor_of(const gemmux_vector &vector)
{
    return tensor_of(vector.type, 0, vector.axis == GEMMUX_PER_ROW, vector.axis == GEMMUX_PER_COLUMN,
                     vector.batch_stride);
}

void describe(const gemmux_problem &problem, Params *params)
{
    params->m = int(problem.m), params->n = int(problem.n), params->k = int(problem.k);
    params->fill = problem.fill;
    params->aligned = is_aligned(problem);
    params->last_step_first = gemmux_is_batch_invariant(&problem);
    params->a = { tensor_of(problem.a), bool(gemmux_operand_is_transposed(&problem.a)) };
    params->b = { tensor_of(problem.b), !gemmux_operand_is_transposed(&problem.b) };
    std::swap(params->b.row_stride, params->b.col_stride);
    params->c = tensor_of(*gemmux_problem_c(&problem));
    params->d = tensor_of(problem.d);
    params->bias = tensor_of(problem.bias);
    params->scale_a = tensor_of(problem.scale_a);
    params->scale_b = tensor_of(problem.scale_b);
    params->scalar_type = gemmux_scalar_type(&problem);
    params->activation = problem.activation;
    params->only_updates = gemmux_is_in_place(&problem);
}

void describe(const gemmux_problem &problem, const gemmux_partials &partials, Params *params)
{
    const int64_t batch_stride[] = { partials.matrix, partials.matrix * problem.batch[0],
                                     partials.matrix * problem.batch[0] * problem.batch[1] };
    params->partials = tensor_of(gemmux_sum_type(&problem), 0, 1, partials.ld, batch_stride);
    params->split_stride = partials.split * partials.size;
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const Variant &variant = variant_of(self);
    const gemmux_problem &problem = *query->problem;
    const gemmux_device &device = *query->device;
    Plan *plan = static_cast<Plan *>(state);
    Choice choice;
    choose(variant, *query, &choice);

    describe(problem, &plan->params);
    plan->params.step_depth = variant.shape.step_bytes / gemmux_type_size(problem.a.type);
    if (choice.whole_columns)
        plan->params.schedules[0] = schedule_of(*query, variant.shape, 0, choice.whole_columns, 1);
    if (choice.split_columns)
        plan->params.schedules[1] =
            schedule_of(*query, variant.shape, choice.whole_columns, choice.split_columns, choice.splits);
    const int64_t column_tiles = ceil_div(problem.m, variant.shape.m) * gemmux_problem_batches(&problem);
    const int64_t blocks = column_tiles * (choice.whole_columns + choice.split_columns * choice.splits);
    plan->params.finishing_blocks = uint32_t(column_tiles * choice.whole_columns);
    const int shared_bytes = shared_bytes_for(variant.shape, problem);
    plan->launch = { dim3(unsigned(blocks)), variant.shape.threads, shared_bytes, 1, device.sm >= 90 };
    if (plan->launch.pdl && choice.resident < variant.shape.resident)
        plan->launch.shared_bytes = shared_bytes_for_even_spread(device, shared_bytes, choice.resident);

    const gemmux_status status = load_kernel(variant.function, device.shared_bytes);
    if (status != GEMMUX_OK || !choice.split_columns)
        return status;
    plan->reducer = variant.reducer(problem);
    plan->split = problem;
    plan->split.n -= choice.whole_columns * variant.shape.n;
    plan->partials = gemmux_partials_of(&plan->split, choice.splits);
    describe(problem, plan->partials, &plan->params);
    return load_kernel(plan->reducer);
}

template <class Void>
Void *at_column(Void *address, const Tensor &tensor, int64_t column)
{
    return address ? reinterpret_cast<Void *>(reinterpret_cast<intptr_t>(address) + column * tensor.col_stride)
                   : nullptr;
}

gemmux_status reduce(const Plan &plan, gemmux_args args)
{
    const Params &params = plan.params;
    const int first = params.schedules[1].first_column;
    args.c = at_column(args.c, params.c, first), args.c_imag = at_column(args.c_imag, params.c, first);
    args.d = at_column(args.d, params.d, first), args.d_imag = at_column(args.d_imag, params.d, first);
    args.bias = at_column(args.bias, params.bias, first);
    args.scale_b = at_column(args.scale_b, params.scale_b, first);
    return launch_reduce(plan.reducer, plan.split, args, plan.partials, plan.launch.pdl);
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    Params params = plan.params;
    params.a.planes[0] = args->a, params.a.planes[1] = args->a_imag;
    params.b.planes[0] = args->b, params.b.planes[1] = args->b_imag;
    params.c.planes[0] = args->c, params.c.planes[1] = args->c_imag;
    params.d.planes[0] = args->d, params.d.planes[1] = args->d_imag;
    params.bias.planes[0] = args->bias;
    params.scale_a.planes[0] = args->scale_a;
    params.scale_b.planes[0] = args->scale_b;
    params.partials.planes[0] = at_column(args->workspace, params.partials, -params.schedules[1].first_column);
    params.scalars = Scalars::of(args->alpha, problem->beta == GEMMUX_BETA_NONZERO ? args->beta : gemmux_scalar{},
                                 params.only_updates);
    if (problem->beta == GEMMUX_BETA_ON_DEVICE)
        params.device_alpha = args->device_alpha, params.device_beta = args->device_beta;

    const gemmux_status status =
        launch_with_pdl_if_it_gains(variant_of(self).function, plan.launch, args->stream, params);
    if (status != GEMMUX_OK || !plan.reducer)
        return status;
    return reduce(plan, *args);
}

} // namespace

const gemmux_kernel *Variant::listed(const char *name, const char *summary, uint64_t features, int tile_k)
{
    features |= FEATURES | (features & COMPLEX_TYPES ? GEMMUX_FEATURE_CONJUGATE : ACTIVATIONS);
    kernel =
        cuda_kernel<Plan, supports, prepare, run>(name, summary, features, { shape.m, shape.n, tile_k }, PARAMS, this);
    return &kernel;
}

} // namespace ampere
