/* The real family's epilogue, for one group's rows. All that is the same along y folds into one scale and one addend
 * for each of a thread's two rows. A sum meets `alpha * (scale_a * scale_b)` whichever way those run. */
#pragma once

#include "plugins/common/epilogue/activation.h"
#include "plugins/common/hopper/device/smem_writer.cuh"
#include "plugins/common/ptx/math.cuh"

namespace hopper
{

class RealEpilogue
{
    const Terms &terms;
    const Output &output;
    float alpha, beta;
    float scale[2] = { 1, 1 };
    float addend[2] = { -0.0F, -0.0F }; /* which changes nothing, not even a zero's sign */

    static DEVICE int row_of(int i)
    {
        return i / 2 % 2;
    }

    template <gemmux_activation ACTIVATION>
    static DEVICE void activate(float (&values)[SUBTILE_VALUES])
    {
#pragma unroll
        for (float &value : values)
            value = gemmux_activate(ACTIVATION, value);
    }

    /* The curve of curve.cuh, in two instructions fewer: this one needs neither its limit nor its last coefficient. */
    static DEVICE float gelu_for_16_bits(float x)
    {
        const float tanh = tanh_approx(x * fmaf(x * x, float(GEMMUX_GELU_CUBIC), float(GEMMUX_GELU_LINEAR)));
        return fmaxf(x, -FLT_MAX) * fmaf(tanh, 0.5F, 0.5F);
    }

    /* ReLU or nothing, without a branch: the floor is a pair of zeros or of -infinities. */
    template <bool F16>
    DEVICE void apply_any_relu(Pairs &pairs) const
    {
        const uint32_t floor = terms.activation == GEMMUX_RELU ? 0 : F16 ? 0xfc00fc00 : 0xff80ff80;
#pragma unroll
        for (uint32_t &pair : pairs) {
            if constexpr (F16)
                asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(floor));
            else
                asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(pair) : "r"(floor));
        }
    }

    DEVICE float apply_rows(float sum, int i, float y_scale = 1) const
    {
        return fmaf(sum, alpha * (scale[row_of(i)] * y_scale), addend[row_of(i)]);
    }

    /* All terms but the activation and a staged C. */
    DEVICE void apply_all(const uint32_t (&acc)[SUBTILE_VALUES], const SubtileCoord &place,
                          float (&values)[SUBTILE_VALUES]) const
    {
        if (terms.integer_acc) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = float(int32_t(acc[i]));
        } else {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = __uint_as_float(acc[i]);
        }
        if (alpha == 0 && terms.device_alpha) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = addend[row_of(i)] + 0.0F;
        } else if (terms.y_scale.planes[0]) {
            float y_scale[SUBTILE_VALUES];
            gather(terms.y_scale, output, place, y_scale);
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = apply_rows(values[i], i, y_scale[i]);
        } else {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = apply_rows(values[i], i);
        }

        /* A loop, so that the code of `gather` stands once for both. */
