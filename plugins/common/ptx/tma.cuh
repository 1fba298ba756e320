/* cp.async.bulk.tensor: copies of boxes by the Tensor Memory Accelerator, from SM 90. */
#pragma once

#include "plugins/common/ptx/compiler.cuh"
#include "plugins/common/ptx/eviction.cuh"

#include <cuda.h>

/* A tensor map's coordinates: along the contiguous side, along the other, and in the three batch modes. */
struct TmaCoord {
    int inner, outer, batch[3];
};
#define TMA_COORDINATES(at) "r"(at.inner), "r"(at.outer), "r"(at.batch[0]), "r"(at.batch[1]), "r"(at.batch[2])

DEVICE void tma_prefetch_map(const CUtensorMap &map)
{
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

DEVICE void tma_load(uint32_t to, const CUtensorMap &map, const TmaCoord &at, uint32_t barrier,
                     Eviction eviction = EVICT_NORMAL)
{
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                 " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8;" ::"r"(to),
                 "l"(&map), TMA_COORDINATES(at), "r"(barrier), "l"(uint64_t(eviction))
                 : "memory");
}

/* Data and signal land at the same addresses in each block whose rank is a bit of `blocks`. */
DEVICE void tma_multicast(uint32_t to, const CUtensorMap &map, const TmaCoord &at, uint32_t barrier, uint16_t blocks,
                          Eviction eviction)
{
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4, %5, %6}], [%7], %8, %9;" ::"r"(to),
                 "l"(&map), TMA_COORDINATES(at), "r"(barrier), "h"(blocks), "l"(uint64_t(eviction))
                 : "memory");
}

DEVICE void tma_store(uint32_t from, const CUtensorMap &map, const TmaCoord &at, Eviction eviction = EVICT_NORMAL)
{
    asm volatile(
        "cp.async.bulk.tensor.5d.global.shared::cta.bulk_group.L2::cache_hint [%1, {%2, %3, %4, %5, %6}], [%0], %7;" ::
            "r"(from),
        "l"(&map), TMA_COORDINATES(at), "l"(uint64_t(eviction))
        : "memory");
}

/* The same three for a map with one batch mode, which take fewer instructions to issue. */
struct TmaCoord3 {
    int inner, outer, batch;
};
#define TMA_COORDINATES_3(at) "r"(at.inner), "r"(at.outer), "r"(at.batch)

DEVICE void tma_load(uint32_t to, const CUtensorMap &map, const TmaCoord3 &at, uint32_t barrier,
                     Eviction eviction = EVICT_NORMAL)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
                 " [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
                 "l"(&map), TMA_COORDINATES_3(at), "r"(barrier), "l"(uint64_t(eviction))
                 : "memory");
}

DEVICE void tma_multicast(uint32_t to, const CUtensorMap &map, const TmaCoord3 &at, uint32_t barrier, uint16_t blocks,
                          Eviction eviction)
{
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 ".L2::cache_hint [%0], [%1, {%2, %3, %4}], [%5], %6, %7;" ::"r"(to),
                 "l"(&map), TMA_COORDINATES_3(at), "r"(barrier), "h"(blocks), "l"(uint64_t(eviction))
                 : "memory");
}

DEVICE void tma_store(uint32_t from, const CUtensorMap &map, const TmaCoord3 &at, Eviction eviction = EVICT_NORMAL)
{
    asm volatile(
        "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group.L2::cache_hint [%1, {%2, %3, %4}], [%0], %5;" ::"r"(
            from),
        "l"(&map), TMA_COORDINATES_3(at), "l"(uint64_t(eviction))
        : "memory");
}

/* Into L2. */
DEVICE void tma_prefetch(const CUtensorMap &map, const TmaCoord3 &at)
{
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];" ::"l"(&map), TMA_COORDINATES_3(at));
}

/* A plain run of bytes, which needs no map. It is aligned to 16 at both ends. */
DEVICE void tma_load(uint32_t to, const void *from, int bytes, uint32_t barrier)
{
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "r"(bytes), "r"(barrier)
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

template <int PENDING>
DEVICE void tma_wait_for_stores_if(bool wanted)
{
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p cp.async.bulk.wait_group.read %0; }" ::"n"(PENDING),
                 "r"(uint32_t(wanted))
                 : "memory");
}
