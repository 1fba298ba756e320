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

int64_t gemmux_panel_offset(const gemmux_problem *problem, int tensor, int axis, int64_t index)
{
    const int64_t unit = gemmux_batch_unit(problem, tensor);
    if (axis >= GEMMUX_AXIS_BATCH)
        return index * gemmux_batch_strides_of(problem, tensor)[axis - GEMMUX_AXIS_BATCH] * unit;
    if (tensor >= GEMMUX_OPERANDS)
        return gemmux_vector_of(problem, tensor)->axis == dim_of(axis) ? index * unit : 0;
    const gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    if (!gemmux_panel_varies(problem, tensor, axis))
        return 0;
    return unit * (axis == GEMMUX_AXIS_M ? gemmux_axis_offset(operand->row_stride, &operand->row_nest, index)
                                         : gemmux_axis_offset(operand->col_stride, &operand->col_nest, index));
}

bool gemmux_panel_varies(const gemmux_problem *problem, int operand, int axis)
{
    if (axis >= GEMMUX_AXIS_BATCH)
        return gemmux_batch_strides_of(problem, operand)[axis - GEMMUX_AXIS_BATCH] != 0;
    return gemmux_tensors[operand].rows == dim_of(axis) || gemmux_tensors[operand].cols == dim_of(axis);
}

/* A panel's offset is added to the address. That is wrong under a swizzle, and along m or n of a pointer array. */
bool gemmux_panel_can_cut(const gemmux_problem *problem, int axis)
{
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
        for (int tensor = 0; tensor < GEMMUX_OPERANDS && route->panel[axis] < gemmux_axis_size(problem, axis);
             tensor++) {
            gemmux_operand *operand = gemmux_operand_of(panel, tensor);
            const int64_t step = gemmux_panel_offset(problem, tensor, axis, route->panel[axis]);
            if (!gemmux_is_pointer_array(problem, tensor))
                operand->align = gemmux_alignment((uint64_t)step, operand->align);
        }
    }
}

int64_t gemmux_panel_packed(const gemmux_problem *problem, const gemmux_route *route, const int64_t *extents,
                            int operand, gemmux_operand *packed)
{
    const gemmux_packing packing = route->packing[operand];
    const int64_t size = gemmux_max(gemmux_type_size(packing.type), 1);
    const int64_t m = extents[GEMMUX_AXIS_M], n = extents[GEMMUX_AXIS_N];
    const int64_t rows = gemmux_dim_pick(gemmux_tensors[operand].rows, m, n, problem->k);
    const int64_t cols = gemmux_dim_pick(gemmux_tensors[operand].cols, m, n, problem->k);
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

/* Panels start at multiples of this, so that each holds whole runs of every nested axis. */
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
            granule *= run / gemmux_gcd(granule, run);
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
