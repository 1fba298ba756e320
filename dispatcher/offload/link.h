/* The way to one GPU and back. The driver copies pageable memory slowly and synchronously, and pinning a matrix takes
 * longer than copying it. So data crosses through a ring of pinned buffers: the CPU's threads fill or empty one while
 * the bus moves the others. */
#ifndef GEMMUX_DISPATCHER_OFFLOAD_LINK_H
#define GEMMUX_DISPATCHER_OFFLOAD_LINK_H

#include "dispatcher/offload/tiling.h"
#include "dispatcher/workspace/slots.h"

#include <gemmux/plugin.h>

enum { GEMMUX_LINK_RING = 4 };

/* All zeros is a closed link. */
typedef struct gemmux_link {
    gemmux_gpu gpu;
    gemmux_device cpu;                      /* whose threads fill the ring */
    void *copies, *kernels;                 /* the two streams */
    void *arrived;                          /* the event after the latest panels' copies */
    void *multiplied[GEMMUX_OFFLOAD_PAIRS]; /* those after the latest kernel that read each pair */
    void *moved[GEMMUX_LINK_RING];          /* and those after the latest copy from or to each buffer */
    char *ring;
    int64_t buffer_bytes;
    uint64_t turns; /* of the ring so far */
    gemmux_block memory;
} gemmux_link;

/* A rectangle of a host matrix, as lines of adjacent elements: its columns, or its rows if it is transposed. */
typedef struct gemmux_patch {
    gemmux_type type;
    int64_t size; /* of an element */
    char *first;
    int64_t length, lines, ld;
} gemmux_patch;

/* The leading dimension that a patch has on the GPU. */
int64_t gemmux_patch_device_ld(const gemmux_patch *patch);

/* Enters the CUDA context of the link, which is first opened on GPU `index` if it is closed or its context was reset.
 * Leave with gemmux_gpu_leave(&link->gpu), even after a failure. */
gemmux_status gemmux_link_enter(gemmux_link *link, int index, int32_t threads, uint64_t budget);

/* Makes link->memory at least so large. */
gemmux_status gemmux_link_reserve(gemmux_link *link, const gemmux_pool *pool, uint64_t size);

/* Returns when the patch has been read, and its copies are enqueued. */
gemmux_status gemmux_link_upload(gemmux_link *link, const gemmux_patch *patch, char *to);

/* Returns when the patch has been written. After a failure its first *lines lines are, and the others are untouched. */
gemmux_status gemmux_link_download(gemmux_link *link, const char *from, const gemmux_patch *patch, int64_t *lines);

/* Waits for the link's work, and frees all that it holds. The link must have been left. */
void gemmux_link_close(gemmux_link *link);

#endif
