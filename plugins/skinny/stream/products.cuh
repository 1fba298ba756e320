/* How a warp multiplies its 16 rows of the large panel by the WIDTH rows of the small one, over its 128 bytes of k.
 * Its places are the same in every stage, so each lane works out its offsets once.
 * In mma's fragments, g is lane / 4 and t is lane % 4. */
#pragma once

#include "plugins/common/ptx/cvt.cuh"
#include "plugins/common/ptx/ldmatrix.cuh"
#include "plugins/common/ptx/mma.cuh"
#include "plugins/skinny/stream/panel.cuh"

#include <type_traits>

namespace skinny
{

DEVICE int lane()
{
    return threadIdx.x % 32;
}

/* Where the two panels that are to be multiplied start. */
struct Panels {
    uint32_t large, small;
};

/* The offset that lies `k` further than `first`. `k` has no bit in common with the k of `first`, so the swizzle lets
 * their offsets be joined by XOR. */
template <int SIZE>
DEVICE uint32_t further(const Panel &panel, uint32_t first, int k)
{
    return materialize(first) ^ offset_of<SIZE>(panel, 0, k);
}

template <class Product>
DEVICE void accumulate_by_majors(Product &product, const Params &params, const Panels &panels)
{
    if (params.large.k_major && params.small.k_major)
        product.template accumulate<true, true>(params, panels);
    else if (params.large.k_major)
        product.template accumulate<true, false>(params, panels);
    else if (params.small.k_major)
        product.template accumulate<false, true>(params, panels);
    else
        product.template accumulate<false, false>(params, panels);
}

/* The accumulators of mma's 16 x 8 tiles, side by side along y. */
template <class AccumulatorType, int WIDTH_>
struct Fragments {
    using Accumulator = AccumulatorType;
    static constexpr int WIDTH = WIDTH_, TILES = WIDTH / 8, LOG_SWIZZLE_LINES = 0;

    Accumulator acc[TILES][4] = {};
    bool interleaved = false; /* mma's rows g and g + 8 are rows 2 g and 2 g + 1 */

    DEVICE int own_x() const
    {
        return lane() / 4 * (interleaved ? 2 : 1);
    }

    DEVICE int own_y() const
    {
        return lane() % 4 * 2;
    }

    /* Gives each sum, and its distance from the lane's first. */
    template <class Visit>
    DEVICE void for_each_accumulator(Visit visit) const
    {
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                visit(i / 2 * (interleaved ? 1 : 8), 8 * tile + i % 2, acc[tile][i]);
    }
};

/* f16 and bf16. ldmatrix transposes what is not contiguous along k. */
template <gemmux_type TYPE, int WIDTH>
struct HalfProduct : Fragments<float, WIDTH> {
    static constexpr int SIZE = 2, TILES = WIDTH / 8, BOX_TILES = STEP_BYTES / CHUNK;

    uint32_t large, small;

    DEVICE HalfProduct(const Params &params, int x, int k)
        : large(materialize(offset_of<SIZE>(params.large, x + (lane() & 8), k + lane() / 16 * 8, lane() % 8))),
          small(
              materialize(offset_of<SIZE>(params.small, TILES > 1 ? lane() / 16 * 8 : 0, k + (lane() & 8), lane() % 8)))
    {
    }

    /* Offsets are joined as in `further`, but for whole boxes and groups of eight full lines, which are a sum away. */
    template <bool LARGE_K_MAJOR, bool SMALL_K_MAJOR>
    DEVICE void accumulate(const Params &params, const Panels &panels)
    {
        constexpr int UNROLLED = WIDTH <= 32 ? 4 : 1; /* ptxas would load all steps at once, and spill */
#pragma unroll UNROLLED
        for (int k = 0; k < STEP_BYTES / SIZE; k += 16) {
            uint32_t a[4], b[4];
            const uint32_t a_row = materialize(large) ^ (LARGE_K_MAJOR ? k * SIZE : offset_in_line(params.large, k, 0));
            const uint32_t first_b_row =
                materialize(small) ^ (SMALL_K_MAJOR ? k * SIZE : offset_in_line(params.small, k, 0));
            ldmatrix_x4<!LARGE_K_MAJOR>(panels.large + a_row, a[0], a[1], a[2], a[3]);
#pragma unroll
            for (int tile = 0; tile < TILES; tile += 2) {
                const uint32_t b_row = SMALL_K_MAJOR ? first_b_row + tile * 8 * STEP_BYTES
                                                     : (first_b_row ^ tile % BOX_TILES * CHUNK) +
                                                           tile / BOX_TILES * params.small.box_bytes;
                if constexpr (TILES > 1) {
                    ldmatrix_x4<!SMALL_K_MAJOR>(panels.small + b_row, b[0], b[1], b[2], b[3]);
                    mma<TYPE>(this->acc[tile + 1], a, b[2], b[3]);
                } else {
                    ldmatrix_x2<!SMALL_K_MAJOR>(panels.small + b_row, b[0], b[1]);
                }
                mma<TYPE>(this->acc[tile], a, b[0], b[1]);
            }
        }
    }

