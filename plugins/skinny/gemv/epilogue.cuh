/* Turns sums into D, an element at a time. */
#pragma once

#include "plugins/common/numeric/convert.h"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/skinny/gemv/params.cuh"

namespace skinny::gemv
{

/* An element of D, and all that it takes but its sum, so that it can be made ready while that is on its way. */
class Element
{
    char *d;
    float factor, addend = -0.0F; /* which leaves even a zero's sign as it is */

    static DEVICE uint32_t load(bool wanted, gemmux_type type, const char *array, uint32_t index)
    {
        const bool wide = type == GEMMUX_F32;
        return ld_global_or<uint16_t>(wanted & !wide, array + 2 * index, 0) |
               ld_global_or<uint32_t>(wanted & wide, array + 4 * index, 0);
    }

    static DEVICE float widen(gemmux_type type, uint32_t bits)
    {
        return type == GEMMUX_F16 ? gemmux_f16_to_f32(bits) : __uint_as_float(type == GEMMUX_BF16 ? bits << 16 : bits);
    }

    /* The loads have no branches between them, so that they share one trip to memory. */
    DEVICE void load_terms(const Output &output, uint32_t x, uint32_t y)
    {
        const auto index = [&](const Vector &vector) { return x * vector.x_step + y * vector.y_step; };
        const auto load_scale = [&](const Vector &vector) {
            return __uint_as_float(
                ld_global_or<uint32_t>(vector.first, vector.first + 4 * index(vector), __float_as_uint(1)));
        };
        const float scale_a = load_scale(output.scale_a), scale_b = load_scale(output.scale_b);
        const uint32_t bias = load(output.bias.first, output.bias_type, output.bias.first, index(output.bias));
        const uint32_t c = load(output.reads_d, output.type, d, 0);
        factor *= scale_a * scale_b;
        addend = fmaf(output.beta, widen(output.type, c), widen(output.bias_type, bias));
    }

  public:
    Element() = default;

    DEVICE Element(const Output &output, uint32_t x, uint32_t y) : factor(output.alpha)
    {
        const int64_t index =
            blockIdx.z * output.batch_stride + uint64_t(x) * output.x_stride + uint64_t(y) * output.y_stride;
        d = output.d + index * (output.type == GEMMUX_F32 ? 4 : 2);
        if (output.has_terms)
            load_terms(output, x, y);
    }

    DEVICE void finish(const Output &output, float sum) const
    {
        const float value = fmaf(factor, sum, addend);
        const uint16_t narrow = output.type == GEMMUX_F16 ? gemmux_f32_to_f16(value) : gemmux_f32_to_bf16(value);
        if (output.type == GEMMUX_F32)
            *in_global(reinterpret_cast<float *>(d)) = value;
        else
            *in_global(reinterpret_cast<uint16_t *>(d)) = narrow;
    }
};

} // namespace skinny::gemv
