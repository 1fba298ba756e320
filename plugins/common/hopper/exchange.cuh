/* Split-K inside a cluster. Each block leaves its sums where its stages were; the slabs are dealt out among the
 * blocks, and each adds up its own from all of them, in the order of k. Such a cluster does one unit only. */
#pragma once

#include "plugins/common/hopper/slab.cuh"

namespace hopper
{

template <class Tile>
struct Exchange {
    static constexpr int THREADS = Tile::groups * GROUP_THREADS;
    static constexpr int ALL_CONSUMERS = 1 + Tile::groups; /* the named barrier after the groups' own */

    uint32_t base;

    /* Sums 4 quad to 4 quad + 3 of this thread. */
    DEVICE uint32_t address(int block, int plane, int quad) const
    {
        return base + (((block * Tile::planes + plane) * Tile::columns / 8 + quad) * THREADS + threadIdx.x) * 16;
    }

    DEVICE void offer(const typename Tile::Sums &sums) const
    {
        sync_threads(ALL_CONSUMERS, THREADS); /* no group still reads the stages */
#pragma unroll
        for (int block = 0; block < Tile::blocks; block++)
#pragma unroll
            for (int plane = 0; plane < Tile::planes; plane++)
#pragma unroll
                for (int quad = 0; quad < Tile::columns / 8; quad++) {
                    const uint32_t *four = &sums[block][plane][4 * quad];
                    shared_at<uint4>(address(block, plane, quad)) = { four[0], four[1], four[2], four[3] };
                }
        cluster_arrive();
        cluster_wait();
    }

    DEVICE void collect(const Params &params, const Seat &seat, int block, int plane, int slab,
                        uint32_t (&total)[SLAB_SUMS]) const
    {
        const Schedule &schedule = params.schedule;
        const int sharers = sharing_blocks(schedule), first_rank = cluster_rank() - seat.k * sharers;
        const auto load = [&](int k, uint32_t(&terms)[SLAB_SUMS]) {
            const uint32_t first = in_block(address(block, plane, slab * SLAB_SUMS / 4), first_rank + k * sharers);
#pragma unroll
            for (int i = 0; i < SLAB_SUMS; i += 4) {
                const uint4 four = load_from_cluster(first + i / 4 * THREADS * 16);
                terms[i] = four.x, terms[i + 1] = four.y, terms[i + 2] = four.z, terms[i + 3] = four.w;
            }
        };
        load(0, total);
#pragma unroll 1
        for (int k = 1; k < schedule.cluster_k; k++) {
            uint32_t terms[SLAB_SUMS];
            load(k, terms);
#pragma unroll
            for (int i = 0; i < SLAB_SUMS; i++)
                total[i] = params.terms.integer_sums
                               ? total[i] + terms[i]
                               : __float_as_uint(__uint_as_float(total[i]) + __uint_as_float(terms[i]));
        }
    }

    /* No block leaves while another may read its sums. */
    DEVICE void close() const
    {
        cluster_arrive_relaxed();
        cluster_wait();
    }
};

} // namespace hopper
