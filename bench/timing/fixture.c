#include "bench/timing/fixture.h"

#include "bench/reference/number.h"

#include <stdlib.h>

static double pool_value(const bench_operands *operands, bench_role role, size_t index)
{
    const size_t pool = role < BENCH_D ? role : BENCH_D;
    const double scale = bench_type_is_integer(operands->regions[role].operand.type) ? BENCH_INTEGER_DEVIATION : 1;
    return scale * operands->run->pools[pool * BENCH_POOL_SIZE + index % BENCH_POOL_SIZE];
}

/* Returns the bytes that a call touches. */
static double lay_out(bench_region *region, const bench_row *row, gemmux_operand operand, int64_t align, int64_t rows,
                      int64_t columns)
{
    const size_t size = (size_t)gemmux_type_size(operand.type);
    const int planes = gemmux_type_is_planar(operand.type) ? 2 : 1;

    *region = (bench_region){ .operand = operand, .part_size = (size_t)bench_part_size(operand.type) };
    if (size == 0)
        return 0;
    const int64_t last = (rows - 1) * operand.row_stride + (columns - 1) * operand.col_stride +
                         (row->batch - 1) * operand.batch_stride[0];
    region->skew = ((size_t)align > size ? (size_t)align : size) % BENCH_BUFFER_ALIGN;
    const size_t plane_size = bench_round_up(region->skew + (size_t)(last + 1) * size, BENCH_BUFFER_ALIGN);
    region->imag = planes == 2 ? plane_size : size / 2;
    region->set_size = (size_t)planes * plane_size;
    return (double)(rows * columns * (operand.batch_stride[0] ? row->batch : 1) * planes) * (double)size;
}

static double lay_out_vector(bench_region *region, const bench_row *row, gemmux_vector vector)
{
    const bool per_row = vector.axis == GEMMUX_PER_ROW, per_column = vector.axis == GEMMUX_PER_COLUMN;
    const gemmux_operand operand = { .type = vector.type, .row_stride = per_row, .col_stride = per_column };

    return lay_out(region, row, operand, row->align, per_row ? row->m : 1, per_column ? row->n : 1);
}

/* D has a spare set, which is never written, and from which set 0 is restored. */
static size_t region_size(const bench_operands *operands, bench_role role)
{
    return operands->regions[role].set_size * (size_t)(operands->sets + (role == BENCH_D));
}

/* Writes the pool once, and doubles it until the region is full. */
static bool fill(const bench_operands *operands, bench_role role, char *pool)
{
    const bench_region *region = &operands->regions[role];
    const bench_buffer *buffer = &operands->run->operands;
    const gemmux_type part = gemmux_type_real(region->operand.type);
    const size_t size = region_size(operands, role);
    size_t filled = 0;

    for (size_t i = 0; i < BENCH_POOL_SIZE && filled < size; i++, filled += region->part_size)
        bench_number_store(part, pool + filled, pool_value(operands, role, i));
    bool ok = bench_buffer_write(buffer, region->start, pool, filled, operands->run->stream);
    for (char *start = buffer->data + region->start; ok && filled < size; filled *= 2)
        ok = bench_memory_copy(buffer->device, start + filled, start, filled < size - filled ? filled : size - filled,
                               operands->run->stream);
    return ok;
}

