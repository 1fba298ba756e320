#include "dispatcher/adapter/panel.h"

#include "core/base/integer.h"

enum {
    PACKED_LD_BYTES = 128, /* a cache line of a GPU */
    SMALLEST_PANEL = 128,  /* rows or columns: fewer would not fill a tile */
};

static gemmux_dim dim_of(int axis)
{
    return axis == GEMMUX_AXIS_M ? GEMMUX_DIM_M : GEMMUX_DIM_N;
}

static int64_t offset_in_elements(const gemmux_problem *problem, int tensor, int axis, int64_t index)
{
    if (axis >= GEMMUX_AXIS_BATCH)
        return index * gemmux_batch_strides_of(problem, tensor)[axis - GEMMUX_AXIS_BATCH];
    if (!gemmux_has_dim(tensor, dim_of(axis)))
        return 0;
    if (tensor >= GEMMUX_FIRST_BLOCKED) {
        const gemmux_tensor *blocked = gemmux_blocked_of(problem, tensor);
        return axis == GEMMUX_AXIS_M
                   ? gemmux_block_offset(blocked->block_rows, blocked->row_run, blocked->row_stride, index)
                   : gemmux_block_offset(blocked->block_cols, blocked->col_run, blocked->col_stride, index);
    }
    if (tensor >= GEMMUX_OPERANDS)
        return gemmux_vector_of(problem, tensor)->axis == dim_of(axis) ? index : 0;
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    return axis == GEMMUX_AXIS_M ? gemmux_axis_offset(operand->row_stride, &operand->row_nest, index)
                                 : gemmux_axis_offset(operand->col_stride, &operand->col_nest, index);
}

int64_t gemmux_panel_offset(const gemmux_problem *problem, int tensor, int axis, int64_t index)
{
    const int64_t offset = offset_in_elements(problem, tensor, axis, index);
    return gemmux_is_pointer_array(problem, tensor) ? offset * (int64_t)sizeof(void *)
                                                    : gemmux_bytes_of(gemmux_type_of(problem, tensor), offset);
}

bool gemmux_panel_varies(const gemmux_problem *problem, int operand, int axis)
{
    const int mode = axis - GEMMUX_AXIS_BATCH;
    if (mode < 0)
        return gemmux_has_dim(operand, dim_of(axis));
    return gemmux_batch_strides_of(problem, operand)[mode] != 0 ||
           (operand <= GEMMUX_B && (gemmux_batch_strides_of(problem, gemmux_block_scale_of(operand))[mode] != 0 ||
                                    gemmux_batch_strides_of(problem, gemmux_zero_point_of(operand))[mode] != 0));
}

/* A panel's offset is added to the address. That is wrong under a swizzle, and along m or n of a pointer array. It
 * would move neither a triangle's diagonal, nor the offsets of groups, nor the rows and columns of a user's epilogue. A
 * sum of D must see all its terms. */
bool gemmux_panel_can_cut(const gemmux_problem *problem, int axis)
{
    if (axis >= GEMMUX_AXIS_BATCH
            ? problem->ragged != GEMMUX_NOT_GROUPED
            : gemmux_is_triangle(problem->fill) || problem->epilogue || problem->ragged == dim_of(axis))
        return false;
    if (axis < GEMMUX_AXIS_BATCH && problem->d_sum.type && !problem->summed && problem->d_sum.axis != dim_of(axis))
        return false;
    for (int operand = 0; operand < GEMMUX_OPERANDS; operand++) {
        const bool swizzled = gemmux_operand_of(problem, operand)->swizzle.bits != 0;
        const bool hidden = gemmux_is_pointer_array(problem, operand) ? axis < GEMMUX_AXIS_BATCH : swizzled;
        if (hidden && gemmux_panel_varies(problem, operand, axis))
            return false;
    }
    return true;
}

void gemmux_panel_problem(const gemmux_problem *problem, const gemmux_route *route, const int64_t *extents,
                          gemmux_problem *panel)
{
    *panel = *problem;
    panel->m = extents[GEMMUX_AXIS_M];
    panel->n = extents[GEMMUX_AXIS_N];
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        panel->batch[mode] = extents[GEMMUX_AXIS_BATCH + mode];
    for (int axis = 0; axis < GEMMUX_AXES; axis++) {
        for (int tensor = 0; tensor < GEMMUX_TENSORS && route->panel[axis] < gemmux_axis_size(problem, axis);
             tensor++) {
            int32_t *align = gemmux_align_in(panel, tensor);
            if (align && !gemmux_is_pointer_array(problem, tensor))
                *align =
                    gemmux_alignment((uint64_t)gemmux_panel_offset(problem, tensor, axis, route->panel[axis]), *align);
        }
    }
}

static int64_t extent_in_panel(const gemmux_problem *problem, const int64_t *extents, int operand, gemmux_dim dim)
{
    return gemmux_is_gathered(problem, operand, dim)
               ? problem->gather_extent
               : gemmux_dim_pick(dim, extents[GEMMUX_AXIS_M], extents[GEMMUX_AXIS_N], problem->k);
}

