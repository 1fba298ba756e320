#include "bench/reference/operands.h"

#include "bench/support/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_GUARD = 512, LARGEST_GUARD = 1 << 18 };

typedef struct range {
    int64_t least, most;
} range;

static void widen(range *r, int64_t extent, int64_t stride)
{
    *(stride < 0 ? &r->least : &r->most) += (extent - 1) * stride;
}

static void widen_by_axis(range *r, int64_t extent, int64_t stride, const gemmux_nest *nest)
{
    for (int level = 0; level < GEMMUX_NEST_LEVELS && nest->extent[level]; level++) {
        widen(r, nest->extent[level], stride);
        extent /= nest->extent[level];
        stride = nest->stride[level];
    }
    widen(r, extent, stride);
}

static int64_t round_up(int64_t size, int64_t unit)
{
    return (int64_t)bench_round_up((size_t)size, (size_t)unit);
}

/* The first position from `cursor` on that is aligned to `align`, and mostly to no more than that. */
static int64_t skew(int64_t cursor, int32_t align, bench_random *random)
{
    const int64_t steps = align < GEMMUX_MAX_ALIGN
                              ? 2 * bench_random_between(random, 0, 3) + 1
                              : bench_random_between(random, 0, 1) * bench_random_between(random, 0, 15);
    return round_up(cursor, BENCH_BUFFER_ALIGN) + steps * align;
}

/* Wide enough to catch a column too many. */
static int64_t guard_size(const gemmux_operand *operand)
{
    const int64_t line = (llabs(operand->row_stride) + llabs(operand->col_stride)) * gemmux_type_size(operand->type);
    return SMALLEST_GUARD + (2 * line < LARGEST_GUARD ? 2 * line : LARGEST_GUARD);
}

/* Places an item from `cursor` on. */
static void place_item(bench_place *place, const gemmux_problem *problem, int64_t cursor, bench_random *random)
{
    const gemmux_operand *operand = &place->operand;
    const bool by_pointers = operand->flags & GEMMUX_POINTER_ARRAY;
    const int64_t size = gemmux_type_size(operand->type);
    const int planes = gemmux_type_is_planar(operand->type) ? 2 : 1;
    range offsets = { 0, operand->swizzle_origin }, slots = { 0, 0 };

    widen_by_axis(&offsets, place->rows, operand->row_stride, &operand->row_nest);
    widen_by_axis(&offsets, place->columns, operand->col_stride, &operand->col_nest);
    for (int mode = 0; mode < GEMMUX_BATCH_MODES; mode++)
        widen(by_pointers ? &slots : &offsets, problem->batch[mode], operand->batch_stride[mode]);
    offsets.most |= (INT64_C(1) << (operand->swizzle.base + operand->swizzle.bits)) - 1;

    const int64_t below = -offsets.least * size, above = (offsets.most + 1) * size;
    place->begin = cursor;
    place->slots = slots.most + 1;
    place->pitch = round_up(below + above + 1, GEMMUX_MAX_ALIGN);
    for (int plane = 0; plane < planes && by_pointers; plane++) {
        place->pointers[plane] = round_up(cursor, BENCH_BUFFER_ALIGN);
        cursor = place->pointers[plane] + place->slots * (int64_t)sizeof(void *);
    }
    /* Either plane may come first. */
    for (int i = 0, swapped = planes == 2 && bench_random_chance(random, 25); i < planes; i++) {
        const int64_t origin = skew(cursor + (i ? guard_size(operand) : 0) + below, operand->align, random);
        place->origin[i ^ swapped] = origin;
        cursor = origin + slots.most * place->pitch + above;
    }
    if (planes == 1)
        place->origin[1] = place->origin[0] + size / 2;
    place->end = cursor;
}

static bench_place vector_place(const gemmux_problem *problem, const gemmux_vector *vector)
{
    const bool per_row = vector->axis == GEMMUX_PER_ROW, per_column = vector->axis == GEMMUX_PER_COLUMN;
    bench_place place = { .rows = per_row ? problem->m : 1, .columns = per_column ? problem->n : 1 };

    place.operand = (gemmux_operand){
        .type = vector->type, .align = gemmux_type_size(vector->type), .row_stride = per_row, .col_stride = per_column
    };
    memcpy(place.operand.batch_stride, vector->batch_stride, sizeof vector->batch_stride);
    return place;
}

void bench_image_lay_out(bench_image *image, const bench_case *test)
{
    const gemmux_problem *p = &test->problem;
    const bool is_copy = p->b.type == GEMMUX_NO_TYPE;
    const gemmux_vector scalar = { .type = p->beta == GEMMUX_BETA_ON_DEVICE ? gemmux_scalar_type(p) : GEMMUX_NO_TYPE };
    bench_random random = { ~test->seed };

    *image = (bench_image){
        .test = test,
        .first = test->workspace_size % BENCH_BUFFER_ALIGN,
        .places = { { .operand = p->a, .rows = p->m, .columns = is_copy ? p->n : p->k },
                    { .operand = p->b, .rows = p->k, .columns = p->n },
                    { .operand = p->c, .rows = p->m, .columns = p->n },
                    { .operand = p->d, .rows = p->m, .columns = p->n },
                    vector_place(p, &p->bias),
                    vector_place(p, &p->scale_a),
                    vector_place(p, &p->scale_b),
                    vector_place(p, &scalar),
                    vector_place(p, &scalar) },
    };

    int64_t cursor = BENCH_BUFFER_ALIGN + SMALLEST_GUARD;
    const int last = is_copy ? BENCH_ITEM_A : (int)bench_random_between(&random, BENCH_ITEM_A, BENCH_ITEM_B);
    for (int i = 1; i <= BENCH_ITEMS; i++) {
        const int item = (last + i) % BENCH_ITEMS;
        bench_place *place = &image->places[item];

        if (place->operand.type == GEMMUX_NO_TYPE || place->rows == 0 || place->columns == 0) {
            *place = (bench_place){ 0 };
            continue;
        }
        /* Vectors are mostly aligned in practice, and kernels may have a faster way for those. */
        if (item > BENCH_ITEM_D && bench_random_chance(&random, 60))
            place->operand.align = GEMMUX_MAX_ALIGN;
        place_item(place, p, cursor, &random);
        cursor = place->end + (item == last ? 0 : guard_size(&place->operand));
    }
    image->size = (size_t)cursor;
}