#pragma unroll 1
        for (int is_c = !terms.y_bias.planes[0]; is_c < (beta != 0 && !output.stages_c ? 2 : 1); is_c++) {
            float term[SUBTILE_VALUES];
            gather(is_c ? terms.c : terms.y_bias, output, place, term);
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = fmaf(is_c ? beta : 1, term[i], values[i]);
        }
    }

    /* An i32 result is worked out in f64, which holds it exactly. */
    DEVICE void finish_integers(const uint32_t (&acc)[SUBTILE_VALUES], const SubtileCoord &place,
                                float (&bits)[SUBTILE_VALUES]) const
    {
        const double alpha = terms.device_alpha ? *static_cast<const int32_t *>(terms.device_alpha) : terms.exact_alpha;
        const double beta = terms.device_beta ? *static_cast<const int32_t *>(terms.device_beta) : terms.exact_beta;
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++)
            bits[i] = __uint_as_float(acc[i]);
        if (alpha == 1 && beta == 0)
            return;
        float c[SUBTILE_VALUES] = {};
        if (beta != 0)
            gather(terms.c, output, place, c);
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++)
            bits[i] = __int_as_float(gemmux_f64_to_i32(alpha * int32_t(acc[i]) + beta * __float_as_int(c[i])));
    }

  public:
    static DEVICE void prefetch(const Params &params, const SubtileCoord &place)
    {
        const Terms &terms = params.terms;
        const int x = min(place.x + int(thread_in_group()) % GROUP_ROWS, params.output.extent_x - 1);
        const auto fetch = [&](const Strided &vector) {
            if (vector.planes[0])
                prefetch_l1(static_cast<const char *>(vector.planes[0]) +
                            (batch_offset(vector, place.batch) + x * vector.x_stride) *
                                (is_16_bit(vector.type) ? 2 : 4));
        };
        fetch(terms.x_bias);
        fetch(terms.x_scales[0]);
        fetch(terms.x_scales[1]);
    }

    DEVICE RealEpilogue(const Params &params, const SubtileCoord &place)
        : terms(params.terms), output(params.output), alpha(terms.alpha[0]), beta(terms.beta[0])
    {
        if (!terms.reads_memory)
            return;
        if (terms.device_alpha) {
            alpha = *static_cast<const float *>(terms.device_alpha);
            beta = *static_cast<const float *>(terms.device_beta);
        }
#pragma unroll
        for (const Strided &vector : terms.x_scales) {
            if (vector.planes[0]) {
                float own[2];
                gather(vector, output, place, own);
                scale[0] *= own[0], scale[1] *= own[1];
            }
        }
        if (terms.x_bias.planes[0])
            gather(terms.x_bias, output, place, addend);
    }

    template <Form FORM>
    DEVICE void fast(const uint32_t *acc, int /* plane */, SmemWriter &writer) const
    {
        constexpr bool GELU = FORM == GELU_BF16 || FORM == GELU_F16, F16 = FORM == PLAIN_F16 || FORM == GELU_F16;
        float values[SUBTILE_VALUES];
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++) {
            const float sum = __uint_as_float(acc[i]), value = apply_rows(sum, i);
            values[i] = GELU ? gelu_for_16_bits(value) : FORM == PLAIN_WORDS && terms.integer_acc ? sum : value;
        }
        if constexpr (FORM == PLAIN_WORDS) {
            writer.write_words(values);
        } else {
            Pairs pairs;
            round_subtile<F16 ? GEMMUX_F16 : GEMMUX_BF16>(values, pairs);
            if constexpr (!GELU)
                apply_any_relu<F16>(pairs);
            writer.write_pairs(pairs);
        }
    }

    DEVICE void general(const uint32_t (&planes)[1][SUBTILE_VALUES], const SubtileCoord &place,
                        const SmemWriter &writer, float (&results)[1][SUBTILE_VALUES]) const
    {
        const auto &acc = planes[0];
        auto &values = results[0];
        if (terms.by_rows) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = apply_rows(__uint_as_float(acc[i]), i);
        } else if (output.d.type == GEMMUX_I32) {
            return finish_integers(acc, place, values);
        } else {
            apply_all(acc, place, values);
        }
        if (output.stages_c) {
            float c[SUBTILE_VALUES];
            writer.read_c(c);
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = fmaf(beta, c[i], values[i]);
        }

        if (terms.activation == GEMMUX_NO_ACTIVATION)
            return;
        if (terms.activation == GEMMUX_GELU_TANH)
            activate<GEMMUX_GELU_TANH>(values);
        else if (terms.activation == GEMMUX_SILU)
            activate<GEMMUX_SILU>(values);
        else if (terms.activation == GEMMUX_RELU)
            activate<GEMMUX_RELU>(values);
        else
            activate<GEMMUX_GELU_ERF>(values);
    }
};

} // namespace hopper
