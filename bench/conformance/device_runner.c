#include "bench/conformance/device_runner.h"

#include "bench/conformance/late_writer.h"
#include "bench/support/gpu.h"

#include <stdlib.h>
#include <string.h>

/* The second garbage is huge as a float and positive as a counter, where the poison is NaN and -1. */
enum { GUARD = BENCH_BUFFER_ALIGN, OTHER_GARBAGE = 0x7B, BURST_CALLS = 3 };

static bool on_gpu(const bench_rig *rig)
{
    return rig->device.kind == GEMMUX_DEVICE_CUDA;
}

bool bench_rig_open(bench_rig *rig, gemmux_device_kind device, bool fitted)
{
    const gemmux_context_options options = { .struct_size = sizeof options, .device = device };

    *rig = (bench_rig){ .device.struct_size = sizeof rig->device, .fitted = fitted };
    return (device != GEMMUX_DEVICE_CUDA || (bench_gpu_open() && bench_stream_create(&rig->stream))) &&
           bench_ok(gemmux_device_describe(device, 0, &rig->device)) &&
           bench_ok(gemmux_context_create(&options, &rig->ctx));
}

void bench_rig_close(bench_rig *rig)
{
    bench_tray_destroy(&rig->second, rig);
    bench_buffer_destroy(&rig->live);
    bench_buffer_destroy(&rig->pristine);
    bench_stream_destroy(rig->stream);
    gemmux_context_destroy(rig->ctx);
    *rig = (bench_rig){ 0 };
}

bool bench_rig_enter(const bench_rig *rig)
{
    return !on_gpu(rig) || (bench_gpu_open() && bench_stream_wait(rig->stream));
}

/* Allocation is slow on a GPU, and cases come smallest first, so memory grows in few, large steps. */
static size_t roomy(size_t size)
{
    size_t room = 4 << 20;
    while (room < size)
        room *= room < (64 << 20) ? 4 : 2;
    return room;
}

bool bench_tray_reserve(bench_tray *tray, const bench_rig *rig, size_t size)
{
    void *bytes = NULL;

    if (tray->size >= size)
        return true;
    bench_tray_destroy(tray, rig);
    size = roomy(size);
    if (on_gpu(rig) ? !bench_gpu_allocate_pinned(size, &bytes) : !(bytes = bench_allocate(size, 1)))
        return false;
    *tray = (bench_tray){ bytes, size };
    return true;
}

void bench_tray_destroy(bench_tray *tray, const bench_rig *rig)
{
    if (on_gpu(rig))
        bench_gpu_free_pinned(tray->bytes);
    else
        free(tray->bytes);
    *tray = (bench_tray){ 0 };
}

typedef struct run {
    bench_rig *rig;
    const bench_image *image;
    bench_routine routine;
    gemmux_args args;
    size_t image_start, size; /* in the rig's buffers */
    void *graph;
} run;

static bool call(void *user)
{
    const run *r = user;
    return bench_routine_run(&r->routine, &r->args);
}

/* Gives the live memory its first contents again, from byte `start` on. */
static bool restore(const run *r, size_t start)
{
    const bench_rig *rig = r->rig;
    return bench_memory_copy(rig->device.kind, rig->live.data + start, rig->pristine.data + start, r->size - start,
                             rig->stream);
}

static bool fill(const run *r, const bench_buffer *buffer, size_t start, size_t size, int byte)
{
    return bench_memory_fill(buffer->device, buffer->data + start, byte, size, r->rig->stream);
}

static bool upload(run *r, char *before)
{
    bench_rig *rig = r->rig;
    const uint64_t workspace_size = r->image->test->workspace_size;

    r->image_start = GUARD + workspace_size - r->image->first;
    r->size = r->image_start + r->image->size;
    if (rig->fitted)
        bench_buffer_destroy(&rig->live);
    if (!bench_buffer_reserve(&rig->live, rig->device.kind, rig->fitted ? r->size : roomy(r->size)) ||
        !bench_buffer_reserve(&rig->pristine, rig->device.kind, roomy(r->size)))
        return false;
    r->args = bench_image_bind(r->image, before, rig->live.data + r->image_start);
    r->args.workspace = workspace_size ? rig->live.data + GUARD : NULL;
    r->args.workspace_size = workspace_size;
    r->args.stream = rig->stream;
    return fill(r, &rig->pristine, 0, r->image_start, BENCH_POISON) &&
           bench_buffer_write(&rig->pristine, r->image_start, before, r->image->size, rig->stream);
}

static bool download(const run *r, char *result)
{
    unsigned char guard[GUARD];

    if (!bench_buffer_read(&r->rig->live, r->image_start, result, r->image->size, r->rig->stream) ||
        !bench_buffer_read(&r->rig->live, 0, guard, GUARD, r->rig->stream))
        return false;
    for (int i = 0; i < GUARD; i++)
        if (guard[i] != BENCH_POISON)
            return bench_fail("a stray write changed the byte %d before the workspace", GUARD - i);
    return true;
}

static bool run_first(run *r)
{
    if (!restore(r, 0))
        return false;
    if (r->image->test->encore != BENCH_REPLAY)
        return call(r);
    return bench_graph_capture(r->rig->stream, call, r, &r->graph) && bench_graph_launch(r->graph, r->rig->stream);
}

static bool run_second(run *r)
{
    bench_rig *rig = r->rig;
    const bench_case *test = r->image->test;
    const size_t units = r->size / BENCH_LATE_WRITER_UNIT;

    if (test->encore == BENCH_REPLAY)
        return restore(r, GUARD + test->workspace_size) && bench_graph_launch(r->graph, rig->stream);
    bool ok = fill(r, &rig->pristine, GUARD, test->workspace_size, OTHER_GARBAGE) && restore(r, 0);
    if (test->encore == BENCH_LATE_WRITER)
        ok = ok && fill(r, &rig->live, 0, units * BENCH_LATE_WRITER_UNIT, BENCH_POISON) &&
             bench_late_writer_launch(&rig->late_writer, rig->live.data, rig->pristine.data, units, rig->stream);
    for (int i = 0; ok && i < (test->encore == BENCH_BURST ? BURST_CALLS : 1); i++)
        ok = call(r);
    return ok;
}

bool bench_rig_run(bench_rig *rig, const bench_subject *subject, const bench_image *image, char *before, char *after,
                   const char **difference)
{
    static const char *const encores[] = {
        [BENCH_AGAIN] = "with other garbage in the workspace",
        [BENCH_BURST] = "as three calls back to back",
        [BENCH_REPLAY] = "as the second replay of a graph",
        [BENCH_LATE_WRITER] = "behind a kernel that signals early and writes the operands and workspace late",
    };
    const size_t first = image->first;
    run r = { .rig = rig, .image = image };

    *difference = NULL;
    bool ok = bench_tray_reserve(&rig->second, rig, image->size) &&
              bench_case_plan(image->test, subject, &r.routine) == GEMMUX_OK && upload(&r, before) && run_first(&r) &&
              download(&r, after);
    if (ok && !(run_second(&r) && download(&r, rig->second.bytes)))
        ok = bench_fail("in the second run, %s: %s", encores[image->test->encore], bench_error());
    if (ok && memcmp(after + first, rig->second.bytes + first, image->size - first) != 0) {
        *difference = encores[image->test->encore];
        memcpy(after, rig->second.bytes, image->size);
    }
    bench_graph_destroy(r.graph);
    bench_routine_destroy(&r.routine);
    return ok;
}
