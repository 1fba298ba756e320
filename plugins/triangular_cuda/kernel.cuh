/* A block has its own copy of the triangle T, and takes panels of COLUMNS columns of B, in which it leaves D's. A lane
 * has two columns, and a warp one tile of their rows, whose sums stay in registers.
 *
 *     shared memory:  | T, by columns | the divisions by its diagonal | the panel |
 *
 * An odd pitch keeps the panel's columns in different banks, and a tile's elements of T are broadcast 16 bytes at a
 * time. Rows and columns past the edge are zeros. A solve is forward substitution, which is backward stable. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/triangle/job.h"

#include <math.h>

constexpr int MAX_ORDER = 64, OWN_COLUMNS = 2, COLUMNS = 32 * OWN_COLUMNS;
constexpr int TILE_REALS = 8, OWN_REALS = TILE_REALS * OWN_COLUMNS; /* of a column; of a thread */

template <class Real>
struct Arithmetic {
#define REAL Real
#define LANES Real
#define VECTORS OWN_COLUMNS
#define NAME(name) name##_of_thread
#define FUNCTION static DEVICE
#define UNROLLED _Pragma("unroll")
#include "plugins/common/triangle/arithmetic_template.h"
};

/* Sizes and places in shared memory, which count real numbers. */
struct Geometry {
    int order, parts;

    /* clang-format off */
#define MEASURE __host__ __device__ constexpr int
    MEASURE column() const { return round_up(order * parts, OWN_REALS); }
    MEASURE threads() const { return column() / TILE_REALS * 32; }
    MEASURE t_pitch() const { return column() + 4; }
    MEASURE panel_pitch() const { return column() + 1; }
    MEASURE divisions() const { return column() / parts * t_pitch(); }
    MEASURE panel() const { return divisions() + 4 * column() / parts; }
    MEASURE size() const { return panel() + COLUMNS * panel_pitch(); }
#undef MEASURE
    /* clang-format on */
};

template <class Real, int PARTS>
class TriangleBlock
{
    using Own = Arithmetic<Real>;
    using Row = typename Own::row_of_thread;
    static constexpr int HEIGHT = TILE_REALS / PARTS, COPIED = OWN_REALS / PARTS;

    struct alignas(16) TileOfColumn {
        Real reals[TILE_REALS];
    };

    struct alignas(16) Division {
        Real real, imag, denominator, reciprocal;
    };

    const gemmux_triangle_job &job;
    const Geometry geometry{ job.order, PARTS };
    Real *const t, *const panel = t + geometry.panel();
    Division *const divisions = reinterpret_cast<Division *>(t + geometry.divisions());
    const int top = threadIdx.x / 32 * HEIGHT;

    /* A thread's elements of a panel lie in a line, across the way in which `matrix` is contiguous. */
    struct Line {
        int row, column;
        bool is_row;
    };

    DEVICE Line line_in(const gemmux_triangle_matrix &matrix) const
    {
        const bool is_row = llabs(matrix.row_step) == PARTS;
        const uint32_t length = is_row ? geometry.column() / PARTS : COLUMNS, thread = materialize(threadIdx.x);
        const int near = thread % length, far = thread / length * COPIED;
        return { is_row ? near : far, is_row ? far : near, is_row };
    }

    /* Calls `use(i, whether it exists, its address in the matrix, its place in the panel)` for each. */
    template <class Use>
    DEVICE void for_each_element(const gemmux_triangle_matrix &matrix, int64_t first, Use use) const
    {
        const Line line = line_in(matrix);
        const int rows = job.order - line.row, columns = int(min(job.columns - first, int64_t(COLUMNS))) - line.column;
        const int count = min(rows, columns) <= 0 ? 0 : line.is_row ? columns : rows;
        Real *outside = in_global(Own::element_of_thread(matrix, line.row, first + line.column));
        Real *inside = &in_panel(line.row, line.column, 0);
#pragma unroll
        for (int i = 0; i < COPIED; i++) {
            use(i, i < count, outside, inside);
            outside += line.is_row ? matrix.column_step : matrix.row_step;
            inside += line.is_row ? geometry.panel_pitch() : PARTS;
        }
    }

