/* The planar family. A stage holds both planes of X and of Y, and serves four products into two sets of accumulators.
 * With sx and sy -1 for a conjugated operand and else 1, and s = sx sy:
 *
 *     real = Xr Yr - s Xi Yi          imag = sy (Xr Yi + s Xi Yr)
 *
 * wgmma negates for free, so two loops cover all conjugations, and sy is left to the epilogue. */
#pragma once

#include "plugins/common/epilogue/planar.h"
#include "plugins/common/hopper/device/kernel.cuh"

namespace hopper
{

/* The bits of Params::loop. */
enum { X_MN_MAJOR = 1, Y_MN_MAJOR = 2, ONE_CONJUGATE = 4, IN_BF16 = 8, PLANAR_LOOPS = 16 };

class PlanarEpilogue
{
    const Terms &terms;
    const Output &output;
    gemmux_c32 alpha, beta;
    bool has_product = true;

  public:
    static DEVICE void prefetch(const Params &, const SubtileCoord &)
    {
    }

    DEVICE PlanarEpilogue(const Params &params, const SubtileCoord &)
        : terms(params.terms),
          output(params.output), alpha{ terms.alpha[0], terms.alpha[1] }, beta{ terms.beta[0], terms.beta[1] }
    {
        if (terms.device_alpha) {
            alpha = *static_cast<const gemmux_c32 *>(terms.device_alpha);
            beta = *static_cast<const gemmux_c32 *>(terms.device_beta);
            has_product = alpha.real != 0 || alpha.imag != 0;
        }
    }

    /* Alpha is real, so the planes do not mix. */
    template <Form FORM>
    DEVICE void fast(const uint32_t *acc, int plane, SmemWriter &writer) const
    {
        float values[SUBTILE_VALUES];
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++)
            values[i] = __uint_as_float(acc[i]) * (plane == 0 ? alpha.real : alpha.real * terms.imag_sign);
        if constexpr (FORM == PLAIN_WORDS) {
            writer.write_words(values);
        } else {
            Pairs pairs;
            round_subtile<FORM == PLAIN_F16 ? GEMMUX_F16 : GEMMUX_BF16>(values, pairs);
            writer.write_pairs(pairs);
        }
    }

    /* The writer rounds the results, so all is f32 here. */
    DEVICE void general(const uint32_t (&acc)[2][SUBTILE_VALUES], const SubtileCoord &place, const SmemWriter &,
                        float (&values)[2][SUBTILE_VALUES]) const
    {
        float real[SUBTILE_VALUES], imag[SUBTILE_VALUES];
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++) {
            real[i] = has_product ? __uint_as_float(acc[0][i]) : 0;
            imag[i] = has_product ? __uint_as_float(acc[1][i]) * terms.imag_sign : 0;
        }
        if (beta.real == 0 && beta.imag == 0)
            return gemmux_planar_epilogue(GEMMUX_F32, GEMMUX_F32, SUBTILE_VALUES, alpha, real, imag, { 0, 0 }, nullptr,
                                          nullptr, values[0], values[1]);
        float c[2][SUBTILE_VALUES];
        gather(terms.c, output, place, c[0], 0);
        gather(terms.c, output, place, c[1], 1);
        gemmux_planar_epilogue(GEMMUX_F32, GEMMUX_F32, SUBTILE_VALUES, alpha, real, imag, beta, c[0], c[1], values[0],
                               values[1]);
    }
};

struct Planar {
    using Epilogue = PlanarEpilogue;
    static constexpr int UNROLLED_FORMS = PLAIN_WORDS + 1;

    template <int LOOP, class Tile>
    static DEVICE void accumulate(Consumer<Tile> &consumer, int steps, typename Tile::Accumulators &acc)
    {
        using Type = std::conditional_t<(LOOP & IN_BF16) != 0, Bf16, F16>;
        constexpr bool X_MN = LOOP & X_MN_MAJOR, Y_MN = LOOP & Y_MN_MAJOR, S_IS_NEGATIVE = LOOP & ONE_CONJUGATE;
        constexpr int N = Tile::columns;
        uint32_t *real = acc[0], *imag = acc[1];
        consumer.overlapped(steps, [&](uint32_t x_stage, uint32_t y_stage, bool adds) {
            const Descriptor<Tile::rows, X_MN> x(x_stage);
            const Descriptor<N, Y_MN> y(y_stage);
#pragma unroll
            for (int slice = 0; slice < STEP_SLICES; slice++) {
                const uint64_t xr = x.at(slice), xi = x.at(slice, Tile::rows), yr = y.at(slice), yi = y.at(slice, N);
                wgmma<Type, N, X_MN, Y_MN>(real, xr, yr, adds || slice > 0);
                wgmma<Type, N, X_MN, Y_MN>(imag, xr, yi, adds || slice > 0);
                wgmma<Type, N, X_MN, Y_MN, !S_IS_NEGATIVE>(real, xi, yi, true);
                wgmma<Type, N, X_MN, Y_MN, S_IS_NEGATIVE>(imag, xi, yr, true);
            }
        });
    }

    template <class Tile>
    static DEVICE void multiply(const Params &params, Consumer<Tile> &consumer, int steps,
                                typename Tile::Accumulators &acc)
    {
        with_constant<PLANAR_LOOPS>(params.loop,
                                    [&](auto loop) { accumulate<decltype(loop)::value>(consumer, steps, acc); });
    }
};

} // namespace hopper