int64_t gemmux_panel_packed(const gemmux_problem *problem, const gemmux_route *route, const int64_t *extents,
                            int operand, gemmux_operand *packed)
{
    const gemmux_packing packing = route->packing[operand];
    const int64_t size = gemmux_max(gemmux_type_size(packing.type), 1);
    const int64_t rows = extent_in_panel(problem, extents, operand, gemmux_tensors[operand].rows);
    const int64_t cols = extent_in_panel(problem, extents, operand, gemmux_tensors[operand].cols);
    const int64_t ld = gemmux_round_up(packing.by_rows ? cols : rows, PACKED_LD_BYTES / size);
    *packed = (gemmux_operand){
        .type = packing.type,
        .flags = gemmux_operand_of(problem, operand)->flags & GEMMUX_CONJUGATE,
        .align = GEMMUX_MAX_ALIGN,
        .row_stride = packing.by_rows ? ld : 1,
        .col_stride = packing.by_rows ? 1 : ld,
    };
    int64_t elements = gemmux_saturating_mul(ld, packing.by_rows ? rows : cols);
    for (int axis = GEMMUX_AXIS_BATCH; axis < GEMMUX_AXES; axis++) {
        if (extents[axis] > 1 && gemmux_panel_varies(problem, operand, axis)) {
            packed->batch_stride[axis - GEMMUX_AXIS_BATCH] = elements;
            elements = gemmux_saturating_mul(elements, extents[axis]);
        }
    }
    return gemmux_saturating_mul(gemmux_ceil_div(elements, GEMMUX_WORKSPACE_ALIGN / size), GEMMUX_WORKSPACE_ALIGN);
}

gemmux_buffers gemmux_panel_buffers(const gemmux_problem *problem, const gemmux_route *route)
{
    gemmux_buffers buffers = { 0 };
    for (int operand = 0; operand < GEMMUX_OPERANDS; operand++) {
        if (route->packing[operand].type == GEMMUX_NO_TYPE)
            continue;
        gemmux_operand packed;
        const int64_t plane = gemmux_panel_packed(problem, route, route->panel, operand, &packed);
        buffers.real[operand] = buffers.size;
        if (gemmux_type_is_planar(packed.type))
            buffers.size = gemmux_saturating_add(buffers.size, plane);
        buffers.imag[operand] = buffers.size;
        buffers.size = gemmux_saturating_add(buffers.size, plane);
    }
    return buffers;
}

static int64_t size_with(const gemmux_problem *problem, const gemmux_route *route, int axis, int64_t extent)
{
    gemmux_route trial = *route;
    trial.panel[axis] = extent;
    return gemmux_panel_buffers(problem, &trial).size;
}

static int64_t common_multiple(int64_t a, int64_t b)
{
    return gemmux_saturating_mul(a, b / gemmux_gcd(a, b));
}

/* Panels start at multiples of this, so that each holds whole runs of every nested axis, and whole blocks, and starts
 * on a byte. */
static int64_t granule_of(const gemmux_problem *problem, int axis)
{
    if (axis >= GEMMUX_AXIS_BATCH)
        return 1;
    int64_t granule = 1;
    for (int tensor = 0; tensor < GEMMUX_OPERANDS; tensor++) {
        const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
        const gemmux_nest *nest = axis == GEMMUX_AXIS_M ? &operand->row_nest : &operand->col_nest;
        int64_t run = 1;
        for (int level = 0; level < GEMMUX_NEST_LEVELS && nest->extent[level] != 0; level++)
            run *= nest->extent[level];
        if (gemmux_panel_varies(problem, tensor, axis))
            granule = common_multiple(granule, gemmux_type_bits(operand->type) == 4 ? 2 : run);
    }
    for (int tensor = GEMMUX_FIRST_BLOCKED; tensor < GEMMUX_TENSORS; tensor++) {
        const gemmux_tensor *blocked = gemmux_blocked_of(problem, tensor);
        const int64_t block = axis == GEMMUX_AXIS_M ? blocked->block_rows : blocked->block_cols;
        const int64_t run = axis == GEMMUX_AXIS_M ? blocked->row_run : blocked->col_run;
        if (block != 0 && gemmux_has_dim(tensor, dim_of(axis)))
            granule = common_multiple(granule, block * gemmux_max(run, gemmux_type_bits(blocked->type) == 4 ? 2 : 1));
    }
    return gemmux_round_up(SMALLEST_PANEL, granule);
}

/* The extent after halving a panel along an axis, which is no smaller if that cannot be done. */
static int64_t halved(const gemmux_problem *problem, const gemmux_route *route, int axis)
{
    const int64_t extent = route->panel[axis];
    if (!gemmux_panel_can_cut(problem, axis))
        return extent;
    return gemmux_min(extent, gemmux_round_up(gemmux_ceil_div(extent, 2), granule_of(problem, axis)));
}

/* Of the axes from `first` to before `end`, halves the one that saves the most. */
static bool halve_best(const gemmux_problem *problem, gemmux_route *route, int first, int end)
{
    int64_t least = gemmux_panel_buffers(problem, route).size;
    int best = -1;
    for (int axis = first; axis < end; axis++) {
        const int64_t size = size_with(problem, route, axis, halved(problem, route, axis));
        if (size < least) {
            least = size;
            best = axis;
        }
    }
    if (best >= 0)
        route->panel[best] = halved(problem, route, best);
    return best >= 0;
}

/* Batches go first, since cutting them packs nothing twice and leaves each product whole. */
bool gemmux_panel_fit(const gemmux_problem *problem, gemmux_route *route, int64_t limit)
{
    while (gemmux_panel_buffers(problem, route).size > limit)
        if (!halve_best(problem, route, GEMMUX_AXIS_BATCH, GEMMUX_AXES) &&
            !halve_best(problem, route, 0, GEMMUX_AXIS_BATCH))
            return false;
    return true;
}
