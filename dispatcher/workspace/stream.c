/* Device workspace outside a capture. Work on one stream runs in order, so all its calls share one slot.
 *
 * Streams are known by their ids, since handles are used again and cudaStreamPerThread stands for many. Nothing tells
 * us when a stream is destroyed, so only an event after each call can show that a slot is idle and may pass to a new
 * stream. But recording one costs host time, and stands between two kernels that could overlap. So the first few
 * streams do without, and keep their slots until a trim: the driver itself waits for the GPU before it frees memory.
 * For that reason a block that a stream has outgrown is not freed, but moves to a slot of no stream. */
#include "core/base/error.h"
#include "dispatcher/workspace/slots.h"

#include <stdatomic.h>
#include <stdlib.h>

enum {
    KEPT_STREAMS = 8, /* beyond so many, there are more slots only while more streams are busy */
    EVENT_WITHOUT_TIMING = 2,
    LARGE_BLOCK = 16 << 20, /* under a cap it must be able to pass on, and its calls take too long to feel an event */
};

#define NO_STREAM UINT64_MAX

typedef struct gemmux_stream_slot {
    struct gemmux_stream_slot *next;
    uint64_t gpu_id;
    _Atomic uint64_t stream_id; /* changes only under both the pool's lock and the slot's */
    pthread_mutex_t enqueuing;
    gemmux_block block;
    bool marks_work;
    void *done; /* the event; in a slot that records one, it exists as long as the block does */
} stream_slot;

static stream_slot *find(gemmux_pool *pool, uint64_t gpu_id, uint64_t stream_id)
{
    stream_slot *slot = pool->stream_slots;
    while (slot && (slot->gpu_id != gpu_id || slot->stream_id != stream_id))
        slot = slot->next;
    return slot;
}

/* The slot is locked. */
static bool is_idle(const stream_slot *slot)
{
    const int mode = gemmux_capture_relax();
    const bool idle = !slot->block.memory || (slot->done && gemmux_cuda.event_query(slot->done) == GEMMUX_CU_SUCCESS);
    gemmux_capture_restore(mode);
    return idle;
}

bool gemmux_stream_take_idle(const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size, gemmux_block *block)
{
    bool found = false;
    for (stream_slot *slot = pool->stream_slots; slot && !found; slot = slot->next) {
        if (pthread_mutex_trylock(&slot->enqueuing) != 0)
            continue;
        found = gemmux_block_serves(&slot->block, pool, gpu, size) && is_idle(slot);
        if (found) {
            *block = slot->block;
            gemmux_cuda.event_destroy(slot->done);
            slot->block = (gemmux_block){ 0 };
            slot->done = NULL;
        }
        pthread_mutex_unlock(&slot->enqueuing);
    }
    return found;
}

static bool pass_on_if_idle(stream_slot *slot, uint64_t stream_id)
{
    if (pthread_mutex_trylock(&slot->enqueuing) != 0)
        return false;
    const bool idle = is_idle(slot);
    if (idle)
        slot->stream_id = stream_id;
    pthread_mutex_unlock(&slot->enqueuing);
    return idle;
}

static void add(gemmux_pool *pool, stream_slot *slot)
{
    slot->next = pool->stream_slots;
    while (!atomic_compare_exchange_weak(&pool->stream_slots, &slot->next, slot))
        continue;
}

static stream_slot *assign(gemmux_pool *pool, uint64_t gpu_id, uint64_t stream_id)
{
    int count = 0;
    for (const stream_slot *slot = pool->stream_slots; slot; slot = slot->next)
        count += slot->gpu_id == gpu_id && slot->stream_id != NO_STREAM;
    for (stream_slot *slot = pool->stream_slots; slot && count >= KEPT_STREAMS; slot = slot->next)
        if (slot->gpu_id == gpu_id && pass_on_if_idle(slot, stream_id))
            return slot;
    stream_slot *slot = malloc(sizeof *slot);
    if (slot) {
        /* A context's own allocator is promised memory that is idle. */
        *slot = (stream_slot){ NULL, gpu_id, stream_id, .enqueuing = PTHREAD_MUTEX_INITIALIZER,
                               .marks_work = count >= KEPT_STREAMS || pool->allocator.release };
        add(pool, slot);
    }
    return slot;
}

/* Returns the stream's slot locked, or NULL if memory runs out. */
static stream_slot *take(gemmux_pool *pool, uint64_t gpu_id, uint64_t stream_id)
{
    for (;;) {
        stream_slot *slot = find(pool, gpu_id, stream_id);
        if (!slot) {
            pthread_mutex_lock(&pool->assigning);
            slot = find(pool, gpu_id, stream_id);
            if (!slot)
                slot = assign(pool, gpu_id, stream_id);
            pthread_mutex_unlock(&pool->assigning);
        }
        if (!slot)
            return NULL;
        pthread_mutex_lock(&slot->enqueuing);
        if (slot->stream_id == stream_id)
            return slot;
        pthread_mutex_unlock(&slot->enqueuing);
    }
}

