#include "bench/support/gpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STREAM_NON_BLOCKING = 1, CAPTURE_THREAD_LOCAL = 1 };

/* Each entry: its name, the suffix of the version that has these parameters, and the parameters.
 * A device address is passed as a pointer is, on every platform that CUDA supports. */
#define DRIVER_FUNCTIONS(X)                                                                                            \
    X(cuInit, "", (unsigned))                                                                                          \
    X(cuDriverGetVersion, "", (int *))                                                                                 \
    X(cuGetErrorString, "", (int, const char **))                                                                      \
    X(cuDeviceGet, "", (int *, int))                                                                                   \
    X(cuDevicePrimaryCtxRetain, "", (void **, int))                                                                    \
    X(cuCtxSetCurrent, "", (void *))                                                                                   \
    X(cuMemAlloc, "_v2", (void **, size_t))                                                                            \
    X(cuMemFree, "_v2", (void *))                                                                                      \
    X(cuMemAllocHost, "_v2", (void **, size_t))                                                                        \
    X(cuMemFreeHost, "", (void *))                                                                                     \
    X(cuMemcpyAsync, "", (void *, const void *, size_t, void *))                                                       \
    X(cuMemsetD8Async, "", (void *, unsigned char, size_t, void *))                                                    \
    X(cuStreamCreate, "", (void **, unsigned))                                                                         \
    X(cuStreamDestroy, "_v2", (void *))                                                                                \
    X(cuStreamSynchronize, "", (void *))                                                                               \
    X(cuStreamBeginCapture, "_v2", (void *, int))                                                                      \
    X(cuStreamEndCapture, "", (void *, void **))                                                                       \
    X(cuEventCreate, "", (void **, unsigned))                                                                          \
    X(cuEventDestroy, "_v2", (void *))                                                                                 \
    X(cuEventRecord, "", (void *, void *))                                                                             \
    X(cuEventSynchronize, "", (void *))                                                                                \
    X(cuEventElapsedTime, "", (float *, void *, void *))                                                               \
    X(cuGraphInstantiateWithFlags, "", (void **, void *, unsigned long long))                                          \
    X(cuGraphUpload, "", (void *, void *))                                                                             \
    X(cuGraphLaunch, "", (void *, void *))                                                                             \
    X(cuGraphDestroy, "", (void *))                                                                                    \
    X(cuGraphExecDestroy, "", (void *))                                                                                \
    X(cuModuleLoadData, "", (void **, const void *))                                                                   \
    X(cuModuleGetFunction, "", (void **, void *, const char *))                                                        \
    X(cuLaunchKernel, "",                                                                                              \
      (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **))

#define DECLARE(name, suffix, parameters) int(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
#define LOCATE(name, suffix, parameters) { #name suffix, &driver.name },

static struct {
    DRIVER_FUNCTIONS(DECLARE)
} driver;

static const struct {
    const char *symbol;
    void *slot;
} entries[] = { DRIVER_FUNCTIONS(LOCATE) };

static void *context;
static char why_closed[BENCH_MESSAGE_SIZE];

static bool succeeded(const char *name, int result)
{
    const char *text = NULL;

    if (result == 0)
        return true;
    driver.cuGetErrorString(result, &text);
    return bench_fail("%s: %s (CUDA error %d)", name, text ? text : "unknown error", result);
}

#define CALL(name, ...) succeeded(#name, driver.name(__VA_ARGS__))

static bool load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return bench_fail("no NVIDIA driver: %s", dlerror());
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        void *function = dlsym(library, entries[i].symbol);
        if (!function)
            return bench_fail("the NVIDIA driver is too old: it has no %s", entries[i].symbol);
        memcpy(entries[i].slot, &function, sizeof function);
    }
    return true;
}

static void start_driver(void)
{
    int device = 0;

    if (!(load_driver() && CALL(cuInit, 0) && CALL(cuDeviceGet, &device, 0) &&
          CALL(cuDevicePrimaryCtxRetain, &context, device)))
        snprintf(why_closed, sizeof why_closed, "%s", bench_error());
}

