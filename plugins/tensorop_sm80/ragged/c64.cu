/* Interleaved complex doubles. Two of the tiles have warps enough to be alone on a multiprocessor. */
#include "plugins/tensorop_sm80/kernels.cuh"
#include "plugins/tensorop_sm80/ragged/compiled.cuh"

ampere::Kernels ragged::c64_kernels()
{
    static const gemmux_kernel *const kernels[] = {
        compiled<Tile<64, 32, 4, 1, 1, 128, 3>, ampere::C64>("ragged_c64_64x32", ragged_costs.c64_64x32),
        compiled<Tile<48, 32, 3, 2, 2, 256, 1>, ampere::C64>("ragged_c64_48x32", ragged_costs.c64_48x32),
        compiled<Tile<32, 32, 2, 2, 1, 256, 4>, ampere::C64>("ragged_c64_32x32", ragged_costs.c64_32x32),
        compiled<Tile<32, 16, 2, 1, 4, 512, 2>, ampere::C64>("ragged_c64_32x16", ragged_costs.c64_32x16),
        compiled<Tile<16, 16, 1, 1, 4, 512, 4>, ampere::C64>("ragged_c64_16x16", ragged_costs.c64_16x16),
        nullptr,
    };
    return kernels;
}
