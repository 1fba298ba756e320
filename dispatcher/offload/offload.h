/* Offload: a one-shot call on host memory runs on a GPU where that is faster, its copies counted. */
#ifndef GEMMUX_DISPATCHER_OFFLOAD_OFFLOAD_H
#define GEMMUX_DISPATCHER_OFFLOAD_OFFLOAD_H

#include "dispatcher/adapter/executor.h"
#include "dispatcher/offload/link.h"

#include <sys/types.h>

/* What a context keeps between calls. They take turns, as they would on the bus anyway. */
typedef struct gemmux_offloader {
    pid_t process; /* that made the context: a forked child touches none of this */
    pthread_mutex_t turn;
    double forgone_us; /* what calls would have gained since the link was last opened */
    gemmux_link link;
} gemmux_offloader;

void gemmux_offloader_init(gemmux_offloader *offloader);

/* Frees all that it holds on the GPU and in pinned memory. */
void gemmux_offloader_trim(gemmux_offloader *offloader);

/* Takes a checked call, and the executor that would run it on the CPU. Returns false, with nothing written, if the call
 * is left to that. Otherwise *status is the call's. Either way the thread's cache may have dropped the executor. */
bool gemmux_offload(gemmux_context *ctx, const gemmux_problem *problem, const gemmux_route *on_cpu,
                    const gemmux_args *args, gemmux_status *status);

#endif
