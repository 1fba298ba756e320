/* Split-k for few tokens, where a call is so short that every instruction on the way out counts. Quads are dealt out in
 * turn to the blocks of a cluster, so that even a few tokens keep many of them busy. */
#pragma once

#include "plugins/common/hopper/device/inbox.cuh"
#include "plugins/layer_sm90/device/block.cuh"

namespace layer
{

class Exchange
{
    const int ways, rank, columns;
    const int first_owner; /* the two groups start at opposite sides of the cluster */
    const hopper::Inbox inbox;

  public:
    DEVICE Exchange(const Block &block, int consumer, int columns)
        : ways(block.params.ways), rank(blockIdx.x), columns(columns), first_owner(consumer * (ways >> 1)),
          inbox(block.staging(consumer), block.inbox_full(consumer))
    {
    }

    template <int MOST_COLUMNS>
    DEVICE void send(const uint32_t *acc) const
    {
        uint32_t to = inbox.start + rank * QUAD_BYTES;
        int owner = first_owner;
#pragma unroll
        for (int quad = 0; quad < min(MOST_COLUMNS, MAX_SENT_WIDTH) / 8; quad++) {
            if (quad == 0 || 8 * quad < columns)
                inbox.push(owner, to, acc + 4 * quad);
            owner = owner + 1 == ways ? 0 : owner + 1;
            to += owner == first_owner ? ways * QUAD_BYTES : 0;
        }
    }

    /* Calls `use(its first column, this thread's four sums)` for each of this block's quads. They are added in the
     * order of the ranks. */
    template <class Use>
    DEVICE void receive(Use use) const
    {
        const int first = 8 * (rank - first_owner + (rank < first_owner ? ways : 0));
        if (first >= columns)
            return;
        int bytes = 0;
#pragma unroll 1
        for (int start = first; start < columns; start += 8 * ways)
            bytes += ways * QUAD_BYTES;
        inbox.await(bytes);

        uint32_t from = inbox.start;
#pragma unroll 1
        for (int start = first; start < columns; start += 8 * ways) {
            float sums[4] = { -0.0F, -0.0F, -0.0F, -0.0F };
#pragma unroll 1
            for (int sender = 0; sender < ways; sender++, from += QUAD_BYTES) {
                const float4 sent = shared_at<float4>(from);
                sums[0] += sent.x, sums[1] += sent.y, sums[2] += sent.z, sums[3] += sent.w;
            }
            use(start, sums);
        }
    }
};

} // namespace layer
