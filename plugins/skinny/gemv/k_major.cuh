/* The products for operands whose lines both run along k, in whole units of 16 bytes. */
#pragma once

#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/ptx/mma.cuh"
#include "plugins/skinny/gemv/chunk.cuh"

namespace skinny::gemv
{

/* A chunk has STEPS along k. In mma's own order, where g is the row, each load takes a step of 64 bytes from eight
 * rows. Whole lines of the cache arrive sooner, and fewer rows make more blocks, so a chunk may be folded: g then
 * stands for piece g % fold of a step of row g / fold. That divides its ROWS by the fold, and multiplies its DEPTH. */
template <int SIZE, int LOADS, int STEPS>
struct KMajorLoader {
    static constexpr bool K_MAJOR = true;
    static constexpr int ROWS = 8 * LOADS, DEPTH = STEPS * 64 / SIZE;

    const char *large, *small;
    int row, rows_left, bytes_left; /* of the lane */
    uint32_t a[STEPS][LOADS][4];

    DEVICE KMajorLoader(const Params &params, const Window &window)
        : row(lane() / 4 >> params.log_fold), rows_left(window.rows - row)
    {
        const uint32_t byte = window.k * SIZE + (lane() & ((4 << params.log_fold) - 1)) * 16;
        large = step_on(window.large + byte, window.x + row, params.ld);
        small = window.small + byte;
        bytes_left = params.k * SIZE - byte;
    }

    DEVICE void advance(const Params &, uint32_t k)
    {
        large += k * SIZE, small += k * SIZE, bytes_left -= k * SIZE;
    }

    /* Only the large operand has an eviction. */
    template <class... Hint>
    DEVICE void load_step(const Params &params, int step, bool wanted, uint32_t (&to)[4], const char *line,
                          Hint... eviction) const
    {
        const int step_bytes = 64 << params.log_fold;
        ld_global_16_or_zero(wanted & (step * step_bytes < bytes_left), to,
                             step ? step_on(line, step, step_bytes) : line, eviction...);
    }