    DEVICE void multiply(const Params &params, const Panels &panels)
    {
        accumulate_by_majors(*this, params, panels);
    }
};

/* i8, and FP8 of either kind. FP8 is multiplied as f16, so its accumulators have all the bits of f32.
 * The small panel is contiguous along k. */
template <class Accumulator, int WIDTH>
struct ByteProduct : Fragments<Accumulator, WIDTH> {
    static constexpr int SIZE = 1, TILES = WIDTH / 8;

    uint32_t large[4], small[2][TILES];

    /* ldmatrix transposes pairs of bytes. Of lines along x it is given those that bring each lane the four k that
     * mma wants, half in one matrix and half in the next. */
    DEVICE ByteProduct(const Params &params, int x, int k)
    {
        this->interleaved = !params.large.k_major;
        const int line = this->interleaved ? (lane() & 1) + 2 * (lane() & 6) + (lane() & 8) / 4 : lane() % 16;
#pragma unroll
        for (int i = 0; i < 4; i++)
            large[i] = materialize(offset_of<SIZE>(params.large, x, k + 32 * i + (lane() & 16), line));
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            small[i % 2][i / 2] =
                materialize(offset_in_line(params.small, i / 2 * 8 + lane() % 8, k + i % 2 * 64 + lane() / 8 * 16));
    }

    template <bool LARGE_E5M2, bool SMALL_E5M2>
    DEVICE void accumulate(const uint32_t (&a)[4], const uint32_t (&b)[TILES][4], int first)
    {
        if constexpr (std::is_integral_v<Accumulator>) {
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                mma<GEMMUX_I8>(this->acc[tile], a, b[tile][first], b[tile][first + 1]);
        } else {
#pragma unroll
            for (int i = 0; i < 2; i++) {
                uint32_t wide[4], b0, b1;
                widen_fp8(a[2 * i], LARGE_E5M2, wide[0], wide[2]);
                widen_fp8(a[2 * i + 1], LARGE_E5M2, wide[1], wide[3]);
#pragma unroll
                for (int tile = 0; tile < TILES; tile++) {
                    widen_fp8(b[tile][first + i], SMALL_E5M2, b0, b1);
                    mma<GEMMUX_F16>(this->acc[tile], wide, b0, b1);
                }
            }
        }
    }

    template <bool LARGE_E5M2, bool SMALL_E5M2>
    DEVICE void multiply_by(const uint32_t (&a)[4][4], uint32_t small_panel)
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            uint32_t b[TILES][4];
            ldmatrix_x4(b, small_panel, small[half], false);
            accumulate<LARGE_E5M2, SMALL_E5M2>(a[2 * half], b, 0);
            accumulate<LARGE_E5M2, SMALL_E5M2>(a[2 * half + 1], b, 2);
        }
    }

    DEVICE void multiply(const Params &params, const Panels &panels)
    {
        uint32_t a[4][4];
        ldmatrix_x4(a, panels.large, large, this->interleaved);
        if (this->interleaved) {
#pragma unroll
            for (int i = 0; i < 8; i++) {
                uint32_t &even = a[i / 2][i % 2 * 2], &odd = a[i / 2][i % 2 * 2 + 1], first = even;
                even = __byte_perm(first, odd, 0x6420), odd = __byte_perm(first, odd, 0x7531);
            }
        }
        const uint32_t b = panels.small;
        const auto is_e5m2 = [](const Panel &panel) {
            return !std::is_integral_v<Accumulator> && panel.type == GEMMUX_E5M2;
        };
        if (is_e5m2(params.large))
            is_e5m2(params.small) ? multiply_by<true, true>(a, b) : multiply_by<true, false>(a, b);
        else
            is_e5m2(params.small) ? multiply_by<false, true>(a, b) : multiply_by<false, false>(a, b);
    }
};

/* f32 as TF32. Any order of k will do, so a lane takes that which keeps the large panel off bank conflicts. */
template <int WIDTH>
struct Tf32Product : Fragments<float, WIDTH> {
    static constexpr int SIZE = 4, TILES = WIDTH / 8;

    uint32_t large[4], small[TILES][2];

    DEVICE Tf32Product(const Params &params, int x, int k)
    {
        const int g = lane() / 4, t = lane() % 4;
        const auto own_k = [&](int i) { return k + (params.large.k_major ? t + 4 * i : 2 * t + i); };
#pragma unroll
        for (int i = 0; i < 4; i++)
            large[i] = materialize(offset_of<SIZE>(params.large, x + i % 2 * 8 + g, own_k(i / 2)));
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            small[i / 2][i % 2] = materialize(offset_of<SIZE>(params.small, i / 2 * 8 + g, own_k(i % 2)));
    }

