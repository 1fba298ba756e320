/* The epilogue of the tuned kernels. It gives the bits of the general one, but knows its one type, and takes runs.
 *
 *     epilogue.with_writer([&](auto writer_for) { ... writer_for(target).write(row, column, sums) ... });
 *
 * picks the cheapest writer once, outside the caller's loop. */
#pragma once

#include "plugins/common/epilogue/activation.h"
#include "plugins/common/simt/call.cuh"

/* Where one member of the batch is finished. */
template <class T>
struct Target {
    T *d;
    const T *c;
    int batch;
};

/* D = alpha * sums, for COUNT elements of a column. */
template <class T, int COUNT_>
struct PlainWriter {
    static constexpr int COUNT = COUNT_, UNROLL = 4;
    T *d;
    int64_t ld;
    T alpha;

    DEVICE void write(int row, int column, const Run<T, COUNT> &sums) const
    {
        Run<T, COUNT> values = {};
        add_multiple(values, alpha, sums);
        store_run(d + column * ld + row, values);
    }

    /* The writer that counts from this element, and so finds its neighbours without a long multiplication. */
    DEVICE PlainWriter from(int row, int column) const
    {
        return { d + column * ld + row, ld, alpha };
    }
};

template <class T, int COUNT_>
struct FullWriter {
    static constexpr int COUNT = COUNT_, UNROLL = 1;
    const Call &call;
    Target<T> target;
    T alpha, beta;

    DEVICE void write(int row, int column, Run<T, COUNT> sums) const
    {
        const Run<T, COUNT> values = finish(row, column, sums);
        store_run(target.d + column * call.d.ld + row, values);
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
        activate(values);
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

    DEVICE void activate(Run<T, COUNT> &values) const
    {
        if (call.activation == GEMMUX_NO_ACTIVATION)
            return;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            if constexpr (std::is_same_v<T, float>)
                values.at[i] = gemmux_activate(call.activation, values.at[i]);
            else if constexpr (std::is_same_v<T, double>)
                values.at[i] = gemmux_activate_f64(call.activation, values.at[i]);
        }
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

    template <class Use>
    DEVICE void with_writer(Use use) const
    {
        if (call.wide)
            with_writer_of<WIDE<T>>(use);
        else
            with_writer_of<1>(use);
    }

  private:
    template <int COUNT, class Use>
    DEVICE void with_writer_of(Use use) const
    {
        if (call.plain && equals(beta, 0))
            use([&](const Target<T> &target) { return PlainWriter<T, COUNT>{ target.d, call.d.ld, alpha }; });
        else
            use([&](const Target<T> &target) { return FullWriter<T, COUNT>{ call, target, alpha, beta }; });
    }
};
