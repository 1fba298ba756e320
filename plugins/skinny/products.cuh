/* How a warp multiplies its 16 rows of the large panel by the WIDTH rows of the small one, over its 128 bytes of k.
 * Its places are the same in every stage, so each lane works out its offsets once.
 * In mma's fragments, g is lane / 4 and t is lane % 4. */
#pragma once

#include "plugins/skinny/panel.cuh"

#include <type_traits>

namespace skinny
{

DEVICE int lane()
{
    return threadIdx.x % 32;
}

/* The sums of mma's 16 x 8 tiles, side by side along y. */
template <class SumType, int WIDTH_>
struct Fragments {
    using Sum = SumType;
    static constexpr int WIDTH = WIDTH_, TILES = WIDTH / 8, LOG_SWIZZLE_LINES = 0;

    Sum sums[TILES][4] = {};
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
    DEVICE void for_each_sum(Visit visit) const
    {
#pragma unroll
        for (int tile = 0; tile < TILES; tile++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                visit(i / 2 * (interleaved ? 1 : 8), 8 * tile + i % 2, sums[tile][i]);
    }
};

/* f16 and bf16. ldmatrix transposes what is not contiguous along k. */
template <gemmux_type TYPE, int WIDTH>
struct HalfProduct : Fragments<float, WIDTH> {
    static constexpr int SIZE = 2, TILES = WIDTH / 8;

    uint32_t large[4], small[2][TILES];

    DEVICE HalfProduct(const Params &params, int x, int k)
    {
#pragma unroll
        for (int i = 0; i < 4; i++)
            large[i] =
                settled(offset_of<SIZE>(params.large, x + (lane() & 8), k + 16 * i + lane() / 16 * 8, lane() % 8));
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            small[i % 2][i / 2] =
                settled(offset_of<SIZE>(params.small, i / 2 * 8, k + i % 2 * 32 + (lane() & 24), lane() % 8));
    }

    DEVICE void multiply(const Params &params, uint32_t stage)
    {
        uint32_t a[4][4], b[TILES][4];
        load_matrices(a, stage + params.large.offset, large, !params.large.k_major);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            load_matrices(b, stage + params.small.offset, small[half], !params.small.k_major);
#pragma unroll
            for (int i = 0; i < 2; i++)
#pragma unroll
                for (int tile = 0; tile < TILES; tile++)
                    mma<TYPE>(this->sums[tile], a[2 * half + i], b[tile][2 * i], b[tile][2 * i + 1]);
        }
    }
};

/* Four FP8 values as two pairs of f16, which holds them all. */
DEVICE void widen_fp8(uint32_t codes, bool e5m2, uint32_t &low, uint32_t &high)
{
#if __CUDA_ARCH__ >= 890
    if (!e5m2) {
        asm("{ .reg .b16 l, h; mov.b32 {l, h}, %2; cvt.rn.f16x2.e4m3x2 %0, l; cvt.rn.f16x2.e4m3x2 %1, h; }"
            : "=r"(low), "=r"(high)
            : "r"(codes));
        return;
    }
#endif
    low = __byte_perm(codes, 0, 0x1404), high = __byte_perm(codes, 0, 0x3424); /* e5m2 is the top half of an f16 */
    if (e5m2)
        return;
    /* With the exponent moved into place, a value is 256 times too small. Only NaN carries into the spare bit. */
    const auto mend = [](uint32_t &pair) {
        const uint32_t magnitude = pair >> 1 & 0x3F803F80;
        pair = (pair & 0x80008000) | magnitude | ((magnitude + 0x00800080) & 0x40004000);
        asm("mul.f16x2 %0, %0, %1;" : "+r"(pair) : "r"(0x5C005C00));
    };
    mend(low), mend(high);
}

/* i8, and FP8 of either kind. FP8 is multiplied as f16, so its sums have all the bits of f32.
 * The small panel is contiguous along k. */
template <class Sum, int WIDTH>
struct ByteProduct : Fragments<Sum, WIDTH> {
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
            large[i] = settled(offset_of<SIZE>(params.large, x, k + 32 * i + (lane() & 16), line));
#pragma unroll
        for (int i = 0; i < 2 * TILES; i++)
            small[i % 2][i / 2] =
                settled(offset_in_line(params.small, i / 2 * 8 + lane() % 8, k + i % 2 * 64 + lane() / 8 * 16));
    }

