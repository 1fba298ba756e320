/* The arithmetic of a layer's epilogue. Alpha, the scales and the bias become a term for each output and one for each
 * token. Where a pair of addresses stands, the second is the gate's. */
#pragma once

#include "plugins/common/epilogue/general.h"
#include "plugins/common/layer/tiles.cuh"
#include "plugins/common/numeric/factor.h"
#include "plugins/common/ptx/load_store.cuh"

namespace layer
{

constexpr uint64_t SHARED_FEATURES = GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) |
                                     GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_BETA | GEMMUX_FEATURE_SEPARATE_C |
                                     GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_RELU |
                                     GEMMUX_FEATURE_GELU_TANH | GEMMUX_FEATURE_GELU_ERF | GEMMUX_FEATURE_SILU |
                                     GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_GROUPED | GEMMUX_FEATURE_GATHER;

inline bool is_16_bit(gemmux_type type)
{
    return type == GEMMUX_F16 || type == GEMMUX_BF16;
}

inline bool is_float(gemmux_type type)
{
    return is_16_bit(type) || type == GEMMUX_F32;
}

/* The bits of an f32, f16 or bf16 if it is `wanted`. Nothing waits for them until they are used. */
DEVICE uint32_t load_bits(bool wanted, gemmux_type type, const char *from)
{
    const uint32_t narrow = ld_global_or<uint16_t>(wanted && type != GEMMUX_F32, from, 0);
    return ld_global_or<uint32_t>(wanted && type == GEMMUX_F32, from, narrow);
}

DEVICE float float_of(gemmux_type type, uint32_t bits)
{
    return type == GEMMUX_F16 ? gemmux_f16_to_f32(bits) : __uint_as_float(bits << (type == GEMMUX_BF16 ? 16 : 0));
}

DEVICE float min_or_nan(float x, float y)
{
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    return x;
}

DEVICE void store_float(gemmux_type type, char *to, float value)
{
    if (type == GEMMUX_F32)
        *reinterpret_cast<float *>(in_global(to)) = value;
    else
        *reinterpret_cast<uint16_t *>(in_global(to)) =
            type == GEMMUX_F16 ? gemmux_f32_to_f16(value) : gemmux_f32_to_bf16(value);
}

/* Without a gate, the second address repeats the first. */
inline void point(const char *(&pair)[2], const gemmux_problem &problem, const void *own, const void *gate)
{
    pair[0] = static_cast<const char *>(own);
    pair[1] = static_cast<const char *>(problem.gated ? gate : own);
}

/* A scale or a bias. Its strides count bytes. */
struct Vector {
    const char *data[2];
    int64_t group_stride, stride;
    gemmux_type type;

    static Vector of(gemmux_type type, int64_t group_stride, int64_t stride)
    {
        return { {}, group_stride * gemmux_type_size(type), stride * gemmux_type_size(type), type };
    }

    static Vector of(const gemmux_vector &vector)
    {
        return of(vector.type, vector.batch_stride[0], vector.axis != GEMMUX_PER_TENSOR);
    }

    DEVICE uint32_t fetch(int group, uint32_t index, bool of_gate) const
    {
        return load_bits(type != GEMMUX_NO_TYPE, type, data[of_gate] + group * group_stride + index * stride);
    }

    DEVICE float value(uint32_t bits, float if_absent) const
    {
        return type != GEMMUX_NO_TYPE ? float_of(type, bits) : if_absent;
    }
};

/* C or D. Its strides count bytes. */
struct Matrix {
    char *data;
    int64_t group_stride, token_stride;
    gemmux_type type;
    int size;

    static Matrix of(const gemmux_operand &operand)
    {
        const int size = gemmux_type_size(operand.type);
        return { nullptr, operand.batch_stride[0] * size, operand.col_stride * size, operand.type, size };
    }

    DEVICE char *at(int group, int output, int token) const
    {
        return in_global(data) + group * group_stride + token * token_stride + output * size;
    }
};

struct Term {
    float scale = 1, addend = -0.0F; /* which changes nothing, not even a zero's sign */
};

