/* Turns a choice into all of the lean kernel's params but addresses and scalars. */
#include "plugins/common/layer/strips.cuh"
#include "plugins/tensorop_sm90/lean/plan.cuh"

namespace hopper::lean
{
namespace
{

Kernels kernels_for(const Product &product)
{
    switch (product.problem.a.type) {
    case GEMMUX_F16:
        return f16_kernels(product.x.mn_major, product.y.mn_major);
    case GEMMUX_BF16:
        return bf16_kernels(product.x.mn_major, product.y.mn_major);
    case GEMMUX_E4M3:
        return e4m3_kernels(product.problem.d.type, product.promotes);
    case GEMMUX_I8:
        return i8_kernels();
    default:
        return tf32_kernels();
    }
}

int last_start(const Product &product, const Operand &operand, int tile)
{
    return product.may_overlap(operand) ? int(std::max<int64_t>(operand.extent - tile, 0)) : INT32_MAX;
}

Schedule schedule_of(const Product &product, const Choice &choice)
{
    const bool splits = choice.cluster.k > 1;
    Schedule schedule{};
    schedule.x_mask = choice.cluster.x - 1;
    schedule.y_shift = splits ? 31 : choice.cluster.x / 2;
    schedule.k_mask = splits ? -1 : 0;
    schedule.cluster_y = choice.cluster.y;
    schedule.ways = choice.cluster.k;
    schedule.steps = int(product.steps / choice.cluster.k);
    schedule.extra_steps = int(product.steps % choice.cluster.k);
    return schedule;
}

Tail tail_of(const TailSplit &split, int clusters)
{
    const Divisor tiles = Divisor::of(std::max(split.tiles, 1));
    return { clusters - split.tiles, split.partials(), tiles, split.owner_steps, split.helper_steps, nullptr };
}

void place_tiles(const Product &product, const gemmux_query &query, const Choice &choice, Plan *plan)
{
    const int64_t across = choice.across(product), down = choice.down(product), units = choice.units(product);
    const int resident = choice.resident_clusters(query.device->processors);
    const TailSplit &tail = choice.tail;
    const int64_t band = query.params[BAND] ? query.params[BAND] : choice.band(product);
    Schedule &schedule = plan->params.schedule;
    schedule.tiles = Divisor::of(across * down);
    schedule.bands = Bands::of(across, down, int(std::min(band, across)));
    schedule.units = int(units) - tail.tiles;
    schedule.clusters = int(choice.cluster.k > 1 ? units : std::min<int64_t>(units + tail.helpers, resident));
    plan->paced_params.tail = tail_of(tail, schedule.clusters);
    plan->launch.grid = dim3(choice.cluster.blocks(), schedule.clusters);

    /* With PDL, blocks go wherever one of the last kernel ends. That scatters the patches of placement.cuh, and costs a
     * long k more than the early start saves. */
    plan->launch.pdl = choice.cluster.blocks() > 1 || across == 1 || down == 1 || product.steps <= 20;
}

/* What start.cuh needs. Only whole tiles start early. */
void plan_early_loads(const Product &product, const Choice &choice, Params *params)
{
    const Cluster &cluster = choice.cluster;
    Schedule &schedule = params->schedule;
    if (schedule.clusters > std::min(MAX_EARLY_BLOCKS / cluster.blocks(), schedule.units))
        return;

    /* The consumers wait until the entry steps are issued, which takes longer for large steps or further boxes. */
    const bool is_light = product.rows() + choice.width < 256 && params->x.last_box + params->y.last_box == 0;
    params->early_steps = std::min(schedule.steps, choice.slots);
    params->entry_steps = std::min<int>(params->early_steps, is_light ? 4 : product.paced ? 1 : 2);
    if (params->early_steps == product.steps && cluster.k == 1)
        schedule.early_parts = std::min(product.parts, choice.slots - params->early_steps);

    const auto tiles = first_tiles<MAX_EARLY_BLOCKS>(cluster, schedule.clusters);
    FirstWork *next = params->first_works;
    for (int unit = 0; unit < schedule.clusters; unit++) {
        int batch = tiles[unit];
        const int2 tile = schedule.bands.tile_at(schedule.tiles.take(batch));
        for (int rank = 0; rank < cluster.blocks(); rank++)
            *next++ = { uint8_t(tile.x * cluster.x + rank % cluster.x),
                        uint8_t(tile.y * cluster.y + rank / cluster.x % cluster.y), uint8_t(batch),
                        uint8_t(rank % cluster.k) };
    }
}

/* The last steps of a tile, which the groups take one after the other. */
int staggered_steps(const Product &product, const Choice &choice, const Schedule &schedule)
{
    const bool ends_quickly =
        product.paced && gemmux_type_size(product.problem.d.type) == 2 && !product.problem.aux_use;
    const TailSplit &tail = choice.tail;
    const int shortest = tail.partials_each > 0 ? std::min(tail.owner_steps, tail.helper_steps) : schedule.steps;
    const int steps = std::min({ ends_quickly ? 2 : 4, shortest - 1, choice.slots - product.parts / 2 });
    /* Otherwise the first group could get a whole tile ahead, and signal the second twice. */
    const bool is_safe = (schedule.units == schedule.clusters && tail.partials_each == 0) ||
                         steps + product.parts + shortest > choice.slots;
    return product.groups > 1 && choice.cluster.k == 1 && is_safe ? steps : 0;
}

TensorMapRecipe recipe_of(const gemmux_problem &problem, const gemmux_operand &operand, int64_t rows, int64_t columns,
                          int box_rows, bool is_input)
{
    TensorMapRecipe recipe(operand, rows, columns, problem.batch, STEP_BYTES, box_rows,
                           is_input && operand.type == GEMMUX_F32);
    recipe.dimensions = 3;
    return recipe;
}

/* Cuts a tile of `total` along `side` into boxes of `length`. A shorter last box gets the `narrow` map. */
gemmux_status encode_boxes(TensorMapRecipe recipe, int side, cuuint32_t total, cuuint32_t length, CUtensorMap *whole,
                           CUtensorMap *narrow)
{
    cuuint32_t &box = recipe.box[side];
    box = std::min(box, total);
    const gemmux_status status = recipe.encode(whole);
    if (status != GEMMUX_OK || total <= length || total % length == 0)
        return status;
    box = std::min(box, total % length);
    return recipe.encode(narrow);
}

/* A matrix that is read about once comes from memory faster if L2 fetches two steps at a time. */
bool fetches_two_steps(const Product &product, const Choice &choice)
{
    return std::min(choice.across(product), choice.down(product)) <= 2 && choice.cluster.k == 1 &&
           product.steps >= 16 && !product.x.mn_major && !product.y.mn_major;
}

gemmux_status prepare_input(const Product &product, const Choice &choice, bool is_y, Params *params)
{
    const gemmux_problem &problem = product.problem;
    const Operand &operand = is_y ? product.y : product.x;
    const int loaded = operand.loaded_rows(is_y ? choice.width : product.rows(), is_y);
    const int last_box = operand.mn_major ? (loaded - 1) / BOX_ROWS : 0;
    const int sharers = is_y ? choice.cluster.x : choice.cluster.y, ranks_apart = is_y ? 1 : choice.cluster.x;
    (is_y ? params->y : params->x) = { uint16_t(loaded * STEP_BYTES), operand.layout.batch_stride[0] != 0,
                                       uint8_t(sharers > 1 ? 1 | 1 << ranks_apart : 1), uint8_t(last_box),
                                       last_box > 0 && loaded % BOX_ROWS != 0 };

    const bool is_b = is_y != product.swapped;
    TensorMapRecipe recipe = recipe_of(problem, operand.layout, is_b ? problem.k : problem.m,
                                       is_b ? problem.n : problem.k, operand.mn_major ? MN_MAJOR_DEPTH : loaded, true);
    if (fetches_two_steps(product, choice))
        recipe.promotion = CU_TENSOR_MAP_L2_PROMOTION_L2_256B;
    CUtensorMap *maps = is_y ? params->y_maps : &params->x_map;
    /* X's boxes are all whole. */
    return operand.mn_major ? encode_boxes(recipe, 0, loaded, BOX_ROWS, maps, is_y ? maps + 1 : nullptr)
                            : recipe.encode(maps);
}

gemmux_status prepare_output(const Product &product, const Choice &choice, Plan *plan)
{
    const gemmux_problem &problem = product.problem;
    const int size = gemmux_type_size(problem.d.type), share = choice.share_width();
    Output &output = plan->params.output;
    output.type = size == 4 ? GEMMUX_F32 : problem.d.type;
    output.width = share;
    output.owners = choice.width / share;
    output.owner_of = ceil_div(256, share / WIDTH_STEP);
    output.parts = product.parts;
    output.y_contiguous = product.swapped;
    output.box_length = 128 / size;
    const int box_width = product.swapped || product.paced ? output.box_length : share;
    output.boxes = ceil_div(share, box_width);
    output.box_bytes = 128 * box_width;
    output.narrow_box = output.boxes > 1 && share % box_width != 0 ? output.boxes - 1 : -1;
    const int box_rows = int(std::min<int64_t>(box_width, problem.n));
    output.c_bytes = !product.reads_c() ? 0 : (product.paced ? 1 : output.boxes) * box_rows * 128;
    output.extent_x = int(product.x.extent);
    output.extent_y = int(product.y.extent);

    /* No box that is stored may reach into the next share, so what is stored needs a `narrow` map too. */
    const auto encode = [&](const gemmux_operand &operand, CUtensorMap *whole, CUtensorMap *narrow) {
        const TensorMapRecipe recipe = recipe_of(problem, operand, problem.m, problem.n, box_rows, false);
        return narrow ? encode_boxes(recipe, !product.swapped, share, box_width, whole, narrow) : recipe.encode(whole);
    };
    Params &params = plan->params;
    gemmux_status status = product.has_aligned_d ? encode(problem.d, &params.d_maps[0], &params.d_maps[1]) : GEMMUX_OK;
    if (status == GEMMUX_OK && problem.aux_use == GEMMUX_AUX_SAVE)
        status = encode(aux_operand(problem), &params.c_map, &plan->paced_params.narrow_aux_map);
    if (status == GEMMUX_OK && product.reads_c())
        status = encode(problem.aux_use ? aux_operand(problem) : *gemmux_problem_c(&problem), &params.c_map, nullptr);
    return status;
}

} // namespace

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const gemmux_problem &problem = *query->problem;
    const Product product(variant_of(self), problem);
    Plan *plan = static_cast<Plan *>(state);
    Params &params = plan->params;
    const Choice choice = choose(self, product, *query);
    const Memory memory(product, choice);

