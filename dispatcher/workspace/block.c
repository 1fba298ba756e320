/* Device memory, from the driver or from the context's allocator. */
#include "core/base/error.h"
#include "dispatcher/workspace/slots.h"

#include <inttypes.h>
#include <string.h>

bool gemmux_block_serves(const gemmux_block *block, const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size)
{
    return block->size >= size && block->gpu.id == gpu->id && block->cap == pool->cap &&
           memcmp(&block->allocator, &pool->allocator, sizeof pool->allocator) == 0;
}

static _Atomic uint64_t *held_on(gemmux_cap *cap, const gemmux_gpu *gpu)
{
    return &cap->held[gpu->index % GEMMUX_CAPPED_GPUS];
}

uint64_t gemmux_pool_room(const gemmux_pool *pool, const gemmux_gpu *gpu)
{
    const uint64_t held = pool->cap ? *held_on(pool->cap, gpu) : 0;
    return pool->cap && held < pool->cap->bytes ? UINT64_C(1) << (63 - __builtin_clzll(pool->cap->bytes - held)) : 0;
}

gemmux_status gemmux_allocation_check(const void *memory, uint64_t size)
{
    if (!memory)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "the context's allocator has no %" PRIu64 " bytes", size);
    if ((uintptr_t)memory % GEMMUX_WORKSPACE_ALIGN != 0)
        return REFUSE("the context's allocator returned memory not aligned to %d bytes", GEMMUX_WORKSPACE_ALIGN);
    return GEMMUX_OK;
}

static gemmux_status allocate(gemmux_block *block, uint64_t size, void *stream)
{
    const gemmux_allocator *allocator = &block->allocator;
    void *memory = NULL;
    if (allocator->allocate) {
        memory = allocator->allocate(allocator->user, size, stream);
        const gemmux_status status = gemmux_allocation_check(memory, size);
        if (status != GEMMUX_OK && memory)
            allocator->release(allocator->user, memory);
        TRY(status);
    } else {
        TRY(gemmux_driver_check(gemmux_cuda.allocate(&memory, size), "allocating workspace"));
    }
    block->memory = memory;
    block->size = size;
    return GEMMUX_OK;
}

static gemmux_status allocate_under_cap(gemmux_block *block, uint64_t size, void *stream)
{
    if (!block->cap)
        return allocate(block, size, stream);
    _Atomic uint64_t *held = held_on(block->cap, &block->gpu);
    const gemmux_status status =
        atomic_fetch_add(held, size) + size <= block->cap->bytes
            ? allocate(block, size, stream)
            : gemmux_fail(GEMMUX_ERROR_MEMORY, "all of the %" PRIu64 " MiB of workspace is in use",
                          block->cap->bytes >> 20);
    if (status != GEMMUX_OK)
        *held -= size;
    return status;
}

gemmux_status gemmux_block_allocate(const gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size,
                                    gemmux_block *block)
{
    const uint64_t rounded = gemmux_pool_rounded(pool, size);
    *block = (gemmux_block){ .gpu = *gpu, .allocator = pool->allocator, .cap = pool->cap };
    const int mode = gemmux_capture_relax();
    gemmux_status status = allocate_under_cap(block, rounded, stream);
    if (status == GEMMUX_ERROR_MEMORY && size < rounded)
        status = allocate_under_cap(block, size, stream);
    gemmux_capture_restore(mode);
    return status;
}

static gemmux_status free_in_context(const gemmux_block *block, void *event)
{
    const int mode = gemmux_capture_relax();
    const int result = event ? gemmux_cuda.event_wait(event) : GEMMUX_CU_SUCCESS;
    if (event)
        gemmux_cuda.event_destroy(event);
    if (block->allocator.release)
        block->allocator.release(block->allocator.user, block->memory);
    else
        gemmux_cuda.release(block->memory);
    gemmux_capture_restore(mode);
    return gemmux_driver_check(result, "waiting for the work that uses the workspace");
}

/* A context that was reset or destroyed, as all are at exit, has taken its memory and its events with it. */
gemmux_status gemmux_block_free(gemmux_block *block, void *event)
{
    gemmux_status status = GEMMUX_OK;
    if (block->memory && gemmux_gpu_visit(&block->gpu)) {
        status = free_in_context(block, event);
        gemmux_gpu_leave(&block->gpu);
    } else if (block->memory && block->allocator.release) {
        block->allocator.release(block->allocator.user, block->memory);
    }
    if (block->cap)
        *held_on(block->cap, &block->gpu) -= block->size;
    *block = (gemmux_block){ 0 };
    return status;
}
