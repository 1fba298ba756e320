/* Hopper's instructions for barriers, clusters and TMA. Shared memory goes by its 32-bit addresses throughout. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#define DEVICE __device__ __forceinline__

namespace hopper
{

/* True in one lane of the warp, always the same. Unlike a test of the lane, this tells ptxas that one thread runs. */
DEVICE bool elect_one()
{
    uint32_t elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
    return elected;
}

DEVICE void bar_sync(int barrier, int threads)
{
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

DEVICE void bar_arrive_if(bool signals, int barrier, int threads)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p bar.arrive %0, %1; }" ::"r"(barrier), "r"(threads),
                 "r"(uint32_t(signals))
                 : "memory");
}

template <int COUNT>
DEVICE void setmaxnreg_dec()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
DEVICE void setmaxnreg_inc()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

DEVICE int cluster_rank()
{
    int rank;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

DEVICE int cluster_index()
{
    int index;
    asm("mov.u32 %0, %%clusterid.x;" : "=r"(index));
    return index;
}

DEVICE int cluster_count()
{
    int count;
    asm("mov.u32 %0, %%nclusterid.x;" : "=r"(count));
    return count;
}

/* Orders no memory: fence_mbarrier_init does what is needed. */
DEVICE void cluster_sync()
{
    asm volatile("barrier.cluster.arrive.relaxed.aligned;\n\tbarrier.cluster.wait.aligned;" ::: "memory");
}

/* The same place in the shared memory of the cluster's block `rank`. */
DEVICE uint32_t mapa(uint32_t address, int rank)
{
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
    return address;
}

DEVICE void mbarrier_init(uint32_t barrier, int arrivals)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

DEVICE void fence_mbarrier_init()
{
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

DEVICE void mbarrier_arrive_expect_tx(uint32_t barrier, int bytes)
{
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/* `barrier` may lie in any block of the cluster. The predicate saves a branch between wgmma instructions. */
DEVICE void mbarrier_arrive_if(bool arrives, uint32_t barrier)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p mbarrier.arrive.shared::cluster.b64 _, [%0]; }" ::"r"(barrier),
        "r"(uint32_t(arrives))
        : "memory");
}

/* One arrival for the whole warp, after all its lanes' accesses. */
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

/* Writes four words into another block, and counts their bytes on a barrier there. */
DEVICE void st_async(uint32_t to, const uint32_t *words, uint32_t barrier)
{
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to),
        "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "r"(barrier)
        : "memory");
}

/* A tensor map's coordinates: along the contiguous side, along the other, and in the three batch modes. */
struct TmaCoord {
    int inner, outer, batch[3];
};
#define TMA_COORDINATES(at) "r"(at.inner), "r"(at.outer), "r"(at.batch[0]), "r"(at.batch[1]), "r"(at.batch[2])

DEVICE void tma_prefetch_map(const CUtensorMap &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

DEVICE void tma_load(uint32_t to, const CUtensorMap &map, const TmaCoord &at, uint32_t barrier)
{
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(to),
                 "l"(&map), TMA_COORDINATES(at), "r"(barrier)
                 : "memory");
}

/* Data and signal land at the same addresses in each block whose rank is a bit of `blocks`. */
DEVICE void tma_multicast(uint32_t to, const CUtensorMap &map, const TmaCoord &at, uint32_t barrier, uint16_t blocks)
{
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;" ::"r"(to),
                 "l"(&map), TMA_COORDINATES(at), "r"(barrier), "h"(blocks)
                 : "memory");
}

DEVICE void tma_store(uint32_t from, const CUtensorMap &map, const TmaCoord &at)
{
    asm volatile("cp.async.bulk.tensor.5d.global.shared::cta.bulk_group [%1, {%2, %3, %4, %5, %6}], [%0];" ::"r"(from),
                 "l"(&map), TMA_COORDINATES(at)
                 : "memory");
}

DEVICE void tma_commit_stores()
{
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

/* Waits until all but this thread's last PENDING commits have read their shared memory. */
template <int PENDING>
DEVICE void tma_wait_for_stores()
{
    asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(PENDING) : "memory");
}

/* Lets TMA see the writes to shared memory that this thread has made, or has waited for. */
DEVICE void fence_proxy_async()
{
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Stores four 8 x 8 matrices of 16-bit values. Lane l gives the address of row l % 8 of matrix l / 8. */
DEVICE void stmatrix_x4(uint32_t row, const uint32_t *pairs, bool transposed)
{
#define STMATRIX(form)                                                                                                 \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" form ".shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(row), "r"(pairs[0]), \
                 "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])                                                           \
                 : "memory")
    if (transposed)
        STMATRIX(".trans");
    else
        STMATRIX("");
#undef STMATRIX
}

DEVICE void ldmatrix_x4(uint32_t row, uint32_t *pairs, bool transposed)
{
#define LDMATRIX(form)                                                                                                 \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"                            \
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])                                      \
                 : "r"(row)                                                                                            \
                 : "memory")
    if (transposed)
        LDMATRIX(".trans");
    else
        LDMATRIX("");
#undef LDMATRIX
}

template <class T>
DEVICE T &shared_at(uint32_t address)
{
    return *static_cast<T *>(__cvta_shared_to_generic(address));
}

} // namespace hopper
