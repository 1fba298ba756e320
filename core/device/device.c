#include "core/device/device.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/base/sized.h"
#include "core/device/driver.h"
#include "core/device/threads.h"

#include <gemmux/inspect.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, REMEMBERED_GPUS = 64 };

/* The clock and the bandwidth are typical figures that only scale estimates: no portable call reports them. */
static gemmux_device cpu = { sizeof cpu,     GEMMUX_DEVICE_CPU,     .l2_bytes = MIB,
                             .clock_ghz = 3, .memory_gb_per_s = 20, .name = "CPU" };
static pthread_once_t cpu_once = PTHREAD_ONCE_INIT;

static void describe_cpu(void)
{
    cpu.processors = gemmux_threads_default();
#ifdef _SC_LEVEL2_CACHE_SIZE
    const long l2_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l2_bytes > 0)
        cpu.l2_bytes = l2_bytes;
#endif
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", cpu.name) != 1)
        continue;
    fclose(file);
}

void gemmux_device_of_cpu(int32_t threads, gemmux_device *device)
{
    pthread_once(&cpu_once, describe_cpu);
    *device = cpu;
    if (threads > 0)
        device->processors = threads < GEMMUX_MAX_THREADS ? threads : GEMMUX_MAX_THREADS;
}

static gemmux_status query_gpu(int32_t index, gemmux_device *device)
{
    enum { MAJOR, MINOR, PROCESSORS, SHARED_BYTES, L2_BYTES, CLOCK_KHZ, MEMORY_KHZ, BUS_BITS, ATTRIBUTES };
    static const int attributes[ATTRIBUTES] = {
        [MAJOR] = 75,    [MINOR] = 76,     [PROCESSORS] = 16, [SHARED_BYTES] = 97,
        [L2_BYTES] = 38, [CLOCK_KHZ] = 13, [MEMORY_KHZ] = 36, [BUS_BITS] = 37
    };
    int values[ATTRIBUTES] = { 0 }, count = 0, handle = 0;
    int result = gemmux_cuda.device_count(&count);
    if (result == GEMMUX_CU_SUCCESS && (index < 0 || index >= count))
        return gemmux_fail(GEMMUX_ERROR_DEVICE, "there is no GPU %d: the driver reports %d", index, count);
    if (result == GEMMUX_CU_SUCCESS)
        result = gemmux_cuda.device_get(&handle, index);
    for (int i = 0; i < ATTRIBUTES && result == GEMMUX_CU_SUCCESS; i++)
        result = gemmux_cuda.device_attribute(&values[i], attributes[i], handle);
    *device = (gemmux_device){
        .struct_size = sizeof *device,
        .kind = GEMMUX_DEVICE_CUDA,
        .sm = 10 * values[MAJOR] + values[MINOR],
        .processors = values[PROCESSORS],
        .shared_bytes = values[SHARED_BYTES],
        .l2_bytes = values[L2_BYTES],
        .clock_ghz = values[CLOCK_KHZ] * 1e-6,
        .memory_gb_per_s = 2 * (values[MEMORY_KHZ] * 1e-6) * values[BUS_BITS] / 8, /* two transfers a cycle */
    };
    if (result == GEMMUX_CU_SUCCESS)
        result = gemmux_cuda.device_name(device->name, sizeof device->name, handle);
    return gemmux_driver_check(result, "describing the GPU");
}

/* The driver takes milliseconds to report the clocks, so each GPU is asked once. */
gemmux_status gemmux_device_of_gpu(int32_t index, gemmux_device *device)
{
    static gemmux_device known[REMEMBERED_GPUS];
    TRY(gemmux_driver_start());
    if (index < 0 || index >= REMEMBERED_GPUS)
        return query_gpu(index, device);
    gemmux_status status = GEMMUX_OK;
    gemmux_lock();
    if (known[index].struct_size != 0)
        *device = known[index];
    else if ((status = query_gpu(index, device)) == GEMMUX_OK)
        known[index] = *device;
    gemmux_unlock();
    return status;
}

gemmux_status gemmux_device_describe(gemmux_device_kind kind, int32_t index, gemmux_device *device)
{
    gemmux_device ours;
    TRY(gemmux_sized_check("device", device, GEMMUX_FIRST_DEVICE_SIZE));
    if (kind == GEMMUX_DEVICE_CPU)
        gemmux_device_of_cpu(0, &ours);
    else if (kind == GEMMUX_DEVICE_CUDA)
        TRY(gemmux_device_of_gpu(index, &ours));
    else
        return REFUSE("kind is %d, which is neither the CPU nor CUDA", kind);
    gemmux_sized_write(device, &ours, sizeof ours);
    return GEMMUX_OK;
}

gemmux_status gemmux_device_typical(int32_t sm, gemmux_device *device)
{
    static const gemmux_device models[] = {
        { 0, GEMMUX_DEVICE_CUDA, 70, 80, 96 * KIB, 6L * MIB, 1.53, 900, "Tesla V100-SXM2-32GB" },
        { 0, GEMMUX_DEVICE_CUDA, 75, 40, 64 * KIB, 4L * MIB, 1.59, 320, "Tesla T4" },
        { 0, GEMMUX_DEVICE_CUDA, 80, 108, 163 * KIB, 40L * MIB, 1.41, 2039, "NVIDIA A100-SXM4-80GB" },
        { 0, GEMMUX_DEVICE_CUDA, 86, 82, 99 * KIB, 6L * MIB, 1.70, 936, "NVIDIA GeForce RTX 3090" },
        { 0, GEMMUX_DEVICE_CUDA, 89, 128, 99 * KIB, 72L * MIB, 2.52, 1008, "NVIDIA GeForce RTX 4090" },
        { 0, GEMMUX_DEVICE_CUDA, 90, 132, 227 * KIB, 50L * MIB, 1.98, 3352, "NVIDIA H100 80GB HBM3" },
    };
    TRY(gemmux_sized_check("device", device, GEMMUX_FIRST_DEVICE_SIZE));
    if (sm < 50 || sm > 999)
        return REFUSE("sm is %d, but must be from 50 to 999: 90 is compute capability 9.0", sm);

    /* Of another architecture we assume no more shared memory than all of its generation have. */
    gemmux_device model = {
        0, GEMMUX_DEVICE_CUDA, sm, 128, (sm >= 80 ? 99 : 48) * KIB, 32L * MIB, 1.8, 1500, "unknown"
    };
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (models[i].sm == sm)
            model = models[i];
    gemmux_sized_write(device, &model, sizeof model);
    return GEMMUX_OK;
}
