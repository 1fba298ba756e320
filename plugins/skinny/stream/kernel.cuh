/* One block streams a tile of the large operand, over its share of k, and multiplies it by the small one, or by a
 * strip of that if it is wide. Drawn for 32 rows and four warps along k:
 *
 *            <------ a stage's depth ----->
 *           +------+------+------+------+
 *   large   |  0   |  2   |  4   |  6   |  16 rows    global --cp.async--> shared, a ring of stages
 *           |  1   |  3   |  5   |  7   |  16 rows    shared --> accumulators, by the warp of that number
 *           +------+------+------+------+             accumulators --> shared --> the cluster --> D
 *   small   | 0, 1 | 2, 3 | 4, 5 | 6, 7 |  WIDTH
 *           +------+------+------+------+
 *            128 bytes
 *
 * Memory is the limit, and multiplying takes a fraction of the time. So all but the type and the width is chosen at run
 * time, and the prologue and epilogue are kept short, since memory idles in them: addresses are worked out
 * while the kernel before it still runs.
 * Any m, n and k, at any alignment. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/skinny/stream/products.cuh"
#include "plugins/skinny/stream/reduction.cuh"
#include "plugins/skinny/stream/shifter.cuh"

namespace skinny
{

/* A block's tile, and its share of k. */
struct Block {
    BatchIndex batch;
    int rank, split, x, y, rows, strip, first_k, own_k;

    DEVICE explicit Block(const Params &params)
    {
        int index = blockIdx.x;
        rank = params.cluster.take(index);
        y = params.strips.take(index) * params.strip;
        x = params.tiles.take(index) * params.rows;
        split = params.splits.take(index);
        batch = { params.batch[0].take(index), params.batch[1].take(index), index };
        rows = min(params.rows, params.large.extent - x);
        strip = min(params.strip, params.small.extent - y);
        first_k = (split * params.cluster.value + rank) * params.block_k;
        own_k = max(min(params.block_k, params.k - first_k), 0);
        if (params.indirect) { /* the epilogue counts on this wait too */
            pdl_wait();
            if (read_scalar(params.output, params.output.device_alpha, params.output.alpha) == 0)
                own_k = 0;
        }
    }

    DEVICE Window window(const Panel &panel, int origin, int across) const
    {
        const char *entry = panel.series.entry(batch);
        return { own_k > 0 ? panel.series.follow(entry) : entry, origin, across, first_k };
    }

    DEVICE Epilogue::Tile tile_of_d(const Params &params) const
    {
        if (params.x_is_m)
            return { batch, split, x, y, rows, strip };
        return { batch, split, y, x, strip, rows };
    }
};

DEVICE uint32_t next_stage(const Params &params, uint32_t ring, uint32_t stage)
{
    return stage + (stage == ring + params.last_stage ? -params.last_stage : params.stage_bytes);
}

/* Takes a block's share of k through the ring, where both panels have whole chunks. `meanwhile` is called once all the
 * stages are on their way. */
template <class Product, class Meanwhile>
DEVICE void stream(const Params &params, const Block &block, uint32_t ring, Product &product, Meanwhile meanwhile)
{
    Copier<Product::SIZE, READ_ONCE> large(params, params.large, block.window(params.large, block.x, block.rows));
    Copier<Product::SIZE, READ_OFTEN> small(params, params.small, block.window(params.small, block.y, block.strip));
    int uncopied = block.own_k;
    const auto fill = [&](uint32_t stage) {
        const int ahead = min(uncopied, 2 * params.depth);
        if (ahead > 0)
            large.copy(stage, ahead), small.copy(stage, ahead);
        cp_async_commit();
        uncopied -= params.depth;
    };

    /* The wait is inside the loop so as to come after all that is hoisted out of it. */
    uint32_t stage = ring;
#pragma unroll 1
    do {
        if (stage == ring)
            pdl_wait();
        fill(stage);
    } while ((stage += params.stage_bytes) <= ring + params.last_stage);
    meanwhile();

    /* The first barrier shows that a stage has landed, the second that it may be filled again. */
    stage = ring;
#pragma unroll 1
    for (int left = block.own_k; left > 0; left -= params.depth, stage = next_stage(params, ring, stage)) {
        cp_async_wait_oldest(params.stages);
        __syncthreads();
        product.multiply(params, { stage + params.large.offset, stage + params.small.offset });
        __syncthreads();
        fill(stage);
    }
}

