/* The main loops of FP8. A step is one block of scales along k. Its sums leave the tensor core, which keeps only 13
 * fraction bits, and join the others through a multiply-add with the product of their two scales. */
#pragma once

#include "plugins/layer_sm90/device/plain.cuh"

namespace layer
{

/* Thread i of the producers brings the scales of row i of X and of Y. In a swapped tile the weights have only two.
 * Scales that are all F32 are copied, so that nothing waits for them. Any that are absent count as 1. */
template <bool SWAPPED, bool F32>
class StepScales
{
    const Params &params;
    const char *from[2]; /* A's and B's */
    uint32_t bits[2];
    bool has_tokens;

    DEVICE void aim(int factor, int group, int line, bool of_gate)
    {
        const BlockScales &scales = params.blocks[factor];
        scales.lines.take(line);
        from[factor] = materialize(scales.data[of_gate] + group * scales.group_stride + line * scales.line_stride);
    }

    DEVICE const char *address(int factor, int k) const
    {
        return from[factor] + uint64_t(uint32_t(k) / SCALE_BLOCK) * params.blocks[factor].step_stride;
    }

  public:
    static constexpr bool are_copied = F32;

    DEVICE StepScales(const Params &params, const Tile &tile) : params(params), has_tokens(tile.k < tile.k_end)
    {
        const WeightRow<8> row(params, tile.m, SWAPPED ? threadIdx.x % 2 * SCALE_BLOCK : threadIdx.x);
        aim(0, tile.group, row.output, row.of_gate);
        aim(1, tile.group, params.tiling.place_of(tile.n + min(int(threadIdx.x), tile.n_count - 1)), false);
    }

    DEVICE void fetch(int k)
    {
#pragma unroll
        for (int i = 0; i < 2 && !F32; i++) {
            const gemmux_type type = params.blocks[i].type;
            const bool is_byte = type == GEMMUX_E8M0;
            bits[i] = ld_global_or<uint8_t>(has_tokens && is_byte, address(i, k), is_byte ? 127 : __float_as_uint(1));
            bits[i] = ld_global_or<uint32_t>(has_tokens && type == GEMMUX_F32, address(i, k), bits[i]);
        }
    }

    DEVICE void publish(const Ring &ring, int k) const
    {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const uint32_t to = ring.slot() + X_ROWS * STEP_BYTES + 4 * ((i != SWAPPED) * X_ROWS + threadIdx.x);
            if constexpr (F32)
                cp_async<4>(to, address(i, k), true, has_tokens);
            else
                shared_at<float>(to) =
                    params.blocks[i].type == GEMMUX_E8M0 ? gemmux_e8m0_to_f32(bits[i]) : __uint_as_float(bits[i]);
        }
    }
};

/* Unswapped, each token is a column with a scale of its own, and reading those takes almost as much of shared memory's
 * time as wgmma's reads do. Swapped, a thread needs two scales of tokens and one of the weights for 128 columns. */
template <bool SWAPPED>
struct Fp8 {
    static constexpr Form form = fp8_form(SWAPPED);
    static constexpr bool splits_groups_along_k = !SWAPPED;
    static constexpr gemmux_type usual_type = GEMMUX_BF16;

    template <class Use>
    static DEVICE void with_scales(const Params &params, const Tile &tile, Use use)
    {
        if (params.blocks[0].type == GEMMUX_F32 && params.blocks[1].type == GEMMUX_F32)
            use(StepScales<SWAPPED, true>(params, tile));
        else
            use(StepScales<SWAPPED, false>(params, tile));
    }

    static DEVICE void multiply(const Params &params, Reader &reader, const Header &tile, uint32_t *acc)
    {
        if constexpr (!SWAPPED)
            with_width<form.max_width>(tile.n_count,
                                       [&](auto width) { run<decltype(width)::value>(reader, tile, acc); });
        else if (reader.group * GROUP_ROWS >= tile.n_count)
            pass(reader.ring, tile.steps);
        else if (params.y_rows == MAX_WIDTH)
            run<SCALE_BLOCK, 2>(reader, tile, acc);
        else if (params.y_rows == SCALE_BLOCK)
            run<SCALE_BLOCK>(reader, tile, acc);
        else
            run<SCALE_BLOCK / 2>(reader, tile, acc);
    }

  private:
    /* For a group that has no tokens. */
    static DEVICE void pass(Ring &ring, int steps)
    {
#pragma unroll 1
        for (; steps > 0; steps--, ring.advance()) {
            mbarrier_wait(ring.full(), ring.phase);
            mbarrier_arrive(ring.empty());
        }
    }

    /* The tile is BLOCKS times N wide. A group cannot start a block's products before it has added up those of the
     * last, so whatever else it has to do, such as waiting for the next stage, it does while they are under way. */
    template <int N, int BLOCKS = 1>
    static DEVICE void run(Reader &reader, const Header &tile, uint32_t *acc)
    {
        constexpr int Y_SCALES = SWAPPED ? 1 : N / 8; /* pairs that a thread needs */
        const uint32_t own_row =
            reader.group * GROUP_ROWS + threadIdx.x % GROUP_THREADS / 32 * 16 + threadIdx.x % 32 / 4;
        const uint32_t x_scales = form.x_bytes() + 4 * own_row,
                       y_scales = form.x_bytes() + 4 * X_ROWS + (SWAPPED ? 0 : threadIdx.x % 4 * 8);
        Ring &ring = reader.ring;
        uint32_t sums[N / 2];
#pragma unroll
        for (int i = 0; i < BLOCKS * N / 2; i++)
            acc[i] = 0;

        reader.order_copies(); /* the header has shown that the first stage is there */
        __builtin_assume(tile.steps > 0);
#pragma unroll 1
        for (int left = tile.steps; left > 0; left--) {
            const uint32_t slot = ring.slot(), empty = ring.empty();
            const hopper::Descriptor<GROUP_ROWS, false> x(reader.x());
            const hopper::Descriptor<N, false> y(reader.y());
            const float rows[] = { shared_at<float>(slot + x_scales), shared_at<float>(slot + x_scales + 4 * 8) };
            float2 columns[Y_SCALES];
#pragma unroll
            for (int i = 0; i < Y_SCALES; i++)
                columns[i] = shared_at<float2>(slot + y_scales + 4 * 8 * i);
#pragma unroll
            for (int block = 0; block < BLOCKS; block++) {
                hopper::wgmma_fence();
#pragma unroll
                for (int slice = 0; slice < hopper::STEP_SLICES; slice++)
                    hopper::wgmma<hopper::Fp8<false, false>, N>(sums, x.at(slice), y.at(slice, block * N), slice > 0);
                hopper::wgmma_commit();
                if (block == BLOCKS - 1) {
                    ring.advance();
                    if (left > 1) {
                        mbarrier_wait(ring.full(), ring.phase);
                        reader.order_copies();
                    }
                }
                hopper::wgmma_wait<0>();
                fence_registers<N / 2>(sums);
                if (block == BLOCKS - 1)
                    mbarrier_arrive(empty);
                uint32_t *own = acc + block * N / 2;
#pragma unroll
                for (int i = 0; i < N / 2; i++) {
                    const float2 pair = columns[SWAPPED ? 0 : i / 4];
                    const float scale = rows[i / 2 % 2] * ((SWAPPED ? block : i % 2) ? pair.y : pair.x);
                    own[i] = __float_as_uint(fmaf(__uint_as_float(sums[i]), scale, __uint_as_float(own[i])));
                }
                fence_registers<N / 2>(own); /* so that the next block can reuse the registers of `sums` */
            }
        }
    }
};

} // namespace layer
