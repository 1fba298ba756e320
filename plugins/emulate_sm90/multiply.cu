/* The producers and the main loop are those of plugins/common/hopper, for tiles of 128 x 256 in clusters of two that
 * share B. The planes are the batch, so one is finished before the next displaces it from L2. There are no store
 * warps and no edges: a consumer keeps one byte of each sum, and writes it straight from its registers. */
#include "plugins/emulate_sm90/multiply.cuh"

#include "plugins/common/hopper/device/mainloop.cuh"
#include "plugins/common/hopper/host/tensor_map.cuh"
#include "plugins/emulate_sm90/arithmetic/residues.h"

namespace emulate
{
namespace
{

using namespace hopper;

using Chosen = Tile<TILE_M / GROUP_ROWS, TILE_N>;
constexpr int CLUSTER = SIDE / TILE_M, STAGES = 4, CONSUMER_WARPS = CONSUMER_THREADS / 32;
constexpr int THREADS = Chosen::shape().threads(), SHARED_BYTES = Chosen::shape().shared_bytes(STAGES);
constexpr int BOX_LINES = TILE_N / CLUSTER;
static_assert(STEP == STEP_BYTES && BOX_LINES == TILE_M && SHARED_BYTES <= MAX_SHARED_BYTES);

using Sums = uint32_t[TILE_N / 2];

/* Test 2. Whoever finds a sum too small says so, and all say the same. */
struct Overlap {
    Verdict *verdict;
    int32_t enough;

    DEVICE bool is_wanted() const
    {
        return verdict->needs_overlap;
    }

    DEVICE void finish(const WorkTile &, const Sums &sums) const
    {
        int32_t least = INT32_MAX;
#pragma unroll
        for (const uint32_t sum : sums)
            least = min(least, int32_t(sum));
        if (least < enough)
            verdict->refused = true;
    }
};

struct Residues {
    const Verdict *verdict;
    uint2 *residues;
    int tiles_m, planes, parts;
    emulate_moduli moduli;

    DEVICE bool is_wanted() const
    {
        return !verdict->refused;
    }

