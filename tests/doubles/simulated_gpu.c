/* A CUDA driver that does its work on the host, so that GPU code runs where there is no GPU. It has two of them, and
 * serves any number of threads.
 *
 * Work stays in its stream's queue until someone waits. Then all streams advance, each by one piece of work in turn, so
 * whatever two streams share by mistake gives a wrong result.
 *
 * The only PTX that it can run is the late writer's and the spacer's. It is also a plugin, with flawed kernels for
 * `gemmux check`. Under SIMULATED_SPACING a product faults unless a spacer has run since the last one, and the events'
 * clock jumps by 1 s for each spacer and 0.25 s for each product. Under SIMULATED_UNMEASURED it is of SM 120. */
#pragma GCC visibility push(default)
#include "tests/doubles/simulated_gpu.h"
#pragma GCC visibility pop

#include "bench/support/clock.h"
#include "tests/doubles/flawed_gemm.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201 };
enum { INVALID_HANDLE = 400, NOT_READY = 600, ILLEGAL_ADDRESS = 700, ILLEGAL_IN_CAPTURE = 900 };
enum { MOST_STREAMS = 1024, MOST_OBJECTS = 16, PINNED = -1, CAPTURE_RELAXED = 2 };

typedef struct work {
    struct work *next;
    void (*run)(const void *data);
    size_t size;
    _Alignas(max_align_t) char data[];
} work;

typedef struct queue {
    work *first, *last;
} queue;

typedef struct object {
    void (*destroy)(void *);
    void *data;
} object;

typedef struct graph {
    uint64_t id;
    int references, object_count;
    queue nodes;
    object objects[MOST_OBJECTS];
} graph;

typedef struct context {
    int gpu;
} context;

typedef struct stream {
    uint64_t id; /* 0 once it is destroyed */
    const context *context;
    queue pending;
    uint64_t enqueued, finished;
    graph *capture;
} stream;

typedef struct event {
    const stream *stream;
    uint64_t position;
    double seconds;
    int pending_records;
    bool destroyed;
} event;

typedef struct block {
    char *start, *end;
    int gpu;
} block;

/* All that threads share is under the lock. The first streams are the contexts' default ones. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const context contexts[SIMULATED_GPUS] = { { 0 }, { 1 } };
static stream streams[MOST_STREAMS] = { { .id = 1, .context = &contexts[0] }, { .id = 2, .context = &contexts[1] } };
static int stream_count = SIMULATED_GPUS, fault;
static uint64_t latest_id = SIMULATED_GPUS;
static void *blocks;
static atomic_bool started;
static double skipped_seconds;

static _Thread_local const context *current, *pushed_over[8];
static _Thread_local int pushes, captures, capture_mode;

static int unlock(int result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

#define LOCKED(result) (pthread_mutex_lock(&lock), unlock(result))
#define ANSWER(place, value) (*(place) = (value), SUCCESS)
#define UNUSED __attribute__((unused))

/* ---- Queues */

static stream *stream_of(void *handle)
{
    return (uintptr_t)handle > 2 ? handle : &streams[current ? current->gpu : 0];
}

static int append(queue *queue, void (*run)(const void *), const void *data, size_t size)
{
    work *added = malloc(sizeof *added + size);
    if (!added)
        return OUT_OF_MEMORY;
    *added = (work){ NULL, run, size };
    memcpy(added->data, data, size);
    *(queue->first ? &queue->last->next : &queue->first) = added;
    queue->last = added;
    return SUCCESS;
}

static int enqueue(void *handle, void (*run)(const void *), const void *data, size_t size)
{
    stream *on = stream_of(handle);
    if (!current || on->context != current)
        return current ? INVALID_HANDLE : INVALID_CONTEXT;
    const int result = append(on->capture ? &on->capture->nodes : &on->pending, run, data, size);
    on->enqueued += result == SUCCESS && !on->capture;
    return result;
}

static bool has_happened(const event *mark)
{
    return !mark->stream || mark->stream->finished >= mark->position;
}

