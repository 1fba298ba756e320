/* NumPy's arrays and their element types, in this machine's byte order. A failure sets bench_error. */
#ifndef GEMMUX_CLI_NUMPY_ARRAY_H
#define GEMMUX_CLI_NUMPY_ARRAY_H

#include "bench/support/error.h"

enum { CLI_MAX_RANK = 64, CLI_SHAPE_TEXT_SIZE = 24 * CLI_MAX_RANK };

/* As in NumPy's "f4": the kind is 'b' (bool), 'i', 'u', 'f' or 'c', and the size is in bytes. */
typedef struct cli_dtype {
    char kind;
    int size;
} cli_dtype;

/* The kinds of bfloat16 and float8_e4m3fn, which a file holds as raw bytes. ml_dtypes saves float8_e5m2 as "f1". */
enum { CLI_KIND_BF16 = 1, CLI_KIND_E4M3 };

/* "float32" and so on, or NULL for a type that we do not take. */
const char *cli_dtype_name(cli_dtype dtype);

/* GEMMUX_NO_TYPE if no kernel computes in it. */
gemmux_type cli_dtype_native(cli_dtype dtype);

/* The reverse of those two. The size is 0 if there is no such dtype. */
cli_dtype cli_dtype_named(const char *name);
cli_dtype cli_dtype_of(gemmux_type native);

bool cli_dtype_is_whole(cli_dtype dtype);

/* Whether it is bfloat16 or FP8, which come from ml_dtypes. NumPy multiplies those as float32. */
bool cli_dtype_is_narrow(cli_dtype dtype);

/* What NumPy promotes two types to, of which at least one is floating or complex. */
cli_dtype cli_dtype_promote(cli_dtype one, cli_dtype other);

typedef struct cli_array {
    cli_dtype dtype;
    bool fortran_order;
    int rank;
    int64_t shape[CLI_MAX_RANK];
    void *data; /* from malloc */
} cli_array;

/* False if the array could not be addressed. The functions below it need that to hold. */
bool cli_array_fits(const cli_array *array);
int64_t cli_array_count(const cli_array *array);
size_t cli_array_bytes(const cli_array *array);
int64_t cli_array_stride(const cli_array *array, int axis);

/* As Python prints it: "(2, 3)", "(2,)" or "()". Returns `text`. */
const char *cli_array_shape_text(const cli_array *array, char text[CLI_SHAPE_TEXT_SIZE]);

/* Of an array of a real type. */
double cli_array_largest_magnitude(const cli_array *array);

/* To any type that gemmux computes in, to int64, or to bool. The values must lie in its range. */
bool cli_array_convert(cli_array *array, cli_dtype dtype);

#endif
