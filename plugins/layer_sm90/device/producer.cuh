/* The producer group, which fills the ring with the steps of the block's tiles. */
#pragma once

#include "plugins/layer_sm90/device/loader.cuh"
#include "plugins/layer_sm90/device/scheduler.cuh"

namespace layer
{

/* A main loop's `with_scales` picks what brings its scales into the stages: each producer thread fetches its own a step
 * ahead, and then publishes them. */
struct NoScales {
    static constexpr bool are_copied = false; /* by cp.async */

    DEVICE void fetch(int)
    {
    }
    DEVICE void publish(const Ring &, int) const
    {
    }
};

/* Where threads pass data through a stage, each arrives for itself, since racecheck follows no other order. */
template <class Math>
constexpr int ARRIVALS_OF_A_WARP = Math::form.a_bits < 16 ? 32 : 1;

/* What a warp has started for a stage. */
struct Loads {
    int bytes; /* of its boxes */
    bool has_copies;
};

/* Beside those arrivals, a stage has one for the copies of each thread. */
template <class Math>
DEVICE void finish_stage(Ring &ring, Loads loads)
{
    const bool is_first = threadIdx.x % 32 == 0;
    if (loads.has_copies)
        mbarrier_arrive_after_cp_async(ring.full());
    __syncwarp();
    if (ARRIVALS_OF_A_WARP<Math> == 32 || is_first)
        mbarrier_arrive_expect_tx(ring.full(), is_first ? loads.bytes : 0);
    mbarrier_arrive_if(is_first && !loads.has_copies, ring.full(), 32);
    ring.advance();
}

/* A block's steps of a tile. A group without tokens gets one step of zeros. Blocks of scales count from the start of
 * the matrix. */
template <class Math>
struct Steps {
    static constexpr int STEP = Math::form.step;

    int k, steps;

    DEVICE Steps(const Params &params, const Tile &tile)
        : k(Math::form.b_mn_major ? tile.k : tile.k & -STEP), steps(max(ceil_div(tile.k_end - k, STEP), 1))
    {
        if (params.ways > 1) {
            const int rank = cluster_rank();
            k += (rank * params.share_steps + min(rank, params.longer_shares)) * STEP;
            steps = params.share_steps + (rank < params.longer_shares);
        }
    }
};

template <class Math>
constexpr bool MAY_TAKE_TURNS = Math::form.a_bits == 8 && Math::form.swapped;

template <class Math>
DEVICE bool takes_turns(const Params &params)
{
    return MAY_TAKE_TURNS<Math> && params.takes_turns;
}

/* A warp needs some 600 cycles for a stage, however little it loads, and a narrow tile of FP8 has steps of half that.
 * So here the warps take the stages in turn, each by itself. `turn` counts the stages before this warp's next. */
template <class Math>
DEVICE void produce_in_turn(const Block &block, const Tile &tile, Ring &ring, int &turn)
{
    const Params &params = block.params;
    const Steps<Math> own(params, tile);
    const int b_rows = round_up(tile.n_count, params.b.box_rows);
    int k = own.k + turn * own.STEP;
    Math::template with_scales<32>(params, tile, [&](auto scales) {
#pragma unroll 1
        for (; turn < own.steps; turn += PRODUCER_WARPS, k += PRODUCER_WARPS * own.STEP) {
            scales.fetch(k);
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
            if (elect_one()) {
                tma_load(ring.slot() + Math::form.y_offset(), params.a_maps[0], TmaCoord3{ k, tile.m, 0 }, ring.full(),
                         params.a.eviction);
#pragma unroll 1
                for (int row = 0; row < b_rows; row += params.b.box_rows)
                    tma_load(ring.slot() + row * STEP_BYTES, params.b_map, TmaCoord3{ k, tile.n + row, 0 }, ring.full(),
                             params.b.eviction);
            }
            if (turn == 0 && threadIdx.x % 32 == 0)
                block.write_header(ring, { tile.group, tile.m, tile.n, tile.n_count, own.steps });
            scales.publish(ring, k);
            finish_stage<Math>(ring, { (params.a.box_rows + b_rows) * STEP_BYTES, scales.are_copied });
            ring.advance(PRODUCER_WARPS - 1);
        }
    });
    turn -= own.steps;
}

/* All the warps share each stage. */
template <class Math>
class TileProducer : Steps<Math>
{
    using Steps<Math>::STEP, Steps<Math>::k, Steps<Math>::steps;

    const Block &block;
    const Params &params = block.params;
    const Tile &tile;
    Ring &ring;
    const Operand<Math, true> a{ params, tile };
    const Operand<Math, false> b{ params, tile };
    const Boxes<Math, true> a_boxes;
    const Boxes<Math, false> b_boxes;

