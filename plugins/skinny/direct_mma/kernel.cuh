/* The kernel for 16-bit products of a few microseconds. Warps load their fragments for mma.sync straight from global
 * memory, all at once, and store D from their accumulators. So the launch and one trip to memory are most of its time.
 *
 * A warp has a tile of up to 32 x 32, and takes k in chunks of 32. Of each such square of A, B or D, as it lies in
 * memory, lane (g, t) has 16 bytes in four lines:
 *
 *                  t = 0     1        2        3
 *        line 0  |  g = 0 |        |        |        |      mma.sync takes rows and k in any order, so long as its
 *             1  |  g = 1 |        |        |        |      operands agree. In this order the lines along k are
 *             2  |  g = 0 |        |        |        |      fragments as they are, those along m or n become
 *             :  :        :                                 fragments by movmatrix, and the accumulators come
 *             8  |  g = 2 |        |        |        |      out as the lines of D.
 *
 * Where k is long, a block's warps share it, and add up through shared memory. */
#pragma once

#include "plugins/common/head_start.cuh"
#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/convert.h"
#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/load_store.cuh"
#include "plugins/common/ptx/mma.cuh"
#include "plugins/common/ptx/predicated.cuh"
#include "plugins/skinny/direct_mma/config.cuh"

namespace skinny::mma_tiles
{

/* Strides count bytes. */
struct Matrix {
    char *first;
    uint32_t pitch, batch_stride;
};

/* blockIdx is (m, n, member of the batch). */
struct Params {
    HeadStart<A_B_AND_C> head_start;
    Matrix a, b, d;
    int m, n, k, tile_m, tile_n;
    uint8_t tiles_m; /* of a block */
    bool reads_d;
    float alpha, beta; /* beta is -0 unless it reads D */
    const char *bias;  /* or NULL */
};

/* Along m, n or k. */
struct Range {
    int first, end;
};

/* A lane's runs in a square of a matrix. */
class Square
{
    const Matrix &matrix;
    const int line, lines_left;

  public:
    const int start; /* along the lines */
    const bool is_inside;

    DEVICE Square(const Matrix &matrix, Range along, Range across)
        : matrix(matrix), line(across.first + threadIdx.x % 32 / 8 * 8 + threadIdx.x / 4 % 2),
          lines_left(across.end - line), start(along.first + threadIdx.x % 4 * RUN), is_inside(start < along.end)
    {
    }

    DEVICE bool has(int run) const
    {
        return is_inside && 2 * run < lines_left;
    }

    DEVICE char *address(int run) const
    {
        return matrix.first + (blockIdx.z * matrix.batch_stride + (line + 2 * run) * matrix.pitch + start * 2);
    }
};

/* A lane's part of A or B, whose `rows` are along m or n. It has zeros past their end, and past that of k. */
template <bool MN_MAJOR, int CHUNKS>
class Input
{
    uint32_t runs[CHUNKS][LINES][RUN / 2];
    const uint32_t zero; /* which ptxas cannot know */

  public:
    DEVICE Input(const Matrix &matrix, Range rows, Range k) : zero(k.end >> 31)
    {
        const Square first(matrix, k, rows); /* along k, the others' addresses differ from its own by constants */
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++, k.first += SIDE) {
            const Square square(matrix, MN_MAJOR ? rows : k, MN_MAJOR ? k : rows);
#pragma unroll
            for (int i = 0; i < LINES; i++)
                ld_global_16_or_zero(square.has(i), runs[chunk][i],
                                     MN_MAJOR ? square.address(i) : first.address(i) + chunk * SIDE * 2);
        }
    }

    /* Two neighbours along k, in one of the lane's four rows. */
    DEVICE uint32_t pair(int chunk, int row, int index) const
    {
        return MN_MAJOR ? movmatrix(runs[chunk][index][row]) : runs[chunk][row][index];
    }

    /* The same in a new register. Rows must alternate in mma.sync's first operand, and ptxas would copy them into that
     * order anew for each instruction. */
    DEVICE uint32_t moved_pair(int chunk, int row, int index) const
    {
        return pair(chunk, row, index) ^ (MN_MAJOR ? 0 : zero);
    }
};

/* The sums of one run of D. */
struct Run {
    float2 pairs[RUN / 2];
};

/* n is on mma.sync's side of 16, so that neighbouring accumulators run along m. */
struct Sums {
    float acc[LINES / 2][RUN / 2][4];

    template <gemmux_type TYPE, class A, class B>
    DEVICE void add_product(const A &a, const B &b, int chunk)
    {
#pragma unroll
        for (int k = 0; k < RUN / 2; k += 2) {
            uint32_t rows[LINES][2];
#pragma unroll
            for (int i = 0; i < 2 * LINES; i++)
                rows[i / 2][i % 2] = a.pair(chunk, i / 2, k + i % 2);
#pragma unroll
            for (int j = 0; j < LINES; j += 2) {
                const uint32_t columns[] = { b.moved_pair(chunk, j, k), b.moved_pair(chunk, j + 1, k),
                                             b.moved_pair(chunk, j, k + 1), b.moved_pair(chunk, j + 1, k + 1) };
#pragma unroll
                for (int i = 0; i < LINES; i++)
                    mma<TYPE>(acc[j / 2][i], columns, rows[i][0], rows[i][1]);
            }
        }
    }

