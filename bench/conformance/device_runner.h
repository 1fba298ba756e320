/* Runs cases on one device, one at a time. There a case's memory is a guard, the workspace, and then its image. */
#ifndef GEMMUX_BENCH_DEVICE_RUNNER_H
#define GEMMUX_BENCH_DEVICE_RUNNER_H

#include "bench/conformance/case.h"

/* Host memory for an image: pinned if it travels to a GPU. */
typedef struct bench_host_buffer {
    char *bytes;
    size_t size;
} bench_host_buffer;

typedef struct bench_device_runner {
    gemmux_context *ctx;
    gemmux_device device;
    bool fitted; /* each case gets an allocation of exactly its size, for a memory checker's sake */
    void *stream, *late_writer;
    bench_buffer live, pristine;
    bench_host_buffer second; /* the result of the second run */
} bench_device_runner;

/* Close the device runner after a failure too. */
bool bench_device_runner_open(bench_device_runner *runner, gemmux_device_kind device, bool fitted);
void bench_device_runner_close(bench_device_runner *runner);

/* Makes the device current on this thread. After a kernel's fault this fails for good. */
bool bench_device_runner_enter(const bench_device_runner *runner);

bool bench_host_buffer_reserve(bench_host_buffer *buffer, const bench_device_runner *runner, size_t size);
void bench_host_buffer_destroy(bench_host_buffer *buffer, const bench_device_runner *runner);

/* Runs the case twice from `before`, and leaves the result in `after`. If the two results differ, that is the second,
 * and *difference says how it came about; else that is NULL. */
bool bench_device_runner_run(bench_device_runner *runner, const bench_tested_kernel *tested, const bench_image *image,
                             char *before, char *after, const char **difference);

#endif
