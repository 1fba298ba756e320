/* Split-k inside a cluster. The tile's columns are cut into shares, and every block sends its sums of each share to the
 * block that owns it. The owner adds them, in the order of the ranks, into its first accumulators, and goes on as if
 * its share were a tile. Inboxes have memory of their own, so no block waits for another before it sends. */
#pragma once

#include "plugins/common/hopper/device/inbox.cuh"
#include "plugins/tensorop_sm90/lean/epilogue.cuh"

namespace hopper::lean
{

class Exchange
{
    const Block &block;
    const int quads; /* from each block to each owner */
    const Inbox inbox;

  public:
    DEVICE Exchange(const Block &block, int group)
        : block(block), quads(block.params.output.width / WIDTH_STEP),
          inbox(block.base + block.params.mailboxes +
                    group * inbox_bytes(block.params.schedule.ways, block.params.output.width),
                block.mailbox_ready(group))
    {
    }

    DEVICE void send(Accumulators &acc) const
    {
        const Params &params = block.params;
        const int rank = blockIdx.x;
        for_each_piece<MAX_SPLIT_WIDTH>(acc, params.width, [&](int piece, uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES / 4; i++) {
                const int quad = 4 * piece + i, owner = quad * params.output.owner_of >> 8;
                const uint32_t to = inbox.start + (rank - owner) * quads * QUAD_BYTES + quad * QUAD_BYTES;
                const uint32_t *words = &values[4 * i];
                const bool exists = quad * WIDTH_STEP < params.width;
                st_shared_16_if(exists && owner == rank, to, { words[0], words[1], words[2], words[3] });
                if (exists && owner != rank)
                    inbox.push(owner, to, words);
            }
        });
    }

    template <bool IS_INTEGER>
    DEVICE void receive(Accumulators &acc) const
    {
        const Params &params = block.params;
        const int ways = params.schedule.ways;
        inbox.await((ways - 1) * quads * QUAD_BYTES);
        for_each_piece<MAX_SPLIT_WIDTH>(acc, params.output.width, [&](int piece, uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                assign(values[i], IS_INTEGER ? 0 : -0.0F);
            uint32_t from = inbox.start + 4 * piece * QUAD_BYTES;
            __builtin_assume(ways > 1);
#pragma unroll 1
            for (int sender = 0; sender < ways; sender++, from += quads * QUAD_BYTES) {
                float4 sums[4];
#pragma unroll
                for (int i = 0; i < 4; i++)
                    sums[i] = shared_at<float4>(from + i * QUAD_BYTES);
#pragma unroll
                for (int i = 0; i < 4; i++)
                    add_quad<IS_INTEGER>(values + 4 * i, sums[i]);
            }
        });
    }
};

} // namespace hopper::lean