    DEVICE Run run(int index) const
    {
        Run run;
#pragma unroll
        for (int i = 0; i < RUN / 2; i++)
            run.pairs[i] = { acc[index / 2][i][index % 2 * 2], acc[index / 2][i][index % 2 * 2 + 1] };
        return run;
    }
};

/* COUNT of a lane's runs of D, from its run `first` on. Their old values and the bias are fetched beside the inputs. */
template <gemmux_type TYPE, int COUNT>
class Output
{
    const float alpha, beta;
    uint4 *addresses[COUNT];
    bool is_wanted[COUNT];
    uint32_t old[COUNT][RUN / 2], bias[RUN];

    static DEVICE float widen(uint32_t bits)
    {
        return TYPE == GEMMUX_F16 ? gemmux_f16_to_f32(bits) : gemmux_bf16_to_f32(bits);
    }

  public:
    DEVICE Output(const Params &params, Range rows, Range columns, int first) : alpha(params.alpha), beta(params.beta)
    {
        constexpr uint32_t MINUS_ZERO = 0x8000; /* which changes nothing, not even a zero's sign */
        const Square square(params.d, rows, columns);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            char *address = materialize(square.address(first + i));
            addresses[i] = reinterpret_cast<uint4 *>(address);
            is_wanted[i] = first < LINES && square.has(first + i);
            ld_global_16_or_zero(params.reads_d && is_wanted[i], old[i], address);
        }
#pragma unroll
        for (int i = 0; i < RUN; i++)
            bias[i] =
                ld_global_or<uint16_t>(params.bias && is_wanted[0], params.bias + square.start * 2 + i * 2, MINUS_ZERO);
    }

    DEVICE void store(int index, const Run &sums) const
    {
        const auto pair = [&](int i) {
            const auto finish = [&](float sum, int half) {
                return fmaf(beta, widen(old[index][i] >> 16 * half), fmaf(alpha, sum, widen(bias[2 * i + half])));
            };
            return cvt_pair<TYPE>(finish(sums.pairs[i].x, 0), finish(sums.pairs[i].y, 1));
        };
        st_global_if(is_wanted[index], addresses[index], { pair(0), pair(1), pair(2), pair(3) });
    }
};

constexpr int SHARE_BYTES = SIDE * SIDE * sizeof(float); /* of each warp that shares a k */

/* Each of the first four warps adds up one run of every lane, in the order of the warps, whose number is even. */
template <gemmux_type TYPE>
DEVICE void add_shares(const Sums &sums, const Output<TYPE, 1> &output)
{
    constexpr int PAIRS = RUN / 2;
    extern __shared__ float2 shares[][LINES][PAIRS][32];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < LINES * PAIRS; i++)
        shares[warp][i % LINES][i / LINES][lane] = sums.run(i % LINES).pairs[i / LINES];
    __syncthreads();
    if (warp >= LINES)
        return;

    Run total = {};
    int sender = 0;
#pragma unroll 1
    do {
#pragma unroll
        for (int i = 0; i < 2 * PAIRS; i++) {
            const float2 share = shares[sender + i / PAIRS][warp][i % PAIRS][lane];
            total.pairs[i % PAIRS].x += share.x;
            total.pairs[i % PAIRS].y += share.y;
        }
    } while ((sender += 2) < blockDim.x / 32);
    output.store(0, total);
}

template <gemmux_type TYPE, bool A_MN, bool B_MN, int CHUNKS, bool SPLITS>
__global__ void __launch_bounds__(32 * most_warps(CHUNKS, SPLITS), 1) multiply(const __grid_constant__ Params params)
{
    params.head_start.take({ params.a.first, params.b.first, params.d.first },
                           (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x);
    const auto cut = [](int index, int step, int end) { return Range{ index * step, min(index * step + step, end) }; };
    const int warp = threadIdx.x / 32;
    const Range rows = cut(SPLITS ? blockIdx.x : blockIdx.x * params.tiles_m + warp / 2, params.tile_m, params.m);
    const Range columns = cut(SPLITS ? blockIdx.y : blockIdx.y * 2 + warp % 2, params.tile_n, params.n);
    const Range k = { SPLITS ? warp * CHUNKS * SIDE : 0, params.k };

    pdl_wait();
    const Input<A_MN, CHUNKS> a(params.a, rows, k);
    const Input<B_MN, CHUNKS> b(params.b, columns, k);
    const Output<TYPE, SPLITS ? 1 : LINES> output(params, rows, columns, SPLITS ? warp : 0);
    keep_loads_above(params.k);

    Sums sums = {};
#pragma unroll
    for (int chunk = 0; chunk < CHUNKS; chunk++)
        sums.add_product<TYPE>(a, b, chunk);
    if constexpr (SPLITS) {
        add_shares(sums, output);
    } else {
#pragma unroll
        for (int i = 0; i < LINES; i++)
            output.store(i, sums.run(i));
    }
}

} // namespace skinny::mma_tiles
