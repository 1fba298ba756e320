/* NumPy's .npy files: a magic string, a version, a header that is a Python dictionary, and the elements. */
#ifndef GEMMUX_CLI_NUMPY_NPY_H
#define GEMMUX_CLI_NUMPY_NPY_H

#include "cli/numpy/array.h"

#include <stdio.h>

/* Takes versions 1 to 3 in either order and byte order, and pipes too. A failure's message names the file.
 * The caller frees array->data, after a failure too. */
bool cli_npy_load(const char *path, cli_array *array);

/* Any error stays in the stream. */
void cli_npy_write(FILE *file, const cli_array *array);

#endif
