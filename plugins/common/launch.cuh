/* What every CUDA plugin does on the host: describe its kernels, report the runtime's errors, and launch. */
#pragma once

#include "plugins/common/ptx/pdl.cuh"

#include <algorithm>
#include <cuda_runtime.h>
#include <gemmux/plugin.h>
#include <initializer_list>

/* Set by the plugin's entry. Hidden visibility gives each plugin its own. */
inline const gemmux_host *plugin_host;

struct TileEdges {
    int32_t m, n, k;
};

/* A kernel's entry in its plugin's table. Each of its plans keeps a `Plan`, which owns nothing. */
template <class Plan, auto SUPPORTS, auto PREPARE, auto RUN, gemmux_operation OPERATION = GEMMUX_OPERATION_GEMM>
constexpr gemmux_kernel cuda_kernel(const char *name, const char *summary, uint64_t features, TileEdges tile,
                                    const gemmux_param *const *params = nullptr, const void *data = nullptr)
{
    return { sizeof(gemmux_kernel),
             name,
             summary,
             GEMMUX_DEVICE_CUDA,
             OPERATION,
             features,
             0,
             tile.m,
             tile.n,
             tile.k,
             params,
             data,
             sizeof(Plan),
             SUPPORTS,
             PREPARE,
             RUN,
             nullptr,
             nullptr,
             nullptr };
}

/* `action` completes "cannot ...". */
inline gemmux_status cuda_status(cudaError_t error, const char *action)
{
    if (error == cudaSuccess)
        return GEMMUX_OK;
    cudaGetLastError(); /* so that the next call does not inherit it */
    return plugin_host->fail(error == cudaErrorMemoryAllocation ? GEMMUX_ERROR_MEMORY : GEMMUX_ERROR_DEVICE,
                             "cannot %s: %s", action, cudaGetErrorString(error));
}

template <class T>
__host__ __device__ constexpr T ceil_div(T dividend, decltype(dividend) divisor)
{
    return (dividend + divisor - 1) / divisor;
}

template <class T>
__host__ __device__ constexpr T round_up(T value, decltype(value) multiple)
{
    return ceil_div(value, multiple) * multiple;
}

constexpr int MAX_GRID_SIDE = 65535; /* along y and z */

struct Launch {
    dim3 grid;
    int threads;
    int shared_bytes = 0;
    int cluster = 1;  /* blocks along x */
    bool pdl = false; /* from SM 90: the kernel must call pdl_wait() */
};

constexpr int DRIVER_SHARED_BYTES = 1024; /* that the driver adds to each block */

inline int shared_bytes_per_processor(const gemmux_device &device)
{
    return device.shared_bytes + DRIVER_SHARED_BYTES;
}

/* With PDL, blocks take whatever room is free, and so can crowd onto some SMs while others get less than their
 * `share`. That costs up to a third. A block that asks for this much shared memory leaves room for the share alone. */
inline int shared_bytes_for_even_spread(const gemmux_device &device, int needed, int share)
{
    return std::max(needed, shared_bytes_per_processor(device) / (share + 1));
}

/* A Launch in the runtime's terms. It points into itself, so it stays where it was made. */
struct LaunchConfig : cudaLaunchConfig_t {
    cudaLaunchAttribute attributes[2];

    LaunchConfig(const Launch &launch, void *on_stream)
        : cudaLaunchConfig_t{ launch.grid,
                              dim3(launch.threads),
                              size_t(launch.shared_bytes),
                              static_cast<cudaStream_t>(on_stream),
                              attributes,
                              0 }
    {
        if (launch.pdl) {
            attributes[numAttrs].id = cudaLaunchAttributeProgrammaticStreamSerialization;
            attributes[numAttrs++].val.programmaticStreamSerializationAllowed = 1;
        }
        if (launch.cluster > 1) {
            attributes[numAttrs].id = cudaLaunchAttributeClusterDimension;
            attributes[numAttrs++].val.clusterDim = { unsigned(launch.cluster), 1, 1 };
        }
    }
    LaunchConfig(const LaunchConfig &) = delete;
};

/* `arguments` point to the kernel's, of which it takes as many as it has. */
inline gemmux_status launch_kernel(const void *kernel, const Launch &launch, void *stream,
                                   std::initializer_list<const void *> arguments)
{
    const LaunchConfig config(launch, stream);
    return cuda_status(cudaLaunchKernelExC(&config, kernel, const_cast<void **>(arguments.begin())), "launch a kernel");
}

template <class... Arguments>
gemmux_status launch_kernel(void (*kernel)(Arguments...), const Launch &launch, void *stream,
                            const Arguments &...arguments)
{
    return launch_kernel(reinterpret_cast<const void *>(kernel), launch, stream, { &arguments... });
}

/* For `prepare`: loads the kernel into the current context, which `run` must not have to do, and lets it have so
 * much dynamic shared memory. Plans share the setting, so pass the most that any of them needs. */
template <class Kernel>
gemmux_status load_kernel(Kernel *kernel, int shared_bytes = 0)
{
    return cuda_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
                       "load a kernel");
}
