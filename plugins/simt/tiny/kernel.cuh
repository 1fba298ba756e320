/* The kernel for small products and short k, where memory or the start is the limit. A block takes several whole
 * products, or one tile of a larger one with all of its k:
 *
 *     A and B --cp.async, all at once--> shared, in their own layout --> accumulators --+--> D
 *     C --------------------------------------------------------------------> shared <--+
 *                                                                               +---------> D, if it is staged
 *
 * Some warps copy A and the others B, in the order of global memory. Nothing is pipelined: an SM holds many blocks, and
 * the loads of some hide the work of the others. No size, stride or alignment is compiled in. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/common/numeric/convert.h"
#include "plugins/common/simt/epilogue.cuh"
#include "plugins/simt/tiny/copy.cuh"
#include "plugins/simt/tiny/multiply.cuh"

namespace tiny
{

constexpr int FULL_RESIDENT = 2; /* blocks of MAX_THREADS for which an SM has registers */

DEVICE int own_input(const Params &params)
{
    return threadIdx.x < params.operands[A].threads ? A : B;
}

/* Where one member's tiles start: A and B in shared memory, and D there or in global memory. */
struct Corners {
    uint32_t a, b;
    uintptr_t d;

    /* For those that the whole warp shares. ptxas would otherwise work them out anew from the params in each turn. */
    DEVICE Corners held() const
    {
        return { __shfl_sync(~0U, a, 0), __shfl_sync(~0U, b, 0), __shfl_sync(~0U, d, 0) };
    }

    /* If one stride describes the batch. */
    DEVICE Corners after(const Params &params, uint32_t members) const
    {
        const Operand *operands = params.operands;
        return { a + members * operands[A].member_pitch, b + members * operands[B].member_pitch,
                 d + members * (params.stages_d ? operands[D].member_pitch : operands[D].batch_stride) };
    }
};

/* Waits for the copies, and writes alpha A B + beta C to D, or to its panel if it is staged. Past the edges a thread
 * reads the last row, column or member again, into accumulators that are dropped. */
template <class Math, bool IS_STRIDED>
DEVICE void multiply_panels(const Params &params, const Call *call, const Tile &tile,
                            const Scalars<SumOf<typename Math::T>> &scalars)
{
    using T = typename Math::T;
    using Sum = SumOf<T>;
    const auto panel = [&](int tensor) { return Panel<T, IS_STRIDED>(params, call, tile, tensor); };
    const Operand &output = params.operands[D];
    const uint32_t d_pitch = params.stages_d ? output.pitch : output.ld;
    const auto corners_of = [&](uint32_t member) {
        const Place d = panel(D).corner(member);
        return Corners{ panel(A).corner(member).shared, panel(B).corner(member).shared,
                        reinterpret_cast<uintptr_t>(params.stages_d ? &shared_at<char>(d.shared) : d.global) };
    };
    const Corners first = corners_of(0).held();
    uint32_t first_item = 0;
#pragma unroll 1
    do {
        const Math math(params, first_item + threadIdx.x);
        const uint32_t member = min(math.member, tile.batch.count - 1);
        const Corners corners = IS_STRIDED ? first.after(params, member) : corners_of(member);
        const auto a = math.rows_of_a(corners.a, tile.rows.count);
        const auto b = math.columns_of_b(corners.b, tile.columns.count);
        const uintptr_t d = corners.d + math.row(0) * uint32_t(sizeof(T)) + uint64_t(math.column(0)) * d_pitch;

        if (first_item == 0) { /* only now, so that the wait hides the arithmetic above */
            cp_async_commit();
            cp_async_wait<0>();
            panel(own_input(params)).conjugate();
            __syncthreads();
        }
        if (__all_sync(~0U, math.member >= tile.batch.count))
            break;
        typename Math::Accumulators acc = {};
        math.multiply(a, b, acc);

        const uint32_t columns = math.member < tile.batch.count ? tile.columns.count : 0;
        const auto for_each_element = [&](auto use) {
#pragma unroll
            for (int j = 0; j < int(std::extent_v<typename Math::Accumulators>); j++) {
                T *line = reinterpret_cast<T *>(d + uint64_t(math.column(j) - math.column(0)) * d_pitch);
#pragma unroll
                for (int i = 0; i < Math::ROWS; i++)
                    use(acc[j][i], line[math.row(i) - math.row(0)],
                        math.row(i) < tile.rows.count && math.column(j) < columns);
            }
        };
        for_each_element([&](Sum &sum, T &, bool) { sum = plus_multiple(Sum{}, scalars.alpha, sum); });
        if (params.reads_c)
            for_each_element(
                [&](Sum &sum, T &c, bool inside) { sum = plus_multiple(sum, scalars.beta, inside ? Sum(c) : Sum{}); });
        for_each_element([](Sum &sum, T &element, bool inside) {
            if (inside)
                element = T(sum);
        });
        first_item += blockDim.x;
    } while (first_item < params.items);
}

