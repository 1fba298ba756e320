/* The main loops of f16 and bf16, which wgmma reads from the stages as they are. */
#pragma once

#include "plugins/layer_sm90/device/producer.cuh"

namespace layer
{

template <gemmux_type TYPE>
using Instruction = std::conditional_t<TYPE == GEMMUX_F16, hopper::F16, hopper::Bf16>;

struct Unscaled {
    template <class Use>
    static DEVICE void with_scales(const Params &, const Tile &, Use use)
    {
        use(NoScales());
    }
};

/* Calls `use` with the narrowest width that holds so many tokens, as a std::integral_constant. */
template <int MOST, class Use>
DEVICE void with_width(int tokens, Use use)
{
    const int index = tokens <= LEAST_WIDTH ? 0 : ceil_div(tokens, WIDTH_STEP);
    with_constant<MOST / WIDTH_STEP + 1>(index, [&](auto known) {
        constexpr int STEPS = decltype(known)::value, WIDTH = STEPS == 0 ? LEAST_WIDTH : STEPS * WIDTH_STEP;
        use(std::integral_constant<int, WIDTH>());
    });
}

/* A consumer warp's end of the ring. */
struct Reader : hopper::StageReader {
    bool follows_copies; /* threads fill some stages, and wgmma reads by the async proxy */

    DEVICE void order_copies() const
    {
        if (follows_copies)
            fence_proxy_async();
    }
};

/* What else a slice of X is multiplied by. */
struct NothingElse {
    DEVICE void operator()(uint64_t, bool) const
    {
    }
};

template <class Type, int N, bool X_MN, bool Y_MN, class Also = NothingElse>
DEVICE void multiply_stages(Reader &reader, int steps, uint32_t *acc, Also also = {})
{
    /* In a tile no longer than the ring, the first group could get a whole tile ahead, and signal the second twice. */
    reader.staggered_steps = N > 64 && steps > reader.ring.slots ? min(reader.ring.slots - 1, 4) : 0;
    reader.overlapped(steps, [&](uint32_t x_stage, uint32_t y_stage, bool adds) {
        const hopper::Descriptor<GROUP_ROWS, X_MN> x(x_stage);
        const hopper::Descriptor<N, Y_MN> y(y_stage);
        reader.order_copies();
        hopper::wgmma_fence(); /* again, after that branch */
#pragma unroll
        for (int slice = 0; slice < hopper::STEP_SLICES; slice++) {
            hopper::wgmma<Type, N, X_MN, Y_MN>(acc, x.at(slice), y.at(slice), adds || slice > 0);
            also(x.at(slice), adds || slice > 0);
        }
    });
}

/* Forward, or with MN-major weights the input gradient. */
template <gemmux_type TYPE, bool A_MN_MAJOR>
struct Plain : Unscaled {
    static constexpr Form form = plain_form(A_MN_MAJOR);
    static constexpr bool splits_groups_along_k = false;
    static constexpr gemmux_type usual_type = TYPE; /* of D */

    static DEVICE void multiply(const Params &, Reader &reader, const Header &tile, uint32_t *acc)
    {
        with_width<form.max_width>(tile.n_count, [&](auto width) {
            multiply_stages<Instruction<TYPE>, decltype(width)::value, A_MN_MAJOR, false>(reader, tile.steps, acc);
        });
    }
};

/* The weight gradient, in which the tokens run along k. */
template <gemmux_type TYPE>
struct Gradient : Unscaled {
    static constexpr Form form = GRADIENT_FORM;
    static constexpr bool splits_groups_along_k = true;
    static constexpr gemmux_type usual_type = TYPE; /* of D */

    template <class Also = NothingElse>
    static DEVICE void multiply(const Params &params, Reader &reader, const Header &tile, uint32_t *acc, Also also = {})
    {
        const int width = swapped_width(params, tile.m, tile.n + tile.n_count);
        if (width > 3 * MAX_WIDTH / 4)
            multiply_stages<Instruction<TYPE>, MAX_WIDTH, true, true>(reader, tile.steps, acc, also);
        else if (width > MAX_WIDTH / 2)
            multiply_stages<Instruction<TYPE>, 3 * MAX_WIDTH / 4, true, true>(reader, tile.steps, acc, also);
        else
            multiply_stages<Instruction<TYPE>, MAX_WIDTH / 2, true, true>(reader, tile.steps, acc, also);
    }
};

} // namespace layer
