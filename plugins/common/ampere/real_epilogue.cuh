/* The epilogues of real products. They round alike whichever way a scale or the bias runs, as batch invariance needs.
 */
#pragma once

#include "plugins/common/ampere/epilogue.cuh"

namespace ampere
{

/* Works in `Value`. C, D and the bias have one of TYPES. */
template <class Value, gemmux_type... TYPES>
struct RealEpilogue {
    using Accumulator = Value;
    using Memory = Storage<Value, TYPES...>;
    using Scales = Storage<Value, GEMMUX_F32>;

    static bool takes(const gemmux_problem &problem)
    {
        return Memory::holds(problem.d.type) && Memory::holds(gemmux_problem_c(&problem)->type) &&
               (problem.bias.type == GEMMUX_NO_TYPE || Memory::holds(problem.bias.type)) &&
               (sizeof(Value) == 4 || problem.activation <= GEMMUX_RELU);
    }

    template <int RUN>
    static DEVICE void activate(gemmux_activation activation, Value (&values)[RUN])
    {
        const auto apply = [&](gemmux_activation constant) {
#pragma unroll
            for (Value &value : values)
                value = sizeof(Value) == 8 ? gemmux_activate_f64(constant, value) : gemmux_activate(constant, value);
        };
        if (activation == GEMMUX_NO_ACTIVATION)
            return;
        if (activation == GEMMUX_RELU || sizeof(Value) == 8)
            apply(GEMMUX_RELU);
        else if (activation == GEMMUX_GELU_TANH)
            apply(GEMMUX_GELU_TANH);
        else if (activation == GEMMUX_GELU_ERF)
            apply(GEMMUX_GELU_ERF);
        else
            apply(GEMMUX_SILU);
    }

    /* With alpha and beta alone. In f64 each operation queues behind the other blocks' products, so there is one for an
     * element where that will do. C is fetched a run ahead. */
    template <bool SCALES_C, class Row>
    static DEVICE void update(const Params &params, const Scalars &scalars, const Row &row)
    {
        constexpr int RUN = Row::RUN;
        const int64_t ldc = params.c.col_stride, ldd = params.d.col_stride;
        const char *c = scalars.reads_c ? row.in(params.c) : nullptr;
        char *d = row.in(params.d);
        Value next[RUN] = {};
        const auto fetch = [&](int column) {
            if (c)
                Memory::load(params.c.type, c + column * ldc, ldc, row.columns - column, next);
        };
        fetch(row.first_column());
        row.template for_runs<Value>([&](auto acc, int column, int count) {
            Value values[RUN];
#pragma unroll
            for (int i = 0; i < RUN; i++)
                values[i] = next[i];
            fetch(column + Row::STRIDE);
#pragma unroll
            for (int i = 0; i < RUN; i++)
                values[i] = fma(scalars.alpha.real, acc(0, i), SCALES_C ? scalars.beta.real * values[i] : values[i]);
            Memory::store(params.d.type, d + column * ldd, ldd, count, values);
        });
    }

    template <class Row>
    static DEVICE void finish(const Params &params, const Scalars &scalars, const Row &row)
    {
        constexpr int RUN = Row::RUN;
        const Tensor &bias = params.bias, &scale = params.scale_b;
        if constexpr (sizeof(Value) == 8) {
            if (scalars.has_product && !(bias.type || scale.type || params.scale_a.type || params.activation))
                return scalars.reads_c && scalars.beta.real != 1 ? update<true>(params, scalars, row)
                                                                 : update<false>(params, scalars, row);
        }
        const char *biases = bias.type ? row.in(bias) : nullptr, *scales = scale.type ? row.in(scale) : nullptr;
        const char *c = scalars.reads_c ? row.in(params.c) : nullptr;
        char *d = row.in(params.d);
        const bool has_product = scalars.has_product, integer_acc = sizeof(Value) == 4 && params.a.type == GEMMUX_I8;
        const Value alpha = Value(scalars.alpha.real), beta = Value(scalars.beta.real);

        Value row_scale = 1, row_bias[1] = { -0.0F }; /* which change nothing, not even a zero's sign */
        if (params.scale_a.type && has_product)
            row_scale = *reinterpret_cast<const float *>(row.in(params.scale_a));
        if (biases && bias.col_stride == 0) {
            Memory::load(bias.type, biases, 0, 1, row_bias);
            biases = nullptr;
        }

        row.template for_runs<Value>([&](auto acc, int column, int count) {
            Value values[RUN], terms[RUN];
#pragma unroll
            for (int i = 0; i < RUN; i++)
                values[i] = has_product ? acc(0, i) : 0;
            if (integer_acc) {
#pragma unroll
                for (Value &value : values)
                    value = Value(__float_as_int(value));
            }
            if (scales && has_product) {
                Scales::load(GEMMUX_F32, scales + column * scale.col_stride, scale.col_stride, count, terms);
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    values[i] *= terms[i] * row_scale;
            } else if (row_scale != 1) {
#pragma unroll
                for (Value &value : values)
                    value *= row_scale;
            }
#pragma unroll
            for (Value &value : values)
                value = fma(value, alpha, Value(0)) + row_bias[0];

                /* A loop, so that the code of the loads stands once for both. */
#pragma unroll 1
            for (int is_c = !biases; is_c <= (c != nullptr); is_c++) {
                const Tensor &tensor = is_c ? params.c : bias;
                Memory::load(tensor.type, (is_c ? c : biases) + column * tensor.col_stride, tensor.col_stride, count,
                             terms);
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    values[i] = fma(is_c ? beta : Value(1), terms[i], values[i]);
            }
            activate(params.activation, values);
            Memory::store(params.d.type, d + column * params.d.col_stride, params.d.col_stride, count, values);
        });
    }
};

/* For f32 accumulators, and for i32 accumulators with a floating result. */
using FloatEpilogue = RealEpilogue<float, GEMMUX_F16, GEMMUX_BF16, GEMMUX_F32>;

/* Adds i32 results. They are worked out in f64, which holds them exactly, but is slow on most GPUs. */
struct FloatOrIntegerEpilogue : FloatEpilogue {
    static bool takes(const gemmux_problem &problem)
    {
        if (problem.d.type != GEMMUX_I32)
            return FloatEpilogue::takes(problem);
        return gemmux_problem_c(&problem)->type == GEMMUX_I32 && problem.activation == GEMMUX_NO_ACTIVATION &&
               !(problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES));
    }

    template <class Row>
    static DEVICE void finish(const Params &params, const Scalars &scalars, const Row &row)
    {
        using Integers = Storage<double, GEMMUX_I32>;
        if (params.d.type != GEMMUX_I32)
            return FloatEpilogue::finish(params, scalars, row);
        const char *c = scalars.reads_c ? row.in(params.c) : nullptr;
        char *d = row.in(params.d);
        if (scalars.alpha.real == 1 && !c)
            return row.template copy_to<int32_t>(d, params.d.col_stride);

        row.template for_runs<int32_t>([&](auto acc, int column, int count) {
            double values[Row::RUN] = {};
            if (c)
                Integers::load(GEMMUX_I32, c + column * params.c.col_stride, params.c.col_stride, count, values);
#pragma unroll
            for (int i = 0; i < Row::RUN; i++)
                values[i] = scalars.alpha.real * acc(0, i) + scalars.beta.real * values[i];
            Integers::store(GEMMUX_I32, d + column * params.d.col_stride, params.d.col_stride, count, values);
        });
    }
};

} // namespace ampere
