/* What all products of the GEMV kernel have in common. A warp works on a chunk at a time: ROWS of x by DEPTH of k of
 * the large operand, and up to WIDTH of y by the same k of the small one. Any order of k will do if both share it.
 *
 *   load      starts all the chunk's loads, straight into registers; they yield zeros past the end of k
 *   multiply  adds the chunk's products to the accumulators
 *   advance   moves on along k
 *   deposit   leaves the accumulators in the warp's Slab
 *
 * In mma's fragments, g is lane / 4 and t is lane % 4. */
#pragma once

#include "plugins/common/ptx/load_store.cuh"
#include "plugins/skinny/gemv/params.cuh"

namespace skinny::gemv
{

/* A warp's part of the operands. */
struct Window {
    const char *large, *small;
    int x, rows; /* the first, and how many from there on lie in the tile */
    int k;       /* of its first chunk */
};

/* A warp's sums in shared memory, by y and x. The padding is against bank conflicts. */
template <class Product>
using Slab = float[Product::WIDTH][Product::ROWS + 4];

DEVICE int lane()
{
    return threadIdx.x % 32;
}

DEVICE const char *step_on(const char *address, uint32_t steps, uint32_t stride)
{
    return address + uint64_t(steps) * stride;
}

} // namespace skinny::gemv
