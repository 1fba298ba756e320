/* The three steps of the ABI for every Hopper kernel. */
#include "plugins/common/hopper/choice.cuh"
#include "plugins/common/hopper/tensor_map.cuh"
#include "plugins/common/reduce.cuh"

#include <algorithm>
#include <stdio.h>

namespace hopper
{
namespace
{

struct Plan {
    Params params;
    Launch launch;
    MapRecipe x, y, c, d;
    gemmux_partials partials;
};

const Variant &variant_of(const gemmux_kernel *kernel)
{
    return *static_cast<const Variant *>(kernel->data);
}

/* The epilogue reads these types, and writes them too. */
bool is_native(gemmux_type type)
{
    const gemmux_type plane = gemmux_type_is_planar(type) ? gemmux_type_real(type) : type;
    return plane == GEMMUX_NO_TYPE || plane == GEMMUX_F16 || plane == GEMMUX_BF16 || plane == GEMMUX_F32;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const Variant &variant = variant_of(self);
    const gemmux_problem &problem = *query->problem;
    if (query->device->sm != 90)
        return "it needs SM 90";
    if (const char *reason = variant.refuses(variant, problem))
        return reason;
    if (problem.d.type == GEMMUX_I32) {
        if (gemmux_problem_c(&problem)->type != GEMMUX_I32 || problem.activation != GEMMUX_NO_ACTIVATION ||
            problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES))
            return "an i32 result can have no epilogue but alpha, beta and an i32 C";
    } else if (!is_native(problem.d.type) || !is_native(problem.c.type) || !is_native(problem.bias.type)) {
        return "C, D and the bias must be f16, bf16 or f32";
    }
    if (!tma_can_reach(problem.a) || !tma_can_reach(problem.b))
        return "A and B must be aligned to 16 bytes, strides too";
    if (std::max({ problem.m, problem.n, problem.k }) > INT32_MAX - 2048)
        return "a side is too long for TMA's coordinates";