    DEVICE void finish(const WorkTile &work, const Sums &sums) const
    {
        const int plane = work.batch[0];
        const emulate_modulus modulus = moduli.at[parts == 2 ? plane / 2 : plane];
        const int64_t tile = work.y / TILE_N * tiles_m + work.x / TILE_M;
        uint2 *to = residues + (tile * planes + plane) * PLANE_FRAGMENTS + threadIdx.x;
#pragma unroll
        for (int fragment = 0; fragment < FRAGMENTS; fragment++) {
            int32_t values[FRAGMENT_VALUES];
#pragma unroll
            for (int i = 0; i < FRAGMENT_VALUES; i++)
                values[i] = emulate_reduce_sum(&modulus, int32_t(sums[fragment * FRAGMENT_VALUES + i]));
            to[fragment * CONSUMER_THREADS] = { pack_bytes(values), pack_bytes(values + 4) };
        }
    }
};

template <class Epilogue>
__global__ void __launch_bounds__(THREADS, 1)
    multiply(const __grid_constant__ Params params, const __grid_constant__ Epilogue epilogue)
{
    extern __shared__ __align__(1024) uint8_t memory[];
    const Ring ring = SharedMemory<Chosen>{ uint32_t(__cvta_generic_to_shared(memory)) }.stages(params);
    const BandScheduler scheduler{ params.schedule };
    const int warp = warp_index();

    pdl_wait();
    if (!epilogue.is_wanted())
        return;
    if (warp == 0)
        ring.init(PRODUCERS, CONSUMER_WARPS * CLUSTER);
    fence_mbarrier_init();
    __syncthreads();
    cluster_sync();

    if (warp >= CONSUMER_WARPS) {
        setmaxnreg_dec<Chosen::shape().other_registers()>();
        if (warp < CONSUMER_WARPS + PRODUCERS && elect_one())
            produce<Chosen>(params, scheduler, ring, warp > CONSUMER_WARPS);
        return;
    }

    setmaxnreg_inc<Chosen::shape().consumer_registers()>();
    const ClusterCoord coord(params.schedule);
    Consumer<Chosen> consumer(ring, params.schedule, coord, warp / 4);
#pragma unroll 1
    for (int unit = cluster_index(); unit < scheduler.units(); unit += cluster_count()) {
        const WorkTile work = scheduler.work_tile<Chosen>(coord, unit);
        Sums sums;
        consumer.accumulate<I8, TILE_N, false, false>(params.schedule.steps, sums);
        fence_registers<TILE_N / 2>(sums);
        epilogue.finish(work, sums);
    }
}

Schedule schedule_of(const Part &part, int planes)
{
    const int down = part.a.padded_count() / SIDE, across = part.b.padded_count() / SIDE;
    const Divisor one = Divisor::of(1);
    Schedule schedule = {};
    schedule.units = down * across * planes;
    schedule.cluster_x = Divisor::of(CLUSTER);
    schedule.cluster_y = schedule.cluster_k = schedule.splits = schedule.batch[1] = one;
    schedule.tiles = Divisor::of(down * across);
    schedule.batch[0] = Divisor::of(planes);
    schedule.bands = Bands::of(down, across, std::min(down, default_band(SIDE, part.b.count)));
    schedule.steps = part.a.padded_k() / STEP;
    schedule.step_elements = schedule.round_elements = STEP;
    schedule.staggered_steps = schedule.steps > STAGES ? STAGES : 0;
    return schedule;
}

/* Sets up one producer, whose boxes so many blocks share. */
gemmux_status describe_load(const Factor &factor, int first_plane, int planes, int sharers, TmaLoad *load,
                            CUtensorMap *map)
{
    *load = { false, (1 << sharers) - 1, 1, STEP, 0, BOX_LINES, BOX_LINES * STEP, { 1, 0, 0 }, EVICT_NORMAL };
    gemmux_operand operand = {};
    operand.type = GEMMUX_I8;
    operand.row_stride = 1;
    operand.col_stride = factor.padded_k();
    operand.batch_stride[0] = factor.plane_bytes();
    const int64_t batch[] = { planes, 1, 1 };
    const gemmux_status status =
        TensorMapRecipe(operand, factor.padded_k(), factor.padded_count(), batch, STEP, BOX_LINES).encode(map);
    return status == GEMMUX_OK ? set_addresses({ { *map, factor.planes + first_plane * factor.plane_bytes() } })
                               : status;
}

template <class Epilogue>
gemmux_status enqueue(const Part &part, int first_plane, int planes, const Epilogue &epilogue, int processors,
                      void *stream)
{
    Params params = {};
    params.stages = STAGES;
    params.schedule = schedule_of(part, planes);
    gemmux_status status = describe_load(part.a, first_plane, planes, 1, &params.loads[0], params.input_maps[0]);
    if (status == GEMMUX_OK)
        status = describe_load(part.b, first_plane, planes, CLUSTER, &params.loads[1], params.input_maps[1]);
    if (status != GEMMUX_OK)
        return status;
    const int clusters = std::clamp(processors / CLUSTER, 1, params.schedule.units);
    return launch_kernel(multiply<Epilogue>, { dim3(clusters * CLUSTER), THREADS, SHARED_BYTES, CLUSTER, true }, stream,
                         params, epilogue);
}

} // namespace

gemmux_status load_products()
{
    const gemmux_status status = load_kernel(multiply<Overlap>, SHARED_BYTES);
    return status == GEMMUX_OK ? load_kernel(multiply<Residues>, SHARED_BYTES) : status;
}

gemmux_status multiply_planes(const Part &part, const emulate_moduli &moduli, int processors, void *stream)
{
    const Overlap overlap = { part.verdict, emulate_enough_overlap(&moduli, part.a.k) };
    const Residues residues = {
        part.verdict, part.residues, part.a.padded_count() / TILE_M, part.planes, part.planes / moduli.count, moduli
    };
    const gemmux_status status = enqueue(part, part.planes, 1, overlap, processors, stream);
    return status == GEMMUX_OK ? enqueue(part, 0, part.planes, residues, processors, stream) : status;
}

} // namespace emulate
