/* The Hopper GEMM: persistent blocks of one to three consumer warpgroups, two producer warps and two store warps.
 * Drawn for 128 x 256, in a cluster of two that shares Y:
 *
 *                       Y: 256 rows              producers:    global --TMA--> a ring of stages
 *                 +---------------------+        consumers:    stages --wgmma--> accumulators --epilogue--> buffers
 *            +--+ +---------------------+        store warps:  buffers --TMA--> global
 *            |  | | group 0: 64 x 256   |
 *   block 0  |X | | group 1             |        Each block fetches its own X, and half of Y for both.
 *            +--+ +---------------------+        While the consumers finish one tile, the producers already
 *   block 1  |X | |                     |        fill the ring for the next.
 *            +--+ +---------------------+
 *
 * X and Y are aligned to 16 bytes, strides too; D may lie anywhere. Any m, n and k: TMA fills edges with zeros.
 *
 * A Scheduler says which tiles a block computes: see tile_scheduler.cuh. A Family brings the arithmetic:
 *   multiply(params, consumer, steps, acc)  runs the main loop that params.loop names;
 *   Epilogue::prefetch(params, place)       comes before it, if the epilogue reads memory;
 *   Epilogue(params, place)                 comes after it, and finishes the group's subtiles by
 *   .fast<FORM>(acc, plane, writer)         if params.terms.form is below UNROLLED_FORMS, and else by
 *   .general(acc, place, writer, values). */
#pragma once

#include "plugins/common/hopper/device/mainloop.cuh"
#include "plugins/common/hopper/device/smem_writer.cuh"
#include "plugins/common/hopper/device/store.cuh"

