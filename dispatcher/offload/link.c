#include "dispatcher/offload/link.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/device/device.h"
#include "dispatcher/adapter/executor.h"

enum {
    BUFFER_BYTES = GEMMUX_OFFLOAD_LONGEST * 16, /* holds the longest line of the widest type */
    BUFFERS_PER_BUDGET = 8,                     /* a small budget has short lines, and asks for little pinned memory */
    STREAM_NON_BLOCKING = 1,
    EVENT_WITHOUT_TIMING = 2,
    EVENTS = 1 + GEMMUX_OFFLOAD_PAIRS + GEMMUX_LINK_RING,
};

static void **event_at(gemmux_link *link, int index)
{
    if (index < GEMMUX_LINK_RING)
        return &link->moved[index];
    return index < EVENTS - 1 ? &link->multiplied[index - GEMMUX_LINK_RING] : &link->arrived;
}

static gemmux_status create(gemmux_link *link)
{
    int result = gemmux_cuda.stream_create(&link->copies, STREAM_NON_BLOCKING);
    if (result == GEMMUX_CU_SUCCESS)
        result = gemmux_cuda.stream_create(&link->kernels, STREAM_NON_BLOCKING);
    for (int i = 0; i < EVENTS && result == GEMMUX_CU_SUCCESS; i++)
        result = gemmux_cuda.event_create(event_at(link, i), EVENT_WITHOUT_TIMING);
    if (result == GEMMUX_CU_SUCCESS)
        result = gemmux_cuda.allocate_pinned((void **)&link->ring, (size_t)link->buffer_bytes * GEMMUX_LINK_RING);
    return gemmux_driver_check(result, "creating streams and pinned buffers");
}

static void destroy_stream(void *stream)
{
    if (!stream)
        return;
    gemmux_cuda.stream_wait(stream);
    gemmux_cuda.stream_destroy(stream);
}

/* A context that was reset has taken everything with it. */
void gemmux_link_close(gemmux_link *link)
{
    if (link->gpu.context && gemmux_gpu_visit(&link->gpu)) {
        const int mode = gemmux_capture_relax();
        destroy_stream(link->copies);
        destroy_stream(link->kernels);
        for (int i = 0; i < EVENTS; i++)
            if (*event_at(link, i))
                gemmux_cuda.event_destroy(*event_at(link, i));
        if (link->ring)
            gemmux_cuda.release_pinned(link->ring);
        gemmux_capture_restore(mode);
        gemmux_gpu_leave(&link->gpu);
    }
    gemmux_block_free(&link->memory, NULL);
    *link = (gemmux_link){ 0 };
}

gemmux_status gemmux_link_enter(gemmux_link *link, int index, int32_t threads, uint64_t budget)
{
    const bool is_open = link->ring && gemmux_gpu_visit(&link->gpu);
    if (!is_open)
        gemmux_link_close(link);
    gemmux_device_of_cpu(threads, &link->cpu);
    if (is_open)
        return GEMMUX_OK;
    link->buffer_bytes = gemmux_min(BUFFER_BYTES, gemmux_round_up((int64_t)budget / BUFFERS_PER_BUDGET, 256));
    const gemmux_status status = gemmux_gpu_enter_primary(index, &link->gpu);
    if (status == GEMMUX_OK)
        return create(link);
    link->gpu = (gemmux_gpu){ 0 };
    return status;
}

gemmux_status gemmux_link_reserve(gemmux_link *link, const gemmux_pool *pool, uint64_t size)
{
    if (link->memory.size >= size)
        return GEMMUX_OK;
    gemmux_block_free(&link->memory, NULL);
    return gemmux_block_allocate(pool, &link->gpu, link->copies, size, &link->memory);
}

int64_t gemmux_patch_device_ld(const gemmux_patch *patch)
{
    return gemmux_round_up(patch->length, GEMMUX_MAX_ALIGN / patch->size);
}