static gemmux_status empty(stream_slot *slot)
{
    const gemmux_status status = gemmux_block_free(&slot->block, slot->done);
    slot->done = NULL;
    return status;
}

/* A slot of no stream and without memory, locked. NULL if memory runs out. */
static stream_slot *take_spare(gemmux_pool *pool, uint64_t gpu_id)
{
    for (stream_slot *slot = pool->stream_slots; slot; slot = slot->next) {
        if (slot->gpu_id != gpu_id || slot->stream_id != NO_STREAM || pthread_mutex_trylock(&slot->enqueuing) != 0)
            continue;
        if (slot->stream_id == NO_STREAM && !slot->block.memory)
            return slot;
        pthread_mutex_unlock(&slot->enqueuing);
    }
    stream_slot *slot = malloc(sizeof *slot);
    if (!slot)
        return NULL;
    *slot = (stream_slot){ NULL, gpu_id, NO_STREAM, .enqueuing = PTHREAD_MUTEX_INITIALIZER, .marks_work = true };
    (void)pthread_mutex_trylock(&slot->enqueuing);
    add(pool, slot);
    return slot;
}

static gemmux_status find_block(const gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size,
                                gemmux_block *block)
{
    if (gemmux_graph_take_abandoned(pool, gpu, size, block))
        return GEMMUX_OK;
    const gemmux_status status = gemmux_block_allocate(pool, gpu, stream, size, block);
    return status == GEMMUX_ERROR_MEMORY && gemmux_stream_take_idle(pool, gpu, size, block) ? GEMMUX_OK : status;
}

/* After a failure the slot keeps what it had. */
static gemmux_status grow(gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size, stream_slot *slot)
{
    stream_slot *spare = NULL;
    gemmux_block block = { 0 };
    void *done = NULL;
    if (slot->block.memory && !(spare = take_spare(pool, gpu->id)))
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a stream's workspace");
    gemmux_status status = GEMMUX_OK;
    if (slot->marks_work || (pool->cap && size >= LARGE_BLOCK))
        status = gemmux_driver_check(gemmux_cuda.event_create(&done, EVENT_WITHOUT_TIMING), "creating an event");
    if (status == GEMMUX_OK && (status = find_block(pool, gpu, stream, size, &block)) != GEMMUX_OK && done)
        gemmux_cuda.event_destroy(done);
    if (status == GEMMUX_OK) {
        if (spare) {
            spare->block = slot->block;
            spare->done = slot->done;
        }
        slot->block = block;
        slot->done = done;
    }
    if (spare)
        pthread_mutex_unlock(&spare->enqueuing);
    return status;
}

static gemmux_status give_back(void *taken, void *stream)
{
    stream_slot *slot = taken;
    const int result = slot->done ? gemmux_cuda.event_record(slot->done, stream) : GEMMUX_CU_SUCCESS;
    pthread_mutex_unlock(&slot->enqueuing);
    return gemmux_driver_check(result, "marking the end of the work");
}

gemmux_status gemmux_stream_lease(gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size,
                                  gemmux_lease *lease)
{
    unsigned long long stream_id = 0;
    gemmux_status status = gemmux_driver_check(gemmux_cuda.stream_id(stream, &stream_id), "identifying the stream");
    if (status != GEMMUX_OK)
        return status;
    stream_slot *slot = take(pool, gpu->id, stream_id);
    if (!slot)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a stream's workspace");
    if (slot->block.size < size)
        status = grow(pool, gpu, stream, size, slot);
    if (status == GEMMUX_OK) {
        *lease = (gemmux_lease){ slot->block.memory, slot, give_back, 0 };
        return GEMMUX_OK;
    }
    lease->available = slot->block.size > gemmux_pool_room(pool, gpu) ? slot->block.size : gemmux_pool_room(pool, gpu);
    pthread_mutex_unlock(&slot->enqueuing);
    return status;
}

gemmux_status gemmux_stream_trim(gemmux_pool *pool, bool for_good)
{
    gemmux_status status = GEMMUX_OK;
    stream_slot *next = NULL;
    for (stream_slot *slot = pool->stream_slots; slot; slot = next) {
        next = slot->next;
        pthread_mutex_lock(&slot->enqueuing);
        const gemmux_status emptied = empty(slot);
        pthread_mutex_unlock(&slot->enqueuing);
        if (emptied != GEMMUX_OK)
            status = emptied;
        if (for_good) {
            pthread_mutex_destroy(&slot->enqueuing);
            free(slot);
        }
    }
    return status;
}