    template <bool LARGE_E5M2, bool SMALL_E5M2>
    DEVICE void accumulate(const uint32_t (&a)[4], const uint32_t (&b)[TILES][4], int first)
    {
        if constexpr (std::is_integral_v<Sum>) {
#pragma unroll
            for (int tile = 0; tile < TILES; tile++)
                mma<GEMMUX_I8>(this->sums[tile], a, b[tile][first], b[tile][first + 1]);
        } else {
#pragma unroll
            for (int i = 0; i < 2; i++) {
                uint32_t wide[4], b0, b1;
                widen_fp8(a[2 * i], LARGE_E5M2, wide[0], wide[2]);
                widen_fp8(a[2 * i + 1], LARGE_E5M2, wide[1], wide[3]);
#pragma unroll
                for (int tile = 0; tile < TILES; tile++) {
                    widen_fp8(b[tile][first + i], SMALL_E5M2, b0, b1);
                    mma<GEMMUX_F16>(this->sums[tile], wide, b0, b1);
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
            load_matrices(b, small_panel, small[half], false);
            accumulate<LARGE_E5M2, SMALL_E5M2>(a[2 * half], b, 0);
            accumulate<LARGE_E5M2, SMALL_E5M2>(a[2 * half + 1], b, 2);
        }
    }

    DEVICE void multiply(const Params &params, uint32_t stage)
    {
        uint32_t a[4][4];
        load_matrices(a, stage + params.large.offset, large, this->interleaved);
        if (this->interleaved) {
#pragma unroll
            for (int i = 0; i < 8; i++) {
                uint32_t &even = a[i / 2][i % 2 * 2], &odd = a[i / 2][i % 2 * 2 + 1], first = even;
                even = __byte_perm(first, odd, 0x6420), odd = __byte_perm(first, odd, 0x7531);
            }
        }
        const uint32_t b = stage + params.small.offset;
        const auto is_e5m2 = [](const Panel &panel) { return !std::is_integral_v<Sum> && panel.type == GEMMUX_E5M2; };
        if (is_e5m2(params.large))
            is_e5m2(params.small) ? multiply_by<true, true>(a, b) : multiply_by<true, false>(a, b);
        else
            is_e5m2(params.small) ? multiply_by<false, true>(a, b) : multiply_by<false, false>(a, b);
    }
};

template <int WIDTH>
struct DoubleProduct : Fragments<double, WIDTH> {
    static constexpr int SIZE = 8, TILES = WIDTH / 8;

    uint32_t large[4][2], small[4][TILES];

    DEVICE DoubleProduct(const Params &params, int x, int k)
    {
        const int g = lane() / 4, t = lane() % 4;
#pragma unroll
        for (int i = 0; i < 4 * 2; i++)
            large[i % 4][i / 4] = settled(offset_of<SIZE>(params.large, x + i / 4 * 8 + g, k + i % 4 * 4 + t));
#pragma unroll
        for (int i = 0; i < 4 * TILES; i++)
            small[i % 4][i / 4] = settled(offset_of<SIZE>(params.small, i / 4 * 8 + g, k + i % 4 * 4 + t));
    }

    DEVICE void multiply(const Params &params, uint32_t stage)
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const double upper = shared_at<double>(stage + params.large.offset + large[i][0]);
            const double lower = shared_at<double>(stage + params.large.offset + large[i][1]);
#pragma unroll
            for (int tile = 0; tile < TILES; tile++) {
                const double b = shared_at<double>(stage + params.small.offset + small[i][tile]);
                mma_f64(this->sums[tile][0], this->sums[tile][1], upper, b);
                mma_f64(this->sums[tile][2], this->sums[tile][3], lower, b);
            }
        }
    }
};

/* f32, on the CUDA cores. A lane multiplies 4 x 4 blocks, which are four vectors whichever way the lines run.
 * The lanes that x and y leave over share out k. */
template <int WIDTH_>
struct FloatProduct {
    using Sum = float;
    static constexpr int WIDTH = WIDTH_, K_LANES = 32 / WIDTH, SIZE = 4, LOG_SWIZZLE_LINES = 2;

    uint32_t large[4], small[4];
    float sums[4][4] = {};

    static DEVICE int own_x()
    {
        return lane() / 8 * 4;
    }

    static DEVICE int own_y()
    {
        return lane() % 8 / K_LANES * 4;
    }

    DEVICE FloatProduct(const Params &params, int x, int k)
    {
#pragma unroll
        for (int line = 0; line < 4; line++) {
            large[line] = settled(offset_of<SIZE>(params.large, x + own_x(), k + lane() % K_LANES * 4, line));
            small[line] = settled(offset_of<SIZE>(params.small, own_y(), k + lane() % K_LANES * 4, line));
        }
    }

    /* `k` has no bit in common with the lane's first, so the swizzle lets their offsets be joined by XOR. */
    static DEVICE void load(float (&block)[4][4], const Panel &panel, uint32_t stage, const uint32_t (&lines)[4], int k)
    {
        const uint32_t further = offset_of<SIZE>(panel, 0, k);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float4 line = shared_at<float4>(stage + panel.offset + (lines[i] ^ further));
            block[i][0] = line.x, block[i][1] = line.y, block[i][2] = line.z, block[i][3] = line.w;
        }
    }

    template <bool LARGE_K_MAJOR, bool SMALL_K_MAJOR>
    DEVICE void accumulate(const Params &params, uint32_t stage)
    {
#pragma unroll 1
        for (int first_k = 0; first_k < STEP_BYTES / SIZE; first_k += 4 * K_LANES) {
            float a[4][4], b[4][4];
            load(a, params.large, stage, large, first_k);
            load(b, params.small, stage, small, first_k);
#pragma unroll
            for (int i = 0; i < 4 * 4 * 4; i++) {
                const int k = i / 16, x = i / 4 % 4, y = i % 4;
                sums[x][y] = fmaf(LARGE_K_MAJOR ? a[x][k] : a[k][x], SMALL_K_MAJOR ? b[y][k] : b[k][y], sums[x][y]);
            }
        }
    }

    DEVICE void multiply(const Params &params, uint32_t stage)
    {
        if (params.large.k_major)
            params.small.k_major ? accumulate<true, true>(params, stage) : accumulate<true, false>(params, stage);
        else
            params.small.k_major ? accumulate<false, true>(params, stage) : accumulate<false, false>(params, stage);
    }

    template <class Visit>
    DEVICE void for_each_sum(Visit visit) const
    {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            float sum = sums[i / 4][i % 4];
#pragma unroll
            for (int distance = 1; distance < K_LANES; distance *= 2)
                sum += __shfl_xor_sync(~0U, sum, distance);
            if (lane() % K_LANES == 0)
                visit(i / 4, i % 4, sum);
        }
    }
};

} // namespace skinny