/* The same for any panels. Filling a stage takes much code here, so one loop does the first iterations too. */
template <class Product, class Meanwhile>
DEVICE void stream_shifted(const Params &params, const Block &block, uint32_t ring, Product &product,
                           Meanwhile meanwhile)
{
    Shifter<Product::SIZE, READ_ONCE> large(params, params.large, block.window(params.large, block.x, block.rows));
    Shifter<Product::SIZE, READ_OFTEN> small(params, params.small, block.window(params.small, block.y, block.strip));
    const int lead = params.stages * params.depth; /* of the copies over the products */
    int uncopied = block.own_k;
    uint32_t stage = ring;
#pragma unroll 1
    do {
        const int left = uncopied + lead, ahead = min(uncopied, 2 * params.depth);
        if (left <= block.own_k) {
            cp_async_wait_oldest(params.stages);
            __syncthreads();
            const Panels panels = { large.shift(params, ring, stage, left), small.shift(params, ring, stage, left) };
            __syncthreads();
            product.multiply(params, panels);
            if (params.large.whole_chunks | params.small.whole_chunks) /* that one is multiplied in the stage */
                __syncthreads();
        }
        if ((uncopied != block.own_k) & (ahead >= params.depth + CHUNK)) {
            large.copy(stage, ahead), small.copy(stage, ahead);
        } else if (ahead > 0) { /* the first stage, or one of the last */
            const uint32_t large_tails = large.plan(ahead), small_tails = small.plan(ahead);
            pdl_wait();
            large.copy(stage, ahead), small.copy(stage, ahead);
            large.copy_tails(stage, large_tails), small.copy_tails(stage, small_tails);
            meanwhile();
        }
        cp_async_commit();
        stage = next_stage(params, ring, stage);
    } while ((uncopied -= params.depth) + lead > 0);
    pdl_wait(); /* for a block that has none of k */
    __syncthreads();
}

/* The fewer registers a kernel takes, the more often PDL finds room for the next. 128 allow MAX_WARPS. */
template <class Product>
constexpr int REGISTERS = Product::WIDTH == 8    ? (Product::SIZE == 2 ? 80 : 96)
                          : Product::WIDTH == 16 ? 96
                                                 : 128;

template <class Product>
__global__ void __maxnreg__(REGISTERS<Product>) stream_and_multiply(const __grid_constant__ Params params)
{
    extern __shared__ __align__(128) char stages[];
    __shared__ Epilogue epilogue;
    __shared__ uint64_t barrier;
    const uint32_t ring = __cvta_generic_to_shared(stages);

    const Block block(params);
    int k_warp = threadIdx.x / 32;
    const int x = params.x_warps.take(k_warp) * WARP_ROWS;
    Product product(params, x, k_warp * (STEP_BYTES / Product::SIZE));
    Reduction<typename Product::Accumulator> reduction(params, ring, __cvta_generic_to_shared(&barrier), block.rank,
                                                       k_warp, x + product.own_x(), product.own_y());
    const int from_the_end = blockDim.x - 1 - threadIdx.x; /* the first warps have the small operand to copy */
    if (from_the_end < TERMS)
        epilogue.prepare(params.output, from_the_end, block.tile_of_d(params));

    const auto prefetch = [&] {
        if (from_the_end < TERMS)
            epilogue.prefetch(params.output, materialize(from_the_end));
    };
    if (params.whole_chunks)
        stream(params, block, ring, product, prefetch);
    else
        stream_shifted(params, block, ring, product, prefetch);
    product.for_each_accumulator([&](int x, int y, auto sum) { reduction.deposit(x, y, sum); });
    reduction.finish(epilogue);
}

} // namespace skinny
