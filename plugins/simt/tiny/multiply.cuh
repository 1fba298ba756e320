/* The two ways to multiply matrices that lie in shared memory with any strides. In both, LANES threads compute a
 * subtile of M x N, for which each reads ROWS rows of A and COLUMNS columns of B. */
#pragma once

#include "plugins/common/ptx/mma.cuh"
#include "plugins/simt/tiny/copy.cuh"

namespace tiny
{

/* A thread's rows of A, or columns of B. Past the edge it has the last one again, whose products are dropped. */
template <class T, int COUNT>
struct Strip {
    uint32_t start[COUNT], step; /* `step` leads to the next k */

    /* `index(i)` is where line i lies among the tile's `extent`. With a `run`, so many are loaded at once. */
    template <class Index>
    DEVICE Strip(const Operand &operand, bool k_major, uint32_t corner, uint32_t extent, uint32_t run, Index index)
        : step(k_major ? uint32_t(sizeof(T)) : operand.pitch)
    {
        const uint32_t across = k_major ? operand.pitch : uint32_t(sizeof(T));
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            start[i] = opaque(corner + min(index(i), i % WIDE<T> == 0 ? (extent - 1) & -run : extent - 1) * across);
    }

    /* All lanes share the offset, so a load can add it from a uniform register. */
    template <class Value = T>
    DEVICE Value at(int i, int k) const
    {
        return shared_at<Value>(start[i] + opaque(k * step));
    }
};

/* A thread alone, with one fused multiply-add for each k in turn. It loads 16 bytes at a time from a wide operand. */
template <class T_, int ROWS_, int COLUMNS_>
class Fma
{
  public:
    using T = T_;
    static constexpr int ROWS = ROWS_, COLUMNS = COLUMNS_, M = ROWS, N = COLUMNS, LANES = 1, DEPTH = 1;
    static constexpr int RUN = WIDE<T> <= COLUMNS ? WIDE<T> : 1; /* the elements in a wide load */
    using Accumulators = SumOf<T>[COLUMNS][ROWS];

  private:
    static constexpr int UNROLL = sizeof(Accumulators) > 64 && sizeof(T) > 4 ? 2
                                                                             : 4; /* steps that are loaded at once */

    /* A thread's rows or columns are spread over the tile, singly or in runs, so that its neighbours have the next. */
    struct Axis {
        uint32_t subtile, subtiles;
        bool k_major, in_runs;

        DEVICE Axis(const Operand &operand, bool k_major, const SmallDivisor &subtiles, uint32_t &item)
            : subtile(subtiles.take(item)), subtiles(subtiles.value), k_major(k_major),
              in_runs(RUN > 1 && operand.is_wide && !k_major)
        {
        }

        DEVICE uint32_t operator()(int i) const
        {
            return subtile * (in_runs ? RUN : 1) + i % RUN * (in_runs ? 1 : subtiles) + i / RUN * RUN * subtiles;
        }
    };

    const Params &params;

  public:
    uint32_t member;
    const Axis row, column;

    DEVICE Fma(const Params &params, uint32_t item)
        : params(params), member(item),
          row(params.operands[A], params.operands[A].transposed, params.subtiles_m, member),
          column(params.operands[B], !params.operands[B].transposed, params.subtiles_n, member)
    {
    }

    DEVICE Strip<T, ROWS> rows_of_a(uint32_t corner, uint32_t rows) const
    {
        return { params.operands[A], row.k_major, corner, rows, row.in_runs ? RUN : 1U, row };
    }

    DEVICE Strip<T, COLUMNS> columns_of_b(uint32_t corner, uint32_t columns) const
    {
        return { params.operands[B], column.k_major, corner, columns, column.in_runs ? RUN : 1U, column };
    }

    DEVICE void multiply(const Strip<T, ROWS> &a, const Strip<T, COLUMNS> &b, Accumulators &acc) const
    {
        int k = 0;
#pragma unroll 1
        for (; k + UNROLL <= params.k; k += UNROLL)
            take_steps<UNROLL>(a, b, k, acc);
#pragma unroll 1
        for (; k < params.k; k++)
            take_steps<1>(a, b, k, acc);
    }

