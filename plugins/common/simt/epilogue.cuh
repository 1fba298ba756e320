/* The epilogue of the tuned kernels. It gives the bits of the general one, but knows its one type, and takes runs.
 *
 *     epilogue.with_writer([&](auto writer_for) { ... writer_for(target).write<...>(row, column, ...) ... });
 *
 * picks the cheapest writer once, outside the caller's loop. */
#pragma once

#include "plugins/common/epilogue/activation.h"
#include "plugins/common/numeric/part.h"
#include "plugins/common/simt/call.cuh"

/* Where one member of the batch is finished. */
template <class T>
struct Target {
    T *d;
    const T *c;
    int batch;
};

template <class T, int COUNT>
DEVICE void activate(gemmux_activation activation, Run<T, COUNT> &values)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        if constexpr (std::is_same_v<T, float>)
            values.at[i] = gemmux_activate(activation, values.at[i]);
        else if constexpr (std::is_same_v<T, double>)
            values.at[i] = gemmux_activate_f64(activation, values.at[i]);
    }
}

/* D = alpha * sums + beta * C + a bias for each row, and perhaps ReLU, for COUNT elements of a column. It can load C
 * for many columns before it stores the first. A CURVE, which is GELU or SiLU, is long, and so is unrolled less. */
template <class T, int COUNT_, gemmux_activation CURVE = GEMMUX_NO_ACTIVATION>
struct LinearWriter {
    static constexpr int COUNT = COUNT_, UNROLL = CURVE ? 8 / COUNT : COUNT * sizeof(T) == 16 ? 8 : 16;
    T *d;
    int64_t ld;
    T alpha;
    const T *c = nullptr, *bias = nullptr; /* either may be null */
    int64_t c_ld = 0;
    T beta = {};
    bool relu = false;

    /* Writes the columns `column + STRIDE * i`, as far as they are among the next `columns`, from `sums_of(STRIDE *
     * i)`. */
    template <int TURNS, int STRIDE, class SumsOf>
    DEVICE void write(int row, int column, int columns, SumsOf sums_of) const
    {
        Run<T, COUNT> old[TURNS] = {}, offsets;
        if (c) {
            const T *from = c + column * c_ld + row;
#pragma unroll
            for (int turn = 0; turn < TURNS; turn++, from += STRIDE * c_ld) {
                materialize_global(from);
                if (turn * STRIDE < columns)
                    old[turn] = load_run<COUNT>(from);
            }
        }
        if constexpr (!IS_COMPLEX<T>) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                offsets.at[i] = bias ? in_global(bias)[row + i] : T(-0.0); /* which alone changes no sum */
        }

        T *to = d + column * ld + row;
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++, to += STRIDE * ld) {
            Run<T, COUNT> values = {};
            add_multiple(values, alpha, sums_of(turn * STRIDE));
            if (c)
                add_multiple(values, beta, old[turn]);
            if constexpr (!IS_COMPLEX<T>)
                values += offsets;
            if (CURVE || relu)
                activate(CURVE ? CURVE : GEMMUX_RELU, values);
            materialize_global(to);
            if (turn * STRIDE < columns)
                store_run(to, values);
        }
    }
};

template <class T, int COUNT_>
struct FullWriter {
    static constexpr int COUNT = COUNT_, UNROLL = 1;
    const Call &call;
    Target<T> target;
    T alpha, beta;

    template <int TURNS, int STRIDE, class SumsOf>
    DEVICE void write(int row, int column, int, SumsOf sums_of) const
    {
        static_assert(TURNS == 1);
        if (COUNT > 1 || gemmux_fill_has(call.fill, row, column))
            store_run(target.d + column * call.d.ld + row, finish(row, column, sums_of(0)));
    }

    DEVICE Run<T, COUNT> finish(int row, int column, Run<T, COUNT> sums) const
    {
        Run<T, COUNT> values = {};
        if (!equals(alpha, 0)) {
            scale(row, column, sums);
            add_multiple(values, alpha, sums);
        }
        if (!equals(beta, 0))
            add_multiple(values, beta,
                         conjugate_if(call.c.conjugate, load_run<COUNT>(target.c + column * call.c.ld + row)));
        add_bias(row, column, values);
        if (call.activation != GEMMUX_NO_ACTIVATION)
            activate(call.activation, values);
        return conjugate_if(call.d.conjugate, values);
    }

