/* Shared memory: rings of slots that one role fills and another empties, and where each lies. */
#pragma once

#include "plugins/common/hopper/params.cuh"
#include "plugins/common/ptx/mbarrier.cuh"

namespace hopper
{

/* One role's position in a ring. Each slot has a `full` and an `empty` barrier. The filler waits on `empty` with
 * parity `phase ^ 1`, which passes at once the first time round; the other role waits on `full` with `phase`. */
struct Ring {
    uint32_t base, barriers;
    int slots, slot_bytes;
    int index = 0;
    uint32_t phase = 0;

    DEVICE uint32_t slot() const
    {
        return base + index * slot_bytes;
    }
    DEVICE uint32_t full() const
    {
        return barriers + index * 16;
    }
    DEVICE uint32_t empty() const
    {
        return full() + 8;
    }

    DEVICE Ring at(const Ring &position) const
    {
        return { base, barriers, slots, slot_bytes, position.index, position.phase };
    }

    DEVICE void advance()
    {
        if (++index == slots) {
            index = 0;
            phase ^= 1;
        }
    }

    /* By at most a lap. */
    DEVICE void advance(int count)
    {
        index += count;
        if (index >= slots) {
            index -= slots;
            phase ^= 1;
        }
    }

    /* By any count. A division would be more code to fetch. */
    DEVICE void skip(int count)
    {
#pragma unroll 1
        for (index += count; index >= slots; index -= slots)
            phase ^= 1;
    }

    /* By one whole warp. */
    DEVICE void init(int fillers, int emptiers) const
    {
        Ring own = *this;
        own.index = threadIdx.x % 32;
        if (own.index < slots) {
            mbarrier_init(own.full(), fillers);
            mbarrier_init(own.empty(), emptiers);
        }
    }
};

/* The barriers, then each group's buffers, then the stages. A stage holds each plane of X, then each of Y. */
template <class Tile>
struct SharedMemory {
    uint32_t base;

    DEVICE Ring stages(const Params &params) const
    {
        return { base + Tile::shape().shared_bytes(0), base, params.stages, Tile::shape().stage_bytes() };
    }

    DEVICE Ring buffers(int group) const
    {
        constexpr int COUNT = Tile::shape().buffers();
        return { base + BARRIER_BYTES + group * COUNT * BUFFER_BYTES, base + (MAX_STAGES + group * COUNT) * 16, COUNT,
                 BUFFER_BYTES };
    }

    /* One slot, which reuses all the stages: see cluster_reduce.cuh. */
    DEVICE Ring exchange() const
    {
        return { base + Tile::shape().shared_bytes(0), base + BARRIER_BYTES - 16, 1, 0 };
    }
};

} // namespace hopper
