/* The kernel that takes any problem. A block of 16 x 16 threads computes a square tile of D on the CUDA cores:
 *
 *                   B: DEPTH x SIDE
 *                    +---------+       global --any layout--> registers, while the slice before is multiplied
 *                    +---------+       registers --any type--> shared, two slices of Real planes
 *        A:    +--+  +---------+       shared --16-byte loads--> (SIDE / 16)^2 accumulators in each thread
 *      SIDE x  |  |  |    D    |       accumulators --shared--> the general epilogue, a warp along a column
 *      DEPTH   +--+  +---------+
 *
 * Only the type of the accumulators is compiled in. Offsets come from tables in shared memory, so a nested axis costs
 * no more than a flat one. Each sum takes its products in order of k. Blocks loop over tiles, so any count fits. */
#pragma once

#include "plugins/common/epilogue/general.h"
#include "plugins/common/numeric/integer.h"
#include "plugins/common/ptx/compiler.cuh"

#include <type_traits>

constexpr int THREADS_ACROSS = 16;
constexpr int THREADS = THREADS_ACROSS * THREADS_ACROSS;
constexpr int TABLE_DEPTH = THREADS; /* each thread works out one offset along k */

/* Real is float, double, or uint32_t, in which i32 accumulators wrap. PARTS is 2 for complex accumulators. */
template <class Real_, int PARTS_, int SIDE_, int DEPTH_>
struct Tiling {
    using Real = Real_;
    using Bits = std::conditional_t<sizeof(Real) == 8, uint64_t, uint32_t>; /* holds any input that is summed so */
    static constexpr int PARTS = PARTS_, SIDE = SIDE_, DEPTH = DEPTH_;
    static constexpr int OWNED = SIDE / THREADS_ACROSS; /* rows, and columns, of a thread */
    static constexpr int RUN = 16 / sizeof(Real);       /* of which so many are consecutive */
    static constexpr int LOADS = SIDE * DEPTH / THREADS;
    static constexpr int RESIDENT = OWNED * PARTS * sizeof(Real) > 16 ? 1 : 2; /* more would spill registers */

    using Slice = Real[PARTS][DEPTH][SIDE + RUN]; /* padded for threads that write along k */
    using Accumulators = Real[PARTS][OWNED][OWNED];

    struct Offsets {
        int64_t across[SIDE], along[TABLE_DEPTH];
    };
    struct alignas(16) Shared {
        union {
            Slice slices[2][2];                         /* [stage][A or B] */
            Real finished[PARTS][THREADS_ACROSS][SIDE]; /* one column from each thread */
        };
        Offsets a, b;
    };

    /* Where in the tile the thread at `position` has its row, or column, number `i`. */
    static __device__ int place(int position, int i)
    {
        return (i / RUN * THREADS_ACROSS + position) * RUN + i % RUN;
    }
};

template <class Real, class Bits>
DEVICE Real widen(gemmux_type type, Bits bits)
{
    if (std::is_integral_v<Real>)
        return Real(int8_t(bits));
    if (type == GEMMUX_F64 && sizeof(Real) == 8)
        return Real(__longlong_as_double(bits));
    return Real(type == GEMMUX_F16    ? gemmux_f16_to_f32(uint16_t(bits))
                : type == GEMMUX_BF16 ? gemmux_bf16_to_f32(uint16_t(bits))
                : type == GEMMUX_E4M3 ? gemmux_e4m3_to_f32(uint8_t(bits))
                : type == GEMMUX_E5M2 ? gemmux_e5m2_to_f32(uint8_t(bits))
                                      : gemmux_f32_of_bits(uint32_t(bits)));
}

/* Brings a thread's share of each slice of A or B to shared memory. Neighbouring threads take neighbouring elements,
 * whichever way the operand runs. */
template <class T>
struct SliceLoader {
    const gemmux_matrix matrix;
    const typename T::Offsets &offsets;
    const bool runs_along_k;
    typename T::Bits fetched[T::PARTS][T::LOADS];

    __device__ int across(int i) const
    {
        return runs_along_k ? threadIdx.x / T::DEPTH + i * (THREADS / T::DEPTH) : threadIdx.x % T::SIDE;
    }

    __device__ int along(int i) const
    {
        return runs_along_k ? threadIdx.x % T::DEPTH : threadIdx.x / T::SIDE + i * (THREADS / T::SIDE);
    }

    template <class Stored>
    DEVICE void fetch_as(const int64_t (&index)[T::LOADS], int steps_left)
    {
#pragma unroll
        for (int i = 0; i < T::LOADS; i++) {
            const bool inside = along(i) < steps_left;
            fetched[0][i] = inside ? static_cast<const Stored *>(matrix.real)[index[i]] : 0;
            if constexpr (T::PARTS == 2)
                fetched[1][i] = inside ? static_cast<const Stored *>(matrix.imag)[index[i]] : 0;
        }
    }