  private:
    DEVICE RealOf<T> factor(const Vector &scales, int row, int column) const
    {
        if (scales.type == GEMMUX_NO_TYPE)
            return 1;
        return load_number<float>(scales.series.at(call.member(target.batch)), scales.index(row, column));
    }

    /* The scales meet first, so that it does not matter which is which. */
    DEVICE void scale(int row, int column, Run<T, COUNT> &sums) const
    {
        if (call.scale_a.type == GEMMUX_NO_TYPE && call.scale_b.type == GEMMUX_NO_TYPE)
            return;
        const RealOf<T> of_column = factor(call.scale_b, row, column);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            sums.at[i] *= factor(call.scale_a, row + i, column) * of_column;
    }

    DEVICE void add_bias(int row, int column, Run<T, COUNT> &values) const
    {
        if (call.bias.type == GEMMUX_NO_TYPE)
            return;
        const void *bias = call.bias.series.at(call.member(target.batch));
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values.at[i] += load_number<T>(bias, call.bias.index(row + i, column));
    }
};

template <class T>
struct Epilogue {
    const Call &call;
    T alpha, beta;

    DEVICE explicit Epilogue(const Call &call) : call(call)
    {
        alpha = call.device_alpha ? load_number<T>(call.device_alpha) : load_number<T>(call.alpha);
        beta = call.device_beta ? load_number<T>(call.device_beta) : load_number<T>(call.beta);
    }

    /* If not, A and B must not be read. */
    DEVICE bool has_product() const
    {
        return !equals(alpha, 0);
    }

    /* Whether the result is D as it stands, down to the bits of its NaNs. */
    DEVICE bool keeps_d() const
    {
        return !has_product() && equals(beta, 1) && call.in_place;
    }

    DEVICE Target<T> target(int batch) const
    {
        const Member member = call.member(batch);
        return { reinterpret_cast<T *>(call.d.series.at(member)),
                 equals(beta, 0) ? nullptr : reinterpret_cast<const T *>(call.c.series.at(member)), batch };
    }

    /* The slowest writer leaves out what the fill does not have. */
    template <class Use>
    DEVICE void with_writer(Use use, bool crosses_diagonal = false) const
    {
        const bool is_linear = call.linear && has_product() && !crosses_diagonal;
        if (call.wide && !crosses_diagonal)
            with_writer_of<WIDE<T>>(use, is_linear);
        else
            with_writer_of<1>(use, is_linear);
    }

  private:
    template <int COUNT, gemmux_activation CURVE, class Use>
    DEVICE void with_linear_writer(Use use) const
    {
        use([&](const Target<T> &target) {
            const T *bias = call.bias.type == GEMMUX_NO_TYPE
                                ? nullptr
                                : reinterpret_cast<const T *>(call.bias.series.at(call.member(target.batch)));
            const bool relu = call.activation == GEMMUX_RELU;
            return LinearWriter<T, COUNT, CURVE>{ target.d, call.d.ld, alpha, target.c, bias, call.c.ld, beta, relu };
        });
    }

    template <int COUNT, class Use>
    DEVICE void with_writer_of(Use use, bool is_linear) const
    {
        if (is_linear && (call.activation == GEMMUX_NO_ACTIVATION || call.activation == GEMMUX_RELU))
            return with_linear_writer<COUNT, GEMMUX_NO_ACTIVATION>(use);
        if constexpr (std::is_same_v<T, float>) {
            if (is_linear && call.activation == GEMMUX_GELU_TANH)
                return with_linear_writer<COUNT, GEMMUX_GELU_TANH>(use);
            if (is_linear && call.activation == GEMMUX_GELU_ERF)
                return with_linear_writer<COUNT, GEMMUX_GELU_ERF>(use);
            if (is_linear && call.activation == GEMMUX_SILU)
                return with_linear_writer<COUNT, GEMMUX_SILU>(use);
        }
        use([&](const Target<T> &target) { return FullWriter<T, COUNT>{ call, target, alpha, beta }; });
    }
};
