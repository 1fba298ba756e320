/* Runs cases on one device, one at a time. There a case's memory is a guard, the workspace, and then its image. */
#ifndef GEMMUX_BENCH_DEVICE_RUNNER_H
#define GEMMUX_BENCH_DEVICE_RUNNER_H

#include "bench/conformance/image.h"
#include "bench/support/buffer.h"

/* Host memory for an image: pinned if it travels to a GPU. */
typedef struct bench_tray {
    char *bytes;
    size_t size;
} bench_tray;

typedef struct bench_rig {
    gemmux_context *ctx;
    gemmux_device device;
    bool fitted; /* each case gets an allocation of exactly its size, for a memory checker's sake */
    void *stream, *late_writer;
    bench_buffer live, pristine;
    bench_tray second; /* the result of the second run */
} bench_rig;

/* Close the rig after a failure too. */
bool bench_rig_open(bench_rig *rig, gemmux_device_kind device, bool fitted);
void bench_rig_close(bench_rig *rig);

/* Makes the device current on this thread. After a kernel's fault this fails for good. */
bool bench_rig_enter(const bench_rig *rig);

bool bench_tray_reserve(bench_tray *tray, const bench_rig *rig, size_t size);
void bench_tray_destroy(bench_tray *tray, const bench_rig *rig);

/* Runs the case twice from `before`, and leaves the result in `after`. If the two results differ, that is the second,
 * and *difference says how it came about; else that is NULL. */
bool bench_rig_run(bench_rig *rig, const bench_subject *subject, const bench_image *image, char *before, char *after,
                   const char **difference);

#endif