    DEVICE Real &in_panel(int row, int column, int part) const
    {
        return panel[column * geometry.panel_pitch() + row * PARTS + part];
    }

    DEVICE Row load(int row) const
    {
        Row x = {};
#pragma unroll
        for (int i = 0; i < PARTS * OWN_COLUMNS; i++)
            x.part[i % PARTS][i / PARTS] = in_panel(row, threadIdx.x % 32 + i / PARTS * 32, i % PARTS);
        return x;
    }

    DEVICE void store(int row, const Row &x) const
    {
#pragma unroll
        for (int i = 0; i < PARTS * OWN_COLUMNS; i++)
            in_panel(row, threadIdx.x % 32 + i / PARTS * 32, i % PARTS) = x.part[i % PARTS][i / PARTS];
    }

    DEVICE TileOfColumn factors_of(int column) const
    {
        return *reinterpret_cast<const TileOfColumn *>(t + column * geometry.t_pitch() + top * PARTS);
    }

    static DEVICE void add_from(int first_row, const TileOfColumn &factors, const Row &x, Row (&sums)[HEIGHT])
    {
#pragma unroll
        for (int row = first_row; row < HEIGHT; row++)
            Own::add_product_of_thread(&sums[row], PARTS, factors.reals + row * PARTS, x);
    }

    DEVICE void take_in_tile(int first, Row (&sums)[HEIGHT]) const
    {
#pragma unroll
        for (int step = 0; step < HEIGHT; step++)
            add_from(0, factors_of(first + step), load(first + step), sums);
    }

    DEVICE Row times_alpha(const Row &x) const
    {
        return Own::scale_of_thread(x, PARTS, Real(job.alpha.real), Real(job.alpha.imag));
    }

    /* Each row waits for the last, and a division would make that wait four times as long. So all of it that needs only
     * the diagonal is done beforehand. A power of two keeps the reciprocal of any number within range. */
    DEVICE void prepare_division(int row) const
    {
        constexpr Real FAR = sizeof(Real) == sizeof(float) ? 0x1p60 : 0x1p500;
        const Real *element = Own::element_of_thread(job.t, row, row);
        const Real real = job.is_unit ? 1 : element[0], imag = PARTS == 1 || job.is_unit ? 0 : element[PARTS - 1];
        const auto smith = Own::smith_divisor_of_thread(real, job.is_conjugate ? -imag : imag);
        const Real size = fabs(smith.denominator), factor = size < 1 / FAR ? FAR : size > FAR ? 1 / FAR : 1;
        divisions[row] = { smith.real * factor, smith.imag * factor, smith.denominator * factor,
                           1 / (smith.denominator * factor) };
    }

    /* One step of Newton's makes a quotient exact if it can be. */
    static DEVICE Row divide(Row x, const Division &by)
    {
        x = Own::scale_of_thread(x, PARTS, by.real, by.imag);
#pragma unroll
        for (int i = 0; i < PARTS * OWN_COLUMNS; i++) {
            Real &part = x.part[i % PARTS][i / PARTS];
            const Real rough = part * by.reciprocal,
                       fine = fma(fma(-by.denominator, rough, part), by.reciprocal, rough);
            part = isfinite(fine) && rough != 0 ? fine : rough;
        }
        return x;
    }

    /* The warps finish their tiles in turn, and those below take in each as soon as it is ready. */
    DEVICE void solve() const
    {
        Row sums[HEIGHT];
#pragma unroll
        for (int row = 0; row < HEIGHT; row++)
            sums[row] = times_alpha(load(top + row));
        for (int ready = 0; ready < job.order; ready += HEIGHT) {
            if (top == ready) {
#pragma unroll
                for (int row = 0; row < HEIGHT; row++) {
                    sums[row] = divide(sums[row], divisions[top + row]);
                    add_from(row + 1, factors_of(top + row), sums[row], sums);
                }
#pragma unroll
                for (int row = 0; row < HEIGHT; row++)
                    store(top + row, sums[row]);
            }
            __syncthreads();
            if (top > ready)
                take_in_tile(ready, sums);
        }
    }