  private:
    template <int STEPS, int COUNT>
    static DEVICE void load(const Strip<T, COUNT> &strip, bool is_wide, bool k_major, int k, T (&values)[STEPS][COUNT])
    {
        if (RUN == 1 || STEPS == 1 || !is_wide) {
#pragma unroll
            for (int i = 0; i < STEPS * COUNT; i++)
                values[i / COUNT][i % COUNT] = strip.at(i % COUNT, k + i / COUNT);
        } else if (k_major) {
#pragma unroll
            for (int i = 0; i < COUNT * STEPS; i += RUN) {
                const auto run = strip.template at<Run<T, RUN>>(i / STEPS, k + i % STEPS);
#pragma unroll
                for (int j = 0; j < RUN; j++)
                    values[(i + j) % STEPS][i / STEPS] = run.at[j];
            }
        } else {
#pragma unroll
            for (int i = 0; i < STEPS * COUNT; i += RUN) {
                const auto run = strip.template at<Run<T, RUN>>(i % COUNT, k + i / COUNT);
#pragma unroll
                for (int j = 0; j < RUN; j++)
                    values[i / COUNT][i % COUNT + j] = run.at[j];
            }
        }
    }

    template <int STEPS>
    DEVICE void take_steps(const Strip<T, ROWS> &a, const Strip<T, COLUMNS> &b, int k, Accumulators &acc) const
    {
        T left[STEPS][ROWS], right[STEPS][COLUMNS];
        load(a, params.operands[A].is_wide, row.k_major, k, left);
        load(b, params.operands[B].is_wide, column.k_major, k, right);
#pragma unroll
        for (int i = 0; i < STEPS * COLUMNS * ROWS; i++) {
            const int step = i / ROWS / COLUMNS, j = i / ROWS % COLUMNS;
            add_product(acc[j][i % ROWS], SumOf<T>(left[step][i % ROWS]), SumOf<T>(right[step][j]));
        }
    }
};

/* A warp on the tensor cores. Lane (g, t) reads rows and columns g + 8 i at k = t + 4 i, an element at a time. Any
 * order of k will do, since A and B share it. f32 parts are widened to f64, whose tensor cores are as fast as the CUDA
 * cores on f32, and need a fraction of their loads and instructions. */
template <class T_, int M_, int N_>
class Mma
{
  public:
    using T = T_;
    static constexpr int M = M_, N = N_, ROWS = M / 8, COLUMNS = N / 8, LANES = 32, RUN = 1;
    static constexpr int DEPTH = sizeof(T) == 2 ? 16 : 4; /* of a step along k */
    using Accumulators = SumOf<T>[2 * COLUMNS][ROWS];

  private:
    static constexpr int VALUES = DEPTH / 4; /* that a lane has of a line in a step */
    using Wide = std::conditional_t<sizeof(T) == 2, float, std::conditional_t<IS_COMPLEX<T>, Complex<double>, double>>;
    using Sums = Wide[COLUMNS][ROWS / 2][4];

    struct Fragments {
        T a[ROWS][VALUES], b[COLUMNS][VALUES];
    };

    const Params &params;

  public:
    uint32_t member;

  private:
    const int g, t;
    const uint32_t first_row, first_column;

  public:
    DEVICE Mma(const Params &params, uint32_t item)
        : params(params), member(item / LANES), g(item / 4 % 8), t(item % 4),
          first_row(params.subtiles_m.take(member) * M), first_column(params.subtiles_n.take(member) * N)
    {
    }

    /* Of the accumulators. */
    DEVICE uint32_t row(int i) const
    {
        return first_row + g + 8 * i;
    }

    DEVICE uint32_t column(int j) const
    {
        return first_column + 2 * t + j / 2 * 8 + j % 2;
    }

    DEVICE Strip<T, ROWS> rows_of_a(uint32_t corner, uint32_t rows) const
    {
        return strip<ROWS>(params.operands[A], params.operands[A].transposed, corner, first_row, rows);
    }

