/* The main loop of 4-bit and 8-bit weights. The consumers decode them into wgmma's register operand, half a step at a
 * time, while the other half is being multiplied. */
#pragma once

#include "plugins/layer_sm90/device/kernel.cuh"

namespace layer
{

/* Thread i of the producers turns the scales and zero points of row i into its four Factors of a step. That has UNITS
 * times 2 bytes of scales, which come in one load if there are four and they are aligned. */
template <class Decode, bool IS_INT4, int UNITS>
class StepFactors
{
    static constexpr int COUNT = 4;

    const Params &params;
    const GroupScales &groups;
    const char *scales, *zero_points;
    int zero_shift, units_in_row;
    uint32_t units[UNITS], zero_bytes[UNITS];

  public:
    static constexpr bool are_copied = false;

    DEVICE StepFactors(const Params &params, const Tile &tile) : params(params), groups(params.groups)
    {
        const WeightRow<GROUP_ROWS> row(params, tile.m, threadIdx.x);
        scales = materialize(groups.scales_of(tile.group, row.output, row.of_gate));
        zero_points = materialize(groups.zero_point_byte(tile.group, row.output, 0, row.of_gate));
        zero_shift = row.output % 2 * 4;
        units_in_row = materialize(((params.tiling.k - 1) >> groups.shift >> !IS_INT4) + 1);
    }

    DEVICE void fetch(int k)
    {
        constexpr int UNITS_AHEAD = 32; /* which memory has the time to bring */
        const uint32_t first = k >> groups.shift >> !IS_INT4;
        const int left = units_in_row - first;
        const char *from = scales + 2 * first;
        if (UNITS == COUNT && params.scales_in_eights) {
            const uint2 eight = *in_global(reinterpret_cast<const uint2 *>(from));
            units[0] = eight.x, units[UNITS / 2] = eight.y;
        } else {
#pragma unroll
            for (int i = 0; i < UNITS; i++)
                units[i] =
                    ld_global_or<uint16_t>(groups.type != GEMMUX_NO_TYPE && i < left, from + 2 * i, Decode::NO_SCALES);
        }
        if (first % 16 == 0 && left > UNITS_AHEAD)
            prefetch_l2(from + 2 * UNITS_AHEAD);
#pragma unroll
        for (int i = 0; i < UNITS && IS_INT4; i++)
            zero_bytes[i] = ld_global_or<uint8_t>(groups.has_zero_points && i < left,
                                                  zero_points + uint64_t(first + i) * groups.zero_entry_stride,
                                                  Decode::NO_ZERO_POINTS);
    }

    DEVICE void publish(const Ring &ring, int) const
    {
        constexpr bool is_mxfp4 = !IS_INT4 && UNITS == 2;
        Factors factors[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            const int unit = i * UNITS / COUNT;
            const uint32_t bits =
                UNITS == COUNT && i % 2 && params.scales_in_eights ? units[unit / 2 * 2] >> 16 : units[unit];
            factors[i] = IS_INT4
                             ? Decode::factors(groups.type, bits, zero_bytes[unit] >> zero_shift & 15)
                             : Decode::factors(is_mxfp4 ? GEMMUX_E8M0 : GEMMUX_E4M3, bits >> is_mxfp4 * i % 2 * 8, 0);
        }
        const uint32_t to = ring.slot() + narrow_form(4).x_bytes() + 16 * threadIdx.x;
        shared_at<uint4>(to) = { factors[0].x, factors[0].y, factors[1].x, factors[1].y };
        shared_at<uint4>(to + 16 * X_ROWS) = { factors[2].x, factors[2].y, factors[3].x, factors[3].y };
    }
};

template <gemmux_type CODES, gemmux_type TYPE, bool PAIRED>
struct Narrow {
    using Decode = Decoder<CODES, TYPE>;
    static constexpr Form form = narrow_form(Decode::bits, PAIRED);
    static constexpr bool splits_groups_along_k = false;
    static constexpr gemmux_type usual_type = TYPE;

    template <class Use>
    static DEVICE void with_scales(const Params &params, const Tile &tile, Use use)
    {
        constexpr bool IS_INT4 = CODES == GEMMUX_U4B8;
        if constexpr (!Decode::has_factors)
            use(NoScales());
        else if constexpr (scales_sums)
            use(StepFactors<Decode, true, 1>(params, tile));
        else if (params.groups.shift == (IS_INT4 ? 6 : 5))
            use(StepFactors<Decode, IS_INT4, 2>(params, tile));
        else if (IS_INT4 && params.groups.shift > 6)
            use(StepFactors < Decode, IS_INT4, IS_INT4 ? 1 : 4 > (params, tile));
        else
            use(StepFactors<Decode, IS_INT4, 4>(params, tile));
    }

    static DEVICE void multiply(const Params &params, Reader &reader, const Header &tile, uint32_t *acc)
    {
        with_width<form.max_width>(tile.n_count,
                                   [&](auto width) { run<decltype(width)::value>(params, reader, tile.steps, acc); });
    }

