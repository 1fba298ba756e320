#include "tests/plugins/numerics/array.h"

#include "plugins/common/numeric/element.h"
#include "tests/support/compare.h"
#include "tests/support/support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE_BYTES = 16 << 20, FAR_ALIGN = 128, INPUT_PADDING = 0xFF, OUTPUT_PADDING = 0x55, E5M2_INFINITY = 0x7C };

/* In bytes, from the start of the first plane. */
typedef struct piece {
    size_t in_memory, in_image, size;
} piece;

static int plane_count(const array *array)
{
    return 1 + gemmux_type_is_planar(array->shape.type);
}

static size_t bytes_of(const array *array, int64_t elements)
{
    return (size_t)elements * (size_t)gemmux_type_size(array->shape.type);
}

static size_t plane_distance(const array *array)
{
    return bench_round_up(bytes_of(array, array->extent), GEMMUX_MAX_ALIGN);
}

static int64_t piece_count(const array *array)
{
    return array->pieces * plane_count(array);
}

static piece piece_at(const array *array, int64_t index)
{
    const int64_t plane = index / array->pieces, i = index % array->pieces;
    int64_t start = i * array->image_extent, start_in_image = 0, count = array->extent - start;

    if (array->form == ARRAY_BY_LINES) {
        start = i % array->lines * array->ld + i / array->lines * array->operand.batch_stride[0];
        start_in_image = i * array->length;
        count = array->length;
    }
    return (piece){ (size_t)plane * plane_distance(array) + bytes_of(array, start),
                    bytes_of(array, plane * array->image_extent + start_in_image),
                    bytes_of(array, count < array->image_extent ? count : array->image_extent) };
}

static int64_t stride_of(const array *array, int64_t asked, int64_t tight, int64_t count)
{
    if (asked != ARRAY_FAR)
        return asked == ARRAY_SHARED ? 0 : asked ? asked : tight;
    const size_t reach = (UINT64_C(8) << 30) / bytes_of(array, plane_count(array));
    return (int64_t)bench_round_up(reach / (size_t)(count - 1) + 1, FAR_ALIGN);
}

static void lay_out(array *array, const array_fill *fill)
{
    const array_shape *shape = &array->shape;
    const int64_t length = array->length = shape->by_rows ? shape->columns : shape->rows;
    const int64_t lines = array->lines = shape->by_rows ? shape->rows : shape->columns;
    const int64_t ld = array->ld = stride_of(array, fill->ld, length ? length : 1, lines);
    const int64_t batch_stride = stride_of(array, fill->batch_stride, ld * lines, shape->batches);
    const int64_t most = PIECE_BYTES / gemmux_type_size(shape->type);

    array->operand = (gemmux_operand){ .type = shape->type,
                                       .row_stride = shape->by_rows ? ld : 1,
                                       .col_stride = shape->by_rows ? 1 : ld,
                                       .batch_stride = { batch_stride } };
    if (length == 0 || lines == 0)
        return;
    array->matrices = batch_stride ? shape->batches : 1;
    array->image_extent = array->extent = (array->matrices - 1) * batch_stride + (lines - 1) * ld + length;
    array->pieces = 1;
    const int64_t count = length * lines * array->matrices;
    if (array->extent - count > most) {
        array->form = ARRAY_BY_LINES;
        array->pieces = lines * array->matrices;
        array->image_extent = count;
    } else if (array->extent == count && shape->is_uniform) {
        array->form = ARRAY_REPEATED;
        array->pieces = (count + most - 1) / most;
        array->image_extent = count < most ? count : most;
    }
}

static void store(const array *array, char *image, int64_t index, double real, double imag)
{
    const gemmux_type type = array->shape.type, part = gemmux_type_real(type);

    if (gemmux_type_is_interleaved(type))
        index *= 2;
    if (type == GEMMUX_E5M2 && isinf(real)) /* which a conversion would saturate */
        ((uint8_t *)image)[index] = E5M2_INFINITY | (real < 0) << 7;
    else
        gemmux_store_f64(part, image, index, real);
    if (gemmux_type_is_complex(type))
        gemmux_store_f64(part, image, index + (gemmux_type_is_planar(type) ? array->image_extent : 1), imag);
}

static void draw_uniform(const array *array, char *image, const array_fill *fill)
{
    const size_t size = bytes_of(array, array->image_extent);

    store(array, image, 0, fill->real, fill->imag);
    for (char *plane = image; plane < image + size * (size_t)plane_count(array); plane += size)
        for (size_t done = bytes_of(array, 1); done < size; done *= 2)
            memcpy(plane + done, plane, done < size - done ? done : size - done);
}

static void draw_lines(const array *array, char *image, const array_fill *fill)
{
    for (int64_t i = 0; i < array->lines * array->matrices; i++) {
        const int64_t line = i % array->lines, matrix = i / array->lines;
        const int64_t start = array->form == ARRAY_BY_LINES
                                  ? i * array->length
                                  : line * array->ld + matrix * array->operand.batch_stride[0];
        for (int64_t place = 0; place < array->length; place++) {
            const int64_t row = array->shape.by_rows ? line : place, column = array->shape.by_rows ? place : line;
            store(array, image, start + place, fill->real_at ? fill->real_at(row, column, matrix) : fill->real,
                  fill->imag);
        }
    }
}

