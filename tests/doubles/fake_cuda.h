/* A stand-in for the CUDA driver, with two GPUs whose memory is the host's. Work never ends by itself: it is pending
 * until someone waits for it. It is also a plugin, whose kernels compute nothing and note what they were given. */
#ifndef GEMMUX_TESTS_DISPATCHER_FAKE_CUDA_H
#define GEMMUX_TESTS_DISPATCHER_FAKE_CUDA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FAKE_GPUS = 2, FAKE_MANAGED = -1, FAKE_MOST_OBJECTS = 8 };

typedef struct fake_object {
    void (*destroy)(void *);
    void *data;
} fake_object;

typedef struct fake_graph {
    uint64_t id;
    int object_count;
    fake_object objects[FAKE_MOST_OBJECTS];
} fake_graph;

typedef struct fake_stream {
    uint64_t id;
    fake_graph *capture;
    int enqueued, finished;
    void *workspace; /* of the latest kernel */
} fake_stream;

typedef struct fake_context {
    uint64_t id;
    int gpu;
    unsigned multiprocessors; /* of a green context, and else 0 */
} fake_context;

typedef struct fake_cuda {
    /* For a test to set. */
    bool started, capturing, out_of_memory;
    int pointer_fault; /* what asking about a pointer returns */
    fake_context contexts[FAKE_GPUS];
    fake_context *current;
    void *(*allocate)(size_t size, int gpu);

    /* For a test to read. `misuses` counts memory that two streams use at once, and calls that would spoil a capture.
     */
    int allocations, frees, events, prepared, misuses, processors;
    size_t held; /* bytes from cuMemAlloc */
    const char *kernel;
    fake_context *kernel_context;
} fake_cuda;

#endif
