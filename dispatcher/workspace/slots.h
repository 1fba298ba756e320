/* The three kinds of workspace, and the device memory of the last two. */
#ifndef GEMMUX_DISPATCHER_WORKSPACE_SLOTS_H
#define GEMMUX_DISPATCHER_WORKSPACE_SLOTS_H

#include "dispatcher/workspace/workspace.h"

/* What to allocate for `size` bytes: enough that slowly growing problems seldom allocate again. */
uint64_t gemmux_pool_rounded(const gemmux_pool *pool, uint64_t size);

typedef struct gemmux_block {
    void *memory;
    uint64_t size;
    gemmux_gpu gpu;
    gemmux_allocator allocator;
    gemmux_cap *cap;
} gemmux_block;

/* Whether the pool could have allocated the block for a lease of that size. */
bool gemmux_block_serves(const gemmux_block *block, const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size);

/* A power of two that the pool's cap still has room for. 0 if there is none, or no cap. */
uint64_t gemmux_pool_room(const gemmux_pool *pool, const gemmux_gpu *gpu);

/* Checks what a context's own allocator has returned. */
gemmux_status gemmux_allocation_check(const void *memory, uint64_t size);

/* In the current CUDA context, which is `gpu`. It may be called while a graph is being captured. */
gemmux_status gemmux_block_allocate(const gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size,
                                    gemmux_block *block);

/* Waits for and destroys `event`, unless it is NULL, and frees the memory, which the driver does only once the
 * GPU's work has ended. Any thread may call it, even after the
 * block's CUDA context is gone. */
gemmux_status gemmux_block_free(gemmux_block *block, void *event);

/* With `for_good`, a trim frees the slots themselves too. */
gemmux_status gemmux_host_lease(gemmux_pool *pool, uint64_t size, gemmux_lease *lease);
void gemmux_host_trim(gemmux_pool *pool, bool for_good);

gemmux_status gemmux_stream_lease(gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size,
                                  gemmux_lease *lease);
/* Takes away a block that is known to be idle, of any stream. False if none serves. */
bool gemmux_stream_take_idle(const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size, gemmux_block *block);
gemmux_status gemmux_stream_trim(gemmux_pool *pool, bool for_good);

typedef struct gemmux_capture {
    uint64_t id;
    void *graph;
} gemmux_capture;

gemmux_status gemmux_graph_lease(const gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, gemmux_capture capture,
                                 uint64_t size, gemmux_lease *lease);

/* Takes away a block that a destroyed graph has left. False if none serves. */
bool gemmux_graph_take_abandoned(const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size, gemmux_block *block);

/* Frees what destroyed graphs have left, whichever context it came from. */
void gemmux_graph_trim(void);

#endif
