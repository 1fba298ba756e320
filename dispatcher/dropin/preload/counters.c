/* The program's side of core/base/counters.h. */
#include "dispatcher/dropin/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static gemmux_counters *counters;
static _Thread_local gemmux_counter_slot *slot, unread;

/* The forked thread's slot stays its parent's. */
static void forget_slot(void)
{
    slot = NULL;
}

/* A mapping needs no descriptor, which the program might close or miss. */
static void map_counters(void)
{
    const char *path = secure_getenv(GEMMUX_COUNTERS_VARIABLE);
    const int file = path ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0)
        return;
    gemmux_counters *mapped = lseek(file, 0, SEEK_END) == sizeof *mapped
                                  ? mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                                  : MAP_FAILED;
    close(file);
    if (mapped != MAP_FAILED && mapped->magic == GEMMUX_COUNTERS_MAGIC && pthread_atfork(NULL, NULL, forget_slot) == 0)
        counters = mapped;
}

static __attribute__((cold, noinline)) gemmux_counter_slot *claim_slot(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const int callers_errno = errno;
    pthread_once(&once, map_counters);
    errno = callers_errno;
    return slot = counters ? &counters->slots[counters->claimed++ % GEMMUX_COUNTER_SLOTS] : &unread;
}

void gemmux_preload_note_cublas(const void *function)
{
    Dl_info library;
    if (!slot)
        claim_slot();
    if (counters && dladdr(function, &library) && !atomic_exchange(&counters->has_cublas, 1))
        snprintf(counters->cublas, sizeof counters->cublas, "%s", library.dli_fname);
}

void gemmux_preload_count(gemmux_device_kind device, gemmux_fate fate, double microseconds)
{
    gemmux_counter *counter = &(slot ? slot : claim_slot())->of[device == GEMMUX_DEVICE_CUDA][fate];
    atomic_store_explicit(&counter->calls, counter->calls + 1, memory_order_relaxed);
    atomic_store_explicit(&counter->microseconds, counter->microseconds + microseconds, memory_order_relaxed);
}
