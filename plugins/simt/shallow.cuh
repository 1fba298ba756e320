/* Products with so little k that storing D, or merely starting, takes longer than the arithmetic.
 *
 *               B: k x columns
 *           +------+------+-----     A block reads all of k for its tile at once, an element at a time, so any
 *      +-+  +------+------+-----     alignment will do. After one barrier its warps take turns at the columns,
 *   A: | |  |warp 0|warp 1| ...      COLUMNS at a time. A lane has ROWS rows, 32 apart, and stores straight from
 *      +-+  +------+------+-----     its registers. */
#pragma once

#include "plugins/common/head_start.cuh"
#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/divisor.cuh"
#include "plugins/common/simt/number.cuh"

constexpr int SHALLOW_WARPS = 8, SHALLOW_THREADS = 32 * SHALLOW_WARPS;
constexpr int SHALLOW_FETCH = 8; /* the values of k that a thread has in flight */

/* A or B, as lines along k: the rows of A, or the columns of B. Strides count bytes. */
struct Lines {
    const char *first;
    int64_t line_stride, k_stride, batch_stride;
    int count;
    int conjugate;
};

struct ShallowCall {
    HeadStart<A_B_AND_C> head_start;
    void *d;
    Lines inputs[2];
    int64_t ld, batch_stride;
    Divisor tiles_m, tiles_n;
    Divisor tile_lines; /* its rows and its columns */
    int fetches;        /* one for each line and stretch of k */
    int k, reads_c;
    gemmux_scalar alpha, beta;
};

/* Shared memory holds, for each k, the tile's rows of A and then its columns of B. Past the edges the last line and
 * the last k are read again, which spares all branches, and meets only sums that are dropped. */
template <class In, int ROWS>
DEVICE void fetch_lines(const ShallowCall &call, uint32_t batch, int first_row, int first_column, SumOf<In> *shared)
{
    const int lines = call.tile_lines.value;
#pragma unroll 1
    for (int item = threadIdx.x; item < call.fetches; item += SHALLOW_THREADS) {
        int stretch = item;
        const int line = call.tile_lines.take(stretch);
        const uint32_t first_k = stretch * SHALLOW_FETCH;
        const bool is_b = line >= 32 * ROWS;
        const Lines &input = call.inputs[is_b];
        const uint32_t index = min((is_b ? first_column - 32 * ROWS : first_row) + line, input.count - 1);
        const int64_t k_stride = input.k_stride;
        const char *from = input.first + batch * input.batch_stride + index * input.line_stride + first_k * k_stride;
        In values[SHALLOW_FETCH];
#pragma unroll
        for (int i = 0; i < SHALLOW_FETCH; i++) {
            values[i] = *reinterpret_cast<const In *>(from);
            if (i + 1 < call.k - int(first_k))
                from += k_stride;
            materialize_global(from);
        }
#pragma unroll
        for (int i = 0; i < SHALLOW_FETCH; i++)
            shared[(first_k + i) * lines + line] = conjugate_if(input.conjugate, SumOf<In>(values[i]));
    }
}

template <class In, class Out, int ROWS, int COLUMNS>
static __global__ void __launch_bounds__(SHALLOW_THREADS, sizeof(In) == 16 ? 2 : 3)
    gemm_shallow(const __grid_constant__ ShallowCall call)
{
    using Accumulator = SumOf<In>;
    using Accumulators = Run<Accumulator, 1>;
    constexpr int RUN = COLUMNS < WIDE<Accumulator> ? COLUMNS : WIDE<Accumulator>;
    extern __shared__ __align__(16) char memory[];
    Accumulator *shared = reinterpret_cast<Accumulator *>(memory);

    call.head_start.take({ call.inputs[0].first, call.inputs[1].first, call.d });
    const int lines = call.tile_lines.value, tile_columns = lines - 32 * ROWS, lane = threadIdx.x % 32;
    int batch = blockIdx.x;
    const int first_row = call.tiles_m.take(batch) * 32 * ROWS, first_column = call.tiles_n.take(batch) * tile_columns;
    const int rows = call.inputs[0].count - first_row - lane,
              columns = min(tile_columns, call.inputs[1].count - first_column);
    const Accumulator alpha = number_of<Accumulator>(call.alpha), beta = number_of<Accumulator>(call.beta);
    Out *corner = static_cast<Out *>(call.d) + batch * call.batch_stride + first_column * call.ld + first_row + lane;

    pdl_wait();
    fetch_lines<In, ROWS>(call, batch, first_row, first_column, shared);
    __syncthreads();

#pragma unroll 1
    for (int column = threadIdx.x / 32 * COLUMNS; column < columns; column += SHALLOW_WARPS * COLUMNS) {
        Accumulators acc[COLUMNS][ROWS] = {};
        const Accumulator *a = shared + lane, *b = shared + 32 * ROWS + column;
        __builtin_assume(call.k > 0);
#pragma unroll 1
        for (int k = 0; k < call.k; k++, a += lines, b += lines) {
#pragma unroll
            for (int j = 0; j < COLUMNS; j += RUN) {
                const Run<Accumulator, RUN> run = load_run<RUN>(b + j);
#pragma unroll
                for (int r = 0; r < RUN; r++)
#pragma unroll
                    for (int i = 0; i < ROWS; i++)
                        add_product(acc[j + r][i].at[0], a[32 * i], run.at[r]);
            }
        }

        const auto for_elements = [&](auto use) {
            Out *line = corner + column * call.ld;
#pragma unroll
            for (int j = 0; j < COLUMNS; j++, line += call.ld) {
                materialize_global(line);
#pragma unroll
                for (int i = 0; i < ROWS; i++)
                    use(acc[j][i], line[32 * i], 32 * i < rows && j < columns - column);
            }
        };
        for_elements([&](Accumulators &sum, Out &, bool) {
            const Accumulators product = sum;
            add_multiple(sum = {}, alpha, product);
        });
        if (call.reads_c)
            for_elements([&](Accumulators &sum, Out &c, bool inside) {
                add_multiple(sum, beta, { inside ? Accumulator(c) : Accumulator{} });
            });
        for_elements([](Accumulators &sum, Out &d, bool inside) {
            if (inside)
                d = Out(sum.at[0]);
        });
    }
}
