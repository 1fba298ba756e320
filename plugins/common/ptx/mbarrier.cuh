/* mbarrier: barriers in shared memory that count arrivals and bytes. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"

DEVICE void mbarrier_init(uint32_t barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

DEVICE void mbarrier_arrive(uint32_t barrier)
{
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

DEVICE void mbarrier_arrive_expect_tx(uint32_t barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/* Arrives once this thread's cp.async copies have landed. */
DEVICE void mbarrier_arrive_after_cp_async(uint32_t barrier)
{
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

/* `barrier` may lie in any block of the cluster. The predicate saves a branch between wgmma instructions. */
DEVICE void mbarrier_arrive_if(bool arrives, uint32_t barrier)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
        "r"(uint32_t(arrives))
        : "memory");
}

/* Arrives on behalf of `count` threads. The present phase must await that many. */
DEVICE void mbarrier_arrive_if(bool arrives, uint32_t barrier, int count)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0], %2; }" ::"r"(barrier),
        "r"(uint32_t(arrives)), "r"(count)
        : "memory");
}

/* One arrival for the whole warp, after all its lanes' accesses. Where ptxas drops the __syncwarp as needless,
 * racecheck no longer sees that order. */
DEVICE void mbarrier_arrive_as_warp(uint32_t barrier)
{
    __syncwarp();
    asm volatile(
        "{ .reg .pred p; elect.sync _|p, 0xffffffff; @p mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(barrier)
        : "memory");
}

DEVICE void mbarrier_wait(uint32_t barrier, uint32_t parity)
{
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }" ::"r"(
            barrier),
        "r"(parity)
        : "memory");
}

/* The same for a barrier that counts what other blocks have written. */
DEVICE void mbarrier_wait_cluster(uint32_t barrier, uint32_t parity)
{
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%0], %1;"
                 " @!done bra again; }" ::"r"(barrier),
                 "r"(parity)
                 : "memory");
}
