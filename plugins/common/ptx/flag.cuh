/* A word of global memory through which one block tells another that its writes are done. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

/* Publishes what this thread has written, and what others wrote before a barrier with it. */
DEVICE void st_release(uint64_t *flag, uint64_t value)
{
    asm volatile("st.release.gpu.global.b64 [%0], %1;" ::"l"(flag), "l"(value) : "memory");
}

DEVICE uint64_t ld_acquire(const uint64_t *flag)
{
    uint64_t value;
    asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
    return value;
}
