/* Asynchronous copies from global to shared memory, which GPUs have from SM 80. */
#pragma once

#include "plugins/common/ampere/ptx.cuh"

using ampere::cp_async_commit, ampere::cp_async_wait;

__device__ __forceinline__ uint32_t shared_address(const void *pointer)
{
    return uint32_t(__cvta_generic_to_shared(pointer));
}

/* Does nothing unless `wanted`. Unless it `reads`, it writes zeros, and `from` may point anywhere. */
template <int BYTES>
__device__ __forceinline__ void cp_async(uint32_t to, const void *from, bool wanted = true, bool reads = true)
{
    if constexpr (BYTES == 16)
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0;"
                     "@p cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %3; }"
                     :
                     : "r"(to), "l"(from), "r"(int(wanted)), "r"(reads ? BYTES : 0)
                     : "memory");
    else
        asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0;"
                     "@p cp.async.ca.shared.global.L2::128B [%0], [%1], %4, %3; }"
                     :
                     : "r"(to), "l"(from), "r"(int(wanted)), "r"(reads ? BYTES : 0), "n"(BYTES)
                     : "memory");
}
