/* NumPy's files, as far as the conversion of their elements. */
#include "cli/numpy/npy.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void require_same_when_saved(const cli_array *array)
{
    char *bytes = NULL;
    size_t size = 0;
    cli_array read;
    FILE *file = open_memstream(&bytes, &size);

    cli_npy_write(file, array);
    fclose(file);
    FUZZ_REQUIRE(cli_npy_load(fuzz_file(bytes, size), &read), bench_error());
    FUZZ_REQUIRE(cli_dtype_name(read.dtype) == cli_dtype_name(array->dtype), cli_dtype_name(read.dtype));
    FUZZ_REQUIRE(read.rank == array->rank && read.fortran_order == array->fortran_order, "");
    FUZZ_REQUIRE(memcmp(read.shape, array->shape, sizeof read.shape) == 0, "");
    FUZZ_REQUIRE(cli_array_bytes(&read) == 0 || memcmp(read.data, array->data, cli_array_bytes(&read)) == 0, "");
    free(read.data);
    free(bytes);
}

int fuzz_npy(const uint8_t *bytes, size_t size)
{
    const char *path = fuzz_file(bytes, size);
    cli_array array;

    if (cli_npy_load(path, &array)) {
        FUZZ_REQUIRE(cli_array_bytes(&array) < size, "");
        require_same_when_saved(&array);
        FUZZ_REQUIRE(cli_array_convert(&array, cli_dtype_promote(array.dtype, (cli_dtype){ 'f', 4 })), bench_error());
        for (int axis = 0; axis < array.rank; axis++)
            FUZZ_REQUIRE(cli_array_stride(&array, axis) >= 0, "");
    } else {
        FUZZ_REQUIRE(fuzz_blames(bench_error(), path), bench_error());
    }
    free(array.data);
    return 0;
}
