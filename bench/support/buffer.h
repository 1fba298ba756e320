/* Memory on the host or on the GPU, behind one interface. A buffer on the GPU needs bench_gpu_open first.
 * `stream` orders the work on such a buffer, and may be NULL; a buffer on the host ignores it. */
#ifndef GEMMUX_BENCH_BUFFER_H
#define GEMMUX_BENCH_BUFFER_H

#include "bench/support/error.h"

#include <gemmux/problem.h>

enum { BENCH_BUFFER_ALIGN = 256 };

typedef struct bench_buffer {
    gemmux_device_kind device;
    char *data; /* aligned to BENCH_BUFFER_ALIGN; its contents start as garbage */
    size_t size;
} bench_buffer;

/* After a failure the buffer is empty. */
bool bench_buffer_create(bench_buffer *buffer, gemmux_device_kind device, size_t size);

/* Does nothing to a buffer of all zeros. */
void bench_buffer_destroy(bench_buffer *buffer);

/* Makes the buffer hold at least `size` bytes, losing its contents if it has to grow. It may be all zeros. */
bool bench_buffer_reserve(bench_buffer *buffer, gemmux_device_kind device, size_t size);

/* These two are synchronous. */
bool bench_buffer_write(const bench_buffer *buffer, size_t offset, const void *from, size_t size, void *stream);
bool bench_buffer_read(const bench_buffer *buffer, size_t offset, void *to, size_t size, void *stream);

/* These two only enqueue on the GPU. Both addresses of a copy lie on `device`. */
bool bench_memory_fill(gemmux_device_kind device, void *memory, int byte, size_t size, void *stream);
bool bench_memory_copy(gemmux_device_kind device, void *to, const void *from, size_t size, void *stream);

/* Enqueues copies that repeat the first `period` bytes of `memory` until it has `size`. */
bool bench_memory_repeat(gemmux_device_kind device, char *memory, size_t period, size_t size, void *stream);

static inline size_t bench_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

#endif