    /* Starts the loads of the slice at `step` of a table of `steps`. Past those, zero bits are zero in any type. */
    DEVICE void fetch(int step, int steps)
    {
        int64_t index[T::LOADS];
#pragma unroll
        for (int i = 0; i < T::LOADS; i++)
            index[i] = offsets.across[across(i)] + offsets.along[step + along(i)];
        if (T::PARTS == 2 || matrix.operand->swizzle.bits != 0) {
#pragma unroll
            for (int i = 0; i < T::LOADS; i++)
                index[i] = gemmux_swizzle_apply(matrix.operand->swizzle, index[i]) * matrix.parts_per_step;
        }

        const int size = gemmux_type_size(matrix.part);
        if (size == 1 || std::is_integral_v<typename T::Real>)
            fetch_as<uint8_t>(index, steps - step);
        else if (size == 2)
            fetch_as<uint16_t>(index, steps - step);
        else if (size == 4 || sizeof(typename T::Bits) == 4)
            fetch_as<uint32_t>(index, steps - step);
        else
            fetch_as<typename T::Bits>(index, steps - step);
    }

    DEVICE void deliver_as(gemmux_type type, typename T::Slice &slice) const
    {
#pragma unroll
        for (int i = 0; i < T::LOADS; i++) {
            slice[0][along(i)][across(i)] = widen<typename T::Real>(type, fetched[0][i]);
            if constexpr (T::PARTS == 2) {
                const auto imag = widen<typename T::Real>(type, fetched[1][i]);
                slice[1][along(i)][across(i)] = gemmux_matrix_is_conjugate(&matrix) ? -imag : imag;
            }
        }
    }

    /* The usual type skips the tests for all the others. */
    DEVICE void deliver(typename T::Slice &slice) const
    {
        constexpr gemmux_type usual = sizeof(typename T::Real) == 8 ? GEMMUX_F64 : GEMMUX_F32;
        if (std::is_floating_point_v<typename T::Real> && matrix.part == usual)
            deliver_as(usual, slice);
        else
            deliver_as(matrix.part, slice);
    }
};

template <class T>
DEVICE void read_owned(const typename T::Slice &slice, int step, int position,
                       typename T::Real (&values)[T::PARTS][T::OWNED])
{
#pragma unroll
    for (int part = 0; part < T::PARTS; part++) {
#pragma unroll
        for (int i = 0; i < T::OWNED; i += T::RUN) {
            const uint4 run = *reinterpret_cast<const uint4 *>(&slice[part][step][T::place(position, i)]);
            memcpy(&values[part][i], &run, sizeof run);
        }
    }
}

template <class T>
DEVICE void multiply_slices(const typename T::Slice (&slices)[2], typename T::Accumulators &acc)
{
#pragma unroll 8
    for (int step = 0; step < T::DEPTH; step++) {
        typename T::Real a[T::PARTS][T::OWNED], b[T::PARTS][T::OWNED];
        read_owned<T>(slices[0], step, threadIdx.x % THREADS_ACROSS, a);
        read_owned<T>(slices[1], step, threadIdx.x / THREADS_ACROSS, b);
#pragma unroll
        for (int j = 0; j < T::OWNED; j++) {
#pragma unroll
            for (int i = 0; i < T::OWNED; i++) {
                acc[0][j][i] += a[0][i] * b[0][j];
                if constexpr (T::PARTS == 2) {
                    acc[0][j][i] -= a[1][i] * b[1][j];
                    acc[1][j][i] += a[1][i] * b[0][j];
                    acc[1][j][i] += a[0][i] * b[1][j];
                }
            }
        }
    }
}

/* Not inlined, since its divisions are long, and rarely run. */
static __device__ __noinline__ int64_t nested_offset(int64_t stride, const gemmux_nest *nest, int64_t index)
{
    return gemmux_axis_offset(stride, nest, index);
}

DEVICE int64_t axis_offset(int64_t stride, const gemmux_nest &nest, int64_t index)
{
    return nest.extent[0] == 0 ? index * stride : nested_offset(stride, &nest, index);
}

struct TilePlace {
    int64_t row, column, batch;
};

