/* NumPy's `A @ B` on gemmux: vectors, broadcast batches and promoted types. A failure sets bench_error. */
#ifndef GEMMUX_CLI_NUMPY_MATMUL_H
#define GEMMUX_CLI_NUMPY_MATMUL_H

#include "cli/numpy/array.h"

#include <gemmux/plan.h>

/* Checks the shapes, converts A and B to the type in which they are multiplied, and allocates D.
 * `result` gets the type to which D is to be converted afterwards. The caller frees d->data. */
bool cli_matmul_prepare(cli_array *a, cli_array *b, cli_array *d, cli_dtype *result);

/* Fills D, which like A and B is on the host. `choice` gets the kernel and the rule, in words. */
bool cli_matmul_run(gemmux_context *ctx, gemmux_device_kind device, gemmux_math math, const cli_array *a,
                    const cli_array *b, cli_array *d, char *choice, size_t choice_size);

#endif
