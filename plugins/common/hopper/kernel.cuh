/* The Hopper GEMM: persistent blocks, each with two producer threads and up to three consumer warpgroups.
 * Drawn for 128 x 256, in a cluster of two that shares Y:
 *
 *                       Y: 256 rows
 *                 +---------------------+       global --TMA--> a ring of stages --wgmma--> sums in registers
 *            +--+ +---------------------+       sums --epilogue, slab by slab--> buffers --TMA--> global
 *            |  | | group 0: 64 x 256   |
 *   block 0  |X | | group 1             |       Each block fetches its own X, and half of Y for both.
 *            +--+ +---------------------+       While the consumers finish one tile, the producers already
 *   block 1  |X | |                     |       fill the ring for the next.
 *            +--+ +---------------------+
 *
 * X and Y are aligned to 16 bytes, strides too; D may lie anywhere. Any m, n and k: TMA fills edges with zeros.
 *
 * A Family brings the arithmetic:
 *   multiply(params, reader, steps, sums)   runs the main loop that params.loop names;
 *   Epilogue::prefetch(params, place)       is called before it for each block of rows;
 *   Epilogue(params, place)                 after it, and finishes that block's slabs by
 *   .quick<TYPE>(sums, plane, pairs)        if params.terms.quick, and else by
 *   .general(sums, place, values). */
#pragma once

#include "plugins/common/hopper/exchange.cuh"
#include "plugins/common/hopper/pipeline.cuh"
#include "plugins/common/hopper/writer.cuh"

#include <type_traits>