    static DEVICE uint32_t load(const Panel &panel, uint32_t start, uint32_t first, int k)
    {
        return round_to_tf32(shared_at<float>(start + further<SIZE>(panel, first, k)));
    }

    DEVICE void multiply(const Params &params, const Panels &panels)
    {
#pragma unroll
        for (int k = 0; k < STEP_BYTES / SIZE; k += 8) {
            uint32_t a[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                a[i] = load(params.large, panels.large, large[i], k);
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                mma<GEMMUX_F32>(this->acc[tile], a, load(params.small, panels.small, small[tile][0], k),
                                load(params.small, panels.small, small[tile][1], k));
        }
    }
};

template <int WIDTH>
struct DoubleProduct : Fragments<double, WIDTH> {
    static constexpr int SIZE = 8, TILES = WIDTH / 8;

    uint32_t large[2], small[TILES];

    DEVICE DoubleProduct(const Params &params, int x, int k)
    {
        const int g = lane() / 4, t = lane() % 4;
#pragma unroll
        for (int i = 0; i < 2; i++)
            large[i] = materialize(offset_of<SIZE>(params.large, x + i * 8 + g, k + t));
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
            small[tile] = materialize(offset_of<SIZE>(params.small, tile * 8 + g, k + t));
    }

    static DEVICE double load(const Panel &panel, uint32_t start, uint32_t first, int k)
    {
        return shared_at<double>(start + further<SIZE>(panel, first, k));
    }

    DEVICE void multiply(const Params &params, const Panels &panels)
    {
#pragma unroll
        for (int k = 0; k < STEP_BYTES / SIZE; k += 4) {
            const double a[] = { load(params.large, panels.large, large[0], k),
                                 load(params.large, panels.large, large[1], k) };
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                mma_f64(this->acc[tile], a, load(params.small, panels.small, small[tile], k));
        }
    }
};

/* f32, on the CUDA cores. A lane multiplies 4 x 4 blocks, which are four vectors whichever way the lines run.
 * The lanes that x and y leave over share out k. */
template <int WIDTH_>
struct FloatProduct {
    using Accumulator = float;
    static constexpr int WIDTH = WIDTH_, K_LANES = 32 / WIDTH, SIZE = 4, LOG_SWIZZLE_LINES = 2;

    uint32_t large, small;
    float acc[4][4] = {};

    static DEVICE int own_x()
    {
        return lane() / 8 * 4;
    }

    static DEVICE int own_y()
    {
        return lane() % 8 / K_LANES * 4;
    }

    DEVICE FloatProduct(const Params &params, int x, int k)
        : large(materialize(offset_of<SIZE>(params.large, x + own_x(), k + lane() % K_LANES * 4))),
          small(materialize(offset_of<SIZE>(params.small, own_y(), k + lane() % K_LANES * 4)))
    {
    }

    static DEVICE void load(float (&block)[4][4], const Panel &panel, uint32_t start, uint32_t first, int k)
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float4 line = shared_at<float4>(start + (further<SIZE>(panel, first, k) ^ i << panel.log_span));
            block[i][0] = line.x, block[i][1] = line.y, block[i][2] = line.z, block[i][3] = line.w;
        }
    }

    template <bool LARGE_K_MAJOR, bool SMALL_K_MAJOR>
    DEVICE void accumulate(const Params &params, const Panels &panels)
    {
#pragma unroll 1
        for (int first_k = 0; first_k < STEP_BYTES / SIZE; first_k += 4 * K_LANES) {
            float a[4][4], b[4][4];
            load(a, params.large, panels.large, large, first_k);
            load(b, params.small, panels.small, small, first_k);
#pragma unroll
            for (int i = 0; i < 4 * 4 * 4; i++) {
                const int k = i / 16, x = i / 4 % 4, y = i % 4;
                acc[x][y] = fmaf(LARGE_K_MAJOR ? a[x][k] : a[k][x], SMALL_K_MAJOR ? b[y][k] : b[k][y], acc[x][y]);
            }
        }
    }

    DEVICE void multiply(const Params &params, const Panels &panels)
    {
        accumulate_by_majors(*this, params, panels);
    }

    template <class Visit>
    DEVICE void for_each_accumulator(Visit visit) const
    {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            float sum = acc[i / 4][i % 4];
#pragma unroll
            for (int distance = 1; distance < K_LANES; distance *= 2)
                sum += __shfl_xor_sync(~0U, sum, distance);
            if (lane() % K_LANES == 0)
                visit(i / 4, i % 4, sum);
        }
    }
};

} // namespace skinny
