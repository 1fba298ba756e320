/* The main loops of FP8. A step is one block of scales along k. Its sums leave the tensor core, which keeps only 13
 * fraction bits, and join the others through a multiply-add with the product of their two scales. */
#pragma once

#include "plugins/layer_sm90/device/plain.cuh"

namespace layer
{

/* The scales of X's and Y's rows. Each of THREADS producers brings those of every THREADS-th row; in a swapped tile the
 * weights have only two. Scales that are all F32 are copied, so that nothing waits for them. Any that are absent count
 * as 1. */
template <bool SWAPPED, bool F32, int THREADS>
class StepScales
{
    static constexpr int OF_TOKENS = X_ROWS / THREADS, OF_WEIGHTS = SWAPPED ? 1 : OF_TOKENS,
                         COUNT = OF_WEIGHTS + OF_TOKENS;

    const Params &params;
    const char *from[COUNT];
    uint32_t bits[COUNT];
    bool has_tokens;

    static DEVICE int factor_of(int i)
    {
        return i >= OF_WEIGHTS;
    }
    static DEVICE int row_of(int i)
    {
        return threadIdx.x % THREADS + (i - factor_of(i) * OF_WEIGHTS) * THREADS;
    }

    DEVICE void aim(int i, int group, int line, bool of_gate)
    {
        const BlockScales &scales = params.blocks[factor_of(i)];
        scales.lines.take(line);
        from[i] = materialize(scales.data[of_gate] + group * scales.group_stride + line * scales.line_stride);
    }

    DEVICE const char *address(int i, int k) const
    {
        return from[i] + uint64_t(uint32_t(k) / SCALE_BLOCK) * params.blocks[factor_of(i)].step_stride;
    }

  public:
    static constexpr bool are_copied = F32;

    DEVICE StepScales(const Params &params, const Tile &tile) : params(params), has_tokens(tile.k < tile.k_end)
    {
#pragma unroll
        for (int i = 0; i < OF_WEIGHTS; i++) {
            const WeightRow<8> row(params, tile.m, SWAPPED ? threadIdx.x % 2 * SCALE_BLOCK : row_of(i));
            aim(i, tile.group, row.output, row.of_gate);
        }
#pragma unroll
        for (int i = OF_WEIGHTS; i < COUNT; i++)
            aim(i, tile.group, params.tiling.place_of(tile.n + min(row_of(i), tile.n_count - 1)), false);
    }

    DEVICE void fetch(int k)
    {
#pragma unroll
        for (int i = 0; i < COUNT && !F32; i++) {
            const gemmux_type type = params.blocks[factor_of(i)].type;
            const bool is_byte = type == GEMMUX_E8M0;
            bits[i] = ld_global_or<uint8_t>(has_tokens && is_byte, address(i, k), is_byte ? 127 : __float_as_uint(1));
            bits[i] = ld_global_or<uint32_t>(has_tokens && type == GEMMUX_F32, address(i, k), bits[i]);
        }
    }

    DEVICE void publish(const Ring &ring, int k) const
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const uint32_t to =
                ring.slot() + X_ROWS * STEP_BYTES + 4 * ((factor_of(i) != SWAPPED) * X_ROWS + row_of(i));
            if constexpr (F32)
                cp_async<4>(to, address(i, k), true, has_tokens);
            else
                shared_at<float>(to) = params.blocks[factor_of(i)].type == GEMMUX_E8M0 ? gemmux_e8m0_to_f32(bits[i])
                                                                                       : __uint_as_float(bits[i]);
        }
    }
};

/* A step's products of N columns, from the tensor cores to the accumulators. */
template <bool SWAPPED, int N>
class Fp8Step
{
    static constexpr int PAIRS = SWAPPED ? 1 : N / 8; /* of Y's scales, that a thread needs */

    uint32_t sums[N / 2];
    float rows[2];
    float2 columns[PAIRS];

  public:
    uint32_t empty; /* its stage's barrier */

    DEVICE void read_scales(const Reader &reader)
    {
        const uint32_t scales = reader.ring.slot() + fp8_form(SWAPPED).x_bytes();
        const uint32_t row = reader.group * GROUP_ROWS + threadIdx.x % GROUP_THREADS / 32 * 16 + threadIdx.x % 32 / 4;
        empty = reader.ring.empty();
#pragma unroll
        for (int i = 0; i < 2; i++)
            rows[i] = shared_at<float>(scales + 4 * (row + 8 * i));
#pragma unroll
        for (int i = 0; i < PAIRS; i++)
            columns[i] = shared_at<float2>(scales + 4 * (X_ROWS + 8 * i + (SWAPPED ? 0 : threadIdx.x % 4 * 2)));
    }

