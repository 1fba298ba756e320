/* TF32. Each warp rounds all that it loads, so square shares of a tile serve best. */
#include "plugins/tensorop_sm80/kernels.cuh"
#include "plugins/tensorop_sm80/ragged/compiled.cuh"

/* On SM 80 rounding needs more registers, and a third block would seldom find shared memory. */
struct LargestTile : ragged::Tile<128, 64, 2, 2, 1, 128, 3> {
    static constexpr int resident = GEMMUX_COMPILED_SM == 80 ? 2 : 3;
};

ampere::Kernels ragged::tf32_kernels()
{
    static const gemmux_kernel *const kernels[] = {
        compiled<LargestTile, Tf32>("ragged_tf32_128x64", ragged_costs.tf32_128x64),
        compiled<Tile<96, 64, 2, 2, 1, 128, 3>, Tf32>("ragged_tf32_96x64", ragged_costs.tf32_96x64),
        compiled<Tile<64, 64, 2, 2, 1, 128, 4>, Tf32>("ragged_tf32_64x64", ragged_costs.tf32_64x64),
        compiled<Tile<64, 48, 2, 2, 2, 256, 2>, Tf32>("ragged_tf32_64x48", ragged_costs.tf32_64x48),
        compiled<Tile<64, 32, 2, 2, 2, 256, 2>, Tf32>("ragged_tf32_64x32", ragged_costs.tf32_64x32),
        nullptr,
    };
    return kernels;
}
