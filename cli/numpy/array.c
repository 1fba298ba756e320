#include "cli/numpy/array.h"

#include "bench/reference/number.h"
#include "core/text/text.h"

#include <gemmux/problem.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct known_dtype {
    cli_dtype dtype;
    const char *name;
    gemmux_type native;
} known_dtype;

static const known_dtype known_dtypes[] = {
    { { 'b', 1 }, "bool", GEMMUX_NO_TYPE },     { { 'i', 1 }, "int8", GEMMUX_I8 },
    { { 'i', 2 }, "int16", GEMMUX_NO_TYPE },    { { 'i', 4 }, "int32", GEMMUX_I32 },
    { { 'i', 8 }, "int64", GEMMUX_NO_TYPE },    { { 'u', 1 }, "uint8", GEMMUX_NO_TYPE },
    { { 'u', 2 }, "uint16", GEMMUX_NO_TYPE },   { { 'u', 4 }, "uint32", GEMMUX_NO_TYPE },
    { { 'u', 8 }, "uint64", GEMMUX_NO_TYPE },   { { CLI_KIND_E4M3, 1 }, "float8_e4m3fn", GEMMUX_E4M3 },
    { { 'f', 1 }, "float8_e5m2", GEMMUX_E5M2 }, { { CLI_KIND_BF16, 2 }, "bfloat16", GEMMUX_BF16 },
    { { 'f', 2 }, "float16", GEMMUX_F16 },      { { 'f', 4 }, "float32", GEMMUX_F32 },
    { { 'f', 8 }, "float64", GEMMUX_F64 },      { { 'c', 8 }, "complex64", GEMMUX_C32 },
    { { 'c', 16 }, "complex128", GEMMUX_C64 },  { { 0, 0 }, NULL, GEMMUX_NO_TYPE },
};

static bool same_dtype(cli_dtype one, cli_dtype other)
{
    return one.kind == other.kind && one.size == other.size;
}

static const known_dtype *look_up(cli_dtype dtype)
{
    const known_dtype *known = known_dtypes;
    while (known->name && !same_dtype(known->dtype, dtype))
        known++;
    return known;
}

const char *cli_dtype_name(cli_dtype dtype)
{
    return look_up(dtype)->name;
}

gemmux_type cli_dtype_native(cli_dtype dtype)
{
    return look_up(dtype)->native;
}

cli_dtype cli_dtype_named(const char *name)
{
    const known_dtype *known = known_dtypes;
    while (known->name && strcmp(known->name, name) != 0)
        known++;
    return known->dtype;
}

cli_dtype cli_dtype_of(gemmux_type native)
{
    const known_dtype *known = known_dtypes;
    while (known->name && (known->native != native || native == GEMMUX_NO_TYPE))
        known++;
    return known->dtype;
}

bool cli_dtype_is_whole(cli_dtype dtype)
{
    return dtype.kind == 'b' || dtype.kind == 'i' || dtype.kind == 'u';
}

bool cli_dtype_is_narrow(cli_dtype dtype)
{
    const gemmux_type native = cli_dtype_native(dtype);
    return native == GEMMUX_BF16 || native == GEMMUX_E4M3 || native == GEMMUX_E5M2;
}

/* The size of the smallest float that NumPy deems to hold one part of the type. */
static int float_size(cli_dtype dtype)
{
    if (cli_dtype_is_whole(dtype))
        return dtype.size < 8 ? 2 * dtype.size : 8;
    return cli_dtype_is_narrow(dtype) ? 4 : dtype.kind == 'c' ? dtype.size / 2 : dtype.size;
}

cli_dtype cli_dtype_promote(cli_dtype one, cli_dtype other)
{
    const int size = float_size(one) > float_size(other) ? float_size(one) : float_size(other);
    return one.kind == 'c' || other.kind == 'c' ? (cli_dtype){ 'c', 2 * size } : (cli_dtype){ 'f', size };
}