static void await(UNUSED const void *mark)
{
}

static void advance(void)
{
    for (stream *at = streams; at < streams + stream_count; at++) {
        work *next = at->pending.first;
        if (!next || (next->run == await && !has_happened((const event *)next->data)))
            continue;
        at->pending.first = next->next;
        next->run(next->data);
        at->finished++;
        free(next);
    }
}

/* What a call returns that could spoil a capture. */
static int may_wait(void)
{
    return captures > 0 && capture_mode != CAPTURE_RELAXED ? ILLEGAL_IN_CAPTURE : SUCCESS;
}

static int wait_for(event mark)
{
    while (!may_wait() && !has_happened(&mark))
        advance();
    return may_wait() ? may_wait() : fault;
}

static event end_of(const stream *of)
{
    return (event){ .stream = of, .position = of->enqueued };
}

static int create_stream(stream **made)
{
    stream *unused = streams;
    while (unused < streams + MOST_STREAMS && (unused->id || unused->pending.first))
        unused++;
    if (!current || unused == streams + MOST_STREAMS)
        return current ? OUT_OF_MEMORY : INVALID_CONTEXT;
    stream_count += unused == streams + stream_count;
    unused->id = ++latest_id;
    unused->context = current;
    return ANSWER(made, unused);
}

static int destroy_event(event *mark)
{
    mark->destroyed = true;
    if (mark->pending_records == 0)
        free(mark);
    return SUCCESS;
}

static void note_time(const void *recorded)
{
    event *mark = *(event *const *)recorded;
    mark->seconds = bench_seconds() + skipped_seconds;
    mark->pending_records--;
    if (mark->destroyed)
        destroy_event(mark);
}

static int record(event *mark, void *handle)
{
    const int result = enqueue(handle, note_time, &mark, sizeof(event *));
    if (result == SUCCESS) {
        mark->stream = stream_of(handle);
        mark->position = mark->stream->enqueued;
        mark->pending_records++;
    }
    return result;
}

static int query(const event *mark)
{
    advance();
    return may_wait() ? may_wait() : has_happened(mark) ? SUCCESS : NOT_READY;
}

/* ---- Memory */

static int compare_blocks(const void *first, const void *second)
{
    const block *x = first, *y = second;
    return ((uintptr_t)x->start >= (uintptr_t)y->end) - ((uintptr_t)x->end <= (uintptr_t)y->start);
}

static block *block_at(const void *address)
{
    block **found = tfind(&(block){ (char *)address, (char *)address + 1, 0 }, &blocks, compare_blocks);
    return found ? *found : NULL;
}

static int allocate(void **memory, size_t size, int gpu)
{
    if (!current || may_wait() || fault)
        return !current ? INVALID_CONTEXT : may_wait() ? may_wait() : fault;
    block *made = malloc(sizeof *made);
    *memory = NULL;
    if (made && posix_memalign(memory, 256, size) == 0) {
        *made = (block){ *memory, (char *)*memory + size, gpu };
        if (tsearch(made, &blocks, compare_blocks))
            return SUCCESS;
    }
    free(*memory);
    free(made);
    return OUT_OF_MEMORY;
}

/* Like the real driver, it first waits for all work. */
static int release(void *memory)
{
    block *found = block_at(memory);
    if (!found || may_wait())
        return found ? may_wait() : INVALID_VALUE;
    for (const stream *at = streams; at < streams + stream_count; at++)
        wait_for(end_of(at));
    tdelete(found, &blocks, compare_blocks);
    free(found);
    free(memory);
    return SUCCESS;
}

static int locate(unsigned count, const int *attributes, int **values, const void *address)
{
    enum { MEMORY_TYPE = 2, IS_MANAGED = 8, ON_HOST = 1, ON_DEVICE = 2 };
    const block *found = block_at(address);
    for (unsigned i = 0; i < count && found; i++)
        *values[i] = attributes[i] == MEMORY_TYPE  ? (found->gpu == PINNED ? ON_HOST : ON_DEVICE)
                     : attributes[i] == IS_MANAGED ? 0
                                                   : found->gpu;
    return started ? SUCCESS : NOT_INITIALIZED;
}

