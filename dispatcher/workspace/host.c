/* Host workspace: a call takes the first slot that is free, so there are as many as there were calls at once. */
#include "core/base/error.h"
#include "dispatcher/workspace/slots.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct gemmux_host_slot {
    struct gemmux_host_slot *next;
    atomic_bool taken;
    void *memory;
    uint64_t size;
} host_slot;

static bool try_take(host_slot *slot)
{
    return !atomic_load_explicit(&slot->taken, memory_order_relaxed) &&
           !atomic_exchange_explicit(&slot->taken, true, memory_order_acquire);
}

static gemmux_status give_back(void *slot, void *stream)
{
    (void)stream;
    atomic_store_explicit(&((host_slot *)slot)->taken, false, memory_order_release);
    return GEMMUX_OK;
}

static host_slot *take(gemmux_pool *pool)
{
    for (host_slot *slot = pool->host_slots; slot; slot = slot->next)
        if (try_take(slot))
            return slot;
    host_slot *slot = malloc(sizeof *slot);
    if (!slot)
        return NULL;
    *slot = (host_slot){ pool->host_slots, true, NULL, 0 };
    while (!atomic_compare_exchange_weak(&pool->host_slots, &slot->next, slot))
        continue;
    return slot;
}

static void empty(host_slot *slot)
{
    free(slot->memory);
    slot->memory = NULL;
    slot->size = 0;
}

gemmux_status gemmux_host_lease(gemmux_pool *pool, uint64_t size, gemmux_lease *lease)
{
    host_slot *slot = take(pool);
    if (slot && slot->size < size) {
        const uint64_t rounded = gemmux_pool_rounded(pool, size);
        empty(slot);
        if (posix_memalign(&slot->memory, GEMMUX_WORKSPACE_ALIGN, rounded) == 0) {
            slot->size = rounded;
        } else {
            give_back(slot, NULL);
            slot = NULL;
        }
    }
    if (!slot)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for %" PRIu64 " bytes of workspace", size);
    *lease = (gemmux_lease){ slot->memory, slot, give_back, 0 };
    return GEMMUX_OK;
}

/* A slot that is taken is passed over: in a forked child its thread is gone, and waiting would never end. */
void gemmux_host_trim(gemmux_pool *pool, bool for_good)
{
    host_slot *next = NULL;
    for (host_slot *slot = pool->host_slots; slot; slot = next) {
        next = slot->next;
        if (for_good) {
            empty(slot);
            free(slot);
        } else if (try_take(slot)) {
            empty(slot);
            give_back(slot, NULL);
        }
    }
}