bool bench_gpu_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_driver);
    return why_closed[0] ? bench_fail("%s", why_closed) : CALL(cuCtxSetCurrent, context);
}

void bench_gpu_driver_version(char *text, size_t size)
{
    /* The driver tells only the version of CUDA; its own is in the name of its file. */
    static const char stem[] = "libcuda.so.";
    char path[4096] = "";
    Dl_info library;
    void *address = NULL;
    int cuda = 0;

    memcpy(&address, &driver.cuInit, sizeof address);
    const char *file = dladdr(address, &library) && realpath(library.dli_fname, path) ? strstr(path, stem) : NULL;
    driver.cuDriverGetVersion(&cuda);
    snprintf(text, size, "%s, CUDA %d.%d", file ? file + strlen(stem) : "unknown", cuda / 1000, cuda % 1000 / 10);
}

bool bench_gpu_allocate(size_t size, void **memory)
{
    *memory = NULL;
    return CALL(cuMemAlloc, memory, size);
}

void bench_gpu_free(void *memory)
{
    if (memory)
        driver.cuMemFree(memory);
}

bool bench_gpu_allocate_pinned(size_t size, void **memory)
{
    *memory = NULL;
    return CALL(cuMemAllocHost, memory, size);
}

void bench_gpu_free_pinned(void *memory)
{
    if (memory)
        driver.cuMemFreeHost(memory);
}

bool bench_gpu_copy(void *to, const void *from, size_t size, void *stream)
{
    return size == 0 || CALL(cuMemcpyAsync, to, from, size, stream);
}

bool bench_gpu_fill(void *memory, int byte, size_t size, void *stream)
{
    return size == 0 || CALL(cuMemsetD8Async, memory, (unsigned char)byte, size, stream);
}

bool bench_stream_create(void **stream)
{
    *stream = NULL;
    return CALL(cuStreamCreate, stream, STREAM_NON_BLOCKING);
}

void bench_stream_destroy(void *stream)
{
    if (stream)
        driver.cuStreamDestroy(stream);
}

bool bench_stream_wait(void *stream)
{
    return CALL(cuStreamSynchronize, stream);
}

bool bench_event_create(void **event)
{
    *event = NULL;
    return CALL(cuEventCreate, event, 0);
}

void bench_event_destroy(void *event)
{
    if (event)
        driver.cuEventDestroy(event);
}

bool bench_event_record(void *event, void *stream)
{
    return CALL(cuEventRecord, event, stream);
}

bool bench_event_elapsed(void *start, void *stop, double *microseconds)
{
    float milliseconds = 0;
    const bool ok = CALL(cuEventSynchronize, stop) && CALL(cuEventElapsedTime, &milliseconds, start, stop);

    *microseconds = 1e3 * milliseconds;
    return ok;
}

bool bench_graph_capture(void *stream, bool (*enqueue)(void *user), void *user, void **graph)
{
    void *captured = NULL;

    *graph = NULL;
    if (!CALL(cuStreamBeginCapture, stream, CAPTURE_THREAD_LOCAL))
        return false;
    const bool enqueued = enqueue(user);
    const int ended = driver.cuStreamEndCapture(stream, &captured);
    const bool ok = enqueued && succeeded("cuStreamEndCapture", ended) &&
                    CALL(cuGraphInstantiateWithFlags, graph, captured, 0) && CALL(cuGraphUpload, *graph, stream);
    if (captured)
        driver.cuGraphDestroy(captured);
    return ok;
}

bool bench_graph_launch(void *graph, void *stream)
{
    return CALL(cuGraphLaunch, graph, stream);
}

void bench_graph_destroy(void *graph)
{
    if (graph)
        driver.cuGraphExecDestroy(graph);
}

bool bench_function_load(const char *ptx, const char *name, void **function)
{
    void *module = NULL;

    *function = NULL;
    return CALL(cuModuleLoadData, &module, ptx) && CALL(cuModuleGetFunction, function, module, name);
}

bool bench_function_launch(void *function, unsigned blocks, unsigned threads, void **arguments, void *stream)
{
    return CALL(cuLaunchKernel, function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}