/* A fill has no `from`. */
typedef struct transfer {
    void *to;
    const void *from;
    size_t size;
    int byte;
} transfer;

static void move(const void *data)
{
    const transfer *bytes = data;
    if (bytes->from)
        memcpy(bytes->to, bytes->from, bytes->size);
    else
        memset(bytes->to, bytes->byte, bytes->size);
}

/* Host memory that is not pinned is the caller's again on return. */
static int copy(transfer bytes, void *handle)
{
    const int result = enqueue(handle, move, &bytes, sizeof bytes);
    return result || (block_at(bytes.to) && block_at(bytes.from)) ? result : wait_for(end_of(stream_of(handle)));
}

/* ---- Graphs. An executable graph is the graph itself, with one more reference. So is each launch. */

static int drop(graph *held)
{
    if (--held->references > 0)
        return SUCCESS;
    for (int i = 0; i < held->object_count; i++)
        held->objects[i].destroy(held->objects[i].data);
    for (work *node = held->nodes.first, *next; node; node = next) {
        next = node->next;
        free(node);
    }
    free(held);
    return SUCCESS;
}

static void end_launch(const void *launched)
{
    drop(*(graph *const *)launched);
}

static int launch(graph *ready, void *handle)
{
    int result = SUCCESS;
    for (const work *node = ready->nodes.first; node && !result; node = node->next)
        result = enqueue(handle, node->run, node->data, node->size);
    if (!result)
        result = enqueue(handle, end_launch, &ready, sizeof(graph *));
    ready->references += !result;
    return result;
}

static int begin_capture(stream *on)
{
    if (!(on->capture = malloc(sizeof *on->capture)))
        return OUT_OF_MEMORY;
    *on->capture = (graph){ .id = ++latest_id, .references = 1 };
    captures++;
    return SUCCESS;
}

static int end_capture(stream *on, graph **captured)
{
    *captured = on->capture;
    captures--;
    return ANSWER(&on->capture, NULL);
}

static int describe_capture(const stream *of, int *status, uint64_t *id, graph **captured)
{
    *status = of->capture != NULL;
    *id = of->capture ? of->capture->id : 0;
    return ANSWER(captured, of->capture);
}

static int retain(graph *owner, object *given)
{
    if (owner->object_count == MOST_OBJECTS)
        return OUT_OF_MEMORY;
    owner->objects[owner->object_count++] = *given;
    free(given);
    return SUCCESS;
}

/* ---- The driver's functions */

#pragma GCC visibility push(default)
// clang-format off
int cuInit(UNUSED unsigned flags) { started = true; return SUCCESS; }
int cuDriverGetVersion(int *version) { return ANSWER(version, 13000); }
int cuGetErrorString(int result, const char **text) { return ANSWER(text, result == OUT_OF_MEMORY ? "out of memory" : "simulated fault"); }
int cuDeviceGetCount(int *count) { return ANSWER(count, SIMULATED_GPUS); }
int cuDeviceGet(int *device, int ordinal) { return ANSWER(device, ordinal); }
int cuDeviceGetName(char *name, int size, UNUSED int device) { return snprintf(name, (size_t)size, "Simulated") < 0; }
int cuDevicePrimaryCtxRetain(const context **primary, int device) { return ANSWER(primary, &contexts[device]); }
int cuDevicePrimaryCtxRelease_v2(UNUSED int device) { return SUCCESS; }

int cuCtxSetCurrent(const context *entered) { return ANSWER(&current, entered); }
int cuCtxGetCurrent(const context **entered) { return ANSWER(entered, current); }
int cuCtxPushCurrent_v2(const context *entered) { pushed_over[pushes++] = current; return ANSWER(&current, entered); }
int cuCtxPopCurrent_v2(const context **left) { *left = current; return ANSWER(&current, pushed_over[--pushes]); }
int cuCtxGetDevice(int *device) { return current ? ANSWER(device, current->gpu) : INVALID_CONTEXT; }
int cuCtxGetId(const context *of, unsigned long long *id) { return ANSWER(id, (unsigned)of->gpu + 1); }