/* Matrices lie in the reverse order of their pointers, so that the array cannot pass for a stride. */
static int64_t slot_origin(const bench_place *place, int64_t slot, int part)
{
    return place->origin[part] + (place->slots - 1 - slot) * place->pitch;
}

bench_matrix bench_image_matrix(const bench_image *image, bench_item item, int64_t batch)
{
    const bench_place *place = &image->places[item];
    const gemmux_operand *operand = &place->operand;
    const int64_t step = gemmux_batch_offset(&image->test->problem, operand->batch_stride, batch);
    const bool by_pointers = operand->flags & GEMMUX_POINTER_ARRAY;

    return (bench_matrix){
        .operand = operand,
        .part = gemmux_type_real(operand->type),
        .parts = (operand->type != GEMMUX_NO_TYPE) + gemmux_type_is_complex(operand->type),
        .origin = { slot_origin(place, by_pointers ? step : 0, 0), slot_origin(place, by_pointers ? step : 0, 1) },
        .offset = operand->swizzle_origin + (by_pointers ? 0 : step),
        .element_size = gemmux_type_size(operand->type),
        .part_size = gemmux_type_size(gemmux_type_real(operand->type)),
        .is_flat = !operand->row_nest.extent[0] && !operand->col_nest.extent[0] && !operand->swizzle.bits,
        .sign = { 1, operand->flags & GEMMUX_CONJUGATE ? -1 : 1 },
    };
}

static void *bind_plane(const bench_image *image, bench_item item, int plane, char *bytes, char *base)
{
    const bench_place *place = &image->places[item];

    if (place->operand.type == GEMMUX_NO_TYPE || (plane && !gemmux_type_is_planar(place->operand.type)))
        return NULL;
    if (!(place->operand.flags & GEMMUX_POINTER_ARRAY))
        return base + place->origin[plane];
    for (int64_t slot = 0; slot < place->slots; slot++)
        ((char **)(bytes + place->pointers[plane]))[slot] = base + slot_origin(place, slot, plane);
    return base + place->pointers[plane];
}

gemmux_args bench_image_bind(const bench_image *image, char *bytes, char *base)
{
    const bool on_device = image->test->problem.beta == GEMMUX_BETA_ON_DEVICE;
    const gemmux_scalar unused = { 0, 0 };
    void *planes[2][BENCH_ITEMS];

    for (int i = 0; i < 2 * BENCH_ITEMS; i++)
        planes[i % 2][i / 2] = bind_plane(image, (bench_item)(i / 2), i % 2, bytes, base);
    return (gemmux_args){
        .struct_size = sizeof(gemmux_args),
        .a = planes[0][BENCH_ITEM_A],
        .b = planes[0][BENCH_ITEM_B],
        .c = planes[0][BENCH_ITEM_C],
        .d = planes[0][BENCH_ITEM_D],
        .a_imag = planes[1][BENCH_ITEM_A],
        .b_imag = planes[1][BENCH_ITEM_B],
        .c_imag = planes[1][BENCH_ITEM_C],
        .d_imag = planes[1][BENCH_ITEM_D],
        .bias = planes[0][BENCH_ITEM_BIAS],
        .scale_a = planes[0][BENCH_ITEM_SCALE_A],
        .scale_b = planes[0][BENCH_ITEM_SCALE_B],
        .alpha = on_device ? unused : image->test->alpha,
        .beta = on_device ? unused : image->test->beta,
        .device_alpha = planes[0][BENCH_ITEM_ALPHA],
        .device_beta = planes[0][BENCH_ITEM_BETA],
    };
}

void bench_image_name_byte(const bench_image *image, size_t byte, char *text, size_t size)
{
    static const char *const names[] = { "A", "B", "C", "D", "the bias", "scale_a", "scale_b", "alpha", "beta" };
    const int64_t at = (int64_t)byte;
    int64_t nearest = at - (int64_t)image->first;

    snprintf(text, size, "%lld bytes past the end of the workspace", (long long)nearest);
    for (int item = 0; item < BENCH_ITEMS; item++) {
        const bench_place *place = &image->places[item];
        const int64_t distance = at < place->begin ? place->begin - at : at >= place->end ? at - place->end : -1;

        if (place->operand.type == GEMMUX_NO_TYPE || distance >= nearest)
            continue;
        const int later = place->origin[1] > place->origin[0];
        const int plane = gemmux_type_is_planar(place->operand.type) && (at >= place->origin[later] ? later : !later);
        nearest = distance;
        snprintf(text, size, "at element offset %lld of %s%s",
                 (long long)floor((double)(at - place->origin[plane]) / gemmux_type_size(place->operand.type)),
                 plane ? "the imaginary plane of " : "", names[item]);
    }
}