bool bench_operands_create(bench_operands *operands, bench_timing_run *run, const bench_row *row)
{
    enum { MAX_SETS = 1 << 14 };
    *operands = (bench_operands){ .run = run, .row = row, .problem = bench_row_timed_problem(row, run->device.kind) };
    const gemmux_problem *problem = &operands->problem;
    bench_region *regions = operands->regions;

    const double touched = lay_out(&regions[BENCH_A], row, problem->a, row->align_a, row->m, row->k) +
                           lay_out(&regions[BENCH_B], row, problem->b, row->align_b, row->k, row->n) +
                           lay_out(&regions[BENCH_D], row, problem->d, row->align_c, row->m, row->n) +
                           lay_out_vector(&regions[BENCH_BIAS], row, problem->bias) +
                           lay_out_vector(&regions[BENCH_SCALE_A], row, problem->scale_a) +
                           lay_out_vector(&regions[BENCH_SCALE_B], row, problem->scale_b);
    const int64_t sets = (int64_t)((double)run->sweeper.size / touched) + 1;
    operands->sets = sets < MAX_SETS ? sets : MAX_SETS;

    size_t size = 0;
    for (bench_role role = 0; role < BENCH_ROLES; role++) {
        regions[role].start = size;
        size += region_size(operands, role);
    }
    char *pool = bench_allocate(BENCH_POOL_SIZE, sizeof(double));
    bool ok = pool && bench_buffer_reserve(&run->operands, run->device.kind, size);
    for (bench_role role = 0; ok && role < BENCH_ROLES; role++)
        ok = fill(operands, role, pool);
    free(pool);
    return ok;
}

/* The address of the real plane, or of the imaginary one, or NULL if there is no such plane. */
static char *plane(const bench_operands *operands, bench_role role, int64_t set, int part)
{
    const bench_region *region = &operands->regions[role];

    if (region->set_size == 0 || (part && !gemmux_type_is_planar(region->operand.type)))
        return NULL;
    return operands->run->operands.data + bench_operands_locate(operands, role, 0, 0, 0, part) +
           (size_t)set * region->set_size;
}

gemmux_args bench_operands_args(const bench_operands *operands, int64_t set)
{
    return (gemmux_args){
        .struct_size = sizeof(gemmux_args),
        .a = plane(operands, BENCH_A, set, 0),
        .b = plane(operands, BENCH_B, set, 0),
        .d = plane(operands, BENCH_D, set, 0),
        .a_imag = plane(operands, BENCH_A, set, 1),
        .b_imag = plane(operands, BENCH_B, set, 1),
        .d_imag = plane(operands, BENCH_D, set, 1),
        .bias = plane(operands, BENCH_BIAS, set, 0),
        .scale_a = plane(operands, BENCH_SCALE_A, set, 0),
        .scale_b = plane(operands, BENCH_SCALE_B, set, 0),
        .alpha = { 1, 0 },
        .beta = { operands->row->beta, 0 },
        .stream = operands->run->stream,
    };
}

bool bench_operands_restore(const bench_operands *operands)
{
    const bench_region *d = &operands->regions[BENCH_D];
    const bench_timing_run *run = operands->run;
    char *first = run->operands.data + d->start;

    return bench_memory_copy(run->device.kind, first, first + (size_t)operands->sets * d->set_size, d->set_size,
                             run->stream);
}

size_t bench_operands_locate(const bench_operands *operands, bench_role role, int64_t batch, int64_t row,
                             int64_t column, int part)
{
    const bench_region *region = &operands->regions[role];
    const gemmux_operand *operand = &region->operand;
    const int64_t offset = batch * operand->batch_stride[0] + row * operand->row_stride + column * operand->col_stride;

    return region->start + region->skew + (size_t)(offset * gemmux_type_size(operand->type)) +
           (part ? region->imag : 0);
}

double bench_operands_value(const bench_operands *operands, bench_role role, int64_t batch, int64_t row, int64_t column,
                            int part)
{
    const bench_region *region = &operands->regions[role];
    const gemmux_type type = region->operand.type;

    if (type == GEMMUX_NO_TYPE || (part && !gemmux_type_is_complex(type)))
        return 0;
    const size_t spare = role == BENCH_D ? (size_t)operands->sets * region->set_size : 0;
    const size_t offset = bench_operands_locate(operands, role, batch, row, column, part) - region->start + spare;
    const double value =
        bench_number_round(gemmux_type_real(type), pool_value(operands, role, offset / region->part_size));
    return part && (region->operand.flags & GEMMUX_CONJUGATE) ? -value : value;
}