template <class T>
DEVICE void accumulate_tile(const gemmux_problem &problem, const gemmux_args &args, TilePlace tile,
                            typename T::Shared &shared, typename T::Accumulators &acc)
{
    SliceLoader<T> a = { gemmux_matrix_at(&problem, &problem.a, args.a, args.a_imag, tile.batch),
                         shared.a,
                         !gemmux_operand_runs_down(&problem.a),
                         {} };
    SliceLoader<T> b = { gemmux_matrix_at(&problem, &problem.b, args.b, args.b_imag, tile.batch),
                         shared.b,
                         bool(gemmux_operand_runs_down(&problem.b)),
                         {} };

    if (threadIdx.x < T::SIDE) { /* past an edge the last row or column is read again, and its results dropped */
        const int64_t row = gemmux_min(tile.row + threadIdx.x, problem.m - 1);
        const int64_t column = gemmux_min(tile.column + threadIdx.x, problem.n - 1);
        shared.a.across[threadIdx.x] = a.matrix.origin + axis_offset(problem.a.row_stride, problem.a.row_nest, row);
        shared.b.across[threadIdx.x] = b.matrix.origin + axis_offset(problem.b.col_stride, problem.b.col_nest, column);
    }
    for (int64_t first = 0; first < problem.k; first += TABLE_DEPTH) {
        const int steps = int(gemmux_min(TABLE_DEPTH, problem.k - first));
        /* The old table was last read before the barrier of its last slice. */
        shared.a.along[threadIdx.x] = axis_offset(problem.a.col_stride, problem.a.col_nest, first + threadIdx.x);
        shared.b.along[threadIdx.x] = axis_offset(problem.b.row_stride, problem.b.row_nest, first + threadIdx.x);
        __syncthreads();
        a.fetch(0, steps);
        b.fetch(0, steps);
#pragma unroll 1
        for (int step = 0; step < steps; step += T::DEPTH) {
            auto &slices = shared.slices[step / T::DEPTH % 2];
            a.deliver(slices[0]);
            b.deliver(slices[1]);
            __syncthreads(); /* this stage is whole, and nobody reads the other any more */
            if (step + T::DEPTH < steps) {
                a.fetch(step + T::DEPTH, steps);
                b.fetch(step + T::DEPTH, steps);
            }
            multiply_slices<T>(slices, acc);
        }
    }
}

/* The accumulators pass through shared memory, so that stores coalesce and the epilogue's code stands once. */
template <class T>
DEVICE void finish_tile(const gemmux_problem &problem, const gemmux_args &args, TilePlace tile,
                        typename T::Shared &shared, const typename T::Accumulators &acc)
{
    const gemmux_epilogue epilogue = gemmux_epilogue_at(&problem, &args, tile.batch);
    const int row = threadIdx.x % T::SIDE;

#pragma unroll 1
    for (int pass = 0; pass < T::OWNED; pass++) {
        __syncthreads();
#pragma unroll
        for (int part = 0; part < T::PARTS; part++) {
#pragma unroll
            for (int i = 0; i < T::OWNED; i++) {
                auto sum = acc[part][0][i];
#pragma unroll
                for (int j = 1; j < T::OWNED; j++) /* registers cannot be indexed by `pass` */
                    sum = j == pass ? acc[part][j][i] : sum;
                shared.finished[part][threadIdx.x / THREADS_ACROSS][T::place(threadIdx.x % THREADS_ACROSS, i)] = sum;
            }
        }
        __syncthreads();
#pragma unroll 1
        for (int owner = threadIdx.x / T::SIDE; owner < THREADS_ACROSS; owner += THREADS / T::SIDE) {
            const int64_t column = tile.column + T::place(owner, pass);
            if (tile.row + row >= problem.m || column >= problem.n)
                break;
            const auto real = shared.finished[0][owner][row];
            const auto imag = T::PARTS == 2 ? shared.finished[T::PARTS - 1][owner][row] : 0;
            if constexpr (std::is_same_v<typename T::Real, float>)
                gemmux_epilogue_finish_f32(&epilogue, tile.row + row, column, real, imag);
            else if constexpr (std::is_same_v<typename T::Real, double>)
                gemmux_epilogue_finish_f64(&epilogue, tile.row + row, column, real, imag);
            else
                gemmux_epilogue_finish_i32(&epilogue, tile.row + row, column, int32_t(real));
        }
    }
}

template <class T>
static __global__ void __launch_bounds__(THREADS, T::RESIDENT)
    gemm_general(const __grid_constant__ gemmux_problem problem, const __grid_constant__ gemmux_args args)
{
    __shared__ typename T::Shared shared;
    const int64_t tiles_m = gemmux_divide_up(problem.m, T::SIDE), tiles_n = gemmux_divide_up(problem.n, T::SIDE);

    for (int64_t index = blockIdx.x; index < tiles_m * tiles_n * gemmux_problem_batches(&problem); index += gridDim.x) {
        const TilePlace tile = { index % tiles_m * T::SIDE, index / tiles_m % tiles_n * T::SIDE,
                                 index / tiles_m / tiles_n };
        typename T::Accumulators acc = {};
        if (gemmux_epilogue_at(&problem, &args, 0).has_product)
            accumulate_tile<T>(problem, args, tile, shared, acc);
        finish_tile<T>(problem, args, tile, shared, acc);
    }
}
