/* What the roles of a block share: its memory, and the header that tells the consumers of each tile. */
#pragma once

#include "plugins/common/hopper/device/consumer.cuh"
#include "plugins/layer_sm90/params.cuh"

namespace layer
{

using hopper::Ring, hopper::with_constant;

/* Named barriers. StageReader has 1, and each group has one from GROUP_BARRIERS on. */
enum { PRODUCERS_BARRIER = 2, CONSUMERS_BARRIER = 3, GROUP_BARRIERS = 4 };

/* It arrives with a tile's first stage. A stage with no steps in its header is the last. */
struct Header {
    int group, m, n, n_count;
    int steps;
};

struct Block {
    const Params &params;
    uint32_t base;

    DEVICE Ring ring() const
    {
        return { base + params.ring_offset, base, params.slots, params.slot_bytes };
    }
    DEVICE uint32_t staging(int consumer) const
    {
        return base + BARRIER_BYTES + consumer * params.buffers * STAGING_BYTES;
    }
    DEVICE uint32_t table(int consumer) const
    {
        return staging(GROUPS) + consumer * TABLE_BYTES;
    }
    DEVICE uint32_t ticket(int parity) const
    {
        return header(MAX_STAGES) + 4 * parity;
    }

    DEVICE uint32_t inbox_full(int consumer) const
    {
        return ticket(2) + 8 * consumer;
    }

    DEVICE void write_header(const Ring &at, const Header &written) const
    {
        shared_at<int4>(header(at.index)) = { written.group, written.m, written.n, written.n_count };
        shared_at<int>(header(at.index) + 16) = written.steps;
    }

    /* The lane that releases stages reads it. The shuffles also tell ptxas that it is uniform. */
    DEVICE Header read_header(const Ring &at) const
    {
        int4 place{};
        int steps = 0;
        if (threadIdx.x % 32 == 0)
            place = shared_at<int4>(header(at.index)), steps = shared_at<int>(header(at.index) + 16);
        const auto spread = [](int value) { return __shfl_sync(~0U, value, 0); };
        return { spread(place.x), spread(place.y), spread(place.z), spread(place.w), spread(steps) };
    }

  private:
    DEVICE uint32_t header(int slot) const
    {
        return base + MAX_STAGES * 16 + slot * 32;
    }
};

/* The outputs of a swapped tile that starts at `m`, and whose tokens end at `n_end`. */
DEVICE int swapped_width(const Params &params, int m, int n_end)
{
    return min((params.finish == MIRRORED ? n_end : params.tiling.m) - m, params.y_rows);
}

/* What row `row` of the weights in a tile stands for, if up and gate alternate every GATE_ROWS. */
template <int GATE_ROWS>
struct WeightRow {
    int output;
    bool of_gate;

    DEVICE WeightRow(const Params &params, int m, uint32_t row)
        : output(min(m + int(params.epilogue.is_gated ? row / (2 * GATE_ROWS) * GATE_ROWS + row % GATE_ROWS : row),
                     params.tiling.m - 1)),
          of_gate(params.epilogue.is_gated && row & GATE_ROWS)
    {
    }
};

} // namespace layer