template <int COUNT>
DEVICE void activate(gemmux_activation activation, float *values)
{
    const auto apply = [&](gemmux_activation known) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = gemmux_activate(known, values[i]);
    };
    if (activation == GEMMUX_NO_ACTIVATION)
        return;
    if (activation == GEMMUX_SILU)
        apply(GEMMUX_SILU);
    else if (activation == GEMMUX_GELU_TANH)
        apply(GEMMUX_GELU_TANH);
    else if (activation == GEMMUX_RELU)
        apply(GEMMUX_RELU);
    else
        apply(GEMMUX_GELU_ERF);
}

struct Epilogue {
    Matrix d;
    float alpha, beta;
    gemmux_activation activation;
    bool is_gated, reads_c, has_vectors;
    bool is_bare;            /* it has none of those, and no activation or aux */
    bool has_gate_constants; /* those that follow, as gpt-oss has */
    float slope, inverse_slope, limit, offset;
    Matrix c;
    Vector scale_a, row_scales, output_bias, scale_b, token_bias;

    /* With `takes_row_scales`, A's block scales have an entry for each row, and the main loop leaves them out. */
    static Epilogue of(const gemmux_problem &problem, bool takes_row_scales)
    {
        const gemmux_tensor &blocks = problem.block_scale_a;
        Epilogue made{};
        made.d = Matrix::of(problem.d);
        made.c = Matrix::of(*gemmux_problem_c(&problem));
        made.activation = problem.activation;
        made.is_gated = problem.gated != GEMMUX_NO_FACTOR;
        made.reads_c = problem.beta != GEMMUX_BETA_ZERO;
        made.has_vectors = takes_row_scales || problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES);
        made.is_bare = !made.is_gated && !made.reads_c && !made.has_vectors && !made.activation && !problem.aux_use;
        made.scale_a = Vector::of(problem.scale_a);
        made.scale_b = Vector::of(problem.scale_b);
        (problem.bias.axis == GEMMUX_PER_COLUMN ? made.token_bias : made.output_bias) = Vector::of(problem.bias);
        if (takes_row_scales)
            made.row_scales = Vector::of(blocks.type, blocks.batch_stride[0], blocks.row_stride);
        return made;
    }

    /* The sums come out `shortfall` times too small. */
    void bind(const gemmux_problem &problem, const gemmux_args &args, float shortfall)
    {
        d.data = static_cast<char *>(args.d);
        c.data = static_cast<char *>(const_cast<void *>(args.c));
        alpha = float(args.alpha.real) * shortfall;
        beta = float(args.beta.real);
        point(scale_a.data, problem, args.scale_a, args.gate_scale);
        point(row_scales.data, problem, args.block_scale_a, args.gate_block_scale);
        point(output_bias.data, problem, args.bias, args.gate_bias);
        point(scale_b.data, problem, args.scale_b, args.scale_b);
        point(token_bias.data, problem, args.bias, args.bias);
        if (is_gated) {
            const gemmux_gate_constants constants = gemmux_gate_constants_of(&args);
            slope = float(constants.slope), inverse_slope = 1 / slope;
            limit = float(constants.limit), offset = float(constants.offset);
            has_gate_constants = slope != 1 || limit != INFINITY || offset != 0;
        }
    }

    /* An output's term, while its loads are under way. */
    struct OutputBits {
        uint32_t scale, row_scale, bias;
    };

    DEVICE OutputBits fetch_output(int group, int output, bool of_gate) const
    {
        return { scale_a.fetch(group, output, of_gate), row_scales.fetch(group, output, of_gate),
                 output_bias.fetch(group, output, of_gate) };
    }

    DEVICE Term output_term(const OutputBits &bits) const
    {
        return { scale_a.value(bits.scale, 1) * row_scales.value(bits.row_scale, 1),
                 output_bias.value(bits.bias, -0.0F) };
    }

    DEVICE Term output_term(int group, int output, bool of_gate) const
    {
        return has_vectors ? output_term(fetch_output(group, output, of_gate)) : Term{};
    }

    DEVICE Term token_term(const Tiling &tiling, int group, int token) const
    {
        if (scale_b.type == GEMMUX_NO_TYPE && token_bias.type == GEMMUX_NO_TYPE)
            return {};
        const uint32_t bias = token_bias.fetch(group, token, false),
                       scale = scale_b.fetch(group, tiling.place_of(token), false);
        return { scale_b.value(scale, 1), token_bias.value(bias, -0.0F) };
    }

    /* The terms may change places, as they do in the transposed problem. */
    DEVICE float with_terms(float sum, Term one, Term other) const
    {
        return fmaf(sum, one.scale * other.scale * alpha, one.addend + other.addend);
    }

    /* The same bits, if the other is the default. */
    DEVICE float with_term(float sum, Term term) const
    {
        return fmaf(sum, term.scale * alpha, term.addend);
    }

    template <int COUNT>
    DEVICE void add_c(const uint32_t *bits, float *values) const
    {
        const auto add = [&](gemmux_type known) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                values[i] = fmaf(beta, float_of(known, bits[i]), values[i]);
        };
        c.type == GEMMUX_F32 ? add(GEMMUX_F32) : c.type == GEMMUX_F16 ? add(GEMMUX_F16) : add(GEMMUX_BF16);
    }

    /* Leaves the results in `ups`. */
    template <int COUNT>
    DEVICE void gate(gemmux_activation of_gate, float *ups, float *gates) const
    {
        if (!has_gate_constants) {
            activate<COUNT>(of_gate, gates);
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                ups[i] *= gates[i];
            return;
        }
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            gates[i] = slope * min_or_nan(gates[i], limit);
        activate<COUNT>(of_gate, gates);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            ups[i] = gates[i] * inverse_slope * (offset - min_or_nan(-min_or_nan(ups[i], limit), limit));
    }

    /* For kernels whose threads each keep to one output. */
    struct Output {
        int group, index;
        Term up, gate;
    };

    DEVICE Output output(int group, int index) const
    {
        const Term up = output_term(group, index, false);
        return { group, index, up, is_gated ? output_term(group, index, true) : up };
    }

    /* Of an element's activation. */
    struct Inputs {
        float up, gate;
    };

    DEVICE Inputs inputs(const Tiling &tiling, const Output &output, int token, float up_sum, float gate_sum) const
    {
        const uint32_t old = load_bits(reads_c, c.type, c.at(output.group, output.index, token));
        const Term of_token = token_term(tiling, output.group, token);
        Inputs x{ with_terms(up_sum, output.up, of_token), with_terms(gate_sum, output.gate, of_token) };
        if (reads_c)
            add_c<1>(&old, &x.up);
        return x;
    }

    DEVICE float activated(Inputs x) const
    {
        is_gated ? gate<1>(activation, &x.up, &x.gate) : activate<1>(activation, &x.up);
        return x.up;
    }

    DEVICE void finish(const Tiling &tiling, const Output &output, int token, float up_sum, float gate_sum) const
    {
        const float value = is_bare ? up_sum * alpha : activated(inputs(tiling, output, token, up_sum, gate_sum));
        store_float(d.type, d.at(output.group, output.index, token), value);
    }

    /* If a group along k is empty, since adding nothing must leave even the sign of a zero alone. */
    DEVICE bool keeps_d(const Tile &tile) const
    {
        return tile.k == tile.k_end && reads_c && beta == 1 && c.data == d.data && activation == GEMMUX_NO_ACTIVATION &&
               !has_vectors;
    }
};

inline const char *epilogue_refusal(const gemmux_problem &problem)
{
    if (!is_float(problem.d.type) || !is_float(gemmux_problem_c(&problem)->type) ||
        (problem.bias.type != GEMMUX_NO_TYPE && !is_float(problem.bias.type)))
        return "C, D and the bias must be f16, bf16 or f32";
    if (problem.gated && problem.bias.axis == GEMMUX_PER_COLUMN)
        return "a gated product's bias must run along its outputs";
    return nullptr;
}

} // namespace layer
