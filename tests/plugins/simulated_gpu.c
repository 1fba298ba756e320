/* A CUDA driver that does its work on the host, and a plugin with kernels for it. Under the name libcuda.so.1 it lets
 * tests run the benchmark's and the conformance suite's GPU code where there is no GPU. It has one stream.
 * The only PTX that it can run is the late writer's, whose copy it puts off until the next work waits for it. */
#include "bench/clock.h"
#include "tests/bench/flawed_gemm.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#pragma GCC visibility push(default)

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, ILLEGAL_ADDRESS = 700, NOT_SUPPORTED = 801 };
enum { ILLEGAL_IN_CAPTURE = 900 };

typedef struct call {
    struct call *next;
    flaw kind;
    gemmux_problem problem;
    gemmux_args args;
} call;

static _Thread_local void *current;
static call *captured, **capture_end;
static struct {
    void *to, *from;
    size_t size;
} late;
static int fault;

/* What a call that is illegal during a capture returns. Earlier work is over by then. */
static int settle(void)
{
    if (late.size)
        memcpy(late.to, late.from, late.size);
    late.size = 0;
    return !current ? INVALID_CONTEXT : capture_end ? ILLEGAL_IN_CAPTURE : fault;
}

static void execute(const call *work)
{
    if (work->kind != FLAW_starts_early)
        settle();
    flawed_gemm(work->kind, &work->problem, 0, &work->args);
    fault = work->kind == FLAW_faults ? ILLEGAL_ADDRESS : fault;
}

#define ANSWER(place, value) (*(place) = (value), SUCCESS)
#define ONCE_SETTLED(work) (settle() ? settle() : ((work), SUCCESS))
#define UNUSED __attribute__((unused))
#define UNSUPPORTED(name)                                                                                              \
    int name(void)                                                                                                     \
    {                                                                                                                  \
        return NOT_SUPPORTED;                                                                                          \
    }

// clang-format off
int cuInit(UNUSED unsigned flags) { return SUCCESS; }
int cuDriverGetVersion(int *version) { return ANSWER(version, 13000); }
int cuGetErrorString(UNUSED int result, const char **text) { return ANSWER(text, "simulated fault"); }
int cuDeviceGetCount(int *count) { return ANSWER(count, 1); }
int cuDeviceGet(int *device, int ordinal) { return ANSWER(device, ordinal); }
int cuDeviceGetName(char *name, int size, UNUSED int device) { return snprintf(name, (size_t)size, "Simulated") < 0; }
int cuDevicePrimaryCtxRetain(void **context, UNUSED int device) { return ANSWER(context, &fault); }
int cuDevicePrimaryCtxRelease_v2(UNUSED int device) { return SUCCESS; }
int cuCtxSetCurrent(void *context) { return ANSWER(&current, context); }
int cuCtxGetCurrent(void **context) { return ANSWER(context, current); }
int cuCtxGetDevice(int *device) { return ANSWER(device, 0); }
int cuCtxGetId(UNUSED void *context, unsigned long long *id) { return ANSWER(id, 1); }
int cuThreadExchangeStreamCaptureMode(UNUSED int *mode) { return SUCCESS; }
int cuMemAlloc_v2(void **memory, size_t size) { return settle() ? settle() : posix_memalign(memory, 256, size) ? OUT_OF_MEMORY : SUCCESS; }
int cuMemAllocHost_v2(void **memory, size_t size) { return cuMemAlloc_v2(memory, size); }
int cuMemFree_v2(void *memory) { settle(); free(memory); return SUCCESS; }
int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }
int cuMemcpyAsync(void *to, const void *from, size_t size, UNUSED void *stream) { return ONCE_SETTLED(memcpy(to, from, size)); }
int cuMemsetD8Async(void *to, unsigned char byte, size_t size, UNUSED void *stream) { return ONCE_SETTLED(memset(to, byte, size)); }
int cuStreamCreate(void **stream, UNUSED unsigned flags) { return ANSWER(stream, &late); }
int cuStreamDestroy_v2(UNUSED void *stream) { return SUCCESS; }
int cuStreamSynchronize(UNUSED void *stream) { return settle(); }
int cuStreamBeginCapture_v2(UNUSED void *stream, UNUSED int mode) { return ONCE_SETTLED((captured = NULL, capture_end = &captured)); }
int cuStreamEndCapture(UNUSED void *stream, call **graph) { capture_end = NULL; return ANSWER(graph, captured); }
int cuGraphInstantiateWithFlags(call **ready, call *graph, UNUSED unsigned long long flags) { return ANSWER(ready, graph); }
int cuGraphUpload(UNUSED call *ready, UNUSED void *stream) { return settle(); }
int cuGraphDestroy(UNUSED call *graph) { return SUCCESS; }
int cuEventCreate(double **event, UNUSED unsigned flags) { return (*event = malloc(sizeof **event)) ? SUCCESS : OUT_OF_MEMORY; }
int cuEventDestroy_v2(double *event) { free(event); return SUCCESS; }
int cuEventRecord(double *event, UNUSED void *stream) { return ONCE_SETTLED(*event = bench_seconds()); }
int cuEventSynchronize(UNUSED double *event) { return settle(); }
int cuEventElapsedTime(float *ms, const double *start, const double *stop) { return ANSWER(ms, (float)(1e3 * (*stop - *start))); }
int cuModuleLoadData(void **module, UNUSED const void *ptx) { return ANSWER(module, &late); }
int cuModuleGetFunction(void **function, void *module, UNUSED const char *name) { return ANSWER(function, module); }

