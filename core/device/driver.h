/* The CUDA driver, reached through libdl so that one build runs with or without it. */
#ifndef GEMMUX_CORE_DEVICE_DRIVER_H
#define GEMMUX_CORE_DEVICE_DRIVER_H

#include <gemmux/base.h>
#include <stdbool.h>

/* The driver's handles are pointers, and its enums and results are ints. These are the values that we use. */
enum {
    GEMMUX_CU_SUCCESS = 0,
    GEMMUX_CU_OUT_OF_MEMORY = 2,
    GEMMUX_CU_NOT_INITIALIZED = 3,
    GEMMUX_CU_DEINITIALIZED = 4,
    GEMMUX_CU_INVALID_CONTEXT = 201,
};

/* Our name, the driver's symbol, and the parameters. All exist from CUDA 12.0. */
#define GEMMUX_DRIVER_FUNCTIONS(X)                                                                                     \
    X(init, cuInit, unsigned flags)                                                                                    \
    X(error_string, cuGetErrorString, int result, const char **text)                                                   \
    X(device_count, cuDeviceGetCount, int *count)                                                                      \
    X(device_get, cuDeviceGet, int *device, int ordinal)                                                               \
    X(device_name, cuDeviceGetName, char *name, int size, int device)                                                  \
    X(device_attribute, cuDeviceGetAttribute, int *value, int attribute, int device)                                   \
    X(primary_retain, cuDevicePrimaryCtxRetain, void **context, int device)                                            \
    X(primary_release, cuDevicePrimaryCtxRelease_v2, int device)                                                       \
    X(context_current, cuCtxGetCurrent, void **context)                                                                \
    X(context_device, cuCtxGetDevice, int *device)                                                                     \
    X(context_id, cuCtxGetId, void *context, unsigned long long *id)                                                   \
    X(context_push, cuCtxPushCurrent_v2, void *context)                                                                \
    X(context_pop, cuCtxPopCurrent_v2, void **context)                                                                 \
    X(pointer_attributes, cuPointerGetAttributes, unsigned count, int *attributes, void **values, const void *address) \
    X(allocate, cuMemAlloc_v2, void **memory, size_t size)                                                             \
    X(release, cuMemFree_v2, void *memory)                                                                             \
    X(allocate_pinned, cuMemAllocHost_v2, void **memory, size_t size)                                                  \
    X(release_pinned, cuMemFreeHost, void *memory)                                                                     \
    X(copy, cuMemcpyAsync, void *to, const void *from, size_t size, void *stream)                                      \
    X(stream_create, cuStreamCreate, void **stream, unsigned flags)                                                    \
    X(stream_destroy, cuStreamDestroy_v2, void *stream)                                                                \
    X(stream_follow, cuStreamWaitEvent, void *stream, void *event, unsigned flags)                                     \
    X(stream_id, cuStreamGetId, void *stream, unsigned long long *id)                                                  \
    X(stream_wait, cuStreamSynchronize, void *stream)                                                                  \
    X(stream_capture, cuStreamGetCaptureInfo_v2, void *stream, int *status, uint64_t *id, void **graph,                \
      void *dependencies, size_t *dependency_count)                                                                    \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int *mode)                                             \
    X(event_create, cuEventCreate, void **event, unsigned flags)                                                       \
    X(event_record, cuEventRecord, void *event, void *stream)                                                          \
    X(event_query, cuEventQuery, void *event)                                                                          \
    X(event_wait, cuEventSynchronize, void *event)                                                                     \
    X(event_destroy, cuEventDestroy_v2, void *event)                                                                   \
    X(object_create, cuUserObjectCreate, void **object, void *data, void (*destroy)(void *), unsigned references,      \
      unsigned flags)                                                                                                  \
    X(object_release, cuUserObjectRelease, void *object, unsigned references)                                          \
    X(graph_retain_object, cuGraphRetainUserObject, void *graph, void *object, unsigned references, unsigned flags)

typedef struct gemmux_driver {
#define GEMMUX_DECLARE(name, symbol, ...) int (*name)(__VA_ARGS__);
    GEMMUX_DRIVER_FUNCTIONS(GEMMUX_DECLARE)
#undef GEMMUX_DECLARE
} gemmux_driver;

/* Callable once gemmux_driver_start has succeeded, or gemmux_driver_locate has found device memory. */
extern gemmux_driver gemmux_cuda;

/* Loads and initialises the driver, or says why there is no GPU. */
gemmux_status gemmux_driver_start(void);

/* Whether this is the forked child of a process that had started CUDA. */
bool gemmux_driver_is_parents(void);

/* Turns the driver's result into a status, with a message that says what we were `doing`. */
gemmux_status gemmux_driver_check(int result, const char *doing);

/* False if there is no driver to ask, and so all memory is the host's. Never starts it. */
bool gemmux_driver_can_answer(void);

/* The results of gemmux_driver_locate other than a GPU's index. */
enum { GEMMUX_ON_HOST = -1, GEMMUX_MANAGED = -2, GEMMUX_PLACE_UNKNOWN = -3 };

/* Never starts the driver: until someone has, there is no device memory. GEMMUX_PLACE_UNKNOWN comes with a message. */
int gemmux_driver_locate(const void *address);

/* Never starts the driver. */
bool gemmux_driver_is_capturing(void *stream);

/* Whether the host can read the address. It costs microseconds. */
bool gemmux_is_readable(const void *address);

/* Waits for a stream, if there can be work on it. Never starts the driver. */
gemmux_status gemmux_driver_wait(void *stream);

/* The GPU of the thread's current context, or 0 if it has none. Creates no context. */
gemmux_status gemmux_gpu_current(int *index);

/* A CUDA context, for as long as a call works in it. */
typedef struct gemmux_gpu {
    void *context;
    uint64_t id; /* unlike the handle, never used again for another context */
    int index;
    bool pushed;
} gemmux_gpu;

/* Finds the thread's current context. A thread without one borrows the primary context of GPU `index`. */
gemmux_status gemmux_gpu_enter(int index, gemmux_gpu *gpu);

/* Enters the primary context of GPU `index`, whichever is current. */
gemmux_status gemmux_gpu_enter_primary(int index, gemmux_gpu *gpu);

/* Enters the context that `gpu` recorded earlier. Refuses if the thread has another one current. */
gemmux_status gemmux_gpu_reenter(gemmux_gpu *gpu);

/* The same, whichever context is current. Returns false if it no longer exists. */
bool gemmux_gpu_visit(gemmux_gpu *gpu);

/* Those of the context, which in a green context are only some of the GPU's. 0 if the driver does not say. */
int32_t gemmux_gpu_multiprocessors(const gemmux_gpu *gpu);

/* Leaves the thread as it was before entering. */
void gemmux_gpu_leave(const gemmux_gpu *gpu);

/* While any stream is being captured, the driver refuses to allocate or wait unless the thread relaxes its capture
 * mode. Pass what the first returns to the second. */
int gemmux_capture_relax(void);
void gemmux_capture_restore(int mode);

#endif
