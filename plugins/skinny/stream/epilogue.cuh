/* Turns the accumulators of one tile into D, a run at a time. */
#pragma once

#include "plugins/common/epilogue/activation.h"
#include "plugins/common/numeric/element.h"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/skinny/stream/params.cuh"

#include <type_traits>

namespace skinny
{

template <class T>
struct alignas(16) Run {
    T at[RUN];

    /* Lets a loop that is not unrolled work on `at[0]`, and still keep the run in registers. */
    DEVICE void rotate()
    {
        *this = { at[1], at[2], at[3], at[0] };
    }
};

DEVICE double read_scalar(const Output &output, const void *on_device, double on_host)
{
    if (!on_device)
        return on_host;
    if (output.scalar_type == GEMMUX_F64)
        return *static_cast<const double *>(on_device);
    const int32_t bits = *static_cast<const int32_t *>(on_device);
    return output.scalar_type == GEMMUX_I32 ? double(bits) : __int_as_float(bits);
}

/* It lives in shared memory, and is filled in at the start, so that pointer arrays, device scalars and the first touch
 * of a bias cost nothing at the end, when memory stands idle. */
class Epilogue
{
    const char *tiles[TERMS]; /* each term at the tile's first element; null if not to be touched */
    double alpha, beta;
    int rows, columns;
    int last_index[TERMS]; /* in the tile, of a bias or a scale */

    static DEVICE int64_t index(const Term &term, int row, int column)
    {
        return row * term.row_stride + column * term.column_stride;
    }

    template <class Real>
    DEVICE Real load(const Output &output, int which, int row, int column) const
    {
        const Term &term = output.terms[which];
        const char *tile = tiles[which];
        __builtin_assume(__isGlobal(tile));
        if constexpr (std::is_same_v<Real, float>)
            return gemmux_load_f32(term.type, tile, index(term, row, column));
        else
            return gemmux_load_f64(term.type, tile, index(term, row, column));
    }

    template <class Real>
    DEVICE void scale(const Output &output, int which, int row, int column, Run<Real> &values) const
    {
        const Term &term = output.terms[which];
        const float *scales = reinterpret_cast<const float *>(tiles[which]);
        if (!scales)
            return;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            values.at[i] *= __ldca(scales + index(term, min(row + i, rows - 1), column));
    }

    /* The loops are rolled, so that the code for all types and activations stands once. */
    template <class Real, class Accumulator>
    DEVICE void apply_terms(const Output &output, int first_row, int column, Run<Real> &values) const
    {
        scale(output, SCALE_A, first_row, column, values);
        scale(output, SCALE_B, first_row, column, values);
#pragma unroll 1
        for (int which = C; which <= BIAS; which++) {
            if (!tiles[which])
                continue;
            const Real factor = which == C ? beta : 1;
#pragma unroll 1
            for (int i = 0; i < RUN; i++, values.rotate())
                values.at[0] += factor * load<Real>(output, which, min(first_row + i, rows - 1), column);
        }
#pragma unroll 1
        for (int i = 0; i < RUN && output.activation != GEMMUX_NO_ACTIVATION; i++, values.rotate()) {
            Real &value = values.at[0];
            if constexpr (std::is_same_v<Real, float>)
                value = gemmux_activate(output.activation, value);
            else if constexpr (std::is_same_v<Accumulator, double>)
                value = gemmux_activate_f64(output.activation, value);
            else if (output.activation == GEMMUX_RELU) /* the only one that i32 has */
                value = gemmux_activate_f64(GEMMUX_RELU, value);
        }
    }

    /* Stores the first `count` values, as one vector if the run is `whole`. */
    template <class Real, class Convert>
    static DEVICE void store_as(char *to, const Run<Real> &values, bool whole, int count, Convert convert)
    {
        using Element = decltype(convert(Real()));
        struct alignas(sizeof(Element) == 2 ? 8 : 16) Vector {
            Element at[RUN];
        };
        const Vector run = { convert(values.at[0]), convert(values.at[1]), convert(values.at[2]),
                             convert(values.at[3]) };
        if (whole)
            *reinterpret_cast<Vector *>(to) = run;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            if (!whole & (i < count))
                reinterpret_cast<Element *>(to)[i] = run.at[i];
    }

