#include "tests/dispatcher/offload/watch.h"

#include "core/device/driver.h"
#include "tests/dispatcher/support/fixtures.h"

watch watched = { .allocating_gpu = -1 };

static gemmux_driver real;
static void *copy_stream;

#define WATCH(name, change, parameters, ...)                                                                           \
    static int watched_##name parameters                                                                               \
    {                                                                                                                  \
        if ((change) >= 0 && watched.calls_to_failure > 0 && --watched.calls_to_failure == 0)                          \
            return GEMMUX_CU_OUT_OF_MEMORY;                                                                            \
        watched.held += (change);                                                                                      \
        return real.name(__VA_ARGS__);                                                                                 \
    }

WATCH(allocate, 1, (void **memory, size_t size), memory, size)
WATCH(release, -1, (void *memory), memory)
WATCH(allocate_pinned, 1, (void **memory, size_t size), memory, size)
WATCH(release_pinned, -1, (void *memory), memory)
WATCH(stream_create, 1, (void **stream, unsigned flags), stream, flags)
WATCH(stream_destroy, -1, (void *stream), stream)
WATCH(event_create, 1, (void **event, unsigned flags), event, flags)
WATCH(event_destroy, -1, (void *event), event)
WATCH(event_wait, 0, (void *event), event)
WATCH(copy, 0, (void *to, const void *from, size_t size, void *stream), to, from, size, stream)

static int measured_allocate(void **memory, size_t size)
{
    watched.largest_allocation = size > watched.largest_allocation ? size : watched.largest_allocation;
    real.context_device(&watched.allocating_gpu);
    return watched_allocate(memory, size);
}

static int noted_copy(void *to, const void *from, size_t size, void *stream)
{
    copy_stream = stream;
    return watched_copy(to, from, size, stream);
}

static int lagging_follow(void *stream, void *event, unsigned flags)
{
    for (int i = 0; i < watched.kernel_lag && stream != copy_stream; i++)
        real.stream_follow(stream, event, flags);
    return real.stream_follow(stream, event, flags);
}

void watch_start(void)
{
    assert_ok(gemmux_driver_start());
    real = gemmux_cuda;
    gemmux_cuda.allocate = measured_allocate;
    gemmux_cuda.release = watched_release;
    gemmux_cuda.allocate_pinned = watched_allocate_pinned;
    gemmux_cuda.release_pinned = watched_release_pinned;
    gemmux_cuda.stream_create = watched_stream_create;
    gemmux_cuda.stream_destroy = watched_stream_destroy;
    gemmux_cuda.event_create = watched_event_create;
    gemmux_cuda.event_destroy = watched_event_destroy;
    gemmux_cuda.event_wait = watched_event_wait;
    gemmux_cuda.copy = noted_copy;
    gemmux_cuda.stream_follow = lagging_follow;
}

void watch_stop(void)
{
    gemmux_cuda = real;
}
