/* The main loop: how a consumer warp takes stages from the ring and multiplies them. */
#pragma once

#include "plugins/common/hopper/device/ring.cuh"
#include "plugins/common/ptx/cluster.cuh"
#include "plugins/common/ptx/fences.cuh"
#include "plugins/common/ptx/warp.cuh"
#include "plugins/common/ptx/wgmma.cuh"

#include <type_traits>

namespace hopper
{

/* Calls `use` with `index`, which is below COUNT, as a std::integral_constant. */
template <int COUNT, int FIRST = 0, class Use>
DEVICE void with_constant(int index, Use use)
{
    if constexpr (COUNT == 1)
        use(std::integral_constant<int, FIRST>());
    else if (index < FIRST + COUNT / 2)
        with_constant<COUNT / 2, FIRST>(index, use);
    else
        with_constant<COUNT - COUNT / 2, FIRST + COUNT / 2>(index, use);
}

/* Accumulators past a tile's width may hold anything. */
template <int COUNT>
DEVICE void leave_undefined(uint32_t (&acc)[COUNT])
{
#pragma unroll
    for (uint32_t &value : acc)
        asm volatile("" : "=r"(value));
}

/* How wgmma finds an operand of ROWS rows in a stage. */
template <int ROWS, bool MN_MAJOR>
struct Descriptor {
    static constexpr int SPAN = MN_MAJOR ? mn_major_span(ROWS) : STEP_BYTES;
    static constexpr int SLICE_BYTES = MN_MAJOR ? 16 * SPAN : 32;

    uint32_t start; /* in units of 16 bytes, as are all its fields */

    /* In a cluster, the high bits of an address name the block. */
    DEVICE explicit Descriptor(uint32_t address) : start(address / 16 & 0x3fff)
    {
    }

    /* Slice `slice` of k, from row `row` on. */
    DEVICE uint64_t at(int slice, int row = 0) const
    {
        constexpr uint32_t next_box = MN_MAJOR ? SPAN * MN_MAJOR_DEPTH / 16 : 0, next_8_rows = 8 * SPAN / 16;
        constexpr uint32_t swizzle = SPAN == 128 ? 1 : SPAN == 64 ? 2 : 3;
        const uint32_t low = start + (row * STEP_BYTES + slice * SLICE_BYTES) / 16 + (next_box << 16);
        return uint64_t(swizzle << 30 | next_8_rows) << 32 | low;
    }
};

/* The blocks that multicast their loads to each other, and so must all release a stage. Their ranks are consecutive. */
class Sharers
{
    uint32_t to_peer; /* lane l signals the l-th of them: the offset from a barrier here to the one there */
    bool signals;

  public:
    DEVICE Sharers(uint32_t any_barrier, int first_rank, int count)
    {
        const int lane = threadIdx.x % 32;
        signals = lane < count;
        to_peer = mapa(any_barrier, first_rank + (signals ? lane : 0)) - any_barrier;
    }

    /* Where this lane is to arrive, or 0. */
    DEVICE uint32_t target(uint32_t barrier) const
    {
        return signals ? barrier + to_peer : 0;
    }

    DEVICE void arrive(uint32_t barrier) const
    {
        mbarrier_arrive_if(signals, barrier + to_peer);
    }

    /* One at a time: an arrival for the next lap may overtake these on their way to a block, and a count beyond what
     * the barrier still awaits is a fault. */
    DEVICE void arrive(uint32_t barrier, int count) const
    {
#pragma unroll 1
        for (; count > 0; count--)
            arrive(barrier);
    }
};

/* The steps from `first` up to `end`, of a tile that has `steps`. There is at least one. */
struct Stretch {
    int first, end, steps;

    static DEVICE Stretch whole(int steps)
    {
        return { 0, steps, steps };
    }
};

/* Calls `multiply` on a tile's steps, stretch by stretch, and STOPS times in between `stop(index)`, while a step is
 * still in flight. The stops are spread evenly, and the two groups take turns at them. */
template <int STOPS, class Multiply, class Stop>
DEVICE void in_stretches(int steps, int group, Multiply multiply, Stop stop)
{
    Stretch stretch{ 0, 0, steps };
#pragma unroll 1
    for (uint32_t index = 0;; index++, stretch.first = stretch.end) {
        stretch.end = index == STOPS ? steps : 1 + (2 * index + group) * steps / (2 * STOPS);
        if (stretch.end > stretch.first)
            multiply(stretch);
        if (index == STOPS)
            return;
        stop(int(index));
    }
}

/* A consumer warp's end of the ring. */
struct StageReader {
    Ring ring;
    Sharers sharers;
    int group, groups;
    int x_bytes; /* of a stage, which Y follows */
    int staggered_steps;

    DEVICE uint32_t x() const
    {
        return ring.slot() + group * GROUP_ROWS * STEP_BYTES;
    }
    DEVICE uint32_t y() const
    {
        return ring.slot() + x_bytes;
    }