    params.groups = product.groups;
    params.width = choice.width;
    params.slots = choice.slots;
    params.slot_bytes = memory.slot_bytes;
    params.last_x = last_start(product, product.x, product.rows());
    params.last_y = last_start(product, product.y, choice.width);
    params.cluster = choice.cluster.blocks();
    params.sharers = choice.cluster.sharers();
    params.schedule = schedule_of(product, choice);
    params.tables = BARRIER_BYTES + choice.slots * memory.slot_bytes;
    params.mailboxes = params.tables + memory.table_bytes;
    const int d_size = gemmux_type_size(problem.d.type);
    plan->paced_params = {
        {}, {}, problem.aux_use, nullptr, nullptr, problem.d.col_stride * d_size, problem.d.batch_stride[0] * d_size
    };
    plan->stores_by_tma = product.has_aligned_d;
    plan->streaming = Streaming::of(*query);
    params.d_eviction = plan->streaming.of_d();
    plan->kernels = kernels_for(product);
    plan->launch = {
        {}, (1 + product.groups) * GROUP_THREADS, memory.bytes(choice.slots), choice.cluster.blocks(), true
    };
    place_tiles(product, *query, choice, plan);
    params.staggered_steps = staggered_steps(product, choice, params.schedule);

    gemmux_status status = product.paced ? load_kernel(plan->kernels.paced, MAX_SHARED_BYTES)
                                         : load_kernel(plan->kernels.plain, MAX_SHARED_BYTES);
    if (status == GEMMUX_OK && layer::sums_d(problem))
        status = layer::load_add_strips();
    if (status == GEMMUX_OK)
        status = prepare_input(product, choice, false, &params);
    if (status == GEMMUX_OK)
        status = prepare_input(product, choice, true, &params);
    plan_early_loads(product, choice, &params);
    return status == GEMMUX_OK ? prepare_output(product, choice, plan) : status;
}

} // namespace hopper::lean
