#include "core/base/thread_table.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

typedef struct node {
    struct node *next;
    void **table;
    void (*release)(void *table);
    max_align_t memory[];
} node;

static pthread_key_t key; /* its value is the thread's list of nodes */
static bool has_key;

static void release_all(void *list)
{
    for (node *first = list, *next; first; first = next) {
        next = first->next;
        *first->table = NULL;
        if (first->release)
            first->release(first->memory);
        free(first);
    }
}

static void create_key(void)
{
    has_key = pthread_key_create(&key, release_all) == 0;
}

void *gemmux_thread_table_create(void **table, size_t size, void (*release)(void *table))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    node *added = calloc(1, sizeof *added + size);
    if (!added)
        return NULL;
    *added = (node){ has_key ? pthread_getspecific(key) : NULL, table, release };
    if (has_key)
        pthread_setspecific(key, added);
    return *table = added->memory;
}
