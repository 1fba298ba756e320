#include "core/base/lock.h"

#include "core/base/error.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int depth;

void gemmux_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void gemmux_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&mutex);
}

bool gemmux_lock_is_held(void)
{
    return depth > 0;
}

gemmux_status gemmux_refuse_reentry(void)
{
    return depth > 0 ? REFUSE_PLUGIN("a plugin may not call gemmux from its entry or from `supports`") : GEMMUX_OK;
}

static __attribute__((constructor)) void hold_across_fork(void)
{
    pthread_atfork(gemmux_lock, gemmux_unlock, gemmux_unlock);
}