  private:
    static constexpr int SLICES = hopper::STEP_SLICES, CHUNKS = form.a_span() / 2 / CHUNK_BYTES; /* of a half */
    using Fragments = uint32_t[SLICES][4];

    /* Paired int4 has one scale for a whole step, and so few sums that it is cheaper to scale those. */
    static constexpr bool scales_sums = PAIRED && CODES == GEMMUX_U4B8;

    /* The four lanes that share a row read the same words, and each takes its own pairs from them. */
    static DEVICE void decode(uint32_t slot, const int (&rows)[2], int half, uint32_t selector, Factors (&of_step)[2],
                              Fragments &fragments)
    {
#pragma unroll
        for (int lower = 0; lower < 2; lower++) {
            const uint32_t own_factors = slot + form.x_bytes() + 16 * (half * X_ROWS + rows[lower]);
            if (scales_sums && half == 0)
                of_step[lower] = shared_at<Factors>(own_factors);
            uint4 factors = { of_step[lower].x, of_step[lower].y, of_step[lower].x, of_step[lower].y };
            if constexpr (Decode::has_factors && !scales_sums)
                factors = ld_shared_16(own_factors);
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; chunk++) {
                constexpr int OCTETS = 2 * SLICES / CHUNKS;
                const uint32_t start = gemmux_swizzled_offset(form.a_span(), rows[lower], 0);
                const uint4 read = ld_shared_16(slot + (start ^ (half * CHUNKS + chunk) * CHUNK_BYTES));
                const uint32_t words[] = { read.x, read.y, read.z, read.w };
#pragma unroll
                for (int octet = 0; octet < OCTETS; octet++)
                    fragments[(chunk * OCTETS + octet) / 2][octet % 2 * 2 + lower] =
                        Decode::template pair<!scales_sums>(words, octet, selector,
                                                            chunk ? Factors{ factors.z, factors.w }
                                                                  : Factors{ factors.x, factors.y });
            }
        }
    }

    template <int N>
    static DEVICE void run(const Params &params, Reader &reader, int steps, uint32_t *acc)
    {
        const int warp = reader.group * 4 + threadIdx.x % GROUP_THREADS / 32, is_gated = params.epilogue.is_gated;
        const int row = warp * (is_gated ? 8 : 16) + threadIdx.x % 32 / 4,
                  rows[] = { row, row + (is_gated ? form.gate_rows : 8) };
        const uint32_t selector = Decode::selector(threadIdx.x % 4);
        Ring &ring = reader.ring;
        Fragments first, second;
        Factors factors[2] = {};
        uint32_t unscaled[N / 2], *const sums = scales_sums ? unscaled : acc;
#pragma unroll
        for (int i = 0; i < N / 2 && scales_sums; i++)
            acc[i] = 0;
        const auto start_stage = [&] {
            mbarrier_wait(ring.full(), ring.phase);
            reader.order_copies();
            decode(ring.slot(), rows, 0, selector, factors, first);
        };
        const auto issue = [&](Fragments &fragments, int half, bool adds) {
            const hopper::Descriptor<N, false> y(reader.y() + half * params.y_rows * STEP_BYTES);
            fence_registers<4 * SLICES>(fragments[0]);
            hopper::wgmma_fence();
#pragma unroll
            for (int slice = 0; slice < SLICES; slice++)
                hopper::wgmma<Instruction<TYPE>, N>(sums, fragments[slice], y.at(slice), adds || slice > 0);
            hopper::wgmma_commit();
        };

        /* Nothing stays in flight from one step to the next: ptxas would give each width its own fragments. */
        start_stage();
        __builtin_assume(steps > 0);
#pragma unroll 1
        for (int step = 0; step < steps; step++) {
            const uint32_t empty = ring.empty();
            const float scales[] = { Decode::scale_of(factors[0]), Decode::scale_of(factors[1]) };
            issue(first, 0, !scales_sums && step > 0);
            decode(ring.slot(), rows, 1, selector, factors, second);
            issue(second, 1, true);
            hopper::wgmma_wait<1>();
            ring.advance();
            if (step + 1 < steps)
                start_stage();
            hopper::wgmma_wait<0>();
            mbarrier_arrive(empty);
            if constexpr (scales_sums) {
                fence_registers<N / 2>(sums);
#pragma unroll
                for (int i = 0; i < N / 2; i++)
                    acc[i] =
                        __float_as_uint(fmaf(__uint_as_float(sums[i]), scales[i / 2 % 2], __uint_as_float(acc[i])));
            }
        }
    }
};

template <gemmux_type TYPE>
Kernel narrow_kernel(gemmux_type codes, bool paired)
{
    return with_codes(codes, [&](auto known) -> Kernel {
        constexpr gemmux_type CODES = decltype(known)::value;
        return paired ? gemm<Narrow<CODES, TYPE, Decoder<CODES, TYPE>::bits == 4>> : gemm<Narrow<CODES, TYPE, false>>;
    });
}

} // namespace layer
