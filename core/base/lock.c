#include "core/base/lock.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void gemmux_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void gemmux_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static __attribute__((constructor)) void hold_across_fork(void)
{
    pthread_atfork(gemmux_lock, gemmux_unlock, gemmux_unlock);
}
