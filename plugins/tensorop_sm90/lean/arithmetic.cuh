/* What is fixed when a lean kernel is compiled, and the way from a width to its main loop. */
#pragma once

#include "plugins/common/hopper/device/consumer.cuh"
#include "plugins/tensorop_sm90/lean/kernels.cuh"

namespace hopper::lean
{

/* NARROW is the 16-bit type that D may have beside f32, or else f32. */
template <class Instruction, int SIZE, gemmux_type NARROW, bool X_MN = false, bool Y_MN = false, bool PROMOTES = false>
struct Arithmetic {
    using Type = Instruction;
    static constexpr bool is_integer = std::is_same_v<Type, I8>;
    static constexpr int step = STEP_BYTES / SIZE, width_step = lean::width_step(Y_MN, PROMOTES, is_integer);
    static constexpr gemmux_type narrow = NARROW;
    static constexpr bool x_mn_major = X_MN, y_mn_major = Y_MN, promotes = PROMOTES;

    /* An MN-major Y lies in whole boxes, whatever its width. */
    template <int N>
    static DEVICE uint32_t issue(StageReader &reader, Stretch stretch, uint32_t unreleased, uint32_t *acc)
    {
        return reader.issue_products<Type, N, X_MN, Y_MN, MAX_WIDTH>(stretch, unreleased, acc);
    }
};

/* Calls `use` with `width`, which lies from LEAST to MAX_WIDTH, as a std::integral_constant. */
template <class Math, int LEAST, class Use>
DEVICE void with_width(int width, Use use)
{
    constexpr int STEP = Math::width_step, FIRST = ceil_div(LEAST, STEP);
    with_constant<MAX_WIDTH / STEP - FIRST + 1, FIRST>(
        width / STEP, [&](auto index) { use(std::integral_constant<int, decltype(index)::value * STEP>()); });
}

} // namespace hopper::lean
