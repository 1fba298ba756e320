/* Where a block gets the sums of the others that split its k. Their threads push quads straight into its shared memory,
 * each to the place of the thread of the same index, and a barrier counts the bytes. */
#pragma once

#include "plugins/common/hopper/tile.cuh"
#include "plugins/common/ptx/cluster.cuh"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/common/ptx/mbarrier.cuh"

namespace hopper
{

/* Every block of a cluster has it at the same address. */
struct Inbox {
    uint32_t start; /* of this thread's part of the first quad */
    uint32_t full;

    DEVICE Inbox(uint32_t memory, uint32_t full) : start(memory + threadIdx.x % GROUP_THREADS * 16), full(full)
    {
    }

    /* `to` is a quad's address: `start`, plus a multiple of QUAD_BYTES. */
    DEVICE void push(int rank, uint32_t to, const uint32_t *sums) const
    {
        st_async(mapa(to, rank), sums, mapa(full, rank));
    }

    /* For a barrier that serves one group, once. */
    DEVICE void await(int bytes) const
    {
        if (threadIdx.x % GROUP_THREADS == 0)
            mbarrier_arrive_expect_tx(full, bytes);
        mbarrier_wait_cluster(full, 0);
    }
};

} // namespace hopper
