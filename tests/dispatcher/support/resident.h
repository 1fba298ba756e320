/* Views of values on the CPU or the GPU, for tests that run on both. Each test is a process, so nothing is freed. */
#ifndef GEMMUX_TESTS_DISPATCHER_RESIDENT_H
#define GEMMUX_TESTS_DISPATCHER_RESIDENT_H

#include "bench/support/buffer.h"
#include "tests/dispatcher/support/fixtures.h"

/* A dense C array of matrices, seen as rows x columns x matrices. `values` is its copy on the host. */
typedef struct resident {
    gemmux_view view;
    int64_t rows, columns, count;
    double *values;
    bench_buffer memory;
} resident;

/* Chooses the device of all later ones. */
void resident_start(gemmux_device_kind device);

/* Every element is `value`. A 4-bit row is padded to whole bytes. */
resident *resident_create(gemmux_type type, int64_t rows, int64_t columns, int64_t matrices, double value);

/* One row of these values. */
resident *resident_of(gemmux_type type, int64_t count, const double *values);
#define RESIDENT(type, ...) resident_of(type, TEST_COUNT(((double[]){ __VA_ARGS__ })), (double[]){ __VA_ARGS__ })

/* Both store `values`, and return the view or its transpose. */
const gemmux_view *resident_view(resident *array);
const gemmux_view *resident_transpose(resident *array);

/* Waits for the device, and loads `values`. */
const double *resident_load(resident *array);

/* Loads, and fails the test unless `count` values from `first` on are `expected`, which may be NaN. */
void resident_expect(const char *row, resident *array, int64_t first, int64_t count, double expected);

/* Adds a test that runs with `_i` as the CPU, and as the GPU or else is skipped. */
static inline void resident_add(TCase *tcase, const TTest *test)
{
    test_add_also_on_gpu(tcase, test, GEMMUX_DEVICE_CPU, GEMMUX_DEVICE_CUDA);
}

#endif