    DEVICE void load_large(const Params &params)
    {
        const int hop = 8 >> params.log_fold;
#pragma unroll
        for (int step = 0; step < STEPS; step++)
#pragma unroll
            for (int i = 0; i < LOADS; i++)
                load_step(params, step, i * hop < rows_left, a[step][i], i ? step_on(large, i * hop, params.ld) : large,
                          params.eviction);
    }
};

/* f16, bf16, TF32 and e4m3 on the tensor cores. The small operand is folded as the large one is, which divides
 * the WIDTH. Only sums of like pieces count: those on the diagonals of fold x fold squares. e4m3 is multiplied as f16.
 */
template <gemmux_type TYPE, int X_TILES, int Y_TILES, int STEPS>
struct KMajorMma : KMajorLoader<TYPE == GEMMUX_F32    ? 4
                                : TYPE == GEMMUX_E4M3 ? 1
                                                      : 2,
                                2 * X_TILES, STEPS> {
    static constexpr int WIDTH = 8 * Y_TILES;
    static constexpr bool TENSOR_CORES = true;

    uint32_t b[STEPS][Y_TILES][4];
    float acc[X_TILES][Y_TILES][4] = {};

    using KMajorMma::KMajorLoader::KMajorLoader;

    DEVICE void load(const Params &params)
    {
        this->load_large(params);
#pragma unroll
        for (int i = 0; i < STEPS * Y_TILES; i++) {
            const int y = this->row + (i % Y_TILES * 8 >> params.log_fold);
            this->load_step(params, i / Y_TILES, y < params.width, b[i / Y_TILES][i % Y_TILES],
                            step_on(this->small, y, params.small_y));
        }
    }

    /* The two registers that a lane's 16 bytes give to mma number `i`. */
    static DEVICE uint2 operand(const uint32_t (&words)[4], int i)
    {
        uint2 pair;
        if constexpr (TYPE == GEMMUX_E4M3)
            widen_fp8(words[i], false, pair.x, pair.y);
        else if constexpr (TYPE == GEMMUX_F32)
            pair = { round_to_tf32(__uint_as_float(words[2 * i])), round_to_tf32(__uint_as_float(words[2 * i + 1])) };
        else
            pair = { words[2 * i], words[2 * i + 1] };
        return pair;
    }

    DEVICE void multiply()
    {
        constexpr int MMAS = TYPE == GEMMUX_E4M3 ? 4 : 2;
#pragma unroll
        for (int i = 0; i < STEPS * MMAS; i++) {
#pragma unroll
            for (int x = 0; x < X_TILES; x++) {
                const uint2 upper = operand(this->a[i / MMAS][2 * x], i % MMAS);
                const uint2 lower = operand(this->a[i / MMAS][2 * x + 1], i % MMAS);
#pragma unroll
                for (int y = 0; y < Y_TILES; y++) {
                    const uint2 right = operand(b[i / MMAS][y], i % MMAS);
                    mma<TYPE == GEMMUX_E4M3 ? GEMMUX_F16 : TYPE>(acc[x][y], { upper.x, lower.x, upper.y, lower.y },
                                                                 right.x, right.y);
                }
            }
        }
    }

    /* Each diagonal's sum ends in its square's corner. Element (g + 1, 2 t + 1) lies four lanes further than (g, 2 t),
     * element (g + 2, 2 t + 2) nine, and (g + 4, 2 t + 4) eighteen. */
    DEVICE void deposit(const Params &params, Slab<KMajorMma> &slab)
    {
        const auto for_each_pair = [&](auto visit) {
#pragma unroll
            for (int i = 0; i < X_TILES * Y_TILES * 2; i++) {
                const int x = i / 2 / Y_TILES, y = i / 2 % Y_TILES, half = i % 2;
                visit(acc[x][y][2 * half], acc[x][y][2 * half + 1], 16 * x + 8 * half + lane() / 4,
                      8 * y + lane() % 4 * 2);
            }
        };
#pragma unroll
        for (int level = 0; level < 3 && level < params.log_fold; level++)
            for_each_pair([&](float &even, float odd, int, int) {
                even += __shfl_down_sync(~0U, level ? even : odd, level ? 9 * level : 4);
            });
        for_each_pair([&](float even, float odd, int x, int y) { slab[y][x] = even, slab[y + 1][x] = odd; });
    }
};

/* f32 on the CUDA cores. A lane loads its piece of every line of the small operand. */
template <int WIDTH_, int LOADS, int STEPS>
struct KMajorFma : KMajorLoader<4, LOADS, STEPS> {
    static constexpr int WIDTH = WIDTH_;
    static constexpr bool TENSOR_CORES = false;

    uint32_t b[STEPS][WIDTH][4];
    float acc[LOADS * WIDTH] = {};

    using KMajorFma::KMajorLoader::KMajorLoader;

    DEVICE void load(const Params &params)
    {
        this->load_large(params);
#pragma unroll
        for (int i = 0; i < STEPS * WIDTH; i++)
            this->load_step(params, i / WIDTH, i % WIDTH < params.width, b[i / WIDTH][i % WIDTH],
                            step_on(this->small, i % WIDTH, params.small_y));
    }

    DEVICE void multiply()
    {
#pragma unroll
        for (int k = 0; k < STEPS * 4; k++)
#pragma unroll
            for (int i = 0; i < LOADS * WIDTH; i++)
                acc[i] = fmaf(__uint_as_float(this->a[k / 4][i / WIDTH][k % 4]),
                              __uint_as_float(b[k / 4][i % WIDTH][k % 4]), acc[i]);
    }

    DEVICE void deposit(const Params &params, Slab<KMajorFma> &slab)
    {
#pragma unroll
        for (int level = 0; level < 5 && level < 2 + params.log_fold; level++)
#pragma unroll
            for (float &sum : acc)
                sum += __shfl_down_sync(~0U, sum, 1 << level);
#pragma unroll
        for (int i = 0; i < LOADS * WIDTH; i++)
            if (lane() % 4 == 0)
                slab[i % WIDTH][i / WIDTH * 8 + lane() / 4] = acc[i];
    }
};

} // namespace skinny::gemv
