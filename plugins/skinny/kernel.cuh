/* One block streams a tile of the large operand, over its share of k, and multiplies it by the whole width of the
 * small one. Drawn for 32 rows and four warps along k:
 *
 *            <------ a stage's depth ----->
 *           +------+------+------+------+
 *   large   |  0   |  2   |  4   |  6   |  16 rows    global --cp.async--> shared, a ring of stages
 *           |  1   |  3   |  5   |  7   |  16 rows    shared --> registers --> sums, by the warp of that number
 *           +------+------+------+------+             sums --> shared --> the cluster --> D
 *   small   | 0, 1 | 2, 3 | 4, 5 | 6, 7 |  WIDTH
 *           +------+------+------+------+
 *            128 bytes
 *
 * Memory is the limit, and multiplying takes a fraction of the time. So all but the type and the width is chosen at run
 * time, and the care goes to the two ends of the kernel, where memory stands idle: all that it can know is worked out
 * while the kernel before it still runs.
 * Any m, n and k. Lines must be aligned to one element, or to 4 bytes for 8-bit types. */
#pragma once

#include "plugins/common/launch.cuh"
#include "plugins/skinny/products.cuh"
#include "plugins/skinny/reduction.cuh"

namespace skinny
{

/* A block's tile, and its share of k. */
struct Block {
    BatchIndex batch;
    int rank, part, x, rows, first_k;

    DEVICE explicit Block(const Params &params)
    {
        int index = blockIdx.x;
        rank = params.cluster.take(index);
        x = params.tiles.take(index) * params.rows;
        part = params.parts.take(index);
        batch = { params.batch[0].take(index), params.batch[1].take(index), index };
        rows = min(params.rows, params.large.extent - x);
        first_k = (part * params.cluster.value + rank) * params.block_k;
    }

    DEVICE Epilogue::Tile tile_of_d(const Params &params) const
    {
        if (params.x_is_m)
            return { batch, part, x, 0, rows, params.small.extent };
        return { batch, part, 0, x, params.small.extent, rows };
    }
};

/* Takes a block's share of k through the ring of stages. */
template <int SIZE>
class Stream
{
    const Params &params;
    const uint32_t ring;
    Copier<SIZE, READ_ONCE> large;
    Copier<SIZE, READ_OFTEN> small;
    int own_k, uncopied;

    template <bool WHOLE_CHUNKS>
    DEVICE void fill(uint32_t stage)
    {
        const int ahead = min(uncopied, 2 * params.depth);
        if (ahead > 0) {
            large.template copy<WHOLE_CHUNKS>(stage, ahead);
            small.template copy<WHOLE_CHUNKS>(stage, ahead);
        }
        commit_copies();
        uncopied -= params.depth;
    }

  public:
    DEVICE Stream(const Params &params, const Block &block, uint32_t ring)
        : params(params), ring(ring), large(params, params.large, block.batch, block.x, block.rows, block.first_k),
          small(params, params.small, block.batch, 0, params.small.extent, block.first_k),
          own_k(min(params.block_k, params.k - block.first_k))
    {
        if (params.indirect) { /* the epilogue counts on this wait too */
            wait_for_earlier_kernels();
            if (read_scalar(params.output, params.output.device_alpha, params.output.alpha) == 0)
                own_k = 0;
            else
                large.follow_pointer(), small.follow_pointer();
        }
        uncopied = own_k;
    }

    /* Starts to fill all the stages. The wait is inside the loop so as to come after all that is hoisted out of it. */
    template <bool WHOLE_CHUNKS>
    DEVICE void start()
    {
        uint32_t stage = ring;
#pragma unroll 1
        do {
            if (stage == ring)
                wait_for_earlier_kernels();
            fill<WHOLE_CHUNKS>(stage);
        } while ((stage += params.stage_bytes) <= ring + params.last_stage);
    }

    /* The first barrier shows that a stage has landed, the second that it may be filled again. */
    template <bool WHOLE_CHUNKS, class Product>
    DEVICE void feed(Product &product)
    {
        uint32_t stage = ring;
#pragma unroll 1
        for (int left = own_k; left > 0; left -= params.depth) {
            wait_for_oldest_of(params.stages);
            __syncthreads();
            product.multiply(params, stage);
            __syncthreads();
            fill<WHOLE_CHUNKS>(stage);
            stage += stage == ring + params.last_stage ? -params.last_stage : params.stage_bytes;
        }
    }
};

/* The fewer a kernel takes, the more often the next one finds room to start early. 128 allow MAX_WARPS. */
template <class Product>
constexpr int REGISTERS = Product::SIZE == 4     ? 96
                          : Product::WIDTH == 8  ? 80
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
    Stream<Product::SIZE> stream(params, block, ring);
    int k_warp = threadIdx.x / 32;
    const int x = params.x_warps.take(k_warp) * WARP_ROWS;
    Product product(params, x, k_warp * (STEP_BYTES / Product::SIZE));
    Reduction<typename Product::Sum> reduction(params, ring, __cvta_generic_to_shared(&barrier), block.rank, k_warp,
                                               x + product.own_x(), product.own_y());
    const int from_the_end = blockDim.x - 1 - threadIdx.x; /* the first warps have the small operand to copy */
    if (from_the_end < TERMS)
        epilogue.prepare(params.output, from_the_end, block.tile_of_d(params));

    params.whole_chunks ? stream.template start<true>() : stream.template start<false>();
    if (from_the_end < TERMS)
        epilogue.prefetch(params.output, from_the_end, block.tile_of_d(params));
    params.whole_chunks ? stream.template feed<true>(product) : stream.template feed<false>(product);
    product.for_each_sum([&](int x, int y, auto sum) { reduction.deposit(x, y, sum); });
    reduction.finish(epilogue);
}

} // namespace skinny