namespace hopper
{

/* The usual case, unrolled: nothing to read, and an aligned 16-bit D. */
template <gemmux_type TYPE, class Tile, class Epilogue>
DEVICE void finish_quickly(const Epilogue &epilogue, const uint32_t (&sums)[Tile::planes][Tile::columns / 2],
                           Place place, Writer<Tile> &writer)
{
#pragma unroll
    for (int slab = 0; slab < Tile::slabs; slab++, place.y += SLAB_COLUMNS) {
#pragma unroll
        for (int plane = 0; plane < Tile::planes; plane++) {
            Pairs pairs;
            epilogue.template quick<TYPE>(&sums[plane][slab * SLAB_SUMS], plane, pairs);
            writer.write_pairs(pairs, place, plane);
        }
    }
}

/* Calls `use` with `index`, which is below COUNT, as a std::integral_constant. */
template <int COUNT, int FIRST = 0, class Use>
DEVICE void with_constant(int index, Use use)
{
    if constexpr (COUNT == 1)
        use(std::integral_constant<int, FIRST>());
    else if (index < FIRST + COUNT / 2)
        with_constant<COUNT / 2, FIRST>(index, use);
    else
        with_constant<COUNT - COUNT / 2, FIRST + COUNT / 2>(index, use);
}

/* Registers cannot be indexed, so this branches to the copy of one slab. It lets all that follows be a loop. */
template <class Tile>
DEVICE void pick_slab(const uint32_t (&sums)[Tile::planes][Tile::columns / 2], int slab,
                      uint32_t (&picked)[Tile::planes][SLAB_SUMS])
{
    with_constant<Tile::slabs>(slab, [&](auto constant) {
        constexpr int FIRST = decltype(constant)::value * SLAB_SUMS;
#pragma unroll
        for (int plane = 0; plane < Tile::planes; plane++)
#pragma unroll
            for (int i = 0; i < SLAB_SUMS; i++)
                asm volatile("mov.b32 %0, %1;" : "=r"(picked[plane][i]) : "r"(sums[plane][FIRST + i]));
    });
}

template <class Family, class Tile>
DEVICE void finish(const Params &params, const Seat &seat, const Exchange<Tile> &exchange, int group,
                   const typename Tile::Sums &sums, Place corner, Writer<Tile> &writer)
{
    const int ways = params.schedule.cluster_k;
    if (ways > 1)
        exchange.offer(sums);
#pragma unroll
    for (int block = 0; block < Tile::blocks; block++, corner.x += BLOCK_ROWS) {
        const typename Family::Epilogue epilogue(params, corner);
        if (params.terms.quick) {
            if (params.output.d.type == GEMMUX_F16)
                finish_quickly<GEMMUX_F16>(epilogue, sums[block], corner, writer);
            else
                finish_quickly<GEMMUX_BF16>(epilogue, sums[block], corner, writer);
            continue;
        }
        const int first_slab = ways == 1 ? 0 : (seat.k + (group * Tile::blocks + block) * Tile::slabs) % ways;
#pragma unroll 1
        for (int slab = first_slab; slab < Tile::slabs; slab += ways) {
            Place place = corner;
            place.y += slab * SLAB_COLUMNS;
            if (place.x >= params.output.extent_x || place.y >= params.output.extent_y)
                break;
            uint32_t picked[Tile::planes][SLAB_SUMS];
            if (ways == 1) {
                pick_slab<Tile>(sums[block], slab, picked);
            } else {
#pragma unroll
                for (int plane = 0; plane < Tile::planes; plane++)
                    exchange.collect(params, seat, block, plane, slab, picked[plane]);
            }
            float values[Tile::planes][SLAB_SUMS];
            epilogue.general(picked, place, values);
#pragma unroll
            for (int plane = 0; plane < Tile::planes; plane++)
                writer.write(values[plane], place, plane);
        }
    }
    if (ways > 1)
        exchange.close();
}

template <class Family, class Tile>
DEVICE void consume(const Params &params, const Ring<Tile> &ring, uint32_t staging, int warp)
{
    const Schedule &schedule = params.schedule;
    const Seat seat(schedule);
    const int group = warp / 4;
    Reader<Tile> reader(ring, schedule, seat, group);
    Writer<Tile> writer(params, staging, warp);

    wait_for_earlier_kernels();
#pragma unroll 1
    for (int unit = cluster_index(); unit < schedule.units; unit += cluster_count()) {
        const Work work = work_of<Tile>(schedule, seat, unit);
        const Place corner{ work.x + group * Tile::blocks * BLOCK_ROWS,
                            work.y,
                            { work.batch[0], work.batch[1], work.batch[2] + work.part * params.output.part_batch } };
        if (params.terms.c.planes[0])
            prefetch_c<Tile>(params.terms.c, params.output, corner);
        Family::Epilogue::template prefetch<Tile>(params, corner);

        typename Tile::Sums sums;
        Family::multiply(params, reader, work.steps, sums);
        pin<Tile::shape().sums()>(&sums[0][0][0]);
        finish<Family>(params, seat, Exchange<Tile>{ ring.base }, group, sums, corner, writer);
    }
    writer.finish();
}

/* Small tiles leave room for a second block, so that the next kernel can move in while this one ends. */
template <class Family, class Tile>
__global__ void __launch_bounds__(Tile::shape().threads(), Tile::shape().sums() <= 32 ? 2 : 1)
    gemm(const __grid_constant__ Params params)
{
    constexpr Shape SHAPE = Tile::shape();
    extern __shared__ __align__(1024) uint8_t shared[];
    const uint32_t staging = uint32_t(__cvta_generic_to_shared(shared)), stages = staging + SHAPE.staging_bytes();
    const Ring<Tile> ring{ stages, stages + params.stages * SHAPE.stage_bytes(), params.stages };
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0); /* which ptxas then knows to be uniform */

    if (warp == 0)
        ring.init(params.schedule);
    if (warp == 1 && elect_one()) {
#pragma unroll
        for (int plane = 0; plane < Tile::planes; plane++) {
            tma_prefetch_map(params.input_maps[0][plane]);
            tma_prefetch_map(params.input_maps[1][plane]);
            if (params.output.by_tma)
                tma_prefetch_map(params.d_maps[plane]);
        }
    }
    if (sharing_blocks(params.schedule) > 1) {
        cluster_arrive_relaxed();
        cluster_wait();
    } else {
        __syncthreads();
    }

    if (warp >= 4 * Tile::groups) {
        if constexpr (SHAPE.trades_registers())
            shrink_registers<SHAPE.producer_registers()>();
        if (warp < 4 * Tile::groups + PRODUCERS && elect_one())
            produce(params, ring, warp > 4 * Tile::groups);
    } else {
        if constexpr (SHAPE.trades_registers())
            grow_registers<SHAPE.consumer_registers()>();
        consume<Family>(params, ring, staging, warp);
    }
}

} // namespace hopper
