/* How a group's partial sums get from a helper to the owner of their tile.
 *
 *     helper's group --st--> workspace --TMA--> owner's ring, after its steps --> added, in the order of k
 *     its store warp ------> flag ------------> a producer of the owner
 *
 * Workspace starts as garbage, and clearing the flags would take a launch. So a flag is raised by writing a mark of 64
 * bits, which garbage matches with a chance of 2^-64, and its reader wipes it. */
#pragma once

#include "plugins/common/ptx/flag.cuh"
#include "plugins/tensorop_sm90/lean/epilogue.cuh"
#include "plugins/tensorop_sm90/lean/paced/block.cuh"

namespace hopper::lean::paced
{

/* In workspace, where its flag precedes its quads. */
class Partial
{
    static constexpr int FIRST_BARRIER = CONSUMERS + 1; /* of the named ones */

    const Block &block;
    const int group;
    char *const start;

    DEVICE uint64_t *flag() const
    {
        return reinterpret_cast<uint64_t *>(start);
    }
    /* The address is mixed in, so that garbage which happens to hold the constant is no mark. */
    DEVICE uint64_t mark() const
    {
        return 0x9E3779B97F4A7C15 ^ reinterpret_cast<uint64_t>(start);
    }
    DEVICE void meet_store_warp() const
    {
        barrier_sync(FIRST_BARRIER + group, GROUP_THREADS + 32);
    }

  public:
    DEVICE Partial(const Block &block, int index, int group)
        : block(block), group(group),
          start(in_global(block.tail.workspace) +
                uint64_t((index * gridDim.x + blockIdx.x) * MAX_GROUPS + group) * partial_bytes(block.params.width))
    {
    }

    /* By the helper's group. */
    DEVICE void write(Accumulators &acc) const
    {
        char *to = start + FLAG_BYTES + threadIdx.x % GROUP_THREADS * 16;
        for_each_piece(acc, block.params.width, [&](int piece, const uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES / 4; i++, values += 4)
                *reinterpret_cast<uint4 *>(to + (4 * piece + i) * QUAD_BYTES) = { values[0], values[1], values[2],
                                                                                  values[3] };
        });
        meet_store_warp();
    }

    /* By that group's store warp, so that the group need not wait for its writes. */
    DEVICE void publish() const
    {
        meet_store_warp();
        if (elect_one())
            st_release(flag(), mark());
        __syncwarp();
    }

    /* By one of the owner's producers. The other fills the rest of the same slots, for the other group. */
    DEVICE void fetch(Ring &ring) const
    {
        while (ld_acquire(flag()) != mark())
            continue;
        *flag() = 0;
        fence_proxy_async_global();
        const char *from = start + FLAG_BYTES;
#pragma unroll 1
        for (int column = 0; column < block.params.width; column += CHUNK_COLUMNS, from += CHUNK_BYTES) {
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
            mbarrier_arrive_expect_tx(ring.full(), CHUNK_BYTES);
            tma_load(ring.slot() + group * CHUNK_BYTES, from, CHUNK_BYTES, ring.full());
            ring.advance();
        }
    }
};

/* Calls `use(index)` for the partials of an owner's tile. */
template <class Use>
DEVICE void for_each_partial(const Block &block, int unit, Use use)
{
#pragma unroll 1
    for (int index = block.index_in_tail(unit); index < block.tail.partials; index += block.tail.tiles.value)
        use(index);
}

/* What follows a unit's steps in the ring. */
template <bool IS_Y>
DEVICE void produce_rest(const Block &block, Ring &ring, int unit, const Block::Place &, int)
{
    if (block.is_in_tail(unit) && !block.is_helper())
        for_each_partial(block, unit, [&](int index) { Partial(block, index, IS_Y).fetch(ring); });
}

/* Adds the partial that comes next in the ring. */
template <bool IS_INTEGER>
DEVICE void add_partial(StageReader &reader, int width, Accumulators &acc)
{
    constexpr int CHUNK_QUADS = CHUNK_COLUMNS / WIDTH_STEP;
    Ring &ring = reader.ring;
#pragma unroll
    for (int chunk = 0; chunk < MAX_WIDTH / CHUNK_COLUMNS; chunk++, ring.advance()) {
        if (chunk * CHUNK_COLUMNS >= width)
            return;
        mbarrier_wait(ring.full(), ring.phase);
        const uint32_t from = ring.slot() + reader.group * CHUNK_BYTES + threadIdx.x % GROUP_THREADS * 16;
#pragma unroll
        for (int quad = 0; quad < CHUNK_QUADS; quad++)
            add_quad<IS_INTEGER>(&acc[(chunk * CHUNK_QUADS + quad) * 4], shared_at<float4>(from + quad * QUAD_BYTES));
        __syncwarp();
        reader.sharers.arrive(ring.empty());
    }
}

} // namespace hopper::lean::paced