    DEVICE Strip<T, COLUMNS> columns_of_b(uint32_t corner, uint32_t columns) const
    {
        return strip<COLUMNS>(params.operands[B], !params.operands[B].transposed, corner, first_column, columns);
    }

    DEVICE void multiply(const Strip<T, ROWS> &a, const Strip<T, COLUMNS> &b, Accumulators &acc) const
    {
        constexpr int STEPS = sizeof(T) > 2 && !IS_COMPLEX<T> ? 2 : 1;
        Sums sums = {};
        int k = 0;
#pragma unroll 1
        for (; k + STEPS * DEPTH < params.k; k += STEPS * DEPTH)
            take_steps<STEPS, false>(a, b, k, sums);
        take_steps<STEPS, true>(a, b, k, sums);
#pragma unroll
        for (int i = 0; i < 2 * COLUMNS * ROWS; i++) {
            const int column = i / ROWS, row = i % ROWS;
            acc[column][row] = converted<SumOf<T>>(sums[column / 2][row / 2][row % 2 * 2 + column % 2]);
        }
    }

  private:
    template <int COUNT>
    DEVICE Strip<T, COUNT> strip(const Operand &operand, bool k_major, uint32_t corner, uint32_t first,
                                 uint32_t extent) const
    {
        const uint32_t own_corner = corner + t * (k_major ? uint32_t(sizeof(T)) : operand.pitch);
        return { operand, k_major, own_corner, extent, 1, [&](int i) { return first + 8 * i + g; } };
    }

    /* In the last steps it leaves the zeros where k has ended. */
    template <bool IS_LAST, int COUNT>
    DEVICE void load(const Strip<T, COUNT> &strip, int k, T (&values)[COUNT][VALUES]) const
    {
#pragma unroll
        for (int i = 0; i < VALUES * COUNT; i++) {
            if (!IS_LAST || t < params.k - k - i / COUNT * 4)
                values[i % COUNT][i / COUNT] = strip.at(i % COUNT, k + i / COUNT * 4);
        }
    }

    template <int STEPS, bool IS_LAST>
    DEVICE void take_steps(const Strip<T, ROWS> &a, const Strip<T, COLUMNS> &b, int k, Sums &sums) const
    {
        Fragments fragments[STEPS] = {};
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            load<IS_LAST>(a, k + DEPTH * step, fragments[step].a);
            load<IS_LAST>(b, k + DEPTH * step, fragments[step].b);
        }
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (IS_LAST && step > 0 && k + DEPTH * step >= params.k)
                break;
            const Fragments &own = fragments[step];
#pragma unroll
            for (int i = 0; i < COLUMNS * ROWS; i += 2)
                multiply_16x8(sums[i / ROWS][i % ROWS / 2], own.a[i % ROWS], own.a[i % ROWS + 1], own.b[i / ROWS]);
        }
    }

    static DEVICE void multiply_16x8(Wide (&c)[4], const T (&upper)[VALUES], const T (&lower)[VALUES],
                                     const T (&b)[VALUES])
    {
        if constexpr (IS_COMPLEX<T>) {
            const double a_real[] = { upper[0].real, lower[0].real }, a_imag[] = { upper[0].imag, lower[0].imag };
            double real[] = { c[0].real, c[1].real, c[2].real, c[3].real };
            double imag[] = { c[0].imag, c[1].imag, c[2].imag, c[3].imag };
            mma_f64(real, a_real, b[0].real);
            mma_f64(imag, a_imag, b[0].real);
            mma_f64(real, a_imag, -double(b[0].imag));
            mma_f64(imag, a_real, b[0].imag);
#pragma unroll
            for (int i = 0; i < 4; i++)
                c[i] = { real[i], imag[i] };
        } else if constexpr (sizeof(T) > 2) {
            mma_f64(c, { upper[0], lower[0] }, b[0]);
        } else {
            const auto pair = [](const T *values) {
                uint32_t word;
                memcpy(&word, values, sizeof word);
                return word;
            };
            mma<TYPE_OF<T>>(c, { pair(upper), pair(lower), pair(upper + 2), pair(lower + 2) }, pair(b), pair(b + 2));
        }
    }
};

} // namespace tiny
