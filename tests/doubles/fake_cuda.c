/* See the header. It serves one thread at a time. */
#include "tests/doubles/fake_cuda.h"

#include <gemmux/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(default)

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, NOT_READY = 600 };
enum { NOT_SUPPORTED = 801, RELAXED = 2, MOST_BLOCKS = 256 };

typedef struct event {
    fake_stream *stream;
    int position;
} event;

typedef struct block {
    char *memory;
    size_t size;
    int gpu;
    event last_use;
} block;

static block blocks[MOST_BLOCKS];
static fake_context *pushed_over[8];
static int pushes;
static int capture_mode;

static void *allocate(size_t size, int gpu)
{
    block *unused = blocks;
    while (unused->memory)
        unused++;
    *unused = (block){ aligned_alloc(256, (size + 255) / 256 * 256), size, gpu, { 0 } };
    return unused->memory;
}

fake_cuda fake = { .contexts = { { 1, 0, 0 }, { 2, 1, 0 } }, .allocate = allocate };

static block *block_at(const void *address)
{
    for (block *at = blocks; at < blocks + MOST_BLOCKS; at++)
        if (at->memory && (uintptr_t)address - (uintptr_t)at->memory < at->size)
            return at;
    return NULL;
}

static bool is_pending(const event *mark)
{
    return mark->stream && mark->stream->finished < mark->position;
}

static void unsafe_in_capture(void)
{
    fake.misuses += fake.capturing && capture_mode != RELAXED;
}

#define ANSWER(place, value) (*(place) = (value), SUCCESS)
#define UNUSED __attribute__((unused))

// clang-format off
int cuInit(UNUSED unsigned flags) { return ANSWER(&fake.started, true); }
int cuGetErrorString(UNUSED int result, const char **text) { return ANSWER(text, "fake fault"); }
int cuDeviceGetCount(int *count) { return ANSWER(count, FAKE_GPUS); }
int cuDeviceGet(int *device, int ordinal) { return ANSWER(device, ordinal); }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, (size_t)size, "Fake %d", device) < 0; }
int cuDevicePrimaryCtxRetain(fake_context **context, int device) { return ANSWER(context, &fake.contexts[device]); }
int cuDevicePrimaryCtxRelease_v2(UNUSED int device) { return SUCCESS; }
int cuCtxGetCurrent(fake_context **context) { return ANSWER(context, fake.current); }
int cuCtxGetDevice(int *device) { return fake.current ? ANSWER(device, fake.current->gpu) : INVALID_CONTEXT; }
int cuCtxGetId(const fake_context *context, unsigned long long *id) { return ANSWER(id, context->id); }
int cuStreamGetId(const fake_stream *stream, unsigned long long *id) { return ANSWER(id, stream->id); }
int cuStreamSynchronize(fake_stream *stream) { return ANSWER(&stream->finished, stream->enqueued); }
int cuEventRecord(event *mark, fake_stream *stream) { return ANSWER(mark, ((event){ stream, stream->enqueued })); }

/* Only offload calls these, and it needs a driver that moves data. */
int cuMemAllocHost_v2(void) { return OUT_OF_MEMORY; }
int cuMemFreeHost(void) { return NOT_SUPPORTED; }
int cuStreamCreate(void) { return NOT_SUPPORTED; }
int cuStreamDestroy_v2(void) { return NOT_SUPPORTED; }
int cuStreamWaitEvent(void) { return NOT_SUPPORTED; }
// clang-format on

int cuDeviceGetAttribute(int *value, int attribute, UNUSED int device)
{
    static const int h100[] = {
        [13] = 1980000, [16] = 132, [36] = 2619000, [37] = 5120, [38] = 50 << 20, [75] = 9, [97] = 232448
    };
    return ANSWER(value, h100[attribute]);
}

int cuCtxGetDevResource(const fake_context *context, unsigned *resource, UNUSED int type)
{
    return ANSWER(&resource[24], context->multiprocessors ? context->multiprocessors : 132);
}

int cuCtxPushCurrent_v2(fake_context *context)
{
    pushed_over[pushes++] = fake.current;
    return ANSWER(&fake.current, context);
}

int cuCtxPopCurrent_v2(fake_context **context)
{
    *context = fake.current;
    return ANSWER(&fake.current, pushed_over[--pushes]);
}

int cuPointerGetAttributes(unsigned count, const int *attributes, int **values, const void *address)
{
    enum { MEMORY_TYPE = 2, IS_MANAGED = 8, ON_DEVICE = 2 };
    const block *found = block_at(address);
    for (unsigned i = 0; i < count && found; i++)
        *values[i] = attributes[i] == MEMORY_TYPE  ? ON_DEVICE
                     : attributes[i] == IS_MANAGED ? found->gpu == FAKE_MANAGED
                                                   : found->gpu;
    return fake.started ? fake.pointer_fault : NOT_INITIALIZED;
}

