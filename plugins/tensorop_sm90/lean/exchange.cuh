/* Split-k inside a cluster. The tile's columns are cut into shares, and every block sends its sums of each share to the
 * block that owns it. The owner adds them, in the order of the ranks, into its first accumulators, and goes on as if
 * its share were a tile. Inboxes have memory of their own, so no block waits for another before it sends. */
#pragma once

#include "plugins/tensorop_sm90/lean/epilogue.cuh"

namespace hopper::lean
{

class Exchange
{
    const Block &block;
    const int messages; /* from each block to each owner */
    const uint32_t inbox, full;

  public:
    DEVICE Exchange(const Block &block, int group)
        : block(block), messages(block.params.output.width / WIDTH_STEP),
          inbox(block.base + block.params.inboxes +
                group * inbox_bytes(block.params.schedule.ways, block.params.output.width) +
                threadIdx.x % GROUP_THREADS * 16),
          full(block.inbox_full(group))
    {
    }

    DEVICE void send(Accumulators &acc) const
    {
        const Params &params = block.params;
        const int rank = blockIdx.x;
        for_each_piece<MAX_SPLIT_WIDTH>(acc, params.width, [&](int piece, uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES / 4; i++) {
                const int message = 4 * piece + i, owner = message * params.output.owner_of >> 8;
                const uint32_t to = inbox + (rank - owner) * messages * MESSAGE_BYTES + message * MESSAGE_BYTES;
                const uint32_t *words = &values[4 * i];
                const bool exists = message * WIDTH_STEP < params.width;
                st_shared_16_if(exists && owner == rank, to, { words[0], words[1], words[2], words[3] });
                if (exists && owner != rank)
                    st_async(mapa(to, owner), words, mapa(full, owner));
            }
        });
    }

    template <bool IS_INTEGER>
    DEVICE void receive(Accumulators &acc) const
    {
        const Params &params = block.params;
        const int ways = params.schedule.ways;
        if (threadIdx.x % GROUP_THREADS == 0)
            mbarrier_arrive_expect_tx(full, (ways - 1) * messages * MESSAGE_BYTES);
        mbarrier_wait_cluster(full, 0);
        for_each_piece<MAX_SPLIT_WIDTH>(acc, params.output.width, [&](int piece, uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                assign(values[i], IS_INTEGER ? 0 : -0.0F);
            uint32_t from = inbox + 4 * piece * MESSAGE_BYTES;
            __builtin_assume(ways > 1);
#pragma unroll 1
            for (int sender = 0; sender < ways; sender++, from += messages * MESSAGE_BYTES) {
                float4 sums[4];
#pragma unroll
                for (int i = 0; i < 4; i++)
                    sums[i] = shared_at<float4>(from + i * MESSAGE_BYTES);
#pragma unroll
                for (int i = 0; i < SUBTILE_VALUES; i++) {
                    if constexpr (IS_INTEGER)
                        asm volatile("add.s32 %0, %0, %1;"
                                     : "+r"(values[i])
                                     : "r"(__float_as_int((&sums[i / 4].x)[i % 4])));
                    else
                        asm volatile("add.f32 %0, %0, %1;" : "+r"(values[i]) : "f"((&sums[i / 4].x)[i % 4]));
                }
            }
        });
    }
};

} // namespace hopper::lean
