#include "dispatcher/adapter/exit_guard.h"

#include "core/base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_PLUGINS = 64, PATIENCE_MS = 2000 /* a launch may be stuck behind a kernel that never ends */ };

static atomic_int calls;
static atomic_bool is_exiting;
static _Thread_local bool is_the_exiting_thread;

static void drain(void)
{
    is_the_exiting_thread = true;
    if (atomic_exchange(&is_exiting, true))
        return;
    for (int waited = 0; calls > 0 && waited < PATIENCE_MS; waited++)
        nanosleep(&(struct timespec){ .tv_nsec = 1000000 }, NULL);
}

static void forget_calls(void)
{
    calls = 0;
}

static __attribute__((constructor)) void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_calls);
}

gemmux_status gemmux_exit_guard_enter(void)
{
    calls++;
    if (!is_exiting || is_the_exiting_thread)
        return GEMMUX_OK;
    calls--;
    return gemmux_fail(GEMMUX_ERROR_DEVICE, "the process is exiting");
}

void gemmux_exit_guard_leave(void)
{
    calls--;
}

/* Handlers run in the reverse order of their registration. */
void gemmux_exit_guard_cover(const gemmux_plugin_info *plugin)
{
    static const gemmux_plugin_info *_Atomic covered[MOST_PLUGINS];
    for (int i = 0; i < MOST_PLUGINS && covered[i] != plugin; i++) {
        const gemmux_plugin_info *other = NULL;
        if (!covered[i] && atomic_compare_exchange_strong(&covered[i], &other, plugin)) {
            atexit(drain);
            return;
        }
    }
}