    DEVICE void issue(const Reader &reader, int block = 0)
    {
        const hopper::Descriptor<GROUP_ROWS, false> x(reader.x());
        const hopper::Descriptor<N, false> y(reader.y());
        hopper::wgmma_fence();
#pragma unroll
        for (int slice = 0; slice < hopper::STEP_SLICES; slice++)
            hopper::wgmma<hopper::Fp8<false, false>, N>(sums, x.at(slice), y.at(slice, block * N), slice > 0);
        hopper::wgmma_commit();
    }

    /* So many later steps stay in flight. */
    template <int LATER>
    DEVICE void await()
    {
        hopper::wgmma_wait<LATER>();
        fence_registers<N / 2>(sums);
    }

    DEVICE void add_to(uint32_t *acc, int block = 0) const
    {
#pragma unroll
        for (int i = 0; i < N / 2; i++) {
            const float2 pair = columns[SWAPPED ? 0 : i / 4];
            const float scale = rows[i / 2 % 2] * ((SWAPPED ? block : i % 2) ? pair.y : pair.x);
            acc[i] = __float_as_uint(fmaf(__uint_as_float(sums[i]), scale, __uint_as_float(acc[i])));
        }
        fence_registers<N / 2>(acc); /* so that the next products can reuse the registers of `sums` */
    }
};

/* Unswapped, each token is a column with a scale of its own, and reading those takes almost as much of shared memory's
 * time as wgmma's reads do. Swapped, a thread needs two scales of tokens and one of the weights for 128 columns. */
template <bool SWAPPED>
struct Fp8 {
    static constexpr Form form = fp8_form(SWAPPED);
    static constexpr bool splits_groups_along_k = !SWAPPED;
    static constexpr gemmux_type usual_type = GEMMUX_BF16;

    template <int THREADS = GROUP_THREADS, class Use>
    static DEVICE void with_scales(const Params &params, const Tile &tile, Use use)
    {
        if (params.blocks[0].type == GEMMUX_F32 && params.blocks[1].type == GEMMUX_F32)
            use(StepScales<SWAPPED, true, THREADS>(params, tile));
        else
            use(StepScales<SWAPPED, false, THREADS>(params, tile));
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

    static DEVICE void await_stage(const Reader &reader)
    {
        mbarrier_wait(reader.ring.full(), reader.ring.phase);
        reader.order_copies();
    }

    /* The tile is BLOCKS times N wide. */
    template <int N, int BLOCKS = 1>
    static DEVICE void run(Reader &reader, const Header &tile, uint32_t *acc)
    {
#pragma unroll
        for (int i = 0; i < BLOCKS * N / 2; i++)
            acc[i] = 0;
        reader.order_copies(); /* the header has shown that the first stage is there */
        int steps = tile.steps;
        if constexpr (BLOCKS * N <= (SWAPPED ? SCALE_BLOCK : SCALE_BLOCK / 2))
            steps = two_at_a_time<N>(reader, steps, acc);
        one_at_a_time<N, BLOCKS>(reader, steps, acc);
#pragma unroll
        for (int i = BLOCKS * N / 2; i < form.max_width / 2; i++)
            acc[i] = 0; /* which frees their registers until here */
    }

    /* A group cannot start a block's products before it has added up those of the last, so whatever else it has to do,
     * such as waiting for the next stage, it does while they are under way. */
    template <int N, int BLOCKS>
    static DEVICE void one_at_a_time(Reader &reader, int steps, uint32_t *acc)
    {
        Fp8Step<SWAPPED, N> step;
        __builtin_assume(steps > 0);
#pragma unroll 1
        for (; steps > 0; steps--) {
            step.read_scales(reader);
#pragma unroll
            for (int block = 0; block < BLOCKS; block++) {
                step.issue(reader, block);
                if (block == BLOCKS - 1) {
                    reader.ring.advance();
                    if (steps > 1)
                        await_stage(reader);
                }
                step.template await<0>();
                if (block == BLOCKS - 1)
                    mbarrier_arrive(step.empty);
                step.add_to(acc + block * N / 2, block);
            }
        }
    }

    /* A narrow tile has the registers to add up one step while the next is multiplied. ptxas does not let that go on
     * from one turn of a loop into the next. Leaves at least one step, and returns how many. */
    template <int N>
    static DEVICE int two_at_a_time(Reader &reader, int steps, uint32_t *acc)
    {
        constexpr int TURN = 4;
        Fp8Step<SWAPPED, N> pair[2];
#pragma unroll 1
        for (; steps > TURN; steps -= TURN) {
#pragma unroll
            for (int i = 0; i <= TURN; i++) {
                auto &next = pair[i % 2], &last = pair[1 - i % 2];
                if (i < TURN) {
                    next.issue(reader);
                    next.read_scales(reader);
                    reader.ring.advance();
                }
                if (i > 0) {
                    i < TURN ? last.template await<1>() : last.template await<0>();
                    mbarrier_arrive(last.empty);
                    last.add_to(acc);
                }
                if (i < TURN)
                    await_stage(reader);
            }
        }
        return steps;
    }
};

} // namespace layer