bench_buffer array_image(const array *array, const array_fill *fill)
{
    const size_t size = bytes_of(array, array->image_extent * plane_count(array));
    bench_buffer image = { 0 };

    if (size == 0)
        return image;
    char *bytes = bench_allocate(size, 1);
    test_require(bytes && bench_buffer_create(&image, array->shape.device, size));
    memset(bytes, array->shape.is_output ? OUTPUT_PADDING : INPUT_PADDING, size);
    (array->form == ARRAY_REPEATED ? draw_uniform : draw_lines)(array, bytes, fill);
    /* From memory that is not pinned, the driver has taken the bytes by the time it returns. */
    test_require(bench_memory_copy(image.device, image.data, bytes, size, NULL));
    free(bytes);
    return image;
}

/* Only the pages that are touched cost memory. */
static char *map_before_guard(bench_buffer *mapping, size_t size)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), usable = bench_round_up(size, page);
    char *start = mmap(NULL, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    ck_assert_msg(start != MAP_FAILED && mprotect(start + usable, page, PROT_NONE) == 0, "cannot map %zu bytes", size);
    madvise(start, usable, MADV_NOHUGEPAGE);
    *mapping = (bench_buffer){ GEMMUX_DEVICE_CPU, start, usable + page };
    return start + usable - size;
}

array array_create(array_shape shape, const array_fill *fill)
{
    array array = { .shape = shape };

    lay_out(&array, fill);
    if (array.extent == 0)
        return array;
    const size_t shift = bytes_of(&array, fill->shift), distance = plane_distance(&array);
    const size_t size = shift + (size_t)(plane_count(&array) - 1) * distance + bytes_of(&array, array.extent);
    if (shape.device == GEMMUX_DEVICE_CPU) {
        array.planes[0] =
            map_before_guard(&array.memory, shift ? bench_round_up(size, GEMMUX_MAX_ALIGN) : size) + shift;
    } else {
        test_require(bench_buffer_create(&array.memory, shape.device, size));
        array.planes[0] = array.memory.data + shift;
    }
    array.planes[1] = plane_count(&array) == 2 ? array.planes[0] + distance : NULL;
    const uintptr_t address = (uintptr_t)array.planes[0] | GEMMUX_MAX_ALIGN;
    array.operand.align = (int32_t)(address & -address);
    array.image = array_image(&array, fill);
    array_restore(&array);
    return array;
}

void array_destroy(array *array)
{
    if (array->memory.device == GEMMUX_DEVICE_CPU)
        munmap(array->memory.data, array->memory.size);
    else
        bench_buffer_destroy(&array->memory);
    bench_buffer_destroy(&array->image);
}

void array_restore(const array *array)
{
    for (int64_t i = 0; i < piece_count(array); i++) {
        const piece at = piece_at(array, i);
        test_require(bench_memory_copy(array->shape.device, array->planes[0] + at.in_memory,
                                       array->image.data + at.in_image, at.size, NULL));
    }
}

void array_mark_difference(const array *array, const bench_buffer *image, char *mark)
{
    for (int64_t i = 0; i < piece_count(array); i++) {
        const piece at = piece_at(array, i);
        test_mark_difference(array->shape.device, array->planes[0] + at.in_memory, image->data + at.in_image, at.size,
                             mark, NULL);
    }
}

static bool is_close(double got, double want, double tolerance)
{
    return isnan(want) ? isnan(got) : isinf(want) ? got == want : fabs(got - want) <= tolerance * fabs(want);
}

const char *array_find_fault(const array *array, const bench_buffer *image, double tolerance)
{
    const gemmux_type part = gemmux_type_real(array->shape.type);
    const int part_shift = __builtin_ctz((unsigned)gemmux_type_size(part));
    const size_t room = bytes_of(array, array->image_extent);
    const bench_buffer memory = { .device = array->shape.device, .data = array->planes[0] };
    char *got = bench_allocate(room, 2), *want = got + room;
    const char *fault = NULL;

    for (int64_t i = 0; i < piece_count(array) && !fault; i++) {
        const piece at = piece_at(array, i);
        test_require(got && bench_buffer_read(&memory, at.in_memory, got, at.size, NULL) &&
                     bench_buffer_read(image, at.in_image, want, at.size, NULL));
        const int64_t count = memcmp(got, want, at.size) == 0 ? 0 : (int64_t)(at.size >> part_shift);
        for (int64_t j = 0; j < count && !fault; j++)
            if (!is_close(gemmux_load_f64(part, got, j), gemmux_load_f64(part, want, j), tolerance))
                fault = test_format("number %" PRId64 " in memory is %.17g, not %.17g",
                                    (int64_t)(at.in_memory >> part_shift) + j, gemmux_load_f64(part, got, j),
                                    gemmux_load_f64(part, want, j));
    }
    free(got);
    return fault;
}
