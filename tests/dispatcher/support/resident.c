#include "tests/dispatcher/support/resident.h"

#include "bench/reference/number.h"
#include "bench/support/gpu.h"

#include <stdlib.h>

static gemmux_device_kind chosen = GEMMUX_DEVICE_CPU;

/* What tests are handed stays reachable, so that no leak is reported. */
static void *keep(size_t size)
{
    static void **kept;
    void **block = calloc(1, size + sizeof(max_align_t));
    ck_assert_ptr_nonnull(block);
    *block = kept;
    kept = block;
    return (char *)block + sizeof(max_align_t);
}

void resident_start(gemmux_device_kind device)
{
    chosen = device;
    test_require(device == GEMMUX_DEVICE_CPU || bench_gpu_open());
}

static int64_t row_length(gemmux_type type, int64_t columns)
{
    return columns + (gemmux_type_bits(type) == 4 && columns % 2 != 0);
}

resident *resident_create(gemmux_type type, int64_t rows, int64_t columns, int64_t matrices, double value)
{
    const int64_t ld = row_length(type, columns), count = rows * columns * matrices;
    resident *array = keep(sizeof *array);

    *array =
        (resident){ .rows = rows, .columns = columns, .count = count, .values = keep((size_t)count * sizeof(double)) };
    for (int64_t i = 0; i < count; i++)
        array->values[i] = value;
    test_require(count == 0 || bench_buffer_create(&array->memory, chosen,
                                                   (size_t)(rows * ld * matrices * gemmux_type_bits(type) / 8)));
    assert_ok(gemmux_view_strided(array->memory.data, type, 3, (int64_t[]){ rows, columns, matrices },
                                  (int64_t[]){ ld, 1, rows * ld }, &array->view));
    return array;
}

resident *resident_of(gemmux_type type, int64_t count, const double *values)
{
    resident *array = resident_create(type, 1, count, 1, 0);
    memcpy(array->values, values, (size_t)count * sizeof *values);
    return array;
}

static int64_t bit_of(const resident *array, int64_t i)
{
    const gemmux_type type = array->view.type;
    return (i / array->columns * row_length(type, array->columns) + i % array->columns) * gemmux_type_bits(type);
}

const gemmux_view *resident_view(resident *array)
{
    char *bytes = calloc(array->memory.size + 1, 1);

    for (int64_t i = 0; i < array->count; i++) {
        const int64_t bit = bit_of(array, i);
        uint8_t high_half = 0;
        bench_number_store(array->view.type, bit % 8 ? (void *)&high_half : bytes + bit / 8, array->values[i]);
        bytes[bit / 8] = (char)(bytes[bit / 8] | high_half << 4);
    }
    test_require(array->count == 0 || bench_buffer_write(&array->memory, 0, bytes, array->memory.size, NULL));
    free(bytes);
    return &array->view;
}

const gemmux_view *resident_transpose(resident *array)
{
    gemmux_view *transpose = keep(sizeof *transpose);
    assert_ok(gemmux_view_transpose(resident_view(array), transpose));
    return transpose;
}

const double *resident_load(resident *array)
{
    char *bytes = calloc(array->memory.size + 1, 1);

    test_require(array->count == 0 || bench_buffer_read(&array->memory, 0, bytes, array->memory.size, NULL));
    for (int64_t i = 0; i < array->count; i++) {
        const int64_t bit = bit_of(array, i);
        const uint8_t high_half = (uint8_t)bytes[bit / 8] >> 4;
        array->values[i] = bench_number_load(array->view.type, bit % 8 ? (const void *)&high_half : bytes + bit / 8);
    }
    free(bytes);
    return array->values;
}

void resident_expect(const char *row, resident *array, int64_t first, int64_t count, double expected)
{
    const double *values = resident_load(array);

    for (int64_t i = first; i < first + count; i++)
        if (values[i] != expected && !(isnan(values[i]) && isnan(expected)))
            ck_abort_msg("%s: value %lld is %.9g, not %.9g", row, (long long)i, values[i], expected);
}
