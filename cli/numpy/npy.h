/* NumPy's .npy files: a magic string, a version, a header that is a Python dictionary, and the elements. */
#ifndef GEMMUX_CLI_NUMPY_NPY_H
#define GEMMUX_CLI_NUMPY_NPY_H

#include "cli/numpy/array.h"

#include <stdio.h>

/* Takes versions 1 to 3 in either order and byte order, and pipes too. A failure's message names the file.
 * `raw` is the type of elements that the file holds as raw bytes, or GEMMUX_NO_TYPE to refuse those.
 * The caller frees array->data, after a failure too. */
bool cli_npy_load_as(const char *path, gemmux_type raw, cli_array *array);

static inline bool cli_npy_load(const char *path, cli_array *array)
{
    return cli_npy_load_as(path, GEMMUX_NO_TYPE, array);
}

/* Any error stays in the stream. */
void cli_npy_write(FILE *file, const cli_array *array);

#endif