/* As many whole lines of a patch as fill one buffer of the ring. */
typedef struct chunk {
    gemmux_patch outside, staged;
    int64_t offset; /* on the GPU */
    size_t bytes;
    void *moved;
} chunk;

static int64_t lines_per_chunk(const gemmux_link *link, const gemmux_patch *patch)
{
    return link->buffer_bytes / (gemmux_patch_device_ld(patch) * patch->size);
}

static chunk chunk_at(const gemmux_link *link, const gemmux_patch *patch, int64_t index)
{
    const int64_t size = patch->size, ld = gemmux_patch_device_ld(patch);
    const int64_t first = index * lines_per_chunk(link, patch);
    const int64_t lines = gemmux_min(lines_per_chunk(link, patch), patch->lines - first);
    const int64_t buffer = (int64_t)((link->turns + (uint64_t)index) % GEMMUX_LINK_RING);
    return (chunk){
        .outside = { patch->type, size, patch->first + first * patch->ld * size, patch->length, lines, patch->ld },
        .staged = { patch->type, size, link->ring + buffer * link->buffer_bytes, patch->length, lines, ld },
        .offset = first * ld * size,
        .bytes = (size_t)(lines * ld * size),
        .moved = link->moved[buffer],
    };
}

static gemmux_operand operand_of(const gemmux_patch *patch)
{
    return (gemmux_operand){ patch->type, .align = gemmux_alignment((uintptr_t)patch->first, GEMMUX_MAX_ALIGN),
                             .row_stride = 1, .col_stride = patch->ld };
}

static gemmux_status copy_on_host(const gemmux_link *link, const gemmux_patch *from, const gemmux_patch *to)
{
    const gemmux_problem copy = { sizeof copy,      .device = GEMMUX_DEVICE_CPU, .m = from->length,
                                  .n = from->lines, .a = operand_of(from),       .d = operand_of(to) };
    return gemmux_executor_copy_once(&link->cpu, &copy, from->first, to->first);
}

static gemmux_status await_chunk(const chunk *part)
{
    return gemmux_driver_check(gemmux_cuda.event_wait(part->moved), "waiting for a copy");
}

static gemmux_status move_chunk(const gemmux_link *link, const chunk *part, void *to, const void *from)
{
    int result = gemmux_cuda.copy(to, from, part->bytes, link->copies);
    if (result == GEMMUX_CU_SUCCESS)
        result = gemmux_cuda.event_record(part->moved, link->copies);
    return gemmux_driver_check(result, "copying between the host and the GPU");
}

gemmux_status gemmux_link_upload(gemmux_link *link, const gemmux_patch *patch, char *to)
{
    const int64_t chunks = gemmux_ceil_div(patch->lines, lines_per_chunk(link, patch));
    for (int64_t index = 0; index < chunks; index++) {
        const chunk part = chunk_at(link, patch, index);
        TRY(await_chunk(&part));
        TRY(copy_on_host(link, &part.outside, &part.staged));
        TRY(move_chunk(link, &part, to + part.offset, part.staged.first));
    }
    link->turns += (uint64_t)chunks;
    return GEMMUX_OK;
}

/* The bus runs ahead of the CPU by as many buffers as the ring has. */
gemmux_status gemmux_link_download(gemmux_link *link, const char *from, const gemmux_patch *patch, int64_t *lines)
{
    const int64_t chunks = gemmux_ceil_div(patch->lines, lines_per_chunk(link, patch));
    *lines = 0;
    for (int64_t index = 0, asked = 0; index < chunks; index++) {
        for (; asked < gemmux_min(index + GEMMUX_LINK_RING, chunks); asked++) {
            const chunk ahead = chunk_at(link, patch, asked);
            TRY(move_chunk(link, &ahead, ahead.staged.first, from + ahead.offset));
        }
        const chunk part = chunk_at(link, patch, index);
        TRY(await_chunk(&part));
        TRY(copy_on_host(link, &part.staged, &part.outside));
        *lines += part.outside.lines;
    }
    link->turns += (uint64_t)chunks;
    return GEMMUX_OK;
}
