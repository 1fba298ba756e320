/* Split-K inside a cluster. The subtiles of a tile are dealt out in turn among the blocks that share it. Each block
 * sends the others their subtiles, into the memory that held their stages, and adds what it gets to its own in the
 * order of k. Such a cluster does one unit only. */
#pragma once

#include "plugins/common/hopper/device/ring.cuh"
#include "plugins/common/hopper/device/subtile.cuh"

namespace hopper
{

/* A group finishes this subtile, and every cluster_k-th after it. */
template <class Tile>
DEVICE int first_own_subtile(const Schedule &schedule, const ClusterCoord &coord, int group)
{
    int turn = coord.k + (schedule.cluster_k.value - 1) * group * Tile::subtiles;
    return schedule.cluster_k.take(turn);
}

template <class Tile>
DEVICE void cluster_reduce(const Params &params, const ClusterCoord &coord, const Ring &inbox, int group,
                           typename Tile::Accumulators &acc)
{
    constexpr int SUBTILES = Tile::subtiles, QUADS = SUBTILE_VALUES / 4;
    constexpr int MESSAGE_BYTES = Tile::planes * SUBTILE_BYTES;
    const Schedule &schedule = params.schedule;
    const int ways = schedule.cluster_k.value, sharers = sharing_blocks(schedule),
              first_rank = cluster_rank() - coord.k * sharers;

    /* Calls `use(its accumulators, its owner, the address of its messages there)` for each of the group's subtiles. */
    const auto for_subtiles = [&](auto use) {
        int round = group * SUBTILES;
        int owner = schedule.cluster_k.take(round);
        uint32_t messages = inbox.base + round * (ways - 1) * MESSAGE_BYTES + thread_in_group() * 16;
#pragma unroll
        for (int subtile = 0; subtile < SUBTILES; subtile++) {
            use([&](int quad) { return &acc[quad / QUADS][subtile * SUBTILE_VALUES + quad % QUADS * 4]; }, owner,
                messages);
            if (++owner == ways)
                owner = 0, messages += (ways - 1) * MESSAGE_BYTES;
        }
    };

    if (threadIdx.x == 0) {
        int own_subtiles = Tile::groups * SUBTILES + ways - 1 - coord.k;
        schedule.cluster_k.take(own_subtiles);
        mbarrier_arrive_expect_tx(inbox.full(), own_subtiles * (ways - 1) * MESSAGE_BYTES);
    }
    const int lane = threadIdx.x % 32;
    mbarrier_arrive_if(lane < ways, mapa(inbox.empty(), first_rank + (lane < ways ? lane : 0) * sharers));
    mbarrier_wait(inbox.empty(), 0); /* no warp of any of them still reads its stages */

    for_subtiles([&](auto quad_of, int owner, uint32_t messages) {
        if (owner == coord.k)
            return;
        const int rank = first_rank + owner * sharers;
        const uint32_t to = mapa(messages + (coord.k - (coord.k > owner)) * MESSAGE_BYTES, rank);
#pragma unroll
        for (int quad = 0; quad < Tile::planes * QUADS; quad++)
            st_async(to + quad * QUAD_BYTES, quad_of(quad), mapa(inbox.full(), rank));
    });
    mbarrier_wait_cluster(inbox.full(), 0);

    for_subtiles([&](auto quad_of, int owner, uint32_t messages) {
#pragma unroll 1
        for (int left = owner == coord.k ? ways - 1 : 0; left > 0; left--, messages += MESSAGE_BYTES) {
#pragma unroll
            for (int quad = 0; quad < Tile::planes * QUADS; quad++) {
                const uint4 four = shared_at<uint4>(messages + quad * QUAD_BYTES);
                const uint32_t terms[] = { four.x, four.y, four.z, four.w };
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    uint32_t &sum = quad_of(quad)[i];
                    sum = params.terms.integer_acc ? sum + terms[i]
                                                   : __float_as_uint(__uint_as_float(sum) + __uint_as_float(terms[i]));
                }
            }
        }
    });
}

} // namespace hopper
