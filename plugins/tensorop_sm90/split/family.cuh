/* The split family of the Hopper kernel. A stage holds one step's three pieces of X and of Y, and serves six of their
 * nine products. The other three together are below 2^-24 of the whole.
 *
 *                Y: high  middle  low
 *     X: high        6      5      2         The tensor core truncates whenever it adds. So it starts each step from
 *        middle      4      3                zero, takes the products in this order, the small ones first, and leaves
 *        low         1                       the long sum over the steps to additions that round. */
#pragma once

#include "plugins/common/hopper/device/kernel.cuh"
#include "plugins/common/simt/number.cuh"
#include "plugins/tensorop_sm90/split/pieces.cuh"
#include "plugins/tensorop_sm90/split/range_check.cuh"

namespace split
{

using hopper::SUBTILE_VALUES;

/* For kernels that have m along y, where a thread's accumulators are real and imaginary parts in turn. */
class ComplexEpilogue
{
    using Number = Complex<float>;
    using Numbers = Run<Number, SUBTILE_VALUES / 2>;

    const hopper::Params &params;
    Number alpha, beta;

    static DEVICE Number scalar(const float (&on_host)[2], const void *on_device)
    {
        return on_device ? load_number<Number>(on_device) : Number{ on_host[0], on_host[1] };
    }

    template <class Word>
    static DEVICE Numbers paired(const Word (&words)[SUBTILE_VALUES])
    {
        Numbers numbers;
        memcpy(&numbers, words, sizeof numbers);
        return numbers;
    }

  public:
    static DEVICE void prefetch(const hopper::Params &, const hopper::SubtileCoord &)
    {
    }

    DEVICE ComplexEpilogue(const hopper::Params &params, const hopper::SubtileCoord &)
        : params(params), alpha(scalar(params.terms.alpha, params.terms.device_alpha)),
          beta(scalar(params.terms.beta, params.terms.device_beta))
    {
    }

    DEVICE void general(const uint32_t (&acc)[1][SUBTILE_VALUES], const hopper::SubtileCoord &place,
                        const hopper::SmemWriter &writer, float (&values)[1][SUBTILE_VALUES]) const
    {
        Numbers results = {};
        add_multiple(results, alpha, paired(acc[0]));
        if (params.output.stages_c || !equals(beta, 0)) {
            float c[SUBTILE_VALUES];
            if (params.output.stages_c)
                writer.read_c(c);
            else
                gather(params.terms.c, params.output, place, c);
            add_multiple(results, beta, paired(c));
        }
        memcpy(values[0], &results, sizeof results);
    }
};

template <class Epilogue_>
struct Family {
    using Epilogue = Epilogue_;
    static constexpr int UNROLLED_FORMS = 0; /* beside so long a main loop they would gain nothing */

    template <class Tile>
    static DEVICE void multiply(const hopper::Params &, hopper::Consumer<Tile> &consumer, int steps,
                                typename Tile::Accumulators &acc)
    {
        using namespace hopper;
        constexpr int N = Tile::columns;
#pragma unroll
        for (uint32_t &sum : acc[0])
            sum = 0;
        uint32_t step[N / 2];
        consumer.one_by_one(steps, [&](uint32_t x_stage, uint32_t y_stage, auto release) {
            const Descriptor<Tile::rows, false> x(x_stage);
            const Descriptor<N, false> y(y_stage);
            const auto add = [&](Piece of_x, Piece of_y) {
#pragma unroll
                for (int slice = 0; slice < STEP_SLICES; slice++)
                    wgmma<Bf16, N>(step, x.at(slice, of_x * Tile::rows), y.at(slice, of_y * N),
                                   of_x != LOW || slice > 0);
            };
            wgmma_fence();
            add(LOW, HIGH), add(HIGH, LOW), add(MIDDLE, MIDDLE);
            add(MIDDLE, HIGH), add(HIGH, MIDDLE);
            add(HIGH, HIGH);
            wgmma_commit();
            wgmma_wait<0>();
            fence_registers<N / 2>(step);
            release();
#pragma unroll
            for (int i = 0; i < N / 2; i++)
                acc[0][i] = __float_as_uint(__uint_as_float(acc[0][i]) + __uint_as_float(step[i]));
        });
    }
};

template <class Epilogue, class Tile>
__global__ void __launch_bounds__(Tile::shape().bounding_threads(), 1)
    gemm_if_in_range(const __grid_constant__ hopper::Params params, const RangeCheck *range)
{
    pdl_wait();
    if (range->passes_check())
        hopper::run_block<Family<Epilogue>, Tile>(params, hopper::BandScheduler{ params.schedule });
}

} // namespace split
