/* The loads that fill a slot: a step of X or Y, or a part of C. */
#pragma once

#include "plugins/tensorop_sm90/lean/part.cuh"

namespace hopper::lean
{

/* Each load of a step also counts its bytes on the slot's barrier. */
template <class Math, bool IS_Y>
class Loader
{
    static constexpr bool MN_MAJOR = IS_Y ? Math::y_mn_major : Math::x_mn_major;
    static constexpr bool MAY_END_NARROW = IS_Y && MN_MAJOR;

    const Input &input;
    const Eviction eviction;
    const CUtensorMap *map, *last_map; /* the second is for a step's last box */
    uint32_t first_slot;               /* where the input lies in it */
    uint32_t bytes;

    DEVICE uint32_t target(const Ring &ring, int box) const
    {
        return first_slot + ring.index * ring.slot_bytes + box * BOX_BYTES;
    }
    DEVICE TmaCoord3 corner(const Block::Place &tile, int k, int box) const
    {
        const int row = IS_Y ? tile.y : tile.x, batch = tile.batch * input.batch_step;
        return MN_MAJOR ? TmaCoord3{ row + box * BOX_ROWS, k, batch } : TmaCoord3{ k, row, batch };
    }

  public:
    static constexpr int MOST_BOXES = MN_MAJOR ? (IS_Y ? MAX_WIDTH : MAX_GROUPS * GROUP_ROWS) / BOX_ROWS : 1;

    DEVICE explicit Loader(const Block &block)
        : input(IS_Y ? block.params.y : block.params.x),
          eviction(IS_Y ? block.params.y_eviction : block.params.x_eviction),
          map(IS_Y ? block.params.y_maps : &block.params.x_map), last_map(map + (MAY_END_NARROW ? input.last_map : 0)),
          first_slot(block.ring().base + (IS_Y ? block.params.groups * GROUP_ROWS * STEP_BYTES : 0)), bytes(input.bytes)
    {
    }

    /* In few instructions, since code that runs once costs more to fetch than to run. */
    DEVICE void load_early(const Ring &ring, const Block::Place &tile, int k) const
    {
        mbarrier_arrive_expect_tx(ring.full(), bytes);
        const CUtensorMap *own_map = last_map;
#pragma unroll 1
        for (int box = MN_MAJOR ? input.last_box : 0; box >= 0; box--, own_map = map)
            tma_load(target(ring, box), *own_map, corner(tile, k, box), ring.full(), eviction);
    }

    /* By the whole warp, before a loop around `load`. */
    DEVICE void pin()
    {
        map = pinned(map);
        last_map = MAY_END_NARROW ? pinned(last_map) : map;
        first_slot = pinned(first_slot);
        bytes = pinned(bytes);
    }

    /* In few cycles. Of the `sharers` that multicast, only the block that `has_turn` loads. */
    template <int BOXES, bool MULTICASTS>
    DEVICE void load(const Ring &ring, const Block::Place &tile, int k, uint16_t sharers, bool has_turn) const
    {
        mbarrier_arrive_expect_tx(ring.full(), bytes);
#pragma unroll
        for (int box = 0; box < BOXES; box++) {
            const CUtensorMap &own_map = box + 1 < BOXES ? *map : *last_map;
            if (!MULTICASTS)
                tma_load(target(ring, box), own_map, corner(tile, k, box), ring.full(), eviction);
            else if (has_turn)
                tma_multicast(target(ring, box), own_map, corner(tile, k, box), ring.full(), sharers, eviction);
        }
    }
};

/* A producer's arrival on the slot through which a part of D will leave. That of X brings C into it. */
template <bool IS_Y>
DEVICE void offer_part(const Params &params, const Ring &ring, const Block::Place &share, int part)
{
    const Output &output = params.output;
    if (IS_Y || output.c_bytes == 0)
        return mbarrier_arrive(ring.full());
    mbarrier_arrive_expect_tx(ring.full(), output.c_bytes);
    for_each_box(output, ring.slot(), share.x + part * output.box_length, share.y, share.batch,
                 [&](uint32_t to, const TmaCoord3 &at, int) { tma_load(to, params.c_map, at, ring.full()); });
}

} // namespace hopper::lean