/* For D = alpha A B + beta D over a batch that one stride describes. Such a call may last three microseconds, to which
 * every instruction and every line of params adds. */
template <class Math, int RESIDENT>
__global__ void __launch_bounds__(MAX_THREADS, RESIDENT)
    gemm_plain(const __grid_constant__ Params params, const __grid_constant__ Scalars<SumOf<typename Math::T>> scalars)
{
    if constexpr (GEMMUX_COMPILED_SM >= 80) {
        using StridedPanel = Panel<typename Math::T, true>;
        params.head_start.take(params.firsts);
        const Tile tile(params);
        pdl_wait();
#pragma unroll 1
        for (int tensor = own_input(params);; tensor = D) {
            StridedPanel(params, nullptr, tile, tensor).fetch();
            if (tensor == D || !(params.reads_c && params.stages_d))
                break;
        }
        multiply_panels<Math, true>(params, nullptr, tile, scalars);
        if (params.stages_d) {
            __syncthreads();
            StridedPanel(params, nullptr, tile, D).store();
        }
    }
}

/* For any batch and epilogue. D is staged. The epilogue is a pass of its own over it, and reads C from global memory.
 */
template <class Math>
__global__ void __launch_bounds__(MAX_THREADS, FULL_RESIDENT)
    gemm_full(const __grid_constant__ Params params, const __grid_constant__ Call call)
{
    if constexpr (GEMMUX_COMPILED_SM >= 80) {
        using T = typename Math::T;
        const Tile tile(params);
        const Panel<T, false> d(params, &call, tile, D);
        pdl_wait();
        const Epilogue<T> epilogue(call);
        if (epilogue.keeps_d())
            return;
        const bool only_scales = call.linear && call.bias.type == GEMMUX_NO_TYPE &&
                                 call.activation == GEMMUX_NO_ACTIVATION && equals(epilogue.beta, 0) &&
                                 epilogue.has_product();
        if (epilogue.has_product()) {
            Panel<T, false>(params, &call, tile, own_input(params)).fetch();
            multiply_panels<Math, false>(params, &call, tile, { only_scales ? epilogue.alpha : T{ 1 }, {} });
            __syncthreads();
        }
        if (!only_scales) {
            const int elements = tile.batch.count * tile.columns.count * tile.rows.count;
#pragma unroll 1
            for (int index = threadIdx.x; index < elements; index += blockDim.x) {
                const int row = index % tile.rows.count, line = index / tile.rows.count;
                const int column = line % tile.columns.count, member = line / tile.columns.count;
                T *element = &shared_at<T>(d.corner(member).shared + column * params.operands[D].pitch) + row;
                const FullWriter<T, 1> writer = { call, epilogue.target(tile.batch.first + member), epilogue.alpha,
                                                  epilogue.beta };
                store_run(element,
                          writer.finish(tile.rows.first + row, tile.columns.first + column, load_run<1>(element)));
            }
            __syncthreads();
        }
        d.store();
    }
}

} // namespace tiny