    /* Returns false if the type is not one of those worth the code. */
    template <class Real, class Accumulator>
    static DEVICE bool store_run(gemmux_type type, char *to, const Run<Real> &values, bool whole, int count)
    {
        if constexpr (std::is_same_v<Real, float>) {
            if (type == GEMMUX_BF16)
                store_as(to, values, whole, count, [](float x) { return gemmux_f32_to_bf16(x); });
            else if (type == GEMMUX_F16)
                store_as(to, values, whole, count, [](float x) { return gemmux_f32_to_f16(x); });
            else if (type == GEMMUX_F32)
                store_as(to, values, whole, count, [](float x) { return x; });
            else
                return false;
        } else if constexpr (std::is_same_v<Accumulator, double>) {
            if (type != GEMMUX_F64)
                return false;
            store_as(to, values, whole, count, [](double x) { return x; });
        } else {
            store_as(to, values, whole, count, [](double x) { return gemmux_f64_to_i32(x); });
        }
        return true;
    }

    template <class Real, class Accumulator>
    DEVICE void finish_in(const Output &output, int row, int column, const Run<Accumulator> &acc) const
    {
        const Term &d = output.terms[D];
        char *to = const_cast<char *>(tiles[D]) + (row + column * d.column_stride) * d.size;
        __builtin_assume(__isGlobal(to));
        const bool whole = output.runs_aligned & (row + RUN <= rows);
        if (std::is_integral_v<Accumulator> && std::is_same_v<Real, double> && (whole & output.plain & (alpha == 1))) {
            *reinterpret_cast<Run<Accumulator> *>(to) = acc;
            return;
        }

        Run<Real> values;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            values.at[i] = Real(alpha) * Real(acc.at[i]);
        if (!output.plain)
            apply_terms<Real, Accumulator>(output, row, column, values);
        if (store_run<Real, Accumulator>(d.type, to, values, whole, rows - row))
            return;
#pragma unroll 1
        for (int i = 0; i < min(RUN, rows - row); i++, values.rotate()) {
            if constexpr (std::is_same_v<Real, float>)
                gemmux_store_f32(d.type, to, i, values.at[0]);
            else
                gemmux_store_f64(d.type, to, i, values.at[0]);
        }
    }

  public:
    struct Tile {
        BatchIndex batch;
        int split, row, column, rows, columns;
    };

    /* A thread for each term. It reads global memory only for pointer arrays and device scalars. */
    DEVICE void prepare(const Output &output, int which, const Tile &tile)
    {
        const Term &term = output.terms[which];
        const double alpha = read_scalar(output, output.device_alpha, output.alpha);
        const double beta = read_scalar(output, output.device_beta, output.beta);
        const bool keeps_d = output.in_place && alpha == 0 && beta == 1; /* down to the bits of its NaNs */
        const bool wanted = which == D ? !keeps_d : which == C ? beta != 0 : which == BIAS || alpha != 0;
        tiles[which] = nullptr;
        if (wanted && term.series.first)
            tiles[which] = term.series.follow(term.series.entry(tile.batch)) +
                           index(term, tile.row, tile.column) * term.size + tile.split * output.split_stride;
        last_index[which] = int(index(term, tile.rows - 1, tile.columns - 1));
        if (which == D) {
            this->alpha = output.split_stride ? 1 : alpha;
            this->beta = beta;
            rows = tile.rows;
            columns = tile.columns;
        }
    }

    /* For the same threads, once earlier kernels have ended. */
    DEVICE void prefetch(const Output &output, int which) const
    {
        if (output.plain || which < BIAS || !tiles[which])
            return;
#pragma unroll 1
        for (int at = 0; at <= last_index[which] * output.terms[which].size; at += 128)
            prefetch_l1(tiles[which] + at);
    }

    /* `row` and `column` count from the tile's first element, and may lie past its edges. */
    template <class Accumulator>
    DEVICE void finish(const Output &output, int row, int column, const Run<Accumulator> &acc) const
    {
        if (!tiles[D] | (row >= rows) | (column >= columns))
            return;
        if constexpr (std::is_integral_v<Accumulator>) {
            if (output.terms[D].type == GEMMUX_I32) /* f64 holds such a result exactly */
                return finish_in<double>(output, row, column, acc);
        }
        finish_in<std::conditional_t<std::is_integral_v<Accumulator>, float, Accumulator>>(output, row, column, acc);
    }
};

} // namespace skinny
