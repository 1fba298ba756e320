/* The real family: one kernel for each tile holds the main loops of all types and transpositions. The loops are
 * short, so sharing all that surrounds them keeps the plugin small and quick to build. */
#pragma once

#include "plugins/common/hopper/device/kernel.cuh"
#include "plugins/tensorop_sm90/epilogue.cuh"
#include "plugins/tensorop_sm90/family.cuh"

namespace hopper
{

struct Real {
    using Epilogue = RealEpilogue;
    static constexpr int UNROLLED_FORMS = GENERAL;

    template <class Type, bool X_MN = false, bool Y_MN = false, class Tile>
    static DEVICE void accumulate(Consumer<Tile> &consumer, int steps, typename Tile::Accumulators &acc)
    {
        consumer.overlapped(steps, [&](uint32_t x_stage, uint32_t y_stage, bool adds) {
            const Descriptor<Tile::rows, X_MN> x(x_stage);
            const Descriptor<Tile::columns, Y_MN> y(y_stage);
#pragma unroll
            for (int slice = 0; slice < STEP_SLICES; slice++)
                wgmma<Type, Tile::columns, X_MN, Y_MN>(acc[0], x.at(slice), y.at(slice), adds || slice > 0);
        });
    }

    /* wgmma reads TF32 from shared memory only along k, so an MN-major X goes through registers. It lies in boxes of
     * 32 rows, with a line of 128 bytes for each k. Odd lanes read their two values of k in the other order, which
     * spreads each load over all the banks. */
    template <class Tile>
    static DEVICE void accumulate_turning_x(Consumer<Tile> &consumer, int steps, typename Tile::Accumulators &acc)
    {
        const uint32_t thread = thread_in_group(), row = first_fragment_coord().x;
        const bool odd = thread % 2;
        const uint32_t own = gemmux_swizzled_offset(128, row / 32 * 32 + thread % 4 + 4 * odd, row % 32 * 4);
        bool adds = false;
        consumer.one_by_one(steps, [&](uint32_t x_stage, uint32_t y_stage, auto release) {
            const Descriptor<Tile::columns, false> y(y_stage);
            uint32_t x[STEP_SLICES][4];
#pragma unroll
            for (int slice = 0; slice < STEP_SLICES; slice++) {
#pragma unroll
                for (int half = 0; half < 2; half++) {
                    const auto read = [&](int k) {
                        return shared_at<uint32_t>(x_stage + (own ^ gemmux_swizzled_offset(128, k, 32 * half)) +
                                                   slice * 1024);
                    };
                    const uint32_t first = read(0), second = read(4);
                    x[slice][half] = odd ? second : first;
                    x[slice][half + 2] = odd ? first : second;
                }
            }
            fence_registers<4 * STEP_SLICES>(x[0]);
            wgmma_fence();
#pragma unroll
            for (int slice = 0; slice < STEP_SLICES; slice++)
                wgmma_tf32<Tile::columns>(acc[0], x[slice], y.at(slice), adds || slice > 0);
            wgmma_commit();
            wgmma_wait<0>();
            release();
            adds = true;
        });
    }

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

    /* The tensor core keeps only 13 fraction bits of an FP8 sum, so it is promoted to f32 after every 128 of k. One
     * group's additions hide behind the other's wgmma. The widest tile goes in two pieces, to save registers. */
    template <class Type, class Tile>
    static DEVICE void accumulate_promoted(Consumer<Tile> &consumer, int steps, typename Tile::Accumulators &acc)
    {
        if constexpr (can_promote(Tile::shape())) {
            constexpr int N = Tile::columns, SECOND = N == 256 ? 128 : 0, FIRST = N - SECOND;
#pragma unroll
            for (int i = 0; i < N / 2; i++)
                acc[0][i] = 0;
            uint32_t step[FIRST / 2];
            consumer.one_by_one(steps, [&](uint32_t x, uint32_t y, auto release) {
                if constexpr (SECOND > 0)
                    promote<Type, SECOND>(x, y + FIRST * STEP_BYTES, step, acc[0] + FIRST / 2, [] {});
                promote<Type, FIRST>(x, y, step, acc[0], release);
            });
        }
    }

    template <class Tile>
    static DEVICE void multiply(const Params &params, Consumer<Tile> &consumer, int steps,
                                typename Tile::Accumulators &acc)
    {
        with_constant<REAL_LOOPS>(params.loop, [&](auto loop) {
            constexpr int LOOP = decltype(loop)::value;
            constexpr bool X = LOOP & X_BIT, Y = LOOP & Y_BIT;
            if constexpr (LOOP == LOOP_I8)
                accumulate<I8>(consumer, steps, acc);
            else if constexpr (LOOP == LOOP_TF32 + X_BIT)
                accumulate_turning_x(consumer, steps, acc);
            else if constexpr (LOOP == LOOP_TF32)
                accumulate<Tf32>(consumer, steps, acc);
            else if constexpr (LOOP >= LOOP_FP8)
                accumulate_promoted<Fp8<X, Y>>(consumer, steps, acc);
            else if constexpr (LOOP >= LOOP_FP8_FAST)
                accumulate<Fp8<X, Y>>(consumer, steps, acc);
            else
                accumulate<std::conditional_t<LOOP >= LOOP_BF16, Bf16, F16>, X, Y>(consumer, steps, acc);
        });
    }
};

template <int GROUPS, int COLUMNS>
Compiled compiled()
{
    using Chosen = Tile<GROUPS, COLUMNS>;
    return { gemm<Real, Chosen>, Chosen::shape() };
}

} // namespace hopper
