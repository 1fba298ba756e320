/* Device workspace that a graph has captured. A replay uses the same addresses at any later time and on any stream, so
 * the memory is the graph's alone. A CUDA user object tells us when the graph and all its instances are gone.
 *
 * A graph may outlive its context, so these slots belong to the process. */
#include "core/base/error.h"
#include "dispatcher/workspace/slots.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { STREAM_PER_THREAD = 2, OBJECT_WITHOUT_DESTRUCTOR_SYNC = 1, GRAPH_TAKES_OUR_REFERENCE = 1 };

/* The calls of one branch of a capture, which run in order and so can share memory. */
typedef struct branch {
    uint64_t capture_id;
    const void *stream;
} branch;

typedef struct graph_slot {
    struct graph_slot *next;
    branch user;
    atomic_bool abandoned;
    gemmux_block block;
} graph_slot;

static pthread_mutex_t enqueuing = PTHREAD_MUTEX_INITIALIZER;
static graph_slot *slots;
static atomic_int abandoned_count; /* lets a process without graphs trim without the lock */

/* The driver calls this on a thread of its own, where no CUDA call is allowed. */
static void abandon(void *slot)
{
    abandoned_count++;
    ((graph_slot *)slot)->abandoned = true;
}

static branch branch_of(uint64_t capture_id, const void *stream)
{
    static _Thread_local char this_thread;
    return (branch){ capture_id, (uintptr_t)stream == STREAM_PER_THREAD ? &this_thread : stream };
}

static graph_slot *smallest_abandoned(const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size)
{
    graph_slot *best = NULL;
    for (graph_slot *slot = slots; slot; slot = slot->next)
        if (slot->abandoned && gemmux_block_serves(&slot->block, pool, gpu, size) &&
            (!best || slot->block.size < best->block.size))
            best = slot;
    return best;
}

/* The emptied slot stays abandoned, for `add` to fill again. */
bool gemmux_graph_take_abandoned(const gemmux_pool *pool, const gemmux_gpu *gpu, uint64_t size, gemmux_block *block)
{
    if (abandoned_count == 0)
        return false;
    pthread_mutex_lock(&enqueuing);
    graph_slot *slot = smallest_abandoned(pool, gpu, size);
    if (slot) {
        *block = slot->block;
        slot->block = (gemmux_block){ 0 };
    }
    pthread_mutex_unlock(&enqueuing);
    return slot;
}

/* Takes over what another graph has left, or else finds new memory. */
static graph_slot *add(const gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, uint64_t size,
                       gemmux_status *status)
{
    graph_slot *slot = smallest_abandoned(pool, gpu, size);
    for (graph_slot *empty = slots; empty && !slot; empty = empty->next)
        slot = empty->block.memory ? NULL : empty;
    if (!slot && (slot = calloc(1, sizeof *slot))) {
        slot->next = slots;
        slots = slot;
        abandon(slot);
    }
    *status = !slot                ? gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a graph's workspace")
              : slot->block.memory ? GEMMUX_OK
                                   : gemmux_block_allocate(pool, gpu, stream, size, &slot->block);
    if (slot && *status == GEMMUX_ERROR_MEMORY && gemmux_stream_take_idle(pool, gpu, size, &slot->block))
        *status = GEMMUX_OK;
    if (!slot || *status != GEMMUX_OK)
        return NULL;
    slot->abandoned = false;
    abandoned_count--;
    return slot;
}

/* After a failure the slot is abandoned, or soon will be. */
static gemmux_status hand_to_graph(graph_slot *slot, void *graph)
{
    void *object = NULL;
    const int mode = gemmux_capture_relax();
    int result = gemmux_cuda.object_create(&object, slot, abandon, 1, OBJECT_WITHOUT_DESTRUCTOR_SYNC);
    if (result != GEMMUX_CU_SUCCESS) {
        abandon(slot);
    } else {
        result = gemmux_cuda.graph_retain_object(graph, object, 1, GRAPH_TAKES_OUR_REFERENCE);
        if (result != GEMMUX_CU_SUCCESS)
            gemmux_cuda.object_release(object, 1);
    }
    gemmux_capture_restore(mode);
    return gemmux_driver_check(result, "tying the workspace to the graph");
}

static gemmux_status give_back(void *slot, void *stream)
{
    (void)slot;
    (void)stream;
    pthread_mutex_unlock(&enqueuing);
    return GEMMUX_OK;
}

gemmux_status gemmux_graph_lease(const gemmux_pool *pool, const gemmux_gpu *gpu, void *stream, gemmux_capture capture,
                                 uint64_t size, gemmux_lease *lease)
{
    const branch user = branch_of(capture.id, stream);
    gemmux_status status = GEMMUX_OK;
    pthread_mutex_lock(&enqueuing);
    graph_slot *slot = NULL;
    for (graph_slot *own = slots; own; own = own->next)
        if (!own->abandoned && memcmp(&own->user, &user, sizeof user) == 0 &&
            gemmux_block_serves(&own->block, pool, gpu, slot ? slot->block.size : 0))
            slot = own;
    const uint64_t held = slot ? slot->block.size : 0;
    if (held < size && (slot = add(pool, gpu, stream, size, &status))) {
        status = hand_to_graph(slot, capture.graph);
        slot->user = status == GEMMUX_OK ? user : (branch){ 0 };
    }
    if (slot && status == GEMMUX_OK) {
        *lease = (gemmux_lease){ slot->block.memory, slot, give_back, 0 };
        return GEMMUX_OK;
    }
    lease->available = held > gemmux_pool_room(pool, gpu) ? held : gemmux_pool_room(pool, gpu);
    pthread_mutex_unlock(&enqueuing);
    return status;
}

void gemmux_graph_trim(void)
{
    if (abandoned_count == 0)
        return;
    pthread_mutex_lock(&enqueuing);
    for (graph_slot **link = &slots; *link;) {
        graph_slot *slot = *link;
        if (!slot->abandoned) {
            link = &slot->next;
            continue;
        }
        *link = slot->next;
        abandoned_count--;
        gemmux_block_free(&slot->block, NULL);
        free(slot);
    }
    pthread_mutex_unlock(&enqueuing);
}