int cuMemAlloc_v2(void **memory, size_t size) { return LOCKED(allocate(memory, size, current ? current->gpu : 0)); }
int cuMemAllocHost_v2(void **memory, size_t size) { return LOCKED(allocate(memory, size, PINNED)); }
int cuMemFree_v2(void *memory) { return LOCKED(release(memory)); }
int cuMemFreeHost(void *memory) { return LOCKED(release(memory)); }
int cuPointerGetAttributes(unsigned count, const int *attributes, int **values, const void *address) { return LOCKED(locate(count, attributes, values, address)); }
int cuMemcpyAsync(void *to, const void *from, size_t size, void *on) { return LOCKED(copy((transfer){ to, from, size, 0 }, on)); }
int cuMemsetD8Async(void *to, unsigned char byte, size_t size, void *on) { return simulated_launch(on, move, &(transfer){ to, NULL, size, byte }, sizeof(transfer)); }

int cuStreamCreate(stream **made, UNUSED unsigned flags) { return LOCKED(create_stream(made)); }
int cuStreamDestroy_v2(stream *old) { return LOCKED(ANSWER(&old->id, 0)); }
int cuStreamGetId(void *of, unsigned long long *id) { return LOCKED(ANSWER(id, stream_of(of)->id)); }
int cuStreamSynchronize(void *on) { return current ? LOCKED(wait_for(end_of(stream_of(on)))) : INVALID_CONTEXT; }
int cuStreamWaitEvent(void *on, const event *mark, UNUSED unsigned flags) { return LOCKED(enqueue(on, await, mark, sizeof *mark)); }

int cuEventCreate(event **mark, UNUSED unsigned flags) { return (*mark = calloc(1, sizeof **mark)) ? SUCCESS : OUT_OF_MEMORY; }
int cuEventRecord(event *mark, void *on) { return LOCKED(record(mark, on)); }
int cuEventQuery(const event *mark) { return LOCKED(query(mark)); }
int cuEventSynchronize(const event *mark) { return LOCKED(wait_for(*mark)); }
int cuEventDestroy_v2(event *mark) { return LOCKED(destroy_event(mark)); }
int cuEventElapsedTime(float *ms, const event *start, const event *stop) { return LOCKED(ANSWER(ms, (float)(1e3 * (stop->seconds - start->seconds)))); }

int cuStreamBeginCapture_v2(stream *on, UNUSED int mode) { return LOCKED(begin_capture(on)); }
int cuStreamEndCapture(stream *on, graph **captured) { return LOCKED(end_capture(on, captured)); }
int cuStreamGetCaptureInfo_v2(void *of, int *status, uint64_t *id, graph **captured, UNUSED void *dependencies, UNUSED size_t *count) { return LOCKED(describe_capture(stream_of(of), status, id, captured)); }
int cuThreadExchangeStreamCaptureMode(int *mode) { const int before = capture_mode; capture_mode = *mode; return ANSWER(mode, before); }
int cuGraphInstantiateWithFlags(graph **ready, graph *captured, UNUSED unsigned long long flags) { return LOCKED((captured->references++, ANSWER(ready, captured))); }
int cuGraphUpload(UNUSED graph *ready, UNUSED void *on) { return SUCCESS; }
int cuGraphLaunch(graph *ready, void *on) { return LOCKED(launch(ready, on)); }
int cuGraphDestroy(graph *captured) { return LOCKED(drop(captured)); }
int cuGraphExecDestroy(graph *ready) { return LOCKED(drop(ready)); }
int cuUserObjectCreate(object **made, void *data, void (*destroy)(void *), UNUSED unsigned references, UNUSED unsigned flags) { return (*made = malloc(sizeof **made)) ? ANSWER(*made, ((object){ destroy, data })) : OUT_OF_MEMORY; }
int cuUserObjectRelease(object *held, UNUSED unsigned references) { held->destroy(held->data); free(held); return SUCCESS; }
int cuGraphRetainUserObject(graph *owner, object *given, UNUSED unsigned references, UNUSED unsigned flags) { return LOCKED(retain(owner, given)); }

