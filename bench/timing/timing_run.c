#include "bench/timing/timing_run.h"

#include "bench/support/gpu.h"
#include "bench/support/random.h"

#include <stdlib.h>

static bool open_gpu(bench_stage *stage)
{
    bool ok = bench_stream_create(&stage->stream);

    for (int i = 0; ok && i < BENCH_MAX_TIMINGS; i++)
        ok = bench_event_create(&stage->events[i][0]) && bench_event_create(&stage->events[i][1]);
    return ok;
}

bool bench_stage_open(bench_stage *stage, gemmux_device_kind device, const char *config)
{
    *stage = (bench_stage){ .device.struct_size = sizeof stage->device };
    if (device != GEMMUX_DEVICE_CPU && bench_gpu_open())
        device = GEMMUX_DEVICE_CUDA;
    else if (device == GEMMUX_DEVICE_CUDA)
        return false;
    else
        device = GEMMUX_DEVICE_CPU;

    const gemmux_context_options options = { .struct_size = sizeof options, .device = device, .config = config };
    if (!bench_ok(gemmux_context_create(&options, &stage->ctx)) ||
        !bench_ok(gemmux_device_describe(device, 0, &stage->device)) ||
        (device == GEMMUX_DEVICE_CUDA && !open_gpu(stage)) ||
        !bench_buffer_create(&stage->sweeper, device, 2 * (size_t)stage->device.l2_bytes) ||
        !(stage->pools = bench_allocate((size_t)BENCH_POOLS * BENCH_POOL_SIZE, sizeof *stage->pools)))
        return false;

    bench_random random = { 1 };
    for (int i = 0; i < BENCH_POOLS * BENCH_POOL_SIZE; i++)
        stage->pools[i] = bench_random_normal(&random);
    return true;
}

void bench_stage_close(bench_stage *stage)
{
    free(stage->pools);
    bench_buffer_destroy(&stage->sweeper);
    bench_buffer_destroy(&stage->operands);
    for (int i = 0; i < BENCH_MAX_TIMINGS; i++) {
        bench_event_destroy(stage->events[i][0]);
        bench_event_destroy(stage->events[i][1]);
    }
    bench_stream_destroy(stage->stream);
    gemmux_context_destroy(stage->ctx);
}

bool bench_stage_wait(const bench_stage *stage)
{
    return stage->device.kind != GEMMUX_DEVICE_CUDA || bench_stream_wait(stage->stream);
}
