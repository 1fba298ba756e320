/* Counts the allocations and locks of calls on the CPU, by standing in front of libc. Prints them for the first round
 * of calls, and for all the later ones together. */
#include <dlfcn.h>
#include <gemmux/gemmux.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 16, ROUNDS = 100 };

static int allocations, locks;

/* A sanitizer allocates before it is ready to check anything. */
#define COUNTED(counter, type, name, parameters, ...)                                                                  \
    __attribute__((visibility("default"), no_sanitize("address", "thread"))) type name parameters                      \
    {                                                                                                                  \
        static __typeof__(name) *next;                                                                                 \
        if (!next)                                                                                                     \
            next = (__typeof__(next))dlsym(RTLD_NEXT, #name);                                                          \
        (counter)++;                                                                                                   \
        return next(__VA_ARGS__);                                                                                      \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones */
COUNTED(allocations, void *, malloc, (size_t size), size)
COUNTED(allocations, void *, calloc, (size_t count, size_t size), count, size)
COUNTED(allocations, void *, realloc, (void *memory, size_t size), memory, size)
COUNTED(allocations, void *, aligned_alloc, (size_t align, size_t size), align, size)
COUNTED(allocations, int, posix_memalign, (void **memory, size_t align, size_t size), memory, align, size)
COUNTED(locks, int, pthread_mutex_lock, (pthread_mutex_t * mutex), mutex)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static gemmux_status call_in_several_ways(void)
{
    static float a[SIZE * SIZE], b[SIZE * SIZE], c[SIZE * SIZE];
    gemmux_status status = GEMMUX_OK;
    for (int way = 0; way < 8 && status == GEMMUX_OK; way++)
        status = gemmux_sgemm(NULL, GEMMUX_ROW_MAJOR + way % 2, GEMMUX_OP_N + way / 2 % 2, GEMMUX_OP_N, SIZE,
                              SIZE - way, SIZE, 1, a, SIZE, b, SIZE, way < 4 ? 0 : 1, c, SIZE, NULL);
    return status;
}

int main(void)
{
    gemmux_status status = call_in_several_ways();
    const int first_allocations = allocations, first_locks = locks;
    for (int round = 1; round < ROUNDS && status == GEMMUX_OK; round++)
        status = call_in_several_ways();
    printf("%d %d %d %d\n", first_allocations, first_locks, allocations - first_allocations, locks - first_locks);
    return status;
}
