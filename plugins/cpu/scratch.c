#include "plugins/cpu/scratch.h"

#include "plugins/cpu/isa.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct scratch {
    size_t capacity;
    _Alignas(GEMMUX_CPU_LINE) char bytes[];
} scratch;

static pthread_key_t key;
static bool has_key;

__attribute__((constructor)) static void create_key(void)
{
    has_key = pthread_key_create(&key, free) == 0;
}

char *gemmux_cpu_scratch(size_t bytes)
{
    if (!has_key)
        return NULL;
    scratch *held = pthread_getspecific(key);
    if (held && held->capacity >= bytes)
        return held->bytes;

    void *larger = NULL;
    if (posix_memalign(&larger, GEMMUX_CPU_LINE, sizeof *held + bytes) != 0 || pthread_setspecific(key, larger) != 0) {
        free(larger);
        return NULL;
    }
    free(held);
    held = larger;
    held->capacity = bytes;
    return held->bytes;
}
