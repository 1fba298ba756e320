/* The lean kernel for products of several waves, which stores each tile while it multiplies the next.
 *
 * The blocks end their tiles at about the same time, and L2 then needs some 4000 cycles to take them all in. Loads
 * queue behind those stores, so buffering them in shared memory gains nothing. Here a group rounds its tile into spare
 * registers, and lets it out one box at a time, spread over the next tile's steps:
 *
 *     steps    | k k k k k k k k k k k k | k k k k k k k k k k k k |
 *     outbox                               D     D     D     D       D D D D
 *
 * Each box that leaves makes room for a box of the next tile's C. In 32 bits the registers hold only the first 128
 * columns, and the others leave at once, as does an aux that is saved.
 *
 * block.cuh shows how the last wave's tiles may be shared out. */
#pragma once

#include "plugins/tensorop_sm90/lean/arithmetic.cuh"
#include "plugins/tensorop_sm90/lean/paced/held.cuh"
#include "plugins/tensorop_sm90/lean/paced/partial.cuh"
#include "plugins/tensorop_sm90/lean/paced/store.cuh"
#include "plugins/tensorop_sm90/lean/producer.cuh"
#include "plugins/tensorop_sm90/lean/start.cuh"

namespace hopper::lean::paced
{

template <class Math>
DEVICE void multiply(const Params &params, StageReader &reader, int steps, Held<Math> &held, Accumulators &acc)
{
    uint32_t unreleased = 0;
    leave_undefined(acc);
    const auto issue = [&](Stretch stretch) {
        with_width<Math, LEAST_PACED_WIDTH>(params.width, [&](auto known) {
            unreleased = Math::template issue<decltype(known)::value>(reader, stretch, unreleased, acc);
        });
    };
    in_stretches<HELD_BOXES>(steps, reader.group, issue, [&](int) { held.pass_box(); });
    StageReader::drain(unreleased);
    fence_registers<MAX_WIDTH / 2>(acc);
}

/* Applies the terms of a group's `tile`-th tile. */
template <class Math>
DEVICE void scale(const Block &block, int group, uint32_t tile, Accumulators &acc)
{
    const Params &params = block.params;
    if constexpr (Math::is_integer) {
        if (params.terms.integer_alpha != 1)
            for_each_piece(acc, params.width,
                           [&](int, uint32_t *values) { finish_integers(params.terms, {}, values); });
    } else if (params.terms.passes) {
        mbarrier_wait(block.table_full(group), tile % 2);
        /* There is no register in which to keep the table's address. */
        apply_terms(params, Table(block.table(group), materialize(threadIdx.x) / 32 % 4), acc);
    }
}

/* All of the epilogue that follows the terms. */
template <class Math>
DEVICE void finish(const Params &params, gemmux_aux_use aux_use, Held<Math> &held, Accumulators &acc)
{
    constexpr bool TRAINS = STEP_BYTES / Math::step == 2; /* only on 16-bit inputs */
    const Terms &terms = params.terms;
    if (TRAINS && aux_use == GEMMUX_AUX_SAVE) {
        held.take_pairs(acc);
        for_each_piece(acc, params.width, [&](int piece, uint32_t *values) {
            if (piece % 2 == 0)
                held.pass_box();
            apply_curve(terms.curve, values);
        });
    } else if (TRAINS && aux_use == GEMMUX_AUX_DERIVATIVE) {
        for_each_piece(acc, params.width, [&](int piece, uint32_t *values) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                assign(values[i], __uint_as_float(values[i]) * terms.curve.slope(held.c(piece * SUBTILE_VALUES + i)));
        });
    } else if (Math::narrow != GEMMUX_F32 && params.output.c_bytes > 0) {
#pragma unroll
        for (int i = 0; i < MAX_WIDTH / 2; i++)
            add_product(acc[i], terms.beta, held.c(i));
    } else {
        activate(terms, params.width, acc);
    }
}

template <class Math>
DEVICE void consume(const Block &block, gemmux_aux_use aux_use, int warp)
{
    const Params &params = block.params;
    const int group = warp / 4;
    StageReader reader = block.reader(group);
    Held<Math> held(block, warp);
    block.await_barriers(CONSUMERS);

    int unit = blockIdx.y;
    uint32_t tile = 0;
    do {
        Accumulators acc;
        multiply<Math>(params, reader, block.steps_of(unit), held, acc);
        /* One test for all, since each far jump misses the instruction cache while the tensor cores wait. */
        if (params.form.has_passes | block.is_in_tail(unit)) {
            if (block.is_partial(unit)) {
                Partial(block, block.index_in_tail(unit), group).write(acc);
                held.take_nothing();
                continue;
            }
            if (block.is_in_tail(unit))
                for_each_partial(block, unit, [&](int) { add_partial<Math::is_integer>(reader, params.width, acc); });
            scale<Math>(block, group, tile++, acc);
            if constexpr (!Math::is_integer)
                paced::finish<Math>(params, aux_use, held, acc);
        }
        held.take(acc);
    } while (block.advance(unit));
    held.flush();
}

template <class Math>
__global__ void __launch_bounds__((1 + MAX_GROUPS) * GROUP_THREADS)
    gemm(const __grid_constant__ Params params, const __grid_constant__ PacedParams own)
{
    extern __shared__ __align__(1024) uint8_t memory[];
    const Block block{ { params, shared_address(memory) }, own.tail };
    const int warp = start<Math, true>(block);
    if (warp & 12) {
        setmaxnreg_inc<224>();
        return paced::consume<Math>(block, own.aux_use, warp - 4);
    }
    give_registers<Math>(block, warp);
    if (warp & 2)
        store<Math::narrow>(block, own, warp & 1);
    else if (warp & 1)
        produce<Math, true>(block);
    else
        produce<Math, false>(block);
}

} // namespace hopper::lean::paced
