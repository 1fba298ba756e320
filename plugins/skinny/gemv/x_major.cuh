/* The products for a large operand whose lines run along x. The small one may lie anyhow. */
#pragma once

#include "plugins/common/ptx/mma.cuh"
#include "plugins/skinny/gemv/chunk.cuh"

namespace skinny::gemv
{

struct XMajorLoader {
    static constexpr bool K_MAJOR = false;

    const char *large, *small;
    int rows_left, k_left; /* of the lane */

    /* The lane's first element has this `x` and `line` in a chunk. */
    DEVICE XMajorLoader(const Params &params, const Window &window, uint32_t size, int x, int line)
        : large(step_on(window.large + (window.x + x) * size, window.k + line, params.ld)),
          small(step_on(window.small, window.k + line, params.small_k)), rows_left(window.rows - x),
          k_left(params.k - window.k - line)
    {
    }

    DEVICE void advance(const Params &params, uint32_t k)
    {
        large = step_on(large, k, params.ld), small = step_on(small, k, params.small_k), k_left -= k;
    }
};

/* f16 and bf16, in whole units of 16 bytes. A lane loads x = 8 g to 8 g + 7 of the lines t, t + 4 and so on, and pairs
 * them along k in its registers. Each two of those x are rows g and g + 8 of one mma. */
template <gemmux_type TYPE, int Y_TILES, int STEPS>
struct XMajorMma : XMajorLoader {
    static constexpr bool TENSOR_CORES = true;
    static constexpr int ROWS = 64, WIDTH = 8 * Y_TILES, DEPTH = 16 * STEPS, LINES = 4 * STEPS;

    uint32_t a[LINES][4], b[Y_TILES][LINES];
    float acc[4][Y_TILES][4] = {};

    DEVICE XMajorMma(const Params &params, const Window &window)
        : XMajorLoader(params, window, 2, lane() / 4 * 8, lane() % 4)
    {
    }

    DEVICE void load(const Params &params)
    {
#pragma unroll
        for (int i = 0; i < LINES; i++)
            ld_global_16_or_zero((rows_left > 0) & (4 * i < k_left), a[i], step_on(large, 4 * i, params.ld),
                                 params.eviction);
#pragma unroll
        for (int tile = 0; tile < Y_TILES; tile++) {
            const int y = 8 * tile + lane() / 4;
#pragma unroll
            for (int i = 0; i < LINES; i++)
                b[tile][i] =
                    ld_global_or<uint16_t>((y < params.width) & (4 * i < k_left),
                                           step_on(step_on(small, y, params.small_y), 4 * i, params.small_k), 0);
        }
    }

    DEVICE void multiply()
    {
        constexpr uint32_t LOW_HALVES = 0x5410, HIGH_HALVES = 0x7632;
#pragma unroll
        for (int i = 0; i < LINES; i += 4) {
#pragma unroll
            for (int x = 0; x < 4; x++) {
                const uint32_t left[] = { __byte_perm(a[i][x], a[i + 1][x], LOW_HALVES),
                                          __byte_perm(a[i][x], a[i + 1][x], HIGH_HALVES),
                                          __byte_perm(a[i + 2][x], a[i + 3][x], LOW_HALVES),
                                          __byte_perm(a[i + 2][x], a[i + 3][x], HIGH_HALVES) };
#pragma unroll
                for (int y = 0; y < Y_TILES; y++)
                    mma<TYPE>(acc[x][y], left, __byte_perm(b[y][i], b[y][i + 1], LOW_HALVES),
                              __byte_perm(b[y][i + 2], b[y][i + 3], LOW_HALVES));
            }
        }
    }

    DEVICE void deposit(const Params &params, Slab<XMajorMma> &slab) const
    {
#pragma unroll
        for (int i = 0; i < 4 * Y_TILES; i++) {
            const int half = i % 2, odd = i / 2 % 2, tile = i / 4, y = 8 * tile + lane() % 4 * 2 + odd;
            const float *first = acc[2 * half][tile] + odd, *second = acc[2 * half + 1][tile] + odd;
            if (y < params.width)
                reinterpret_cast<float4 &>(slab[y][lane() / 4 * 8 + 4 * half]) = { first[0], first[2], second[0],
                                                                                   second[2] };
        }
    }
};

/* f32 at any alignment, on the CUDA cores. A lane has every 32nd x. The warp loads each element of the small operand
 * once, and passes it round. */
template <int WIDTH_, int LOADS, int DEPTH_>
struct XMajorFma : XMajorLoader {
    static constexpr bool TENSOR_CORES = false;
    static constexpr int ROWS = 32 * LOADS, WIDTH = WIDTH_, DEPTH = DEPTH_, SMALL_LOADS = (WIDTH * DEPTH + 31) / 32;

    uint32_t a[DEPTH][LOADS], b[SMALL_LOADS];
    float acc[WIDTH][LOADS] = {};

    DEVICE XMajorFma(const Params &params, const Window &window) : XMajorLoader(params, window, 4, lane(), 0)
    {
    }

    DEVICE void load(const Params &params)
    {
#pragma unroll
        for (int line = 0; line < DEPTH; line++)
#pragma unroll
            for (int i = 0; i < LOADS; i++)
                a[line][i] = ld_global_or<uint32_t>((32 * i < rows_left) & (line < k_left),
                                                    step_on(large, line, params.ld) + 32 * sizeof(float) * i, 0);
#pragma unroll
        for (int i = 0; i < SMALL_LOADS; i++) {
            const int line = lane() % DEPTH, y = (32 * i + lane()) / DEPTH;
            b[i] = ld_global_or<uint32_t>((y < params.width) & (line < k_left),
                                          step_on(step_on(small, y, params.small_y), line, params.small_k), 0);
        }
    }

    DEVICE void multiply()
    {
#pragma unroll
        for (int line = 0; line < DEPTH; line++) {
#pragma unroll
            for (int y = 0; y < WIDTH; y++) {
                const int holder = y * DEPTH + line;
                const float right = __uint_as_float(__shfl_sync(~0U, b[holder / 32], holder % 32));
#pragma unroll
                for (int i = 0; i < LOADS; i++)
                    acc[y][i] = fmaf(__uint_as_float(a[line][i]), right, acc[y][i]);
            }
        }
    }

    DEVICE void deposit(const Params &, Slab<XMajorFma> &slab) const
    {
#pragma unroll
        for (int i = 0; i < WIDTH * LOADS; i++)
            slab[i / LOADS][i % LOADS * 32 + lane()] = acc[i / LOADS][i % LOADS];
    }
};

} // namespace skinny::gemv
