/* Fences: for the cluster, for the async proxy, and for the compiler. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

DEVICE void fence_mbarrier_init()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/* Lets TMA see the writes to shared memory that this thread has made, or has waited for. */
DEVICE void fence_proxy_async()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* The same for global memory. */
DEVICE void fence_proxy_async_global()
{
    asm volatile("fence.proxy.async.global;" ::: "memory");
}

/* Keeps the compiler from moving reads of the accumulators above the wait before this. */
template <int COUNT>
DEVICE void fence_registers(uint32_t *acc)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        asm volatile("" : "+r"(acc[i])::"memory");
}
