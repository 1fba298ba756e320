/* The Ampere kernels of a user's epilogue: the main loops of ampere/kernel.cuh, over all of k. The family's host code
 * is included, since nvcc takes seconds for each file. */
#include "plugins/common/ampere/cost.cu"
#include "plugins/common/ampere/variant.cu"

#include "plugins/common/ampere/kernel.cuh"
#include "plugins/common/user_epilogue/element.cuh"
#include "plugins/common/user_epilogue/kernels.h"

namespace ampere::user
{
namespace
{

/* A whole run is worked out before any of it is stored, so that its loads are under way together. */
template <class Tile>
DEVICE void finish(const Params &params, const gemmux_user_data &data, const WorkTile &place)
{
    using Memory = Storage<float, GEMMUX_F16, GEMMUX_BF16, GEMMUX_F32>;
    const Row<Tile> row(params, place);
    if (row.index >= params.m - place.row)
        return;
    const float alpha = float(params.scalars.alpha.real);
    char *d = row.in(params.d);
    row.template for_runs<float>([&](auto acc, int column, int count) {
        float values[Row<Tile>::RUN];
#pragma unroll
        for (int i = 0; i < Row<Tile>::RUN; i++)
            values[i] = user_element(data, alpha * acc(0, i), place.row + row.index,
                                     min(place.column + column + i, params.n - 1));
        Memory::store(params.d.type, d + column * params.d.col_stride, params.d.col_stride, count, values);
    });
}

template <class Tile>
__global__ void __launch_bounds__(Tile::threads, Tile::resident)
    gemm(const __grid_constant__ Params params, const __grid_constant__ gemmux_user_data data)
{
    const WorkTile place = params.place(Tile::m, Tile::n);
    if (threadIdx.x == 0)
        shared_header->place = place;
    const Task<Tile, 1> task(params, place);
    if (!accumulate<Half<GEMMUX_F16>>(params, task))
        accumulate<Half<GEMMUX_BF16>>(params, task);
    __syncthreads();
    finish<Tile>(params, data, WorkTile(shared_header->place));
}

const char *refuses(const gemmux_problem &problem)
{
    return problem.a.type == GEMMUX_F32 ? "A and B must be f16 or bf16" : nullptr;
}

/* The function needs whole sums. */
gemmux_query with_whole_k(gemmux_query query)
{
    query.params[SPLIT_K] = 1;
    return query;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_query whole = with_whole_k(*query);
    return ampere::supports(self, &whole, offer);
}

gemmux_status prepare(const gemmux_kernel *self, const gemmux_query *query, void *state)
{
    const gemmux_query whole = with_whole_k(*query);
    const gemmux_status status = ampere::prepare(self, &whole, state);
    static_cast<Plan *>(state)->launch.pdl = false; /* every GPU runs the code for SM 80, which cannot wait */
    return status;
}

gemmux_status run(const gemmux_kernel *self, const gemmux_problem *problem, const void *state, const gemmux_args *args)
{
    const Plan &plan = *static_cast<const Plan *>(state);
    const gemmux_user_data data = gemmux_user_data_of(problem, args);
    Params params = plan.params;
    params.a.planes[0] = args->a, params.b.planes[0] = args->b, params.d.planes[0] = args->d;
    params.scalars.alpha = args->alpha;
    return launch_kernel(reinterpret_cast<const void *>(variant_of(self).function), plan.launch, args->stream,
                         { &params, &data });
}

template <class Tile>
gemmux_kernel kernel(const char *name, const Costs &costs)
{
    constexpr int SHARED_BYTES = sizeof(SharedHeader) + std::max(Tile::stages * (Tile::m + Tile::n) * Tile::step_bytes,
                                                                 SharedAccumulators<float, Tile>::bytes);
    static const Variant variant = { reinterpret_cast<void (*)(Params)>(reinterpret_cast<void *>(gemm<Tile>)),
                                     { Tile::m, Tile::n, Tile::step_bytes, Tile::threads, SHARED_BYTES, Tile::resident,
                                       false },
                                     costs,
                                     80,
                                     refuses,
                                     [](const gemmux_problem &) { return true; },
                                     nullptr,
                                     {} };
    return cuda_kernel<Plan, supports, prepare, run>(name, "f16 and bf16 from Ampere on",
                                                     GEMMUX_USER_TENSOR_CORE_FEATURES,
                                                     { Tile::m, Tile::n, Tile::step_bytes / 2 }, nullptr, &variant);
}

} // namespace
} // namespace ampere::user

gemmux_kernel *gemmux_user_ampere_kernels(const gemmux_host *host, gemmux_kernel *next)
{
    using namespace ampere;
    plugin_host = host;
    *next++ = user::kernel<Tile<128, 128, 2, 4, 128, 3, 1>>("sm80_128x128", ampere_costs.narrow_128x128);
    *next++ = user::kernel<Tile<64, 64, 2, 2, 128, 4, 3>>("sm80_64x64", ampere_costs.narrow_64x64);
    return next;
}