UNSUPPORTED(cuCtxPushCurrent_v2) UNSUPPORTED(cuCtxPopCurrent_v2) UNSUPPORTED(cuPointerGetAttributes)
UNSUPPORTED(cuStreamGetId) UNSUPPORTED(cuStreamGetCaptureInfo_v2) UNSUPPORTED(cuEventQuery)
UNSUPPORTED(cuUserObjectCreate) UNSUPPORTED(cuUserObjectRelease) UNSUPPORTED(cuGraphRetainUserObject)

int cuDeviceGetAttribute(int *value, int attribute, UNUSED int device)
// clang-format on
{
    /* Its clocks, processors, bus, L2, major version and shared memory. */
    static const int figures[] = {
        [13] = 1000000, [36] = 1000000, [16] = 3, [37] = 64, [38] = 1 << 16, [75] = 9, [97] = 1 << 16
    };
    return ANSWER(value, figures[attribute]);
}

int cuGraphLaunch(const call *ready, UNUSED void *stream)
{
    for (; ready; ready = ready->next)
        execute(ready);
    return SUCCESS;
}

int cuGraphExecDestroy(call *ready)
{
    for (call *next; ready; ready = next) {
        next = ready->next;
        free(ready);
    }
    return SUCCESS;
}

int cuLaunchKernel(UNUSED void *function, UNUSED unsigned x, UNUSED unsigned y, UNUSED unsigned z, UNUSED unsigned i,
                   UNUSED unsigned j, UNUSED unsigned k, UNUSED unsigned shared, UNUSED void *stream, void **arguments,
                   UNUSED void **extra)
{
    const int status = settle();

    late.to = *(void **)arguments[0];
    late.from = *(void **)arguments[1];
    late.size = 16 * *(uint64_t *)arguments[2];
    return status;
}

static gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, UNUSED const void *state,
                         const gemmux_args *args)
{
    const call work = { NULL, flaw_of(self), *problem, *args };

    if (!capture_end) {
        execute(&work);
        return GEMMUX_OK;
    }
    if (!(*capture_end = malloc(sizeof work)))
        return GEMMUX_ERROR_MEMORY;
    **capture_end = work;
    capture_end = &(*capture_end)->next;
    return GEMMUX_OK;
}

#define PRODUCT(flaw) FLAWED_KERNEL(flaw, GEMMUX_DEVICE_CUDA, run)

static const gemmux_kernel *const kernels[] = { PRODUCT(faults), PRODUCT(none), PRODUCT(starts_early), NULL };

const gemmux_plugin *gemmux_plugin_v1(UNUSED const gemmux_host *host)
{
    static const gemmux_plugin plugin = { sizeof plugin, "kernels of a simulated GPU", kernels };
    return &plugin;
}