    DEVICE void multiply() const
    {
        Row sums[HEIGHT] = {};
#pragma unroll 1
        for (int first = 0; first < (job.is_mirrored ? job.order : top); first += HEIGHT)
            take_in_tile(first, sums);
#pragma unroll
        for (int row = 0; row < HEIGHT && !job.is_mirrored; row++) {
            const TileOfColumn factors = factors_of(top + row);
            const Real *diagonal = factors.reals + row * PARTS;
            const Row x = load(top + row);
            Own::add_scaled_of_thread(&sums[row], PARTS, diagonal[0], diagonal[PARTS - 1], x);
            add_from(row + 1, factors, x, sums);
        }
        __syncthreads();
#pragma unroll
        for (int row = 0; row < HEIGHT; row++)
            store(top + row, times_alpha(sums[row]));
        __syncthreads();
    }

  public:
    DEVICE TriangleBlock(const gemmux_triangle_job &job, void *shared) : job(job), t(static_cast<Real *>(shared))
    {
    }

    /* A solve gets T negated, so that it too only adds. */
    DEVICE void take_triangle() const
    {
        const Line line = line_in(job.t);
        Real values[COPIED][PARTS] = {};
#pragma unroll
        for (int i = 0; i < OWN_REALS; i++) {
            const int row = line.row + !line.is_row * (i / PARTS), column = line.column + line.is_row * (i / PARTS);
            if (max(row, column) < job.order && (job.is_mirrored || row >= column + job.is_unit))
                values[i / PARTS][i % PARTS] =
                    in_global(Own::element_of_thread(job.t, max(row, column), min(row, column)))[i % PARTS];
        }
        if (job.solves && int(threadIdx.x) < job.order)
            prepare_division(threadIdx.x);
#pragma unroll
        for (int i = 0; i < OWN_REALS; i++) {
            const int row = line.row + !line.is_row * (i / PARTS), column = line.column + line.is_row * (i / PARTS);
            const bool is_imag = i % PARTS,
                       is_implied = row == column && (job.is_unit || (is_imag && job.is_hermitian));
            const bool is_conjugated = is_imag && job.is_conjugate != (job.is_hermitian && row < column);
            const Real value = values[i / PARTS][is_imag];
            if (column < geometry.column() / PARTS)
                t[column * geometry.t_pitch() + row * PARTS + is_imag] = is_implied                    ? Real(!is_imag)
                                                                         : job.solves != is_conjugated ? -value
                                                                                                       : value;
        }
    }

    /* From column `first` on. All loads start before the first value is used. */
    DEVICE void run_panel(int64_t first) const
    {
        Real values[COPIED][PARTS];
        for_each_element(job.b, first, [&](int i, bool exists, const Real *from, Real *) {
            values[i][0] = exists ? from[0] : 0, values[i][PARTS - 1] = exists ? from[PARTS - 1] : 0;
        });
        for_each_element(job.b, first, [&](int i, bool, const Real *, Real *to) {
            to[0] = values[i][0], to[PARTS - 1] = values[i][PARTS - 1];
        });
        __syncthreads();
        job.solves ? solve() : multiply();
        if (job.reads_d)
            for_each_element(job.d, first, [&](int, bool exists, const Real *old, Real *own) {
                Row x = { { { own[0] }, { own[PARTS - 1] } } };
                if (exists)
                    Own::add_scaled_of_thread(&x, PARTS, Real(job.beta.real), Real(job.beta.imag),
                                              { { { old[0] }, { old[PARTS - 1] } } });
                own[0] = x.part[0][0], own[PARTS - 1] = x.part[PARTS - 1][0];
            });
        for_each_element(job.d, first, [&](int, bool exists, Real *to, const Real *from) {
            const Real real = from[0], last = from[PARTS - 1];
            if (exists)
                to[0] = real, to[PARTS - 1] = last;
        });
        __syncthreads();
    }
};

template <class Real, int PARTS>
__global__ void __launch_bounds__(Geometry{ MAX_ORDER, PARTS }.threads(), PARTS == 1 ? 2 : 1)
    triangle_kernel(const __grid_constant__ gemmux_triangle_job job)
{
    extern __shared__ double2 shared[];
    const TriangleBlock<Real, PARTS> block(job, shared);
    pdl_wait();
    block.take_triangle();
    for (int64_t panel = blockIdx.x; panel * COLUMNS < job.columns; panel += gridDim.x)
        block.run_panel(panel * COLUMNS);
}
