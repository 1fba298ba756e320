#include "bench/support/buffer.h"

#include "bench/support/gpu.h"

#include <stdlib.h>
#include <string.h>

bool bench_buffer_create(bench_buffer *buffer, gemmux_device_kind device, size_t size)
{
    const size_t allocated = size ? size : 1; /* no more, so that a memory checker sees any overrun */
    void *data = NULL;

    *buffer = (bench_buffer){ .device = device };
    if (device == GEMMUX_DEVICE_CUDA) {
        if (!bench_gpu_allocate(allocated, &data))
            return bench_fail("no room for %zu bytes on the GPU: %s", size, bench_error());
    } else if (posix_memalign(&data, BENCH_BUFFER_ALIGN, allocated) != 0) {
        return bench_fail("no room for %zu bytes on the host", size);
    }
    buffer->data = data;
    buffer->size = size;
    return true;
}

void bench_buffer_destroy(bench_buffer *buffer)
{
    if (buffer->device == GEMMUX_DEVICE_CUDA)
        bench_gpu_free(buffer->data);
    else
        free(buffer->data);
    *buffer = (bench_buffer){ 0 };
}

bool bench_buffer_reserve(bench_buffer *buffer, gemmux_device_kind device, size_t size)
{
    if (buffer->data && buffer->device == device && buffer->size >= size)
        return true;
    bench_buffer_destroy(buffer);
    return bench_buffer_create(buffer, device, size);
}

static bool copy_and_wait(gemmux_device_kind device, void *to, const void *from, size_t size, void *stream)
{
    return bench_memory_copy(device, to, from, size, stream) &&
           (device != GEMMUX_DEVICE_CUDA || bench_stream_wait(stream));
}

bool bench_buffer_write(const bench_buffer *buffer, size_t offset, const void *from, size_t size, void *stream)
{
    return copy_and_wait(buffer->device, buffer->data + offset, from, size, stream);
}

bool bench_buffer_read(const bench_buffer *buffer, size_t offset, void *to, size_t size, void *stream)
{
    return copy_and_wait(buffer->device, to, buffer->data + offset, size, stream);
}

bool bench_memory_fill(gemmux_device_kind device, void *memory, int byte, size_t size, void *stream)
{
    if (device == GEMMUX_DEVICE_CUDA)
        return bench_gpu_fill(memory, byte, size, stream);
    if (size)
        memset(memory, byte, size);
    return true;
}

bool bench_memory_copy(gemmux_device_kind device, void *to, const void *from, size_t size, void *stream)
{
    if (device == GEMMUX_DEVICE_CUDA)
        return bench_gpu_copy(to, from, size, stream);
    if (size)
        memcpy(to, from, size);
    return true;
}

bool bench_memory_repeat(gemmux_device_kind device, char *memory, size_t period, size_t size, void *stream)
{
    for (size_t filled = period; filled < size; filled *= 2)
        if (!bench_memory_copy(device, memory + filled, memory, filled < size - filled ? filled : size - filled,
                               stream))
            return false;
    return true;
}