    Choice choice;
    if (const char *reason = choose(variant, *query, &choice))
        return reason;
    offer->microseconds = choice.microseconds;
    if (choice.parts > 1) {
        const gemmux_partials partials = gemmux_partials_of(&problem, choice.parts);
        offer->workspace_size = gemmux_partials_bytes(&partials);
    }
    return nullptr;
}

Schedule schedule_of(const gemmux_problem &problem, const Tiling &tiling, const Choice &choice)
{
    const int64_t across = ceil_div(tiling.x, choice.cluster_x), down = ceil_div(tiling.y, choice.cluster_y);
    const int shares = choice.parts * choice.cluster_k;
    Schedule schedule;
    schedule.units = int(tiling.units(choice));
    schedule.cluster_x = Divisor::of(choice.cluster_x);
    schedule.cluster_y = Divisor::of(choice.cluster_y);
    schedule.cluster_k = choice.cluster_k;
    schedule.owners = Divisor::of(choice.cluster_k);
    schedule.tiles = Divisor::of(across * down);
    schedule.parts = Divisor::of(choice.parts);
    schedule.batch[0] = Divisor::of(problem.batch[0]);
    schedule.batch[1] = Divisor::of(problem.batch[1]);
    schedule.tiles_y = int(down);
    schedule.band_tiles = Divisor::of(choice.band * down);
    schedule.band_width = Divisor::of(choice.band);
    schedule.last_band = int((across - 1) / choice.band);
    schedule.last_band_width = Divisor::of(across - schedule.last_band * choice.band);
    schedule.steps = int(tiling.steps / shares);
    schedule.longer_shares = int(tiling.steps % shares);
    schedule.step_elements = STEP_BYTES / gemmux_type_size(problem.a.type);
    /* With fewer steps than this, the first group could get a whole tile ahead and signal the second twice. */
    const int solo_steps = std::min(choice.stages, schedule.steps - 1);
    schedule.solo_steps = choice.takes_turns && solo_steps + schedule.steps > choice.stages ? solo_steps : 0;
    return schedule;
}

/* For the input whose tile has `rows` rows and goes to `sharers` blocks, whose ranks lie so far `apart`. */
gemmux_status prepare_feed(const gemmux_problem &problem, bool is_b, bool mn_major, int rows, int sharers, int apart,
                           Feed *feed, MapRecipe *recipe)
{
    const gemmux_operand &operand = is_b ? problem.b : problem.a;
    const int span = mn_major ? mn_major_span(rows) : STEP_BYTES;
    feed->mn_major = mn_major;
    for (int sharer = 0; sharer < sharers; sharer++)
        feed->sharers |= 1 << sharer * apart;
    feed->box_rows = mn_major ? span / gemmux_type_size(operand.type) : rows;
    feed->boxes = rows / feed->box_rows;
    feed->box_bytes = feed->box_rows * STEP_BYTES;
    feed->part_extent = (mn_major ? MN_MAJOR_DEPTH : rows) / sharers;
    feed->part_bytes = feed->box_bytes / sharers;
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        feed->batch_step[mode] = operand.batch_stride[mode] != 0;
    return recipe->describe(operand, is_b ? problem.k : problem.m, is_b ? problem.n : problem.k, problem.batch, span,
                            feed->part_extent, operand.type == GEMMUX_F32);
}

Strided strided(const Variant &variant, gemmux_type type, int64_t row_stride, int64_t col_stride,
                const int64_t *batch_stride)
{
    return { {},
             gemmux_type_real(type),
             variant.for_x(row_stride, col_stride),
             variant.for_y(row_stride, col_stride),
             { batch_stride[0], batch_stride[1], batch_stride[2] } };
}

Strided strided(const Variant &variant, const gemmux_operand &operand)
{
    return strided(variant, operand.type, operand.row_stride, operand.col_stride, operand.batch_stride);
}

Strided strided(const Variant &variant, const gemmux_vector &vector)
{
    return strided(variant, vector.type, vector.axis == GEMMUX_PER_ROW, vector.axis == GEMMUX_PER_COLUMN,
                   vector.batch_stride);
}

int by_hand_from(const Variant &variant, const gemmux_operand &d, int64_t rows)
{
    const int size = gemmux_type_size(d.type), buffer_rows = variant.swapped ? 64 / size : GROUP_ROWS;
    if (!tma_can_reach(d))
        return 0;
    return rows * size % 16 == 0 ? INT32_MAX : int(rows / buffer_rows * buffer_rows);
}

/* C can come through D's buffers if it is as they hold it, and is sure to be needed. Else threads fetch their own. */
bool can_stage_c(const gemmux_problem &problem)
{
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        if (problem.batch[mode] > 1 && c.batch_stride[mode] == 0)
            return false;
    return problem.beta == GEMMUX_BETA_NONZERO && c.type == problem.d.type && c.type != GEMMUX_I32 &&
           !gemmux_type_is_planar(c.type) && tma_can_reach(c);
}

/* The kernel writes D or, if k is split, the partial products, whose parts extend the last batch mode. */
gemmux_status prepare_output(const Variant &variant, const gemmux_problem &problem, Plan *plan)
{
    const gemmux_partials &partials = plan->partials;
    gemmux_operand d = problem.d;
    int64_t batch[] = { problem.batch[0], problem.batch[1], problem.batch[2] * partials.parts };
    if (partials.parts > 1) {
        d = { gemmux_sum_type(&problem),
              0,
              GEMMUX_MAX_ALIGN,
              0,
              1,
              partials.ld,
              { partials.matrix, partials.matrix * batch[0], partials.matrix * batch[0] * batch[1] },
              {},
              {},
              {},
              0 };
    }
    const int64_t rows = partials.parts > 1 ? partials.ld : problem.m;
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    Output &output = plan->params.output;
    output.d = strided(variant, d);
    output.extent_x = int(variant.for_x(problem.m, problem.n));
    output.extent_y = int(variant.for_y(problem.m, problem.n));
    output.x_contiguous = !variant.swapped;
    output.by_hand_from = by_hand_from(variant, d, rows);
    output.stages_c = partials.parts == 1 && can_stage_c(problem);
    output.part_batch = int(problem.batch[2]);

    const int span = output.x_contiguous ? 128 : 64;
    const int box_rows = output.x_contiguous ? BUFFER_BYTES / GROUP_ROWS / gemmux_type_size(d.type) : GROUP_ROWS;
    const gemmux_status status = plan->d.describe(d, problem.m, problem.n, batch, span, box_rows, false);
    return status == GEMMUX_OK && output.stages_c
               ? plan->c.describe(c, problem.m, problem.n, batch, span, box_rows, false)
               : status;
}

/* A cluster that splits k does one unit. The others stay, as many as fit at once. */
gemmux_status prepare_launch(const Variant &variant, const gemmux_device &device, const Choice &choice, Plan *plan)
{
    Launch &launch = plan->launch;
    int clusters = plan->params.schedule.units;
    launch = { dim3(clusters * choice.cluster()), variant.shape.threads(), variant.shape.shared_bytes(choice.stages),
               choice.cluster(), true };
    if (choice.cluster_k > 1)
        return GEMMUX_OK;

    int resident = 0;
    cudaError_t error;
    if (launch.cluster > 1) {
        const LaunchConfig config(launch, nullptr);
        error = cudaOccupancyMaxActiveClusters(&resident, variant.function, &config);
    } else {
        error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, variant.function, launch.threads,
                                                              launch.shared_bytes);
        resident *= device.processors;
    }
    launch.grid = dim3(std::clamp(resident, 1, clusters) * launch.cluster);
    return cuda_status(error, "count the blocks that fit the GPU");
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const Variant &variant = variant_of(self);
    const gemmux_problem &problem = *query->problem;
    Plan *plan = static_cast<Plan *>(state);
    Params &params = plan->params;
    Choice choice;
    choose(variant, *query, &choice);

