/* Turns a choice into all of a kernel's params but addresses and scalars. */
#include "plugins/common/hopper/host/choice.cuh"
#include "plugins/common/hopper/host/plan.cuh"

namespace hopper
{
namespace
{

Schedule schedule_of(const TileShape &shape, const gemmux_problem &problem, const Tiling &tiling, const Choice &choice)
{
    const int64_t across = ceil_div(tiling.x, choice.cluster_x), down = ceil_div(tiling.y, choice.cluster_y);
    const int shares = choice.splits * choice.cluster_k;
    Schedule schedule;
    schedule.units = int(tiling.units(choice));
    schedule.cluster_x = Divisor::of(choice.cluster_x);
    schedule.cluster_y = Divisor::of(choice.cluster_y);
    schedule.cluster_k = Divisor::of(choice.cluster_k);
    schedule.tiles = Divisor::of(across * down);
    schedule.splits = Divisor::of(choice.splits);
    schedule.batch[0] = Divisor::of(problem.batch[0]);
    schedule.batch[1] = Divisor::of(problem.batch[1]);
    schedule.bands = Bands::of(across, down, choice.band);
    schedule.steps = int(tiling.steps / shares);
    schedule.longer_shares = int(tiling.steps % shares);
    schedule.step_elements = shape.depth * STEP_BYTES / gemmux_type_size(problem.a.type);
    schedule.round_elements = shares * schedule.step_elements;
    /* With fewer steps than this, the first group could get a whole tile ahead and signal the second twice. */
    const int staggered_steps = std::min(choice.stages, schedule.steps - 1);
    schedule.staggered_steps =
        choice.staggers && staggered_steps + schedule.steps > choice.stages ? staggered_steps : 0;
    return schedule;
}

/* The planes of a complex operand differ in their addresses alone. */
gemmux_status encode_planes(const TensorMapRecipe &recipe, CUtensorMap (&maps)[MAX_PLANES])
{
    const gemmux_status status = recipe.encode(&maps[0]);
    std::fill_n(maps + 1, MAX_PLANES - 1, maps[0]);
    return status;
}

gemmux_status prepare_load(const Variant &variant, const gemmux_problem &problem, const Choice &choice, bool is_y,
                           Params *params)
{
    TmaLoad *load = &params->loads[is_y];
    const bool is_b = is_y != variant.swapped;
    const bool mn_major = is_y ? variant.y_is_mn_major(problem) : variant.x_is_mn_major(problem);
    const int rows = is_y ? variant.shape.columns : variant.shape.rows();
    const int sharers = is_y ? choice.cluster_x : choice.cluster_y, ranks_apart = is_y ? 1 : choice.cluster_x;
    const gemmux_operand &operand = is_b ? problem.b : problem.a;
    const int span = mn_major ? mn_major_span(rows) : STEP_BYTES;
    load->mn_major = mn_major;
    for (int sharer = 0; sharer < sharers; sharer++)
        load->sharers |= 1 << sharer * ranks_apart;
    load->box_length = span / gemmux_type_size(operand.type);
    load->boxes = mn_major ? rows / load->box_length : variant.shape.depth;
    load->box_bytes = (mn_major ? load->box_length : rows) * STEP_BYTES;
    load->share_extent = (mn_major ? STEP_BYTES / gemmux_type_size(operand.type) : rows) / sharers;
    load->share_bytes = load->box_bytes / sharers;
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        load->batch_step[mode] = operand.batch_stride[mode] != 0;
    const TensorMapRecipe recipe(operand, is_b ? problem.k : problem.m, is_b ? problem.n : problem.k, problem.batch,
                                 span, load->share_extent, operand.type == GEMMUX_F32);
    return encode_planes(recipe, params->input_maps[is_y]);
}

int without_tma_from(const Variant &variant, const gemmux_operand &d, int64_t rows)
{
    const int size = gemmux_type_size(d.type), buffer_rows = variant.swapped ? 64 / size : GROUP_ROWS;
    if (!tma_can_reach(d))
        return 0;
    return rows * size % 16 == 0 ? INT32_MAX : int(rows / buffer_rows * buffer_rows);
}

/* C can come through D's buffers if it has D's type, and is sure to be needed. Else `gather` reads it. */
bool can_stage_c(const gemmux_problem &problem)
{
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        if (problem.batch[mode] > 1 && c.batch_stride[mode] == 0)
            return false;
    return problem.beta == GEMMUX_BETA_NONZERO && c.type == problem.d.type && c.type != GEMMUX_I32 &&
           !gemmux_type_is_planar(c.type) && tma_can_reach(c);
}

/* The kernel writes D or, if k is split, the partial products, whose splits extend the last batch mode. */
gemmux_status prepare_output(const Variant &variant, const gemmux_problem &problem, Plan *plan)
{
    const gemmux_partials &partials = plan->partials;
    gemmux_operand d = problem.d;
    int64_t batch[] = { problem.batch[0], problem.batch[1], problem.batch[2] * partials.splits };
    if (partials.splits > 1) {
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
    const int64_t rows = partials.splits > 1 ? partials.ld : problem.m;
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    Output &output = plan->params.output;
    output.d = strided(variant, d);
    output.extent_x = int(variant.for_x(problem.m, problem.n));
    output.extent_y = int(variant.for_y(problem.m, problem.n));
    output.x_contiguous = !variant.swapped;
    output.without_tma_from = without_tma_from(variant, d, rows);
    output.stages_c = partials.splits == 1 && can_stage_c(problem);
    output.split_batch = int(problem.batch[2]);

    const int span = output.x_contiguous ? 128 : 64;
    const int box_rows = output.x_contiguous ? BUFFER_BYTES / GROUP_ROWS / gemmux_type_size(d.type) : GROUP_ROWS;
    gemmux_status status = GEMMUX_OK;
    if (output.without_tma_from > 0)
        status = encode_planes({ d, problem.m, problem.n, batch, span, box_rows }, plan->params.d_maps);
    if (status == GEMMUX_OK && output.stages_c)
        status = TensorMapRecipe(c, problem.m, problem.n, batch, span, box_rows).encode(&plan->params.c_map);
    return status;
}

/* A cluster that splits k does one unit. Others are persistent, and as many are launched as fit at once. */
gemmux_status prepare_launch(const Variant &variant, const gemmux_device &device, const Choice &choice, Plan *plan)
{
    Launch &launch = plan->launch;
    int clusters = plan->params.schedule.units;
    launch = { dim3(clusters * choice.cluster()), variant.shape.threads(), variant.shape.shared_bytes(choice.stages),
               choice.cluster(), true };
    if (choice.cluster_k > 1)
        return GEMMUX_OK;

    /* How many larger clusters fit differs from chip to chip, and asking takes microseconds. */
    int resident = device.processors * blocks_per_processor(variant.shape, choice.stages) / launch.cluster;
    cudaError_t error = cudaSuccess;
    if (launch.cluster > 2 && 2 * clusters > resident) {
        const LaunchConfig config(launch, nullptr);
        int fit = 0;
        error = cudaOccupancyMaxActiveClusters(&fit, variant.function, &config);
        resident = std::min(resident, fit); /* the caller may have asked for fewer processors than there are */
    }
    launch.grid = dim3(std::clamp(resident, 1, clusters) * launch.cluster);
    return cuda_status(error, "count the blocks that fit the GPU");
}

} // namespace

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
    params.schedule = schedule_of(variant.shape, problem, Tiling(variant, problem), choice);
    params.terms.form = PLAIN_WORDS; /* for partial products, which keep these terms */
    params.terms.integer_acc = gemmux_sum_type(&problem) == GEMMUX_I32;
    params.terms.alpha[0] = params.terms.imag_sign = 1;
    params.terms.exact_alpha = 1;
    plan->streaming = Streaming::of(*query);
    params.output.eviction = plan->streaming.of_d();
    plan->partials = gemmux_partials_of(&problem, choice.splits);

    gemmux_status status = load_kernel(variant.function, MAX_SHARED_BYTES);
    if (status == GEMMUX_OK && choice.splits > 1)
        status = LightReduction::takes(problem, plan->partials) ? plan->light.prepare(*query, plan->partials)
                                                                : load_kernel(plan->reduce = reduce_kernel(problem));
    if (status == GEMMUX_OK)
        status = prepare_load(variant, problem, choice, false, &params);
    if (status == GEMMUX_OK)
        status = prepare_load(variant, problem, choice, true, &params);
    if (status == GEMMUX_OK)
        status = prepare_output(variant, problem, plan);
    return status == GEMMUX_OK ? prepare_launch(variant, *query->device, choice, plan) : status;
}

} // namespace hopper