    /* Runs `multiply(x, y, adds)`, which issues wgmma instructions, on each of the next `steps` stages. One step's
     * instructions stay in flight behind the next one's.
     *
     * Ping-pong: the groups take a tile's last `staggered_steps` one after another, each at the tensor cores' whole
     * speed, so that one's epilogue runs beside another's products. */
    template <class Multiply>
    DEVICE void overlapped(int steps, Multiply multiply)
    {
        drain(issue(Stretch::whole(steps), 0, multiply));
    }

    /* The first half of that, which leaves the last step in flight. It takes and returns the barrier on which this lane
     * has yet to release a stage, or 0. */
    template <class Multiply>
    DEVICE uint32_t issue(Stretch stretch, uint32_t previous, Multiply multiply)
    {
        const int yields_at = group > 0 && staggered_steps > 0 ? stretch.steps - staggered_steps : -1;
        __builtin_assume(stretch.end > stretch.first);
#pragma unroll 1
        for (int step = stretch.first; step < stretch.end;) {
            mbarrier_wait(ring.full(), ring.phase);
            wgmma_fence();
            multiply(x(), y(), step > 0);
            wgmma_commit();
            wgmma_wait<1>();
            mbarrier_arrive_if(previous, previous);
            previous = sharers.target(ring.empty());
            ring.advance();
            if (++step == yields_at) {
                wgmma_wait<0>();
                mbarrier_arrive_if(previous, previous);
                previous = 0;
                bar_sync(group, 2 * GROUP_THREADS);
            }
        }
        bar_arrive_if(stretch.end == stretch.steps && staggered_steps > 0 && group + 1 < groups, group + 1,
                      2 * GROUP_THREADS);
        return previous;
    }

    static DEVICE void drain(uint32_t unreleased)
    {
        wgmma_wait<0>();
        mbarrier_arrive_if(unreleased, unreleased);
    }

    /* Likewise for a `multiply(x, y, release)` that waits for its own instructions, and then calls `release`. */
    template <class Multiply>
    DEVICE void one_by_one(int steps, Multiply multiply)
    {
        __builtin_assume(steps > 0);
#pragma unroll 1
        for (int step = 0; step < steps; step++, ring.advance()) {
            mbarrier_wait(ring.full(), ring.phase);
            multiply(x(), y(), [&] { sharers.arrive(ring.empty()); });
        }
    }

    /* acc = X Y over the next `steps` stages, for a tile of N columns. */
    template <class Type, int N, bool X_MN, bool Y_MN>
    DEVICE void accumulate(int steps, uint32_t *acc)
    {
        drain(issue_products<Type, N, X_MN, Y_MN>(Stretch::whole(steps), 0, acc));
    }

    /* Y lies in its stage as a tile of Y_ROWS would. */
    template <class Type, int N, bool X_MN, bool Y_MN, int Y_ROWS = N>
    DEVICE uint32_t issue_products(Stretch stretch, uint32_t unreleased, uint32_t *acc)
    {
        return issue(stretch, unreleased, [&](uint32_t x_stage, uint32_t y_stage, bool adds) {
            const Descriptor<GROUP_ROWS, X_MN> x(x_stage);
            const Descriptor<Y_ROWS, Y_MN> y(y_stage);
#pragma unroll
            for (int slice = 0; slice < STEP_SLICES; slice++)
                wgmma<Type, N, X_MN, Y_MN>(acc, x.at(slice), y.at(slice), adds || slice > 0);
        });
    }

    /* The same for FP8, of whose sums the tensor core keeps only 13 fraction bits: they are promoted to f32 after every
     * step. One group's additions hide behind the other's wgmma. The last SECOND columns go by themselves, to save
     * registers. */
    template <class Type, int N, int SECOND>
    DEVICE void accumulate_promoted(int steps, uint32_t *acc)
    {
        constexpr int FIRST = N - SECOND;
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            acc[i] = 0;
        uint32_t step[FIRST / 2];
        one_by_one(steps, [&](uint32_t x, uint32_t y, auto release) {
            if constexpr (SECOND > 0)
                promote<Type, SECOND>(x, y + FIRST * STEP_BYTES, step, acc + FIRST / 2, [] {});
            promote<Type, FIRST>(x, y, step, acc, release);
        });
    }

  private:
    /* Multiplies one step of N columns into `step`, and adds that to `acc` in f32. */
    template <class Type, int N, class Done>
    static DEVICE void promote(uint32_t x_rows, uint32_t y_rows, uint32_t *step, uint32_t *acc, Done done_reading)
    {
        const Descriptor<GROUP_ROWS, false> x(x_rows);
        const Descriptor<N, false> y(y_rows);
        wgmma_fence();
#pragma unroll
        for (int slice = 0; slice < STEP_SLICES; slice++)
            wgmma<Type, N>(step, x.at(slice), y.at(slice), slice > 0);
        wgmma_commit();
        wgmma_wait<0>();
        fence_registers<N / 2>(step);
        done_reading();
#pragma unroll
        for (int i = 0; i < N / 2; i++)
            acc[i] = __float_as_uint(__uint_as_float(acc[i]) + __uint_as_float(step[i]));
        fence_registers<N / 2>(acc); /* so that the next piece can reuse the registers of `step` */
    }
};

} // namespace hopper