namespace hopper
{

/* Registers cannot be indexed, so this branches to the copy of one subtile. It lets all that follows be a loop. */
template <class Tile>
DEVICE void pick_subtile(const typename Tile::Accumulators &acc, int subtile,
                         uint32_t (&picked)[Tile::planes][SUBTILE_VALUES])
{
    with_constant<Tile::subtiles>(subtile, [&](auto constant) {
        constexpr int FIRST = decltype(constant)::value * SUBTILE_VALUES;
#pragma unroll
        for (int plane = 0; plane < Tile::planes; plane++)
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                asm volatile("mov.b32 %0, %1;" : "=r"(picked[plane][i]) : "r"(acc[plane][FIRST + i]));
    });
}

/* `subtiles` has a bit for each that this block finishes. */
template <class Family, class Tile>
DEVICE void finish(const Params &params, const typename Tile::Accumulators &acc, uint32_t subtiles, SubtileCoord place,
                   SmemWriter &writer)
{
    const typename Family::Epilogue epilogue(params, place);
    if constexpr (Family::UNROLLED_FORMS > 0) {
        if (params.terms.form < Family::UNROLLED_FORMS) {
            return with_constant<Family::UNROLLED_FORMS>(params.terms.form, [&](auto form) {
#pragma unroll
                for (int subtile = 0; subtile < Tile::subtiles; subtile++) {
                    if (subtiles & 1 << subtile) {
#pragma unroll
                        for (int plane = 0; plane < Tile::planes; plane++)
                            epilogue.template fast<Form(decltype(form)::value)>(&acc[plane][subtile * SUBTILE_VALUES],
                                                                                plane, writer);
                    }
                }
            });
        }
    }

#pragma unroll 1
    for (int subtile = 0; subtile < Tile::subtiles; subtile++, place.y += SUBTILE_COLUMNS) {
        if (!(subtiles & 1 << subtile))
            continue;
        uint32_t picked[Tile::planes][SUBTILE_VALUES];
        float values[Tile::planes][SUBTILE_VALUES];
        pick_subtile<Tile>(acc, subtile, picked);
        epilogue.general(picked, place, writer, values);
#pragma unroll
        for (int plane = 0; plane < Tile::planes; plane++)
            writer.write(values[plane]);
    }
}

template <class Family, class Tile, class Scheduler>
DEVICE void consume(const Params &params, const Scheduler &scheduler, SharedMemory<Tile> shared, int group)
{
    const Schedule &schedule = params.schedule;
    const ClusterCoord coord(schedule);
    Consumer<Tile> consumer(shared.stages(params), schedule, coord, group);
    SmemWriter writer(params.output, shared.buffers(group));
    uint32_t own_subtiles = 0;
#pragma unroll 1
    for (int subtile = first_own_subtile<Tile>(schedule, coord, group); subtile < Tile::subtiles;
         subtile += schedule.cluster_k.value)
        own_subtiles |= 1 << subtile;

    pdl_wait();
    const bool needs_work = params.terms.reads_memory || scheduler.steps_vary();
    int steps = schedule.steps + (coord.k < schedule.longer_shares);
#pragma unroll 1
    for (int unit = cluster_index(); unit < scheduler.units(); unit += cluster_count()) {
        SubtileCoord corner{};
        if (needs_work) {
            const WorkTile work = scheduler.template work_tile<Tile>(coord, unit);
            steps = work.steps;
            corner = { work.x + group * GROUP_ROWS, work.y, { work.batch[0], work.batch[1], work.batch[2] } };
            if (params.terms.c.planes[0])
                prefetch_c<Tile>(params.terms.c, params.output, corner);
            Family::Epilogue::prefetch(params, corner);
        }

        typename Tile::Accumulators acc;
        Family::multiply(params, consumer, steps, acc);
        fence_registers<Tile::shape().accumulators()>(&acc[0][0]);
        if (schedule.cluster_k.value > 1)
            cluster_reduce<Tile>(params, coord, shared.exchange(), group, acc);
        finish<Family, Tile>(params, acc, own_subtiles, corner, writer);
    }
}

template <class Tile>
DEVICE void prefetch_maps(const Params &params)
{
#pragma unroll
    for (int plane = 0; plane < Tile::planes; plane++) {
        tma_prefetch_map(params.input_maps[0][plane]);
        tma_prefetch_map(params.input_maps[1][plane]);
        if (params.output.without_tma_from > 0)
            tma_prefetch_map(params.d_maps[plane]);
    }
}

/* All the work of a block. A family with arguments of its own calls this from its own kernel. */
template <class Family, class Tile, class Scheduler>
DEVICE void run_block(const Params &params, const Scheduler &scheduler)
{
    constexpr TileShape SHAPE = Tile::shape();
    constexpr int CONSUMER_WARPS = 4 * Tile::groups;
    extern __shared__ __align__(1024) uint8_t memory[];
    const SharedMemory<Tile> shared{ uint32_t(__cvta_generic_to_shared(memory)) };
    const Schedule &schedule = params.schedule;
    const int warp = warp_index();

    if (warp == 0)
        shared.stages(params).init(PRODUCERS, CONSUMER_WARPS * sharing_blocks(schedule));
    else if (warp <= Tile::groups)
        shared.buffers(warp - 1).init(4, 1);
    else if (warp == Tile::groups + 1)
        shared.exchange().init(1, CONSUMER_WARPS * schedule.cluster_k.value);
    else if (warp == CONSUMER_WARPS && elect_one())
        prefetch_maps<Tile>(params);
    fence_mbarrier_init();
    __syncthreads();
    if (sharing_blocks(schedule) * schedule.cluster_k.value > 1)
        cluster_sync();

    if (warp < CONSUMER_WARPS) {
        if constexpr (SHAPE.trades_registers())
            setmaxnreg_inc<SHAPE.consumer_registers()>();
        consume<Family>(params, scheduler, shared, warp / 4);
    } else {
        if constexpr (SHAPE.trades_registers())
            setmaxnreg_dec<SHAPE.other_registers()>();
        const int store_warp = warp - CONSUMER_WARPS - PRODUCERS;
        if (store_warp < 0) {
            if (elect_one())
                produce<Tile>(params, scheduler, shared.stages(params), warp > CONSUMER_WARPS);
        } else if (store_warp < Tile::groups) {
            store(params, scheduler, shared, store_warp);
        }
    }
}

/* Whether alpha is 0 and beta is 1, so that the result is D as it stands, down to the signs of its zeros. */
DEVICE bool keeps_d(const InPlaceScalars &scalars)
{
    if (!scalars.alpha)
        return false;
    const auto equals = [&](const void *scalar, int value) {
        const float *parts = static_cast<const float *>(scalar);
        return scalars.type == GEMMUX_I32 ? *static_cast<const int32_t *>(scalar) == value
                                          : parts[0] == float(value) && (scalars.type != GEMMUX_C32 || parts[1] == 0);
    };
    pdl_wait();
    return equals(scalars.alpha, 0) && equals(scalars.beta, 1);
}

template <class Family, class Tile, class Scheduler = BandScheduler>
__global__ void __launch_bounds__(Tile::shape().bounding_threads(), Tile::shape().fits_twice() ? 2 : 1)
    gemm(const __grid_constant__ Params params)
{
    if (!keeps_d(params.in_place))
        run_block<Family, Tile>(params, Scheduler{ params.schedule });
}

} // namespace hopper