    params.stages = choice.stages;
    params.loop = variant.main_loop(variant, problem);
    params.schedule = schedule_of(problem, Tiling(variant, problem), choice);
    params.terms.form = PLAIN_WORDS; /* for partial products, which keep these terms */
    params.terms.integer_sums = gemmux_sum_type(&problem) == GEMMUX_I32;
    params.terms.alpha[0] = params.terms.imag_sign = 1;
    params.terms.exact_alpha = 1;
    plan->partials = gemmux_partials_of(&problem, choice.parts);

    gemmux_status status = load_kernel(variant.function, MAX_SHARED_BYTES);
    if (status == GEMMUX_OK && choice.parts > 1)
        status = load_kernel(reduce_kernel(problem));
    if (status == GEMMUX_OK)
        status = prepare_feed(problem, variant.swapped, variant.x_is_mn_major(problem), variant.shape.rows(),
                              choice.cluster_y, choice.cluster_x, &params.feeds[0], &plan->x);
    if (status == GEMMUX_OK)
        status = prepare_feed(problem, !variant.swapped, variant.y_is_mn_major(problem), variant.shape.columns,
                              choice.cluster_x, 1, &params.feeds[1], &plan->y);
    if (status == GEMMUX_OK)
        status = prepare_output(variant, problem, plan);
    return status == GEMMUX_OK ? prepare_launch(variant, *query->device, choice, plan) : status;
}

/* Files a bias or a scale under the axis along which it varies. */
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
    add_vector(variant, problem.bias, args.bias, &terms.x_bias, &terms.y_bias);
    add_vector(variant, problem.scale_a, args.scale_a, &terms.x_scales[0], &terms.y_scale);
    add_vector(variant, problem.scale_b, args.scale_b, &terms.x_scales[1], &terms.y_scale);
    terms.reads_memory = problem.features & (GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES) ? 1 : 0;

    const bool by_rows = (problem.beta == GEMMUX_BETA_ZERO || params->output.stages_c) && !terms.y_bias.planes[0] &&
                         !terms.y_scale.planes[0] && (variant.shape.planes == 1 || args.alpha.imag == 0);
    terms.by_rows = by_rows && !terms.integer_sums;
    terms.form = by_rows ? form_of(problem, args) : GENERAL;
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Variant &variant = variant_of(self);
    const Plan &plan = *static_cast<const Plan *>(state);
    const bool split = plan.partials.parts > 1;
    const void *a[] = { args->a, args->a_imag }, *b[] = { args->b, args->b_imag };
    const void *d[] = { split ? args->workspace : args->d, args->d_imag };

    Params params = plan.params;
    if (!split)
        set_terms(variant, *problem, *args, &params);
    gemmux_status status = GEMMUX_OK;
    for (int plane = 0; plane < variant.shape.planes && status == GEMMUX_OK; plane++) {
        params.output.d.planes[plane] = d[plane];
        status = plan.x.encode(variant.for_x(a, b)[plane], &params.input_maps[0][plane]);
        if (status == GEMMUX_OK)
            status = plan.y.encode(variant.for_y(a, b)[plane], &params.input_maps[1][plane]);
        if (status == GEMMUX_OK && params.output.by_hand_from > 0)
            status = plan.d.encode(d[plane], &params.d_maps[plane]);
    }
    if (status == GEMMUX_OK && params.output.stages_c)
        status = plan.c.encode(args->c, &params.c_map);
    if (status == GEMMUX_OK)
        status = launch_kernel(variant.function, plan.launch, args->stream, params);
    return status == GEMMUX_OK && split ? launch_reduce(*problem, *args, plan.partials, true) : status;
}

} // namespace

void Catalogue::add(Variant variant, uint64_t features, const char *summary)
{
    const int rows = variant.shape.rows(), columns = variant.shape.columns;
    for (int turn = 0; turn < (rows == columns ? 1 : 2) && count < CAPACITY; turn++) {
        Entry &entry = entries[count];
        entry.variant = variant;
        entry.variant.swapped = turn == 1;
        const int m = turn ? columns : rows, n = turn ? rows : columns;
        snprintf(entry.name, sizeof entry.name, "%dx%d", m, n);
        entry.kernel = { sizeof(gemmux_kernel),
                         entry.name,
                         summary,
                         GEMMUX_DEVICE_CUDA,
                         GEMMUX_OPERATION_GEMM,
                         features,
                         0,
                         m,
                         n,
                         MN_MAJOR_DEPTH,
                         PARAMS,
                         &entry.variant,
                         sizeof(Plan),
                         supports,
                         prepare,
                         run,
                         nullptr };
        table[count++] = &entry.kernel;
    }
}

} // namespace hopper
