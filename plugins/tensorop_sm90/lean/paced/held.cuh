/* The registers in which a consumer thread holds a finished tile. */
#pragma once

#include "plugins/tensorop_sm90/lean/epilogue.cuh"
#include "plugins/tensorop_sm90/lean/paced/outbox.cuh"

namespace hopper::lean::paced
{

/* A consumer thread's share of the boxes that have yet to leave, and of those of C that have come in their place. */
template <class Math>
class Held
{
    static constexpr int WORDS = SUBTILE_VALUES; /* of a box */

    const Output &output;
    Outbox outbox;
    uint32_t offset;
    uint32_t words[HELD_BOXES * WORDS] = {};
    int boxes_left;

    DEVICE bool is_32_bit() const
    {
        return Math::narrow == GEMMUX_F32 || output.type == GEMMUX_F32;
    }

    template <bool Y_CONTIGUOUS>
    DEVICE void exchange_first_box()
    {
        if (is_32_bit())
            return Part<GEMMUX_F32, Y_CONTIGUOUS>(outbox.buffer, offset).write(0, words);
        if constexpr (Math::narrow != GEMMUX_F32) {
            const Part<Math::narrow, Y_CONTIGUOUS> part(outbox.buffer, offset);
#pragma unroll
            for (int i = 0; i < WORDS / 4; i++) {
                uint32_t c[4] = {};
                if (output.c_bytes > 0)
                    part.read_pairs(i, c);
                part.write_pairs(i, words + 4 * i);
                memcpy(words + 4 * i, c, sizeof c);
            }
        }
    }

    template <int FIRST_BOX>
    DEVICE void take_words(const Accumulators &acc)
    {
#pragma unroll
        for (int i = 0; i < HELD_BOXES * WORDS; i++)
            words[i] = acc[FIRST_BOX * WORDS + i];
        boxes_left = min(output.boxes - FIRST_BOX, HELD_BOXES);
    }

  public:
    /* Before the first tile there is nothing to store, but C may have to come in. */
    DEVICE Held(const Block &block, int warp)
        : output(block.params.output), outbox(block, warp / 4),
          offset(offset_in_part(output, warp % 4) + (is_32_bit() ? warp % 4 / 2 * OUTBOX_BYTES / 2 : 0)),
          boxes_left(output.c_bytes > 0 && !block.is_partial(blockIdx.y) ? output.boxes : 0)
    {
    }

    /* Swaps the first box with the outbox. Registers cannot be indexed, so it then rotates the next box to the front.
     */
    DEVICE void pass_box()
    {
        if (boxes_left-- > 0) {
            mbarrier_wait(outbox.ready, outbox.phase);
            output.y_contiguous ? exchange_first_box<true>() : exchange_first_box<false>();
            fence_proxy_async();
            mbarrier_arrive(outbox.written);
            outbox.phase ^= 1;
        }
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            const uint32_t first = words[i];
#pragma unroll
            for (int box = 0; box < HELD_BOXES; box++)
                words[box * WORDS + i] = box + 1 < HELD_BOXES ? words[(box + 1) * WORDS + i] : first;
        }
    }

    DEVICE void flush()
    {
#pragma unroll 1
        while (boxes_left > 0)
            pass_box();
    }

    /* Element `i` of this thread's C. It is valid once all boxes have been exchanged. */
    DEVICE float c(int i) const
    {
        return value_in_pairs<Math::narrow>(words, i);
    }

    /* Takes over a tile. The last one must have left. */
    DEVICE void take(const Accumulators &acc)
    {
        if (is_32_bit()) {
            take_words<HELD_BOXES>(acc);
            flush();
            take_words<0>(acc);
        } else {
            take_pairs(acc);
        }
    }

    /* After a partial, which is not held. Unless told that these registers were free, ptxas spills. */
    DEVICE void take_nothing()
    {
        leave_undefined(words);
    }

    DEVICE void take_pairs(const Accumulators &acc)
    {
        if constexpr (Math::narrow != GEMMUX_F32) {
#pragma unroll
            for (int i = 0; i < MAX_WIDTH / 4; i++)
                words[i] = cvt_pair<Math::narrow>(__uint_as_float(acc[2 * i]), __uint_as_float(acc[2 * i + 1]));
            boxes_left = output.boxes;
        }
    }
};

} // namespace hopper::lean::paced