    DEVICE int request(bool of_a, bool of_b) const
    {
        if (elect_one()) {
            if (of_a)
                a_boxes.request(ring, k);
            if (of_b)
                b_boxes.request(ring, k);
        }
        return of_a * a_boxes.bytes + of_b * b_boxes.bytes;
    }

    DEVICE bool is_partial() const
    {
        return params.tiling.ragged == GEMMUX_RAGGED_K && (k < tile.k || k + STEP > tile.k_end);
    }

    /* `load()` starts a step, and returns its Loads. */
    template <class Scales, class Load>
    DEVICE void each_step(Scales &scales, Load load)
    {
        scales.fetch(k);
        mbarrier_wait(ring.empty(), ring.phase ^ 1);
        if (threadIdx.x == 0)
            block.write_header(ring, { tile.group, tile.m, tile.n, tile.n_count, steps });
#pragma unroll 1
        for (;;) {
            const Loads loads = load();
            scales.publish(ring, k);
            finish_stage<Math>(ring, { loads.bytes, loads.has_copies || Scales::are_copied });
            if (--steps == 0)
                return;
            scales.fetch(k += STEP);
            mbarrier_wait(ring.empty(), ring.phase ^ 1);
        }
    }

    template <class Scales>
    DEVICE void load_gradient(Scales &scales)
    {
        TokenLines<Math, true> a_lines(a);
        TokenLines<Math, false> b_lines(b);
        const auto copy_if = [&](bool copies, auto &lines, bool is_gathered) {
            if (!copies)
                return;
            if (!is_gathered)
                lines.locate(k);
            lines.copy(ring, k);
            if (is_gathered)
                lines.locate(k + STEP);
        };
        a_lines.locate(k), b_lines.locate(k);
        each_step(scales, [&] {
            const bool copies_a = is_partial() || a.input.is_gathered, copies_b = is_partial() || b.input.is_gathered;
            const int bytes = request(!copies_a, !copies_b);
            copy_if(copies_a, a_lines, a.input.is_gathered);
            copy_if(copies_b, b_lines, b.input.is_gathered);
            return Loads{ bytes, copies_a || copies_b };
        });
    }

    template <class Scales>
    DEVICE void load_gathered(Scales &scales)
    {
        const GatheredRows<Math> tokens(b);
        each_step(scales, [&] {
            const int bytes = request(true, false);
            tokens.copy(ring, k);
            return Loads{ bytes, true };
        });
    }

    template <class Scales>
    DEVICE void load_in_place(Scales &scales)
    {
        each_step(scales, [&] {
            if constexpr (Math::splits_groups_along_k) {
                if (is_partial()) {
                    copy_masked(a, ring, k, params.tiling.m);
                    copy_masked(b, ring, k, params.tiling.n);
                    return Loads{};
                }
            }
            return Loads{ request(true, true), false };
        });
    }

  public:
    DEVICE TileProducer(const Block &block, const Tile &tile, Ring &ring, int warp)
        : Steps<Math>(block.params, tile), block(block), tile(tile), ring(ring), a_boxes(a, warp), b_boxes(b, warp)
    {
    }

    DEVICE void run()
    {
        Math::with_scales(params, tile, [&](auto scales) {
            if constexpr (Math::form.b_mn_major)
                load_gradient(scales);
            else if (b.input.is_gathered)
                load_gathered(scales);
            else
                load_in_place(scales);
        });
    }
};

template <class Math>
DEVICE void produce(const Block &block, int warp)
{
    const Params &params = block.params;
    Ring ring = block.ring();
    const bool in_turn = takes_turns<Math>(params);
    int turn = in_turn ? warp : 0;
    ring.index = turn;
    pdl_wait();
    Scheduler<Math> scheduler(block);
    for (Tile tile; scheduler.find(tile); scheduler.advance()) {
        if (in_turn) {
            if constexpr (MAY_TAKE_TURNS<Math>)
                produce_in_turn<Math>(block, tile, ring, turn);
        } else if (!Math::splits_groups_along_k || !params.epilogue.keeps_d(tile)) {
            TileProducer<Math>(block, tile, ring, warp).run();
        }
    }

    /* Where k is split, the consumers know that a tile is their last. */
    if (turn == 0 && (params.ways == 1 || scheduler.round == 0)) {
        mbarrier_wait(ring.empty(), ring.phase ^ 1);
        if (threadIdx.x == (in_turn ? 32 * warp : 0))
            block.write_header(ring, {});
        finish_stage<Math>(ring, {});
    }
    cp_async_commit();
    cp_async_wait<0>();
}

} // namespace layer
