#include "bench/timing/timing_run.h"

#include "bench/support/gpu.h"

enum { WORKSPACE_SIZE = 256 << 20 };

static bool open_gpu(bench_timing_run *run, bool chained)
{
    bool ok = bench_stream_create(&run->stream);

    for (int i = 0; ok && i < BENCH_MAX_TIMINGS; i++)
        ok = bench_event_create(&run->events[i][0]) && bench_event_create(&run->events[i][1]);
    return ok && bench_buffer_create(&run->workspace, GEMMUX_DEVICE_CUDA, WORKSPACE_SIZE) &&
           (chained || bench_spacer_create(&run->spacer, run->stream));
}

bool bench_timing_run_open(bench_timing_run *run, gemmux_device_kind device, const char *config, bool chained)
{
    *run = (bench_timing_run){ .device.struct_size = sizeof run->device };
    if (device != GEMMUX_DEVICE_CPU && bench_gpu_open())
        device = GEMMUX_DEVICE_CUDA;
    else if (device == GEMMUX_DEVICE_CUDA)
        return false;
    else
        device = GEMMUX_DEVICE_CPU;

    const gemmux_context_options options = { .struct_size = sizeof options, .device = device, .config = config };
    return bench_ok(gemmux_context_create(&options, &run->ctx)) &&
           bench_ok(gemmux_device_describe(device, 0, &run->device)) &&
           (device != GEMMUX_DEVICE_CUDA || open_gpu(run, chained)) &&
           bench_buffer_create(&run->sweeper, device, 2 * (size_t)run->device.l2_bytes);
}

void bench_timing_run_close(bench_timing_run *run)
{
    bench_pools_destroy(&run->pools);
    bench_spacer_destroy(&run->spacer);
    bench_buffer_destroy(&run->workspace);
    bench_buffer_destroy(&run->sweeper);
    bench_buffer_destroy(&run->operands);
    for (int i = 0; i < BENCH_MAX_TIMINGS; i++) {
        bench_event_destroy(run->events[i][0]);
        bench_event_destroy(run->events[i][1]);
    }
    bench_stream_destroy(run->stream);
    gemmux_context_destroy(run->ctx);
}

bool bench_timing_run_wait(const bench_timing_run *run)
{
    return run->device.kind != GEMMUX_DEVICE_CUDA || bench_stream_wait(run->stream);
}
