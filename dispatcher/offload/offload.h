/* Offload: a one-shot call on host memory runs on a GPU where that is faster, its copies counted. */
#ifndef GEMMUX_DISPATCHER_OFFLOAD_OFFLOAD_H
#define GEMMUX_DISPATCHER_OFFLOAD_OFFLOAD_H

/* Sets gemmux_offloader_create. It runs as the library loads. */
void gemmux_offload_install(void);

#endif