/* It counts the widest elements, and an empty axis as 1, so that neither a conversion nor a stride can overflow. */
bool cli_array_fits(const cli_array *array)
{
    int64_t bytes = gemmux_type_size(GEMMUX_C64);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] > 0 && __builtin_mul_overflow(bytes, array->shape[axis], &bytes))
            return false;
    return true;
}

static int64_t product(const int64_t *sizes, int count)
{
    int64_t result = 1;
    for (int i = 0; i < count; i++)
        result *= sizes[i];
    return result;
}

int64_t cli_array_count(const cli_array *array)
{
    return product(array->shape, array->rank);
}

size_t cli_array_bytes(const cli_array *array)
{
    return (size_t)cli_array_count(array) * (size_t)array->dtype.size;
}

int64_t cli_array_stride(const cli_array *array, int axis)
{
    return array->fortran_order ? product(array->shape, axis)
                                : product(array->shape + axis + 1, array->rank - axis - 1);
}

const char *cli_array_shape_text(const cli_array *array, char text[CLI_SHAPE_TEXT_SIZE])
{
    snprintf(text, CLI_SHAPE_TEXT_SIZE, "(");
    for (int axis = 0; axis < array->rank; axis++)
        gemmux_append(text, CLI_SHAPE_TEXT_SIZE, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    gemmux_append(text, CLI_SHAPE_TEXT_SIZE, "%s)", array->rank == 1 ? "," : "");
    return text;
}

static double load_whole(cli_dtype dtype, const void *data, int64_t index)
{
    const bool is_signed = dtype.kind == 'i';
    switch (dtype.size) {
    case 1:
        return is_signed ? (double)((const int8_t *)data)[index] : (double)((const uint8_t *)data)[index];
    case 2:
        return is_signed ? (double)((const int16_t *)data)[index] : (double)((const uint16_t *)data)[index];
    case 4:
        return is_signed ? (double)((const int32_t *)data)[index] : (double)((const uint32_t *)data)[index];
    default:
        return is_signed ? (double)((const int64_t *)data)[index] : (double)((const uint64_t *)data)[index];
    }
}

static gemmux_scalar load(const known_dtype *type, const void *data, int64_t index)
{
    if (cli_dtype_is_whole(type->dtype))
        return (gemmux_scalar){ load_whole(type->dtype, data, index), 0 };
    const gemmux_type part = gemmux_type_real(type->native);
    const char *element = (const char *)data + index * type->dtype.size;
    return (gemmux_scalar){ bench_number_load(part, element),
                            type->dtype.kind == 'c' ? bench_number_load(part, element + type->dtype.size / 2) : 0 };
}

static void store(const known_dtype *type, void *data, int64_t index, gemmux_scalar value)
{
    const gemmux_type part = gemmux_type_real(type->native);
    char *element = (char *)data + index * type->dtype.size;
    if (type->dtype.kind == 'b')
        *element = (char)(value.real != 0);
    else if (part == GEMMUX_NO_TYPE)
        ((int64_t *)data)[index] = (int64_t)value.real;
    else
        bench_number_store(part, element, value.real);
    if (type->dtype.kind == 'c')
        bench_number_store(part, element + type->dtype.size / 2, value.imag);
}

double cli_array_largest_magnitude(const cli_array *array)
{
    const known_dtype *type = look_up(array->dtype);
    const int64_t count = cli_array_count(array);
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(load(type, array->data, i).real));
    return largest;
}

bool cli_array_convert(cli_array *array, cli_dtype dtype)
{
    if (same_dtype(array->dtype, dtype))
        return true;
    const known_dtype *from = look_up(array->dtype), *to = look_up(dtype);
    const int64_t count = cli_array_count(array);
    void *converted = bench_allocate((size_t)count, (size_t)dtype.size);
    if (!converted)
        return false;
    for (int64_t i = 0; i < count; i++)
        store(to, converted, i, load(from, array->data, i));
    free(array->data);
    array->data = converted;
    array->dtype = dtype;
    return true;
}