int cuMemAlloc_v2(void **memory, size_t size)
{
    unsafe_in_capture();
    if (fake.out_of_memory)
        return OUT_OF_MEMORY;
    fake.allocations++;
    fake.held += size;
    return ANSWER(memory, allocate(size, fake.current->gpu));
}

int cuMemcpyAsync(void *to, const void *from, size_t size, void *stream)
{
    (void)stream;
    memcpy(to, from, size);
    return SUCCESS;
}

int cuMemFree_v2(void *memory)
{
    block *found = block_at(memory);
    unsafe_in_capture();
    if (is_pending(&found->last_use)) /* the driver waits for the GPU */
        found->last_use.stream->finished = found->last_use.position;
    fake.frees++;
    fake.held -= found->size;
    free(memory);
    return ANSWER(&found->memory, NULL);
}

int cuStreamGetCaptureInfo_v2(const fake_stream *stream, int *status, uint64_t *id, fake_graph **graph,
                              UNUSED void *dependencies, UNUSED size_t *count)
{
    *status = stream->capture != NULL;
    *id = stream->capture ? stream->capture->id : 0;
    return ANSWER(graph, stream->capture);
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
    const int before = capture_mode;
    capture_mode = *mode;
    return ANSWER(mode, before);
}

int cuEventCreate(event **mark, UNUSED unsigned flags)
{
    fake.events++;
    return ANSWER(mark, calloc(1, sizeof **mark));
}

int cuEventQuery(const event *mark)
{
    unsafe_in_capture();
    return is_pending(mark) ? NOT_READY : SUCCESS;
}

int cuEventSynchronize(const event *mark)
{
    unsafe_in_capture();
    return is_pending(mark) ? ANSWER(&mark->stream->finished, mark->position) : SUCCESS;
}

int cuEventDestroy_v2(event *mark)
{
    fake.events--;
    free(mark);
    return SUCCESS;
}

int cuUserObjectCreate(fake_object **object, void *data, void (*destroy)(void *), UNUSED unsigned references,
                       UNUSED unsigned flags)
{
    static fake_object latest;
    latest = (fake_object){ destroy, data };
    return ANSWER(object, &latest);
}

int cuUserObjectRelease(const fake_object *object, UNUSED unsigned references)
{
    object->destroy(object->data);
    return SUCCESS;
}

int cuGraphRetainUserObject(fake_graph *graph, const fake_object *object, UNUSED unsigned references,
                            UNUSED unsigned flags)
{
    return ANSWER(&graph->objects[graph->object_count++], *object);
}

static const gemmux_kernel splits;

/* The kernel that splits is the faster, and takes 64 KiB of workspace for each step of k. */
static const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    offer->microseconds = self == &splits ? 1 : 2;
    offer->workspace_size = self == &splits ? (uint64_t)query->problem->k << 16 : 0;
    return NULL;
}

static gemmux_status prepare(UNUSED const gemmux_kernel *self, const gemmux_query *query, UNUSED void *state)
{
    unsafe_in_capture();
    fake.prepared++;
    fake.processors = query->device->processors;
    return GEMMUX_OK;
}

static gemmux_status run(const gemmux_kernel *self, UNUSED const gemmux_problem *problem, UNUSED const void *state,
                         const gemmux_args *args)
{
    fake_stream *stream = args->stream;
    block *used = block_at(args->workspace);
    fake.kernel = self->name;
    fake.kernel_context = fake.current;
    stream->workspace = args->workspace;
    stream->enqueued += !stream->capture;
    if (used && !stream->capture) {
        fake.misuses += used->last_use.stream != stream && is_pending(&used->last_use);
        used->last_use = (event){ stream, stream->enqueued };
    }
    return GEMMUX_OK;
}

#define KERNEL(its_name)                                                                                               \
    {                                                                                                                  \
        sizeof(gemmux_kernel), its_name, .device = GEMMUX_DEVICE_CUDA,                                                 \
                                         .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_EMPTY_K,         \
                                         .supports = supports, .prepare = prepare, .run = run                          \
    }

static const gemmux_kernel splits = KERNEL("splits"), frugal = KERNEL("frugal");

const gemmux_plugin *gemmux_plugin_v1(UNUSED const gemmux_host *host)
{
    static const gemmux_kernel *const kernels[] = { &splits, &frugal, NULL };
    static const gemmux_plugin plugin = { sizeof plugin, "kernels of a fake GPU", kernels };
    return &plugin;
}