int cuModuleLoadData(void **module, UNUSED const void *ptx) { return ANSWER(module, &fault); }
int cuModuleGetFunction(void **function, void *module, const char *name) { return ANSWER(function, strcmp(name, "add_one") == 0 ? &skipped_seconds : module); }
// clang-format on

int cuDeviceGetAttribute(int *value, int attribute, UNUSED int device)
{
    /* Its clocks, processors, bus, L2, major version and shared memory. */
    static const int figures[] = {
        [13] = 1000000, [36] = 1000000, [16] = 3, [37] = 64, [38] = 1 << 16, [75] = 9, [97] = 1 << 16
    };
    return ANSWER(value, attribute == 75 && getenv("SIMULATED_UNMEASURED") ? 12 : figures[attribute]);
}

int simulated_launch(void *on, void (*run)(const void *data), const void *data, size_t size)
{
    return LOCKED(enqueue(on, run, data, size));
}

/* ---- The late writer, the spacer, and the flawed kernels */

/* The late writer's copy is put off until the next call runs, which does it first unless it starts early. */
static transfer late;

static void write_late(const void *bytes)
{
    late = *(const transfer *)bytes;
}

static bool is_spaced;

static void space(UNUSED const void *floats)
{
    is_spaced = true;
    skipped_seconds += getenv("SIMULATED_SPACING") ? 1 : 0;
}

int cuLaunchKernel(void *function, UNUSED unsigned x, UNUSED unsigned y, UNUSED unsigned z, UNUSED unsigned i,
                   UNUSED unsigned j, UNUSED unsigned k, UNUSED unsigned shared, void *on, void **arguments,
                   UNUSED void **extra)
{
    if (function == &skipped_seconds)
        return simulated_launch(on, space, arguments[0], sizeof(void *));
    const transfer bytes = { *(void **)arguments[0], *(void **)arguments[1], 16 * *(uint64_t *)arguments[2], 0 };
    return simulated_launch(on, write_late, &bytes, sizeof bytes);
}

#pragma GCC visibility pop

typedef struct call {
    flaw kind;
    gemmux_problem problem;
    gemmux_args args;
} call;

static void execute(const void *data)
{
    const call *made = data;

    if (late.size && made->kind != FLAW_starts_early)
        move(&late);
    flawed_gemm(made->kind, &made->problem, 0, &made->args);
    if (late.size && made->kind == FLAW_starts_early)
        move(&late);
    late.size = 0;
    if (getenv("SIMULATED_SPACING")) {
        fault = is_spaced ? fault : ILLEGAL_ADDRESS;
        skipped_seconds += 0.25;
    }
    is_spaced = false;
    fault = made->kind == FLAW_faults ? ILLEGAL_ADDRESS : fault;
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, UNUSED const void *state,
                         const gemmux_args *args)
{
    const call made = { flaw_of(self), *problem, *args };
    return simulated_launch(args->stream, execute, &made, sizeof made) ? GEMMUX_ERROR_DEVICE : GEMMUX_OK;
}

#define PRODUCT(flaw) FLAWED_KERNEL(flaw, GEMMUX_DEVICE_CUDA, run)

static const gemmux_kernel *const kernels[] = { PRODUCT(faults), PRODUCT(none), PRODUCT(starts_early), NULL };

const gemmux_plugin *gemmux_plugin_v1(UNUSED const gemmux_host *host)
{
    static const gemmux_plugin plugin = { sizeof plugin, "kernels of a simulated GPU", kernels };
    return &plugin;
}
